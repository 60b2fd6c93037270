"""A stand-in device. It runs kernels on the CPU, at their real block sizes, through g++."""

import ctypes
import importlib
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np

from harness_implementations.gpu.geometry import GPU, Geometry
from tests.gpu import assembling

HERE = Path(__file__).parent
MARGIN, POISON = 4096, 0xFF  # As a float of either size, those bytes are NaN.


def allocate(shape, dtype):
    """Full of NaN, between margins of NaN: a stray read spoils the result, a stray write shows."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.full(size + 2 * MARGIN, POISON, np.uint8)
    return memory[MARGIN:-MARGIN].view(dtype).reshape(shape)


def upload(array):
    result = allocate(array.shape, array.dtype)
    result[...] = array
    return result


def fresh_plugin(cpu, package, stand_ins=(), **replacements):
    """A private copy of a plugin's modules, so that other tests still get the real ones.

    `replacements` are for names in its `device` module.
    """
    with mock.patch.dict(sys.modules, stand_ins):
        for name in [name for name in sys.modules if name.startswith(package)]:
            del sys.modules[name]
        device = importlib.import_module(f"{package}.device")
        vars(device).update(replacements, geometry=lambda: cpu.geometry)
        parts = ("device", "network", "vector")
        return SimpleNamespace(**{p: importlib.import_module(f"{package}.{p}") for p in parts})


@dataclass
class Launch:
    name: str
    blocks: tuple[int, ...]
    ptx: dict[int, str]
    """By architecture. It is empty without the CUDA compilers."""


@dataclass
class Cpu:
    folder: Path
    backwards: bool = False
    """The order in which blocks and threads take their turns."""
    geometry: Geometry = GPU
    launches: list[Launch] = field(default_factory=list)

    def __post_init__(self):
        self.scheduler = self.build((HERE / "scheduler.cpp").read_text())

    def build(self, source, *flags):
        path = self.folder / f"{len(list(self.folder.iterdir()))}.so"
        command = ["g++", "-std=c++17", "-O1", "-shared", "-fPIC", "-xc++", "-", "-o", path, *flags]
        subprocess.run(command, input=source, text=True, check=True)
        return ctypes.CDLL(path)

    def run(self, launch, entry, threads, arguments, values):
        """`values` are `arguments` as the compiled `entry` takes them."""
        self.launches.append(launch)
        for architecture, ptx in launch.ptx.items():
            assembling.check_launch(ptx, architecture, launch.blocks, threads, arguments)
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        grid = (*launch.blocks, 1, 1)[:3]
        self.scheduler.run_grid.restype = ctypes.c_bool
        met = self.scheduler.run_grid(entry, pointers, *grid, threads, self.backwards)
        assert met, "some threads missed a barrier"
        for array in arguments:
            if isinstance(array, np.ndarray):
                assert array.flags.c_contiguous
                if array.base is not None and array.base.dtype == np.uint8:
                    margins = np.r_[array.base[:MARGIN], array.base[-MARGIN:]]
                    assert (margins == POISON).all(), "a write outside an array"


def as_c(value):
    """An argument as both libraries pass it: a Python int has 64 bits, and so has a float."""
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    return np.ctypeslib.as_ctypes_type(np.asarray(value).dtype)(value)
