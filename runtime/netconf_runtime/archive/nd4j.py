"""ND4J's binary arrays, and the Java data streams that hold them.

An array is two buffers, its shape record and its values. A buffer is an allocation mode, a length, a type name and
big-endian numbers. The shape record is `[rank, *shape, *strides, type flag, element stride, order]`.
"""

import math
import struct
from typing import Any, Literal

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


class FormatError(Exception):
    """Bytes that are not what DL4J writes."""


class LaterVersion(FormatError):
    """An entry that a later netconf wrote."""


class DataInput:
    """Reads what `java.io.DataOutputStream` wrote."""

    def __init__(self, data: bytes) -> None:
        self._rest = memoryview(data)

    def _take(self, size: int) -> memoryview:
        if not 0 <= size <= len(self._rest):
            raise FormatError(f"it announces {size:,} more bytes where {len(self._rest):,} are left")
        taken, self._rest = self._rest[:size], self._rest[size:]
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
        values = np.frombuffer(self._take(length * stored.itemsize), stored)
        if name == "BFLOAT16":
            return (values.astype(np.uint32) << 16).view(np.float32)
        return values.astype(np.float32 if name == "HALF" else stored.newbyteorder("="))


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


def pack_vector(vector: NDArray[Any], header: Header, *, as_row: bool) -> bytes:
    """A flat array, with rank 1 or, `as_row`, with shape `[1, n]`."""
    name = "DOUBLE" if vector.dtype == np.float64 else "FLOAT"
    shape = [1, vector.size] if as_row else [vector.size]
    flag = TYPE_FLAGS[name] if header == "MIXED_DATA_TYPES" else 0
    record = np.array([len(shape), *shape, *[1] * len(shape), flag, 1, ord("c")])
    return _pack_buffer(record, header, "INT" if header == "JAVACPP" else "LONG") + _pack_buffer(vector, header, name)


def _pack_buffer(values: NDArray[Any], header: Header, name: str) -> bytes:
    length = pack("i" if header in SHORT_HEADERS else "q", values.size)
    return pack_text(header) + length + pack_text(name) + values.astype(TYPES[name]).tobytes()
