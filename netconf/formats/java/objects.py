"""From the calls that made an object to its schema's fields."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from netconf.builder.settings import Settings
from netconf.diagnostics import Diagnostic
from netconf.diagnostics.spelling import loose, nearest
from netconf.distributions import Distribution
from netconf.formats.binding import explain
from netconf.formats.java import api
from netconf.formats.java.syntax import Node
from netconf.formats.java.values import ESCAPED, IN_DOUBT, Call, Made, Unknown, Word, converted, is_number, parts
from netconf.formats.releases import Release
from netconf.layers.base import Layer, Trainable
from netconf.layers.convolution import SlidingLayer
from netconf.network.hashing import in_hash_order
from netconf.regularization import PENALTY_KEYWORDS, L2Regularization, WeightDecay
from netconf.schema import Schema
from netconf.schema.builder_names import builder_names
from netconf.schema.field_names import choices
from netconf.shapes import Convolutional
from netconf.updaters import Updater


@dataclass
class Draft:
    """An object as its calls describe it, before it inherits anything."""

    schema: Any
    node: Node
    fields: dict[str, Any] = field(default_factory=dict)
    # What a release up to 1.0.0-beta3 would hold in place of some fields, by its JSON keys.
    former: dict[str, Any] = field(default_factory=dict)
    # By the call that gave them.
    constraints: dict[str, Any] = field(default_factory=dict)
    # Where each field or former key was set.
    places: dict[str, Node] = field(default_factory=dict)

    def set(self, name: str, value: Any, node: Node) -> None:
        self.fields[name], self.places[name] = value, node


class Objects:
    """Reads objects as one release of DL4J makes them. An unknown value is passed over: the caller reports those."""

    def __init__(self, release: Release, known: Mapping[int, int]) -> None:
        self.release, self.problems, self.classes = release, list[Diagnostic](), api.classes()
        # What the data says of unknown sizes, by their ids.
        self.known = known

    def fail(self, code: str, node: Node, message: str, help: str) -> None:
        self.problems.append(node.diagnostic(code, message, help))

    def warn(self, node: Node, message: str, help: str) -> None:
        self.problems.append(node.diagnostic("N127", message, help, "warning"))

    def is_known(self, value: object) -> bool:
        return not any(isinstance(each, Unknown) and id(each) not in self.known for each in parts(value))

    def draft(self, made: Any, node: Node) -> Draft | None:
        if not isinstance(made, Made):
            if self.is_known(made):
                self.fail("N124", node, f"`{node.text}` is not given an object of DL4J", "give it what DL4J's API asks")
            return None
        if made.kind not in self.classes:
            guess = nearest(made.kind, self.classes, strictly=True)
            remedy = (
                f"did you mean `{guess}`?" if guess else "replace it, or give it a schema: see docs/custom-layers.md"
            )
            self.fail("N125", made.node, f"netconf does not know the class `{made.kind}`", remedy)
            return None
        draft = Draft(self.classes[made.kind], made.node, dict(api.BUILDER_DEFAULTS.get(made.kind, {})))
        if issubclass(draft.schema, Updater) and made.calls[-1].name == "build":  # a schedule leaves these as they are
            draft.fields |= {
                name: each.default for name, each in draft.schema.__pydantic_fields__.items() if each.default
            }
        self._construct(draft, made.calls[0])
        for call in made.calls[1:]:
            self.apply(draft, call)
        return draft

    def build(self, draft: Draft | None) -> Any:
        """The object, or None after a fault or an unknown value."""
        if draft is None or any(value is _LACKING for value in draft.fields.values()):
            return None
        try:
            return draft.schema.model_validate(draft.fields)
        except ValidationError as failure:
            for fault in failure.errors(include_url=False):
                found = explain(fault)
                place = draft.places.get(draft.schema.field_of(str(next(iter(fault["loc"]), ""))), draft.node)
                self.fail(found.code, place, found.message, found.help or "correct it")
        return None

    def value(self, given: Any, node: Node) -> Any:
        """A Java value as the schemas take it. A layer stays a draft, since it has yet to inherit."""
        if isinstance(given, Made):
            draft = self.draft(given, node)
            return (draft if draft and issubclass(draft.schema, Layer) else self.build(draft)) or _LACKING
        if isinstance(given, tuple | dict):
            items = [self.value(each, node) for each in (given.values() if isinstance(given, dict) else given)]
            if any(each is _LACKING for each in items) or not self.is_known(given):
                return _LACKING
            return dict(sorted(zip(given, items, strict=True), key=str)) if isinstance(given, dict) else tuple(items)
        if isinstance(given, Unknown):
            return self.known.get(id(given), _LACKING)
        return next((kind(given) for kind in (bool, int, float, str) if isinstance(given, kind)), None)

    def _construct(self, draft: Draft, call: Call) -> None:
        schema, args = draft.schema, call.args
        signatures = [] if schema is Settings else api.constructors(schema)
        if schema.__name__ == "RmsProp" and self.release <= Release.V0_9:
            signatures = [["rms_decay"], *signatures]
        filled = next((found for each in [[], *signatures] if (found := _filled(schema, each, args)) is not None), None)
        if filled is None:
            message = f"no constructor of `{schema.__name__}` takes these {len(args)} arguments"
            self.fail("N124", call.node, message, "give the arguments that DL4J's API asks for")
            draft.fields[""] = _LACKING
        for name, given in (filled or {}).items():
            self._set(draft, name, given, call.node)
        if list(filled or ()) in (["momentum"], ["rms_decay"]) and is_number(args[0]):
            kind, meaning = schema.__name__, "the momentum" if "momentum" in draft.fields else "the decay"
            remedy = f"for a rate, write `new Nesterovs({args[0]:g}, 0.9)`" * (kind == "Nesterovs")
            if args[0] < 0.5:
                message = f"`new {kind}({args[0]:g})` sets {meaning}, and not the learning rate"
                self.warn(call.node, message, remedy or "set the rate with `learningRate`")
        if schema.__name__ == "CycleSchedule" and len(args) == 3 and all(map(is_number, args[1:])):
            draft.fields |= {"initial_learning_rate": args[1] * 0.1, "annealing_length": int(args[2] * 0.1 + 0.5)}

    def apply(self, draft: Draft, call: Call) -> None:
        """Makes one call on a builder, or of a setter."""
        schema, name, args = draft.schema, call.name, call.args
        fields = {method: each for each, methods in builder_names(schema).items() for method in methods}
        if name.startswith("set") and name not in fields:
            spellings = {loose(each): each for each in schema.__pydantic_fields__}
            spellings |= {loose(schema.key_of(each)): each for each in schema.__pydantic_fields__}
            fields[name] = spellings.get(loose(name[3:]), "")
        is_trained = issubclass(schema, Trainable)
        old = (api.OLD_LAYER_CALLS if is_trained else {}) | (api.OLD_NETWORK_CALLS if schema is Settings else {})
        if name in ("build", IN_DOUBT):
            draft.fields |= {"": _LACKING} if name == IN_DOUBT else {}
        elif name == ESCAPED:
            remedy = "make the change by calls on the builder, in this file or in a class of the same project"
            self.fail("N126", call.node, "this may change the network in a way that cannot be followed", remedy)
        elif name in old and len(args) == 1 and not isinstance(args[0], tuple):
            if self.has(call, Release.V0_9):
                self._keep(draft, old[name], self.value(args[0], call.node), call.node)
        elif name in api.CONSTRAINING and (schema is Settings or issubclass(schema, Layer)):
            draft.constraints[name] = self.value(_together(args, always=True), call.node)
            draft.places[name] = draft.places["constraints"] = call.node
        elif (special := _SPECIAL.get((schema.__name__, name, len(args)))) and not any(
            isinstance(each, dict | tuple) for each in args
        ):
            values = self.value(args, call.node)
            lacks = values is _LACKING or "" in draft.fields
            draft.fields |= {"": _LACKING} if lacks else special(draft.fields, *values)
        elif name in ("dist", "weightInit") and "weight_init" in fields.values() and len(args) == 1:
            self._initializer(draft, call)
        elif fields.get(name) in PENALTY_KEYWORDS and args:
            self._penalty(draft, fields[name], call)
        elif fields.get(name) and args:
            self._set(draft, fields[name], _together(args), call.node)
        else:
            guess = nearest(name, [*fields, *api.CONSTRAINING] if name not in fields else [])
            remedy = f"did you mean `{guess}`?" if guess else "remove it, or check its name and arguments in DL4J's API"
            kind = api.SETTINGS if schema is Settings else schema.__name__
            self.fail("N124", call.node, f"the builder of {kind} has no such call `{name}`", remedy)

    def has(self, call: Call, last: Release) -> bool:
        """Whether the release has a call that `last` was the last to have."""
        if self.release > last:
            message = f"DL4J {self.release.label}, which the build file names, has no call `{call.name}` like this"
            self.fail("N124", call.node, message, f"it was removed after {last.label}; update the code or the build")
        return self.release <= last

    def _keep(self, draft: Draft, key: str, value: Any, node: Node) -> None:
        if value is not _LACKING:
            draft.former[key], draft.places[key] = value, node

    def _set(self, draft: Draft, name: str, given: Any, node: Node) -> None:
        schema, value = draft.schema, self.value(given, node)
        if isinstance(value, Schema) and name + "_schedule" in schema.__pydantic_fields__:
            name += "_schedule"
        elif name == "dropout" and self.release <= Release.V0_9:
            return self._keep(draft, "dropOut", value, node)
        elif name == "dropout" and value == 0:
            value = None
        elif name.endswith("updater") and value == "NONE":
            value = "NoOp"
        elif name == "loss" and isinstance(value, str) and self.release is Release.V0_5:
            return self._keep(draft, "lossFunction", value, node)
        elif name.startswith("weight_init") and isinstance(value, Distribution):
            value = {"distribution": {"distribution": value}}
        elif name == "weights" and isinstance(value, dict) and self.release <= Release.BETA3:
            value = [converted(each, "float") for each in value.get("data", ())]  # all were float matrices
        elif name == "params" and isinstance(value, tuple):
            value = in_hash_order(list(map(str, value)))
        elif name.startswith("regularization") and not isinstance(value, tuple | None):
            name, value = ("", value) if value is _LACKING else (name, (value,))
        elif name == "length" and value == -1:
            value = None
        elif name == "channels_first" and isinstance(value, str):
            value = value == "NCDHW"
        elif name in schema.__pydantic_fields__ and "tuple" in str(schema.__pydantic_fields__[name].annotation):
            value = self._lengths(schema, name, value)
        draft.set(name, value, node)
        return None

    def _lengths(self, schema: Any, name: str, value: Any) -> Any:
        """A few numbers, filled up as DL4J's builder does."""
        default, numbers = schema.__pydantic_fields__[name].default, (value,) if is_number(value) else value
        if not isinstance(numbers, tuple) or not isinstance(default, tuple) or not numbers or "layer_sizes" in name:
            return numbers
        kind, is_old = schema.__name__, self.release < Release.M2
        if kind == "Subsampling1DLayer" and name == "stride" and Release.BETA3 < self.release < Release.M2:
            return (numbers[0], 2)
        if kind in api.FOR_SEQUENCES and (is_old or (kind, name) == ("Subsampling1DLayer", "kernel_size")):
            return (numbers[0], int(name != "padding"))  # the second number is stored, and never used
        if issubclass(schema, SlidingLayer) and schema.takes is Convolutional:
            return numbers
        return tuple(each for each in numbers for _ in range(max(len(default) // len(numbers), 1)))

    def _initializer(self, draft: Draft, call: Call) -> None:
        (given,), node = call.args, call.node
        is_word = isinstance(given, str)
        if self.release > Release.BETA3:
            if given != "DISTRIBUTION" or self.has(call, Release.BETA3):
                self._set(draft, "weight_init", given, node)
        elif is_word:
            self._keep(draft, "weightInit", str(given), node)
        elif isinstance(value := self.value(given, node), Distribution):
            self._keep(draft, "dist", value.to_data(), node)
            if call.name != "dist":
                self._keep(draft, "weightInit", "DISTRIBUTION", node)
        elif value is not _LACKING:
            self.fail("N124", node, f"DL4J {self.release.label} takes no such value here", "give a WeightInit")

    def _penalty(self, draft: Draft, keyword: str, call: Call) -> None:
        (name, kind), strength = PENALTY_KEYWORDS[keyword], self.value(call.args[0], call.node)
        if self.release <= Release.BETA3 and kind is WeightDecay:
            return self.fail("N124", call.node, f"DL4J {self.release.label} has no call `{call.name}`", "use `l2`")
        if self.release <= Release.BETA3:
            return self._keep(draft, call.name, strength, call.node)
        if strength is _LACKING or not self.is_known(call.args):
            return None
        fields = dict(zip(("coefficient", "apply_lr"), (strength, *call.args[1:]), strict=False))
        added = [] if is_number(strength) and strength <= 0 else [self.build(Draft(kind, call.node, fields))]
        # L2 and weight decay each remove the other.
        rivals = (L2Regularization, WeightDecay) if added and kind in (L2Regularization, WeightDecay) else kind
        kept = [each for each in draft.fields.get(name) or () if not isinstance(each, rivals)]
        draft.places[keyword if not added else name] = call.node
        draft.fields[name] = (*kept, *filter(None, added))
        return None


# Stands for a value that is unknown or faulty, and has been reported or will be.
_LACKING: Any = object()
# Calls that set more than one field, or add to one, by class, name and number of arguments.
_SPECIAL: dict[tuple[str, str, int], Callable[..., dict[str, Any]]] = {
    ("MapSchedule", "add", 2): lambda old, at, value: {"values": old.get("values", {}) | {at: value}},
    ("PrimaryCapsules", "useReLU", 0): lambda old: {"use_relu": True},
    ("PrimaryCapsules", "useLeakyReLU", 1): lambda old, leak: {"use_relu": True, "leak": leak},
    ("CapsuleLayer", "inputShape", 2): lambda old, a, b: {"input_capsules": a, "input_capsule_dimensions": b},
    ("VariationalAutoencoder", "lossFunction", 2): lambda old, activation, loss: {
        "output_distribution": {"loss_function": {"activation": activation, "loss": loss}}
    },
    ("CompositeReconstructionDistribution", "addDistribution", 2): lambda old, size, part: {
        "sizes": (*old.get("sizes", ()), size),
        "distributions": (*old.get("distributions", ()), part),
    },
}


def _together(args: Sequence[Any], always: bool = False) -> Any:
    """Java's variable arguments as one value."""
    return args[0] if len(args) == 1 and (not always or isinstance(args[0], tuple)) else tuple(args)


def _filled(schema: Any, signature: list[str], args: Sequence[Any]) -> dict[str, Any] | None:
    """The fields that a constructor with this signature gets, if the arguments suit it."""
    if signature and signature[-1].startswith("*") and len(args) >= len(signature) - 1:
        args, rest = args[: len(signature) - 1], args[len(signature) - 1 :]
        if (len(rest) > 1 and any(isinstance(each, tuple) for each in rest)) or any(
            isinstance(x, str | float) for x in rest
        ):
            return None
        args = (*args, _together(rest, always=True))
    if len(args) != len(signature):
        return None
    given = dict(zip((name.lstrip("*") for name in signature), args, strict=True))
    return (
        given
        if all(_suits(schema.__pydantic_fields__[name].annotation, value) for name, value in given.items())
        else None
    )


def _suits(annotation: Any, value: object) -> bool:
    if isinstance(value, Unknown) or value is None:
        return "Schedule" not in str(annotation)
    if annotation is bool:
        return isinstance(value, bool | Word)
    if any(choices(annotation)) or annotation in (int, float, int | None):
        return isinstance(value, str) == any(choices(annotation)) and not isinstance(value, bool | tuple)
    if isinstance(value, str) and "tuple" in str(annotation):
        return False
    return not (is_number(value) and str(annotation).endswith(("Schedule | None", "Array | None")))
