"""Optimizers, schedules of the learning rate, clipping and losses."""

from collections.abc import Callable
from typing import Any

from netconf import losses, schedules, updaters
from netconf.layers.base import GradientNormalization
from netconf.schedules import Schedule
from netconf.updaters import Updater
from netconf_runtime.keras.model import Config, named, serialized

Warn = Callable[[str], None]

_EPSILON = {"epsilon": "epsilon"}
_MOMENTS = {"beta_1": "beta1", "beta_2": "beta2", **_EPSILON}
# DL4J's class, Keras's class, the flag that tells them apart there, and the field of each setting.
_OPTIMIZERS: list[tuple[type[Updater], str, str | None, dict[str, str]]] = [
    (updaters.Nesterovs, "SGD", "nesterov", {"momentum": "momentum"}),
    (updaters.Sgd, "SGD", None, {}),
    (updaters.AMSGrad, "Adam", "amsgrad", _MOMENTS),
    (updaters.Adam, "Adam", None, _MOMENTS),
    (updaters.AdaMax, "Adamax", None, _MOMENTS),
    (updaters.Nadam, "Nadam", None, _MOMENTS),
    (updaters.AdaGrad, "Adagrad", None, _EPSILON),
    (updaters.RmsProp, "RMSprop", None, {"rho": "rms_decay", **_EPSILON}),
    (updaters.AdaDelta, "Adadelta", None, {"rho": "rho", **_EPSILON}),
]
# Keras's `clipnorm` limits each array by itself. DL4J has no limit on the whole gradient.
CLIPPING: dict[str, GradientNormalization] = {
    "clipnorm": "ClipL2PerParamType",
    "clipvalue": "ClipElementWiseAbsoluteValue",
    "global_clipnorm": "ClipL2PerLayer",
}
# DL4J's class, and Keras's names with that of the class first.
_LOSSES: dict[type[losses.Loss], tuple[str, ...]] = {
    losses.MSE: ("MeanSquaredError", "mse"),
    losses.MAE: ("MeanAbsoluteError", "mae"),
    losses.MAPE: ("MeanAbsolutePercentageError", "mape"),
    losses.MSLE: ("MeanSquaredLogarithmicError", "msle"),
    losses.MCXENT: ("CategoricalCrossentropy",),
    losses.SparseMCXENT: ("SparseCategoricalCrossentropy",),
    losses.BinaryXENT: ("BinaryCrossentropy", "bce"),
    losses.KLD: ("KLDivergence", "kld", "kullback_leibler_divergence"),
    losses.Hinge: ("Hinge",),
    losses.SquaredHinge: ("SquaredHinge",),
    losses.Poisson: ("Poisson",),
    losses.CosineProximity: ("CosineSimilarity", "cosine_proximity"),
}
_SAME_LOSS: dict[type[losses.Loss], type[losses.Loss]] = {
    losses.NegativeLogLikelihood: losses.MCXENT,
    losses.L2: losses.MSE,
    losses.L1: losses.MAE,
}
# Keras takes the mean of these over an example's outputs, and DL4J the sum.
SUMMED = losses.BinaryXENT, losses.Hinge, losses.SquaredHinge, losses.Poisson, losses.L1, losses.L2


def updater_from_keras(name: str, config: Config, warn: Warn) -> Updater | None:
    name = {"AdamW": "Adam"}.get(name, name)
    if name == "SGD" and config.get("momentum") and not config.get("nesterov"):
        warn("SGD's momentum becomes Nesterov's, the only kind that DL4J has")
    flags = {**config, "nesterov": config.get("momentum")}
    for kind, theirs, flag, fields in _OPTIMIZERS:
        if theirs == name and (flag is None or flags.get(flag)):
            given = {field: tidy(config[key]) for key, field in fields.items() if key in config}
            rate = config.get("learning_rate", config.get("lr"))
            if issubclass(kind, updaters.RatedUpdater):
                given |= _rate_from_keras(rate, config.get("decay"), warn)
            elif rate != 1:
                warn("DL4J's AdaDelta has no learning rate, and steps as Keras's does at a rate of 1")
            return kind(**given)
    return None


def _rate_from_keras(rate: Any, decay: float | None, warn: Warn) -> dict[str, Any]:
    schedule: Schedule
    if not isinstance(rate, dict):
        if not decay:
            return {"learning_rate": tidy(rate)}
        return {"learning_rate_schedule": schedules.InverseSchedule(initial_value=tidy(rate), gamma=decay, power=1)}
    name, config = named(rate)
    first, factor, steps = (config.get(key) for key in ("initial_learning_rate", "decay_rate", "decay_steps"))
    if name == "PiecewiseConstantDecay":
        starts = [0, *(boundary + 1 for boundary in config["boundaries"])]
        schedule = schedules.MapSchedule(values=dict(zip(starts, config["values"], strict=True)))
    elif name == "ExponentialDecay" and first and factor and steps and config.get("staircase"):
        schedule = schedules.StepSchedule(initial_value=first, decay_rate=factor, step=steps)
    elif name == "ExponentialDecay" and first and factor and steps:
        schedule = schedules.ExponentialSchedule(initial_value=first, gamma=factor ** (1 / steps))
    elif name == "InverseTimeDecay" and first and factor and steps and not config.get("staircase"):
        schedule = schedules.InverseSchedule(initial_value=first, gamma=factor / steps, power=1)
    else:
        first = config.get("warmup_target") or first or 1e-3
        warn(f"DL4J has no schedule like {name}, so the learning rate stays at {first:g}")
        return {"learning_rate": first}
    return {"learning_rate_schedule": schedule}


def tidy(number: float) -> float:
    """Keras stores 0.001 as float32's 0.0010000000474974513."""
    return float(f"{number:.7g}")


def keras_optimizer(updater: Updater, iteration: int, epoch: int, warn: Warn) -> tuple[str, dict[str, Any]] | None:
    for kind, name, flag, fields in _OPTIMIZERS:
        if type(updater) is kind:
            config = {key: getattr(updater, field) for key, field in fields.items()} | ({flag: True} if flag else {})
            if isinstance(updater, updaters.Nesterovs):
                config["momentum"] = updater.momentum_at(iteration, epoch)
            return name, config | {"learning_rate": _keras_rate(updater, iteration, epoch, warn)}
    return None


def _keras_rate(updater: Updater, iteration: int, epoch: int, warn: Warn) -> Any:
    """Keras counts its steps from zero, so a schedule begins where training has got to."""
    if not isinstance(updater, updaters.RatedUpdater):
        return 1.0
    rate = updater.rate_at(iteration, epoch)
    config: dict[str, Any] = {"initial_learning_rate": rate, "decay_steps": 1}
    match updater.learning_rate_schedule:
        case None | schedules.FixedSchedule():
            return rate
        case schedules.ExponentialSchedule(schedule_type="ITERATION", gamma=gamma):
            name, config = "ExponentialDecay", config | {"decay_rate": gamma}
        case schedules.StepSchedule(schedule_type="ITERATION", decay_rate=factor, step=steps):
            name, config = "ExponentialDecay", config | {"decay_rate": factor, "decay_steps": steps, "staircase": True}
        case schedules.InverseSchedule(schedule_type="ITERATION", gamma=gamma, power=1):
            name, config = "InverseTimeDecay", config | {"decay_rate": gamma / (1 + gamma * iteration)}
        case schedules.MapSchedule(schedule_type="ITERATION", values=values):
            later = {start - iteration - 1: values[start] for start in sorted(values) if start > iteration}
            if not later:
                return rate
            name, config = "PiecewiseConstantDecay", {"boundaries": list(later), "values": [rate, *later.values()]}
        case _:
            warn(f"Keras has no such schedule, so the learning rate stays at {rate:g}")
            return rate
    return serialized("keras.optimizers.schedules", name, config)


def loss_from_keras(name: str) -> type[losses.Loss] | None:
    def plain(text: str) -> str:
        return text.replace("_", "").lower()

    return next((kind for kind, names in _LOSSES.items() if plain(name) in map(plain, names)), None)


def keras_loss(loss: losses.Loss) -> str | None:
    return next(iter(_LOSSES.get(_SAME_LOSS.get(type(loss), type(loss)), ())), None)
