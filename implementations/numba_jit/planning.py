"""How a problem is cut into chunks and tiles, and where each piece lies in the workspace.

The layout depends on the problem alone, never on the number of threads, and so do the results.
The workspace holds each chunk's gradient, then any kept data, then each thread's scratch tiles.
"""

import functools
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .compiling import CACHE_LINE, PAGE, VECTOR_BYTES, Array
from .threads import MAX_CHUNKS

_TILE_BYTES = 32 << 10  # Fits the first-level cache.
_CACHED_BYTES = 4 << 20  # A larger X is likely to come from main memory.
_LAST_CACHE_BYTES = 48 << 20  # And this one is sure to.
_MAX_KEPT_BYTES = 32 << 20  # A larger transposed copy is read from main memory, as X itself is.
_MAX_GRADIENT_BYTES = 64 << 20  # Of all the chunks' gradients: bounds the memory of a large model.
_WORK_FOR_TWO_CHUNKS = 20_000  # Vector instructions: about 3 microseconds.


class Layer(NamedTuple):
    """Sizes and offsets, here and in `Layout`, count elements."""

    inputs: int
    outputs: int
    weights: int
    """Where its W, and then its b, start among the flat parameters."""
    tile: int
    """Where its outputs start in a thread's scratch."""
    padded: int
    """Its outputs in whole registers, or 0 if its gradient is better done as a narrow one."""
    stride: int
    """From one sample to the next in its transposed errors."""


class Layout(NamedTuple):
    lanes: int
    chunks: int
    tiles: int
    """The most tiles in a chunk."""
    tile: int
    """The most samples in a tile."""
    stride: int
    """From one row of a tile to the next."""
    data: int
    """The size of a tile of X and Y, with which a thread's scratch starts."""
    transposed_errors: int
    """Where the transposed errors start in a thread's scratch."""
    gradient: int
    """The size of a chunk's gradient."""
    kept: int
    """Where the transposed data stays from one step to the next, or 0 if it does not."""
    first_scratch: int
    """Where the first thread's scratch starts."""
    scratch: int
    """The size of a thread's scratch."""
    streamed: int
    """Whether X is read as it is, with no transpose."""
    prefetch_passes: int
    """How many passes, 1 or 2, share the prefetching of such an X; 0 if it is small or narrow."""
    prefetch_step: int
    """How much of the next rows to prefetch in each turn of the first product's inner loop."""
    slices: int
    """How many chunks the update has."""


class Plan(NamedTuple):
    layout: Layout
    work: int
    """Roughly the vector instructions in one pass."""
    records: tuple[Array, Array]
    """The layout and the layers as structured arrays, which Numba takes faster than tuples."""


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


@functools.cache  # Numba recognises a dtype fastest if it is the very same object.
def _dtype(fields: tuple[str, ...]) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in fields], align=True)


def _records(rows: list[Layout] | list[Layer]) -> Array:
    return np.array(rows, _dtype(rows[0]._fields))


def _chunks(work: int, limit: int) -> int:
    """How many chunks to cut `work` into: a power of two, at most `limit`."""
    # Each chunk has a fixed cost, so more of them must also be larger ones.
    chunks, needed = 1, _WORK_FOR_TWO_CHUNKS
    while 2 * chunks <= min(limit, MAX_CHUNKS) and work >= needed:
        chunks, needed = 2 * chunks, 12 * needed
    return chunks


def _stride(length: int, itemsize: int) -> int:
    """The distance between rows of `length` elements, in whole cache lines."""
    # An odd number of lines spreads long rows over all the sets of the cache.
    line = CACHE_LINE // itemsize
    lines = -(-length // line)
    return (lines | 1 if lines > 2 else lines) * line


def _padded(inputs: int, outputs: int, tile: int, lanes: int) -> int:
    """`outputs` in whole registers if the wide gradient costs less than the narrow, else 0."""
    # The wide gradient pays for padding and a transpose; the narrow one, for summing lanes.
    padded = _round_up(outputs, lanes)
    half_block = padded // lanes % 2 * lanes / 4  # An odd register is used less well.
    wide = (inputs + 6) * (padded + half_block) * tile / lanes
    narrow = (inputs + 1) * outputs * (tile / lanes + 3)
    return padded if wide < narrow else 0


def _tiles(vectors: int, widths: tuple[int, ...], backward: bool) -> tuple[int, int]:
    """How many even tiles a chunk of `vectors` has, and the vectors in each."""
    fitting = _TILE_BYTES // (VECTOR_BYTES * (sum(widths) + widths[-1] + len(widths)))
    # Each tile adds to the whole gradient, which is worth overflowing the cache to do less often.
    # Otherwise the caller's rows, passing through, get half of the cache.
    tiles = -(-vectors // (max(fitting, 12) if backward else max(fitting // 2, 2)))
    return tiles, _round_up(-(-vectors // tiles), 2)


def _layers(widths: tuple[int, ...], tile: int, start: int, itemsize: int) -> list[Layer]:
    layers, weights = [], 0
    for inputs, outputs in pairwise(widths):
        padded = _padded(inputs, outputs, tile, VECTOR_BYTES // itemsize)
        layers.append(Layer(inputs, outputs, weights, start, padded, _stride(padded, itemsize)))
        weights += (inputs + 1) * outputs
        start += (outputs + 1) * _stride(tile, itemsize)
    return layers


@functools.lru_cache(maxsize=256)
def plan(widths: tuple[int, ...], rows: int, itemsize: int, training: bool, repeats: bool) -> Plan:
    """Lay out a problem. `repeats` says whether the same data is read again, in further steps."""
    lanes, line = VECTOR_BYTES // itemsize, CACHE_LINE // itemsize
    vectors = max(1, -(-rows // lanes))
    parameters = sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))
    work = vectors * (parameters * (3 if training else 1) + 4 * widths[0] + 12 * sum(widths[1:]))
    gradient = _round_up(parameters + lanes, line) if training else 0
    uncached = rows * widths[0] * itemsize > _CACHED_BYTES
    streamed = widths[1:] == (1,) and widths[0] >= lanes and (uncached or not repeats)

    # A chunk reads every weight, and in training fills a gradient. It needs rows to pay for that.
    worthwhile = rows // 64
    if training:
        worthwhile = min(rows // 256, _MAX_GRADIENT_BYTES // (gradient * itemsize))
    chunks = _chunks(work, min(vectors, max(2, worthwhile)))
    tiles, length = _tiles(-(-vectors // chunks), widths, training and not streamed)
    tile = length * lanes
    stride = _stride(tile, itemsize)

    data = ((0 if streamed else widths[0]) + 1 + widths[-1]) * stride
    layers = _layers(widths, tile, data, itemsize)
    transposed_errors = layers[-1].tile + (widths[-1] + 1) * stride
    keeps = repeats and not streamed and chunks * tiles * data * itemsize <= _MAX_KEPT_BYTES
    kept_size = chunks * tiles * data if keeps else 0
    prefetches = uncached and not keeps and widths[0] >= 16
    far = widths[0] >= 32 and rows * widths[0] * itemsize > _LAST_CACHE_BYTES
    layout = Layout(
        lanes=lanes,
        chunks=chunks,
        tiles=tiles,
        tile=tile,
        stride=stride,
        data=data,
        transposed_errors=transposed_errors,
        gradient=gradient,
        kept=chunks * gradient if keeps else 0,
        # The CPU prefetches within a page, so threads had better not share one.
        first_scratch=_round_up(chunks * gradient + kept_size, PAGE // itemsize),
        scratch=_round_up(
            transposed_errors + tile * max(layer.stride for layer in layers), PAGE // itemsize
        ),
        streamed=streamed,
        prefetch_passes=(2 if training else 1) if far else 0,
        # A turn multiplies 2 registers of samples by 8 units' weights.
        prefetch_step=min(line, -(-16 * lanes // widths[1])) if prefetches else 0,
        slices=_chunks(3 * chunks * parameters // lanes, chunks),
    )
    return Plan(layout, work, (_records([layout]), _records(layers)))
