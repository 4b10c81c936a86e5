"""Text as sequences of characters. The label of each is the next, and that of the last is the first."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from netconf.diagnostics import Diagnostic, Location, error
from netconf.pipeline.columns import Category
from netconf_runtime.archive.metadata import DataLayout, Metadata
from netconf_runtime.data.columns import input_remedy
from netconf_runtime.data.dataset import DataSet, Rows
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.pipeline.parsing import Cells
from netconf_runtime.data.ports import Port, Ports
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.readers.files import open_text
from netconf_runtime.data.sources import Records, Sequences
from netconf_runtime.data.storage import PIECE_BYTES, Array, Store, collect

LONGEST_WHOLE_TEXT = 500
USUAL_STEPS = 100
TBPTT_WINDOWS = 4  # in one example, over which the state is carried


def read_text(files: Sequence[Path], ports: Ports, options: DataOptions, known: Metadata) -> DataSet:
    location = Location(str(files[0]))
    require_text_network(ports, location)
    pieces = _pieces(files, options.encoding)
    vocabulary = tuple(options.characters or known.vocabulary or sorted(set().union(*map(set, pieces))))
    notes = check_vocabulary(vocabulary, ports, location)
    first = next(_pieces(files, options.encoding))[0]

    def codes() -> Iterator[Array]:
        for path in files:
            line = 1
            for piece in _pieces([path], options.encoding):
                yield encode_text(piece, vocabulary, Location(str(path), line))[:, None]
                line += piece.count("\n")
        yield encode_text(first, vocabulary)[:, None]

    matrix = collect(codes(), on_disk=bool(options.stream))
    length = len(matrix) - 1
    usual = ports.tbptt_length * TBPTT_WINDOWS if ports.tbptt_length else USUAL_STEPS
    window = options.window or (length if length <= LONGEST_WHOLE_TEXT else usual)
    starts = np.arange(0, length, window)
    steps = np.minimum(length - starts, window)
    (source,), (target,) = ports.inputs, ports.outputs
    inputs, outputs = (
        [Sequences(_characters(matrix, port, vocabulary, ports.dtype), starts + shift, steps, steps, port)]
        for port, shift in ((source, 0), (target, 1))
    )
    metadata = Metadata(vocabulary=vocabulary, layout=DataLayout("text", window=window))
    return DataSet(
        inputs, outputs, Rows.all(len(starts)), metadata, None, files, notes, bool(options.stream), is_series=True
    )


def character_input(codes: Array, port: Port, dtype: Any) -> Array:
    """One sequence of characters, by their numbers, as the array that the network takes."""
    values: Array = (codes[:, None] if port.indices else codes[:, None] == np.arange(port.size or 0)).astype(dtype)
    return np.asarray(values.T if port.squeezed else values[None] if port.channels_last else values.T[None])


def _characters(matrix: Store, port: Port, vocabulary: Sequence[str], dtype: Any) -> Records:
    spare = [f"unused_{index}" for index in range(len(vocabulary), port.size or 0)]
    column = Category(name="character", categories=(*vocabulary, *spare), as_index=port.indices)
    return Records(Cells.of_numbers(matrix), [0], [column], dtype)


def _pieces(files: Sequence[Path], encoding: str | None) -> Iterator[str]:
    """The text with `\\n` for every line end, and without those after the last line."""
    for path in files:
        with open_text(path, encoding) as file:
            held, is_empty = "", True
            while piece := file.read(PIECE_BYTES // 4) + file.readline(PIECE_BYTES):
                body = piece.rstrip("\n")
                if body:
                    yield unicodedata.normalize("NFC", held + body)
                    held, is_empty = "", False
                held += piece[len(body) :]
        if is_empty:
            raise error("N501", "the file holds no text", help="check its name", location=Location(str(path)))
        if path is not files[-1]:
            yield "\n"


def encode_text(text: str, vocabulary: Sequence[str], location: Location | None = None) -> Array:
    """Each character's place in the vocabulary. `location` is where the text starts."""
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    table = np.full(
        max(int(points.max()), *map(ord, vocabulary)) + 1, -1, np.int16 if len(vocabulary) < 2**15 else np.int32
    )
    table[list(map(ord, vocabulary))] = range(len(vocabulary))
    codes: Array = table[points]
    if codes.min() < 0:
        at = int(codes.argmin())
        line, column = text.count("\n", 0, at), at - text.rfind("\n", 0, at)
        raise error(
            "N509",
            f"the model does not know the character {text[at]!r}",
            help=f"use only its characters: {''.join(vocabulary)[:200]!r}",
            location=location and Location(location.file, (location.line or 1) + line, column),
        )
    return codes


def require_text_network(ports: Ports, location: Location | None = None) -> None:
    if [port.is_sequence for port in (*ports.inputs, *ports.outputs)] != [True, True]:
        message = "text needs a network from one sequence to one sequence"
        remedy = "start with a recurrent layer or a sequence embedding, and end with an RnnOutputLayer"
        raise error("N509", message, help=remedy, location=location)


def check_vocabulary(
    vocabulary: Sequence[str], ports: Ports, location: Location | None = None
) -> tuple[Diagnostic, ...]:
    count = len(vocabulary)
    if len(set(vocabulary)) < count:
        raise error("N509", "a character is listed twice", help="give each once, in the order of the network's inputs")
    takes, gives = (ports.inputs[0].size or count), (ports.outputs[0].size or count)
    message = f"the text has {count} different characters, but the network has {takes} inputs and {gives} outputs"
    remedy = f"{input_remedy(count)}, and the last layer's `nout` to {count}"
    if min(takes, gives) < count:
        unusual = [character for character in vocabulary if not (character.isascii() and character.isalnum())]
        notes = [f"besides letters and digits: {listed(unusual, 40)}"]
        raise error("N509", message, notes=notes, help=remedy, location=location)
    warning = Diagnostic("N511", "warning", message, help=remedy, location=location)
    return (warning,) if max(takes, gives) > count else ()
