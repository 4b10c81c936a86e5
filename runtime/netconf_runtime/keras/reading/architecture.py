"""Keras's JSON for a Sequential or Functional model, of Keras 2 or 3, as calls in order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from netconf.diagnostics import error
from netconf_runtime.keras.model import (
    MODELS,
    Call,
    Config,
    KerasModel,
    Operand,
    Place,
    is_standard,
    layer_name,
    layers_of,
    weight_groups,
)
from netconf_runtime.keras.reading.nodes import call_fault, in_order, links_in, mask_origin, nodes_of, state_fault
from netconf_runtime.keras.reading.recognition import canonical, custom_fault, is_operation
from netconf_runtime.keras.reading.weight_order import owners
from netconf_runtime.unsupported import Unsupported

MOST_CALLS = 10_000


def parse(data: Any, version: tuple[int, ...], training: Config, backend: str | None) -> KerasModel:
    if data["class_name"] not in MODELS or not is_standard(data):
        raise error(
            "N802",
            f"the model is of the class {data['class_name']}, whose layers are joined by Python code",
            help="build it as a Sequential or Functional model, and save it again",
        )
    unfolding = _Unfolding()
    outputs = unfolding.model(data, None, ())
    ends = data["config"]["output_layers"] if data["class_name"] != "Sequential" else [[outputs[0], 0, 0]]
    keys = tuple(ends) if isinstance(ends, dict) else tuple(link.use.layer for link in links_in(ends))
    calls = tuple(unfolding.calls.values())
    arrays = {layer_name(layer): found for layer in layers_of(data) if (found := owners(layer, version))}
    return KerasModel(version, tuple(unfolding.inputs), calls, tuple(outputs), keys, training, backend, arrays)


class _Unfolding:
    def __init__(self) -> None:
        self.inputs: list[Call] = []
        self.calls: dict[str, Call] = {}
        self._names: set[str] = set()
        self._visits = 0

    def model(self, data: Any, given: Sequence[str] | None, places: tuple[Place, ...]) -> list[str]:
        """The results of a model for the `given` inputs. The outermost is given none, and declares them."""
        config = data["config"] if isinstance(data["config"], dict) else {"layers": data["config"]}
        layers = [layer for layer in config["layers"] if not is_operation(layer)]
        groups = weight_groups(layer["class_name"] for layer in layers)
        homes = {
            layer_name(layer): (*places, Place(layer_name(layer), group))
            for layer, group in zip(layers, groups, strict=True)
        }
        if data["class_name"] != "Sequential":
            return self._graph(config, given, homes)
        results = list(given or [self._input("input", _sequential_shape(data, config))])
        for layer in config["layers"]:
            if layer["class_name"] != "InputLayer":
                results = self._layer(layer, results, homes.get(layer_name(layer), ()))
        return results

    def _graph(self, config: Config, given: Sequence[str] | None, homes: dict[str, tuple[Place, ...]]) -> list[str]:
        layers = {layer_name(layer): layer for layer in config["layers"]}
        starts, ends = (list(links_in(config[key])) for key in ("input_layers", "output_layers"))
        given = given or [self._input(link.use.layer, _stated_shape(layers[link.use.layer])) for link in starts]
        results = {link.use: [name] for link, name in zip(starts, given, strict=True)}
        nodes = nodes_of(layers, ends)
        for use in in_order(nodes, ends, results):
            links, arguments, keywords = node = nodes[use]
            layer = layers[use.layer]
            # A further output that is missing here is the state of a recurrent layer, which is refused below.
            inputs = [results[link.use][link.output % len(results[link.use])] for link in links]
            fault = call_fault(node, is_operation(layer) or layer["class_name"] == "MultiHeadAttention") or state_fault(
                links, results
            )
            source = mask_origin(keywords.get("mask"), nodes, layers)
            mask_source = source and results.get(source, ["elsewhere"])[0]
            details = {"mask_source": mask_source, "arguments": arguments, "keywords": keywords}
            results[use] = self._layer(layer, inputs, homes.get(use.layer, ()), fault, **details)
        if fault := state_fault(ends, results):
            raise error("N805", f"an output of the model {fault}", help="leave out `return_state`")
        return [results[link.use][link.output] for link in ends]

    def _layer(
        self,
        layer: Config,
        inputs: Sequence[str],
        places: tuple[Place, ...],
        fault: str | None = None,
        **details: Any,
    ) -> list[str]:
        self._visits += 1
        if self._visits > MOST_CALLS:
            raise error("N803", f"the model has more than {MOST_CALLS:,} layers", help="import a part of it")
        kind, config = canonical(layer)
        if is_operation(layer):
            call = Call(layer_name(layer), kind, config, tuple(inputs), (), fault, is_operation=True, **details)
            return self._record(_with_constants(call) if kind == "TensorFlowOpLayer" else call)
        fault = custom_fault(layer) or fault
        if kind in MODELS and not fault:
            return self.model(layer, inputs, places)
        call = Call(layer_name(layer), kind, config, tuple(inputs), places, fault, **details)
        if kind == "TimeDistributed" and not fault and (inner := config["layer"])["class_name"] in MODELS:
            steps = self._record(replace(call, kind="FoldSteps"))
            results = self.model(inner, steps, call.within("layer").places)
            return self._record(replace(call, kind="UnfoldSteps", inputs=tuple(results)))
        return self._record(call)

    def _record(self, call: Call) -> list[str]:
        name = self._unique(call.name)
        self.calls[name] = replace(call, name=name)
        return [name]

    def _input(self, name: str, shape: Sequence[int | None] | None) -> str:
        if shape is None:
            remedy = "begin the model with `keras.Input(shape)`, and save it again"
            raise error("N802", "the model does not state the shape of its input", help=remedy)
        self.inputs.append(Call(self._unique(name), "InputLayer", {"shape": tuple(shape[1:])}))
        return self.inputs[-1].name

    def _unique(self, name: str) -> str:
        while name in self._names:
            name = f"{name}_{len(self._names)}"
        self._names.add(name)
        return name


def _with_constants(call: Call) -> Call:
    """TensorFlow 2.0 to 2.3 store an operation as a node of their graph, with its constant arguments by number."""
    node, constants = call.config["node_def"], call.config.get("constants", {})
    tensors = (Operand(index) for index in range(len(call.inputs)))
    count = len(call.inputs) + len(constants)
    arguments = tuple(constants[str(place)] if str(place) in constants else next(tensors) for place in range(count))
    settings = {key: value for key, value in node.get("attr", {}).items() if key[0] not in "T_"}
    layout = settings.pop("data_format", {"s": "TkhXQw=="})  # NHWC in base64
    if settings or layout != {"s": "TkhXQw=="}:
        return replace(call, fault="is an operation with settings that netconf does not know")
    return replace(call, config={"function": node["op"]}, arguments=arguments)


def _stated_shape(layer: Config) -> Any:
    return layer["config"].get("batch_shape") or layer["config"].get("batch_input_shape")


def _sequential_shape(data: Config, config: Config) -> Any:
    first = config["layers"][0]
    if first["class_name"] == "Sequential":
        return _sequential_shape(
            first, {"layers": layers_of(first)} if isinstance(first["config"], list) else first["config"]
        )
    if first["class_name"] in MODELS:
        return _stated_shape(first["config"]["layers"][0])
    built = config.get("build_input_shape") or (data.get("build_config") or {}).get("input_shape")
    return _stated_shape(first) or (built["items"] if isinstance(built, dict) else built)


def wrapped_call(call: Call, key: str = "layer") -> Call:
    """The layer inside TimeDistributed or Bidirectional."""
    inner = call.config[key]
    if fault := custom_fault(inner):
        raise Unsupported(f"wraps a {inner['class_name']} that {fault}")
    kind, config = canonical(inner)
    trainable = call.config.get("trainable", True) and config.get("trainable", True)
    return replace(call, kind=kind, config={**config, "trainable": trainable})
