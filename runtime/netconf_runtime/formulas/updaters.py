"""Updaters: from a gradient and a state to the step that is subtracted, and the next state."""

import math
from collections.abc import Callable, Sequence

from netconf import updaters as kind
from netconf_runtime.formulas.expression import Expr, maximum, sqrt

Scheduled = Callable[[Callable[[int, int], float]], Expr]
"""Makes a function of the iteration and the epoch into a value that is worked out afresh for each update."""


def initial_state(updater: kind.Updater) -> float:
    return updater.epsilon if isinstance(updater, kind.AdaGrad | kind.RmsProp) else 0.0


def step(updater: kind.Updater, g: Expr, state: Sequence[Expr], scheduled: Scheduled) -> tuple[Expr, list[Expr]]:
    match updater, *state:
        case (kind.NoOp(),):
            return g, []
        case (kind.Sgd(),):
            return scheduled(updater.rate_at) * g, []
        case kind.Nesterovs() as nesterovs, Expr() as velocity:
            momentum = scheduled(nesterovs.momentum_at)
            new_velocity = momentum * velocity - scheduled(updater.rate_at) * g
            return momentum * velocity - (1 + momentum) * new_velocity, [new_velocity]
        case kind.AdaGrad(epsilon=epsilon), Expr() as squares:
            squares = squares + g * g
            return scheduled(updater.rate_at) * g / (sqrt(squares) + epsilon), [squares]
        case kind.RmsProp(rms_decay=decay, epsilon=epsilon), Expr() as squares:
            squares = _running_mean(squares, g * g, decay)
            return scheduled(updater.rate_at) * g / (sqrt(squares) + epsilon), [squares]
        case kind.AdaDelta(rho=decay, epsilon=epsilon), Expr() as squares, Expr() as squared_steps:
            squares = _running_mean(squares, g * g, decay)
            change = g * (sqrt(squared_steps + epsilon) / sqrt(squares + epsilon))
            return change, [squares, _running_mean(squared_steps, change * change, decay)]
        case kind.MomentUpdater() as adam, *_:
            return _adam_family(adam, g, state, scheduled)
    raise NotImplementedError(f"{type(updater).__name__} is no updater")


def _adam_family(
    updater: kind.MomentUpdater, g: Expr, state: Sequence[Expr], scheduled: Scheduled
) -> tuple[Expr, list[Expr]]:
    beta1, beta2, epsilon = updater.beta1, updater.beta2, updater.epsilon
    corrects_spread = not isinstance(updater, kind.AdaMax | kind.Nadam)

    def corrected_rate(iteration: int, epoch: int) -> float:
        """Both running means start at zero, and the rate makes up for that."""
        rate = updater.rate_at(iteration, epoch) / (1 - beta1 ** (iteration + 1))
        return rate * math.sqrt(1 - beta2 ** (iteration + 1)) if corrects_spread else rate

    rate = scheduled(corrected_rate)
    mean = _running_mean(state[0], g, beta1)
    spread = _running_mean(state[1], g * g, beta2)
    match updater:
        case kind.AdaMax():
            peak = maximum(beta2 * state[1], abs(g)) + 1e-32
            return rate * mean / peak, [mean, peak]
        case kind.Nadam():
            return rate * _running_mean(mean, g, beta1) / (sqrt(spread) + epsilon), [mean, spread]
        case kind.AMSGrad():
            peak = maximum(spread, state[2])
            return rate * mean / (sqrt(peak) + epsilon), [mean, spread, peak]
        case kind.AdaBelief():
            spread = _running_mean(state[1], (g - mean) * (g - mean), beta2) + epsilon
    return rate * mean / (sqrt(spread) + epsilon), [mean, spread]


def _running_mean(old: Expr, new: Expr, decay: float) -> Expr:
    return decay * old + (1 - decay) * new
