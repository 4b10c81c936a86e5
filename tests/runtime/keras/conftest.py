import importlib
import os

import pytest


@pytest.fixture(scope="session")
def keras():
    os.environ.setdefault("KERAS_BACKEND", "jax")
    # Each model runs a few times, so compiling it is most of the work.
    os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
    return importlib.import_module("keras")
