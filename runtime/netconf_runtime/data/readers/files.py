"""Finding and opening data files, and pairing those of features with those of labels."""

import atexit
import codecs
import csv
import functools
import glob
import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, cast

from netconf.diagnostics import Location, error, option, wording
from netconf.files import StrPath, writing
from netconf_runtime.data.readers.cells import listed, natural

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data", ".parquet", ".csv.gz", ".tsv.gz")


class StandardInput(type(Path())):  # type: ignore[misc]  # Path has subclasses only from Python 3.12
    """The path of a copy of standard input, which messages call by that name."""

    def __fspath__(self) -> str:
        return str(Path(*self.parts))

    def __str__(self) -> str:
        return "standard input"


@functools.cache
def standard_input() -> Path:
    """Standard input as a file that lasts until the program ends, since data is read more than once."""
    folder = tempfile.mkdtemp(prefix="netconf-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = Path(folder, "standard input")
    with writing(copy), copy.open("wb") as file:
        shutil.copyfileobj(sys.stdin.buffer if sys.stdin else io.BytesIO(), file)
    return cast(Path, StandardInput(copy))


def is_packed(path: Path) -> bool:
    return path.name.lower().endswith(".gz")


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """A text file, which is UTF-8 unless an `encoding` is named, and may be packed with gzip."""
    with (
        reading(path, encoding),
        (gzip.open if is_packed(path) else open)(path, "rt", encoding=_codec(encoding)) as file,
    ):
        yield file


@functools.cache
def _codec(encoding: str | None) -> str:
    try:
        "".encode(name := codecs.lookup(encoding or "utf-8").name)  # which refuses codecs that are not for text
    except (LookupError, UnicodeError):
        remedy = "give one of Python's names, such as cp1252, latin-1, utf-16 or shift_jis"
        raise error("N501", f"there is no encoding `{encoding}`", help=remedy) from None
    return "utf-8-sig" if name == "utf-8" else name


@contextmanager
def reading(path: StrPath, encoding: str | None = None) -> Iterator[None]:
    """Turns a failure to read `path` into a message."""
    try:
        yield
    except UnicodeError as problem:
        message = f"the file is not {encoding or 'UTF-8'} text"
        if isinstance(problem, UnicodeDecodeError):
            message += f": it holds the byte 0x{problem.object[problem.start]:02X}"
        usual = f"{option('encoding', 'cp1252')} for Western Windows, or {option('encoding', 'utf-16')}"
        remedy = f'name its encoding, such as {usual}; or save it as UTF-8 (in Excel, "CSV UTF-8")'
        raise error("N501", message, help=remedy, location=Location(str(path))) from None
    except (OSError, EOFError, zlib.error, csv.Error) as problem:
        message = f"cannot read the file: {getattr(problem, 'strerror', None) or problem}"
        remedy = "check its name, and that it is whole and of the kind that its name says"
        raise error("N501", message, help=remedy, location=Location(str(path))) from None


def read_bytes(path: Path, most: int = -1) -> bytes:
    try:
        with io.FileIO(path) as file:  # lighter than `Path.open`, which counts for thousands of small files
            return file.read(most)
    except OSError:
        with reading(path):
            raise


def find_files(source: StrPath | Sequence[StrPath], suffixes: tuple[str, ...] = TABLE_SUFFIXES) -> list[Path]:
    """A file, the files of a glob, or those in a folder that have one of `suffixes`; in natural order."""
    if not isinstance(source, str | os.PathLike):
        return [path for each in source for path in find_files(each, suffixes)]
    name = os.fspath(source)
    if Path(name).is_file():
        return [source if isinstance(source, Path) else Path(name)]
    if Path(name).is_dir():
        found = [each for each in _glob(f"{glob.escape(name)}/**/*") if each.lower().endswith(suffixes)]
        problem = f"the folder holds no file that ends in {', '.join(suffixes)}"
    else:
        found = _glob(name)
        problem = "data must be a file that can be read twice, not a pipe" if Path(name).exists() else "no such file"
    if not found:
        remedy = "name a file, a folder, or a pattern in quotes such as 'train/*.csv'"
        if re.fullmatch(r"-?\w+", name) and not Path(name).exists():
            remedy += f"; a column of labels goes in {option('label')}"
        if Path(name).exists() and not Path(name).is_dir():
            remedy += wording(python="", command="; --data - reads a table from standard input")
        if "%d" in name:
            remedy = f"in place of DL4J's %d, write a star, in quotes: '{name.replace('%d', '*')}'"
        raise error("N501", problem, help=remedy, location=Location(name))
    return [Path(each) for each in sorted(found, key=natural)]


def _glob(pattern: str) -> list[str]:
    return list(filter(os.path.isfile, glob.iglob(pattern, recursive=True)))  # noqa: PTH207 (may be absolute)


def short_names(paths: Sequence[Path]) -> list[str]:
    """The paths without the folder that they share."""
    names = list(map(str, paths))
    shared = os.path.commonprefix(names).rfind(os.sep) + 1  # noqa: RUF071 (cut at a separator)
    return [name[shared:] for name in names]


def stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def pair_by_name(features: Sequence[Path], labels: Sequence[Path]) -> list[Path]:
    """The label file of each feature file: that of the same name or, where no names agree, of the same numbers."""
    keys = [[stem(name) for name in short_names(paths)] for paths in (features, labels)]
    if set(keys[0]).isdisjoint(keys[1]):
        keys = [[" ".join(re.findall(r"\d+", name)) for name in names] for names in keys]
    for paths, own, others, lacking in ((features, keys[0], keys[1], "label"), (labels, keys[1], keys[0], "feature")):
        own_counts, other_counts = Counter(own), Counter(others)
        if alone := [path for path, key in zip(paths, own, strict=True) if own_counts[key] * other_counts[key] != 1]:
            raise error(
                "N507",
                f"no one {lacking} file goes with {listed((path.name for path in alone), 5)}",
                notes=[f"there are {len(features):,} feature files and {len(labels):,} label files"],
                help="give each pair one name in two folders, such as features/7.csv and labels/7.csv",
                location=Location(str(alone[0])),
            )
    by_key = dict(zip(keys[1], labels, strict=True))
    return [by_key[key] for key in keys[0]]
