"""The forward and backward passes over one chunk of rows, a cache-sized tile at a time.

A tile holds one unit a row and one sample a column. A layer's inputs have one more row, of ones,
so that the bias's gradient is the last row of the weights'.
"""

from typing import Any

from . import activations, filling, products, threads
from .compiling import Array, inline
from .jobs import lanes_of, padded, rows_of, weights_of
from .tracing import view
from .transposing import to_columns, to_rows
from .updating import start_gradient


@inline
def _forward(job: Any, scratch: int, rows: Array, inputs: Array) -> Array:
    """Leave each layer's outputs in the scratch, and return the last one's logits."""
    layout = job.layout[0]
    for index in range(len(job.layers)):
        layer = job.layers[index]
        outputs = view(
            job.memory, scratch + layer.values, layer.outputs, inputs.shape[1], layout.stride
        )
        W, b = weights_of(job, index)
        products.apply_weights(W, b, inputs, outputs, rows, 0 if index else layout.prefetch_step)
        if index < len(job.layers) - 1:
            activations.activate(outputs, job.activation)
        inputs = outputs
    return inputs


def predict_chunk(jobs: Any, step: int, _: int, chunk: int, thread: int) -> None:
    job = jobs[0]
    layout, X = job.layout[0], job.X
    scratch = layout.first_scratch + thread * layout.scratch
    first, last = threads.share(len(X), lanes_of(X), layout.chunks, chunk)
    for start in range(first, last, layout.tile):
        samples = min(layout.tile, last - start)
        rows = rows_of(X, start, samples)
        features = view(job.memory, scratch, X.shape[1], padded(X, samples), layout.stride)
        to_columns(rows, features)
        logits = _forward(job, scratch, rows, features)
        activations.logits_to_outputs(logits, job.output)
        to_rows(logits, rows_of(job.Y, start, samples))


def gradient_chunk(jobs: Any, step: int, _: int, chunk: int, thread: int) -> None:
    """Sum this chunk's gradient. After a call's first step, any kept data is already transposed."""
    job = jobs[0]
    layout, layers, memory, X, Y = job.layout[0], job.layers, job.memory, job.X, job.Y
    scratch, stride = layout.first_scratch + thread * layout.scratch, layout.stride
    for index in range(1, len(layers)):
        ones = scratch + layers[index - 1].values + layers[index].inputs * stride
        filling.fill(view(memory, ones, 1, layout.tile, 0), 1.0)

    first, last = start_gradient(job, step, chunk)
    tiles = (last - first + layout.tile - 1) // layout.tile
    for turn in range(tiles):
        # Kept tiles go back and forth: those that one step ends on are in the cache for the next.
        tile = tiles - 1 - turn if layout.kept and step & 1 else turn
        start = first + tile * layout.tile
        samples = min(layout.tile, last - start)
        rows, columns = rows_of(X, start, samples), padded(X, samples)
        data = layout.kept + (chunk * layout.tiles + tile) * layout.data if layout.kept else scratch
        features, ones = view(memory, data, X.shape[1], columns, stride), data + X.shape[1] * stride
        targets = view(memory, ones + stride, Y.shape[1], columns, stride)
        if step == job.first_step or not layout.kept:
            to_columns(rows_of(Y, start, samples), targets)
            to_columns(rows, features)
            filling.fill(view(memory, ones, 1, columns, 0), 1.0)

        errors = _forward(job, scratch, rows, features)
        activations.logits_to_errors(errors, targets, samples, job.output, job.loss)

        for index in range(len(layers) - 1, -1, -1):
            layer = layers[index]
            below = scratch + layers[index - 1].values if index else data
            inputs = view(memory, below, layer.inputs, columns, stride)
            gradient = chunk * layout.gradient + layer.weights
            sums = view(memory, gradient, layer.inputs + 1, layer.outputs, layer.outputs)
            if layer.padded:  # Units along the lanes.
                transposed = scratch + layout.transposed_errors
                by_sample = view(memory, transposed, samples, layer.padded, layer.stride)
                to_columns(errors, by_sample)
                products.add_product(inputs, by_sample, sums)
            else:  # Too few units to fill them.
                products.add_dots(inputs, errors, sums)
            if index:
                W = view(job.parameters, layer.weights, layer.inputs, layer.outputs, layer.outputs)
                products.propagate_errors(W, errors, inputs, job.activation)
            errors = inputs
