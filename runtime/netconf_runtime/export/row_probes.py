"""Raw rows to check an export on: with gaps, unseen categories, other spellings and outliers."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import cycle, islice

import numpy as np

from netconf.pipeline.columns import Category, Column, Date, Number, Words
from netconf_runtime.backend import Array
from netconf_runtime.data.pipeline.encoder import Encoder, coder, has_fill, word_places
from netconf_runtime.data.pipeline.parsing import date_value, words_in
from netconf_runtime.data.readers.cells import as_number
from netconf_runtime.data.series.smoothing import Past
from netconf_runtime.export.encoding import Encoding
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.probes import padding_mask, probes_for
from netconf_runtime.export.streams import steps_of

_ROWS = 48
_GAPS = "", "NA", " n/a ", "?", "NULL"
_UNSEEN = "never seen \u00e9\u4e2d"
_SEPARATORS = " ", ", ", " - ", "! ", "\t", " \u201c", f" {_UNSEEN} "


def row_probes(job: Job, encoding: Encoding) -> list[Probe]:
    """Many rows, and then one example in which all that may be missing is."""
    random, columns = np.random.default_rng(0), encoding.columns
    scalings = (encoding.scaling[:, min(start, encoding.width - 1)] for start in encoding.starts)
    cells = [_cells(column, scaling, random) for column, scaling in zip(columns, scalings, strict=False)]
    gaps = [[""] if has_fill(column) else own[:1] for column, own in zip(columns, cells, strict=True)]
    if not encoding.sequence:
        return [probe_of(encoding, cells), probe_of(encoding, gaps)]
    probes = []
    for own, model in zip((cells, gaps), probes_for(job), strict=False):
        steps = steps_of(job, model)
        examples = max(len(own[0]) // steps, 1)
        probe = probe_of(encoding, [list(islice(cycle(each), examples * steps)) for each in own], steps)
        probes.append(probe._replace(masks=[padding_mask(examples, steps)]) if job.masks else probe)
    return probes


def probe_of(encoding: Encoding, cells: Sequence[Sequence[str]], steps: int = 1) -> Probe:
    """With the inputs that netconf's own encoder makes of each column's cells, so many of which are an example."""
    pairs = list(zip(encoding.columns, cells, strict=True))
    words = []
    for column, texts in pairs:
        if isinstance(column, Words):
            places = word_places(column)
            found = [(row, places[word]) for row, text in enumerate(texts) for word in words_in(text) if word in places]
            rows, codes = np.array(found, np.intp).reshape(-1, 2).T
            words.append((rows, codes))
    values, held = np.array([values_of(*pair) for pair in pairs], np.float64).T, list(encoding.held)
    values[:, held] = Past(np.arange(len(values)) % steps).latest(values[:, held])
    x = Encoder(encoding.columns)(values, words)
    spans = zip(encoding.spans, encoding.shapes, strict=True)
    inputs = [x[:, start:stop].reshape(-1, *shape) for (start, stop), shape in spans]
    if port := encoding.sequence:
        x = x.reshape(-1, steps, encoding.width)
        inputs = [x[..., 0] if port.squeezed else x.swapaxes(1, 2) if encoding.has_steps_last else x]
    raw = {column.name: np.array(own, object).reshape(-1, steps) for column, own in pairs}
    return Probe(inputs, [None] * len(inputs), raw)


def values_of(column: Column, cells: Sequence[str]) -> list[float]:
    """Each cell's number, seconds or place. It is NaN if that is unknown, and infinite if it cannot be read."""
    if isinstance(column, Words):
        return [0.0] * len(cells)
    if isinstance(column, Date):
        return [date_value(cell, bool(column.day_first)) for cell in cells]
    return list(map(coder(column) if isinstance(column, Category) else as_number, cells))


def _cells(column: Column, scaling: Array, random: np.random.Generator) -> list[str]:
    if isinstance(column, Words):
        cells = [_text(column.words or ("",), random) for _ in range(_ROWS)]
    elif isinstance(column, Category):
        names = [name for name in (*column.places, *column.dropped) if "\0" not in name] or [""]  # C ends a text there
        cells = [names[index] for index in np.resize(random.permutation(len(names)), _ROWS)]
        cells[::3] = (_respelt(name, turn) if has_fill(column) else name for turn, name in enumerate(cells[::3]))
    elif isinstance(column, Date):
        seconds = (column.center or 0) + (column.spread or 1) * random.standard_normal(_ROWS)
        cells = [datetime.fromtimestamp(each, UTC).isoformat() for each in seconds.clip(0, 2**32).round().tolist()]
    else:
        cells = list(map(repr, _numbers(column, scaling, random).tolist()))
    if has_fill(column):
        odd = (*_GAPS, *(_UNSEEN,) * isinstance(column, Category | Words))
        cells[-len(odd) :] = odd
    return [cells[index] for index in random.permutation(_ROWS)]


def _numbers(column: Column, scaling: Array, random: np.random.Generator) -> Array:
    slot, (origin, factor, _) = column.slots[0], scaling
    if slot.curve == "line" and (slot.center, slot.spread, origin, factor) == (0, 1, 0, 1):
        return np.round(random.random(_ROWS)) * round(slot.fill or 1)  # it may be an embedding's index
    z = random.standard_normal(_ROWS) * np.where(np.arange(_ROWS) < 2, 10, 1)
    numbers: Array = (z / factor + origin) * slot.spread + slot.center
    if isinstance(column, Number) and column.edges:
        numbers[2::2] = np.interp(random.random(_ROWS // 2 - 1), np.linspace(0, 1, len(column.edges)), column.edges)
    return numbers


def _respelt(name: str, turn: int) -> str:
    if name.isascii() and name.isdigit():
        return (f"{name}.0", f"'{name}'", f" {name}")[turn % 3]
    return (_upper(name), f" {name}\t", f"{name}.")[turn % 3] if name.isascii() or name.isalpha() else name


def _upper(text: str) -> str:
    """Only the letters that have one upper case, whose one lower case they are."""
    plain = {letter for letter in text if ("a" + letter.upper()).lower()[1:] == letter == letter.casefold()}
    return "".join(letter.upper() if letter in plain else letter for letter in text)


def _text(words: Sequence[str], random: np.random.Generator) -> str:
    chosen = [words[index] for index in random.integers(len(words), size=random.integers(1, 12))]
    chosen += map(_upper, chosen[:1])
    return "".join(
        (_upper(word) if random.random() < 0.3 else word) + _SEPARATORS[random.integers(len(_SEPARATORS))]
        for word in chosen
    )
