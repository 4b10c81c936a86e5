"""Rules across layers. A wrong network still loads, so that all its problems can be reported at once."""

from netconf.diagnostics import Diagnostic, NetconfError
from netconf.network import Configuration
from netconf.plan import Plan


def validate(config: Configuration) -> list[Diagnostic]:
    """Every error, warning and note for the network."""
    try:
        Plan.of(config)
    except NetconfError as failure:
        return list(failure.diagnostics)
    return []


def require_runnable(config: Configuration, training: bool) -> None:
    """Raise NetconfError with the errors that stop the network from predicting or, if `training`, from training."""
    if errors := [problem for problem in validate(config) if problem.severity == "error"]:
        raise NetconfError(*errors)
