"""The optimisers. The parameters, each moment and each chunk's gradient are flat arrays, alike."""

import math
from collections.abc import Callable
from typing import Any

from . import filling, threads
from .compiling import inline
from .jobs import batch_of, lanes_of
from .settings import OPTIMIZERS
from .simd import Matrix, Value, Variable
from .tracing import blocks, loop, traced, view, when

_ADAM = OPTIMIZERS.index("adam")
_PREFETCHED_BYTES = 256 << 10  # More would not stay in the second-level cache.


def _sgd(g: Value, moments: Matrix, start: Value, epsilon: Value) -> Value:
    return g


def _momentum(g: Value, moments: Matrix, start: Value, epsilon: Value) -> Value:
    u = moments.load(0, start, g.lanes) * 0.9 + g
    moments.store(0, start, u)
    return u


def _adam(g: Value, moments: Matrix, start: Value, epsilon: Value) -> Value:
    u = moments.load(0, start, g.lanes) * 0.9 + g * 0.1
    v = moments.load(1, start, g.lanes) * 0.999 + g * g * 0.001
    moments.store(0, start, u)
    moments.store(1, start, v)
    return u / (v.sqrt() + epsilon)


# Each takes a vector of the gradient, moves its moments on, and returns the step's direction.
_DIRECTIONS: dict[str, Callable[[Value, Matrix, Value, Value], Value]] = {
    "sgd": _sgd,
    "momentum": _momentum,
    "adam": _adam,
}


@inline
def factors(job: Any, step: int, samples: int) -> tuple[float, float, float]:
    """The gradient's scale, the rate and epsilon. The last two hold Adam's corrections for bias."""
    first = second = 1.0
    if job.optimizer == _ADAM:
        first, second = 1 - 0.9 ** (step + 1.0), math.sqrt(1 - 0.999 ** (step + 1.0))
    return 1 / samples, job.lr * second / first, 1e-8 * second


@traced
def _descend(
    parameters: Matrix,
    moments: Matrix,
    sums: Matrix,
    optimizer: Value,
    reg: Value,
    scale: Value,
    rate: Value,
    epsilon: Value,
) -> None:
    for name, direction in _DIRECTIONS.items():
        with when(optimizer.equals(OPTIMIZERS.index(name))):
            for start, lanes in blocks(sums.columns, (2 * sums.lanes, sums.lanes, 1)):
                old = parameters.load(0, start, lanes)
                total = Variable(sums.load(0, start, lanes) + old * reg)
                for chunk in loop(sums.rows, start=1):
                    total.value += sums.load(chunk, start, lanes)
                step = direction(total.value * scale, moments, start, epsilon) * rate
                parameters.store(0, start, old - step)


@inline
def update(
    job: Any, start: int, sums: Any, reg: float, factors: tuple[float, float, float]
) -> None:
    """Move the parameters from `start` on, by the rows of `sums` and a penalty of `reg`."""
    parameters = view(job.parameters, start, 1, 0, 0)
    moments = view(job.moments, start, 2, 0, len(job.parameters))
    _descend(parameters, moments, sums, job.optimizer, reg, factors[0], factors[1], factors[2])


@inline
def start_gradient(job: Any, step: int, chunk: int) -> tuple[int, int]:
    """Zero a chunk's gradient, or give the first the penalty's. Returns the chunk's rows."""
    layout = job.layout[0]
    if layout.chunks > 1 and job.parameters.nbytes <= _PREFETCHED_BYTES:
        # Another core has just written the weights, and a product would wait for them one by one.
        filling.prefetch(job.parameters)
    filling.fill(view(job.memory, chunk * layout.gradient, 1, layout.gradient, 0), 0.0)
    if chunk == 0:
        for index in range(len(job.layers)):
            layer = job.layers[index]
            W = view(job.parameters, layer.weights, layer.inputs, layer.outputs, layer.outputs)
            filling.scale(W, job.reg, view(job.memory, layer.weights, 1, 0, 0))
    offset, samples = batch_of(job, step)
    first, last = threads.share(samples, lanes_of(job.X), layout.chunks, chunk)
    return offset + first, offset + last


def update_slice(jobs: Any, step: int, _: int, part: int, thread: int) -> None:
    """Move a slice of the parameters, by the chunks' gradients summed in order."""
    job = jobs[0]
    layout = job.layout[0]
    start, stop = threads.share(len(job.parameters), 64, layout.slices, part)
    sums = view(job.memory, start, layout.chunks, stop - start, layout.gradient)
    update(job, start, sums, 0.0, factors(job, step, batch_of(job, step)[1]))
