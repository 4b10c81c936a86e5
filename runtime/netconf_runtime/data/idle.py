"""Refusing an option that has no effect on the data, since its user expects one."""

from netconf.diagnostics import Diagnostic, option, raise_errors
from netconf_runtime.data.dataset import DataSet
from netconf_runtime.data.options import DataOptions

_SEQUENCES = {"files", "rows", "groups"}
_SERIES = {"windows", "horizons"}
_TABLES = {"table", "pixels", *_SEQUENCES, *_SERIES}
# The kinds of data on which each option works. Those that are not listed work on all.
_USES = {
    **dict.fromkeys(("label", "features", "ignore", "categorical", "sequence_id", "order_by"), _TABLES),
    **dict.fromkeys(("header", "decimal_comma", "day_first", "carry", "columns", "datavec"), _TABLES),
    "sample_weight": _TABLES - {"rows", "horizons"},
    **dict.fromkeys(("ahead", "every", "seasons"), _SERIES),
    "known_ahead": {"horizons"},
    "encoding": {*_TABLES, "text"},
    "window": {"windows", "text"},
    "per_sequence": {*_SEQUENCES, "windows", "arrays", "images", "idx"},
    "align": _SEQUENCES,
    "channels_last": {"arrays", "pixels", "images", "idx"},
    "characters": {"text"},
    "picture_size": {"images", "idx", "pixels"},
    "pixel_scale": {"images", "idx", "pixels"},
    "channel_order": {"images"},
    "resizing": {"images"},
}
_DESCRIBED = {
    "table": "a table of examples",
    "pixels": "a table of pictures",
    "windows": "a series",
    "horizons": "a forecast",
    "idx": "IDX files",
}


def refuse_idle(data: DataSet, given: DataOptions, *, has_labels: bool) -> None:
    kind: str = data.metadata.layout.kind if data.metadata.layout else ""
    if kind == "table" and data.metadata.picture:
        kind = "pixels"
    elif kind == "images" and data.names is None:
        kind = "idx"
    fields = given.__pydantic_fields__
    idle = [name for name, uses in _USES.items() if kind not in uses and getattr(given, name) != fields[name].default]
    idle += ["labels"] * (has_labels and kind in ("text", "images"))
    described = "sequences" if kind in _SEQUENCES else _DESCRIBED.get(kind, kind)
    raise_errors(
        [
            Diagnostic("N512", "error", f"{option(name)} has no effect on {described}", help="leave it out")
            for name in idle
        ]
    )
