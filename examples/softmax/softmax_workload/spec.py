"""A workload in three methods. The harness measures the allowances from the reference."""

import numpy as np

from harness.spec import Case, Function, Problem, Spec


def case(rng, rows, columns, dtype, scale=1):
    z = (scale * rng.standard_normal((rows, columns))).astype(dtype)
    return Case("softmax", {"z": z}, f"{rows} x {columns}, scale {scale}", flops=4 * z.size)


class Softmax(Spec):
    def __init__(self):
        self.functions = {"softmax": Function(("z",))}

    def reference(self, function, z):
        z = z - z.max(axis=1, keepdims=True)  # A log-sum near 1,000 would lose three digits.
        return np.exp(z - np.logaddexp.reduce(z, axis=1, keepdims=True))

    def probes(self, rng, dtype, options):
        shapes = [(1, 2), (7, 3), (131, 67)]
        return [case(rng, *shape, dtype, scale) for shape in shapes for scale in (1, 500)]

    def problems(self, options):
        rows, dtype = options.rows or 1000, options.dtype or "float32"
        return [
            Problem(
                name="normal",
                function="softmax",
                label=f"{rows} x 100, {dtype}",
                settings={"rows": rows, "dtype": dtype},
                build=lambda: case(np.random.default_rng(0), rows, 100, dtype),
                memory=rows * 100 * 64,
            )
        ]


SPEC = Softmax()
