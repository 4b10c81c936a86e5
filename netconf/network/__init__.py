"""What both kinds of configuration share, and MultiLayerConfiguration: a chain of layers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import PrivateAttr

from netconf.diagnostics import JsonPath, raise_errors
from netconf.layers.base import Layer
from netconf.layers.params import ParamSpec, freeze
from netconf.preprocessors import Preprocessor
from netconf.schema import Schema, setting
from netconf.shapes import InputType
from netconf.vertices.base import Vertex

if TYPE_CHECKING:
    from netconf.summary import Summary

Node = Layer | Vertex | Preprocessor
DataType = Literal["FLOAT", "DOUBLE", "HALF", "BFLOAT16"]
CacheMode = Literal["NONE", "HOST", "DEVICE"]
WorkspaceMode = Literal["NONE", "ENABLED", "SINGLE", "SEPARATE"]
OptimizationAlgorithm = Literal["STOCHASTIC_GRADIENT_DESCENT", "LINE_GRADIENT_DESCENT", "CONJUGATE_GRADIENT", "LBFGS"]
OrderOfUpdate = Literal["1.0.0-M2.1", "1.0.0-beta3", "1.0.0-beta2"]
StepFunction = dict[Literal["default", "gradient", "negativeDefault", "negativeGradient"], dict[str, Any]]
ORDER_KEY = "netconfUpdateOrder"


@dataclass(frozen=True)
class Link:
    """A layer, vertex or preprocessor, with its place in the network and in the file."""

    name: str
    # What messages call it, such as "layer 2".
    label: str
    path: JsonPath
    node: Node
    inputs: tuple[str, ...]
    # Its place in the order of declaration, in which initial weights are drawn.
    position: int
    # Set inside a FrozenVertex.
    frozen: bool = field(default=False, kw_only=True)

    def specs(self) -> tuple[ParamSpec, ...]:
        specs = () if isinstance(self.node, Preprocessor) else self.node.params()
        return freeze(specs) if self.frozen else specs


class Progress(Schema):
    """What DL4J records both for the network and for each layer."""

    data_type: DataType = setting("FLOAT", "The type of parameters and activations.")
    cache_mode: CacheMode | None = setting("NONE", "Where DL4J caches activations. It changes no result.")
    iteration_count: int = setting(0, "The updates made so far.")
    epoch_count: int = setting(0, "The epochs trained so far.")


class Method(Schema):
    """How a network is trained."""

    seed: int = setting(0, "The seed of initial weights and of noise.")
    mini_batch: bool = setting(True, "Divide the gradient and the score by the size of the batch.")
    minimize: bool = setting(True, "Lower the score. Gradient descent does so whatever this says.")
    optimization_algo: OptimizationAlgorithm = setting("STOCHASTIC_GRADIENT_DESCENT", "The method of training.")
    max_num_line_search_iterations: int = setting(5, "The most steps of a line search.")
    step_function: StepFunction | None = setting(None, "How a line search applies its step.")


# The settings that DL4J repeats for each layer.
REPEATED = (*Method.__pydantic_fields__, "data_type", "cache_mode")


class NeuralNetConfiguration(Method, Progress):
    """A layer with the network's settings, which DL4J repeats for each."""

    layer: Layer | None = setting(None, "The layer.")
    variables: tuple[str, ...] | None = setting((), "The names of the parameters, which DL4J fills in.")


class LayerConfiguration(NeuralNetConfiguration):
    """A NeuralNetConfiguration in a place that needs a layer."""

    layer: Layer = setting(..., "The layer.")


class NetworkSettings(Progress):
    backprop_type: Literal["Standard", "TruncatedBPTT"] = setting("Standard", "Whether sequences train in windows.")
    tbptt_fwd_length: int = setting(20, "The steps in a window of truncated BPTT.")
    tbptt_back_length: int = setting(20, "Has no effect: the gradient goes back through the whole window.")
    validate_output_layer_config: bool = setting(True, "Refuse activations that do not suit their loss.")
    training_workspace_mode: WorkspaceMode | None = setting("ENABLED", "DL4J's reuse of memory in training.")
    inference_workspace_mode: WorkspaceMode | None = setting("ENABLED", "DL4J's reuse of memory in inference.")
    update_order: OrderOfUpdate = setting(
        "1.0.0-M2.1", "The release whose order of steps an update follows. DL4J passes over it.", ORDER_KEY
    )


class Configuration(NetworkSettings):
    """A whole network."""

    _origin: Any = PrivateAttr(None)
    _input_types: tuple[InputType, ...] | None = PrivateAttr(None)

    @property
    def origin(self) -> Any:
        """Where the configuration was read from, or None. It places messages and styles text, and changes no result."""
        return self._origin

    def with_origin(self, origin: object) -> Self:
        copy = self.model_copy()
        copy._origin = origin
        return copy

    @property
    def input_types(self) -> tuple[InputType, ...] | None:
        """Those that the builder was given. DL4J's files do not hold them, so they are no part of equality."""
        return self._input_types

    def with_input_types(self, input_types: Sequence[InputType] | None) -> Self:
        copy = self.model_copy()
        copy._input_types = tuple(input_types) if input_types else None
        return copy

    def to_data(self) -> dict[str, Any]:
        data = super().to_data()
        order = data.pop(ORDER_KEY)
        return data if order == "1.0.0-M2.1" else data | {ORDER_KEY: order}

    def replace(self, /, **changes: Any) -> Self:
        """A validated copy with some fields changed. Settings that DL4J repeats for each layer change there too."""
        repeated = {name: changes[name] for name in REPEATED if name in changes}
        own = {name: value for name, value in changes.items() if name not in Method.__pydantic_fields__}
        edited = super().replace(**own).with_origin(self.origin)
        if own.keys() <= NetworkSettings.__pydantic_fields__.keys():
            edited = edited.with_input_types(self.input_types)
        if not repeated:
            return edited
        return edited.replace(**edited._with_each_conf(**repeated)).with_input_types(edited.input_types)

    def _with_each_conf(self, **changes: Any) -> dict[str, Any]:
        """The fields that hold NeuralNetConfigurations, with these changes made in each."""
        raise NotImplementedError

    def with_layer(self, which: int | str, /, **changes: Any) -> Self:
        """A copy with fields of one layer, by index or name, changed, and the sizes after it refitted.

        Raises NetconfError if that gives the network a new error.
        """
        from netconf.builder.editing import with_layer

        return with_layer(self, which, changes)

    @property
    def parameter_count(self) -> int:
        """The number of parameters that the layers state, whether or not their shapes fit. An unknown class raises."""
        from netconf.plan.soundness import unsound

        links = self.links()
        raise_errors([fault for link in links for fault in unsound(link)])
        return sum(param.size for link in links for param in link.specs())

    def summary(self) -> "Summary":
        """The layers with their shapes and parameters, to print or to show in a notebook."""
        from netconf.summary import Summary

        return Summary.of(self)

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def to_short(self) -> str:
        """The short form, as YAML. It loads as an equal configuration."""
        from netconf.formats import dumps_short

        return dumps_short(self)

    def to_json(self, release: str | None = None) -> str:
        """DL4J's JSON, for `release` or else the release that this was read from."""
        return self._text("json", release)

    def to_yaml(self, release: str | None = None) -> str:
        """DL4J's tagged YAML, for `release` or else the release that this was read from."""
        return self._text("yaml", release)

    def _text(self, syntax: str, release: str | None) -> str:
        from netconf.formats import dumps

        return dumps(self, syntax=syntax, release=release)

    @property
    def layers(self) -> tuple[Layer, ...]:
        """The layers, in the order in which they were declared."""
        raise NotImplementedError

    @property
    def settings(self) -> NeuralNetConfiguration:
        """The entry from which DL4J takes the seed and the method of training."""
        raise NotImplementedError

    @property
    def input_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def output_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    def links(self) -> list[Link]:
        """Everything that computes, in the order of DL4J's parameters. A graph that has none raises NetconfError."""
        raise NotImplementedError


class MultiLayerConfiguration(Configuration):
    """Layers in a chain, each perhaps behind a preprocessor."""

    confs: tuple[LayerConfiguration, ...] = setting(..., "The layers, in order.")
    preprocessors: dict[int, Preprocessor] = setting(
        {}, "Preprocessors, by the index of the layer that each comes before.", "inputPreProcessors"
    )

    @property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(conf.layer for conf in self.confs)

    @property
    def settings(self) -> NeuralNetConfiguration:
        return self.confs[0] if self.confs else NeuralNetConfiguration()

    def _with_each_conf(self, **changes: Any) -> dict[str, Any]:
        return {"confs": [conf.replace(**changes) for conf in self.confs]}

    @property
    def input_names(self) -> tuple[str, ...]:
        return ("input",)

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self._layer_names()[-1:])

    def _layer_names(self) -> list[str]:
        """The layers' own names where those tell them apart, and else DL4J's default names."""
        numbered = [f"layer{index}" for index in range(len(self.confs))]
        names = [getattr(layer, "name", None) or name for layer, name in zip(self.layers, numbered, strict=True)]
        taken = {*self.input_names, *names, *map(preprocessor_name, names)}
        return names if len(taken) == 2 * len(names) + 1 else numbered

    def links(self) -> list[Link]:
        return list(self._links())

    def _links(self) -> Iterator[Link]:
        (source,) = self.input_names
        for index, (name, layer) in enumerate(zip(self._layer_names(), self.layers, strict=True)):
            label = f"layer {index}" if name == f"layer{index}" else f"layer {index} (`{name}`)"
            if preprocessor := self.preprocessors.get(index):
                path = ("inputPreProcessors", str(index))
                yield Link(
                    preprocessor_name(name), f"the preprocessor of {label}", path, preprocessor, (source,), index
                )
                source = preprocessor_name(name)
            yield Link(name, label, ("confs", index, "layer"), layer, (source,), index)
            source = name


def preprocessor_name(layer_name: str) -> str:
    return f"{layer_name}/preprocessor"
