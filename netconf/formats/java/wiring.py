"""The layers of a chain or a graph and their connections, from the calls on its builder."""

from dataclasses import dataclass, field
from typing import Any

from netconf.formats.java.syntax import Node
from netconf.formats.java.values import Call, Made, is_number

ADDING = ("layer", "addLayer", "appendLayer", "addVertex", "appendVertex")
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
        self.settings = next((call.settings for call in calls if call.name in ADDING), first.settings)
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
            case name, (str() | int() as key, made, *rest) if name in ADDING:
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

    @property
    def keys(self) -> list[Any]:
        """Those of the entries, in the configuration's order."""
        return sorted(self.entries) if self.is_chain else list(self.entries)

    def arguments(self, name: str) -> list[tuple[Any, ...]]:
        """Those of each of the other calls with this name."""
        return [call.args for call in self.others if call.name == name]

    def wiring_fault(self) -> tuple[str, str] | None:
        """What DL4J's `build` refuses and a configuration cannot hold, with its remedy."""
        names = [*self.inputs, *self.outputs, *(name for each in self.entries.values() for name in each.inputs)]
        if not self.entries:
            return "the network has no layers", "add them before `build`"
        if self.is_chain:
            missing = [index for index in range(len(self.entries)) if index not in self.entries]
            return (f"there is no layer {missing[0]}", "number the layers from 0, without gaps") if missing else None
        if not all(isinstance(name, str) for name in names):
            return "an input or an output of the graph has no name", "give each as a string"
        if len({*self.inputs}) < len(self.inputs) or len(self.input_types) not in (0, len(self.inputs)):
            message = f"the graph has {len(self.inputs)} inputs and {len(self.input_types)} input types"
            return message, "name each input once, and give one type for each"
        return None


def _flat(args: Any) -> tuple[Any, ...]:
    return tuple(item for each in args for item in (each if isinstance(each, tuple) else (each,)))
