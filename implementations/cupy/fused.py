"""Networks so small that cuBLAS would spend its time launching: the kernels do whole steps."""

import cupy
import numpy as np

from ..gpu.geometry import GPU
from ..gpu.training import Job
from .device import kernel, to_device
from .kernels import update


def resident(job: Job) -> None:
    """Every step in one launch of one block."""
    layers, dtype = job.layers, job.theta.dtype
    threads = GPU.resident_threads(layers, dtype)
    run = kernel(
        "resident",
        dtype,
        job.model,
        LAYERS=", ".join(map(str, layers)),
        FEATURES=layers[0],
        OUTPUT_WIDTH=layers[-1],
        SIZE=job.theta.size,
        BLOCK=threads,
        GROUPS=GPU.side,
    )
    arrays = (job.theta, job.penalised, job.moments, job.X, job.Y)
    step = job.step(job.steps.start)
    schedule = (job.batch, step.first, step.t, len(job.steps))
    run((1,), (threads,), (*arrays, job.reg, job.lr, job.X.shape[1], *schedule))


def tiled(job: Job) -> None:
    """Two launches a step: the blocks' gradients, then the update from their sum."""
    rows, count, dtype = job.X.shape[1], job.theta.size, job.theta.dtype
    blocks = GPU.tiled_blocks(job.batch)
    partials = cupy.empty((blocks, count), dtype)
    widths = to_device(np.array(job.layers, np.int32))
    gradients = kernel("tiled", dtype, job.model, UNITS=GPU.tile_units(dtype))
    arrays = (job.theta, widths, job.X, job.Y, partials)
    sizes = (rows, len(job.layers) - 1, count)
    for step in job.schedule():
        gradients((blocks,), (GPU.threads,), (*arrays, *sizes, step.first, step.first + step.rows))
        update(job, step, partials)
