"""The unaltered `numba-cuda` plugin over `fake_driver.c`, with each launch run on the CPU.

`test_driver.py` runs this in a process of its own, since a process loads its driver once.
"""

import ctypes
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from harness_implementations.numba_cuda import compiling, network, vector
from tests.gpu import numba_on_cpu
from tests.gpu.problems import SETTINGS, assert_follows, assert_trains, flat, make, train

FAKE = ctypes.CDLL("libcuda.so.1")
ADAM = SETTINGS[0]


@pytest.fixture(scope="module", autouse=True)
def launches_run_on_the_cpu(shared_cpu):
    engines, to_ptx, scheduler = {}, compiling.to_ptx, shared_cpu.scheduler

    def compile_for_both(*arguments):
        ptx, library = numba_on_cpu.with_library(to_ptx, *arguments)
        name, (ir,) = library._entry_name, library.llvm_strs
        engines[name.encode()] = numba_on_cpu.compile_for_cpu(scheduler, ir, name)
        return ptx

    @ctypes.CFUNCTYPE(None, ctypes.c_char_p, *[ctypes.c_int] * 4, ctypes.c_void_p)
    def run(name, x, y, z, threads, values):
        entry = ctypes.c_void_p(engines[name].get_function_address("entry"))
        scheduler.run_grid(entry, ctypes.c_void_p(values), x, y, z, threads, False)

    ctypes.c_void_p.in_dll(FAKE, "on_launch").value = ctypes.cast(run, ctypes.c_void_p).value
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiling, "to_ptx", compile_for_both)
        yield


def test_the_probe_passes():
    network.probe()
    assert network.device_info()["device"] == "Fake"


@pytest.mark.parametrize("layers", [(2, 3, 3), (9, 11, 3), (400, 2, 3)], ids=str)
def test_each_path_is_right(layers):
    assert_follows(network, 11, layers, "float32", 4, ADAM)
    network.synchronize()


def test_an_optimizer_with_no_moments_in_float64():
    assert_trains(network, *make(5, (3, 1), "float64"), steps=2)


def test_vectors_from_another_thread():
    def largest(values):
        return vector.to_host(vector.maximum(vector.to_device(values), 0.5))

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(largest, np.arange(6.0)[::2]).result().tolist() == [0.5, 2, 4]
    assert largest(np.zeros(0)).shape == (0,)


def test_a_pickled_state_is_a_copy():
    problem, state = make(5, (2, 3, 3), "float32"), {}
    train(network, *problem, steps=1, state=state, **ADAM)
    copy = pickle.loads(pickle.dumps(state))
    first, second = (train(network, *problem, steps=1, state=s, **ADAM) for s in (state, copy))
    np.testing.assert_array_equal(flat(first), flat(second))


def test_a_repeated_call_asks_the_driver_for_no_memory():
    problem, allocations = make(5, (9, 11, 3), "float32"), ctypes.c_int.in_dll(FAKE, "allocations")
    train(network, *problem, steps=1, **ADAM)
    before = allocations.value
    train(network, *problem, steps=1, **ADAM)
    assert allocations.value == before


def test_memory_is_counted_and_freed_when_it_runs_out():
    for _ in range(3):
        network.to_device(np.zeros(2**20))
    assert 8 * 2**20 <= network.peak_device_memory() < 9 * 2**20
    network.to_device(np.zeros(60 * 2**20, np.uint8))  # Fits only once the idle 8 MiB are freed.
    with pytest.raises(MemoryError, match=r"134,217,728 more bytes.*fewer rows"):
        network.to_device(np.zeros(2**24))
