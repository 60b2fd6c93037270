"""How the kernels are compiled: for which registers, and into which disk cache."""

import contextlib
import functools
import hashlib
import platform
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.core.registry import cpu_target
from numpy.typing import NDArray

from .optimising import QuickCompiler

Array = NDArray[Any]

if numba.config.DISABLE_JIT:
    raise ImportError("these kernels exist only as machine code: unset NUMBA_DISABLE_JIT")

_TARGET = str(cpu_target.target_context.codegen().magic_tuple())
VECTOR_BYTES = 64 if "+avx512f" in _TARGET else 32 if "+avx" in _TARGET else 16
REGISTERS = (
    32 if "+avx512f" in _TARGET or platform.machine().lower() in ("arm64", "aarch64") else 16
)
CACHE_LINE, PAGE = 64, 4096

# Kernels allocate nothing, so they need no reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_rewrites": True}

inline = numba.njit(inline="always", **_OPTIONS)
"""Decorates a function that is pasted into its compiled callers, and so is optimised only once."""


def aligned(size: int, dtype: np.dtype[Any], boundary: int = CACHE_LINE) -> Array:
    """An empty array that starts at a multiple of `boundary` bytes."""
    whole = np.empty(size + boundary // dtype.itemsize, dtype)
    start = -whole.ctypes.data % boundary // dtype.itemsize
    return whole[start : start + size]


class _TolerantCache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, where a damaged file or a full disk costs only a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba's own method first imports all that it can compile, and SciPy with it. Only
            # code that allocates needs that, for the runtime that it sets up.
            return self._load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise nearly anything.
            try:
                self.flush()  # Saving reads the index too, so replace it with an empty one.
            except OSError:
                self.disable()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, result)


def _renamed(function: Callable[..., Any], variant: object) -> FunctionType:
    # Numba notices an edit to the function's own file only, and names the cache file after the
    # function. So the name covers every source here. With the variant and the CPU in it too, each
    # file has one entry, and processes that compile at the same time cannot mix theirs up.
    digest = hashlib.sha256(f"{_TARGET}{variant}".encode() + _SOURCES).hexdigest()[:16]
    renamed = FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ = f"{function.__name__}_{digest}"
    return renamed


def _with_cache(compiler: Any, function: FunctionType) -> Any:
    with contextlib.suppress(RuntimeError):  # Nowhere to write: compile in every process.
        compiler._cache = _TolerantCache(function)
    return compiler


@functools.cache
def compiled(function: Callable[..., Any], variant: object) -> Any:
    """`function`, callable from Python, without the GIL. Each `variant` has its own cache file."""
    renamed = _renamed(function, variant)
    options = {"nogil": True, "no_cfunc_wrapper": True, "pipeline_class": QuickCompiler}
    return _with_cache(numba.njit(renamed, **options, **_OPTIONS), renamed)


@functools.cache
def task(function: Callable[..., None], job_type: Any) -> Any:
    """`function(jobs, step, layer, chunk, thread)` as a C function, where `jobs[0]` is its job.

    A task is called through its `address`. Linked into its caller, it would be compiled twice.
    """
    renamed = _renamed(function, job_type)
    signature = (types.CPointer(job_type), *[types.int64] * 4), types.void
    result = _with_cache(CFunc(renamed, signature, {}, dict(_OPTIONS), QuickCompiler), renamed)
    result.compile()
    return result


_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
