"""Arrays that are held in memory or, where they are large, in a file from which rows are read on demand."""

import math
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from netconf.diagnostics import error

Array = NDArray[Any]

STREAM_ABOVE = 256 * 2**20  # bytes of input from which data stays on disk
PIECE_BYTES = 4 * 2**20


class DiskArray:
    """A C-ordered array in an open file. Rows are read and not mapped, since mapped pages count as memory in use."""

    def __init__(self, file: IO[bytes], shape: tuple[int, ...], dtype: Any, offset: int = 0) -> None:
        self.shape, self.dtype, self.ndim = shape, np.dtype(dtype), len(shape)
        self._file, self._offset, self._lock = file, offset, threading.Lock()
        weakref.finalize(self, file.close)

    def __len__(self) -> int:
        return self.shape[0]

    def reshape(self, shape: tuple[int, ...]) -> "DiskArray":
        """In place, and with the same number of rows."""
        self.shape, self.ndim = shape, len(shape)
        return self

    def __getitem__(self, rows: slice | Array) -> Array:
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        wanted, places = np.unique(rows, return_inverse=True)
        found = np.empty((len(wanted), *self.shape[1:]), self.dtype)
        size, memory = row_bytes(self), found.reshape(-1).view(np.uint8).data
        run_starts = np.flatnonzero(np.diff(wanted, prepend=-2) != 1).tolist()
        with self._lock:
            for start, stop in zip(run_starts, [*run_starts[1:], len(wanted)], strict=False):
                self._file.seek(self._offset + int(wanted[start]) * size)
                memory[start * size : stop * size] = self._file.read((stop - start) * size)
        return found[places]


class Deferred(DiskArray):
    """An array whose rows are each made when first wanted, and then kept on disk."""

    def __init__(self, shape: tuple[int, ...], dtype: Any, make: Callable[[Array], Iterable[Array]]) -> None:
        super().__init__(_temporary_file(), shape, dtype)
        self._make, self._is_made = make, np.zeros(len(self), bool)

    def __getitem__(self, rows: slice | Array) -> Array:
        numbers = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        missing = np.unique(numbers[~self._is_made[numbers]])
        for number, row in zip(missing.tolist(), self._make(missing), strict=True):
            with self._lock:
                self._file.seek(number * row.nbytes)
                _write(row, self._file)
        self._is_made[missing] = True
        return super().__getitem__(numbers)


Store = Array | DiskArray


def row_bytes(store: Store) -> int:
    return int(math.prod(store.shape[1:]) * store.dtype.itemsize)


def spans(store: Store) -> Iterator[slice]:
    """The rows of `store`, in pieces that are small enough to work on."""
    step = max(1, PIECE_BYTES // max(row_bytes(store), 8))
    return (slice(start, start + step) for start in range(0, len(store), step))


class Spool:
    """Joins pieces, of which there is at least one, along their first axis."""

    def __init__(self, on_disk: bool) -> None:
        self._file, self._count, self._pieces = _temporary_file() if on_disk else None, 0, list[Array]()

    def add(self, piece: Array) -> None:
        self._count += len(piece)
        if self._file:
            _write(piece, self._file)
            self._pieces.clear()
        self._pieces.append(piece)

    def joined(self) -> Store:
        first = self._pieces[0]
        if self._file:
            return DiskArray(self._file, (self._count, *first.shape[1:]), first.dtype)
        return first if len(self._pieces) == 1 else np.concatenate(self._pieces)


def collect(pieces: Iterable[Array], *, on_disk: bool) -> Store:
    spool = Spool(on_disk)
    for piece in pieces:
        spool.add(piece)
    return spool.joined()


def _temporary_file() -> IO[bytes]:
    return tempfile.TemporaryFile(prefix="netconf-", buffering=0)


def _write(values: Array, file: IO[bytes]) -> None:
    try:
        values.tofile(file)
    except OSError as problem:
        remedy = "set TMPDIR to a folder with room for a binary copy of the data"
        raise error("N501", f"cannot keep the data in {tempfile.gettempdir()}: {problem}", help=remedy) from None
