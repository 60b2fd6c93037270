"""What a network's tasks are given: the arrays, the settings, and where everything lies."""

import functools
from typing import Any, NamedTuple

import numba
import numpy as np

from .compiling import VECTOR_BYTES, Array, inline
from .tracing import at_address, view


class Layer(NamedTuple):
    """Sizes and offsets, here and in `Layout`, count elements."""

    inputs: int
    outputs: int
    weights: int
    """Where its W, and then its b, start among the flat parameters."""
    values: int
    """Where its outputs start: in a thread's scratch, or in `layerwise.py` in the workspace."""
    padded: int
    """Its outputs in whole registers, or 0 if they are never stored by sample."""
    stride: int
    """From one sample to the next, where they are."""
    slices: int = 0
    """In `layerwise.py`, how many chunks share the rows of W."""
    strip: int = 0
    """In `layerwise.py`, how many rows of W are updated at once."""


class Layout(NamedTuple):
    batch: int
    """The most samples in a step."""
    chunks: int
    """How many chunks share those samples."""
    tile: int
    """The most samples in a tile."""
    stride: int
    """From one row of a tile to the next."""
    first_scratch: int
    """Where the first thread's scratch starts."""
    scratch: int
    """The size of a thread's scratch."""
    tiles: int = 0
    """The most tiles in a chunk."""
    data: int = 0
    """The size of a tile of X and Y, with which a thread's scratch starts."""
    transposed_errors: int = 0
    """Where they start in a thread's scratch."""
    gradient: int = 0
    """The size of a chunk's gradient."""
    kept: int = 0
    """Where the transposed data stays from one step to the next, or 0 if it does not."""
    prefetch_passes: int = 0
    """In `streaming.py`, how many passes share the prefetching of X; 0 if it is small or narrow."""
    prefetch_step: int = 0
    """How much of the next rows to prefetch in each turn of the first product's inner loop."""
    slices: int = 0
    """How many chunks the update has."""


class Job(NamedTuple):
    layout: Array
    """One `Layout`, as a structured array."""
    layers: Array
    positions: Array
    """A row for each layer: how many bytes after `parameters` its W and its b start."""
    memory: Array
    """The workspace."""
    X: Array
    Y: Array
    """The targets, or where the predictions go."""
    parameters: Array
    moments: Array
    activation: int
    output: int
    loss: int
    optimizer: int
    lr: float = 0.0
    reg: float = 0.0
    first_step: int = 0
    """The step with which this call starts."""


@functools.cache  # Numba recognises a dtype fastest if it is the very same object.
def _dtype(fields: tuple[str, ...]) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in fields], align=True)


def records(rows: list[Layout] | list[Layer]) -> Array:
    """`rows` as a structured array, which Numba takes faster than tuples."""
    return np.array(rows, _dtype(rows[0]._fields))


@functools.cache
def job_type(dtype: np.dtype[Any]) -> Any:
    """Numba's type of a `Job` whose data has that dtype."""
    tables = [np.empty(0, _dtype(kind._fields)) for kind in (Layout, Layer)]
    positions, flat, matrix = (
        np.empty((0, 2), np.int64),
        np.empty(0, dtype),
        np.empty((0, 0), dtype),
    )
    return numba.typeof(
        Job(tables[0], tables[1], positions, flat, matrix, matrix, flat, flat, 0, 0, 0, 0)
    )


@inline
def lanes_of(array: Array) -> int:
    return VECTOR_BYTES // int(array.itemsize)


@inline
def padded(array: Array, count: int) -> int:
    """`count` elements of `array`'s dtype, rounded up to whole registers."""
    lanes: int = lanes_of(array)
    return (count + lanes - 1) & -lanes


@inline
def batch_of(job: Any, step: int) -> tuple[int, int]:
    """The first row of a step's batch, and how many it has."""
    batch = job.layout[0].batch
    first = step % ((len(job.X) + batch - 1) // batch) * batch
    return first, min(batch, len(job.X) - first)


@inline
def rows_of(matrix: Array, start: int, count: int) -> Any:
    width = matrix.shape[1]
    return view(matrix, start * width, count, width, width)


@inline
def weights_of(job: Any, index: int) -> tuple[Any, Any]:
    """A layer's W and b."""
    layer, origin = job.layers[index], np.int64(job.parameters.ctypes.data)
    W = at_address(origin + job.positions[index, 0], job.memory)
    b = at_address(origin + job.positions[index, 1], job.memory)
    return view(W, 0, layer.inputs, layer.outputs, layer.outputs), b
