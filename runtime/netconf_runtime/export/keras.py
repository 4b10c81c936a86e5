"""A Keras 3 model with the normalizer folded in. It is written without Keras, and checked in Keras."""

import importlib
import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from netconf.diagnostics import Diagnostic, option
from netconf.plan import Input
from netconf.shapes import InputType
from netconf.vertices import MergeVertex
from netconf_runtime.backend import Array
from netconf_runtime.export.job import Job, Probe, linear_map, scales_features
from netconf_runtime.export.probes import Unchecked, failure
from netconf_runtime.export.refusals import Refusals
from netconf_runtime.export.staging import SIGNATURE
from netconf_runtime.keras.exporting import convert
from netconf_runtime.keras.exporting.archive import write_archive
from netconf_runtime.keras.exporting.compiling import compile_config
from netconf_runtime.keras.exporting.elementwise import rescale
from netconf_runtime.keras.exporting.sketch import KerasLayer, Sketch
from netconf_runtime.normalizers import Scaling
from netconf_runtime.unsupported import Unsupported, state_shape

_BACKENDS = "tensorflow", "jax", "torch"


def write(job: Job, path: Path) -> Iterable[Diagnostic]:
    sketch, refusals = Sketch(job.config, job.plan), Refusals("Keras")
    inputs = [_input(sketch, source, job.feature_scaling(source.name)) for source in job.plan.inputs]
    for source in job.plan.inputs:
        with refusals.at_normalizer(source.name):
            _require_by_feature(job.feature_scaling(source.name), source.type)
    for name in job.plan.outputs:
        with refusals.at_normalizer(name):
            _require_by_feature(job.label_scaling(name), job.plan.step(name).output_type)
    for step in job.plan.steps:
        sketch.owner = step.name
        received = [sketch.results[name] for name in step.inputs]
        sketch.results[step.name] = received[0]  # stands in for a step that is refused
        with refusals.at(step):
            if isinstance(step.node, MergeVertex) and step.output_type.features is None:
                raise Unsupported("joins inputs whose sizes the network does not state", state_shape())
            sketch.results[step.name] = convert(sketch, step, job.weights(step), received)
    refusals.raise_any()
    outputs: list[KerasLayer] = []
    for name in job.plan.outputs:
        sketch.owner, y = name, sketch.results[name]
        if scaling := job.label_scaling(name):
            origin, factor, shift = linear_map(scaling)
            y = rescale(sketch, y, _listed(1 / factor), _listed(origin - shift / factor))
        is_taken = any(y.name == other.name for other in (*inputs, *outputs))
        outputs.append(sketch.add("Identity", y) if is_taken else y)
    training = compile_config(sketch, raw_labels=[name for name in job.plan.outputs if job.label_scaling(name)])
    write_archive(path, inputs, outputs, training, comment=SIGNATURE)
    return sketch.notes


def _require_by_feature(scaling: Scaling | None, kind: InputType) -> None:
    if scaling and not scales_features(scaling, kind):
        remedy = f"export to .onnx, or use {option('normalizer', False)}"
        raise Unsupported("scales by step or place, and not by feature", remedy)


def _input(sketch: Sketch, source: Input, scaling: Scaling | None) -> KerasLayer:
    sketch.owner = source.name
    x = sketch.add("InputLayer", [], batch_shape=[None, *source.type.extent, source.type.features])
    sketch.results[source.name] = _scaled(sketch, x, scaling) if scaling else x
    return x


def _scaled(sketch: Sketch, x: KerasLayer, scaling: Scaling) -> KerasLayer:
    origin, factor, shift = linear_map(scaling)
    if scaling.kind == "image":
        return rescale(sketch, x, _listed(factor), _listed(shift - origin * factor))
    # This layer subtracts first, which keeps the digits of values that lie far from zero.
    y = sketch.add("Normalization", x, mean=origin.tolist(), variance=(1 / factor**2).tolist())
    return rescale(sketch, y, 1.0, float(shift[0])) if shift.any() else y


def _listed(vector: Array) -> object:
    return vector.item() if vector.size == 1 else vector.tolist()


def run(job: Job, path: Path, probes: Sequence[Probe]) -> list[list[Array]]:
    plan = job.plan
    batches = [
        [x if source.type.channels_last else np.moveaxis(x, 1, -1) for source, x in zip(plan.inputs, each, strict=True)]
        for each, *_ in probes
    ]
    return [
        [_in_dl4j_axes(job, name, y) for name, y in zip(plan.outputs, outputs, strict=True)]
        for outputs in _predict(path, batches)
    ]


def _in_dl4j_axes(job: Job, name: str, y: Array) -> Array:
    kind = job.plan.step(name).output_type
    if y.ndim > len(kind.shape) + 1:  # DL4J has made each step an example
        y = np.concatenate(y.swapaxes(0, 1))
    return y if kind.channels_last else np.moveaxis(y, -1, 1)


def _predict(path: Path, batches: Sequence[Sequence[Array]]) -> list[list[Array]]:
    keras = _keras()
    try:
        # A GPU may round products to fewer digits than the check allows.
        with warnings.catch_warnings(action="ignore"), keras.device("cpu:0"):
            model = keras.saving.load_model(path)
            results = [model.predict_on_batch(list(inputs) if inputs[1:] else inputs[0]) for inputs in batches]
    except Exception as problem:  # each back end has exceptions of its own
        raise failure("Keras", problem) from problem
    return [list(result) if isinstance(result, list | tuple) else [result] for result in results]


def _keras() -> Any:
    # Keras takes TensorFlow unless it is told otherwise, even where that is missing.
    backend = next(filter(find_spec, _BACKENDS), None)
    if backend and backend != "tensorflow" and "keras" not in sys.modules:
        os.environ.setdefault("KERAS_BACKEND", backend)
    try:
        keras = importlib.import_module("keras")
    except ImportError:
        keras = None
    if not getattr(keras, "__version__", "").startswith("3"):
        raise Unchecked("that needs Keras 3 and a back end: `pip install keras jax`")
    return keras
