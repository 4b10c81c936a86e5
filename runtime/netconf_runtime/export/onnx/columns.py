"""The pipeline in ONNX: from an input for each raw column to the network's inputs, scaled and in float32."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netconf.pipeline.columns import SOFT_LIMIT, Category, Column, Words
from netconf_runtime.backend import Array
from netconf_runtime.export.encoding import Encoding, contract, takes_text
from netconf_runtime.export.onnx import text
from netconf_runtime.export.onnx.graph import DOUBLE, FLOAT, INTEGER, TEXT, OnnxGraph, Tensor


class _Part(NamedTuple):
    """Some of the encoded vector, with the place of each value in it."""

    values: Tensor
    places: Sequence[int]


def encoded_inputs(graph: OnnxGraph, encoding: Encoding, steps: int | str) -> list[Tensor]:
    """In DL4J's axes. Each column is [batch, steps]."""
    given = [
        graph.input(column.name, ["batch", steps], TEXT if takes_text(column) else DOUBLE, contract(column))
        for column in encoding.columns
    ]
    graph.scope = "pipeline"
    filled = [_latest(each) if index in encoding.held else each for index, each in enumerate(given)]
    cells = [each.reshape(-1, 1) for each in filled] if encoding.sequence else given
    values = _checked(graph.op("Concat", *map(_value, cells, encoding.columns), axis=1), encoding)
    parts = [*_slots(values, encoding), *_one_hot(values, encoding), *_bags(cells, encoding)]
    joined = graph.op("Concat", *(_scaled(part, encoding).cast(FLOAT) for part in parts), axis=1)
    order = np.argsort([place for part in parts for place in part.places])
    if port := encoding.sequence:
        x = joined.op("Gather", order, axis=1).reshape(given[0].length(0), given[0].length(1), encoding.width)
        return [x.squeeze(2) if port.squeezed else x.transpose(0, 2, 1) if encoding.has_steps_last else x]
    return [
        joined.op("Gather", order[start:stop], axis=1).reshape(0, *shape)
        for (start, stop), shape in zip(encoding.spans, encoding.shapes, strict=True)
    ]


def _latest(column: Tensor) -> Tensor:
    """Flattened, with each NaN replaced by the last value before it in its example."""
    is_first = column.graph.count(column.length(1)).reshape(1, -1).op("Equal", 0)
    is_kept = column.op("IsNaN", dtype="bool").op("Not").op("Or", is_first).reshape(-1)
    return column.op("Compress", is_kept, rank=1).op("Gather", is_kept.cast(INTEGER).op("CumSum", 0) - 1)


def _value(cell: Tensor, column: Column) -> Tensor:
    if isinstance(column, Words):
        return cell.graph.tensor(0.0, DOUBLE).expand(cell.length(0), 1)
    if isinstance(column, Category):
        place = text.category_places(cell, column)
        return (place < 0).where(np.nan, place.cast(DOUBLE))
    return cell


def _checked(values: Tensor, encoding: Encoding) -> Tensor:
    """ONNX has no assertion. But an index out of bounds is an error, whose message has the name of the node."""
    graph, (least, greatest, may_be_unknown) = values.graph, encoding.limits
    is_bad = (values < _exact(values, least)).op("Or", values > _exact(values, greatest))
    is_bad = is_bad.op("Or", values.op("IsNaN", dtype="bool") & graph.tensor(may_be_unknown).op("Equal", 0))
    numbers = is_bad.cast(INTEGER) * np.arange(1, len(least) + 1)
    graph.scope = "the input with the number idx, from 1, is out of range or has no value"
    zeros = graph.op("Gather", _exact(values, np.zeros(1)), numbers)
    graph.scope = "pipeline"
    return values + zeros


def _exact(like: Tensor, array: Array) -> Tensor:
    return like.graph.constant(np.asarray(array, like.dtype))


def _slots(values: Tensor, encoding: Encoding) -> Iterator[_Part]:
    fields = {name: encoding.slot_vector(name) for name in ("fill", "center", "spread", "low", "high")}
    for curve in dict.fromkeys(each.slot.curve for each in encoding.slots):
        chosen = [index for index, each in enumerate(encoding.slots) if each.slot.curve == curve]
        fill, center, spread, low, high = (_exact(values, vector[chosen]) for vector in fields.values())
        x = values.op("Gather", [encoding.slots[index].column for index in chosen], axis=1)
        is_missing = x.op("IsNaN", dtype="bool")
        z = ((is_missing.where(fill, x) - center) / spread).op("Max", low).op("Min", high)
        if curve == "soft":
            z = z / (z * z / SOFT_LIMIT**2 + 1).op("Sqrt")
        elif curve == "wave":
            z = z.op("Sin")
        elif curve == "flag":
            z = is_missing.cast(DOUBLE)
        yield _Part(z, [encoding.slots[index].place for index in chosen])


def _one_hot(values: Tensor, encoding: Encoding) -> Iterator[_Part]:
    for index, column in enumerate(encoding.columns):
        if isinstance(column, Category) and column.is_one_hot and column.width:
            x = values.cut(1, index, index + 1)
            place = x.op("IsNaN", dtype="bool").where(len(column.values), x).cast(INTEGER)
            marks = place.op("Equal", np.arange(column.width)).cast(FLOAT)
            yield _Part(marks, range(*encoding.starts[index : index + 2]))


def _bags(cells: Sequence[Tensor], encoding: Encoding) -> Iterator[_Part]:
    for index, column in enumerate(encoding.columns):
        if isinstance(column, Words) and column.width:
            yield _Part(text.bag_of_words(cells[index], column), range(*encoding.starts[index : index + 2]))


def _scaled(part: _Part, encoding: Encoding) -> Tensor:
    if not encoding.scales(part.places):
        return part.values
    origin, factor, shift = (_exact(part.values, vector[part.places]) for vector in encoding.scaling)
    return (part.values - origin) * factor + shift
