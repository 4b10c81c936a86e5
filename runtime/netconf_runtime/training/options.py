"""The options of a job: taken from the recipe where the caller gives none, and written back into it."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from netconf.pipeline.recipe import DataSection, Recipe, TrainingSection
from netconf_runtime.data.options import DataOptions, checked_options
from netconf_runtime.network import Network

Options = dict[str, Any]
_OF_LABELS = ("label", "task", "classes")


def recipe_of(net: Network) -> Recipe:
    return net.config.recipe or Recipe()


def for_reading(options: Mapping[str, Any], job: Any) -> Options:
    """The options that `job`, which is `Training` or `Tuning`, has no field for."""
    own = _fields_of(job)
    return {name: value for name, value in options.items() if value is not None and name not in own}


def completed_reading(net: Network, reading: Mapping[str, Any], *, has_own_labels: bool) -> Options:
    """With what the recipe says even to a trained model, which otherwise reads data as it did before."""
    if not (data := recipe_of(net).data):
        return dict(reading)
    names = ("sample_weight", *(_OF_LABELS if _awaits_labels(net) and not has_own_labels else ()))
    return {name: value for name in names if (value := getattr(data, name)) not in (None, ())} | dict(reading)


def settings_for(net: Network, options: Mapping[str, Any], job: Any) -> Options:
    """The fields of `job`, from the options or else from the recipe."""
    given = {name: value for name, value in options.items() if value is not None}
    section = _training_section(given).over(recipe_of(net).training)
    checked = {name: value for name, value in section if value is not None}
    if "validation" in given:  # it may be data, which a recipe has no place for
        checked["validation"] = given["validation"]
    own = _fields_of(job)
    return {name: value for name, value in (given | checked).items() if name in own}


def remembering(net: Network, reading: Mapping[str, Any], settings: Mapping[str, Any]) -> Network:
    """If the network has a recipe, with the options written into it, so that the model says how it was made."""
    if not (recipe := net.config.recipe):
        return net
    if net.metadata.layout:  # how it reads is settled, but for the labels of a new head
        reading = {name: reading.get(name) for name in _OF_LABELS} if _awaits_labels(net) else {}
    data = recipe.data and DataSection().over(DataOptions.given(reading)).over(recipe.data)
    whole = Recipe(data=data, training=_training_section(settings))
    return net if whole == recipe else net.with_config(net.config.with_recipe(whole))


def _fields_of(job: Any) -> set[str]:
    return {each.name for each in fields(job) if each.init} | {"validation_labels"}


def _awaits_labels(net: Network) -> bool:
    """Whether its features are fitted and its labels are not, as after it got a new head."""
    return bool(net.metadata.features) and not net.metadata.labels


def _training_section(options: Mapping[str, Any]) -> TrainingSection:
    stated = {name: options.get(name) for name in TrainingSection.__pydantic_fields__}
    is_share = isinstance(stated["validation"], int | float)
    return checked_options(TrainingSection, stated if is_share else stated | {"validation": None})
