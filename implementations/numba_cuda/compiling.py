"""From a kernel's Python function to the card's machine code, through the cache on disk.

Numba's own cache cannot serve: it knows a kernel by its closure, which differs in every process,
and it misses an edit to a device function in another file.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numba import cuda

from ..gpu.cache import cached
from ..gpu.layout import DType

Signature: TypeAlias = tuple[tuple[DType, int], ...]
"""The dtype and the number of dimensions of each argument. Arrays are contiguous."""

# numba-cuda up to 0.30 cannot compile without this name, which NumPy 2.5 removed.
vars(np).setdefault("row_stack", np.vstack)


@dataclass(frozen=True, eq=False)
class Kernel:
    function: Callable[..., None]
    threads: int
    """Of each block."""
    blocks: int
    """It is compiled with so few registers that this many blocks fit a multiprocessor."""
    constants: tuple[Any, ...] = ()
    """What `function` was made from."""


def to_binary(
    kernel: Kernel, signature: Signature, capability: tuple[int, int]
) -> tuple[str, bytes]:
    """The kernel's name in its cubin, and the cubin."""

    def build() -> bytes:
        ptx = to_ptx(kernel, signature, capability)
        name = ptx.split(".entry ", 1)[1].split("(", 1)[0]
        return name.encode() + b"\n" + _assemble(ptx, capability)

    function = f"{kernel.function.__module__}.{kernel.function.__qualname__}"
    key = (function, kernel.constants, signature, capability, _sources_and_versions())
    name, _, cubin = cached(key, build).partition(b"\n")
    return name.decode(), cubin


def to_ptx(kernel: Kernel, signature: Signature, capability: tuple[int, int]) -> str:
    types = [
        f"{dtype.name}[{':, ' * (ndim - 1)}::1]" if ndim else dtype.name
        for dtype, ndim in signature
    ]
    ptx, _ = cuda.compile_ptx(
        kernel.function,
        f"void({', '.join(types)})",
        cc=capability,
        debug=False,  # These two default to Numba's environment, which the cache does not see.
        opt=True,
        launch_bounds=(kernel.threads, kernel.blocks),
    )
    return str(ptx)


def _assemble(ptx: str, capability: tuple[int, int]) -> bytes:
    """The driver could do this, but it refuses the PTX of a toolkit that is newer than itself."""
    from cuda.bindings import nvjitlink  # The simulator does without.

    link = nvjitlink.create(1, [f"-arch=sm_{capability[0]}{capability[1]}"])
    try:
        source = ptx.encode()
        nvjitlink.add_data(link, nvjitlink.InputType.PTX, source, len(source), "kernel")
        nvjitlink.complete(link)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(link))
        nvjitlink.get_linked_cubin(link, cubin)
    finally:
        nvjitlink.destroy(link)
    return bytes(cubin)


@cache
def _sources_and_versions() -> tuple[object, ...]:
    from cuda.bindings import nvjitlink

    here = Path(__file__).parent
    files = sorted([*here.glob("*.py"), *(here.parent / "gpu").glob("*.py")])
    sources = sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return sources, version("numba"), version("numba-cuda"), nvjitlink.version()
