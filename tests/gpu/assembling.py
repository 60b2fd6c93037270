"""Assemble PTX for three cards, with no GPU, and refuse what a card or the contract would."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

import numpy as np

AVAILABLE = all(map(find_spec, ("numba_cuda", "cupy")))
MISSING = 'needs the CUDA compilers: pip install ".[gpu-compile]"'

ARCHITECTURES = (75, 86, 90)  # A T4, an RTX 30 and an H100. The limits below are those of all.
REGISTERS, SHARED_BYTES, THREADS, BLOCKS = 65536, 48 * 1024, 1024, (2**31 - 1, 65535, 65535)


@dataclass(frozen=True)
class Usage:
    registers: int
    shared_bytes: int
    stack_bytes: int
    """Spilled registers, and arrays that did not become registers."""


@cache
def assemble(ptx, architecture):
    from cuda.bindings import nvjitlink

    options = [f"-arch=sm_{architecture}", "-verbose", "-Xptxas=-v", "-no-cache"]
    link = nvjitlink.create(len(options), options)
    try:
        nvjitlink.add_data(link, nvjitlink.InputType.PTX, ptx.encode(), len(ptx), "kernel")
        nvjitlink.complete(link)
    except nvjitlink.nvJitLinkError:
        errors = bytearray(nvjitlink.get_error_log_size(link))
        nvjitlink.get_error_log(link, errors)
        raise AssertionError(f"does not assemble: {errors.decode()}") from None
    log = bytearray(nvjitlink.get_info_log_size(link))
    nvjitlink.get_info_log(link, log)
    nvjitlink.destroy(link)
    # These are ptxas's lines: CUDA 12's linker leaves its own out of the log.
    text = log.decode()
    registers = int(re.search(r"Used (\d+) registers", text)[1])
    shared = max(map(int, re.findall(r"(\d+) bytes smem", text)), default=0)
    stack = max(map(int, re.findall(r"(\d+) bytes stack frame", text)))
    return Usage(registers, shared, stack)


def stack_bytes(launch):
    """The most on any architecture."""
    return max(assemble(ptx, arch).stack_bytes for arch, ptx in launch.ptx.items())


def check_launch(ptx, architecture, blocks, threads, arguments):
    if not any(isinstance(a, np.ndarray) and a.dtype == np.float64 for a in arguments):
        assert ".f64" not in ptx, "float64 in a float32 kernel"
    usage = assemble(ptx, architecture)
    bound = re.search(r"\.maxntid (\d+)", ptx)
    assert 1 <= threads <= (int(bound[1]) if bound else THREADS), "too many threads"
    assert all(1 <= n <= most for n, most in zip(blocks, BLOCKS, strict=False)), "bad grid"
    # Registers are dealt in eights, to four warps at a time.
    needed = (usage.registers + -usage.registers % 8) * (threads + -threads % 128)
    assert needed <= REGISTERS, f"too many registers: {usage.registers} for {threads} threads"
    assert usage.shared_bytes <= SHARED_BYTES, f"too much shared memory: {usage.shared_bytes}"
