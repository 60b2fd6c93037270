"""The `mlp` and `logistic` workloads: lay out the memory, then stay in compiled code."""

import functools
import threading
from typing import Any

import numpy as np

from . import planning, settings, threads
from .compiling import CACHE_LINE, PAGE, Array, aligned, compiled
from .jobs import Job, job_type, records

Params = list[tuple[Array, Array]]

# Compiled code cannot see Ctrl-C, so it returns after about this many vector instructions.
_WORK_PER_CALL = 500_000_000
_workspaces = threading.local()


class _Kernel:
    """A plan for one shape and dtype, ready to run."""

    def __init__(
        self,
        widths: tuple[int, ...],
        rows: int,
        dtype: np.dtype[Any],
        training: bool,
        repeats: bool,
    ) -> None:
        self._layout, layers, stages = planning.plan(
            widths, rows, dtype.itemsize, training, repeats
        )
        self._dtype, self._parallel = dtype, any(stage.chunks > 1 for stage in stages)
        self.tables = records([self._layout]), records(layers)
        self.program = threads.Program(stages, job_type(dtype))
        self.offsets = planning.offsets(widths, dtype.itemsize)
        starts = [(layer.weights, layer.weights + layer.inputs * layer.outputs) for layer in layers]
        self.positions = np.array(starts, np.int64) * dtype.itemsize
        # No step is quicker than a few hundred instructions.
        work = planning.work(widths, rows, dtype.itemsize, training) + 500
        self.steps_per_call = 1 + _WORK_PER_CALL // work

    def resources(self) -> tuple[threads.SharedState, Array]:
        """Return the thread pool and a workspace, which is reused: new pages are slow."""
        shared = threads.pool(self._parallel)
        size = self._layout.first_scratch + threads.size(shared) * self._layout.scratch
        memory: Array | None = getattr(_workspaces, self._dtype.char, None)
        if memory is None or len(memory) < size:
            memory = aligned(size, self._dtype, PAGE)
            setattr(_workspaces, self._dtype.char, memory)
        return shared, memory


_kernel = functools.lru_cache(maxsize=256)(_Kernel)


def train(
    params: Params,
    X: Array,
    Y: Array,
    lr: float,
    reg: float,
    steps: int,
    activation: str = "tanh",
    output: str | None = None,
    loss: str | None = None,
    batch: int | None = None,
    optimizer: str = "sgd",
    state: dict[str, Any] | None = None,
) -> Params:
    widths, rows = _widths(params), min(batch or len(X), len(X))
    codes = settings.encode(widths[-1], activation, output, loss, optimizer)
    kernel = _kernel(widths, rows, X.dtype, True, steps > 1 and rows == len(X))
    shared, memory = kernel.resources()
    flat, params = _flatten(params, kernel.offsets, X.dtype)
    state = {} if state is None else state
    moments = _moments(state, settings.MOMENTS[codes.optimizer], flat)
    first, last = state["steps"], state["steps"] + steps
    arrays = *kernel.tables, kernel.positions, memory, X, Y, flat, moments
    job = Job(*arrays, *codes, float(lr), float(reg), first)
    for start in range(first, last, kernel.steps_per_call):
        kernel.program.run(shared, job, start, min(start + kernel.steps_per_call, last))
    state["steps"] = last
    return params


def train_step(
    params: Params,
    X: Array,
    Y: Array,
    lr: float,
    reg: float,
    activation: str = "tanh",
    output: str | None = None,
    loss: str | None = None,
    optimizer: str = "sgd",
    state: dict[str, Any] | None = None,
) -> Params:
    return train(params, X, Y, lr, reg, 1, activation, output, loss, None, optimizer, state)


def predict(params: Params, X: Array, activation: str = "tanh", output: str | None = None) -> Array:
    widths = _widths(params)
    codes = settings.encode(widths[-1], activation, output, None, "sgd")
    kernel = _kernel(widths, len(X), X.dtype, False, False)
    shared, memory = kernel.resources()
    P = np.empty((len(X), widths[-1]), X.dtype)
    # The weights stay where they are: with few rows, a copy would take as long as the products.
    positions, locate = np.empty_like(kernel.positions), compiled(_locate, X.dtype)
    for index, (W, b) in enumerate(params):
        locate(positions, index, W, b, memory)
    job = Job(*kernel.tables, positions, memory, X, P, memory, memory, *codes)
    kernel.program.run(shared, job)
    return P


def _widths(params: Params) -> tuple[int, ...]:
    return len(params[0][0]), *[len(b) for _, b in params]


def _flatten(params: Params, offsets: list[int], dtype: np.dtype[Any]) -> tuple[Array, Params]:
    """Copy `params` into one array, padded with zeros. Returns it, and views shaped like them."""
    whole = aligned(offsets[-1] + CACHE_LINE, dtype)  # A register may run over the end.
    whole.fill(0)
    flat, views = whole[: offsets[-1]], []
    for (W, b), start in zip(params, offsets, strict=False):
        middle = start + W.size
        views.append((flat[start:middle].reshape(W.shape), flat[middle : middle + len(b)]))
        views[-1][0][...], views[-1][1][...] = W, b
    return flat, views


def _moments(state: dict[str, Any], count: int, flat: Array) -> Array:
    """The run's `count` moments, end to end. A run's first call makes them."""
    if "moments" not in state:
        state.update(
            steps=0, moments=aligned(count * len(flat), flat.dtype) if count else flat[:0].copy()
        )
        state["moments"].fill(0)
    moments: Array = state["moments"]
    if len(moments) != count * len(flat) or moments.dtype != flat.dtype:
        raise ValueError("this state belongs to a run with other layers, dtype or optimizer")
    return moments


def _locate(positions: Array, index: int, W: Array, b: Array, origin: Array) -> None:
    """Record where a layer's W and b are. Unlike a tuple, the table has one type at any depth."""
    positions[index, 0] = np.int64(W.ctypes.data) - np.int64(origin.ctypes.data)
    positions[index, 1] = np.int64(b.ctypes.data) - np.int64(origin.ctypes.data)
