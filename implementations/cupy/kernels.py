"""The kernels that run between cuBLAS's products. `simulated_kernels.py` has them in NumPy."""

from harness.contract import Array

from ..gpu.geometry import GPU, ceil_div
from ..gpu.model import Model
from ..gpu.training import Job, Step
from .device import kernel

PER_THREAD = 4  # Elements of an elementwise kernel: enough loads in flight to fill the memory bus.


def apply(formula: str, out: Array, x: Array, y: Array = None, c: float = 0) -> Array:
    """`out = formula`, element by element, in one pass over contiguous arrays."""
    if out.size:
        kernel("elementwise", out.dtype, FORMULA=formula, PER_THREAD=PER_THREAD)(
            (ceil_div(out.size, GPU.threads * PER_THREAD),),
            (GPU.threads,),
            (out, x, x if y is None else y, out.dtype.type(c), out.size),
        )
    return out


def output(model: Model, Z: Array, Y: Array = None, first: int = 0) -> None:
    """Replace the logits `Z` by the outputs, or given `Y`, by the loss's derivatives to them.

    `Z` is of the samples of `Y` from `first` on.
    """
    width, rows = Z.shape
    targets = Z if Y is None else Y
    kernel("output", Z.dtype, model, TRAINING=int(Y is not None))(
        (ceil_div(rows, GPU.threads),),
        (GPU.threads,),
        (Z, targets, width, rows, first, targets.shape[1]),
    )


def update(job: Job, step: Step, partials: Array) -> None:
    """Take one step. The rows of `partials` add up to the gradient, summed over the batch."""
    (parts, count), real = partials.shape, partials.dtype.type
    sharers = 1 if parts == 1 else GPU.warps
    arrays = (job.theta, job.penalised, job.moments, partials)
    kernel("update", partials.dtype, job.model, SHARERS=sharers)(
        (ceil_div(count, GPU.threads // sharers),),
        (GPU.threads,),
        (*arrays, parts, count, job.reg, real(len(step.rows)), job.lr, real(step.t)),
    )
