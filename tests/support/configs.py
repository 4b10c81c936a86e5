"""Configurations to read and to spoil."""

import json
import zipfile

import pytest

import netconf
from support import golden


def text_of(model):
    with zipfile.ZipFile(model) as archive:
        return archive.read("configuration.json").decode()


def tutorial(name):
    return (golden.folder("tutorials") / f"{name}.json").read_text()


def recorded_training(release):
    return json.loads((golden.folder("old_training") / f"{release}.json").read_text())


def problems(text, name="net.json"):
    """The diagnostics with which the text is refused."""
    with pytest.raises(netconf.NetconfError) as refusal:
        netconf.loads(text, name)
    return refusal.value.diagnostics


def pointed_at(text, diagnostic):
    """The rest of the line, from the place that the diagnostic gives."""
    return text.splitlines()[diagnostic.location.line - 1][diagnostic.location.column - 1 :]
