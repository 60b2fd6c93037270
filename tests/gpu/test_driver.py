"""What a user is told when something is missing, and Numba's host code, on a fake driver."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from harness_implementations.gpu import driver
from tests.gpu.cpu import HERE


@pytest.fixture(scope="module")
def fake_driver(tmp_path_factory, shared_cpu):
    path = tmp_path_factory.mktemp("driver") / "libcuda.so.1"
    command = ["g++", "-xc", "-shared", "-fPIC", HERE / "fake_driver.c", "-o", path]
    subprocess.run(command, check=True)
    return path


@pytest.fixture
def machine(monkeypatch, fake_driver):
    """A driver, a device and every library, until a test takes one away."""
    absent = set()

    def load(library):
        if library in absent:
            raise RuntimeError("Failure finding it:\n  many lines")

    pathfinder = SimpleNamespace(load_nvidia_dynamic_lib=load)
    monkeypatch.setitem(sys.modules, "cuda.pathfinder", pathfinder)
    monkeypatch.setattr(driver, "DRIVER", str(fake_driver))
    return absent


def complaint(run_kernel=lambda: None):
    with pytest.raises(RuntimeError) as caught:
        driver.probe("cupy", ("nvrtc", "cublas"), run_kernel)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_a_complete_machine_runs_the_kernel(machine):
    ran = []
    driver.probe("cupy", ("nvrtc", "cublas"), lambda: ran.append(True))
    assert ran
    assert driver.describe() == {"device": "Fake", "driver": "CUDA 13.0"}


def test_no_driver(monkeypatch, tmp_path):
    monkeypatch.setattr(driver, "DRIVER", str(tmp_path / "libcuda.so.1"))
    assert "no NVIDIA driver" in complaint()
    assert "harness check --impl cupy --simulate" in complaint()


@pytest.mark.parametrize(("status", "words"), [(100, "sees no device"), (803, "CUDA error 803")])
def test_a_driver_that_offers_no_device(machine, monkeypatch, status, words):
    monkeypatch.setenv("FAKE_STATUS", str(status))
    assert words in complaint() and "nvidia-smi" in complaint()


@pytest.mark.parametrize("library", ["nvrtc", "cublas"])
def test_a_missing_library(machine, library):
    machine.add(library)
    assert f'{library.upper()} is missing: run pip install ".[cupy]"' in complaint()


def test_a_kernel_that_fails(machine):
    def run_kernel():
        raise ValueError("unsupported\nPTX")

    assert "a test kernel failed on a driver for CUDA 13.0 (unsupported PTX)" in complaint(
        run_kernel
    )


HOST_CODE = """
import numpy as np, pytest
from harness_implementations.numba_cuda import network, vector
from tests.gpu.problems import flat, make, predict, train

with pytest.raises(RuntimeError, match="wrong result"):  # No kernel runs, and the probe sees that.
    network.probe()
for rows, layers in [(5, (2, 4, 2)), (5, (9, 11, 2)), (1, (400, 1)), (3, (400, 1, 2))]:
    params, X, Y = make(rows, layers, "float32")
    assert (flat(train(network, params, X, Y, steps=2)) == flat(params)).all()
    assert predict(network, params, X).shape == Y.shape
assert vector.to_host(vector.exp(vector.to_device(np.zeros(0)))).shape == (0,)
network.synchronize()

for _ in range(3):
    network.to_device(np.zeros(2**20))
assert 8 * 2**20 <= network.peak_device_memory() < 9 * 2**20
with pytest.raises(MemoryError, match="out of device memory"):
    network.to_device(np.zeros(2**24))
"""


def test_numbas_arrays_launches_and_memory(compilers, fake_driver):
    environment = os.environ | {"LD_LIBRARY_PATH": str(fake_driver.parent)}
    command = [sys.executable, "-c", HOST_CODE]
    subprocess.run(command, cwd=HERE.parents[1], env=environment, check=True)
