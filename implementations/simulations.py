"""How the GPU plugins are checked on a machine with no GPU."""

from harness import Simulation


def numba_cuda_simulation(module: str) -> Simulation:
    return Simulation(
        f"{__package__}.numba_cuda.{module}",
        unchecked="compilation, full-size blocks, the GPU's own rounding, races, and large cases",
        requires=("numba",),
        environment={"NUMBA_ENABLE_CUDASIM": "1"},
    )


def cupy_simulation(module: str) -> Simulation:
    return Simulation(
        f"{__package__}.cupy.simulated_{module}",
        unchecked="the CUDA kernels (which train every small network), cuBLAS, transfers, "
        "and large cases"
        if module == "network"
        else "the CUDA kernel, dot (which is cuBLAS), transfers, and large cases",
    )
