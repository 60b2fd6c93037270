"""Forward and backward passes, one cache-sized tile of samples at a time, and the update.

`memory` holds each thread's scratch tiles, then each chunk's gradient, then any kept data.
"""

from typing import Any

from numpy.typing import NDArray

from implementations.numba_jit import threads
from implementations.numba_jit.activations import (
    apply_tanh,
    fill_last_row_with_ones,
    logits_to_errors,
    logits_to_probabilities,
)
from implementations.numba_jit.compiling import inline, jit
from implementations.numba_jit.native import bind
from implementations.numba_jit.products import (
    add_narrow_gradient,
    add_wide_gradient,
    apply_weights,
    propagate_errors,
)
from implementations.numba_jit.simd import Matrix, Value, Variable
from implementations.numba_jit.tracing import blocks, loop, traced, view
from implementations.numba_jit.transposing import to_columns, to_rows

Array = NDArray[Any]


@inline
def _rows(matrix: Array, start: int, count: int) -> Any:
    return view(matrix, start * matrix.shape[1], count, matrix.shape[1], matrix.shape[1])


@inline
def _weights(parameters: Array, start: int, layer: Any) -> Any:
    return view(parameters, start + layer.weights, layer.inputs + 1, layer.outputs, layer.outputs)


@inline
def _forward(
    cuts: Any, layers: Any, parameters: Array, memory: Array, scratch: int, inputs: Array
) -> Array:
    """Leave each layer's outputs in the scratch, and return the last one's logits."""
    for index in range(len(layers)):
        layer = layers[index]
        outputs = view(memory, scratch + layer.tile, layer.outputs, inputs.shape[1], cuts.stride)
        apply_weights(_weights(parameters, 0, layer), inputs, outputs)
        if index < len(layers) - 1:
            apply_tanh(outputs)
        inputs = outputs
    return inputs


@jit
def _predict_chunk(
    chunk: int,
    thread: int,
    cuts: Any,
    layers: Any,
    parameters: Array,
    memory: Array,
    X: Array,
    P: Array,
) -> None:
    scratch = thread * cuts.scratch
    first, last = threads.share(len(X), cuts.strip, cuts.chunks, chunk)
    for start in range(first, last, cuts.tile):
        samples = min(cuts.tile, last - start)
        inputs = view(
            memory, scratch, X.shape[1], (samples + cuts.strip - 1) & -cuts.strip, cuts.stride
        )
        to_columns(_rows(X, start, samples), inputs)
        logits = _forward(cuts, layers, parameters, memory, scratch, inputs)
        logits_to_probabilities(logits)
        to_rows(logits, _rows(P, start, samples))


def predict(
    board: Array, cuts: Any, layers: Any, parameters: Array, memory: Array, X: Array, P: Array
) -> None:
    task = bind(_predict_chunk, (cuts[0], layers, parameters, memory, X, P))
    threads.run(board, task, cuts[0].chunks)


@traced
def _scale(source: Matrix, factor: Value, target: Matrix) -> None:
    for start, lanes in blocks(source.columns, (source.lanes, 1)):
        target.store(0, start, source.load(0, start, lanes) * factor)


@traced
def _clear(target: Matrix) -> None:
    for start in loop(target.columns, target.lanes):
        target.store(0, start, target.zeros(target.lanes))


@traced
def _descend(parameters: Matrix, gradients: Matrix, rate: Value) -> None:
    for start, lanes in blocks(parameters.columns, (4 * parameters.lanes, parameters.lanes, 1)):
        total = Variable(gradients.load(0, start, lanes))
        for chunk in loop(gradients.rows, start=1):
            total.value += gradients.load(chunk, start, lanes)
        parameters.store(0, start, parameters.load(0, start, lanes) - total.value * rate)


@jit
def _gradient_chunk(
    chunk: int,
    thread: int,
    cuts: Any,
    layers: Any,
    parameters: Array,
    memory: Array,
    X: Array,
    Y: Array,
    reg: float,
    gradients: int,
    kept: int,
    fresh: bool,
) -> None:
    scratch, gradient = thread * cuts.scratch, gradients + chunk * cuts.gradient
    stride = cuts.stride
    _clear(view(memory, gradient, 1, cuts.gradient, 0))
    for index in range(len(layers)):
        layer = layers[index]
        fill_last_row_with_ones(
            view(memory, scratch + layer.tile, layer.outputs + 1, cuts.tile, stride)
        )
        if chunk == 0:
            size = layer.inputs * layer.outputs
            _scale(
                view(parameters, layer.weights, 1, size, 0),
                reg,
                view(memory, gradient + layer.weights, 1, size, 0),
            )
    data = kept + chunk * cuts.tiles * cuts.data if kept else scratch
    first, last = threads.share(len(X), cuts.strip, cuts.chunks, chunk)
    for start in range(first, last, cuts.tile):
        samples = min(cuts.tile, last - start)
        columns = (samples + cuts.strip - 1) & -cuts.strip
        features = view(memory, data, X.shape[1] + 1, columns, stride)
        targets = view(memory, data + len(features) * stride, Y.shape[1], columns, stride)
        if fresh or not kept:
            for source, tile in ((X, features), (Y, targets)):
                to_columns(_rows(source, start, samples), tile)
            fill_last_row_with_ones(features)
        errors = _forward(cuts, layers, parameters, memory, scratch, features)
        logits_to_errors(errors, targets, samples)
        for index in range(len(layers) - 1, -1, -1):
            layer = layers[index]
            below = scratch + layers[index - 1].tile if index else data
            inputs = view(memory, below, layer.inputs, columns, stride)
            if layer.padded:
                by_sample = view(memory, scratch + cuts.spare, samples, layer.padded, layer.padded)
                to_columns(
                    errors, view(memory, scratch + cuts.spare, samples, layer.padded, layer.padded)
                )
                add_wide_gradient(inputs, by_sample, _weights(memory, gradient, layer))
            else:
                add_narrow_gradient(inputs, errors, _weights(memory, gradient, layer))
            if index:
                propagate_errors(_weights(parameters, 0, layer), errors, inputs)
            errors = inputs
        if kept:
            data += cuts.data


@jit
def _update_slice(
    part: int, thread: int, cuts: Any, parameters: Array, memory: Array, gradients: int, rate: float
) -> None:
    start, stop = threads.share(len(parameters), 64, cuts.slices, part)
    sums = view(memory, gradients + start, cuts.chunks, stop - start, cuts.gradient)
    _descend(view(parameters, start, 1, stop - start, 0), sums, rate)


def train(
    board: Array,
    plan: Any,
    layers: Any,
    parameters: Array,
    memory: Array,
    X: Array,
    Y: Array,
    lr: float,
    reg: float,
    steps: int,
    gradients: int,
    kept: int,
) -> None:
    cuts, real = plan[0], X.dtype.type
    shared = (cuts, layers, parameters, memory, X, Y, real(reg), gradients, kept)
    first = bind(_gradient_chunk, (*shared, True))
    later = bind(_gradient_chunk, (*shared, False))
    update = bind(_update_slice, (cuts, parameters, memory, gradients, real(lr / len(X))))
    for step in range(steps):
        threads.run(board, later if step else first, cuts.chunks)
        threads.run(board, update, cuts.slices)
