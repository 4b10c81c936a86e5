"""Word vectors as text, as word2vec, GloVe, fastText and DL4J's WordVectorSerializer write them."""

import base64
import gzip
import itertools
import os
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netconf.diagnostics import Location, error
from netconf.files import StrPath
from netconf_runtime.backend import Array

WORDS = "words.txt"
"""The entry of a model zip whose line i, counting from 0, is the word with the index i."""
_REMEDY = "give a UTF-8 text with a word and its numbers on each line; in Java, use `writeWordVectors`"


class WordVectors(NamedTuple):
    words: tuple[str, ...]
    vectors: Array  # a row for each word


def read_word_vectors(path: StrPath) -> WordVectors:
    """The words in the file's order, which is that of their indices in DL4J. The file may be gzipped."""
    name, words, rows, number = os.fspath(path), list[str](), list[Array](), 0
    try:
        with (gzip.open if name.endswith(".gz") else open)(name, "rb") as file:
            lines = ((place, line.split()) for place, line in enumerate(file, 1) if line.strip())
            announced, width, body = _after_header(lines)
            for number, fields in body:  # noqa: B007 (the error names it)
                if len(fields) <= width:
                    raise ValueError(f"the line has {len(fields) - 1} numbers, where the first has {width}")
                words.append(_decoded(b" ".join(fields[:-width]).decode("utf-8-sig")))
                rows.append(np.array(fields[-width:], np.float32))
                if not np.isfinite(rows[-1]).all():
                    raise ValueError("the line holds NaN or infinity")
        if announced not in (None, len(words)):
            raise ValueError(f"it announces {announced:,} words, but ends after {len(words):,}")
    except (OSError, EOFError, zlib.error, ValueError) as problem:
        reason = "it is not UTF-8 text" if isinstance(problem, UnicodeError) else getattr(problem, "strerror", None)
        message = f"cannot read the word vectors: {reason or str(problem)[:100]}"
        raise error("N612", message, help=_REMEDY, location=Location(name, number or None)) from None
    return WordVectors(tuple(words), np.stack(rows))


Lines = Iterator[tuple[int, list[bytes]]]


def _after_header(lines: Lines) -> tuple[int | None, int, Lines]:
    """The number of words if it is stated, the length of a vector, and the lines of the words."""
    start = list(itertools.islice(lines, 2))
    if not start or len(start[0][1]) < 2:
        raise ValueError("it has no vectors")
    first, second = start[0][1], start[-1][1]
    # DL4J adds the number of documents to word2vec's two counts.
    is_counts = len(first) <= 3 and all(map(bytes.isdigit, first)) and len(start) == 2
    if is_counts and 0 < int(first[1]) == len(second) - 1:
        return int(first[0]), int(first[1]), itertools.chain(start[1:], lines)
    return None, len(first) - 1, itertools.chain(start, lines)


def _decoded(word: str) -> str:
    """DL4J hides a word's spaces by Base64, or in its older files by a stand-in."""
    if word.startswith("B64:"):
        word = base64.b64decode(word.removeprefix("B64:")).decode()
    return word.replace("_Az92_", " ").replace("\n", " ")
