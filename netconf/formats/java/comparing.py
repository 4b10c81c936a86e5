"""Comparing a configuration with what its builder calls give, as JSON data."""

import json
from collections.abc import Iterator
from typing import Any

from netconf.diagnostics import JsonPath, format_path
from netconf.formats.java.api import FOR_SEQUENCES, classes
from netconf.layers.output import BaseLossLayer
from netconf.layers.wrappers import Wrapper

# What training and `init()` record, and the order of update, which gets a warning.
_PASSED_OVER = {"variables", "iterationCount", "epochCount", "topologicalOrder", "topologicalOrderStr"}
_PASSED_OVER |= {"netconfUpdateOrder", "timeDistributedFormat", "validateOutputLayerConfig"}
_IDLE = "RnnToFeedForwardPreProcessor"


def differences(ours: Any, theirs: Any, path: JsonPath = ()) -> Iterator[str]:
    """Those that change what the network does."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        ours, theirs = _meaning(ours), _meaning(theirs)
        for key in sorted((ours.keys() | theirs.keys()) - _PASSED_OVER):
            # The builder fills these in, and puts an idle preprocessor after pooling.
            is_filled_in = key == "layerName" or theirs.get(key) == "NCW" or _IDLE in str(theirs.get(key))[:120]
            if ours.get(key) is not None or not is_filled_in:
                yield from differences(ours.get(key), theirs.get(key), (*path, key))
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, (*path, index))
    elif ours != theirs and not (path[-1] == "dataType" and theirs is None):  # `init()` gives a vertex its type
        yield f"{format_path(path)} is {json.dumps(ours)[:40]}, and would be {json.dumps(theirs)[:40]}"


def _meaning(fields: dict[str, Any]) -> dict[str, Any]:
    """With one name for each class, and without the numbers that are stored and never used."""
    if not (member := classes().get(str(fields.get("@class")).rpartition(".")[2])):
        return fields
    windows = ("kernelSize", "stride", "padding") if member.__name__ in FOR_SEQUENCES else ()
    unused = ("nin", "nout") * issubclass(member, BaseLossLayer)
    unused += ("nout", "headSize") * (fields.get("projectInput") is False)
    unused += ("idropout",) * issubclass(member, Wrapper)
    unused += ("name", "layerName") * (member.__name__ == "AttentionVertex")
    return fields | {"@class": member.java_class} | {key: fields[key][:1] for key in windows} | dict.fromkeys(unused)
