"""Saying when a model does no better than a trivial rule."""

from collections.abc import Iterator, Mapping

from netconf.diagnostics import Diagnostic, option
from netconf_runtime.evaluation.network import Evaluation


def baseline_warnings(evaluations: Mapping[str, Evaluation], *, held_out: bool = True) -> Iterator[Diagnostic]:
    """A warning for each output that a baseline matches, on held-out data or else on the training data."""
    for name, evaluation in evaluations.items():
        if shortfall := evaluation.shortfall():
            subject = f"the output {name}" if len(evaluations) > 1 else "the model"
            remedy = "check that the features bear on the label; more data or other settings may help"
            if not held_out:
                subject = f"even on its training data, {subject}"
                remedy = f"raise or leave out {option('epochs')}, and check that the features bear on the label"
            yield Diagnostic("N705", "warning", f"{subject} does no better than {shortfall}", help=remedy)
