"""Narrowing the libraries to AVX2, on a processor that has AVX-512."""

import atexit
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

_SWITCHES = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c,+bmi,+bmi2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


def narrow_to_avx2() -> None:
    """For the processes that start from now on. The products of ONNX Runtime and JAX heed no switch, only CPUID."""
    library = Path(tempfile.mkdtemp()) / "hide_avx512.so"
    atexit.register(shutil.rmtree, library.parent)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("hide_avx512.c")], check=True)
    os.environ.update(_SWITCHES, LD_PRELOAD=str(library))
