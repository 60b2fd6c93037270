"""The `mlp` and `logistic` workloads: lay out the memory, then stay in compiled code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from implementations.numba_jit import passes, planning, threads
from implementations.numba_jit.compiling import compiled

Array = NDArray[Any]
Params = list[tuple[Array, Array]]

# Compiled code cannot see Ctrl-C, so it returns after about this many vector instructions.
_WORK_PER_CALL = 500_000_000


def _flatten(params: Params) -> tuple[Array, tuple[int, ...]]:
    """All parameters in one new array, each bias after its weights; and the layers' widths."""
    pieces, widths = [], [len(params[0][0])]
    for W, b in params:
        pieces += W.ravel(), b
        widths.append(len(b))
    return np.concatenate(pieces), tuple(widths)


def _unflatten(parameters: Array, like: Params) -> Params:
    params, start = [], 0
    for W, b in like:
        middle = start + W.size
        stop = middle + len(b)
        params.append((parameters[start:middle].reshape(W.shape), parameters[middle:stop]))
        start = stop
    return params


def train(params: Params, X: Array, Y: Array, lr: float, reg: float, steps: int) -> Params:
    parameters, widths = _flatten(params)
    plan = planning.plan(widths, len(X), X.itemsize, True)
    board = threads.pool(plan.threaded)
    gradients = threads.size(board) * plan.scratch
    size = gradients + plan.gradients
    kept = size if plan.kept and steps > 1 else 0
    memory = planning.workspace(size + plan.kept, X.dtype)
    kernel = compiled(passes.train, X.dtype)
    burst = 1 + _WORK_PER_CALL // plan.work
    for done in range(0, steps, burst):
        count = min(burst, steps - done)
        kernel(
            board, plan.cuts, plan.layers, parameters, memory, X, Y, lr, reg, count, gradients, kept
        )
    return _unflatten(parameters, params)


def train_step(params: Params, X: Array, Y: Array, lr: float, reg: float) -> Params:
    return train(params, X, Y, lr, reg, 1)


def predict(params: Params, X: Array) -> Array:
    parameters, widths = _flatten(params)
    plan = planning.plan(widths, len(X), X.itemsize, False)
    board = threads.pool(plan.threaded)
    memory = planning.workspace(threads.size(board) * plan.scratch, X.dtype)
    P = np.empty((len(X), widths[-1]), X.dtype)
    compiled(passes.predict, X.dtype)(board, plan.cuts, plan.layers, parameters, memory, X, P)
    return P
