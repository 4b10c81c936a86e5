"""The spellings of categories and words, for targets that have no Unicode library: ONNX and C.

They match a text letter by letter, through a table of lower case that holds only the letters that matter.
"""

import functools
import re
import sys
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from netconf.pipeline.columns import Category, Words
from netconf_runtime.data.pipeline.encoder import look_alikes, word_places
from netconf_runtime.data.readers import cells

SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
DOTTED_I = "\u0130"
"""Its lower case is `i` and a combining dot, which is no part of a word. So it counts as `i`, and ends the word."""
SIGMA = "\u03a3"
"""It has another lower case at the end of a word."""
_CASED = range(0x1E944)  # no later character has a case


class Lexicon(NamedTuple):
    """A text has a place if replacing its `letters` gives a key of `places`."""

    places: Mapping[str, int]
    letters: Mapping[str, str]
    has_final_sigma: bool = False


def exact_names(column: Category) -> Lexicon:
    return Lexicon(column.places, {})


def similar_names(column: Category) -> Lexicon:
    """The categories that letter case does not tell apart from another, without any dots at their end."""
    exact, places = exact_names(column).places, dict[str, int]()
    for folded, (name, *others) in look_alikes(exact).items():
        for form in () if others else (folded, cells.clean(name), unicodedata.normalize("NFD", folded)):
            key = "".join(_folded_letters().get(letter, letter) for letter in form).rstrip(".")
            if unicodedata.normalize("NFC", key) == cells.category(key):  # no other is left of a trimmed cell
                places.setdefault(key, exact[name])
    return _lexicon(places, _folded_letters())


def missing_spellings() -> Lexicon:
    return _lexicon(dict.fromkeys(cells.MISSING, 0), _lower_letters())


def vocabulary(column: Words) -> Lexicon:
    return _lexicon(word_places(column), {**_lower_letters(), DOTTED_I: "i"})._replace(has_final_sigma=True)


@functools.cache
def word_characters() -> list[int]:
    """The code points at which the characters of words begin and end, in turn."""
    every = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    return [edge for run in re.finditer(r"\w+", every) for edge in run.span()]


def _lexicon(places: Mapping[str, int], letters: Mapping[str, str]) -> Lexicon:
    used = set("".join(places))
    return Lexicon(places, {letter: lower for letter, lower in letters.items() if lower in used})


@functools.cache
def _lower_letters() -> dict[str, str]:
    return {letter: lower for letter in map(chr, _CASED) if (lower := letter.lower()) != letter and len(lower) == 1}


@functools.cache
def _folded_letters() -> dict[str, str]:
    folded = {letter: each for letter in map(chr, _CASED) if (each := letter.casefold()) != letter and len(each) == 1}
    return {letter: lower for letter, lower in _lower_letters().items() if letter != letter.casefold()} | folded
