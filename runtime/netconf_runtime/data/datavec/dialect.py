"""How DataVec's JSON names classes and values, and the few patterns that netconf both writes and recognises."""

import base64
from typing import Any

from netconf_runtime.data.readers.cells import MISSING

Json = dict[str, Any]
Value = str | int | float  # DataVec's Text, IntWritable and DoubleWritable

IS_MISSING = rf"(?i)\s*({'|'.join(sorted(MISSING)).replace('?', '[?]')})\s*"
# They read a name as netconf does: without the blanks round it, and 3.0 as 3.
TIDYING = {r"^\s+|\s+$": ""}, {r"^(-?\d+)\.0*$": "$1"}


def class_and_fields(node: Json) -> tuple[str, Json]:
    """Up to 1.0.0-alpha an object is wrapped in its short name. Later ones have `@class`."""
    if "@class" not in node:
        ((name, fields),) = node.items()
        return name, fields
    package, _, name = node["@class"].rpartition(".")
    return name if package.startswith("org.datavec.api.") else node["@class"], node


def tagged(path: str, **fields: Any) -> Json:
    return {"@class": f"org.datavec.api.transform.{path}", **fields}


def from_writable(node: Json) -> Value:
    name, fields = class_and_fields(node)
    if name == "Text":
        return base64.b64decode(fields["bytes"])[: fields["length"]].decode()
    return (float if name in ("DoubleWritable", "FloatWritable") else int)(fields["value"])


def double_writable(value: float) -> Json:
    return {"@class": "org.datavec.api.writable.DoubleWritable", "value": value}
