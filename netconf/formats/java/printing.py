"""Objects as Java expressions, by the same tables from which they are read."""

import json
import math
from typing import Any

from netconf.diagnostics.spelling import loose
from netconf.formats.java import api
from netconf.formats.java.inheritance import constrained_by
from netconf.formats.upgrade.functions import INITIALIZERS
from netconf.initializers import Distribution, Initializer
from netconf.layers.base import Layer
from netconf.layers.reconstruction import CompositeReconstructionDistribution
from netconf.layers.wrappers import Wrapper
from netconf.regularization import PENALTY_KEYWORDS
from netconf.schedules import FixedSchedule, MapSchedule
from netconf.schema import same
from netconf.schema.arrays import Array
from netconf.schema.base import to_camel
from netconf.schema.builder_names import builder_names
from netconf.schema.tagged import Tagged
from netconf.updaters import Updater

# The classes that an enum of DL4J's has a constant for.
_ACTIVATIONS = "CUBE ELU HARDSIGMOID HARDTANH IDENTITY LEAKYRELU RATIONALTANH RELU RELU6 RRELU SIGMOID SOFTMAX "
_ACTIVATIONS += "SOFTPLUS SOFTSIGN TANH RECTIFIEDTANH SELU SWISH THRESHOLDEDRELU GELU MISH"
_LOSSES = "MSE L1 L2 XENT MCXENT SPARSE_MCXENT NEGATIVELOGLIKELIHOOD COSINE_PROXIMITY HINGE SQUARED_HINGE POISSON "
_LOSSES += "KL_DIVERGENCE MEAN_ABSOLUTE_ERROR MEAN_ABSOLUTE_PERCENTAGE_ERROR MEAN_SQUARED_LOGARITHMIC_ERROR WASSERSTEIN"
_CONSTANTS = {"activation": _ACTIVATIONS.split(), "loss": _LOSSES.split(), "weight_init": list(INITIALIZERS)}
# These builders lose their own methods after an inherited one.
_UNTYPED = ("RepeatVector", "SpaceToDepthLayer", "SpaceToBatchLayer")
_WITH_BUILDER = ("AttentionVertex", "MixtureDensity")


class Printer:
    def __init__(self) -> None:
        self.imports: set[str] = set()

    def name(self, java_class: str) -> str:
        """A class's name as the code has it, with its outermost class imported unless that name is taken."""
        parts = java_class.replace("$", ".").split(".")
        top = next((index for index, part in enumerate(parts) if part[:1].isupper()), len(parts) - 1)
        outermost = ".".join(parts[: top + 1])
        if any(each != outermost and each.endswith("." + parts[top]) for each in self.imports):
            return ".".join(parts)
        self.imports.add(outermost)
        return ".".join(parts[top:])

    def value(self, value: Any, field: str = "") -> str:
        match value:
            case None | bool():
                return json.dumps(value)
            case int():
                return f"{value}L" if abs(value) >= 2**31 else str(value)
            case float() if not math.isfinite(value):
                return "Double." + ("NaN" if math.isnan(value) else f"{'POSI' if value > 0 else 'NEGA'}TIVE_INFINITY")
            case float():
                return repr(value)
            case str() if "format" in field and len(value) in api.FORMAT_ENUMS:
                return f"{self.name(api.FORMAT_ENUMS[len(value)])}.{value}"
            case str() if field in api.FIELD_ENUMS:
                return f"{self.name(api.FIELD_ENUMS[field])}.{value}"
            case str():
                return f"'{value}'" if field == "reshape_order" else json.dumps(value)
            case tuple() if value and isinstance(value[0], tuple):
                return f"new int[][] {{{', '.join(map(self.value, value))}}}"
            case tuple():
                return f"new {'long' if field in ('source_shape', 'target_shape') else 'int'}[] {{{self.listed(value)}}}"
            case Array():
                kind, is_matrix = ("float" if value.data_type == "FLOAT" else "double"), len(value.shape) > 1
                rows = [", ".join(self.value(x) + "f" * (kind == "float") for x in row) for row in value.rows]
                numbers = f"[] {{{{{'}, {'.join(rows)}}}}}" if is_matrix else f" {{{rows[0]}}}"
                return f"{self.name('org.nd4j.linalg.factory.Nd4j')}.create(new {kind}[]{numbers})"
        return self._constant(value, field) or self.new(value, {})

    def listed(self, values: Any, field: str = "") -> str:
        return ", ".join(self.value(each, field) for each in values)

    def _constant(self, value: Tagged, field: str) -> str | None:
        if isinstance(value, Distribution):
            return self.value(value.distribution)
        kind = {"gate_activation": "activation", "weight_init_recurrent": "weight_init"}.get(field, field)
        words = _CONSTANTS.get(kind, ()) if value.is_default or isinstance(value, Initializer) else ()
        return next((self.value(word, field) for word in words if value.family.parse(word) == value), None)

    def new(self, part: Tagged, inherited: dict[str, Any]) -> str:
        """An expression that makes the object, given the values that it would have without a call."""
        schema = api.classes().get(api.simple_name(type(part)), type(part))
        kind = self.name(schema.java_class)
        defaults = {name: field.default for name, field in schema.__pydantic_fields__.items()} | inherited
        stated = {name: value for name, value in vars(part).items() if not same(value, defaults[name])}
        if isinstance(part, MapSchedule | CompositeReconstructionDistribution):
            is_map = isinstance(part, MapSchedule)
            pairs = part.values.items() if isinstance(part, MapSchedule) else zip(part.sizes, part.distributions, strict=True)
            calls = "".join(f".{'add' if is_map else 'addDistribution'}({self.listed(pair)})" for pair in pairs)
            return f"new {kind}.Builder({self.value(part.schedule_type, 'schedule_type') if isinstance(part, MapSchedule) else ''}){calls}.build()"
        has_builder = schema.__name__ in _WITH_BUILDER or (isinstance(part, Layer) and not isinstance(part, Wrapper) and schema.__name__ != "MaskLayer")
        signature, given = _signature(part, stated, has_builder)
        if isinstance(part, Updater) and stated.keys() - given:
            has_builder, signature, given = True, [], set()
        arguments = (self._argument(part, name, inherited) for name in signature)
        start = f"new {kind}{'.Builder' * has_builder}({', '.join(filter(None, arguments))})"
        start = f"{kind}.builder()" if schema.__name__ == "MixtureDensity" else start
        if not has_builder:
            return start
        first = ("data_format", "padding") if schema.__name__ in _UNTYPED else ("name", "n_in", "n_out")
        order = sorted(stated, key=lambda name: (name not in first) + name.startswith("regularization"))
        calls = "".join(self.calls(part, name) for name in order if name not in given)
        return f"{start}{calls}.build()"

    def _argument(self, part: Any, name: str, inherited: dict[str, Any]) -> str:
        field = name.lstrip("*")
        value = getattr(part, field + "_schedule", None) or getattr(part, field)
        if isinstance(value, Layer):
            return self.new(value, inherited["inner"](value))
        if name != field:
            return self.listed(value or ())
        if isinstance(value, tuple) and _is_for_sequences(part):
            return self.value(value[0])
        is_plain = isinstance(part, Layer) and field in ("loss", "activation") or not isinstance(value, Tagged)
        return self.value(value, field if is_plain else "")

    def calls(self, owner: Any, field: str) -> str:
        """The calls on the owner's builder that set a field: none, if it has no method for that."""
        value = getattr(owner, field)
        if field.startswith("regularization"):
            return self._penalties(field, value or ())
        if field == "constraints":
            calls = [(next((call for call in api.CONSTRAINING if set(constrained_by(call, owner)) == {*(each.params or ())}), None), each) for each in value or ()]
            grouped = {call: [each for key, each in calls if key == call] for call, _ in calls if call}
            return "".join(f".{call}({self.listed(group)})" for call, group in grouped.items())
        methods = builder_names(type(owner))[field]
        if not methods or value is None:
            return ""
        if isinstance(value, tuple) and not any(isinstance(each, tuple) for each in value) and field != "size":
            is_single = _is_for_sequences(owner) and field != "dilation"
            return f".{methods[0]}({self.listed(value[:1] if is_single else value)})"
        if field == "dropout" and type(value).__name__ == "Dropout" and not value.p_schedule:
            value = value.p
        return f".{methods[0]}({self.value(value, field)})"

    def _penalties(self, field: str, penalties: Any) -> str:
        kinds = [loose(each.short_name()) for each in penalties]
        is_plain = all(isinstance(getattr(each, "coefficient", None), FixedSchedule) and each.coefficient.value > 0 for each in penalties)
        if not is_plain or len({kind == "l1" for kind in kinds}) < len(kinds):
            return f".{to_camel(field)}(new {self.name('java.util.ArrayList')}<>({self.name('java.util.Arrays')}.asList({self.listed(penalties)})))"
        methods = {kind: to_camel(keyword) for keyword, (name, kind) in PENALTY_KEYWORDS.items() if name == field}
        return "".join(
            f".{methods[type(each)]}({each.coefficient.value!r}{', false' * (not getattr(each, 'apply_lr', True))})"
            for each in penalties
        )


def _is_for_sequences(part: object) -> bool:
    return any(base.__name__ in api.FOR_SEQUENCES for base in type(part).__mro__)


def _signature(part: Tagged, stated: dict[str, Any], has_builder: bool) -> tuple[list[str], set[str]]:
    """The constructor to call, and the fields that it sets: the shortest that sets the most of what must be set."""
    schema = type(part)
    needed = {name for name in stated if not has_builder or not builder_names(schema)[name]}
    needed |= {name for name, field in schema.__pydantic_fields__.items() if field.is_required()}
    needed |= {name for name in api.ALWAYS_GIVEN.get(schema.__name__, "").split()}

    def fields(signature: list[str]) -> set[str]:
        return {name.lstrip("*") + suffix for name in signature for suffix in ("", "_schedule")}

    def is_possible(signature: list[str]) -> bool:
        """Of an updater's constructors, only the shortest take a schedule."""
        return not (isinstance(part, Updater) and len(signature) > 2 and getattr(part, "learning_rate_schedule", None))

    options = [each for each in api.constructors(schema) if is_possible(each) and each != ["learning_rate_schedule"]]
    best = min(options, key=lambda each: (len(needed - fields(each)), len(each)))
    return best, fields(best)
