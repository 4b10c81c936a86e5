"""Settings whose value is out of range, or legal but almost surely not what was meant."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from netconf import activations, constraints, distributions, initializers, losses, noise, schedules, updaters
from netconf.diagnostics import Diagnostic, JsonPath
from netconf.layers.base import Layer
from netconf.network import Configuration, Node
from netconf.network.soundness import unknown_class
from netconf.regularization import Penalty
from netconf.schema import Schema
from netconf.schema.arrays import Array
from netconf.schema.tagged import Unknown


class Range(NamedTuple):
    holds: Callable[[float], bool]
    wording: str


FINITE = Range(math.isfinite, "a finite number")
POSITIVE = Range(lambda value: 0 < value < math.inf, "above 0")
NOT_NEGATIVE = Range(lambda value: 0 <= value < math.inf, "0 or more")
SHARE = Range(lambda value: 0 <= value <= 1, "from 0 to 1")
DECAY = Range(lambda value: 0 <= value < 1, "at least 0 and below 1")
KEPT = Range(lambda value: 0 < value <= 1, "above 0 and at most 1: it is the share that is kept")

# A field that a schedule replaces is not checked.
_RANGES: dict[type[Schema], dict[str, Range]] = {
    updaters.Updater: {
        "learning_rate": NOT_NEGATIVE,
        "epsilon": NOT_NEGATIVE,
        "momentum": SHARE,
        **dict.fromkeys(("beta1", "beta2", "rho", "rms_decay"), DECAY),
    },
    schedules.Schedule: {
        **dict.fromkeys(("value", "initial_value", "gamma", "power", "decay_rate", "annealing_decay"), FINITE),
        **dict.fromkeys(("step", "max_iter", "cycle_length"), POSITIVE),
        **dict.fromkeys(("initial_learning_rate", "max_learning_rate", "annealing_length"), NOT_NEGATIVE),
    },
    noise.InputNoise: {"p": KEPT, "rate": DECAY, "stddev": NOT_NEGATIVE},
    noise.DropConnect: {"weight_retain_prob": KEPT},
    distributions.Distribution: {
        **dict.fromkeys(("mean", "lower", "upper", "value", "gain"), FINITE),
        **dict.fromkeys(("std", "number_of_trials"), NOT_NEGATIVE),
        "probability_of_success": SHARE,
    },
    initializers.VarScaling: {"scale": POSITIVE},
    constraints.Constraint: {"max_norm": POSITIVE, "min": NOT_NEGATIVE, "max": POSITIVE, "rate": KEPT},
    losses.Loss: {
        "beta": POSITIVE,
        **dict.fromkeys(("clip_eps", "softmax_clip_eps"), Range(lambda value: 0 <= value <= 0.5, "from 0 to 0.5")),
    },
    Layer: {"decay": SHARE, "eps": NOT_NEGATIVE, "corruption_level": SHARE, "nu": KEPT, "window_size": POSITIVE},
}
_ORDERED = {
    distributions.UniformDistribution: ("lower", "upper"),
    constraints.MinMaxNormConstraint: ("min", "max"),
    activations.RReLU: ("lower", "upper"),
    schedules.CycleSchedule: ("annealing_length", "cycle_length"),
}


def check(config: Configuration) -> Iterator[Diagnostic]:
    for path, part in config.walk():
        if isinstance(part, Unknown):
            yield from _unknown(part, path)
        else:
            yield from _out_of_range(part, path)
            yield from _malformed(part, path)
            yield from _traps(part, path)


def _unknown(part: Unknown, path: JsonPath) -> Iterator[Diagnostic]:
    if not isinstance(part, Node):
        yield unknown_class("N210" if isinstance(part, activations.Activation) else "N211", part, path)


def _wrong(part: Schema, field: str, path: JsonPath, problem: str, remedy: str, code: str = "N221") -> Diagnostic:
    key = part.key_of(field)
    return Diagnostic(code, "error", f"`{key}` of {type(part).__name__} {problem}", (*path, key), help=remedy)


def _out_of_range(part: Schema, path: JsonPath) -> Iterator[Diagnostic]:
    for owner in type(part).__mro__:
        for field, allowed in _RANGES.get(owner, {}).items():
            value = vars(part).get(field)
            if value is not None and not vars(part).get(f"{field}_schedule") and not allowed.holds(value):
                yield _wrong(part, field, path, f"is {value}", f"it must be {allowed.wording}")
    if type(part) in _ORDERED:
        low, high = _ORDERED[type(part)]
        if getattr(part, low) > getattr(part, high):
            yield _wrong(part, low, path, f"is above `{part.key_of(high)}`", "swap the two, or correct one")


def _malformed(part: Schema, path: JsonPath) -> Iterator[Diagnostic]:
    fields = vars(part)
    if isinstance(part, schedules.MapSchedule) and 0 not in part.values:
        yield _wrong(part, "values", path, "has no entry for 0", "give the value to start with under the key 0")
    if isinstance(part, Array) and math.prod(part.shape) != len(part.data):
        yield _wrong(part, "data", path, "does not fill its `shape`", "correct one of the two", "N220")
    if isinstance(part, Penalty) and getattr(part.coefficient, "value", 0) < 0:
        yield _wrong(part, "coefficient", path, "is negative", "it must be 0 or more")
    if isinstance(part, activations.PReLU):
        yield _wrong(part, "alpha", path, "cannot be trained in an activation", "use a PReLULayer", "N220")
    if fields.get("pooling_type") == "PNORM" and fields.get("pnorm", 0) < 1:
        remedy = "set `pnorm` to 1 or more" if "pnorm" in fields else "this layer has none: use MAX or AVG"
        yield _wrong(part, "pooling_type", path, "is PNORM, but there is no power", remedy, "N220")
    if fields.get("convolution_mode") == "Causal" and getattr(part, "rank", 2) != 1:
        yield _wrong(part, "convolution_mode", path, "is Causal, which is for sequences", "use Same", "N220")
    threshold = fields.get("gradient_normalization_threshold", 1.0)
    if str(fields.get("gradient_normalization")).startswith("Clip") and not threshold > 0:
        yield _wrong(part, "gradient_normalization_threshold", path, f"is {threshold}", "it must be above 0")


def _traps(part: Schema, path: JsonPath) -> Iterator[Diagnostic]:
    for field in ("p", "weight_retain_prob"):
        if isinstance(part, noise.KeepingDropout | noise.DropConnect) and 0 < (kept := vars(part).get(field, 1)) < 0.5:
            message = f"{type(part).__name__} of {kept} drops {1 - kept:.0%} of the values"
            note = "in DL4J the number is the share kept; in Keras and PyTorch it is the share dropped"
            remedy = f"to drop {kept:.0%}, write {1 - kept:g}"
            yield Diagnostic("N222", "warning", message, (*path, part.key_of(field)), (note,), remedy)
    if isinstance(part, updaters.Nesterovs) and 0 < part.momentum < 0.1 and part.momentum < part.learning_rate:
        message = f"Nesterovs has momentum {part.momentum} and learning rate {part.learning_rate}, which look swapped"
        note = "in Java, `new Nesterovs(x)` sets the momentum and leaves the rate at 0.1"
        remedy = f"you may mean `learningRate` {part.momentum} and `momentum` 0.9"
        yield Diagnostic("N223", "warning", message, (*path, "momentum"), (note,), remedy)
    if isinstance(part, schedules.PolySchedule) and part.power > 0:
        message = f"this PolySchedule rises, as (1 + i / {part.max_iter}) ^ {part.power}, and then drops to 0"
        yield Diagnostic("N224", "warning", message, (*path, "power"), help="a negative `power` makes it fall")
    if isinstance(part, schedules.RampSchedule):
        message = "DL4J writes a RampSchedule but cannot read one"
        yield Diagnostic("N225", "warning", message, path, help="if DL4J must load this, use a MapSchedule")
    if isinstance(part, activations.RReLU):
        message = "DL4J's RReLU predicts max(x, mean slope), which is not leaky, and netconf computes the same"
        yield Diagnostic("N227", "warning", message, path, help="for a leaky activation, use LReLU")
    if isinstance(part, updaters.Nadam):
        message = "DL4J's Nadam omits the second moment's bias correction, so its first steps are large"
        yield Diagnostic("N226", "note", message, path, help="if training starts badly, lower the rate or use Adam")
