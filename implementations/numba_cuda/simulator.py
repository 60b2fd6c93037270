"""The functions of `runtime.py` on Numba's CUDA simulator.

Its threads are made to take turns, each running up to its next barrier. Left to itself the
simulator spins at barriers, which is slow, and its threads race to allocate a shared array, which
now and then fails a right kernel.
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda.simulator import kernel as simulated_kernel
from numba.cuda.simulator import kernelapi

from harness.contract import Array

from .compiling import Kernel

Index = tuple[int, ...]


class CudaThread(threading.Thread):
    """The simulator looks for `threadIdx`, `blockIdx` and `syncthreads` on the current thread."""

    def __init__(self, body: Callable[[], None], block: Index, index: Index) -> None:
        super().__init__(daemon=True)
        self.blockIdx, self.threadIdx = kernelapi.Dim3(*block), kernelapi.Dim3(*index)
        self.body, self.finished = body, False
        self.error: Exception | None = None
        self.resumed, self.paused = threading.Semaphore(0), threading.Semaphore(0)

    def run(self) -> None:
        try:
            with np.errstate(all="ignore"):  # A GPU gives inf and NaN in silence.
                self.body()
        except Exception as error:
            self.error = error
        self.finished = True
        self.paused.release()

    def syncthreads(self) -> None:
        self.paused.release()
        self.resumed.acquire()

    def take_turn(self) -> None:
        if self.ident is None:
            self.start()
        else:
            self.resumed.release()
        self.paused.acquire()
        if self.error:
            raise self.error


class Block:
    def __init__(self, function: Callable[..., None], grid: Index, shape: Index, _: bool) -> None:
        self.function, self.shape = function, shape

    def run(self, block: Index, *arguments: Any) -> None:
        body = partial(self.function, *arguments)
        threads = [CudaThread(body, block, index) for index in np.ndindex(self.shape)]
        while threads := [thread for thread in threads if not thread.finished]:
            for thread in threads:
                thread.take_turn()


simulated_kernel.BlockManager = Block

empty, synchronize = cuda.device_array, cuda.synchronize


def copy(target: Array, source: Array) -> None:
    target[...] = to_host(source).reshape(target.shape)


def to_device(array: Array) -> Array:
    return cuda.to_device(np.array(array, order="C"))


def to_host(array: Array) -> Array:
    return array.copy_to_host()


def peak_device_memory() -> int:
    return 0


def launch(kernel: Kernel, blocks: int | tuple[int, int, int], *arguments: Any) -> None:
    cuda.jit(kernel.function)[blocks, kernel.threads](*arguments)
