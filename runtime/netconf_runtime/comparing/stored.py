"""Differences in what two models store beside their configurations."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from netconf.diagnostics import format_path
from netconf.diff import Difference, data_differences
from netconf.files import StrPath
from netconf.pipeline.columns import Column
from netconf.plan import Plan
from netconf_runtime.archive import Archive, Metadata, entries
from netconf_runtime.backend import Array
from netconf_runtime.comparing.gaps import array_differences
from netconf_runtime.layers.parameters import view
from netconf_runtime.normalizers import Normalizer, Scaling

LONGEST_SHOWN = 12
_OF_LAYOUT = (
    "kind",
    "sequence_id",
    "order_by",
    "window",
    "per_sequence",
    "channels_last",
    "ahead",
    "every",
    "seasons",
    "known_ahead",
)


def weight_differences(old: Archive, new: Archive) -> Iterator[Difference]:
    """Arrays are matched by name. Where only the layers' names differ, they are matched by place."""
    before, after = _weights(old), _weights(new)
    if before.keys() != after.keys() and [*map(_shape, before.values())] == [*map(_shape, after.values())]:
        before = dict(zip(after, before.values(), strict=True))
    for key in before | after:
        yield from array_differences(("weights", *key), before.get(key), after.get(key))


def _weights(model: Archive) -> dict[tuple[str, str], Array]:
    return {(param.step, param.name): view(model.params, param) for param in Plan.of(model.config).params}


def _shape(array: Array) -> tuple[int, ...]:
    return tuple(array.shape)


def entry_differences(old: StrPath, new: StrPath) -> list[Difference]:
    """Of the weights and the normalizer as they lie in two zips."""

    def checksums(path: StrPath) -> dict[str, str]:
        parts = {entries.COEFFICIENTS: "weights", entries.NORMALIZER: "normalizer"}
        with entries.open_zip(path) as file:
            return {parts[each.filename]: f"CRC {each.CRC:08x}" for each in file.infolist() if each.filename in parts}

    return data_differences(checksums(old), checksums(new), ())


def normalizer_differences(old: Archive, new: Archive) -> Iterator[Difference]:
    for side in "features", "labels":
        scalings = (getattr(each.normalizer or Normalizer(()), side) for each in (old, new))
        for place, (before, after) in enumerate(itertools.zip_longest(*scalings)):
            path = "normalizer", side, place
            yield from data_differences(_settings(before), _settings(after), path)
            if before and after and before.kind == after.kind:
                first, second = ("mean", "std") if before.kind == "standardize" else ("min", "max")
                yield from array_differences((*path, first), before.first.ravel(), after.first.ravel())
                yield from array_differences((*path, second), before.second.ravel(), after.second.ravel())


def _settings(scaling: Scaling | None) -> dict[str, Any] | None:
    return {"kind": scaling.kind, "range": list(scaling.target), "axis": scaling.axis} if scaling else None


@dataclass(frozen=True)
class Lengthy(Difference):
    """Of something, such as a vocabulary, that is too long to print."""

    def __str__(self) -> str:
        if not (isinstance(self.old, list) and isinstance(self.new, list)):
            return str(Difference(self.path, _shortened(self.old), _shortened(self.new)))
        lost, gained = len(set(self.old) - set(self.new)), len(set(self.new) - set(self.old))
        change = f"of which {gained:,} are new and {lost:,} gone" if lost or gained else "in another order"
        return f"~ {format_path(self.path)}: {len(self.old):,} values -> {len(self.new):,}, {change}"


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(each) for key, each in value.items()}
    return f"{len(value):,} values" if isinstance(value, list) and len(value) > LONGEST_SHOWN else value


def pipeline_differences(old: Archive, new: Archive) -> Iterator[Difference]:
    before, after = _pipeline(old.metadata), _pipeline(new.metadata)
    found = data_differences(before, after, ("pipeline",))
    for side in "features", "labels":
        if before[side].keys() == after[side].keys():
            found += data_differences(list(before[side]), list(after[side]), ("pipeline", f"order of {side}"))
    for each in found:
        is_long = any(_shortened(value) != value for value in (each.old, each.new))
        yield Lengthy(each.path, each.old, each.new) if is_long else each


def _pipeline(known: Metadata) -> dict[str, Any]:
    return {
        "features": _columns(known.features),
        "labels": _columns(known.labels),
        "vocabulary": list(known.vocabulary) or None,
        "picture": known.picture and known.picture.model_dump(mode="json", exclude_none=True),
        "layout": known.layout and {name: value for name in _OF_LAYOUT if (value := getattr(known.layout, name))},
    }


def _columns(columns: Sequence[Column]) -> dict[str, Any]:
    return {each.name: {key: value for key, value in each.to_data().items() if key != "name"} for each in columns}


PARTS: dict[str, Callable[[Archive, Archive], Iterator[Difference]]] = {
    "weights": weight_differences,
    "normalizer": normalizer_differences,
    "pipeline": pipeline_differences,
}
