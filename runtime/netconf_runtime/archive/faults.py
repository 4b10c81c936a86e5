"""Layers that an old release computed wrongly, in a way that no configuration of today can state."""

from collections.abc import Iterator

from netconf.checks.outputs import softmax_across
from netconf.diagnostics import Diagnostic
from netconf.formats import Release, locate, source_release
from netconf.formats.history import faults_of
from netconf.formats.tree import JsonObject
from netconf.network import Configuration
from netconf.plan import Plan
from netconf.schema.tagged import Unknown


def fault_warnings(config: Configuration, plan: Plan) -> list[Diagnostic]:
    """Warnings for a model that DL4J saved, at each layer that its release computed wrongly."""
    return locate(config, _warnings(plan, source_release(config)))


def _warnings(plan: Plan, release: Release) -> Iterator[Diagnostic]:
    for link in plan.steps:
        yield from softmax_across(link, link.output_type)
        for path, part in link.node.walk(link.path) if release <= Release.BETA6 else ():
            if isinstance(part, Unknown):
                continue
            faults = faults_of(JsonObject(part.to_data()), release.first_alike, release)
            if fault := next((each.effect for each in faults if each.effect), None):
                message = f"{link.label} may predict otherwise than in the release that saved it"
                remedy = "netconf computes it as 1.0.0-M2.1 does: evaluate the model, and train it further if need be"
                yield Diagnostic("N608", "warning", message, path, (f"DL4J {fault}",), remedy)
