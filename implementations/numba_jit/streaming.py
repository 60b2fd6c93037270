"""The passes of a model with one output and no hidden layer, straight from the rows of X.

With one output there is too little arithmetic to pay for a transpose, and memory sets the pace.
Here features lie along the lanes, and a row's last vector overlaps the one before it.
"""

from typing import Any

from . import activations, threads
from .compiling import CACHE_LINE
from .jobs import lanes_of, padded, rows_of, weights_of
from .products import sum_each
from .simd import Matrix, Value, Variable
from .tracing import blocks, loop, traced, view, when
from .transposing import to_columns, to_rows
from .updating import start_gradient

_AHEAD_BYTES = 4096  # The CPU's own prefetcher stops at the end of a page.


def _fetch(X: Matrix, prefetch_passes: Value, near: Value, passed: Value, count: int) -> None:
    """Keep the memory busy, in a turn that reads `count` elements.

    `passed` is how many the passes over these rows have read, and `near` is where to fetch if
    they come from a cache. `jobs.Layout` describes `prefetch_passes`.
    """
    lines = range(0, count, CACHE_LINE // X.itemsize)
    with when(prefetch_passes > 0):
        for line in lines:
            X.prefetch_next_block((passed + line) >> (prefetch_passes - 1))
    with when(prefetch_passes < 1):
        for line in lines:
            X.prefetch(0, near + line + _AHEAD_BYTES // X.itemsize)


def _leftover(last: Value, length: Value) -> Value:
    """The last vector of a row, with zeros in the lanes that its whole vectors have covered."""
    covered = length & -last.lanes
    return last.where(last.before(covered - (length - last.lanes)), 0)


@traced
def _weigh_rows(W: Matrix, b: Matrix, X: Matrix, logits: Matrix, prefetch_passes: Value) -> None:
    """logits = X @ W + b, and zero in the padding."""
    lanes = X.lanes
    for sample in loop(logits.columns, lanes, start=X.rows & -lanes):
        logits.store(0, sample, X.zeros(lanes))
    last = X.columns - lanes
    last_weights = _leftover(W.load(0, last, lanes), X.columns)
    for top, height in blocks(X.rows, (4, 1)):
        sums = [Variable(X.load(top + row, last, lanes) * last_weights) for row in range(height)]
        for feature in loop(last + 1, lanes):
            passed = top * X.columns + feature * height
            _fetch(X, prefetch_passes, passed, passed, height * lanes)
            for row, total in enumerate(sums):
                total.value += X.load(top + row, feature, lanes) * W.load(0, feature, lanes)
        logits.store(0, top, sum_each([total.value for total in sums]) + b[0, 0])


@traced
def _add_weighted_rows(errors: Matrix, X: Matrix, gradient: Matrix, prefetch_passes: Value) -> None:
    """gradient += errors @ X, and the bias's after it."""
    size = X.rows * X.columns

    def weighted_sum(feature: Value, lanes: int) -> Value:
        total = Variable(X.zeros(lanes))
        for sample in loop(X.rows):
            # These rows are in the cache by now, so go on with the next ones.
            done = feature * X.rows + sample * lanes
            _fetch(X, prefetch_passes, size + (done >> 1), size + done, lanes)
            total.value += X.load(sample, feature, lanes) * errors[0, sample]
        return total.value

    for feature, lanes in blocks(X.columns, [X.lanes * count for count in (8, 4, 2, 1)]):
        gradient.add(0, feature, weighted_sum(feature, lanes))
    with when((X.columns & (X.lanes - 1)) > 0):
        last = X.columns - X.lanes
        gradient.add(0, last, _leftover(weighted_sum(last, X.lanes), X.columns))
    total = Variable(X.zeros(X.lanes))
    for sample in loop(errors.columns, X.lanes):
        total.value += errors.load(0, sample, X.lanes)
    gradient.add(0, X.columns, sum_each([total.value]))


def predict_chunk(jobs: Any, step: int, _: int, chunk: int, thread: int) -> None:
    job = jobs[0]
    layout = job.layout[0]
    W, b = weights_of(job, 0)
    scratch = layout.first_scratch + thread * layout.scratch
    first, last = threads.share(len(job.X), lanes_of(job.X), layout.chunks, chunk)
    for start in range(first, last, layout.tile):
        samples = min(layout.tile, last - start)
        logits = view(job.memory, scratch, 1, padded(job.X, samples), layout.stride)
        _weigh_rows(W, b, rows_of(job.X, start, samples), logits, layout.prefetch_passes)
        activations.logits_to_outputs(logits, job.output)
        to_rows(logits, rows_of(job.Y, start, samples))


def gradient_chunk(jobs: Any, step: int, _: int, chunk: int, thread: int) -> None:
    job = jobs[0]
    layout = job.layout[0]
    W, b = weights_of(job, 0)
    scratch = layout.first_scratch + thread * layout.scratch
    gradient = view(job.memory, chunk * layout.gradient, 1, layout.gradient, 0)
    first, last = start_gradient(job, step, chunk)
    for start in range(first, last, layout.tile):
        samples = min(layout.tile, last - start)
        rows, columns = rows_of(job.X, start, samples), padded(job.X, samples)
        errors = view(job.memory, scratch, 1, columns, layout.stride)
        targets = view(job.memory, scratch + layout.stride, 1, columns, layout.stride)
        to_columns(rows_of(job.Y, start, samples), targets)
        _weigh_rows(W, b, rows, errors, layout.prefetch_passes)
        activations.logits_to_errors(errors, targets, samples, job.output, job.loss)
        _add_weighted_rows(errors, rows, gradient, layout.prefetch_passes)
