"""Device memory and launches, straight through the driver. `simulator.py` has the same functions.

Numba's own arrays and launches take several times as long on the host as a small step takes on
the GPU, and its successor deprecates them. Everything here goes to the default stream, in order.
"""

import ctypes
import struct
import weakref
from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from math import prod
from typing import Any

import numpy as np
from cuda.bindings import driver as api

from harness.contract import Array

from ..gpu import diagnosis, driver
from ..gpu.layout import DType
from .compiling import Kernel, Signature, to_binary

IDLE_BYTES = 256 * 2**20  # Kept for reuse at most, when a new size is needed: about a context's.


def _checked(function: Callable[..., tuple[Any, ...]], *arguments: Any) -> Any:
    status, *results = function(*arguments)
    if status == api.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise diagnosis.out_of_memory(f"in {function.__name__}")
    if status:
        raise RuntimeError(f"{function.__name__} failed with {status.name}")
    return results[0] if results else None


@cache
def _context() -> Any:
    _checked(api.cuInit, 0)
    return _checked(api.cuDevicePrimaryCtxRetain, _checked(api.cuDeviceGet, 0))


def _call(function: Callable[..., tuple[Any, ...]], *arguments: Any) -> Any:
    """Call the driver from any thread, and leave that thread's current device as it was."""
    api.cuCtxPushCurrent(_context())
    try:
        return _checked(function, *arguments)
    finally:
        api.cuCtxPopCurrent()


class _Pool:
    """Reuses device memory, since the driver is slow to allocate and waits for the GPU to free."""

    def __init__(self) -> None:
        self.idle: defaultdict[int, list[int]] = defaultdict(list)
        """The addresses of unused blocks, by their size."""
        self.live_bytes = self.peak_bytes = 0

    def take(self, size: int) -> int:
        try:
            address = self.idle[size].pop()
        except IndexError:
            address = self._allocate(size)
        self.live_bytes += size
        self.peak_bytes = max(self.peak_bytes, self.live_bytes)
        return address

    def give_back(self, size: int, address: int) -> None:
        self.live_bytes -= size
        self.idle[size].append(address)

    def _allocate(self, size: int) -> int:
        if sum(each * len(blocks) for each, blocks in list(self.idle.items())) > IDLE_BYTES:
            self._free_idle()
        for _ in range(2):
            try:
                return int(_call(api.cuMemAlloc, size))
            except MemoryError:
                self._free_idle()
        raise diagnosis.out_of_memory(f"asking for {size:,} more bytes")

    def _free_idle(self) -> None:
        for blocks in list(self.idle.values()):
            while blocks:
                _call(api.cuMemFree, blocks.pop())


_pool = _Pool()


class DeviceArray:
    """A contiguous array. It can be reshaped, and sliced along its first axis."""

    def __init__(
        self, address: int, shape: tuple[int, ...], dtype: DType, base: Any = None
    ) -> None:
        self.address, self.shape, self.dtype = address, shape, dtype
        self.ndim, self.size = len(shape), prod(shape)
        self.nbytes = self.size * dtype.itemsize
        self.base = base  # Keeps the memory of a view alive.

    def __getitem__(self, rows: slice) -> "DeviceArray":
        start, stop, _ = rows.indices(self.shape[0])
        address = self.address + start * prod(self.shape[1:]) * self.dtype.itemsize
        return DeviceArray(address, (stop - start, *self.shape[1:]), self.dtype, self)

    def reshape(self, *shape: int) -> "DeviceArray":
        if prod(shape) != self.size:
            raise ValueError(f"cannot reshape {self.shape} to {shape}")
        return DeviceArray(self.address, shape, self.dtype, self)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle, as of a run's state, holds the values and not the address."""
        return to_device, (to_host(self),)

    @cached_property
    def fields(self) -> bytes:
        """The array as a Numba kernel takes it. The first two are for its owner on the host."""
        itemsize = self.dtype.itemsize
        strides = [prod(self.shape[axis + 1 :]) * itemsize for axis in range(self.ndim)]
        fields = (0, 0, self.size, itemsize, self.address, *self.shape, *strides)
        return struct.pack(f"{len(fields)}Q", *fields)


def empty(shape: tuple[int, ...], dtype: DType) -> Array:
    array = DeviceArray(0, shape, dtype)
    if array.nbytes:
        array.address = _pool.take(array.nbytes)
        weakref.finalize(array, _pool.give_back, array.nbytes, array.address)
    return array


def copy(target: Array, source: Array) -> None:
    """Copy between two device arrays of one dtype and size."""
    if (target.dtype, target.size) != (source.dtype, source.size):
        raise ValueError(
            f"cannot copy {source.shape} {source.dtype} to {target.shape} {target.dtype}"
        )
    if target.nbytes:
        _call(api.cuMemcpyDtoD, target.address, source.address, target.nbytes)


def to_device(array: Array) -> Array:
    result, contiguous = empty(array.shape, array.dtype), np.ascontiguousarray(array)
    if result.nbytes:
        _call(api.cuMemcpyHtoD, result.address, contiguous.ctypes.data, result.nbytes)
    return result


def to_host(array: Array) -> Array:
    result = np.empty(array.shape, array.dtype)
    if array.nbytes:
        _call(api.cuMemcpyDtoH, result.ctypes.data, array.address, array.nbytes)
    return result


def synchronize() -> None:
    _call(api.cuCtxSynchronize)


def peak_device_memory() -> int:
    return _pool.peak_bytes


def launch(kernel: Kernel, blocks: int | tuple[int, int, int], *arguments: Any) -> None:
    """The arguments are device arrays and scalars. A Python int has 64 bits."""
    signature, slots = [], []
    for argument in arguments:
        if isinstance(argument, DeviceArray):
            signature.append((argument.dtype, argument.ndim))
            slots.append(argument.fields)
        else:
            scalar = np.asarray(argument)
            signature.append((scalar.dtype, 0))
            slots.append(scalar.tobytes().ljust(8, b"\0"))
    # The driver takes a table with the address of each value, and every value fills 8 bytes.
    packed = b"".join(slots)
    values = ctypes.create_string_buffer(packed)
    start = ctypes.addressof(values)
    table = np.arange(start, start + len(packed), 8, dtype=np.uint64)
    grid = blocks if isinstance(blocks, tuple) else (blocks, 1, 1)
    function = _loaded(kernel, tuple(signature))
    _call(api.cuLaunchKernel, function, *grid, kernel.threads, 1, 1, 0, 0, table.ctypes.data, 0)


@cache
def _loaded(kernel: Kernel, signature: Signature) -> Any:
    name, cubin = to_binary(kernel, signature, driver.card().capability)
    return _call(api.cuModuleGetFunction, _call(api.cuModuleLoadData, cubin), name.encode())
