"""Gradient descent itself: the parameters and each chunk's gradient are flat arrays, alike."""

from typing import Any

from . import threads
from .compiling import Array, jit
from .simd import Matrix, Value, Variable
from .tracing import blocks, loop, traced, view


@traced
def clear(gradient: Matrix) -> None:
    for start in loop(gradient.columns, gradient.lanes):
        gradient.store(0, start, gradient.zeros(gradient.lanes))


@traced
def penalise(W: Matrix, reg: Value, gradient: Matrix) -> None:
    """Start a layer's gradient at the penalty's."""
    for start, lanes in blocks(W.rows * W.columns, (W.lanes, 1)):
        gradient.store(0, start, W.load(0, start, lanes) * reg)


@traced
def _descend(parameters: Matrix, gradients: Matrix, rate: Value) -> None:
    for start, lanes in blocks(parameters.columns, (4 * parameters.lanes, parameters.lanes, 1)):
        total = Variable(gradients.load(0, start, lanes))
        for chunk in loop(gradients.rows, start=1):
            total.value += gradients.load(chunk, start, lanes)
        parameters.store(0, start, parameters.load(0, start, lanes) - total.value * rate)


@jit
def update_slice(
    part: int, thread: int, layout: Any, parameters: Array, memory: Array, rate: float
) -> None:
    """Move a slice of the parameters, by the chunks' gradients summed in order."""
    start, stop = threads.share(len(parameters), 64, layout.slices, part)
    sums = view(memory, start, layout.chunks, stop - start, layout.gradient)
    _descend(view(parameters, start, 1, stop - start, 0), sums, rate)
