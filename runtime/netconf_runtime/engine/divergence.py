"""Finding out why a score or a gradient stopped being finite."""

from netconf.diagnostics import Diagnostic, NetconfError
from netconf.plan import Step
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.engine.batch import Batch
from netconf_runtime.engine.executor import Executor, States
from netconf_runtime.layers.base import Mask, Run

_TOO_FAST = "lower the learning rate, standardize the features, or clip the gradient with `gradientNormalization`"
_FILL = "fill in the missing values, or mask or leave out their examples"
_UNSCALED = 100


class DivergenceError(NetconfError):
    """Training met a value that is not finite. The network is as it was before that update."""


def _counted(backend: Backend, labels: Array, mask: Mask) -> Array:
    """The labels with zeros where they are masked, since any value may stand there."""
    return labels if mask is None else backend.xp.where(as_rows(mask) != 0, as_rows(labels), 0)


def diagnose(executor: Executor, batch: Batch, states: States, run: Run) -> DivergenceError:
    """Repeat the failed pass, with `run` as it was then, and name the first thing that went wrong."""

    def is_finite(array: Array) -> bool:
        return bool(run.backend.xp.isfinite(array).all())

    def failure(cause: str, remedy: str, step: Step | None = None) -> DivergenceError:
        peak = max(float(abs(x).max()) for x, _ in batch.inputs)
        notes = (f"the features are as large as {peak:.3g}",) if step and peak > _UNSCALED else ()
        message = f"training stopped at iteration {run.iteration}: {cause}"
        return DivergenceError(Diagnostic("N407", "error", message, step.path if step else (), notes, remedy))

    if not all(is_finite(x) for x, _ in batch.inputs):
        return failure("the features hold NaN or infinity", _FILL)
    for (step, *_), result in executor.passes(batch.inputs, states, run):
        if not is_finite(result.y):
            return failure(f"the output of {step.label} is not finite", _TOO_FAST, step)
        if result.loss is not None and not is_finite(result.loss):
            labels, mask = batch.targets.get(step.name, (None, None))
            if mask is None and (labels is None or labels.ndim >= result.y.ndim):
                mask = result.mask
            if mask is not None and not is_finite(mask):
                return failure("the label mask holds NaN or infinity", "put 0 where a label does not count")
            if labels is not None and not is_finite(_counted(run.backend, labels, mask)):
                return failure("the labels hold NaN or infinity", _FILL)
            remedy = f"check that the loss suits the activation and the labels; otherwise {_TOO_FAST}"
            return failure(f"the loss of {step.label} is not finite", remedy, step)
    for step, _, params, *_ in reversed(executor.stages):
        if not all(is_finite(parameter.gradient) for parameter in params.values()):
            return failure(f"the gradient of {step.label} is not finite", _TOO_FAST, step)
    return failure("the weights have grown until their penalty is not finite", _TOO_FAST)
