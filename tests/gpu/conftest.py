import importlib
import os
import shutil
from types import SimpleNamespace

import pytest

from harness_implementations.gpu.geometry import GPU
from tests.gpu import assembling, cupy_on_cpu, numba_on_cpu
from tests.gpu.cpu import Cpu


def lacking(need, reason):
    """Skip, unless GPU_TESTS_REQUIRE names this need: a run that is meant to check must not."""
    (pytest.fail if os.environ.get("GPU_TESTS_REQUIRE") == need else pytest.skip)(reason)


@pytest.fixture(scope="session")
def compilers():
    if not assembling.AVAILABLE:
        lacking("compilers", assembling.MISSING)


@pytest.fixture(scope="session")
def shared_cpu(tmp_path_factory):
    if not shutil.which("g++"):
        lacking("compilers", "needs g++")
    return Cpu(tmp_path_factory.mktemp("kernels"))


@pytest.fixture
def cpu(shared_cpu):
    shared_cpu.launches.clear()
    yield shared_cpu
    shared_cpu.backwards, shared_cpu.geometry = False, GPU


@pytest.fixture(scope="session")
def cupy_cpu(shared_cpu):
    return cupy_on_cpu.load(shared_cpu)


@pytest.fixture(scope="session")
def numba_cuda_cpu(compilers, shared_cpu):
    return numba_on_cpu.load(shared_cpu)


def on_gpu(package):
    pytest.importorskip(package)
    names = ("device", "network", "vector")
    modules = {
        name: importlib.import_module(f"harness_implementations.{package}.{name}") for name in names
    }
    try:
        modules["device"].probe()
    except RuntimeError as error:
        lacking("device", str(error))
    return SimpleNamespace(**modules)


@pytest.fixture(scope="session")
def cupy_gpu():
    return on_gpu("cupy")


@pytest.fixture(scope="session")
def numba_cuda_gpu():
    return on_gpu("numba_cuda")


ON_CPU = ["cupy_cpu", "numba_cuda_cpu"]
ON_GPU = [pytest.param(name, marks=pytest.mark.gpu) for name in ("cupy_gpu", "numba_cuda_gpu")]


@pytest.fixture(params=ON_CPU + ON_GPU)
def plugin(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=ON_CPU)
def emulated(request, cpu):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=ON_GPU)
def real(request):
    return request.getfixturevalue(request.param)
