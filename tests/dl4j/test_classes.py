"""netconf's classes against those in DL4J's jars."""

import json
import zipfile

import pytest

from netconf.layers import Layer
from netconf.layers.reconstruction import Reconstruction
from netconf.pipeline.columns import Column
from netconf.schema.tagged import Tagged
from support.networks import specimen

pytestmark = pytest.mark.java

CONF = "org.deeplearning4j.nn.conf."
JAVA_FAMILIES = {
    "Activation": "org.nd4j.linalg.activations.IActivation",
    "Constraint": "org.deeplearning4j.nn.api.layers.LayerConstraint",
    "Distribution": CONF + "distribution.Distribution",
    "Initializer": "org.deeplearning4j.nn.weights.IWeightInit",
    "InputNoise": CONF + "dropout.IDropout",
    "InputType": CONF + "inputs.InputType",
    Layer.__name__: CONF + "layers.Layer",
    "Loss": "org.nd4j.linalg.lossfunctions.ILossFunction",
    "ParameterNoise": CONF + "weightnoise.IWeightNoise",
    "Preprocessor": CONF + "InputPreProcessor",
    Reconstruction.__name__: CONF + "layers.variational.ReconstructionDistribution",
    "Regularization": "org.nd4j.linalg.learning.regularization.Regularization",
    "Schedule": "org.nd4j.linalg.schedule.ISchedule",
    "Updater": "org.nd4j.linalg.learning.config.IUpdater",
    "Vertex": CONF + "graph.GraphVertex",
}
PACKAGES = ("org/deeplearning4j/nn/conf/", "org/deeplearning4j/nn/weights/")
PACKAGES += ("org/deeplearning4j/preprocessors/", "org/deeplearning4j/nn/modelimport/keras/preprocessors/")
PACKAGES += tuple(f"org/nd4j/linalg/{name}/" for name in ("activations", "learning", "lossfunctions", "schedule"))
HELPERS = {CONF + "distribution.serde.LegacyDistributionHelper"}
FAMILIES = {family.__name__: family for family in Tagged.__subclasses__() if family is not Column}
MEMBERS = [member for family in FAMILIES.values() for name, member in family.members.items() if name.startswith("org.")]
# DL4J writes these but cannot read them.
UNREADABLE = {"RampSchedule", "PReLU"}
# Input types are in no file.
WRITTEN = [m for m in MEMBERS if m.__name__ not in UNREADABLE and m.family.__name__ != "InputType"]


@pytest.fixture(scope="module")
def java(dl4j):
    dl4j.start()
    return dl4j.jpype.JClass


def test_the_classes_are_those_of_the_jars(dl4j, java):
    entries = [entry for jar in dl4j.jars() for entry in zipfile.ZipFile(jar).namelist()]
    names = [
        e.removesuffix(".class").replace("/", ".") for e in entries if e.startswith(PACKAGES) and e.endswith(".class")
    ]
    classes = [
        java("java.lang.Class").forName(name, False, java("java.lang.ClassLoader").getSystemClassLoader())
        for name in names
    ]
    concrete = [each for each in classes if not java("java.lang.reflect.Modifier").isAbstract(each.getModifiers())]
    assert FAMILIES.keys() == JAVA_FAMILIES.keys()
    for name, base in JAVA_FAMILIES.items():
        theirs = {each.getName() for each in concrete if java(base).class_.isAssignableFrom(each)}
        assert {member.java_class for member in MEMBERS if member.family.__name__ == name} == theirs - HELPERS


@pytest.mark.parametrize("member", WRITTEN, ids=lambda m: m.__name__)
def test_dl4j_writes_back_what_netconf_writes(java, member):
    mapper = java(CONF + "serde.JsonMappers").getMapper()
    ours = json.dumps(specimen(member).to_data())
    theirs = mapper.writeValueAsString(mapper.readValue(ours, java(JAVA_FAMILIES[member.family.__name__]).class_))
    assert json.dumps(json.loads(theirs)) == ours
