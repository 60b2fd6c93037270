"""NumPy in place of the elementwise kernel."""

import numpy as np

from harness.contract import Array

FUNCTIONS = {name: getattr(np, name) for name in ("exp", "fabs", "log", "tanh", "where")}


def apply(
    formula: str, out: Array, x: Array, y: Array = None, z: Array = None, c: float = 0
) -> Array:
    with np.errstate(all="ignore"):  # A GPU gives inf and NaN in silence.
        # The formulas are the literals in arrays.py, never a user's text.
        out[...] = eval(formula, FUNCTIONS | {"x": x, "y": y, "z": z, "c": out.dtype.type(c)})
    return out
