"""How a problem is cut into chunks and tiles, and where each piece lies in the workspace.

The cuts depend on the problem alone, never on the number of threads, and so do the results.
"""

import functools
import itertools
import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from implementations.numba_jit.compiling import CACHE_LINE, VECTOR_BYTES
from implementations.numba_jit.products import STRIP
from implementations.numba_jit.threads import MAX_CHUNKS

_TILE_BYTES = 32 << 10  # Fits the first-level cache.
_MAX_KEPT_BYTES = 16 << 20
_MAX_GRADIENT_BYTES = 64 << 20
_MIN_CHUNK_WORK = 4_000  # Vector instructions: about a microsecond.


def _record(*names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in names], align=True)


_LAYER = _record(
    "inputs",
    "outputs",
    "weights",  # Where its weights start among the parameters.
    "tile",  # Where its outputs start in a thread's scratch.
    "padded",  # Its outputs in whole strips, or 0 if its gradient is better done as a narrow one.
)
_CUTS = _record(
    "strip",  # Samples in a strip.
    "chunks",
    "tile",  # Samples in a tile.
    "stride",  # Elements between a tile's rows.
    "tiles",  # The most tiles in a chunk.
    "data",  # Elements in a tile of X and Y, with which a thread's scratch starts.
    "spare",  # Where transposed errors start in a thread's scratch.
    "scratch",  # Elements in a thread's scratch.
    "gradient",  # Elements in a chunk's gradient.
    "slices",  # Chunks of the update.
)


class Plan(NamedTuple):
    cuts: NDArray[np.void]
    layers: NDArray[np.void]
    threaded: bool
    work: int
    """Roughly the vector instructions in one pass."""
    scratch: int
    """Workspace for each thread. Like the next two, in elements."""
    gradients: int
    kept: int
    """Workspace to keep the transposed data between steps, or 0 if there is too much data."""


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


@functools.lru_cache(maxsize=256)
def plan(widths: tuple[int, ...], rows: int, itemsize: int, training: bool) -> Plan:
    lanes, line = VECTOR_BYTES // itemsize, CACHE_LINE // itemsize
    strip = STRIP * lanes
    strips = -(-rows // strip)
    shapes = list(itertools.pairwise(widths))
    parameters = sum((inputs + 1) * outputs for inputs, outputs in shapes)
    work = (
        strips
        * STRIP
        * (parameters * (3 if training else 1) + 4 * widths[0] + 12 * sum(widths[1:]))
    )
    gradient = _round_up(parameters + strip, line) if training else 0

    # Every doubling must leave a chunk four times the work, as each has a fixed cost.
    chunks = 1
    while (
        2 * chunks <= min(MAX_CHUNKS, strips)
        and work >= 2 * chunks**3 * _MIN_CHUNK_WORK
        and (chunks == 1 or not training or rows >= 512 * chunks**2)
        and (chunks == 1 or 2 * chunks * gradient * itemsize <= _MAX_GRADIENT_BYTES)
    ):
        chunks *= 2

    chunk_strips = max(1, -(-strips // chunks))
    units = sum(widths) + widths[-1] + len(widths)
    tile_strips = max(_TILE_BYTES // (units * strip * itemsize), 4 if training else 2)
    tiles = -(-chunk_strips // tile_strips)
    tile = -(-chunk_strips // tiles) * strip
    # An odd number of cache lines spreads a tile's rows over all the sets of the cache.
    stride = (-(-tile // line) | 1) * line

    data = (widths[0] + 1 + widths[-1]) * stride
    layers, weights, scratch = [], 0, data
    for inputs, outputs in shapes:
        layers.append((inputs, outputs, weights, scratch, _padded(inputs, outputs, tile, lanes)))
        weights += (inputs + 1) * outputs
        scratch += (outputs + 1) * stride
    spare = scratch
    scratch = _round_up(
        spare + tile * (max(layer[-1] for layer in layers) + line), 4096 // itemsize
    )
    slices = (
        min(MAX_CHUNKS, 1 + chunks * parameters // (lanes * _MIN_CHUNK_WORK)) if chunks > 1 else 1
    )
    cuts = (strip, chunks, tile, stride, tiles, data, spare, scratch, gradient, slices)
    kept = chunks * tiles * data
    return Plan(
        np.array([cuts], _CUTS),
        np.array(layers, _LAYER),
        chunks > 1,
        work,
        scratch,
        chunks * gradient,
        kept if kept * itemsize <= _MAX_KEPT_BYTES else 0,
    )


def _padded(inputs: int, outputs: int, tile: int, lanes: int) -> int:
    """The wide gradient pays for padding and a transpose; the narrow one, for summing lanes."""
    padded = _round_up(outputs, STRIP * lanes)
    wide = (inputs + 6) * padded * tile / lanes
    narrow = (inputs + 1) * outputs * (tile / lanes + 3)
    return padded if wide < narrow else 0


_local = threading.local()


def workspace(size: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """At least `size` aligned elements. Each thread reuses its own: fresh pages are slow."""
    memory: NDArray[Any] | None = getattr(_local, dtype.char, None)
    if memory is None or len(memory) < size:
        memory = np.empty(size + CACHE_LINE, dtype)
        memory = memory[-memory.ctypes.data % CACHE_LINE // dtype.itemsize :]
        setattr(_local, dtype.char, memory)
    return memory
