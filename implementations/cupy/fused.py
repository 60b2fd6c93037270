"""Networks so small that cuBLAS would spend its time launching: the kernels do whole steps."""

import cupy
import numpy as np

from harness.contract import Array

from ..gpu.geometry import GPU, cover
from ..gpu.layout import Layers
from .device import kernel, to_device


def resident(
    theta: Array, layers: Layers, X: Array, Y: Array, rate: float, decays: Array, steps: int
) -> None:
    """Every step in one launch of one block."""
    threads = GPU.resident_threads(layers, X.dtype)
    run = kernel(
        "resident",
        X.dtype,
        LAYERS=", ".join(map(str, layers)),
        FEATURES=layers[0],
        CLASSES=layers[-1],
        SIZE=theta.size,
        BLOCK=threads,
        GROUPS=GPU.side,
    )
    run((1,), (threads,), (theta, X, Y, decays, rate, X.shape[1], steps))


def tiled(
    theta: Array, layers: Layers, X: Array, Y: Array, rate: float, decays: Array, steps: int
) -> None:
    """Two launches a step: the blocks' gradients, then their sum."""
    rows, count, threads = X.shape[1], theta.size, (GPU.threads,)
    blocks = GPU.tiled_blocks(rows)
    partials = cupy.empty((blocks, count), X.dtype)
    widths = to_device(np.array(layers, np.int32))
    gradients = kernel("tiled", X.dtype, UNITS=GPU.tile_units(X.dtype))
    descend = kernel("descend", X.dtype)
    for _ in range(steps):
        gradients((blocks,), threads, (theta, widths, X, Y, partials, rows, len(layers) - 1, count))
        descend((cover(count, GPU.lanes),), threads, (theta, partials, decays, rate, blocks, count))
