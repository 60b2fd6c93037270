"""The built-in plugins, registered as an outsider's would be."""

from collections.abc import Iterator
from typing import Any

from harness import Implementation, hookimpl
from harness.installing import install_command

from .gpu.extras import gpu_extra
from .simulations import cupy_simulation, numba_cuda_simulation

# Logistic regression is a network with no hidden layer, so one module serves both.
MODULES = {"mlp": "network", "logistic": "network", "vector": "vector"}
# The floors of the peers' extras. A peer that was installed some other way may be older.
OLDEST = {
    "jax": ("jax", "0.7.2"),
    "torch": ("torch", "2.11"),
    "pytensor": ("pytensor", "2.38.3"),
    "sklearn": ("scikit-learn", "1.6.1"),
}


def _extra(name: str, requires: str) -> dict[str, Any]:
    oldest = (OLDEST[name],) if name in OLDEST else ()
    return {"requires": (requires,), "install": install_command(name), "oldest": oldest}


@hookimpl
def harness_implementations() -> Iterator[Implementation]:
    for workload, module in MODULES.items():
        backends: list[tuple[str, str, str, dict[str, Any]]] = [
            ("python", "python", "plain loops over lists", {}),
            ("numpy", "numpy", "whole-array NumPy, the baseline", {}),
            ("numba-jit", "numba_jit", "fused SIMD kernels on threads", {"requires": ("numba",)}),
            (
                "numba-cuda",
                "numba_cuda",
                "hand-written GPU kernels",
                _extra(gpu_extra("numba-cuda"), "numba_cuda")
                | {"gpu": True, "simulation": numba_cuda_simulation(module)},
            ),
            (
                "cupy",
                "cupy",
                "cuBLAS and fused GPU kernels",
                _extra(gpu_extra("cupy"), "cupy")
                | {"gpu": True, "simulation": cupy_simulation(module)},
            ),
            ("jax", "peers.jax", "peer: JAX", _extra("jax", "jax")),
            ("torch", "peers.torch", "peer: PyTorch", _extra("torch", "torch")),
            ("pytensor", "peers.pytensor", "peer: PyTensor", _extra("pytensor", "pytensor")),
        ]
        if module == "network":
            backends.append(
                ("sklearn", "peers.sklearn", "peer: scikit-learn", _extra("sklearn", "sklearn"))
            )
        for name, package, summary, details in backends:
            path = f"{__package__}.{package}.{module}"
            yield Implementation(name, workload, path, summary, **details)
