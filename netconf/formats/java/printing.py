"""Objects as Java expressions, by the same tables from which they are read."""

import itertools
import json
import math
from typing import Any

from netconf.diagnostics.spelling import loose
from netconf.formats.java import api
from netconf.formats.java.inheritance import constrained_by
from netconf.formats.upgrade.functions import INITIALIZERS
from netconf.initializers import Distribution, Initializer
from netconf.layers.base import Layer, NamedLayer
from netconf.layers.reconstruction import CompositeReconstructionDistribution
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
_WITH_BUILDER, _WITHOUT_BUILDER = ("AttentionVertex", "MixtureDensity"), ("Wrapper", "MaskLayer")
# Builders that are of no use without these.
_ALWAYS_CALLED = {"SeparableConvolution2D": ["data_format"], **{f"Upsampling{rank}D": ["size"] for rank in (1, 2, 3)}}
_CONSTRAINT = "org.deeplearning4j.nn.api.layers.LayerConstraint"
CONSTRAINING_METHODS = """
    // For constraints that no call on the layer's builder gives.
    private static Layer constrained(Layer layer, LayerConstraint... constraints) {
        layer.setConstraints(Arrays.asList(constraints));
        return layer;
    }

    private static LayerConstraint on(LayerConstraint constraint, String... parameters) {
        constraint.setParams(new HashSet<>(Arrays.asList(parameters)));
        return constraint;
    }"""


class Printer:
    def __init__(self) -> None:
        self.imports: set[str] = set()
        # Whether the code calls the methods in CONSTRAINING_METHODS.
        self.needs_methods = False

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
                return (
                    f"new {'long' if field in ('source_shape', 'target_shape') else 'int'}[] {{{self.listed(value)}}}"
                )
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
        if isinstance(part, MapSchedule):
            steps = "".join(f".add({self.listed(pair)})" for pair in part.values.items())
            unit = self.value(part.schedule_type, "schedule_type")
            return f"new {self.name(part.java_class)}.Builder({unit}){steps}.build()"
        if isinstance(part, CompositeReconstructionDistribution):
            steps = "".join(
                f".addDistribution({self.listed(pair)})" for pair in zip(part.sizes, part.distributions, strict=True)
            )
            return f"new {self.name(part.java_class)}.Builder(){steps}.build()"
        if vars(part).get("project_input") is False:  # the builder then wants to be told that the size stays
            part = part.replace(n_out=vars(part).get("n_in") or vars(part)["n_in_values"])
        if not isinstance(part, NamedLayer) or not part.constraints or self._constraining(part):
            return self._made(part, inherited)
        self.needs_methods = True
        self.imports |= {"java.util.Arrays", "java.util.HashSet", api.CONF + "layers.Layer", _CONSTRAINT}
        each = [
            f"on({self.value(one)}, {self.listed(vars(one)['params'] or ())})".replace(", )", ")")
            for one in part.constraints
        ]
        return f"constrained({self._made(part, inherited)}, {', '.join(each)})"

    def _made(self, part: Tagged, inherited: dict[str, Any]) -> str:
        schema = api.classes().get(api.simple_name(type(part)), type(part))
        kind, simple = self.name(schema.java_class), schema.__name__
        defaults = {name: field.default for name, field in schema.__pydantic_fields__.items()} | inherited
        defaults |= api.BUILDER_DEFAULTS.get(simple, {}) | {"name": inherited.get("name")}
        defaults |= dict.fromkeys(_ALWAYS_CALLED.get(simple, ()))
        stated = {name: value for name, value in vars(part).items() if not same(value, defaults[name])}
        has_builder = simple in _WITH_BUILDER or (isinstance(part, Layer) and not api.is_among(part, _WITHOUT_BUILDER))
        signature, given = _signature(part, stated, has_builder)
        # An updater's constructor puts NaN in the number that a schedule replaces.
        has_both = any(
            vars(part).get(name + "_schedule") and not math.isnan(value) for name, value in vars(part).items()
        )
        if isinstance(part, Updater) and (stated.keys() - given or has_both):
            has_builder, signature, given = True, [], set()
        arguments = ", ".join(filter(None, (self._argument(part, name, inherited) for name in signature)))
        if not has_builder:
            return f"new {kind}({arguments})"
        first = ("data_format", "padding") if simple in _UNTYPED else ("name", "n_in", "n_out")
        order = sorted(stated, key=lambda name: (name not in first) + name.startswith("regularization"))
        calls = "".join(self.calls(part, name) for name in order if name not in given)
        start = f"{kind}.builder()" if simple == "MixtureDensity" else f"new {kind}.Builder({arguments})"
        return f"{start}{calls}.build()"

    def _constraining(self, layer: NamedLayer) -> str:
        """The calls that give the layer its constraints, if there are such."""
        groups = itertools.groupby(layer.constraints or (), key=lambda each: {*(vars(each)["params"] or ())})
        calls = [
            (
                next((call for call in api.CONSTRAINING if {*constrained_by(call, layer)} == names), None),
                self.listed(group),
            )
            for names, group in groups
        ]
        is_plain = (
            len(calls) == 1 and calls[0][0] and not api.is_among(layer, (*api.DROP_CONSTRAINTS, *_WITHOUT_BUILDER))
        )
        return f".{calls[0][0]}({calls[0][1]})" if is_plain else ""

    def _argument(self, part: Any, name: str, inherited: dict[str, Any]) -> str:
        field = name.lstrip("*")
        value = getattr(part, field + "_schedule", None) or getattr(part, field)
        if isinstance(value, Layer):
            return self.new(value, inherited["inner"](value))
        if name != field:
            return self.listed(value or ())
        if isinstance(value, tuple) and api.is_among(part, api.FOR_SEQUENCES):
            return self.value(value[0])
        is_plain = (isinstance(part, Layer) and field in ("loss", "activation")) or not isinstance(value, Tagged)
        return self.value(value, field if is_plain else "")

    def calls(self, owner: Any, field: str) -> str:
        """The calls on the owner's builder that set a field: none, if it has no method for that."""
        value = getattr(owner, field)
        if field.startswith("regularization"):
            return self._penalties(field, value or ())
        if field == "constraints":
            return self._constraining(owner)
        methods = builder_names(owner.__class__)[field]
        if not methods or value is None:
            return ""
        if isinstance(value, tuple) and not any(isinstance(each, tuple) for each in value) and field != "size":
            is_single = api.is_among(owner, api.FOR_SEQUENCES) and field != "dilation"
            return f".{methods[0]}({self.listed(value[:1] if is_single else value)})"
        if field == "dropout" and type(value).__name__ == "Dropout" and not value.p_schedule:
            value = value.p
        return f".{methods[0]}({self.value(value, field)})"

    def _penalties(self, field: str, penalties: Any) -> str:
        kinds = [loose(each.short_name()) for each in penalties]
        is_plain = all(
            isinstance(getattr(each, "coefficient", None), FixedSchedule) and each.coefficient.value > 0
            for each in penalties
        )
        if not is_plain or len({kind == "l1" for kind in kinds}) < len(kinds):
            self.imports |= {"java.util.ArrayList", "java.util.Arrays"}
            return f".{to_camel(field)}(new ArrayList<>(Arrays.asList({self.listed(penalties)})))"
        methods = {kind: to_camel(keyword) for keyword, (name, kind) in PENALTY_KEYWORDS.items() if name == field}
        return "".join(
            f".{methods[type(each)]}({each.coefficient.value!r}{', false' * (not getattr(each, 'apply_lr', True))})"
            for each in penalties
        )


def _signature(part: Tagged, stated: dict[str, Any], has_builder: bool) -> tuple[list[str], set[str]]:
    """The constructor to call, and the fields that it sets: the shortest that sets the most of what must be set."""
    schema = type(part)
    needed = {name for name in stated if not has_builder or not builder_names(schema)[name]}
    needed |= {name for name, field in schema.__pydantic_fields__.items() if field.is_required()}
    needed |= set(api.ALWAYS_GIVEN.get(schema.__name__, "").split())

    def fields(signature: list[str]) -> set[str]:
        return {name.lstrip("*") + suffix for name in signature for suffix in ("", "_schedule")}

    def is_possible(signature: list[str]) -> bool:
        """Of an updater's constructors, only the shortest take a schedule."""
        return not (isinstance(part, Updater) and len(signature) > 2 and getattr(part, "learning_rate_schedule", None))

    options = [each for each in api.constructors(schema) if is_possible(each) and each != ["learning_rate_schedule"]]
    best = min(options, key=lambda each: (len(needed - fields(each)), len(each)))
    return best, fields(best)
