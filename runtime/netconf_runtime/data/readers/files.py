"""Finding data files, and pairing those of features with those of labels."""

import csv
import glob
import io
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from netconf.diagnostics import Location, error, option
from netconf.files import StrPath
from netconf_runtime.data.readers.cells import listed, natural

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data", ".parquet", ".csv.gz", ".tsv.gz")


@contextmanager
def reading(path: StrPath) -> Iterator[None]:
    """Turns a failure to read `path` into a message."""
    try:
        yield
    except UnicodeDecodeError as problem:
        message = f"the file is not UTF-8 text: it holds the byte 0x{problem.object[problem.start]:02X}"
        remedy = 'save it as UTF-8 text (in Excel, "CSV UTF-8")'
        raise error("N501", message, help=remedy, location=Location(os.fspath(path))) from None
    except (OSError, EOFError, zlib.error, csv.Error) as problem:
        message = f"cannot read the file: {getattr(problem, 'strerror', None) or problem}"
        remedy = "check its name, and that it is whole and of the kind that its name says"
        raise error("N501", message, help=remedy, location=Location(os.fspath(path))) from None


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
        return [Path(name)]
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
