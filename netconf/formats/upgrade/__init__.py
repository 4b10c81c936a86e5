"""From any release's JSON data to M2.1's. Each step recognises its own old shape and reports what it changed."""

from typing import Any, NamedTuple

from netconf.diagnostics import Diagnostic, NetconfError
from netconf.formats.releases import Release, recognise
from netconf.formats.tree import JsonObject, copied
from netconf.formats.upgrade import functions, leftovers, penalties, updaters, wrappers

# Layers are upgraded before the settings around them, which they read.
STEPS = (
    leftovers.keras_package,
    functions.activation_by_name,
    functions.loss_by_name,
    functions.initializer_by_name,
    updaters.updater_by_name,
    updaters.momentum_table,
    penalties.coefficients,
    penalties.dropout_number,
    leftovers.former_behaviour,
    leftovers.upsampling_size,
    leftovers.time_axis,
    leftovers.raw_array,
    leftovers.training_modes,
    leftovers.retired_keys,
)


class Upgraded(NamedTuple):
    data: dict[str, Any]
    release: Release
    diagnostics: list[Diagnostic]


def upgrade(data: dict[str, Any], release: Release | None = None) -> Upgraded:
    root = JsonObject(copied(data))
    release = release or recognise([node.fields for node in root.outermost_first()])
    updaters.state_order(root, release)
    wrappers.unwrap(root)
    if release is Release.BETA6:
        leftovers.beta4_averages(root)
    for node in root.innermost_first():
        for step in STEPS:
            try:
                step(node)
            except NetconfError as problem:
                (fault,) = problem.diagnostics
                if not fault.path:  # the whole file is at fault
                    raise
                root.log.append(fault)
                if fault.path[:-1] == node.path:  # so that the schemas do not report it again
                    node.fields.pop(str(fault.path[-1]), None)
    return Upgraded(root.fields, release, root.log)
