"""Changes to a configuration given as text, `PATH=VALUE`, as the commands' `--set` takes them.

A path is a chain of fields and indices, in DL4J's spelling or Python's. It may skip levels: `learning_rate` reaches
that field wherever it is, and `layers.0.learning_rate` wherever it is in the first layer.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from netconf.builder.editing import with_layer
from netconf.diagnostics import NetconfError, error, wording
from netconf.diagnostics.spelling import loose, nearest
from netconf.formats.binding import explain
from netconf.formats.short_form.condensing import condensed
from netconf.formats.source import from_text
from netconf.layers.base import Layer, Trainable
from netconf.layers.configuration import Progress
from netconf.layers.wrappers import Wrapper
from netconf.network import Configuration, MultiLayerConfiguration
from netconf.pipeline.recipe import Recipe, TrainingSection
from netconf.plan.inference import infer, with_inputs_that_fit
from netconf.regularization import PENALTY_KEYWORDS, L2Regularization, WeightDecay
from netconf.schema import Schema
from netconf.schema.field_names import choices, spellings
from netconf.schema.tagged import Tagged

_ALIASES = {"lr": "learningrate", "dtype": "datatype"}
# Words of DL4J's builder that stand for an item of `regularization`.
_PENALTIES = {loose(keyword): meaning for keyword, meaning in PENALTY_KEYWORDS.items()}
# What the labels dictate, and so a change to every layer leaves alone.
_KEPT_BY_OUTPUTS = ("activation", "n_out")


class NoSuchPath(NetconfError):
    """The configuration has no field that the path could mean."""


def apply(config: Configuration, settings: Iterable[str] | None) -> Configuration:
    """A copy with each `PATH=VALUE` applied in turn. Values are written as in YAML."""
    for setting in (each for given in settings or () for each in _expanded(given)):
        try:
            override = _Override.parse(setting, config)
            if path := _in_the_recipe(override.words):
                config = config.with_recipe(_changed_recipe(config.recipe, path, override.value))
            else:
                config = with_inputs_that_fit(override.apply(config), config.input_types)
        except ValidationError as failure:
            cause = explain(failure.errors()[0])
            raise _refusal(setting, cause.message, cause.help or "") from None
    return config


def _in_the_recipe(words: list[str]) -> list[str] | None:
    """The path, if it is in `data` or `training`. A bare `seed` is the network's."""
    if loose(words[0]) in Recipe.__pydantic_fields__:
        return words
    if loose(words[0]) == "columns":
        return ["data", *words]
    return ["training", *words] if loose(words[0]) in spellings(TrainingSection).keys() - {"seed"} else None


def _changed_recipe(recipe: Recipe | None, words: list[str], value: Any) -> Recipe:
    def changed(written: Any, words: list[str]) -> Any:
        if not words:
            return value
        fields = dict(written) if isinstance(written, dict) else {written: {}} if isinstance(written, str) else {}
        # A column's name may hold dots.
        for count in range(len(words), 0, -1):
            path = ".".join(words[:count])
            if keys := [key for key in fields if key == path] or [key for key in fields if loose(key) == loose(path)]:
                return fields | {keys[0]: changed(fields[keys[0]], words[count:])}
        return fields | {words[0]: changed(None, words[1:])}

    return Recipe.model_validate(changed(condensed(recipe or Recipe()), [loose(words[0]), *words[1:]]))


def _expanded(setting: str) -> list[str]:
    path, _, length = setting.partition("=")
    if path.strip() != "tbptt":
        return [setting]
    return ["backprop_type=TruncatedBPTT", f"tbptt_fwd_length={length}", f"tbptt_back_length={length}"]


@dataclass
class _Override:
    setting: str
    words: list[str]
    value: Any
    # Under the order of beta3 or before, `l2` means weight decay.
    l2_is_decay: bool
    spares_outputs: bool = False
    # The family of each object that was changed, and every name that was passed on the way.
    changed: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)

    @classmethod
    def parse(cls, setting: str, config: Configuration) -> "_Override":
        from netconf.formats import yaml_text  # PyYAML is slow to import

        path, equals, text = setting.partition("=")
        words = re.findall(r"[^.\[\]]+", path.strip())
        if not equals or not words or not text.strip():
            raise _refusal(setting, "it is not of the form PATH=VALUE", "write, for example, learning_rate=0.01")
        value = yaml_text.parse(from_text(text, wording(python=path, command=f"--set {path}"))).data
        return cls(setting, words, value, config.update_order != "1.0.0-M2.1")

    def apply(self, config: Configuration) -> Configuration:
        words = self._spelt_out(config)
        self.spares_outputs = len(words) == 1 and not all(layer.is_output for layer in getattr(config, "layers", ()))
        edited: Configuration = self._edit(config, words)
        if not self.changed:
            unknown = next(
                (word for word in words if loose(word) not in map(loose, self.names) and not word.isdigit()), None
            )
            guess = nearest(unknown or words[-1], sorted(self.names)) if unknown else None
            remedy = f"did you mean `{guess}`?" if guess else "`netconf export FILE --short -o -` shows the names"
            raise NoSuchPath(*_refusal(self.setting, f"nothing there has `{unknown or words[-1]}`", remedy).diagnostics)
        if len(owners := sorted({*self.changed} - {"layer", "vertex", "network"})) > 1:
            raise _refusal(
                self.setting, f"it could mean the {' or the '.join(owners)}", "put the field's owner before it"
            )
        return edited if loose(words[-1]) == "nin" else _refitted(edited, config)

    def _spelt_out(self, config: Configuration) -> list[str]:
        """The path with `layers`, and a layer's name or number, turned into the place where the file has it."""
        is_chain = isinstance(config, MultiLayerConfiguration)
        holder = "confs" if is_chain else "vertices"
        if isinstance(config, MultiLayerConfiguration):
            places = {getattr(layer, "name", None): str(index) for index, layer in enumerate(config.layers)}
        else:
            places = {name: name for name in getattr(config, holder)}
        first, *rest = self.words
        if loose(first) not in ("layers", holder):
            is_layer = rest and (first in places or re.fullmatch(r"-?\d+", first)) and not _field(config, first)
            if not is_layer:
                return self.words
            rest = self.words
        self.names |= {name for name in places if name}
        return [holder, places.get(rest[0], rest[0]), *rest[1:]] if rest else [holder]

    def _edit(self, node: Any, words: Sequence[str], selects: bool = False) -> Any:
        if isinstance(node, Schema):
            changes = self._changes(node, words)
            changes = {name: new for name, new in changes.items() if new is not getattr(node, name)}
            return node.replace(**changes) if changes else node
        if not isinstance(node, tuple | dict):
            return node
        items = dict(enumerate(node)) if isinstance(node, tuple) else node
        chosen = self._chosen(list(items), words[0]) if selects else None
        if chosen is None:
            edits = {key: self._edit(item, words) for key, item in items.items()}
        else:
            edits = {key: self._enter(items[key], words[1:], "network") for key in chosen}
        if all(new is items[key] for key, new in edits.items()):
            return node
        return tuple((items | edits).values()) if isinstance(node, tuple) else items | edits

    def _chosen(self, keys: list[Any], word: str) -> list[Any] | None:
        if word == "*":
            return keys
        if named := [key for key in keys if str(key) == word]:
            return named
        if not re.fullmatch(r"-?\d{1,9}", word):
            return None
        if not -len(keys) <= int(word) < len(keys):
            raise _refusal(self.setting, f"there is no item {word}", f"there are {len(keys)}, counted from 0")
        return [keys[int(word)]]

    def _enter(self, node: Any, words: Sequence[str], owner: str) -> Any:
        if words:
            return self._edit(node, words, selects=True)
        self.changed.append(owner)
        return self.value

    def _changes(self, node: Schema, words: Sequence[str]) -> dict[str, Any]:
        word = _ALIASES.get(words[0], loose(words[0]))
        self.names.update(node.__pydantic_fields__, map(node.key_of, node.__pydantic_fields__))
        if isinstance(node, Trainable) and len(words) == 1 and word in _PENALTIES:
            return self._penalty(node, word)
        name = _field(node, word)
        # A wrapper's dropout and constraints are its inner layer's, and DL4J repeats the data type for each layer.
        passes_on = isinstance(node, Wrapper) and name in ("dropout", "constraints")
        repeats = isinstance(node, Configuration) and name in Progress.__pydantic_fields__
        changes = {}
        if name is None or passes_on or repeats:
            changes = {inner: self._edit(getattr(node, inner), words) for inner in node.__pydantic_fields__}
        if name is None or passes_on:
            return changes
        if self.spares_outputs and isinstance(node, Layer) and node.is_output and name in _KEPT_BY_OUTPUTS:
            return {}
        owner = node.family_name() if isinstance(node, Tagged) else "network"
        changes[name] = self._enter(getattr(node, name), words[1:], owner)
        if len(words) == 1 and isinstance(self.value, str):
            allowed = choices(node.__pydantic_fields__[name].annotation)
            changes[name] = next((word for word in allowed if loose(word) == loose(self.value)), self.value)
        if len(words) == 1 and (schedule := _field(node, f"{name}_schedule")):
            changes[schedule] = None  # it would win over the number
        return changes

    def _penalty(self, node: Trainable, word: str) -> dict[str, Any]:
        name, kind = _PENALTIES[word]
        options = {}
        if kind is L2Regularization and self.l2_is_decay:
            kind, options = WeightDecay, {"apply_lr": False}
        present = getattr(node, name) or ()
        penalties = [penalty for penalty in present if not isinstance(penalty, kind)]
        if self.value:
            former = next((vars(penalty) for penalty in present if isinstance(penalty, kind)), options)
            penalties.append(kind.model_validate(former | {"coefficient": self.value}))
        self.changed.append("layer")
        return {name: penalties}


def _refitted(edited: Configuration, before: Configuration) -> Configuration:
    """A new size in one layer is carried into the inputs of those after it."""

    def fits(config: Configuration) -> bool:
        return not infer(config.links(), config.input_names).problems

    try:
        return with_layer(edited, 0, {}) if not fits(edited) and fits(before) else edited
    except NetconfError:  # the checks will say what is wrong
        return edited


def _field(node: Schema, word: str) -> str | None:
    name = spellings(type(node)).get(loose(word))
    return name if name in node.__pydantic_fields__ else None


def _refusal(setting: str, problem: str, remedy: str) -> NetconfError:
    return error("N109", f"cannot set `{setting[:100]}`: {problem}", help=remedy)
