"""From the calls on the builder of a chain or a graph to a configuration."""

from dataclasses import dataclass, field, replace
from typing import Any

from netconf import layers
from netconf.builder import renamed
from netconf.builder.assembly import Assembly, Entry
from netconf.builder.graphs import assemble_graph
from netconf.builder.settings import Settings
from netconf.formats.java.inheritance import PENALTIES, finished
from netconf.formats.java.objects import Draft, Objects
from netconf.formats.java.syntax import Node
from netconf.formats.java.values import ESCAPED, Call, Made, is_number
from netconf.formats.order import order_of
from netconf.formats.releases import Release
from netconf.layers.base import Layer
from netconf.layers.recurrent import BaseRecurrentLayer
from netconf.layers.wrappers import innermost
from netconf.network import Configuration
from netconf.preprocessors import Preprocessor
from netconf.shapes import FeedForward, InputType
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
                if rest and not isinstance(rest[0], str | tuple):
                    if (preprocessor := rest.pop(0)) is not None:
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

    def configuration(self, network: Network) -> Configuration | None:
        """None after a fault, or if a value is unknown."""
        shared = self._shared(network)
        self.drafts = {None: shared}
        settings = self.build(replace(shared, fields={k: v for k, v in shared.fields.items() if k not in PENALTIES}))
        self._check_wiring(network)
        entries = {key: self._entry(str(key), added, network, shared) for key, added in network.entries.items()}
        types = [self._of_family(InputType, each) for each in network.input_types]
        if not self.is_known((network.made, network.settings)) or any(each.severity == "error" for each in self.problems):
            return None
        infers = bool(types) or (network.is_chain and _shows_input(entries[0]))
        flags = [call.args[0] for call in network.others if call.name == "overrideNinUponBuild"]
        overrides = infers and self.release is Release.M2_1 and all(flags[-1:])
        stated = {key: vars(innermost(each.node)).get("n_in") for key, each in entries.items() if isinstance(each.node, Layer)}
        if overrides:
            entries = {key: each if key == 0 and not types else replace(each, node=_open(each.node)) for key, each in entries.items()}
        if self.release < Release.M2_1:
            entries = {key: _as_before_m1(each, [entries.get(name) for name in each.inputs or [key - 1 if network.is_chain else None]]) for key, each in entries.items()}
        assembly, config = Assembly(settings, infers=infers), None
        if network.is_chain:
            config = assembly.chain([entries[index] for index in sorted(entries)], types[0] if types else None)
        else:
            entries = {name: replace(each, node=renamed(each.node, name)) for name, each in entries.items()}
            inputs = dict(zip(network.inputs, types or [None] * len(network.inputs), strict=True))
            config = assemble_graph(assembly, inputs, entries, network.outputs)
        for key, layer in zip(sorted(stated) if network.is_chain else stated, config.layers, strict=False):
            if stated[key] and stated[key] != (size := vars(innermost(layer))["n_in"]):
                message = f"DL4J replaces this size, {stated[key]}, with the {size} that the layer receives"
                self.warn(self.drafts[str(key)].places.get("n_in", network.entries[key].node), message, "remove `nIn`")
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
            elif call.name in _SETTINGS or (call.name.startswith("set") and call.name != "setInputType") or call.name == ESCAPED:
                self.apply(shared, call)
            elif call.name not in (*_PERMISSIONS, "overrideNinUponBuild", "build") and self.is_known(call.args):
                self._refuse(call, network)
        if (repeats := shared.former.get("numIterations", 1)) != 1:
            message = f"DL4J made {repeats} updates on each batch, by `iterations`; netconf makes one"
            remedy = f"train for {repeats} times as many epochs"
            self.problems.append(shared.places["numIterations"].diagnostic("N304", message, remedy, "warning"))
        if changed := next((c for c in network.made.calls if c.name in _ADDING and c.settings != network.settings), None):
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
        names = [*network.inputs, *network.outputs, *(name for each in network.entries.values() for name in each.inputs)]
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
        elif not network.is_chain and len(network.input_types) not in (0, len({*network.inputs})) or len({*network.inputs}) < len(network.inputs):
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


def _shows_input(first: Entry) -> bool:
    """Whether DL4J takes the type of a chain's input from this layer."""
    kinds = BaseRecurrentLayer | layers.DenseLayer | layers.EmbeddingLayer | layers.OutputLayer
    return first.preprocessor == "auto" and isinstance(first.node, kinds) and first.node.n_in > 0


def _as_before_m1(entry: Entry, sources: list[Entry | None]) -> Entry:
    """Earlier builders list no variables, and add no idle preprocessor after pooling."""
    is_pooled = all(each and isinstance(each.node, layers.GlobalPoolingLayer) for each in sources)
    is_idle = is_pooled and entry.preprocessor == "auto" and getattr(entry.node, "takes", None) is FeedForward
    return replace(entry, preprocessor=None if is_idle else entry.preprocessor, conf={"variables": ()})


def _open(node: Any) -> Any:
    """The layer without its `n_in`, which DL4J replaces from 1.0.0-M1 on."""
    if not isinstance(node, Layer):
        return node
    sizes = {"n_in", "n_out"} if isinstance(node, layers.DepthwiseConvolution2D | layers.BatchNormalization) else {"n_in"}
    fields = {name: getattr(node, name) for name in node.model_fields_set - sizes}
    return node.model_validate(fields | {name: _open(inner) for name, inner in node.inner_layers().items()})
