"""Writing a configuration as calls on DL4J's builder. What is written is read again, and must give the same."""

import itertools
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from netconf import layers
from netconf.builder.assembly import MERGE
from netconf.builder.settings import LayerDefaults, Settings, inheritable
from netconf.checks import validate
from netconf.diagnostics import Diagnostic, error, option
from netconf.formats.java.api import CONF
from netconf.formats.java.comparing import differences
from netconf.formats.java.inheritance import PENALTIES
from netconf.formats.java.printing import CONSTRAINING_METHODS, Printer
from netconf.formats.java.reading import Program
from netconf.formats.releases import Release
from netconf.formats.short_form.writing import input_types
from netconf.formats.source import Choices, Source
from netconf.formats.writing import convert
from netconf.layers.base import Layer
from netconf.layers.configuration import Method
from netconf.layers.wrappers import Wrapper
from netconf.network import ComputationGraphConfiguration, Configuration, MultiLayerConfiguration
from netconf.network.base import NetworkSettings
from netconf.plan.inference import infer, with_inputs_that_fit
from netconf.regularization import WeightDecay
from netconf.schema import same
from netconf.schema.tagged import Unknown
from netconf.shapes import InputType
from netconf.updaters import AdaGrad
from netconf.vertices import ElementWiseVertex, LayerVertex

_WIDTH = 120
_RESERVED = """
_ abstract assert boolean break byte case catch char class const continue default do double else enum extends false
final finally float for goto if implements import instanceof int interface long native new null package private
protected public return short static strictfp super switch synchronized this throw throws transient true try void
volatile while
"""
# Code up to where a line may break: before a call, or before an argument that is an object. A string is kept whole.
_PIECE = r'(?:"(?:\\.|[^"\\])*"|.)+?(?:(?<=\))(?=\.)|(?<=, )(?=new |on\()|$)'
# What a layer can replace when the network sets it. The others can only be added to.
_REPLACEABLE = ("activation", "weight_init", "updater", "bias_init", "gradient_normalization", "convolution_mode")
_OF_LIST = ("backprop_type", "tbptt_fwd_length", "tbptt_back_length", "validate_output_layer_config")


def builder_source(config: Configuration, name: str, package: str | None = None) -> tuple[str, list[Diagnostic]]:
    """A class for DL4J 1.0.0-M2.1 whose method `configuration()` builds it, and warnings of what will differ."""
    if not _is_name(name):
        raise error("N129", f"`{name}` cannot be the name of a Java class", help="name the file as in Net.java")
    if package and not all(map(_is_name, package.split("."))):
        remedy = f"give one as in {option('package', 'com.example')}"
        raise error("N129", f"`{package}` cannot be the name of a Java package", help=remedy)
    changes = [each for each in convert(config, Release.M2_1.label).changes if each.severity == "warning"]
    if custom := next((part for _, part in config.walk() if isinstance(part, Unknown)), None):
        raise error("N129", f"netconf does not know the builder of {custom.class_name}", help="export JSON instead")
    attempts = []
    for has_types, has_preprocessors in ((True, False), (True, True), (False, True)):
        text = _Writer(config, has_types, has_preprocessors).source(name, package)
        again, problems = Program(Source(name + ".java", text), Choices(), has_files=False).chosen()
        if again == config:
            return text, changes
        faults = [each.message for each in problems if each.severity == "error"]
        attempts.append((list(differences(config.to_data(), again.to_data())) if again else faults, text))
    differing, text = min(attempts, key=lambda attempt: len(attempt[0]))
    if differing:
        remedy = f"give the input's lengths with {option('input_shapes')}, or export JSON and read that with `fromJson`"
        raise error("N129", "DL4J's builder cannot make this network", notes=differing[:10], help=remedy)
    return text, changes


def _is_name(word: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_$][\w$]*", word, re.ASCII)) and word not in _RESERVED.split()


def with_input_shapes(config: Configuration, shapes: Sequence[Sequence[int | None]]) -> Configuration:
    kinds = [kind for kind in input_types(config).values() if kind]
    if [len(kind.shape) for kind in kinds] == list(map(len, shapes)):
        types = [kind.with_shape(shape) for kind, shape in zip(kinds, shapes, strict=True)]
        if (fitted := with_inputs_that_fit(config.with_input_types(None), types)).input_types:
            return fitted
    remedy = "give one for each input, in the order of its axes, as `netconf summary` shows them"
    raise error("N129", f"the network does not take the shapes in {option('input_shapes')}", help=remedy)


def _headed(code: str) -> str:
    """The checksum tells a class that may be replaced from one that the user has edited."""
    return f"// Written by netconf for Deeplearning4j {Release.M2_1.label} ({zlib.crc32(code.encode()):08x}).\n{code}"


def is_unedited(text: str) -> bool:
    return text == _headed(text.partition("\n")[2])


def _can_infer(config: Configuration) -> bool:
    """DL4J's builder infers wrong types after Keras's preprocessors, and refuses to broadcast."""
    links = config.links()
    types = infer(links, config.input_names, config.input_types).types
    return not any(
        "keras" in link.node.short_name()
        or (isinstance(link.node, ElementWiseVertex) and len({types.get(name) for name in link.inputs}) > 1)
        for link in links
    )


class _Writer(Printer):
    def __init__(self, config: Configuration, has_types: bool, has_preprocessors: bool) -> None:
        super().__init__()
        self.config, self.has_preprocessors = config, has_preprocessors
        types = list(input_types(config).values())
        self.types = [
            kind for kind in types if kind and None not in kind.shape[: 1 if "length" in vars(kind) else None]
        ]
        self.types *= has_types and len(self.types) == len(types) and _can_infer(config)
        fields = {name: getattr(config, name) for name in NetworkSettings.__pydantic_fields__}
        # Old releases took any activation with any loss.
        fields["validate_output_layer_config"] &= not any(
            each.code == "N230" and each.severity == "error" for each in validate(config)
        )
        fields |= {name: getattr(config.settings, name) for name in Method.__pydantic_fields__}
        self.settings = Settings.model_validate(fields | dict(self._shared()))

    def _shared(self) -> Iterator[tuple[str, Any]]:
        """The values that most layers have, or all of them where a layer could not opt out."""
        parts = [part for _, part in self.config.walk() if isinstance(part, Layer)]
        for name in LayerDefaults.__pydantic_fields__.keys() - {"constraints"}:
            heirs = [part for part in parts if name in inheritable(part)]
            values = [getattr(part, name) for part in heirs]
            counts = Counter(map(repr, values))
            # A wrapper has no builder, and so can only inherit.
            wanted = [getattr(part, name) for part in heirs if part.inner_layers()]
            wanted = wanted or [value for value in values if counts[repr(value)] > 1]
            if wanted and (name in _REPLACEABLE or len(counts) == 1 or (name == "dropout" and all(values))):
                value = max(wanted, key=lambda value: counts[repr(value)])
                is_doubled = name in PENALTIES and any(isinstance(each, WeightDecay) for each in value or ())
                is_lost = isinstance(value, AdaGrad) and value.learning_rate_schedule
                if value is not None and not is_doubled and not is_lost:
                    yield name, value

    def source(self, name: str, package: str | None) -> str:
        self.imports.add(f"{package}.{name}")
        result = self.name(CONF + type(self.config).__name__)
        fields = Settings.__pydantic_fields__
        stated = [
            field
            for field in fields
            if field == "seed" or not same(getattr(self.settings, field), fields[field].default)
        ]
        calls = [
            self.calls(self.settings, field)
            for field in sorted(stated, key=lambda field: field != "seed")
            if field not in _OF_LIST
        ]
        calls += self._chain() if isinstance(self.config, MultiLayerConfiguration) else self._graph()
        calls += [self.calls(self.settings, field) for field in _OF_LIST if field in stated]
        repairs = list(self._repairs())
        start = (
            f"{f'{result} conf =' if repairs else 'return'} new {self.name(CONF + 'NeuralNetConfiguration')}.Builder()"
        )
        lines = [
            *([f"package {package};", ""] if package else []),
            *(f"import {each};" for each in sorted(self.imports - {f"{package}.{name}"})),
            "",
            f"public class {name} {{",
            f"    public static {result} configuration() {{",
            f"        {start}",
            *(line for call in calls if call for line in _wrapped(call)),
            "                .build();",
            *("        " + line for line in [*repairs, "return conf;"] * bool(repairs)),
            "    }" + ("\n" + CONSTRAINING_METHODS) * self.needs_methods,
            "}",
        ]
        return _headed("\n".join(lines) + "\n")

    def inherited(self, part: Any, name: str) -> dict[str, Any]:
        values = {field: getattr(self.settings, field) for field in inheritable(part) & self.settings.model_fields_set}
        if type(part).__name__ in ("CenterLossOutputLayer", "CnnLossLayer"):
            values["activation"] = None
        if isinstance(part, layers.RnnOutputLayer) and not self.types:  # its builder leaves that to inference
            values["rnn_data_format"] = None
        return values | {"name": name, "inner": lambda inner: self.inherited(inner, name)}

    def _input(self, kind: InputType) -> str:
        method = type(kind).__name__[0].lower() + type(kind).__name__[1:]
        return f"{self.name(CONF + 'inputs.InputType')}.{method}({self.new(kind, {}).partition('(')[2]}"

    def _chain(self) -> Iterator[str]:
        assert isinstance(self.config, MultiLayerConfiguration)
        yield ".list()"
        for index, layer in enumerate(self.config.layers):
            yield f".layer({self.new(layer, self.inherited(layer, f'layer{index}'))})"
        for index, preprocessor in self.config.preprocessors.items() if self.has_preprocessors else ():
            yield f".inputPreProcessor({index}, {self.value(preprocessor)})"
        yield from (f".setInputType({self._input(kind)})" for kind in self.types)

    def _repairs(self) -> Iterator[str]:
        """Statements that put right what DL4J's builder infers wrongly."""
        chain = self.config.layers if isinstance(self.config, MultiLayerConfiguration) else ()
        for index, (before, layer) in enumerate(itertools.pairwise((None, *chain))):
            keeps_name = isinstance(layer, layers.LastTimeStep)
            if not keeps_name and isinstance(layer, Wrapper) and layer.name not in (None, f"layer{index}"):
                yield f"conf.getConf({index}).getLayer().setLayerName({self.value(layer.name)});"
            if isinstance(before, layers.Convolution1DLayer) and isinstance(layer, layers.DenseLayer):
                built = f"(({self.name(layer.java_class)}) conf.getConf({index}).getLayer())"
                yield "// After a Convolution1DLayer, the builder takes the length of the sequences for nIn."
                yield f"{built}.setNIn({layer.n_in});"
                yield f"{built}.setTimeDistributedFormat({self.value(layer.time_distributed_format, 'format')});"

    def _graph(self) -> Iterator[str]:
        graph = self.config
        assert isinstance(graph, ComputationGraphConfiguration)
        yield from (".graphBuilder()", f".addInputs({self.listed(graph.network_inputs)})")
        if self.types:
            yield f".setInputTypes({', '.join(map(self._input, self.types))})"
        # DL4J adds these itself, for a layer with several inputs.
        merges = {
            name + MERGE
            for name, vertex in graph.vertices.items()
            if isinstance(vertex, LayerVertex) and graph.vertex_inputs.get(name) == (name + MERGE,)
        }
        for name, vertex in graph.vertices.items():
            if name in merges:
                continue
            inputs = graph.vertex_inputs.get(name + MERGE if name + MERGE in merges else name, ())
            arguments = [self.value(name), self.listed(inputs)]
            if isinstance(vertex, LayerVertex):
                layer = vertex.layer_conf.layer
                before = [self.value(vertex.preprocessor)] if vertex.preprocessor and self.has_preprocessors else []
                arguments[1:1] = [self.new(layer, self.inherited(layer, name)), *before]
            else:
                arguments.insert(1, self.new(vertex, self.inherited(vertex, name)))
            method = "addLayer" if isinstance(vertex, LayerVertex) else "addVertex"
            yield f".{method}({', '.join(filter(None, arguments))})"
        yield f".setOutputs({self.listed(graph.network_outputs)})"


def _wrapped(call: str) -> Iterator[str]:
    """A call on lines of a readable length, broken between the calls inside it and never inside a string."""
    line = " " * 16
    for piece in re.findall(_PIECE, call):
        if line.strip() and len(line + piece) > _WIDTH:
            yield line.rstrip()
            line = " " * 24
        line += piece
    yield line
