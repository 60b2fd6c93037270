"""That every kernel is compiled for three cards, and that each check on a launch can fail."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import harness_implementations
from harness_implementations.gpu.geometry import GPU
from tests.gpu import assembling, cupy_on_cpu, numba_on_cpu
from tests.gpu.cpu import allocate
from tests.gpu.problems import PROBLEMS, assert_trains, make, predict, train

SOURCE = Path(harness_implementations.__file__).parent
DEFINITIONS = {
    "cupy_cpu": ("cupy/*.cu", r"__global__ .*\n(\w+)\("),
    "numba_cuda_cpu": ("numba_cuda/*.py", r"@kernel\(.*\n *def (\w+)"),
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_these_tests_reach_every_kernel(name, request, cpu, compilers):
    plugin = request.getfixturevalue(name)
    for _, rows, layers in PROBLEMS:
        train(plugin.network, *make(rows, layers, "float32"), steps=1)
    predict(plugin.network, *make(1, (400, 1), "float32")[:2])
    train(plugin.network, *make(2, (400, 1), "float32"), steps=1, batch=1)
    plugin.device.run_test_kernel()
    v = plugin.vector.exp(plugin.vector.to_device(np.ones(3, np.float32)))
    if name == "numba_cuda_cpu":
        plugin.vector.dot(v, v)

    files, pattern = DEFINITIONS[name]
    defined = {k for path in SOURCE.glob(files) for k in re.findall(pattern, path.read_text())}
    assert {launch.name for launch in cpu.launches if launch.ptx} == defined


def test_moons_trains_in_one_launch_and_in_registers(emulated, cpu, compilers):
    train(emulated.network, *make(5000, (2, 4, 2), "float32"), steps=3)
    (launch,) = [launch for launch in cpu.launches if launch.name != "transpose"]
    assert assembling.stack_bytes(launch) == 0


def test_a_wide_network_fills_the_gpu_from_registers(numba_cuda_cpu, cpu, monkeypatch):
    monkeypatch.setattr(cpu.scheduler, "run_grid", lambda *_: True)  # Launch, but do not run.
    train(numba_cuda_cpu.network, *make(60_000, (784, 128, 10), "float32"), steps=1)
    products = [launch for launch in cpu.launches if launch.name == "product"]
    assert len(products) == 5
    for launch in products:
        assert np.prod(launch.blocks) >= GPU.multiprocessors
        assert assembling.stack_bytes(launch) == 0


@pytest.mark.parametrize(("layers", "dtype"), [((63, 1), "float32"), ((1, 16), "float64")])
def test_the_largest_resident_networks_can_be_launched(emulated, cpu, layers, dtype):
    assert_trains(emulated.network, *make(200, layers, dtype), steps=2)
    assert "resident" in [launch.name for launch in cpu.launches]


def test_every_resident_network_has_a_block_that_fits():
    for features, dtype in product(range(1, 100), map(np.dtype, ("float32", "float64"))):
        if GPU.path((features, 1), 1, dtype) == "resident":
            threads = GPU.resident_threads((features, 1), dtype)
            assert features + 1 <= threads  # A thread for each parameter.
            assert (features + 1) * threads * dtype.itemsize < assembling.SHARED_BYTES


def test_cupy_keeps_subnormals(cupy_cpu, cpu, compilers):
    cupy_cpu.vector.square(allocate(3, np.float32))
    for ptx in cpu.launches[0].ptx.values():
        assert "mul.f32" in ptx and ".ftz" not in ptx


def run_cuda(cpu, body, threads=32, bounds=""):
    source = f'extern "C" __global__ void {bounds} faulty(float* x) {{ {body} }}'
    cupy_on_cpu.compile_kernel(cpu, "faulty", source)((1,), (threads,), [allocate(256, "float32")])


# 100 values that are all alive at a barrier.
HOARD = """float kept[100];
    _Pragma("unroll") for (int i = 0; i < 100; ++i) kept[i] = x[i];
    __syncthreads();
    _Pragma("unroll") for (int i = 0; i < 100; ++i) x[i + 100] = kept[i];"""
SHARE = "__shared__ float s[%d]; s[threadIdx.x] = x[0]; __syncthreads(); x[1] = s[blockIdx.x];"


@pytest.mark.parametrize(
    ("fault", "sound", "message"),
    [
        (("x[0] *= 0.1;",), ("x[0] *= 0.1f;",), "float64 in a float32 kernel"),
        ((HOARD, 1024), (HOARD, 256), "too many registers"),
        ((SHARE % 13_000,), (SHARE % 12_000,), "too much shared"),
        (("", 128, "__launch_bounds__(64)"), ("", 64, "__launch_bounds__(64)"), "too many threads"),
    ],
    ids=["float64", "registers", "shared memory", "threads"],
)
def test_a_launch_that_a_gpu_would_refuse_is_caught(cpu, compilers, capfd, fault, sound, message):
    run_cuda(cpu, *sound)
    with pytest.raises(AssertionError) as caught:
        run_cuda(cpu, *fault)
    assert message in f"{caught.value} {capfd.readouterr().err}"  # CUDA 12's linker prints its own.


def test_numbas_promotion_to_float64_is_caught(numba_cuda_cpu, cpu):
    @numba_cuda_cpu.device.kernel(threads=1)
    def scale(x, factor):
        x[0] *= factor

    numba_on_cpu.launch(cpu, scale, 1, allocate(1, np.float32), np.float32(0.1))
    with pytest.raises(AssertionError, match="float64 in a float32 kernel"):
        numba_on_cpu.launch(cpu, scale, 1, allocate(1, np.float32), 0.1)


@pytest.mark.parametrize(
    ("body", "message"),
    [("x[256] = 0;", "write outside"), ("if (threadIdx.x) __syncthreads();", "missed a barrier")],
)
def test_a_kernel_that_misbehaves_is_caught(cpu, body, message):
    with pytest.raises(AssertionError, match=message):
        run_cuda(cpu, body)


@pytest.mark.parametrize(
    ("name", "problem", "barrier"),
    [
        (name, problem, barrier)
        for name, problem in [("resident", (1100, (2, 4, 2))), ("tiled", (101, (17, 33, 9, 11)))]
        for barrier in range((SOURCE / f"cupy/{name}.cu").read_text().count("__syncthreads"))
    ],
    ids=str,
)
def test_the_loss_of_any_barrier_is_caught(cpu, name, problem, barrier):
    def remove(source):
        if f"\n{name}(" not in source:
            return source
        found = list(re.finditer(r"__syncthreads\(\)", source))[barrier]
        return source[: found.start()] + source[found.end() :]

    network = cupy_on_cpu.load(cpu, remove).network
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        for cpu.backwards in (False, True):
            assert_trains(network, *make(*problem, "float32"), steps=2)
