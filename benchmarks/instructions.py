"""Narrowing the libraries to AVX2, on a processor that has AVX-512."""

import os

from llvmlite import binding

_SWITCHES = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c,+bmi,+bmi2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


def narrow_to_avx2() -> tuple[str, ...]:
    """Narrow the processes that start from now on, and name the libraries that cannot be narrowed."""
    os.environ.update(_SWITCHES)
    return ("onnx",) if binding.get_host_cpu_features().get("avx512f") else ()
