"""A compiled back end on which small inputs show what large ones would."""

import numpy as np

from netconf_runtime.backend.cpu import CompiledBackend


class InParts(CompiledBackend):
    """Cuts even the least work into parts. Those that no worker takes fall to the caller."""

    def __init__(self, dtype, parts):
        super().__init__(dtype)
        self.threads = parts

    def _worth(self, work):
        return self.threads

    def empty(self, shape):
        return np.full(shape, np.nan, self.dtype)
