"""Why a GPU plugin cannot run, in one sentence with advice. The libraries blur the causes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from harness.installing import install_command

from . import driver
from .extras import gpu_extra

# The driver's statuses, from cuda.h.
OUT_OF_MEMORY, DEVICE_UNAVAILABLE, NO_DEVICE = 2, 46, 100

OLDEST_FOR_CUDA_12 = (5, 0)  # Maxwell.


@dataclass(frozen=True)
class Toolkit:
    """The CUDA compiler that a plugin's library uses."""

    major: int
    architectures: Sequence[int]
    """The compute capabilities that it compiles for, with 7.5 as 75."""


def out_of_memory(detail: str) -> MemoryError:
    return MemoryError(
        f"out of device memory ({detail.rstrip('.')}): use fewer rows, narrower layers or float32, "
        "or end other programs that nvidia-smi lists"
    )


def probe(
    plugin: str,
    libraries: Mapping[str, Callable[[], object]],
    toolkit: Callable[[], Toolkit],
    run_kernel: Callable[[], None],
) -> None:
    """Raise the first thing that keeps `run_kernel` from working.

    `libraries` has, for each CUDA library that the plugin needs, a function that loads it.
    """
    _require_device(plugin)
    for name, load in libraries.items():
        try:
            load()
        except Exception as error:
            advice = install_command(gpu_extra(plugin))
            raise RuntimeError(f"CUDA's {name} is missing: run {advice}") from error
    try:
        run_kernel()
    except MemoryError:
        raise
    except Exception as error:
        raise RuntimeError(_explain(plugin, toolkit(), error)) from error


def _require_device(plugin: str) -> None:
    instead = f"or check the plugin with no GPU by `harness check --impl {plugin} --simulate`"
    try:
        status = driver.start()
    except OSError:
        raise RuntimeError(
            f"no NVIDIA driver was found ({driver.LIBRARY}): install one for CUDA 12 or 13 "
            f"(in Colab or Kaggle, choose a GPU runtime), {instead}"
        ) from None
    if status == NO_DEVICE:
        raise RuntimeError(
            "the NVIDIA driver sees no device: look at nvidia-smi and CUDA_VISIBLE_DEVICES, "
            + instead
        )
    status = status or driver.create_context()
    if status == OUT_OF_MEMORY:
        raise RuntimeError(
            f"the {driver.card().name} has too little free memory to start: "
            "end other programs that nvidia-smi lists"
        )
    if status == DEVICE_UNAVAILABLE:
        raise RuntimeError(
            f"the {driver.card().name} is taken by another process, as in exclusive-process mode: "
            "end the one that nvidia-smi lists, or choose another card with CUDA_VISIBLE_DEVICES"
        )
    if status:
        raise RuntimeError(
            f"the NVIDIA driver does not start (CUDA error {status}): look at nvidia-smi, {instead}"
        )


def _explain(plugin: str, toolkit: Toolkit, error: Exception) -> str:
    card = driver.card()
    major, minor = card.capability
    architecture = 10 * major + minor
    the_card = f"the {card.name} (compute capability {major}.{minor})"
    the_driver = f"the driver is for {driver.describe()['driver']}"

    def switch(cuda: int) -> str:
        # The builds for two versions of CUDA cannot share an environment.
        return f"in a new environment, run {install_command(f'{plugin}-cu{cuda}')}"

    if card.capability < OLDEST_FOR_CUDA_12:
        return f"{the_card} is too old for CUDA 12 and 13: use numba-jit, or another card"
    if architecture < min(toolkit.architectures):
        return f"CUDA {toolkit.major} dropped {the_card}, which CUDA 12 supports: {switch(12)}"
    if card.cuda[0] < toolkit.major:
        other_way = f", or {switch(12)}" if card.cuda[0] == 12 else ""
        return f"{the_driver}, and {plugin} uses CUDA {toolkit.major}: update the driver{other_way}"
    if architecture > max(toolkit.architectures):
        return f"{the_card} is newer than this CUDA {toolkit.major} compiler: {switch(13)}"
    cause = " ".join(str(error).split())[:200]
    return (
        f"a test kernel failed on {the_card} ({cause}): in case CUDA's libraries are of mixed "
        f"versions, {switch(toolkit.major)}"
    )
