"""What a user is told when something is missing, and Numba's host code, on a fake driver."""

import ctypes
import os
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest

from harness.installing import install_command
from harness_implementations.gpu import diagnosis, driver
from harness_implementations.gpu.extras import gpu_extra
from tests.gpu.cpu import HERE


@pytest.fixture(scope="module")
def fake_driver(tmp_path_factory, shared_cpu):
    path = tmp_path_factory.mktemp("driver") / "libcuda.so.1"
    command = ["g++", "-xc", "-shared", "-fPIC", HERE / "fake_driver.c", "-o", path]
    subprocess.run(command, check=True)
    return path


@pytest.fixture(autouse=True)
def machine(monkeypatch, fake_driver):
    """A T4 with a driver for CUDA 13, until a test says otherwise."""
    monkeypatch.setattr(driver, "LIBRARY", str(fake_driver))
    for name in ("card", "geometry"):
        monkeypatch.setattr(driver, name, getattr(driver, name).__wrapped__)  # Uncached.


TOOLKITS = {
    12: diagnosis.Toolkit(12, [50, 60, 70, 75, 90]),
    13: diagnosis.Toolkit(13, [75, 90, 120]),
}


def fail():
    raise ValueError("many\n  lines")


def complaint(cuda=13, libraries=()):
    with pytest.raises(RuntimeError) as caught:
        diagnosis.probe("cupy", dict(libraries), lambda: TOOLKITS[cuda], fail)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_a_complete_machine_runs_the_kernel():
    ran = []
    diagnosis.probe("cupy", {"NVRTC": object}, fail, lambda: ran.append(True))
    assert ran


def test_the_card_is_read_without_a_context(fake_driver, monkeypatch):
    contexts = ctypes.c_int.in_dll(ctypes.CDLL(fake_driver), "contexts")
    contexts.value = 0
    assert driver.describe() == {"device": "Fake", "driver": "CUDA 13.0"}
    assert driver.card().capability == (7, 5)
    assert (driver.geometry().multiprocessors, driver.geometry().float64_ratio) == (40, 32)
    assert not driver.card().exclusive
    monkeypatch.setenv("FAKE_MODE", "3")
    assert driver.card().exclusive
    assert contexts.value == 0


def test_the_drivers_constants_are_nvidias(compilers):
    from cuda.bindings.driver import CUdevice_attribute, CUresult

    for name, value in driver.ATTRIBUTES.items():
        assert getattr(CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}") == value
    for name in ("OUT_OF_MEMORY", "DEVICE_UNAVAILABLE", "NO_DEVICE"):
        assert getattr(CUresult, f"CUDA_ERROR_{name}") == getattr(diagnosis, name)


def test_no_driver(monkeypatch, tmp_path):
    monkeypatch.setattr(driver, "LIBRARY", str(tmp_path / "libcuda.so.1"))
    assert "no NVIDIA driver" in complaint()
    assert "harness check --impl cupy --simulate" in complaint()


@pytest.mark.parametrize(
    ("variable", "status", "words"),
    [
        ("FAKE_STATUS", 100, "sees no device"),
        ("FAKE_STATUS", 803, "CUDA error 803"),
        ("FAKE_CONTEXT_STATUS", 2, "too little free memory"),
        ("FAKE_CONTEXT_STATUS", 46, "exclusive-process"),
    ],
)
def test_a_driver_that_offers_no_device(monkeypatch, variable, status, words):
    monkeypatch.setenv(variable, str(status))
    assert words in complaint() and "nvidia-smi" in complaint()


def test_a_missing_library():
    advice = install_command(gpu_extra("cupy"))
    libraries = {"NVRTC": object, "cuBLAS": fail}
    assert complaint(libraries=libraries) == f"CUDA's cuBLAS is missing: run {advice}"


@pytest.mark.parametrize(
    ("architecture", "driver_version", "cuda", "words", "extra"),
    [
        (60, 13000, 13, "CUDA 13 dropped the Fake (compute capability 6.0)", "cupy-cu12"),
        (70, 12040, 13, "CUDA 13 dropped the Fake (compute capability 7.0)", "cupy-cu12"),
        (37, 11040, 12, "too old for CUDA 12 and 13: use numba-jit", None),
        (75, 12040, 13, "CUDA 12.4, and cupy uses CUDA 13: update the driver", "cupy-cu12"),
        (75, 11080, 12, "CUDA 11.8, and cupy uses CUDA 12: update the driver", None),
        (120, 13000, 12, "is newer than this CUDA 12 compiler", "cupy-cu13"),
        (75, 13000, 12, "failed on the Fake (compute capability 7.5) (many lines)", "cupy-cu12"),
    ],
)
def test_why_a_kernel_fails(monkeypatch, architecture, driver_version, cuda, words, extra):
    monkeypatch.setenv("FAKE_ARCHITECTURE", str(architecture))
    monkeypatch.setenv("FAKE_VERSION", str(driver_version))
    sentence = complaint(cuda)
    assert words in sentence
    assert ("update the driver" in sentence) == ("update the driver" in words)
    assert sentence.endswith(install_command(extra)) if extra else "pip" not in sentence


@pytest.mark.parametrize("package", ["cupy", "numba_cuda"])
def test_each_library_names_its_toolkit(compilers, package):
    toolkit = import_module(f"harness_implementations.{package}.device").toolkit()
    assert {75, 86, 90} <= set(toolkit.architectures)
    assert (60 in toolkit.architectures) == (toolkit.major == 12)


def test_cupy_out_of_memory_gets_advice(compilers, monkeypatch):
    import cupy

    from harness_implementations.cupy import network

    def refuse(*_, **__):
        raise cupy.cuda.memory.OutOfMemoryError(2048, 512)

    monkeypatch.setattr(cupy, "array", refuse)
    with pytest.raises(MemoryError, match=r"2,048 bytes.*: use fewer rows"):
        network.to_device(np.zeros(1))


def test_numbas_arrays_launches_and_memory(compilers, fake_driver, tmp_path):
    variables = {"LD_LIBRARY_PATH": str(fake_driver.parent), "XDG_CACHE_HOME": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", HERE / "on_fake_driver.py"]
    subprocess.run(command, cwd=HERE.parents[1], env=os.environ | variables, check=True)
