"""Rules across layers. A wrong network still loads, so that all its problems can be reported at once."""

from dataclasses import replace

from netconf.checks import outputs, ranges, training, wiring
from netconf.diagnostics import Diagnostic, NetconfError, once_each
from netconf.network import Configuration
from netconf.plan.inference import infer

# Errors in how a network is trained, which do not stop it from predicting.
TRAINING_ERRORS = frozenset({"N211", "N214", "N216", "N221", "N230", "N231", "N240"})


def untrainable(needs_loss: bool) -> set[str]:
    """Warnings about a network that is sound for prediction, but that `fit` cannot train. Pretraining needs no loss."""
    return {"N232", "N242"} if needs_loss else {"N242"}


def validate(config: Configuration) -> list[Diagnostic]:
    """Every error, warning and note for the network, in that order."""
    try:
        links = config.links()
    except NetconfError as miswired:
        return [*miswired.diagnostics, *ranges.check(config)]
    shapes = infer(links, config.input_names, config.input_types)
    problems = [
        *shapes.problems,
        *wiring.check(config, links),
        *ranges.check(config),
        *outputs.check(config, links, shapes.types),
        *training.check(config, links, shapes.types),
    ]
    return sorted(once_each(problems), key=lambda problem: ("error", "warning", "note").index(problem.severity))


def require_runnable(config: Configuration, training: bool, needs_loss: bool = True) -> None:
    """Raise NetconfError with the errors that stop the network from predicting or, if `training`, from training."""
    errors = [
        replace(problem, severity="error")
        for problem in validate(config)
        if (problem.severity == "error" and problem.code not in TRAINING_ERRORS)
        or (training and (problem.severity == "error" or problem.code in untrainable(needs_loss)))
    ]
    if errors:
        raise NetconfError(*errors)
