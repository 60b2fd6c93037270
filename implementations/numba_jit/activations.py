"""The activations, their slopes and the outputs, applied to a tile in place."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .elementary import exp_of_negative, sigmoids, tanh
from .settings import ACTIVATIONS, FUNCTIONS, LOSSES
from .simd import Matrix, Value, Variable, integer
from .tracing import blocks, cells, loop, traced, when


class Activation(NamedTuple):
    apply: Callable[[Value], Value]
    times_slope: Callable[[Value, Value], Value]
    """Takes an error and the result of `apply`."""


_ELEMENTWISE = {
    "tanh": Activation(tanh, lambda error, a: error * (a.like(1) - a * a)),
    "relu": Activation(lambda z: z.at_least(0), lambda error, a: a.like(0).where(a > 0, error)),
    "sigmoid": Activation(lambda z: sigmoids(z)[0], lambda error, a: error * a * (a.like(1) - a)),
    "linear": Activation(lambda z: z, lambda error, a: error),
}


def cases(function: Value, names: Sequence[str] = ACTIVATIONS) -> Iterator[Activation]:
    """Branch on a function's number. The loop's body is traced once for each of `names`."""
    for name in names:
        with when(function.equals(FUNCTIONS.index(name))):
            yield _ELEMENTWISE[name]


@traced
def activate(tile: Matrix, function: Value) -> None:
    for activation in cases(function):
        for cell in cells(tile):
            tile.store(*cell, activation.apply(tile.load(*cell, tile.lanes)))


@traced
def multiply_by_slopes(errors: Matrix, activations: Matrix, function: Value) -> None:
    for activation in cases(function):
        for cell in cells(errors):
            error, a = errors.load(*cell, errors.lanes), activations.load(*cell, errors.lanes)
            errors.store(*cell, activation.times_slope(error, a))


@traced
def logits_to_outputs(tile: Matrix, output: Value) -> None:
    for unit, sample, value, _ in _outputs(tile, output):
        tile.store(unit, sample, value)


@traced
def logits_to_errors(
    tile: Matrix, targets: Matrix, samples: Value, output: Value, loss: Value
) -> None:
    """The loss's gradient at the logits, and zero in the padding after `samples` columns."""
    for unit, sample, value, activation in _outputs(tile, output):
        error = value - targets.load(unit, sample, value.lanes)
        tile.store(unit, sample, error)
        if activation:  # Cross-entropy's derivative cancels the slope.
            with when(loss.equals(LOSSES.index("squared"))):
                tile.store(unit, sample, activation.times_slope(error, value))
    for sample in loop(tile.columns, tile.lanes, start=samples & -tile.lanes):
        for unit in loop(tile.rows):
            error = tile.load(unit, sample, tile.lanes)
            tile.store(unit, sample, error.like(0).where(error.before(samples - sample), error))


def _outputs(
    logits: Matrix, output: Value
) -> Iterator[tuple[Value, Value, Value, Activation | None]]:
    """Yield (unit, sample, vector) of the outputs, and their activation unless it is softmax."""
    for activation in cases(output, ("sigmoid", "tanh", "linear")):
        for cell in cells(logits):
            yield *cell, activation.apply(logits.load(*cell, logits.lanes)), activation
    with when(output.equals(FUNCTIONS.index("softmax"))):
        for unit, sample, value in _softmax(logits):
            yield unit, sample, value, None


def _softmax(logits: Matrix) -> Iterator[tuple[Value, Value, Value]]:
    widths, two_classes = (2 * logits.lanes, logits.lanes), logits.rows.equals(2)
    with when(two_classes):  # They need one exp, of the difference.
        for sample, lanes in blocks(logits.columns, widths):
            lead = logits.load(0, sample, lanes) - logits.load(1, sample, lanes)
            for index, p in enumerate(sigmoids(lead)):
                yield integer(index), sample, p
    with when(two_classes ^ 1):
        for sample, lanes in blocks(logits.columns, widths):
            largest = Variable(logits.load(0, sample, lanes))
            for unit in loop(logits.rows, start=1):
                largest.value = largest.value.at_least(logits.load(unit, sample, lanes))
            total = Variable(logits.zeros(lanes))
            for unit in loop(logits.rows):
                weight = exp_of_negative(logits.load(unit, sample, lanes) - largest.value)
                logits.store(unit, sample, weight)
                total.value += weight
            scale = total.value.like(1) / total.value
            for unit in loop(logits.rows):
                yield unit, sample, logits.load(unit, sample, lanes) * scale
