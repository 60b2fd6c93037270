"""Compiled kernels on disk."""

from types import SimpleNamespace

import numpy as np
import pytest

from harness_implementations.gpu.cache import cached
from tests.gpu import cupy_on_cpu


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "trainstep-harness" / "kernels"


def test_each_key_is_built_once():
    assert cached("a", lambda: b"first") == b"first"
    assert cached("a", lambda: b"second") == b"first"
    assert cached("b", lambda: b"third") == b"third"


@pytest.mark.parametrize("kept", [0, 10, -1])
def test_a_damaged_file_is_replaced(folder, kept):
    cached("a", lambda: b"first")
    (file,) = folder.iterdir()
    file.write_bytes(file.read_bytes()[:kept])
    assert cached("a", lambda: b"second") == b"second"
    assert cached("a", lambda: b"third") == b"second"


def test_a_folder_that_cannot_be_made_costs_only_the_build(folder):
    folder.parent.write_text("a file in its way")
    assert cached("a", lambda: b"first") == b"first"
    assert cached("a", lambda: b"second") == b"second"


def test_numba_knows_a_kernel_by_its_constants_types_card_and_sources(compilers, monkeypatch):
    from harness_implementations.numba_cuda import compiling, vector

    compiled, to_ptx = [], compiling.to_ptx
    monkeypatch.setattr(compiling, "to_ptx", lambda *a: compiled.append(a) or to_ptx(*a))

    def binary(name="square", dtype="float32", capability=(7, 5)):
        vector._elementwise.cache_clear()  # As in a new process.
        signature = tuple((np.dtype(dtype), ndim) for ndim in (1, 0, 1))
        return compiling.to_binary(vector._elementwise(name), signature, capability)

    name, cubin = binary()
    assert cubin.startswith(b"\x7fELF") and b"\0" + name.encode() + b"\0" in cubin
    assert binary() == (name, cubin) and len(compiled) == 1
    binary(name="abs"), binary(dtype="float64"), binary(capability=(8, 6))
    monkeypatch.setattr(compiling, "_sources_and_versions", lambda: "edited")
    binary()
    assert len(compiled) == 5


def test_cupy_knows_a_kernel_by_its_source_and_card(compilers, monkeypatch, folder):
    from harness_implementations.cupy import device

    def binary(name="f", major=9):
        card = SimpleNamespace(compute_capability=f"{major}0")
        monkeypatch.setattr(device.cupy.cuda, "Device", lambda: card)
        with cupy_on_cpu.compiling_for(f"sm_{major}0", "cubin"):
            return device.to_binary(f'extern "C" __global__ void {name}() {{}}')

    first = binary()
    assert first.startswith(b"\x7fELF")
    assert len({first, binary(name="g"), binary(major=8)}) == 3
    monkeypatch.delattr(device.compiler, "compile_using_nvrtc")
    assert binary() == first
