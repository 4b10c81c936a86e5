"""The arithmetic of the pipeline, as tables and as functions in the syntax that C and Java have in common."""

import itertools
from collections import Counter

import numpy as np

from netconf.pipeline.columns import SOFT_LIMIT, Category, Column, Words
from netconf_runtime.backend import Array
from netconf_runtime.export.encoding import Encoding, contract, word_weights
from netconf_runtime.export.source.naming import remark, remarks
from netconf_runtime.export.source.procedure import Procedure
from netconf_runtime.export.source.sizes import bound

_CURVES = "line", "soft", "wave", "flag"
_SCALED = """
{modifiers} double nc_scaled(int i, double z) {{
    return (z - nc_origin[i]) * nc_factor[i] + nc_shift[i];
}}
"""
_PUT = """
/* Writes a column's inputs. NaN is a missing value or an unknown category. Gives 0 if the value is refused. */
{modifiers} int nc_put(int column, double value, {inputs}) {{
    int first = nc_start[column], i = first, is_missing = value != value ? 1 : 0;
    if (value < nc_least[column] || value > nc_greatest[column] || is_missing > nc_may_lack[column]) return 0;
    for (int slot = nc_first_slot[column]; slot < nc_first_slot[column + 1]; slot++, i++) {{
        double z = ((is_missing == 1 ? nc_fill[slot] : value) - nc_center[slot]) / nc_spread[slot];
        z = z < nc_low[slot] ? nc_low[slot] : z > nc_high[slot] ? nc_high[slot] : z;
        if (nc_curve[slot] == {soft}) z /= {math}sqrt(1 + z * z / {softness});
        if (nc_curve[slot] == {wave}) z = {math}sin(z);
        if (nc_curve[slot] == {flag}) z = is_missing;
        x[i] = {cast}nc_scaled(i, z);
    }}
    for (int hot = is_missing == 1 ? nc_names[column] : (int) value; i < nc_start[column + 1]; i++) {{
        x[i] = {cast}nc_scaled(i, i - first == hot ? 1 : 0);
    }}
    return 1;
}}
"""
_WEIGH = """
/* Turns a column's marks, 1 for each word that its text has and else 0, into its inputs. */
{modifiers} void nc_weigh(int column, {inputs}) {{
    int first = nc_start[column], stop = nc_start[column + 1], offset = nc_first_word[column] - first;
    double squares = 0;
    for (int i = first; i < stop; i++) squares += x[i] * nc_word_weight[offset + i] * nc_word_weight[offset + i];
    double factor = squares > 0 ? 1 / {math}sqrt(squares) : 0;
    for (int i = first; i < stop; i++) x[i] = {cast}nc_scaled(i, x[i] * nc_word_weight[offset + i] * factor);
}}
"""


def kinds_in(encoding: Encoding) -> tuple[bool, bool]:
    """Whether it has columns with a value, and columns of words."""
    are_words = [isinstance(column, Words) for column in encoding.columns]
    return not all(are_words), any(are_words)


def functions(encoding: Encoding, *, modifiers: str, inputs: str, math: str, cast: str) -> str:
    """Only those that are needed. `inputs` declares the array `x`, and `cast` makes a double fit it."""
    has_values, has_words = kinds_in(encoding)
    words = {"modifiers": modifiers, "inputs": inputs, "math": math, "cast": cast, "softness": SOFT_LIMIT**2}
    curves = {curve: number for number, curve in enumerate(_CURVES)}
    text = _PUT * has_values + _WEIGH * has_words
    return (_SCALED + text if encoding.scales() else text.replace("nc_scaled(i, ", "(")).format(**words, **curves)


def tables(encoding: Encoding) -> dict[str, Array]:
    """The arrays that the functions read, of integers or of float64."""
    columns, (has_values, has_words) = encoding.columns, kinds_in(encoding)
    found = {"start": np.array(encoding.starts)}
    if encoding.scales():
        found |= zip(("origin", "factor", "shift"), encoding.scaling, strict=True)
    if has_values:
        counts, (least, greatest, may_lack) = Counter(each.column for each in encoding.slots), encoding.limits
        found |= {"least": least, "greatest": greatest, "may_lack": may_lack.astype(int)}
        found["names"] = np.array([len(each.values) if isinstance(each, Category) else 0 for each in columns])
        found["first_slot"] = np.cumsum([0, *(counts[index] for index in range(len(columns)))])
        found["curve"] = np.array([_CURVES.index(each.slot.curve) for each in encoding.slots], int)
        found |= {field: encoding.slot_vector(field) for field in ("fill", "center", "spread", "low", "high")}
    if has_words:
        weights = [word_weights(each) if isinstance(each, Words) else np.zeros(0) for each in columns]
        found["first_word"] = np.array(list(itertools.accumulate(map(len, weights), initial=0)))
        found["word_weight"] = np.concatenate(weights)
    return {f"nc_{name}": values for name, values in found.items()}


def fixed_steps(procedure: Procedure, encoding: Encoding) -> int:
    """Of a sequence whose length the network fixes."""
    return bound(procedure.inputs[0].storage.size)[1] // encoding.width


def described(column: Column, meaning: str | None = None) -> str:
    """For the comment on its member."""
    names = f": {remarks(column.values)}" if isinstance(column, Category) else ""
    return f'"{remark(column.name)}" is {meaning or contract(column)}{names}'
