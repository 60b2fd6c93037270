"""The `mlp` and `logistic` workloads: lay out the memory, then stay in compiled code."""

import threading
from typing import Any

import numpy as np

from . import passes, planning, threads, updating
from .compiling import PAGE, Array, compiled
from .native import bind

Params = list[tuple[Array, Array]]

# Compiled code cannot see Ctrl-C, so it returns after about this many vector instructions.
_WORK_PER_CALL = 500_000_000
_workspaces = threading.local()


def train(params: Params, X: Array, Y: Array, lr: float, reg: float, steps: int) -> Params:
    plan = planning.plan(_widths(params), len(X), X.itemsize, training=True, repeats=steps > 1)
    shared, memory = _resources(plan.layout, X.dtype)
    flat = np.concatenate([array.ravel() for pair in params for array in pair])
    addresses = np.empty((len(params), 2), np.int64)
    kernel, steps_per_call = compiled(_train, X.dtype), 1 + _WORK_PER_CALL // plan.work
    for done in range(0, steps, steps_per_call):
        count = min(steps_per_call, steps - done)
        kernel(shared, *plan.records, addresses, memory, X, Y, flat, float(lr), float(reg), count)
    return _unflatten(flat, params)


def train_step(params: Params, X: Array, Y: Array, lr: float, reg: float) -> Params:
    return train(params, X, Y, lr, reg, 1)


def predict(params: Params, X: Array) -> Array:
    widths = _widths(params)
    plan = planning.plan(widths, len(X), X.itemsize, training=False, repeats=False)
    shared, memory = _resources(plan.layout, X.dtype)
    # The weights stay where they are: with few rows, a copy would take as long as the products.
    addresses, locate = np.empty((len(params), 2), np.int64), compiled(_locate, X.dtype)
    for index, (W, b) in enumerate(params):
        locate(addresses, index, W, b)
    P = np.empty((len(X), widths[-1]), X.dtype)
    compiled(_predict, X.dtype)(shared, *plan.records, addresses, memory, X, P)
    return P


def _train(
    shared: Array,
    plan: Any,
    layers: Any,
    addresses: Array,
    memory: Array,
    X: Array,
    Y: Array,
    flat: Array,
    lr: float,
    reg: float,
    steps: int,
) -> None:
    layout, real = plan[0], X.dtype.type
    for index in range(len(layers)):
        layer = layers[index]
        addresses[index, 0] = np.int64(flat.ctypes.data) + layer.weights * flat.itemsize
        addresses[index, 1] = addresses[index, 0] + layer.inputs * layer.outputs * flat.itemsize
    common = (layout, layers, addresses, memory, X, Y, real(reg))
    # Bound once, since a worker must fetch arguments again if they were written to.
    first = bind(passes.gradient_chunk, (*common, 0))
    odd = bind(passes.gradient_chunk, (*common, 1))
    even = bind(passes.gradient_chunk, (*common, 2))
    update = bind(updating.update_slice, (layout, flat, memory, real(lr / len(X))))
    for step in range(steps):
        threads.run(shared, odd if step % 2 else even if step else first, layout.chunks)
        threads.run(shared, update, layout.slices)


def _predict(
    shared: Array, plan: Any, layers: Any, addresses: Array, memory: Array, X: Array, P: Array
) -> None:
    task = bind(passes.predict_chunk, (plan[0], layers, addresses, memory, X, P))
    threads.run(shared, task, plan[0].chunks)


def _locate(addresses: Array, index: int, W: Array, b: Array) -> None:
    """Record where a layer's W and b are. Unlike a tuple, the table has one type at any depth."""
    addresses[index, 0], addresses[index, 1] = W.ctypes.data, b.ctypes.data


def _widths(params: Params) -> tuple[int, ...]:
    return len(params[0][0]), *[len(b) for _, b in params]


def _unflatten(flat: Array, like: Params) -> Params:
    params, start = [], 0
    for W, b in like:
        middle = start + W.size
        stop = middle + len(b)
        params.append((flat[start:middle].reshape(W.shape), flat[middle:stop]))
        start = stop
    return params


def _resources(layout: planning.Layout, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """Return the thread pool and an aligned workspace, which is reused: new pages are slow."""
    shared = threads.pool(layout.chunks > 1)
    size = layout.first_scratch + threads.size(shared) * layout.scratch
    memory: Array | None = getattr(_workspaces, dtype.char, None)
    if memory is None or len(memory) < size:
        memory = np.empty(size + PAGE, dtype)
        memory = memory[-memory.ctypes.data % PAGE // dtype.itemsize :]
        setattr(_workspaces, dtype.char, memory)
    return shared, memory
