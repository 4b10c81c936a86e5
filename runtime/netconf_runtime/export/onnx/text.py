"""Categories and words in ONNX.

ONNX cannot trim a text, and its lower case depends on the locales that are installed. So spellings are matched by
regular expressions: one for each bit of a key's number, which lists all the keys that have this bit.
"""

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from netconf.pipeline.columns import MISSING, Category, Words
from netconf_runtime.data.readers.cells import category, is_missing
from netconf_runtime.export import spellings
from netconf_runtime.export.encoding import word_weights
from netconf_runtime.export.onnx.graph import BOOLEAN, FLOAT, INTEGER, TEXT, Tensor
from netconf_runtime.export.spellings import DOTTED_I, SIGMA, Lexicon

ML, MICROSOFT = "ai.onnx.ml", "com.microsoft"
_MOST_CHARACTERS = 30_000  # in the keys of one set of expressions, well within the memory that RE2 allows itself
_IN_WORD = rf"(?:[^\P{{L}}{DOTTED_I}]|[\p{{N}}_])"
_WORD = f"{_IN_WORD}*{DOTTED_I}|{_IN_WORD}+"


def category_places(text: Tensor, column: Category) -> Tensor:
    """The place of each text among the categories, or -1."""
    exact, similar = spellings.exact_names(column), spellings.similar_names(column)
    found = _looked_up(text, _patterns(similar, quotes_numbers=True), _trimmed(r"(?:{})\.*"))
    found = _is_missing(text).where(exact.places.get(MISSING, -1), found)
    folded = set(similar.places.values())
    apart = {
        name: place
        for name, place in exact.places.items()
        if name and name == category(name) and (place not in folded or is_missing(name))
    }
    if apart:
        found = _first(_looked_up(text, _patterns(Lexicon(apart, {}), quotes_numbers=True), _trimmed("(?:{})")), found)
    if not exact.places:
        return found
    keys = {"keys_strings": list(exact.places), "values_int64s": list(exact.places.values())}
    return _first(text.op("LabelEncoder", domain=ML, dtype=INTEGER, default_int64=-1, **keys), found)


def bag_of_words(text: Tensor, column: Words) -> Tensor:
    """From [rows, 1] to [rows, words]."""
    graph, size = text.graph, column.width
    settings = {"mark": 1, "mincharnum": 1, "pad_value": "#"}  # the marks keep a batch of empty texts from being empty
    tokens = text.squeeze(1).op("Tokenizer", domain=MICROSOFT, rank=2, tokenexp=_WORD, **settings)
    different, first, inverse = (graph.variable("Unique", 1, dtype) for dtype in (TEXT, INTEGER, INTEGER))
    graph.node("Unique", [tokens.reshape(-1)], [different, first, inverse], sorted=0)
    places = _looked_up(different, _patterns(spellings.vocabulary(column)), "{}").op("Gather", inverse)
    places = _is_missing(text).where(-1, places.reshape(text.length(0), -1))
    # A spare place at the end, which -1 names, takes the unknown words.
    zeros = graph.tensor(0.0).expand(text.length(0), size + 1)
    present = zeros.op("ScatterElements", places, places.cast(FLOAT) * 0 + 1, axis=1).cut(1, 0, size)
    weighted = present * word_weights(column)
    return weighted / weighted.reduce("L2", [1]).op("Max", float(np.finfo(np.float32).tiny))


def _first(preferred: Tensor, otherwise: Tensor) -> Tensor:
    return (preferred < 0).where(otherwise, preferred)


def _is_missing(text: Tensor) -> Tensor:
    return _matches(text, _trimmed("(?:{})").replace("{}", "|".join(_patterns(spellings.missing_spellings()))))


def _matches(text: Tensor, pattern: str) -> Tensor:
    return text.op("RegexFullMatch", pattern=pattern, dtype=BOOLEAN)


def _looked_up(text: Tensor, patterns: Mapping[str, int], frame: str) -> Tensor:
    """The place of the one pattern that matches each text when it stands for `{}` in the frame, or -1."""
    groups, size = defaultdict(list), 0
    for pattern in patterns:
        groups[(size := size + len(pattern)) // _MOST_CHARACTERS].append(pattern)
    found = []
    for group in groups.values():
        bits = []
        for bit in range(len(group).bit_length()):
            chosen = (pattern for number, pattern in enumerate(group, 1) if number >> bit & 1)
            bits.append(_matches(text, frame.replace("{}", "|".join(chosen))).cast(INTEGER) * 2**bit)
        places = [-1, *(patterns[pattern] for pattern in group)]
        found.append(text.graph.op("Gather", places, sum(bits[1:], bits[0]), rank=text.rank))
    return text.graph.op("Max", *found) if found else _matches(text, "").cast(INTEGER) * 0 - 1


def _patterns(lexicon: Lexicon, quotes_numbers: bool = False) -> dict[str, int]:
    """An expression for each key. With `quotes_numbers`, that of 3 also takes 3.0 and '3'."""
    variants = defaultdict[str, str](str)
    for letter, lower in lexicon.letters.items():
        variants[lower] += letter

    def pattern(key: str) -> str:
        if quotes_numbers and re.fullmatch(r"-?\d+", key):
            return rf"{key}(?:\.0*)?|'{key}'"
        choices = [letter + variants[letter] for letter in key]
        if key and lexicon.has_final_sigma:
            choices[-1] = choices[-1].replace(SIGMA, "") + SIGMA * ((key[:-1] + SIGMA).lower() == key)
        return "".join(f"[{_escaped(each)}]" if each[1:] else _escaped(each) for each in choices)

    return {pattern(key): place for key, place in sorted(lexicon.places.items())}


def _trimmed(pattern: str) -> str:
    spaces = f"[{_escaped(spellings.SPACES)}]*"
    return spaces + pattern + spaces


def _escaped(letters: str) -> str:
    return "".join(letter if letter.isalnum() else f"\\x{{{ord(letter):x}}}" for letter in letters)
