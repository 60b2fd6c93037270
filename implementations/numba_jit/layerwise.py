"""A step for few samples and many weights: a layer at a time, with the threads sharing out W.

Here a matrix holds one sample a row, so that one sample fills the lanes. Each chunk owns a slice
of W's rows, which stays in its core's cache with its moments. No whole gradient ever exists.

A layer's outputs have several planes in the workspace. Going forward, each slice leaves a partial
sum in its own, and they are added up in plane 0. Going back, the errors are in plane 1, or for the
last layer in plane 0. A row of W is read to the end of its last register, so the padding of the
values holds junk, and that of the errors must be zero.
"""

from typing import Any

from . import activations, filling, products, threads, updating
from .compiling import inline
from .jobs import batch_of, lanes_of, padded, rows_of
from .settings import FUNCTIONS
from .tracing import view
from .transposing import to_columns

SLICE_UNIT = 16  # Slices are cut at multiples of this, which is whole cache lines in any dtype.
_SOFTMAX = FUNCTIONS.index("softmax")
_DEPTH = 128  # The rows of W in one product: few enough to stay in the cache for the next samples.


@inline
def _plane(job: Any, layer: Any, plane: int, row: int, rows: int, column: int, columns: int) -> Any:
    start = layer.values + (plane * job.layout[0].batch + row) * layer.stride + column
    return view(job.memory, start, rows, columns, layer.stride)


@inline
def _logits(job: Any, layer: Any, row: int, rows: int, column: int, columns: int) -> Any:
    """Add up the partial sums and the bias, in one block of a layer's outputs."""
    logits = _plane(job, layer, 0, row, rows, column, columns)
    for plane in range(1, layer.slices):
        filling.add(_plane(job, layer, plane, row, rows, column, columns), logits)
    bias = layer.weights + layer.inputs * layer.outputs
    filling.add(view(job.parameters, bias + column, rows, columns, 0), logits)
    return logits


@inline
def _inputs(job: Any, index: int, first: int, samples: int, column: int) -> Any:
    """A layer's inputs, from `column` on."""
    if index:
        return _plane(job, job.layers[index - 1], 0, 0, samples, column, 0)
    width = job.X.shape[1]
    return view(job.X, first * width + column, samples, 0, width)


def forward_slice(jobs: Any, step: int, index: int, part: int, thread: int) -> None:
    """Finish the inputs that meet this slice of W, and multiply the two."""
    job = jobs[0]
    layer = job.layers[index]
    first, samples = batch_of(job, step)
    start, stop = threads.share(layer.inputs, SLICE_UNIT, layer.slices, part)
    if index:
        logits = _logits(job, job.layers[index - 1], 0, samples, start, stop - start)
        activations.activate(logits, job.activation)
    sums = _plane(job, layer, part, 0, samples, 0, layer.padded)
    filling.fill(sums, 0.0)
    for top in range(start, stop, _DEPTH):
        weights = layer.weights + top * layer.outputs
        W = view(job.parameters, weights, min(_DEPTH, stop - top), layer.padded, layer.outputs)
        products.add_product(_inputs(job, index, first, samples, top), W, sums)


def errors_chunk(jobs: Any, step: int, index: int, chunk: int, thread: int) -> None:
    """Turn the last layer's logits into errors, for a chunk of samples."""
    job = jobs[0]
    layout, layer = job.layout[0], job.layers[index]
    scratch, outputs = layout.first_scratch + thread * layout.scratch, layer.outputs
    offset, batch = batch_of(job, step)
    first, last = threads.share(batch, lanes_of(job.X), layout.chunks, chunk)
    for start in range(first, last, layout.tile):
        samples = min(layout.tile, last - start)
        logits = _logits(job, layer, start, samples, 0, outputs)
        errors = _plane(job, layer, 0, start, samples, 0, layer.padded)
        rows = rows_of(job.Y, offset + start, samples)
        room = (len(job.Y) - offset - start - samples) * outputs
        if job.output != _SOFTMAX and room >= layer.padded - outputs:
            # Other outputs do not mind the layout, but must not read past the end of Y.
            activations.logits_to_errors(errors, rows, outputs, job.output, job.loss)
        else:
            stride, columns = layout.stride, padded(job.X, samples)
            tile = view(job.memory, scratch, outputs, columns, stride)
            targets = view(job.memory, scratch + outputs * stride, outputs, columns, stride)
            to_columns(logits, tile)
            to_columns(rows, targets)
            activations.logits_to_errors(tile, targets, samples, job.output, job.loss)
            to_columns(view(job.memory, scratch, outputs, samples, stride), errors)


def backward_slice(jobs: Any, step: int, index: int, part: int, thread: int) -> None:
    """Carry the errors back through this slice of W, and update it, a strip of rows at a time."""
    job = jobs[0]
    layout, layer, below = job.layout[0], job.layers[index], job.layers[max(index - 1, 0)]
    scratch = layout.first_scratch + thread * layout.scratch
    first, samples = batch_of(job, step)
    factors, outputs = updating.factors(job, step, samples), layer.outputs
    start, stop = threads.share(layer.inputs, SLICE_UNIT, layer.slices, part)
    errors = _plane(
        job, layer, 1 if index < len(job.layers) - 1 else 0, 0, samples, 0, layer.padded
    )
    earlier = _plane(job, below, 1, 0, samples, start, stop - start)
    if index:
        filling.fill(earlier, 0.0)
    for top in range(start, stop, layer.strip):
        rows, weights = min(layer.strip, stop - top), layer.weights + top * outputs
        W = view(job.parameters, weights, rows, outputs, outputs)
        if index:
            products.add_dots(errors, W, _plane(job, below, 1, 0, samples, top, rows))
        sums = view(job.memory, scratch, rows, outputs, outputs)
        products.transposed_product(_inputs(job, index, first, samples, top), errors, sums)
        updating.update(
            job, weights, view(job.memory, scratch, 1, rows * outputs, 0), job.reg, factors
        )
    if index:
        inputs = _plane(job, below, 0, 0, samples, start, stop - start)
        activations.multiply_by_slopes(earlier, inputs, job.activation)
    if part == layer.slices - 1:
        sums = view(job.memory, scratch, 1, outputs, 0)
        filling.fill(sums, 0.0)
        filling.add(errors, view(job.memory, scratch, samples, outputs, 0))
        updating.update(job, layer.weights + layer.inputs * outputs, sums, 0.0, factors)
