"""What a changed recipe means for a model whose pipeline is fitted already."""

from collections.abc import Sequence

from netconf.diagnostics import error, wording
from netconf.network import Configuration
from netconf.pipeline.columns import Column, Ignore
from netconf.pipeline.recipe import Columns, DataSection
from netconf_runtime.archive.metadata import Metadata


def data_of(config: Configuration) -> DataSection:
    return (config.recipe and config.recipe.data) or DataSection()


def changes_features(fitted: Metadata, before: Configuration, after: Configuration) -> bool:
    """Whether the recipe now asks for other inputs than those that were fitted."""
    old, new, columns = data_of(before), data_of(after), {column.name: column for column in fitted.features}
    lists = [(new.features, old.features), (new.ignore, old.ignore), (new.categorical, old.categorical)]
    return bool(columns) and (
        any(_names(now) not in ([], _names(then)) for now, then in lists)
        or any(
            column != old.columns[name] if name in old.columns else not _describes(column, columns.get(name))
            for name, column in new.columns.items()
        )
    )


def changes_labels(fitted: Metadata, before: Configuration, after: Configuration) -> bool:
    same: list[list[str]] = [[], _names(data_of(before).label), [column.name for column in fitted.labels]]
    return bool(fitted.features and fitted.labels) and _names(data_of(after).label) not in same


def require_same_columns(fitted: Metadata, before: Configuration, after: Configuration) -> None:
    if changes_features(fitted, before, after) or changes_labels(fitted, before, after):
        way = wording(python="`Network.transfer`", command="`netconf fit RECIPE --weights MODEL`")
        remedy = f"train a new model from the changed recipe, or start one from these weights with {way}"
        raise error("N603", "the columns of a trained model cannot be changed", help=remedy)


def for_new_labels(config: Configuration, before: Configuration, labels: Sequence[Column]) -> Configuration:
    """Without what the recipe has kept of the former classes. The former `labels` do not become features."""
    if not (recipe := config.recipe) or not (old := before.recipe):
        return config
    data, training = recipe.data, recipe.training
    if data and old.data and data.label == old.data.label:
        former = {column.name: Ignore() for column in labels} if data.columns else {}
        data = data.replace(task=None, classes=(), columns=former | data.columns)
    if training and old.training and training.class_weight == old.training.class_weight != "balanced":
        training = training.replace(class_weight=None)
    return config.with_recipe(recipe.replace(data=data, training=training))


def _describes(stated: Column, fitted: Column | None) -> bool:
    if fitted is None:
        return isinstance(stated, Ignore)
    return (stated.to_data() | {"name": fitted.name}).items() <= fitted.to_data().items()


def _names(columns: Columns) -> list[str]:
    listed = [columns] if isinstance(columns, str | int) else columns
    return [name for each in listed for name in str(each).split(",")]
