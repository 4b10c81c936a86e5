"""ND4J's binary arrays, and the Java data streams that hold them.

An array is two buffers, its shape record and its values. A buffer is an allocation mode, a length, a type name and
big-endian numbers. The shape record is `[rank, *shape, *strides, type flag, element stride, order]`.
"""

import io
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray

Header = Literal["JAVACPP", "LONG_SHAPE", "MIXED_DATA_TYPES"]

SHORT_HEADERS = ("DIRECT", "HEAP", "JAVACPP")  # up to 1.0.0-beta, with 32-bit lengths
LONG_HEADERS = ("LONG_SHAPE", "MIXED_DATA_TYPES")
TYPES = {
    "BOOL": "u1",
    "BYTE": "i1",
    "UBYTE": "u1",
    "SHORT": ">i2",
    "INT": ">i4",
    "LONG": ">i8",
    "HALF": ">f2",
    "BFLOAT16": ">u2",
    "FLOAT": ">f4",
    "DOUBLE": ">f8",
}
TYPE_FLAGS = {"FLOAT": 8192, "DOUBLE": 16384}
_PIECE = 2**17  # values that change their byte order at once, so that no second copy of an array is needed


class FormatError(Exception):
    """Bytes that are not what DL4J writes."""


class LaterVersion(FormatError):
    """An entry that a later netconf wrote."""


class DataInput:
    """Reads what `java.io.DataOutputStream` wrote."""

    def __init__(self, source: bytes | IO[bytes], size: int = 0) -> None:
        """A file is read no further than `size` bytes."""
        self._file, self._left = (io.BytesIO(source), len(source)) if isinstance(source, bytes) else (source, size)

    def _require(self, size: int) -> None:
        if not 0 <= size <= self._left:
            raise FormatError(f"it announces {size:,} more bytes where {self._left:,} are left")

    def _take(self, size: int) -> bytes:
        self._require(size)
        if len(taken := self._file.read(size)) < size:
            raise FormatError("it is cut short")
        self._left -= size
        return taken

    def values(self, layout: str) -> tuple[Any, ...]:
        """The next values, described as for `struct`."""
        return struct.unpack(f">{layout}", self._take(struct.calcsize(f">{layout}")))

    def integer(self) -> int:
        return int(self.values("i")[0])

    def text(self) -> str:
        return str(self._take(*self.values("H")), "ascii", "replace")

    def array(self, kinds: str = "f") -> NDArray[Any]:
        """The next array, of one of NumPy's `kinds`. Half precision is widened to float32, which loses nothing."""
        record, values = self._buffer(), self._buffer()
        if record.dtype.kind != "i" or len(record) < 4 or len(record) < 2 * int(record[0]) + 4:
            raise FormatError("its shape record is damaged")
        shape = record[1 : 1 + record[0]].tolist()
        if math.prod(shape) != len(values) or min(shape, default=0) < 0 or values.dtype.kind not in kinds:
            raise FormatError(f"its {len(values):,} values of type {values.dtype} are no array of shape {shape}")
        return _strided(values, shape, record[1 + len(shape) : 1 + 2 * len(shape)].tolist())

    def _buffer(self) -> NDArray[Any]:
        header = self.text()
        if header not in SHORT_HEADERS + LONG_HEADERS:
            raise FormatError("it does not start as an ND4J array does")
        (length,) = self.values("i" if header in SHORT_HEADERS else "q")
        name = self.text()
        if name not in TYPES:
            raise FormatError(f"it holds values of type {name[:20]!r}")
        stored = np.dtype(TYPES[name])
        self._require(length * stored.itemsize)
        values = np.empty(length, np.float32 if name in ("HALF", "BFLOAT16") else stored.newbyteorder("="))
        for piece in _pieces(values):
            found = np.frombuffer(self._take(piece.size * stored.itemsize), stored)
            piece[:] = (found.astype(np.uint32) << 16).view(np.float32) if name == "BFLOAT16" else found
        return values


def _pieces(vector: NDArray[Any]) -> Iterator[NDArray[Any]]:
    return (vector[start : start + _PIECE] for start in range(0, vector.size, _PIECE))


def _strided(values: NDArray[Any], shape: list[int], strides: list[int]) -> NDArray[Any]:
    """The strides decide, and not the order: ND4J writes a permuted array as it lies in memory."""
    outermost_first = sorted(range(len(shape)), key=lambda axis: -strides[axis])
    array = values.reshape([shape[axis] for axis in outermost_first]).transpose(np.argsort(outermost_first))
    steps = zip(shape, strides, array.strides, strict=True)
    if values.size > max(shape, default=1) and any(n > 1 and got != step * array.itemsize for n, step, got in steps):
        raise FormatError(f"its strides {strides} do not fit its shape {shape}")
    return array


def pack(layout: str, *values: float) -> bytes:
    return struct.pack(f">{layout}", *values)


def pack_text(text: str) -> bytes:
    return pack("H", len(text)) + text.encode("ascii")


@dataclass(frozen=True, eq=False)
class PackedVector:
    """The bytes of a flat array, piece by piece. It has rank 1 or, `as_row`, the shape `[1, n]`."""

    vector: NDArray[Any]
    header: Header
    as_row: bool

    def __len__(self) -> int:
        return len(self._opening()) + self.vector.size * np.dtype(TYPES[self._type]).itemsize

    def __iter__(self) -> Iterator[bytes]:
        yield self._opening()
        yield from (piece.astype(TYPES[self._type]).tobytes() for piece in _pieces(self.vector.reshape(-1)))

    @property
    def _type(self) -> str:
        return "DOUBLE" if self.vector.dtype == np.float64 else "FLOAT"

    def _opening(self) -> bytes:
        """All that comes before the values."""
        size, integer = self.vector.size, "INT" if self.header == "JAVACPP" else "LONG"
        shape = [1, size] if self.as_row else [size]
        flag = TYPE_FLAGS[self._type] if self.header == "MIXED_DATA_TYPES" else 0
        record = np.array([len(shape), *shape, *[1] * len(shape), flag, 1, ord("c")], TYPES[integer])
        return self._announce(record.size, integer) + record.tobytes() + self._announce(size, self._type)

    def _announce(self, length: int, name: str) -> bytes:
        return pack_text(self.header) + pack("i" if self.header in SHORT_HEADERS else "q", length) + pack_text(name)


def pack_vector(vector: NDArray[Any], header: Header, *, as_row: bool) -> bytes:
    return b"".join(PackedVector(vector, header, as_row))
