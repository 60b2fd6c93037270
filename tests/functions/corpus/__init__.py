"""Functions of many kinds, each with honest rewrites and wrong ones.

A family is a class with `inputs`, `reference` and rivals. A rival's name says what it is:

- `honest_…` must be right, and `lossy_…` too, though it may lose digits.
- `wrong_…` must fail. Its docstring is a pattern for the cause, and any other cause is a wrong one.
  With no docstring, it has no cause beyond the sizes that fail.
"""

from tests.functions.corpus import arrays, discrete, iterations, kernels

FAMILIES = {
    name: family
    for module in (arrays, discrete, iterations, kernels)
    for name, family in vars(module).items()
    if isinstance(family, type) and hasattr(family, "reference")
}


def rivals(family):
    kinds = ("honest_", "lossy_", "wrong_")
    return {name: rival for name, rival in vars(family).items() if name.startswith(kinds)}
