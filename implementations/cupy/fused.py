"""Networks so small that cuBLAS would spend its time launching: the kernels do whole steps."""

import cupy

from ..gpu.geometry import GPU, split
from ..gpu.training import Job, widths_on_device
from .device import kernel, to_device
from .kernels import update


def resident(job: Job) -> None:
    """Hundreds of steps in each launch of one block."""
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
    for steps in split(job.steps, job.geometry.resident_steps):
        schedule = (job.batch, job.step(steps.start).rows.start, steps.start, len(steps))
        run((1,), (threads,), (*arrays, job.reg, job.lr, job.X.shape[1], *schedule))


def tiled(job: Job) -> None:
    """Two launches a step: the blocks' gradients, then the update from their sum."""
    rows, count, dtype = job.X.shape[1], job.theta.size, job.theta.dtype
    blocks = job.geometry.tiled_blocks(job.batch)
    partials = cupy.empty((blocks, count), dtype)
    widths = widths_on_device(to_device, job.layers)
    gradients = kernel("tiled", dtype, job.model, UNITS=GPU.tile_units(dtype))
    arrays = (job.theta, widths, job.X, job.Y, partials)
    sizes = (rows, len(job.layers) - 1, count)
    for step in job.schedule():
        gradients((blocks,), (GPU.threads,), (*arrays, *sizes, step.rows.start, step.rows.stop))
        update(job, step, partials)
