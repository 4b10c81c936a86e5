"""The text of a configuration, from a file or a model zip."""

import json
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, BinaryIO, Literal, NamedTuple

from netconf.diagnostics import JsonPath, Location, NetconfError, error
from netconf.files import StrPath
from netconf.formats.limits import MAX_BYTES as MAX_BYTES
from netconf.formats.limits import check_length
from netconf.shapes import InputType

Syntax = Literal["json", "yaml"]
SUFFIXES: dict[str, Syntax] = {".json": "json", ".yaml": "yaml", ".yml": "yaml"}
LANGUAGES = {".java": "Java", ".kt": "Kotlin", ".kts": "Kotlin", ".scala": "Scala", ".groovy": "Groovy"}

ENTRY = "configuration.json"
_OWN_ENTRY = "netconf.json"
TRAINED = "netconf-trained-"
_EXCERPT_REACH = 50
_ARRAY_TYPE = re.compile(rb"\x00(?:\x06(DOUBLE)|\x05(FLOAT)|\x04(HALF))")


class Spot(NamedTuple):
    """Where a value and its key begin in the text."""

    path: JsonPath
    key: int
    value: int


class Parsed(NamedTuple):
    data: Any
    # The second and later appearances of a key in one object.
    repeats: list[Spot]


@dataclass(frozen=True)
class Choices:
    """What Java source may leave open. Other files have no use for these."""

    # Values that the source does not state, by name. A string is read as Java: "0.01", "{64, 32}", "RELU".
    define: Mapping[str, object] = field(default_factory=dict)
    # One of several networks: its number from 1, or the name of the method that builds it.
    network: int | str | None = None
    # Gives the type of the data's input and its number of outputs. It is called only if a size is unknown.
    sizes: Callable[[], tuple[InputType | None, int | None]] | None = None


@dataclass(frozen=True)
class Source:
    name: str
    text: str = field(repr=False)
    # The type of a zip's parameters, which old configurations do not state.
    data_type: str | None = None
    # The zip's netconf.json, which has the types of the inputs and the recipe.
    own_entry: dict[str, Any] = field(default_factory=dict, repr=False)
    # Whether it is in a model zip that netconf did not write.
    saved_by_dl4j: bool = False

    @property
    def syntax(self) -> Syntax:
        return syntax_of(self.name) or ("json" if self.text.lstrip().startswith(("{", "[")) else "yaml")

    def location(self, offset: int) -> Location:
        start = self.text.rfind("\n", 0, offset) + 1
        before = self.text[max(start, offset - _EXCERPT_REACH) : offset].lstrip()
        after = self.text[offset : offset + _EXCERPT_REACH].partition("\n")[0].rstrip()
        shown = "".join(letter if letter.isprintable() else " " for letter in before + after)
        excerpt = (shown, " " * len(before) + "^") if shown else ()
        return Location(self.name, self.text.count("\n", 0, offset) + 1, offset - start + 1, excerpt)


def syntax_of(path: StrPath) -> Syntax | None:
    return SUFFIXES.get(PurePath(path).suffix.lower())


def is_code(path: StrPath) -> bool:
    """Whether the name is that of a source file in one of the JVM's languages."""
    return PurePath(path).suffix.lower() in LANGUAGES


def from_text(text: str | bytes, name: str) -> Source:
    check_length(text, name)
    if isinstance(text, str):
        return Source(name, text.removeprefix("\ufeff"))
    try:  # source code is often in its author's character set, which only its comments reveal
        return Source(name, text.decode(json.detect_encoding(text), "replace" if is_code(name) else "strict"))
    except UnicodeDecodeError as problem:
        raise error(
            "N102",
            "the file is neither a model zip nor UTF-8 text",
            help="name a JSON or YAML configuration saved as UTF-8, or a model zip",
            location=Location(name, text.count(b"\n", 0, problem.start) + 1),
        ) from None


def from_file(path: StrPath) -> Source:
    name = os.fspath(path)
    try:
        with Path(path).open("rb") as file:
            if _opens_like_zip(file.peek(4)):
                return from_zip(file, name)
            return from_text(file.read(MAX_BYTES + 1), name)
    except OSError as problem:
        raise error(
            "N101",
            f"cannot read the file: {problem.strerror}",
            help="check the name: it should be a JSON or YAML configuration, or a model zip",
            location=Location(name),
        ) from None


def is_model(path: StrPath) -> bool:
    """Whether the file is a zip, under whatever name. A file that cannot be read is not."""
    try:
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            return _opens_like_zip(file.read(4))
    except OSError:
        return False


def _opens_like_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def from_zip(file: BinaryIO, name: str) -> Source:
    try:
        with zipfile.ZipFile(file) as archive:
            if ENTRY not in archive.namelist():
                remedy = f"name a zip that DL4J or netconf saved; {ENTRY} must be at its top, in no folder"
                raise error("N108", f"the zip has no {ENTRY}", help=remedy, location=Location(name))
            entry = trained_folder(archive) + ENTRY
            text = _start_of(archive, entry, MAX_BYTES + 1)
            header, own = _start_of(archive, "coefficients.bin", 256), _start_of(archive, _OWN_ENTRY, MAX_BYTES)
    except NetconfError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as problem:
        raise error(
            "N108",
            "the zip is damaged or cut short",
            notes=[str(problem)] if str(problem) else [],
            help="copy or download it again, or save the model again",
            location=Location(name),
        ) from None
    check_length(text, name)
    found = _ARRAY_TYPE.search(header)
    # DL4J writes in its machine's character set, which only a layer's name can reveal.
    decoded = text.decode("utf-8-sig", errors="replace")
    data_type = found[found.lastindex or 0].decode() if found else None
    return Source(f"{name}/{entry}", decoded, data_type, _as_object(own), saved_by_dl4j=not own)


def trained_folder(archive: zipfile.ZipFile) -> str:
    """Where the zip keeps the network as it was trained, if DL4J's entries hold another form of it; else "".

    The name holds the checksums of those entries, so that the folder no longer counts once they are replaced.
    """
    found = (archive.NameToInfo.get(entry) for entry in (ENTRY, "coefficients.bin"))
    folder = trained_folder_name(*(entry.CRC for entry in found if entry))
    return folder if folder + ENTRY in archive.NameToInfo else ""


def trained_folder_name(*checksums: int) -> str:
    return f"{TRAINED}{''.join(f'{checksum:08x}' for checksum in checksums)}/"


def _as_object(own_entry: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(own_entry))
    except (ValueError, TypeError, RecursionError):  # damage is reported where the model is loaded
        return {}


def _start_of(archive: zipfile.ZipFile, entry: str, length: int) -> bytes:
    if entry not in archive.namelist():
        return b""
    # zipfile cannot bound what the other methods unpack, and Java reads none of them.
    if archive.getinfo(entry).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(f"{entry} is compressed by a method other than deflate")
    with archive.open(entry) as stream:
        return stream.read(length)
