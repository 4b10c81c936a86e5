"""YAML, in which Jackson writes an object's class as a tag.

Data is built straight from the parser's events. That gives places and repeated keys, counts aliases at their full
size, and reads `1e-3` as a number, none of which PyYAML's loader does.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from netconf.diagnostics import JsonPath, NetconfError, error
from netconf.formats import json_text
from netconf.formats.limits import MAX_DEPTH, check_size
from netconf.formats.source import Parsed, Source, Spot

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS = {"": None, "~": None, "null": None, ".inf": float("inf"), "-.inf": -float("inf"), ".nan": float("nan")}
_WORDS |= dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_BARE_KEY = re.compile(r"[A-Za-z_][\w./-]*", re.ASCII)
_BARE_TAG = re.compile(r"[\w.$]+\.[\w$]+", re.ASCII)
_REMEDIES = {
    "\t": "YAML allows no tabs here: use spaces",
    "\xa0": "there is a no-break space here or on the line before, as web pages leave: type a plain one",
    "```": json_text.FENCE_REMEDY,
}
_DISTRIBUTIONS = "org.deeplearning4j.nn.conf.distribution."


class _Anchored(NamedTuple):
    data: Any
    values: int
    depth: int


class _Builder:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.events: Iterator[Any] = yaml.parse(source.text, Loader=_LOADER)
        self.anchors: dict[str, _Anchored] = {}
        self.spots: list[Spot] = []
        self.repeats: list[Spot] = []
        self.values = self.deepest = 0

    def document(self) -> Any:
        documents = [self.node(event, (), event) for event in self.events if isinstance(event, yaml.NodeEvent)]
        filled = [document for document in documents if document is not None]
        if len(filled) > 1:
            raise _broken(self.source, 0, "the file holds several documents", "keep one configuration in a file")
        return filled[0] if filled else None

    def node(self, event: Any, path: JsonPath, key: Any) -> Any:
        self.spots.append(Spot(path, key.start_mark.index, event.start_mark.index))
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, path)
        values, deepest, self.deepest = self.values, self.deepest, 0
        self.count(1, len(path))
        if isinstance(event, yaml.ScalarEvent):
            data = _plain(event.value) if event.implicit[0] else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            data = [self.node(item, (*path, index), item) for index, item in enumerate(self.children())]
        else:
            data = _tagged(event.tag, self.mapping(path))
        if event.anchor:
            self.anchors[event.anchor] = _Anchored(data, self.values - values, self.deepest - len(path))
        self.deepest = max(self.deepest, deepest)
        return data

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def mapping(self, path: JsonPath) -> dict[str, Any]:
        data: dict[str, Any] = {}
        merged: Any = None
        for key in self.children():
            if not isinstance(key, yaml.ScalarEvent):
                raise _broken(self.source, key.start_mark.index, "a key is not a name", "write `name: value` here")
            place = (*path, key.value)
            if key.value in data:
                self.repeats.append(Spot(place, key.start_mark.index, key.start_mark.index))  # type: ignore[union-attr]
            data[key.value] = self.node(next(self.events), place, key)
            if key.value == "<<" and key.implicit[0]:  # in quotes, it is a key like any other
                merged = data[key.value]
        bases = merged if isinstance(merged, list) else [merged]
        if all(isinstance(base, dict) for base in bases):
            del data["<<"]
            for base in bases:
                data.update({key: value for key, value in base.items() if key not in data})
        return data

    def alias(self, event: Any, path: JsonPath) -> Any:
        if event.anchor not in self.anchors:
            message = f"no anchor `&{event.anchor}` ends before this alias"
            raise _broken(self.source, event.start_mark.index, message, "define it first, or put the text in quotes")
        anchored = self.anchors[event.anchor]
        self.count(anchored.values, len(path) + anchored.depth)
        return anchored.data

    def count(self, values: int, depth: int) -> None:
        self.values += values
        self.deepest = max(self.deepest, depth)
        check_size(self.source.name, self.values, depth)


def parse(source: Source) -> Parsed:
    builder = _Builder(source)
    try:
        return Parsed(builder.document(), builder.repeats)
    except yaml.MarkedYAMLError as problem:
        if "nesting depth" in str(problem.problem):  # libyaml reads ahead, and has a limit of its own
            check_size(source.name, depth=MAX_DEPTH + 1)
        offset = problem.problem_mark.index if problem.problem_mark else 0
        remedy = _remedy(source.text, offset)
        raise _broken(source, offset, " ".join(filter(None, (problem.problem, problem.context))), remedy) from None
    except (yaml.YAMLError, UnicodeError):
        raise _broken(source, 0, "the file is not plain text", "name a configuration or a model zip") from None


def spots(source: Source) -> list[Spot]:
    """The place of every value in text that parses."""
    builder = _Builder(source)
    builder.document()
    return builder.spots


def _plain(text: str) -> object:
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else _WORDS.get(text.lower(), text)


def _tagged(tag: str | None, fields: dict[str, Any]) -> dict[str, Any]:
    """The object as Jackson writes it in JSON, where a short name wraps the fields."""
    if not tag or tag.startswith("tag:yaml.org"):
        return fields
    name = tag.lstrip("!")
    if "." not in name:
        return {name: fields}
    return {"type" if name.startswith(_DISTRIBUTIONS) else "@class": name, **fields}


def _remedy(text: str, offset: int) -> str:
    """Advice for a syntax error, chosen by the line at which the parser stopped and the one before."""
    nearby = "\n".join(text[:offset].rsplit("\n", 2)[-2:]) + text[offset:].partition("\n")[0]
    usual = "look here and on the line before: indent evenly, close quotes and brackets, put a space after `:`"
    return next((remedy for mark, remedy in _REMEDIES.items() if mark in nearby), usual)


def _broken(source: Source, offset: int, problem: str, remedy: str) -> NetconfError:
    return error("N102", f"broken YAML: {problem}", help=remedy, location=source.location(offset))


def dump(data: dict[str, Any]) -> str:
    """Block style as Jackson writes it, with strings in quotes and lists level with their key."""
    return "\n".join(["---", *_entries(data, ""), ""])


def _entries(fields: dict[str, Any], parent: str) -> Iterator[str]:
    for key, value in fields.items():
        head, body = _node(value, key)
        yield f"{_key(key, parent)}: {head}".rstrip()
        yield from body if isinstance(value, list) else (f"  {line}" for line in body)


def _node(value: Any, key: str) -> tuple[str, list[str]]:
    """What follows the key or dash on its line, and the lines below."""
    if isinstance(value, dict):
        tag, fields = _untagged(value, key)
        return (tag, list(_entries(fields, key))) if fields else (f"{tag} {{}}".lstrip(), [])
    if value in ("NaN", "Infinity", "-Infinity"):
        return value, []
    if not isinstance(value, list):
        return _quoted(value) if isinstance(value, str) else json_text.scalar(value), []
    lines = []
    for item in value:
        head, body = _node(item, "")
        first, *rest = [head, *body] if head else body
        lines += [f"- {first}", *(f"  {line}" for line in rest)]
    return "" if lines else "[]", lines


def _untagged(fields: dict[str, Any], key: str) -> tuple[str, dict[str, Any]]:
    if key == "stepFunction" and len(fields) == 1 and not any(fields.values()):
        return f"!<{next(iter(fields))}>", {}
    tag_key = "type" if str(fields.get("type")).startswith(_DISTRIBUTIONS) else "@class"
    tag = fields.get(tag_key)
    if not (isinstance(tag, str) and _BARE_TAG.fullmatch(tag)):
        return "", fields
    return f"!<{tag}>", {name: value for name, value in fields.items() if name != tag_key}


def _key(key: str, parent: str) -> str:
    if parent in ("values", "inputPreProcessors") and _INTEGER.fullmatch(key):
        return key
    return key if _BARE_KEY.fullmatch(key) and key.lower() not in (*_WORDS, "y", "n") else _quoted(key)


def _quoted(text: str) -> str:
    if text.isascii() and text.isprintable():
        return json_text.scalar(text)
    return yaml.dump(text, default_style='"', allow_unicode=True, width=float("inf")).rstrip("\n")
