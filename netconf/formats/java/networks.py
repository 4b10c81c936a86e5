"""From the calls on the builder of a chain or a graph to a configuration."""

from dataclasses import dataclass, field, replace
from typing import Any

from netconf import layers
from netconf.builder import renamed
from netconf.builder.assembly import Assembly, Entry
from netconf.builder.editing import replace_at
from netconf.builder.graphs import assemble_graph
from netconf.builder.settings import Settings
from netconf.formats.java.inheritance import PENALTIES, finished
from netconf.formats.java.objects import Draft, Objects
from netconf.formats.java.syntax import Node
from netconf.formats.java.values import ESCAPED, ON_LAYER, Call, Made, is_number
from netconf.formats.order import order_of
from netconf.formats.releases import Release
from netconf.layers.base import Layer
from netconf.layers.recurrent import BaseRecurrentLayer
from netconf.network import Configuration
from netconf.preprocessors import Preprocessor
from netconf.shapes import FeedForward, InputType, Recurrent
from netconf.updaters import AdaGrad
from netconf.vertices.base import Vertex

MAX_ENTRIES = 2000
_ADDING = ("layer", "addLayer", "appendLayer", "addVertex", "appendVertex")
# These only turn off checks of DL4J's own.
_PERMISSIONS = ("validateTbpttConfig", "allowDisconnected", "allowNoOutput")
_SETTINGS = ("backpropType", "tBPTTLength", "tBPTTForwardLength", "tBPTTBackwardLength", "validateOutputLayerConfig")
_SETTINGS += ("trainingWorkspaceMode", "inferenceWorkspaceMode", "cacheMode", "dataType")  # type: ignore[assignment]
_SHAPES = ("convolutional", "convolutionalFlat", "feedForward", "recurrent", "cnnInputSize")


@dataclass
class Added:
    made: Any
    node: Node
    inputs: tuple[Any, ...] = ()


@dataclass
class Network:
    """The state of DL4J's ListBuilder or GraphBuilder. Its layers are still as the source made them."""

    made: Made
    # By a chain's index or a graph's name.
    entries: dict[Any, Added] = field(default_factory=dict)
    preprocessors: dict[Any, Added] = field(default_factory=dict)
    input_types: list[Added] = field(default_factory=list)
    inputs: list[Any] = field(default_factory=list)
    outputs: tuple[Any, ...] = ()
    # The calls that concern no layer, and those that are not understood.
    others: list[Call] = field(default_factory=list)

    def __post_init__(self) -> None:
        first, *calls = self.made.calls
        self.is_chain = self.made.kind == "list"
        self.settings = next((call.settings for call in calls if call.name in _ADDING), first.settings)
        self._last: Any = -1 if self.is_chain else None
        if not any(map(is_number, first.args)):  # up to 0.4, the argument is the number of layers
            calls[:0] = [Call("layer", (each,), first.node, self.settings) for each in _flat(first.args)]
        for call in calls:
            if not (self._chain_call(call) if self.is_chain else self._graph_call(call)):
                self.others.append(call)

    def _chain_call(self, call: Call) -> bool:
        match call.name, call.args:
            case "layer", (*index, layer) if len(index) < 2:
                place = index[0] if index else self._last + 1
                if isinstance(place, int):
                    self.entries[place], self._last = Added(layer, call.node), max(self._last, place)
                return isinstance(place, int)
            case "inputPreProcessor", (int() as index, preprocessor):
                self.preprocessors[index] = Added(preprocessor, call.node)
            case "inputPreProcessors", (dict() as given,):
                self.preprocessors = {index: Added(each, call.node) for index, each in given.items()}
            case "setInputType", (kind,):
                self.input_types = [Added(kind, call.node)] * (kind is not None)
            case name, args if name in _SHAPES:
                kind = "ConvolutionalFlat" if name == "cnnInputSize" else name[0].upper() + name[1:]
                self.input_types = [Added(Made("InputType" + kind, (Call("new", _flat(args), call.node),)), call.node)]
            case name, _:
                return name == "inputType"
        return True

    def _graph_call(self, call: Call) -> bool:
        match call.name, call.args:
            case name, (str() | int() as key, made, *rest) if name in _ADDING:
                if rest and not isinstance(rest[0], str | tuple) and (preprocessor := rest.pop(0)) is not None:
                    self.preprocessors[str(key)] = Added(preprocessor, call.node)
                if str(key) in self.entries:
                    return False
                self.entries[str(key)] = Added(made, call.node, (self._last,) if "append" in name else _flat(rest))
                self._last = str(key)
            case "addInputs", names if _flat(names):
                self.inputs += _flat(names)
                self._last = self.inputs[-1]
            case "setOutputs", names:
                self.outputs = _flat(names)
            case "setInputTypes", kinds:
                self.input_types += [Added(kind, call.node) for kind in _flat(kinds) if kind is not None]
            case "inputPreProcessor", (str() as key, preprocessor):
                self.preprocessors[key] = Added(preprocessor, call.node)
            case _:
                return False
        return True


def _flat(args: Any) -> tuple[Any, ...]:
    return tuple(item for each in args for item in (each if isinstance(each, tuple) else (each,)))


class Translation(Objects):
    """`drafts` has each layer's and, under None, the network's, for the places of later diagnostics."""

    drafts: dict[str | None, Draft]
    infers: bool

    def configuration(self, network: Network) -> Configuration | None:
        """None after a fault, or if a value is unknown."""
        shared = self._shared(network)
        self.drafts = {None: shared}
        settings = self.build(replace(shared, fields={k: v for k, v in shared.fields.items() if k not in PENALTIES}))
        self._check_wiring(network)
        entries = {key: self._entry(str(key), added, network, shared) for key, added in network.entries.items()}
        types = [self._of_family(InputType, each) for each in network.input_types]
        if not self.is_known((network.made, network.settings)) or any(
            each.severity == "error" for each in self.problems
        ):
            return None
        config = self._assembled(network, settings, self._as_inferred(network, entries, types), types)
        return self._after_setters(config, network)

    def _as_inferred(self, network: Network, entries: dict[Any, Entry], types: list[InputType]) -> dict[Any, Entry]:
        """The entries changed so that netconf's builder infers what this release's does."""
        self.infers = bool(types) or (network.is_chain and _shows_input(entries[0].node, entries[0].preprocessor))
        flags = [call.args for call in network.others if call.name == "overrideNinUponBuild"]
        is_recent, changed = self.release is Release.M2_1, {}
        overrides = self.infers and is_recent and flags[-1:] != [(False,)]
        for key, entry in entries.items():
            node, preprocessor = entry.node, entry.preprocessor
            sources = [entries[name].node for name in entry.inputs or [key - 1] * network.is_chain if name in entries]
            if network.is_chain and isinstance(node, layers.Bidirectional):  # it names its layers after its place
                node = renamed(node, node.name or f"layer{key}")
            if overrides and (types or key != 0):
                node = _without_sizes(node)
            if not self.infers and type(node) is layers.SeparableConvolution2D:
                node = node.replace(data_format=node.data_format if "data_format" in node.model_fields_set else None)
            follows = type(sources[0]) if len(sources) == 1 else None
            if (
                type(node) is layers.LocallyConnected1D
                and self.infers
                and not any(getattr(each, "length", 1) for each in types)
            ):
                self.fail(
                    "N128",
                    self.drafts[str(key)].node,
                    "the layer needs the length of the sequences",
                    "give it in the input type",
                )
            if follows is layers.GlobalPoolingLayer and not is_recent and getattr(node, "takes", None) is FeedForward:
                preprocessor = None if preprocessor == "auto" else preprocessor  # later releases add an idle one
            if follows is layers.Convolution1DLayer and type(node) is layers.DenseLayer and network.is_chain:
                input = types[0] if types else entries[0].node.required_input(None) if self.infers else None
                if is_recent and isinstance(input, Recurrent):
                    node = node.replace(n_in=input.length or -1, time_distributed_format=None)
                    message = (
                        "after a Convolution1DLayer, DL4J takes the length of the sequences for this layer's `nIn`"
                    )
                    if not any(call.name == ON_LAYER and call.args[0] == key for call in network.others):
                        self.warn(self.drafts[str(key)].node, message, "put a pooling layer between them")
            changed[key] = replace(entry, node=node, preprocessor=preprocessor, conf={"variables": ()})
        return changed

    def _assembled(
        self, network: Network, settings: Settings, entries: dict[Any, Entry], types: list[InputType]
    ) -> Configuration:
        assembly = Assembly(settings, infers=self.infers)
        if network.is_chain:
            return assembly.chain([entries[index] for index in sorted(entries)], types[0] if types else None)
        entries = {name: replace(each, node=renamed(each.node, name)) for name, each in entries.items()}
        inputs = dict(zip(network.inputs, types or [None] * len(network.inputs), strict=True))
        return assemble_graph(assembly, inputs, entries, network.outputs)

    def _after_setters(self, config: Configuration, network: Network) -> Configuration:
        """With the calls on the finished layers. A size that is then not the stated one gets a warning."""
        for index, setter in (call.args for call in network.others if call.name == ON_LAYER):
            if index not in network.entries:
                self.fail("N128", setter.node, f"there is no layer {index}", "correct the index")
                continue
            layer = config.layers[index]
            self.apply(draft := Draft(type(layer), setter.node, dict(vars(layer))), setter)
            changed = self.build(draft) or layer
            changed = renamed(changed, changed.name) if setter.name == "setLayerName" else changed
            edited = replace_at(config, ("confs", index, "layer"), changed)
            config = edited.with_input_types(config.input_types)
        keys = sorted(network.entries) if network.is_chain else network.entries
        drafts = [draft for key in keys if issubclass((draft := self.drafts[str(key)]).schema, Layer)]
        for draft, layer in zip(drafts, config.layers, strict=True):
            stated, size = draft.fields.get("n_in"), vars(layer).get("n_in")
            if stated and stated != size:
                self.warn(draft.places["n_in"], f"DL4J replaces this size, {stated}, with {size}", "remove `nIn`")
        return config

    def _shared(self, network: Network) -> Draft:
        node = network.made.node
        shared = self.draft(network.settings, node) or Draft(Settings, node)
        shared.fields["update_order"] = order_of(self.release)
        if self.release <= Release.V0_9:
            shared.fields = {"training_workspace_mode": "NONE", "inference_workspace_mode": "SEPARATE"} | shared.fields
        for call in network.others:
            if call.name in ("backprop", "pretrain"):
                self.has(call, Release.BETA3)
            elif (
                call.name in _SETTINGS
                or (call.name.startswith("set") and call.name != "setInputType")
                or call.name == ESCAPED
            ):
                self.apply(shared, call)
            elif call.name not in (*_PERMISSIONS, "overrideNinUponBuild", "build", ON_LAYER) and self.is_known(
                call.args
            ):
                self._refuse(call, network)
        for name in ("updater", "bias_updater"):
            if isinstance(updater := shared.fields.get(name), AdaGrad) and updater.learning_rate_schedule:
                shared.fields[name] = updater.replace(learning_rate=updater.learning_rate, learning_rate_schedule=None)
                self.warn(
                    shared.places[name],
                    "DL4J loses AdaGrad's schedule as it copies it to the layers",
                    "set it on each layer",
                )
        if (repeats := shared.former.get("numIterations", 1)) != 1:
            message = f"DL4J made {repeats} updates on each batch, by `iterations`; netconf makes one"
            remedy = f"train for {repeats} times as many epochs"
            self.problems.append(shared.places["numIterations"].diagnostic("N304", message, remedy, "warning"))
        if changed := next(
            (c for c in network.made.calls if c.name in _ADDING and c.settings != network.settings), None
        ):
            remedy = "make all calls on the network's builder before the first layer, or on the layers themselves"
            self.fail("N126", changed.node, "the network's settings change between its layers", remedy)
        return shared

    def _refuse(self, call: Call, network: Network) -> None:
        if not network.is_chain and call.name in _ADDING and call.args and str(call.args[0]) in network.entries:
            return self.fail("N128", call.node, f"the graph already has a vertex `{call.args[0]}`", "rename one")
        kind = "list" if network.is_chain else "graph"
        remedy = f"check its name and arguments; a setting for all layers goes before `.{network.made.kind}()`"
        return self.fail("N124", call.node, f"the builder of a {kind} has no such call `{call.name}`", remedy)

    def _check_wiring(self, network: Network) -> None:
        """What DL4J's `build` refuses, and a configuration cannot hold."""
        node, count = network.made.node, len(network.entries)
        names = [
            *network.inputs,
            *network.outputs,
            *(name for each in network.entries.values() for name in each.inputs),
        ]
        stray = next((added for key, added in network.preprocessors.items() if key not in network.entries), None)
        if not self.is_known(network.made):
            return
        if count > MAX_ENTRIES:
            self.fail("N107", node, f"the network has {count:,} layers", f"the limit is {MAX_ENTRIES:,}")
        elif not count:
            self.fail("N128", node, "the network has no layers", "add them before `build`")
        elif network.is_chain and (missing := [index for index in range(count) if index not in network.entries]):
            self.fail("N128", node, f"there is no layer {missing[0]}", "number the layers from 0, without gaps")
        elif not all(isinstance(name, str) for name in names):
            self.fail("N128", node, "an input or an output of the graph has no name", "give each as a string")
        elif (not network.is_chain and len(network.input_types) not in (0, len({*network.inputs}))) or len(
            {*network.inputs}
        ) < len(network.inputs):
            message = f"the graph has {len(network.inputs)} inputs and {len(network.input_types)} input types"
            self.fail("N128", node, message, "name each input once, and give one type for each")
        elif stray:
            self.warn(stray.node, "there is no layer for this preprocessor", "correct its index or name, or remove it")

    def _of_family(self, family: Any, added: Added) -> Any:
        built = self.build(self.draft(added.made, added.node))
        if built is not None and not isinstance(built, family):
            self.fail("N124", added.node, f"`{added.node.text}` is given no {family.family_name()}", "give it one")
        return built

    def _entry(self, key: str, added: Added, network: Network, shared: Draft) -> Entry:
        before = network.preprocessors.get(int(key) if network.is_chain else key)
        preprocessor = self._of_family(Preprocessor, before) if before else "auto"
        node: Any = None
        if draft := self.draft(added.made, added.node):
            self.drafts[key] = draft
            draft.places |= {"inputs": added.node} | ({"preprocessor": before.node} if before else {})
            if issubclass(draft.schema, Layer):
                node = finished(draft, shared, self)
            elif issubclass(draft.schema, Vertex) and not network.is_chain:
                if "regularization" in draft.schema.__pydantic_fields__:
                    draft.fields |= {name: shared.fields[name] for name in PENALTIES if name in shared.fields}
                node = self.build(draft)
            else:
                self.fail("N124", added.node, f"`{added.node.text}` is given no layer", "give it one")
        return Entry(node, None if network.is_chain else added.inputs, preprocessor)


def _shows_input(first: Layer | Vertex, preprocessor: object) -> bool:
    """Whether DL4J takes the type of a chain's input from its first layer."""
    kinds = BaseRecurrentLayer | layers.DenseLayer | layers.EmbeddingLayer | layers.OutputLayer
    return preprocessor == "auto" and isinstance(first, kinds) and first.n_in > 0


def _without_sizes(node: Any) -> Any:
    """The layer without its `n_in`, which DL4J replaces from 1.0.0-M1 on."""
    if not isinstance(node, Layer):
        return node
    sizes = (
        {"n_in", "n_out"} if isinstance(node, layers.DepthwiseConvolution2D | layers.BatchNormalization) else {"n_in"}
    )
    fields = {name: getattr(node, name) for name in node.model_fields_set - sizes}
    return node.model_validate(fields | {name: _without_sizes(inner) for name, inner in node.inner_layers().items()})
