"""The forward and backward passes over one chunk of rows, a cache-sized tile at a time.

`planning.py` describes `cuts` and `layers`, which say where in `memory` everything lies.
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
    cuts: Any,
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
        outputs = view(memory, scratch + layer.tile, layer.outputs, inputs.shape[1], cuts.stride)
        W, b = _weights(addresses[index, 0], layer, memory), at_address(addresses[index, 1], memory)
        if cuts.streamed:
            streaming.weigh_rows(W, b, rows, outputs, cuts.far)
        else:
            products.apply_weights(W, b, inputs, outputs, rows, 0 if index else cuts.pace)
        if index < len(layers) - 1:
            activations.apply_tanh(outputs)
        inputs = outputs
    return inputs


@jit
def predict_chunk(
    chunk: int,
    thread: int,
    cuts: Any,
    layers: Any,
    addresses: Array,
    memory: Array,
    X: Array,
    P: Array,
) -> None:
    scratch = cuts.shared + thread * cuts.scratch
    first, last = threads.share(len(X), cuts.lanes, cuts.chunks, chunk)
    for start in range(first, last, cuts.tile):
        rows = _rows(X, start, min(cuts.tile, last - start))
        columns = (len(rows) + cuts.lanes - 1) & -cuts.lanes
        features = view(memory, scratch, X.shape[1], columns, cuts.stride)
        if not cuts.streamed:
            to_columns(rows, features)
        logits = _forward(cuts, layers, addresses, memory, scratch, rows, features)
        activations.logits_to_probabilities(logits)
        to_rows(logits, _rows(P, start, len(rows)))


@jit
def gradient_chunk(
    chunk: int,
    thread: int,
    cuts: Any,
    layers: Any,
    addresses: Array,
    memory: Array,
    X: Array,
    Y: Array,
    reg: float,
    step: int,
) -> None:
    """Sum this chunk's gradient. After step 0, any kept data is already transposed."""
    scratch, gradient = cuts.shared + thread * cuts.scratch, chunk * cuts.gradient
    updating.clear(view(memory, gradient, 1, cuts.gradient, 0))
    for index in range(len(layers)):
        layer = layers[index]
        outputs = view(memory, scratch + layer.tile, layer.outputs + 1, cuts.tile, cuts.stride)
        activations.fill_last_row_with_ones(outputs)
        if chunk == 0:
            W = _weights(addresses[index, 0], layer, memory)
            updating.penalise(W, reg, _sums(memory, gradient, layer))

    first, last = threads.share(len(X), cuts.lanes, cuts.chunks, chunk)
    tiles = (last - first + cuts.tile - 1) // cuts.tile
    for turn in range(tiles):
        # Kept tiles go back and forth: those that one step ends on are in the cache for the next.
        tile = tiles - 1 - turn if cuts.kept and step % 2 else turn
        start = first + tile * cuts.tile
        samples = min(cuts.tile, last - start)
        rows, columns = _rows(X, start, samples), (samples + cuts.lanes - 1) & -cuts.lanes
        data = cuts.kept + (chunk * cuts.tiles + tile) * cuts.data if cuts.kept else scratch
        features = view(memory, data, 1 if cuts.streamed else X.shape[1] + 1, columns, cuts.stride)
        targets = view(memory, data + len(features) * cuts.stride, Y.shape[1], columns, cuts.stride)
        if step == 0 or not cuts.kept:
            to_columns(_rows(Y, start, samples), targets)
            if not cuts.streamed:
                to_columns(rows, features)
                activations.fill_last_row_with_ones(features)

        errors = _forward(cuts, layers, addresses, memory, scratch, rows, features)
        activations.logits_to_errors(errors, targets, samples)

        for index in range(len(layers) - 1, -1, -1):
            layer = layers[index]
            below = scratch + layers[index - 1].tile if index else data
            inputs = view(memory, below, layer.inputs, columns, cuts.stride)
            sums = _sums(memory, gradient, layer)
            if cuts.streamed:
                streaming.add_weighted_rows(errors, rows, sums, cuts.far)
            elif layer.padded:
                by_sample = view(memory, scratch + cuts.spare, samples, layer.padded, layer.stride)
                to_columns(errors, by_sample)
                products.add_wide_gradient(inputs, by_sample, sums)
            else:
                products.add_narrow_gradient(inputs, errors, sums)
            if index:
                W = _weights(addresses[index, 0], layer, memory)
                products.propagate_errors(W, errors, inputs)
            errors = inputs
