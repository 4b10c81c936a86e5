"""Changes to a configuration given as text, `PATH=VALUE`, as the commands' `--set` takes them.

A path is a chain of fields and indices, in DL4J's spelling or Python's. It may skip levels: `learning_rate` reaches
that field wherever it is, and `layers.0.learning_rate` wherever it is in the first layer.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from netconf.diagnostics import JsonPath, NetconfError, error, format_path
from netconf.formats.binding import explain
from netconf.formats.source import from_text
from netconf.layers import Layer
from netconf.layers.wrappers import Bidirectional
from netconf.network import Configuration, MultiLayerConfiguration
from netconf.regularization import Regularization
from netconf.schema import Schema, plain
from netconf.spelling import loose, nearest
from netconf.updaters import Updater

# A field's place: Python's names for fields, and the keys of lists and maps.
Place = tuple[str | int, ...]

_ALIASES = {"lr": "learningrate", "dtype": "datatype"}
# Words of DL4J's builder that stand for an item of `regularization`: the class, and its coefficient.
_PENALTIES = {"l1": ("L1Regularization", "l1"), "l2": ("L2Regularization", "l2"), "weightdecay": ("WeightDecay", "coeff")}


def apply(config: Configuration, settings: Iterable[str] | None) -> Configuration:
    """A copy with each `PATH=VALUE` applied in turn. Values are written as in YAML."""
    for setting in settings or ():
        path, equals, text = setting.partition("=")
        if not equals or not path.strip():
            raise _refusal(setting, "it is not of the form PATH=VALUE", "write, for example, learning_rate=0.01")
        try:
            config = _set(config, re.findall(r"[^.\[\]]+", path.strip()), _value(text, setting), setting)
        except ValidationError as failure:
            cause = explain(failure.errors()[0])
            raise _refusal(setting, cause.message, cause.help or "") from None
    return config


def _value(text: str, setting: str) -> Any:
    from netconf.formats import yaml_text  # PyYAML is slow to import

    return yaml_text.parse(from_text(text, f"--set {setting.partition('=')[0]}")).data


def _set(config: Configuration, words: list[str], value: object, setting: str) -> Configuration:
    raise NotImplementedError


def _refusal(setting: str, problem: str, remedy: str) -> NetconfError:
    return error("N109", f"cannot set `{setting[:100]}`: {problem}", help=remedy)
