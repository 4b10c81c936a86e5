"""A network's vector of parameters, and knowing when it has changed."""

import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Weights:
    """Whoever writes to `values` calls `mark_changed` afterwards. Users write through `lend`, and need not."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = values
        self._version = object()
        self._loans: list[None] = []
        self._seen = bytearray()

    def mark_changed(self) -> None:
        self._version = object()

    def lend(self) -> NDArray[Any]:
        """A view of the values on the host. They may change at any time, until it and all views of it are gone."""
        view = np.frombuffer(self.values.data, self.values.dtype)
        self._loans.append(None)
        weakref.finalize(view.base, self._end_loan).atexit = False
        return view

    def version(self) -> object:
        """The same object for as long as the values stay the same. During a loan, this compares them with a copy."""
        if self._loans and self._seen != self.values.data:
            self._seen = bytearray(self.values.data)
            self.mark_changed()
        return self._version

    def _end_loan(self) -> None:
        self.mark_changed()
        self._seen = bytearray()
        self._loans.pop()
