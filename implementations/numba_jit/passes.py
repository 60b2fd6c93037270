"""The forward and backward passes over one chunk of rows, a cache-sized tile at a time.

`planning.py` describes `layout` and `layers`, which say where in `memory` everything lies.
`addresses` has a row for each layer: where its W and its b are.
"""

from typing import Any

from . import activations, products, streaming, threads, updating
from .compiling import Array, inline, jit
from .tracing import at_address, view
from .transposing import to_columns, to_rows


@inline
def _rows(matrix: Array, start: int, count: int) -> Any:
    width = matrix.shape[1]
    return view(matrix, start * width, count, width, width)


@inline
def _weights(address: int, layer: Any, like: Array) -> Any:
    return view(at_address(address, like), 0, layer.inputs, layer.outputs, layer.outputs)


@inline
def _sums(memory: Array, gradient: int, layer: Any) -> Any:
    return view(memory, gradient + layer.weights, layer.inputs + 1, layer.outputs, layer.outputs)


@inline
def _forward(
    layout: Any,
    layers: Any,
    addresses: Array,
    memory: Array,
    scratch: int,
    rows: Array,
    inputs: Array,
) -> Array:
    """Leave each layer's outputs in the scratch, and return the last one's logits."""
    for index in range(len(layers)):
        layer = layers[index]
        outputs = view(memory, scratch + layer.tile, layer.outputs, inputs.shape[1], layout.stride)
        W, b = _weights(addresses[index, 0], layer, memory), at_address(addresses[index, 1], memory)
        if layout.streamed:
            streaming.weigh_rows(W, b, rows, outputs, layout.prefetch_passes)
        else:
            products.apply_weights(
                W, b, inputs, outputs, rows, 0 if index else layout.prefetch_step
            )
        if index < len(layers) - 1:
            activations.activate(outputs)
        inputs = outputs
    return inputs


@jit
def predict_chunk(
    chunk: int,
    thread: int,
    layout: Any,
    layers: Any,
    addresses: Array,
    memory: Array,
    X: Array,
    P: Array,
) -> None:
    scratch = layout.first_scratch + thread * layout.scratch
    first, last = threads.share(len(X), layout.lanes, layout.chunks, chunk)
    for start in range(first, last, layout.tile):
        rows = _rows(X, start, min(layout.tile, last - start))
        columns = (len(rows) + layout.lanes - 1) & -layout.lanes
        features = view(memory, scratch, X.shape[1], columns, layout.stride)
        if not layout.streamed:
            to_columns(rows, features)
        logits = _forward(layout, layers, addresses, memory, scratch, rows, features)
        activations.logits_to_probabilities(logits)
        to_rows(logits, _rows(P, start, len(rows)))


@jit
def gradient_chunk(
    chunk: int,
    thread: int,
    layout: Any,
    layers: Any,
    addresses: Array,
    memory: Array,
    X: Array,
    Y: Array,
    reg: float,
    step: int,
) -> None:
    """Sum this chunk's gradient. After step 0, any kept data is already transposed."""
    scratch, gradient = layout.first_scratch + thread * layout.scratch, chunk * layout.gradient
    updating.clear(view(memory, gradient, 1, layout.gradient, 0))
    for index in range(len(layers)):
        layer = layers[index]
        outputs = view(memory, scratch + layer.tile, layer.outputs + 1, layout.tile, layout.stride)
        activations.fill_last_row_with_ones(outputs)
        if chunk == 0:
            W = _weights(addresses[index, 0], layer, memory)
            updating.penalise(W, reg, _sums(memory, gradient, layer))

    first, last = threads.share(len(X), layout.lanes, layout.chunks, chunk)
    tiles = (last - first + layout.tile - 1) // layout.tile
    for turn in range(tiles):
        # Kept tiles go back and forth: those that one step ends on are in the cache for the next.
        tile = tiles - 1 - turn if layout.kept and step % 2 else turn
        start = first + tile * layout.tile
        samples = min(layout.tile, last - start)
        rows, columns = _rows(X, start, samples), (samples + layout.lanes - 1) & -layout.lanes
        data = layout.kept + (chunk * layout.tiles + tile) * layout.data if layout.kept else scratch
        features = view(
            memory, data, 1 if layout.streamed else X.shape[1] + 1, columns, layout.stride
        )
        targets = view(
            memory, data + len(features) * layout.stride, Y.shape[1], columns, layout.stride
        )
        if step == 0 or not layout.kept:
            to_columns(_rows(Y, start, samples), targets)
            if not layout.streamed:
                to_columns(rows, features)
                activations.fill_last_row_with_ones(features)

        errors = _forward(layout, layers, addresses, memory, scratch, rows, features)
        activations.logits_to_errors(errors, targets, samples)

        for index in range(len(layers) - 1, -1, -1):
            layer = layers[index]
            below = scratch + layers[index - 1].tile if index else data
            inputs = view(memory, below, layer.inputs, columns, layout.stride)
            sums = _sums(memory, gradient, layer)
            if layout.streamed:
                streaming.add_weighted_rows(errors, rows, sums, layout.prefetch_passes)
            elif layer.padded:
                by_sample = view(
                    memory, scratch + layout.transposed_errors, samples, layer.padded, layer.stride
                )
                to_columns(errors, by_sample)
                products.add_wide_gradient(inputs, by_sample, sums)
            else:
                products.add_narrow_gradient(inputs, errors, sums)
            if index:
                W = _weights(addresses[index, 0], layer, memory)
                products.propagate_errors(W, errors, inputs)
            errors = inputs
