"""How the GPU plugins are checked on a machine with no GPU."""

from harness import Simulation


def numba_cuda_simulation(module: str) -> Simulation:
    return Simulation(
        f"implementations.numba_cuda.{module}",
        unchecked="compilation, the GPU's own rounding, races between blocks, and large cases",
        requires=("numba",),
        environment={"NUMBA_ENABLE_CUDASIM": "1"},
    )


def cupy_simulation(module: str) -> Simulation:
    return Simulation(
        f"implementations.cupy.simulated_{module}",
        unchecked="the CUDA kernels, cuBLAS, transfers, and large cases",
    )
