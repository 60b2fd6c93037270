"""The functions of `kernels.py` in NumPy. They run the same formulas, which are never a user's."""

from typing import Any

import numpy as np

from harness.contract import Array

from ..gpu.layout import DType
from ..gpu.model import Model
from ..gpu.training import Job, Step
from . import formulas

FUNCTIONS = {
    name: getattr(np, name)
    for name in ("exp", "expm1", "fabs", "log", "log1p", "sqrt", "tanh", "where")
}

silently = np.errstate(all="ignore")  # A GPU gives inf and NaN without a warning.


@silently
def apply(formula: str, out: Array, x: Array, y: Array = None, c: float = 0) -> Array:
    out[...] = eval(formula, _names(out.dtype, x=x, y=y, c=out.dtype.type(c)))
    return out


@silently
def output(model: Model, Z: Array, Y: Array = None, first: int = 0) -> None:
    if model.output == "softmax":
        np.exp(Z - Z.max(axis=0), out=Z)
        Z /= Z.sum(axis=0)
    else:
        apply(formulas.ACTIVATIONS[model.output].value, Z, Z)
    if Y is not None:
        slope = formulas.ACTIVATIONS[model.error_slope].slope
        apply(f"(y - x) * ({slope})", Z, Y[:, first : first + Z.shape[1]], Z)


@silently
def update(job: Job, step: Step, partials: Array) -> None:
    names = _names(
        partials.dtype,
        p=job.theta,
        total=partials.sum(axis=0),
        penalty=job.reg * job.penalised,
        rows=len(step.rows),
        lr=job.lr,
        t=step.t,
        **dict(zip("uv", job.moments.T, strict=False)),
    )
    exec(f"g = {formulas.GRADIENT}; {formulas.OPTIMIZERS[job.model.optimizer]}", names)


def _names(dtype: DType, **variables: Any) -> dict[str, Any]:
    return FUNCTIONS | {"real": dtype.type} | variables
