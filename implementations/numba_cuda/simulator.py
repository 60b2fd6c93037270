"""Makes the threads of Numba's CUDA simulator take turns, each running up to its next barrier.

Left to itself the simulator spins at barriers, which is slow, and its threads race to allocate a
shared array, which now and then fails a right kernel.
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba.cuda.simulator import kernel, kernelapi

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


def install() -> None:
    kernel.BlockManager = Block
