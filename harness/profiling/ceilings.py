"""How fast this machine can multiply and read. It runs in a worker whose BLAS has one thread."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median
from time import perf_counter

import numpy as np

_MATRIX, _SECONDS = 384, 0.15
# A shorter row would measure the calls. A longer one is far past every cache already.
_LEAST_BYTES, _MOST_BYTES = 16 << 10, 1 << 30
_BYTES_IN_A_TRIAL = 32 << 20

Trial = Callable[[], object]


class Ceilings:
    def __init__(self, heartbeat: Callable[[], None]) -> None:
        pass

    def arithmetic(self, dtype: str, threads: int) -> float:
        """Operations a second, in matrix products."""

        def trial() -> Trial:
            a, b, product = np.ones((3, _MATRIX, _MATRIX), dtype)
            return partial(np.matmul, a, b, out=product)

        return 2 * _MATRIX**3 * _trials_a_second(trial, threads)

    def memory(self, size: int, threads: int) -> float:
        """Bytes read a second from data of this size, and so from whichever cache it fits."""
        length = max(min(size, _MOST_BYTES) // threads, _LEAST_BYTES) // 8
        passes = max(1, _BYTES_IN_A_TRIAL // (8 * length))

        def trial() -> Trial:
            # One call makes all the passes, so that the threads do not wait for the GIL.
            a, b = np.ones((2, length), np.float32)
            return partial(np.vecdot, np.broadcast_to(a, (passes, length)), b)

        return 8 * length * passes * _trials_a_second(trial, threads)


def _trials_a_second(make_trial: Callable[[], Trial], threads: int) -> float:
    """By all the threads together. Trials are short, so other work on the machine spoils few."""
    start_together = threading.Barrier(threads)

    def rate(trial: Trial) -> float:
        times: list[float] = []
        start_together.wait()
        while len(times) < 5 or sum(times) < _SECONDS:
            start = perf_counter()
            trial()
            times.append(perf_counter() - start)
        return 1 / median(times)

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(rate, [make_trial() for _ in range(threads)]))
