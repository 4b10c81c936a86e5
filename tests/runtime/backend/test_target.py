"""The kernels' own target leaves numba as it was for the user's functions."""

import gc

import numba
import numpy as np
import pytest

from netconf_runtime.backend.cpu.jit import compile_function
from netconf_runtime.backend.cpu.jobs import compile_kernel


def _least(a, b):
    return min(a, b)


def _most(a, b):
    return max(a, b)


def _nothing(part, parts, array, numbers):
    pass


@pytest.mark.slow
def test_kernels_and_the_users_functions_compile_in_any_order(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    for kind in numba.int64, numba.float64:
        assert compile_function(_least, (kind, kind)).entry_point(4, 3) == 3
        assert numba.njit(lambda a, b: np.sort(np.array([b, min(a, b)])))(kind(3), kind(4)).tolist() == [3, 4]
    assert gc.isenabled()


@pytest.mark.slow
@pytest.mark.parametrize(("switch", "kind"), [("DISABLE_JIT", numba.int16), ("DEBUGINFO_DEFAULT", numba.int32)])
def test_kernels_compile_while_the_user_debugs(monkeypatch, tmp_path, switch, kind):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, switch, 1)
    assert compile_function(_most, (kind, kind)).entry_point(3, 4) == 4
    assert getattr(numba.config, switch) == 1


def test_a_job_refuses_operands_of_other_types():
    array = np.zeros(2, np.float32)
    job_for = compile_kernel(_nothing, (array, (1, 2)))
    assert job_for(1, (array, (3, 4)))[-2:].tolist() == [3, 4]
    for operands in (array,), (array, (1,)), (1, (1, 2)), (array.astype(float), (1, 2)), (array, (None, 2)):
        with pytest.raises(TypeError, match="compiled for other operands"):
            job_for(1, operands)
