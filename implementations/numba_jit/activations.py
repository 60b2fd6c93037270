"""What happens to a tile between the matrix products, in place."""

from collections.abc import Callable

from .elementary import absolute, exp_of_negative, tanh
from .simd import Matrix, Value, Variable, integer
from .tracing import blocks, loop, traced, when


def slope(activation: Value) -> Value:
    """The derivative of the hidden activation, from the activation's value."""
    return activation.like(1) - activation * activation


@traced
def activate(tile: Matrix) -> None:
    for unit in loop(tile.rows):
        for sample in loop(tile.columns, tile.lanes):
            tile.store(unit, sample, tanh(tile.load(unit, sample, tile.lanes)))


@traced
def fill_last_row_with_ones(tile: Matrix) -> None:
    for sample in loop(tile.columns, tile.lanes):
        tile.store(tile.rows - 1, sample, tile.zeros(tile.lanes).like(1))


@traced
def logits_to_probabilities(tile: Matrix) -> None:
    _probabilities(tile, tile.store)


@traced
def logits_to_errors(tile: Matrix, targets: Matrix, samples: Value) -> None:
    """Probabilities minus targets, and zero in the padding after the first `samples` columns."""

    def store(unit: Value, sample: Value, p: Value) -> None:
        tile.store(unit, sample, p - targets.load(unit, sample, p.lanes))

    _probabilities(tile, store)
    for sample in loop(tile.columns, tile.lanes, start=samples & -tile.lanes):
        for unit in loop(tile.rows):
            error = tile.load(unit, sample, tile.lanes)
            tile.store(unit, sample, error.like(0).where(error.before(samples - sample), error))


def _sigmoids(z: Value) -> tuple[Value, Value]:
    """The sigmoids of z and of -z, each accurate however small it is."""
    small = exp_of_negative(z.like(0) - absolute(z))
    high = z.like(1) / (small + 1)
    low = small * high
    return high.where(z < 0, low), low.where(z < 0, high)


def _probabilities(logits: Matrix, store: Callable[[Value, Value, Value], None]) -> None:
    lanes = logits.lanes
    with when(logits.rows.equals(1)):
        for sample in loop(logits.columns, lanes):
            store(integer(0), sample, _sigmoids(logits.load(0, sample, lanes))[0])
    with when(logits.rows.equals(2)):  # Two classes need one exp, of the difference.
        for sample in loop(logits.columns, lanes):
            lead = logits.load(0, sample, lanes) - logits.load(1, sample, lanes)
            for index, p in enumerate(_sigmoids(lead)):
                store(integer(index), sample, p)
    with when(logits.rows > 2):
        for sample, lanes in blocks(logits.columns, (2 * logits.lanes, logits.lanes)):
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
                store(unit, sample, logits.load(unit, sample, lanes) * scale)
