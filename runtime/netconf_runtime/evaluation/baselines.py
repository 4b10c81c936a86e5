"""Saying when a model does no better than a trivial rule."""

from collections.abc import Iterator, Mapping

from netconf.diagnostics import Diagnostic
from netconf_runtime.evaluation.network import Evaluation


def baseline_warnings(evaluations: Mapping[str, Evaluation]) -> Iterator[Diagnostic]:
    """A warning for each output that a baseline matches on held-out data."""
    for name, evaluation in evaluations.items():
        if shortfall := evaluation.shortfall():
            subject = f"the output {name}" if len(evaluations) > 1 else "the model"
            remedy = "check that the features bear on the label; more data or other settings may help"
            yield Diagnostic("N705", "warning", f"{subject} does no better than {shortfall}", help=remedy)
