"""A pool of threads that share out the chunks of a task, and that the caller never depends on.

The caller publishes a task and starts on its chunks. Workers claim others as they arrive, so one
that is asleep or has no core costs nothing. A second caller finds the pool taken and works alone.
"""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from .compiling import CACHE_LINE, aligned, compiled, inline, task
from .native import (
    acquire_lock,
    allocate_lock,
    call,
    on_stack,
    raise_to,
    read,
    release_lock,
    swap,
    write,
    yield_core,
)

SharedState = NDArray[np.int64]
"""What the threads share. Each row has cache lines of its own, so that they are not fought over."""

MAX_CHUNKS = 64
# Rows: one for each chunk, holding the id of the last task to claim it; these; one for each thread.
_TASK, _OWNER, _THREADS = range(MAX_CHUNKS, MAX_CHUNKS + 3)
_TASK_ID, _CODE, _JOB, _STEP, _LAYER = range(5)  # Columns of the task's row.
_ASLEEP, _LOCK = range(2)  # Columns of a thread's row.
# A task's id is serial * _SERIAL + 2 * chunks. One more than the id marks a chunk as finished.
_SERIAL = 4 * MAX_CHUNKS
# A waiting thread looks this often, then offers its core between looks; a worker finally sleeps.
# The spins outlast the gap between two tasks of a run, and the yields that between two calls.
_SPINS, _YIELDS = 10_000, 1_000


def thread_count() -> int:
    """The cores that this process may use, or fewer if the environment says so."""
    cores: int = numba.config.NUMBA_DEFAULT_NUM_THREADS
    asked = os.environ.get("NUMBA_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    outermost = asked.partition(",")[0].strip()
    return min(cores, int(outermost) or cores) if outermost.isdecimal() else cores


def start(threads: int) -> SharedState:
    """A pool of the caller and `threads - 1` workers."""
    shared = aligned((_THREADS + threads) * 16, np.dtype(np.int64), 2 * CACHE_LINE).reshape(-1, 16)
    shared.fill(0)
    for thread in range(1, threads):
        serve = compiled(_serve, shared.dtype)
        serve(shared, 0)  # Compiles it here, where an error can be seen and no fork can interrupt.
        threading.Thread(target=serve, args=(shared, thread), name="numba-jit", daemon=True).start()
    return shared


@functools.cache
def pool(wanted: bool) -> SharedState:
    """This process's pool, or one with no workers for a task that does not want any."""
    return start(thread_count() if wanted else 1)


if hasattr(os, "register_at_fork"):  # Windows cannot fork.
    os.register_at_fork(after_in_child=pool.cache_clear)


def size(shared: SharedState) -> int:
    return len(shared) - _THREADS


@inline
def share(length: int, unit: int, chunks: int, chunk: int) -> tuple[int, int]:
    """The start and stop of one of `chunks` even shares of `length`, cut at multiples of `unit`."""
    units = (length + unit - 1) // unit
    start, stop = chunk * units // chunks * unit, (chunk + 1) * units // chunks * unit
    return start, min(stop, length)


class Stage(NamedTuple):
    """One parallel region: a `compiling.task`, called for one layer on each of its chunks."""

    function: Callable[..., None]
    chunks: int
    layer: int = 0


class Program:
    """The stages of a step, compiled for jobs of one type."""

    def __init__(self, stages: Sequence[Stage], job_type: Any) -> None:
        rows = [(task(function, job_type).address, *rest) for function, *rest in stages]
        self._stages = np.array(rows, np.int64)
        self._run = compiled(_run_steps, job_type)

    def run(self, shared: SharedState, job: tuple[Any, ...], first: int = 0, last: int = 1) -> None:
        """Do the steps from `first` up to `last`, in one compiled call."""
        self._run(shared, self._stages, first, last, *job)


def _run_steps(shared: SharedState, stages: Any, first: int, last: int, *fields: Any) -> None:
    """Call each stage's task on every chunk, and go on when all are finished."""
    job = on_stack(fields)
    for step in range(first, last):
        for index in range(len(stages)):
            code, chunks, layer = stages[index, 0], stages[index, 1], stages[index, 2]
            threads = min(len(shared) - _THREADS, chunks)
            if threads <= 1 or swap(shared, _OWNER, 0, 1):
                for chunk in range(chunks):
                    call(code, job, step, layer, chunk, 0)
                continue
            task_id = (read(shared, _TASK, _TASK_ID, 0) // _SERIAL + 1) * _SERIAL + 2 * chunks
            write(shared, _TASK, _CODE, code)
            write(shared, _TASK, _JOB, job)
            write(shared, _TASK, _STEP, step)
            write(shared, _TASK, _LAYER, layer)
            swap(shared, _TASK, _TASK_ID, task_id)
            for row in range(_THREADS + 1, _THREADS + threads):
                if read(shared, row, _ASLEEP, 0) and swap(shared, row, _ASLEEP, 0):
                    release_lock(read(shared, row, _LOCK, 0))
            _work(shared, task_id, 0)
            for chunk in range(chunks):
                looks = 0
                while read(shared, chunk, 0, 0) == task_id:
                    looks += 1
                    if looks > _SPINS:
                        yield_core()
            write(shared, _OWNER, 0, 0)


@inline
def _work(shared: SharedState, task_id: int, thread: int) -> bool:
    """Do every chunk that is still unclaimed. False if the task has too few for this thread."""
    chunks = task_id % _SERIAL // 2
    threads = min(len(shared) - _THREADS, chunks)
    if thread >= threads:
        return False
    # A thread starts at the same chunk every time, whose data is then still in its cache.
    home = thread * chunks // threads
    for turn in range(home, home + chunks):
        chunk = turn % chunks
        if read(shared, chunk, 0, 0) < task_id and raise_to(shared, chunk, 0, task_id) < task_id:
            # The caller now waits for this chunk, so the task's row still describes this task.
            code, job = read(shared, _TASK, _CODE, 0), read(shared, _TASK, _JOB, 0)
            step, layer = read(shared, _TASK, _STEP, 0), read(shared, _TASK, _LAYER, 0)
            call(code, job, step, layer, chunk, thread)
            write(shared, chunk, 0, task_id + 1)
    return True


def _serve(shared: SharedState, thread: int) -> None:
    """Wait for tasks and work on them, for ever. Thread 0 is the caller, and returns at once."""
    row, lock = _THREADS + thread, allocate_lock()
    acquire_lock(lock, 1)
    write(shared, row, _LOCK, lock)
    seen = looks = 0
    while thread:
        task_id = read(shared, _TASK, _TASK_ID, 0)
        looks += 1
        if task_id != seen and _work(shared, task_id, thread):
            looks = 0
        elif looks > _SPINS + _YIELDS:
            swap(shared, row, _ASLEEP, 1)
            # Sleep, unless a task came just before the caller could see that.
            if read(shared, _TASK, _TASK_ID, 0) == task_id or not swap(shared, row, _ASLEEP, 0):
                acquire_lock(lock, 1)
                looks = 0
        elif looks > _SPINS:
            yield_core()
        seen = task_id
