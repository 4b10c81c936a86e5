"""Files that get named by mistake. Where one cannot be read, the message says what it is and what to do with it."""

import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from netconf.diagnostics import Location, NetconfError, error, option, wording
from netconf.files import StrPath

_HEAD_BYTES = 256
_ND4J = rb"\x00[\x04-\x10](?:DIRECT|HEAP|JAVACPP|LONG_SHAPE|MIXED_DATA_TYPES)"
_IMPORT = "convert it first: `netconf import FILE -o model.zip`"


class Kind(NamedTuple):
    what: str
    remedy: str  # with the places for a {model}, {data} and {normalizer} left open
    head: bytes | None = None  # a pattern for its first bytes
    entry: str | None = None  # or, for a zip, one for the name of an entry


KERAS_ZIP = Kind("is a Keras model", _IMPORT, entry=r"model\.weights\.h5")
HDF5 = Kind("is HDF5, as Keras saves its models", _IMPORT, rb"\x89HDF")
KERAS = KERAS_ZIP, HDF5
ONNX = Kind("is an ONNX model", _IMPORT, rb"\x08[\x03-\x1f]\x12")  # its version, and then the name of its producer
DL4J_MODEL = Kind("is a DL4J model", "it goes {model}, and data in {data}", entry="coefficients.bin")
NUMPY = Kind("holds NumPy's arrays", "data goes in {data}", rb"\x93NUMPY", r".*\.npy")
EMPTY = Kind(
    "is empty", "save or copy it again; `netconf init` prints a network to start from", rb"(\xef\xbb\xbf)?\s*\Z"
)
ND4J_NORMALIZER = Kind("is a normalizer of ND4J", "it goes in {normalizer}, beside its model", rb"\x00\x0aNORMALIZER")
ND4J_ARRAY = Kind(
    "is a binary array of ND4J", "data goes in {data}; for weights, save the whole model with ModelSerializer", _ND4J
)
# After a byte of flags, or a MultiDataSet's counts.
ND4J_DATA_SET = Kind("is a binary DataSet of ND4J", "data goes in {data}", rb"(?s)(.|\x00.{15,63}?)" + _ND4J)
_KINDS = (
    *KERAS,
    ONNX,
    DL4J_MODEL,
    NUMPY,
    EMPTY,
    Kind(
        "is a Git LFS pointer, which stands in for the real one",
        "fetch that with `git lfs pull`",
        rb"version https://git-lfs\.",
    ),
    Kind(
        "is a web page",
        "download the file itself, and not the page that shows it; on GitHub, that is the button Raw",
        rb"(?i)\s*<(!doctype html|html)",
    ),
    Kind(
        "holds JSON that was encoded a second time, as one string",
        "write the text of `to_json()` to the file as it is, without `json.dump`",
        rb'\s*"\{(\\[nr]|\s)*\\"',
    ),
    ND4J_NORMALIZER,
    ND4J_ARRAY,
    ND4J_DATA_SET,
    Kind(
        "is a serialized Java object, which netconf never reads",
        "in Java, save a model with ModelSerializer, or data as CSV",
        rb"\xac\xed\x00\x05",
    ),
    Kind("is a PyTorch file", "write it with `torch.onnx.export`, and import the .onnx file", entry=r".*/data\.pkl"),
)


@contextmanager
def naming_the_kind(paths: Iterable[StrPath], wanted: Iterable[Kind] = ()) -> Iterator[None]:
    """Puts the true cause into an error about the files, if one is of a known kind that is not `wanted` here."""
    try:
        yield
    except NetconfError as problem:
        for path in paths:
            if (kind := kind_of(Path(os.fspath(path)))) and kind not in wanted:
                code, location = problem.diagnostics[0].code, Location(str(path))
                model = wording(python="in `Network.load`", command="right after the command's name")
                remedy = kind.remedy.format(model=model, data=option("data"), normalizer=option("normalizer"))
                raise error(code, f"the file {kind.what}", help=remedy, location=location) from None
        raise


def kind_of(path: Path) -> Kind | None:
    try:
        if not path.is_file():  # a pipe cannot be read again
            return None
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            names = zipfile.ZipFile(file).namelist() if head.startswith(b"PK") else []
    except (OSError, zipfile.BadZipFile, ValueError, NotImplementedError):
        return None
    if head.isspace() and len(head) == _HEAD_BYTES:  # more may follow
        return None
    for kind in _KINDS:
        if kind.head and re.match(kind.head, head):
            return kind
        if kind.entry and any(re.fullmatch(kind.entry, name) for name in names):
            return kind
    return None
