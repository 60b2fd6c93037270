"""What only a GPU can show. `test_kernels.py` runs on one too."""

import numpy as np
import pytest

from tests.gpu.problems import assert_trains, flat, make, train

LARGE = [(5000, (2, 4, 2)), (150_000, (2, 4, 2)), (1797, (64, 32, 10)), (60_000, (784, 128, 10))]


@pytest.mark.parametrize(("rows", "layers"), LARGE, ids=str)
def test_large_runs_are_right_and_repeat_exactly(real, rows, layers):
    problem = make(rows, layers, "float32")
    first = assert_trains(real.network, *problem, steps=2)
    for _ in range(3):
        np.testing.assert_array_equal(flat(train(real.network, *problem, steps=2)), first)


def test_running_out_of_device_memory_is_a_memory_error(real):
    network = real.network
    params, X, _ = make(2_000_000, (1, 1_000_000, 2), "float32")  # 8 TB of activations.
    with pytest.raises(MemoryError):
        network.predict([tuple(map(network.to_device, p)) for p in params], network.to_device(X))
    assert_trains(network, *make(5, (2, 4, 2), "float32"), steps=1)


def test_the_device_and_its_memory_are_reported(real):
    array = real.device.to_device(np.zeros(2**20))
    real.device.synchronize()
    assert real.device.peak_device_memory() >= array.nbytes
    facts = real.device.device_info()
    assert facts["device"] and facts["driver"].startswith("CUDA 1")
