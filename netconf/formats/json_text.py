"""JSON: parsed with the places of its values, and printed as Jackson prints it."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from netconf.diagnostics import JsonPath, Location, NetconfError, error
from netconf.formats.limits import MAX_DEPTH, check_size
from netconf.formats.source import Parsed, Source, Spot

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]]|[^\s"{}\[\],:]+')
_SURROGATE_ALONE = re.compile("[\ud800-\udfff]")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
FENCE_REMEDY = "remove the ``` lines, which are Markdown"
# What people type that JSON lacks, by the text at which the parser stops.
_REMEDIES = {
    ("```",): FENCE_REMEDY,
    ("\xa0",): "this is a no-break space, as web pages leave: type a plain one",
    ("//", "/*", "#"): "JSON has no comments: remove this one, or write the file as YAML",
    ("'", "\u201c", "\u201d"): 'put names and strings in plain double quotes (")',
    ("True", "False", "None"): "JSON spells these words true, false and null",
    ("}", "]"): "remove the comma before this bracket, or supply the missing value",
    (",",): "remove this comma, or supply the missing value",
}


def parse(source: Source) -> Parsed:
    check_size(source.name, values=sum(map(source.text.count, ",[{")))
    repeated = False

    def build(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal repeated
        built = dict(pairs)
        repeated |= len(built) < len(pairs)
        return built

    try:
        data = json.loads(source.text, object_pairs_hook=build)
    except json.JSONDecodeError as problem:
        raise _broken(source, problem) from None
    except RecursionError:
        check_size(source.name, depth=MAX_DEPTH + 1)
        raise
    except ValueError:
        raise error(
            "N102", "a number has thousands of digits", help="shorten it", location=Location(source.name)
        ) from None
    check_size(source.name, depth=_depth(data))
    if (escape := _SURROGATE.search(source.text)) and _SURROGATE_ALONE.search(json.dumps(data, ensure_ascii=False)):
        remedy = "remove the \\u escape, or complete its pair"
        raise error("N102", "a string holds half of a character", help=remedy, location=source.location(escape.start()))
    return Parsed(data, list(_repeats(source)) if repeated else [])


def spots(source: Source) -> Iterator[Spot]:
    """The place of every value in text that parses."""
    # For each open bracket: its path, and the next index if it is a list.
    opened: list[tuple[JsonPath, int | None]] = []
    key: re.Match[str] | None = None
    for token in _TOKEN.finditer(source.text):
        if token[0] in ("}", "]"):
            opened.pop()
            continue
        path, index = opened[-1] if opened else ((), None)
        if index is not None:
            opened[-1] = path, index + 1
            path = (*path, index)
        elif key:
            path = (*path, json.loads(key[0]))
        elif opened:
            key = token
            continue
        yield Spot(path, (key or token).start(), token.start())
        key = None
        if token[0] in ("{", "["):
            opened.append((path, 0 if token[0] == "[" else None))


def _repeats(source: Source) -> Iterator[Spot]:
    seen: dict[JsonPath, int] = {}
    for spot in spots(source):
        # A key met before its parent last opened belongs to an earlier copy of that parent.
        if spot.path and seen.get(spot.path, -1) > seen[spot.path[:-1]]:
            yield spot
        seen[spot.path] = spot.key


def _depth(data: object) -> int:
    depth, level = 0, [data]
    while level := [node for node in level if isinstance(node, dict | list)]:
        depth += 1
        level = [child for node in level for child in (node.values() if isinstance(node, dict) else node)]
    return depth


def _broken(source: Source, problem: json.JSONDecodeError) -> NetconfError:
    rest = source.text[problem.pos :].strip(" \t\r\n")
    if not rest or (problem.msg.startswith("Unterminated") and "\n" not in rest):
        message, remedy = "the JSON ends too early", "the file may be cut short: restore it, or close what is open"
    else:
        message = f"broken JSON: {problem.msg[0].lower()}{problem.msg[1:].removesuffix(' at')}"
        usual = "look here and on the line before for a missing or stray comma, quote or bracket"
        remedy = next((remedy for starts, remedy in _REMEDIES.items() if rest.startswith(starts)), usual)
    return error("N102", message, help=remedy, location=source.location(problem.pos))


def java_double(number: float) -> str:
    """A finite number as Java's Double.toString gives it."""
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    mantissa, exponent = f"{Decimal(repr(number)).normalize():e}".split("e")
    return f"{mantissa if '.' in mantissa else mantissa + '.0'}E{int(exponent)}"


def scalar(value: object) -> str:
    if isinstance(value, float) and value - value == 0:
        return java_double(value)
    return json.dumps(value, ensure_ascii=False)


def dump(value: object, indent: str = "") -> str:
    """Objects take a line for each key, and lists stay on the line where they began."""
    if isinstance(value, dict):
        inner = indent + "  "
        lines = [f"{inner}{scalar(key)} : {dump(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}" if lines else "{ }"
    if isinstance(value, list):
        return "[ " + ", ".join(dump(item, indent) for item in value) + " ]" if value else "[ ]"
    return scalar(value)
