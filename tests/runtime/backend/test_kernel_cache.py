"""Whatever happens to the cache of compiled kernels costs only a compilation."""

import errno
import os

import numba
import pytest

from netconf_runtime.backend.cpu.jit import compile_function

DAMAGE = {
    "empty": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "hole": lambda data: data[: len(data) // 3].ljust(len(data) // 2, b"\0") + data[len(data) // 2 :],
    "one bit": lambda data: data[:-1000] + bytes([data[-1000:][0] ^ 1]) + data[-1000:][1:],
}


def _doubled(x):
    return 2 * x


@pytest.fixture
def compiles(monkeypatch, tmp_path):
    """Asks for a function, checks that it works, and says whether the compiler had to run."""

    def ask(kind=numba.int64):
        result = compile_function(_doubled, (kind,))
        assert repr(result.entry_point(21)) == repr(kind.cast_python_value(42).item())
        return result.metadata is not None  # what comes from the disk has none

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return ask


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_entry_is_replaced(suffix, damage, compiles, tmp_path):
    assert [compiles(), compiles()] == [True, False]
    (entry,) = tmp_path.glob(f"*/*.{suffix}")
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_one_kernel_never_passes_for_another(compiles, tmp_path):
    assert [compiles(), compiles(numba.float64)] == [True, True]
    first, second = tmp_path.glob("*/*.nbc")
    first.write_bytes(second.read_bytes())
    assert compiles() + compiles(numba.float64) == 1


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_entry_that_can_be_neither_read_nor_replaced(suffix, compiles, tmp_path):
    compiles()
    (entry,) = tmp_path.glob(f"*/*.{suffix}")
    entry.unlink()
    entry.mkdir()
    assert compiles()


def test_a_full_disk_leaves_nothing_behind(compiles, monkeypatch, tmp_path):
    def fail(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "replace", fail)
    assert [compiles(), compiles()] == [True, True]
    assert not [*tmp_path.glob("*/*")]
