"""Giving a model the pipeline of a DataVec TransformProcess, and writing its own as one."""

import json
from pathlib import Path

from netconf.diagnostics import Diagnostic
from netconf.files import StrPath, has_content, in_the_way, write_text
from netconf.pipeline.recipe import Columns
from netconf_runtime.data.datavec import read_pipeline, transform_process
from netconf_runtime.data.ports import Ports
from netconf_runtime.network import Network


def attach_process(net: Network, path: StrPath, label: Columns = ()) -> list[Diagnostic]:
    """From now on the network takes the raw rows of a TransformProcess or a Schema. Gives any warnings."""
    net.metadata, notes = read_pipeline(path, Ports.of(net.plan), label, net.metadata)
    return notes


def write_process(net: Network, path: StrPath, *, labelled: bool = True, force: bool = False) -> None:
    """Unless `labelled`, the process takes rows without their labels. Only with `force` does it replace a file."""
    text = json.dumps(transform_process(net.metadata, labelled=labelled), indent=2) + "\n"
    if not force and has_content(Path(path)) and Path(path).read_bytes() != text.encode():
        raise in_the_way(path, "another file")
    write_text(path, text)
