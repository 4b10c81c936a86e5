"""A formula's program as statements on one row."""

from collections.abc import Sequence

from netconf_runtime.export.source.code import Body, literal
from netconf_runtime.formulas.expression import Level
from netconf_runtime.formulas.program import Program

FUNCTIONS = "absolute", "exp", "expm1", "log", "log1p", "sqrt", "tanh", "maximum", "minimum"
"""Each language defines these, with the prefix `nc_`."""
_TEMPLATES = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "where": "{} ? {} : {}",
}
_CONDITIONS = {"less": "({} < {})", "equal": "({} == {})"}
_REDUCTIONS = {"row_sum": ("0.0f", "{0} += {1};"), "row_max": ("-INFINITY", "{0} = nc_maximum({1}, {0});")}


def write_row(body: Body, program: Program, width: int, arrays: Sequence[str], targets: Sequence[str]) -> None:
    """`arrays` and `targets` are expressions of `j`, the place in the row. All are read before any is written."""
    row = _RowWriter(body, program, width, arrays)
    for place, instruction in enumerate(program.instructions):
        if instruction.level is not Level.ELEMENT:
            row.value(place, row.outside)
    with body.loop("j", width):
        known = dict(row.outside)
        results = [row.value(output.instruction, known) for output in program.outputs]
        for target, result in zip(targets, results, strict=True):
            body.line(f"{target} = {result};")


class _RowWriter:
    def __init__(self, body: Body, program: Program, width: int, arrays: Sequence[str]) -> None:
        self._body, self._program, self._width, self._arrays = body, program, width, arrays
        self.outside: dict[int, str] = {}
        """What is the same along the row. Anything else is worked out afresh in each loop that needs it."""

    def value(self, place: int, known: dict[int, str]) -> str:
        if place not in known:
            known[place] = self._computed(place, known)
        return known[place]

    def _computed(self, place: int, known: dict[int, str]) -> str:
        op, places, _, value = self._program.instructions[place]
        name = f"v{place}"
        if op in ("constant", "width"):
            text = literal(value if op == "constant" else self._width)
            return f"({text})" if text.startswith("-") else text
        if op in _REDUCTIONS:
            start, update = _REDUCTIONS[op]
            self._body.line(f"float {name} = {start};")
            with self._body.loop("j", self._width):
                self._body.line(update.format(name, self.value(places[0], dict(known))))
            return name
        args = [self.value(each, known) for each in places]
        if op in _CONDITIONS:
            return _CONDITIONS[op].format(*args)
        if op == "array":
            text = self._arrays[int(value)]
        else:
            text = f"nc_{op}({', '.join(args)})" if op in FUNCTIONS else _TEMPLATES[op].format(*args)
        self._body.line(f"float {name} = {text};")
        return name
