"""The summary of a trained model, with its fitted columns and its normalizer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from netconf.network import Configuration
from netconf.pipeline.columns import Column
from netconf.pipeline.summary import DataSummary, stated
from netconf.summary import Summary
from netconf_runtime.archive.metadata import Metadata
from netconf_runtime.normalizers import Normalizer, Scaling


def summarize(config: Configuration, known: Metadata, normalizer: Normalizer | None) -> Summary:
    data, (features, labels) = (
        DataSummary.of(config.recipe),
        (normalizer.features, normalizer.labels) if normalizer else ((), ()),
    )
    if known.layout and known.layout.kind == "horizons":  # its inputs are made from moving averages, not from a row
        data = replace(data, columns=[type(column)(name=column.name) for column in known.features])
    elif known.features:
        data = replace(data, columns=known.features, is_fitted=True)
    kinds = (
        f"{_described(scaling)} of the {side}"
        for side, scalings in (("features", features), ("labels", labels))
        for scaling in filter(None, scalings)
    )
    cutting = {name: getattr(known.layout, name, None) for name in ("sequence_id", "order_by", "window")}
    reading = {**data.settings["reading"], **{name: value for name, value in cutting.items() if value}}
    data = replace(
        data,
        labels=[column.name for column in known.labels] or data.labels,
        classes=known.class_names or data.classes,
        normalizer="; ".join(dict.fromkeys(kinds)) or None,
        scaled=dict([*_by_column(known.labels, labels), *_by_column(known.features, features)]),
        settings={**data.settings, "reading": reading, "pictures": stated(known.picture)},
    )
    return replace(Summary.of(config), data=data)


def _described(scaling: Scaling) -> str:
    low, high = scaling.target
    if scaling.kind == "image":
        return f"pixels from 0..{scaling.second.item():g} to {low:g}..{high:g}"
    return "mean 0 and deviation 1" if scaling.kind == "standardize" else f"range {low:g}..{high:g}"


def _by_column(
    columns: Sequence[Column], scalings: Sequence[Scaling | None]
) -> Iterator[tuple[str, tuple[float, float]]]:
    """What is subtracted from each column's first input and what divides it, if the scalings go by column."""
    present = [each for each in scalings if each and each.kind != "image"]
    if not present or sum(each.first.size for each in present) != sum(column.width for column in columns):
        return
    spreads = [each.spread.ravel() / (each.target[1] - each.target[0]) for each in present]
    origins = [each.first.ravel() - each.target[0] * spread for each, spread in zip(present, spreads, strict=True)]
    pairs, start = np.stack([np.concatenate(origins), np.concatenate(spreads)], 1).tolist(), 0
    for column in columns:
        if column.width and pairs[start] != [0, 1]:
            yield column.name, tuple(pairs[start])
        start += column.width
