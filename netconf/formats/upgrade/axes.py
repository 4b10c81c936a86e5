"""The order of an output layer's axes, which files before beta7 lack and later ones may leave null."""

import functools
import operator
from typing import Any

from netconf.diagnostics import Diagnostic, NetconfError
from netconf.formats.tree import JsonObject
from netconf.network import Configuration
from netconf.plan.inference import infer
from netconf.shapes import Recurrent

_KEY = "rnnDataFormat"


def take_from_layer_before(config: Configuration, data: dict[str, Any]) -> list[Diagnostic]:
    """Fills the key in `data`, from which `config` was made, and says where."""
    try:
        links = config.links()
    except NetconfError:
        return []
    unset = [link for link in links if getattr(link.node, "rnn_data_format", "") is None and len(link.inputs) == 1]
    unset = [link for link in unset if getattr(link.node, "is_output", False)]
    types = infer(links, config.input_names).types if unset else {}
    log: list[Diagnostic] = []
    for link in unset:
        (before,) = link.inputs
        if before not in config.input_names and isinstance(received := types.get(before), Recurrent):
            try:
                layer = JsonObject(functools.reduce(operator.getitem, link.path, data), link.path, log=log)  # type: ignore[arg-type]
            except KeyError:  # under Python's names for the fields
                continue
            layer.fields.pop("rnn_data_format", None)
            layer.fields[_KEY] = received.format
            layer.note(_KEY, f"`{_KEY}` was set to {received.format}, as the layer before has it")
    return log
