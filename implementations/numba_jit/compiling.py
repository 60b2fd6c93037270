"""How the kernels are compiled: for which registers, and into which disk cache."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target
from numpy.typing import NDArray

Array = NDArray[Any]

if numba.config.DISABLE_JIT:
    raise ImportError("these kernels exist only as machine code: unset NUMBA_DISABLE_JIT")

_TARGET = str(cpu_target.target_context.codegen().magic_tuple())
VECTOR_BYTES = 64 if "+avx512f" in _TARGET else 32 if "+avx" in _TARGET else 16
REGISTERS = 32 if "+avx512f" in _TARGET or "+neon" in _TARGET else 16
CACHE_LINE, PAGE = 64, 4096

# Kernels allocate nothing, so they need no reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

jit = numba.njit(no_cpython_wrapper=True, **_OPTIONS)
"""Decorates a function that only compiled code calls."""

inline = numba.njit(inline="always", **_OPTIONS)
"""The same, pasted into its caller: Numba would otherwise optimise it once more at each level."""


class _TolerantCache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, where a damaged file or a full disk costs only a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise nearly anything.
            try:
                self.flush()  # Saving reads the index too, so replace it with an empty one.
            except OSError:
                self.disable()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, result)


@functools.cache
def compiled(function: Callable[..., Any], dtype: np.dtype[Any]) -> Callable[..., Any]:
    """`function` for arrays of `dtype`, callable from Python, without the GIL, cached on disk."""
    # Numba notices an edit to the function's own file only, and names the cache file after the
    # function. So the name covers every source here. With the dtype and the CPU in it too, each
    # file has one entry, and processes that compile at the same time cannot mix theirs up.
    digest = hashlib.sha256(_TARGET.encode() + _SOURCES).hexdigest()[:16]
    renamed = FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ = f"{function.__name__}_{dtype}_{digest}"
    dispatcher: Any = numba.njit(renamed, nogil=True, **_OPTIONS)
    with contextlib.suppress(RuntimeError):  # Nowhere to write: compile in every process.
        dispatcher._cache = _TolerantCache(renamed)
    return dispatcher  # type: ignore[no-any-return]


_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
