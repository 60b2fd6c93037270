"""Ask the NVIDIA driver itself what is here: the libraries above it blur the causes."""

import ctypes
import sys
from collections.abc import Callable

DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
NO_DEVICE = 100  # CUDA_ERROR_NO_DEVICE


def probe(plugin: str, libraries: tuple[str, ...], run_kernel: Callable[[], None]) -> None:
    """Raise, in one sentence, the first thing that keeps `run_kernel` from working."""
    instead = f"or check the plugin with no GPU by `harness check --impl {plugin} --simulate`"
    reinstall = f'run pip install ".[{plugin}]" in the harness checkout'
    try:
        status = ctypes.CDLL(DRIVER).cuInit(0)
    except OSError:
        raise RuntimeError(
            f"no NVIDIA driver was found ({DRIVER}): install one for CUDA 13, {instead}"
        ) from None
    if status == NO_DEVICE:
        raise RuntimeError(
            "the NVIDIA driver sees no device: look at nvidia-smi and CUDA_VISIBLE_DEVICES, "
            + instead
        )
    if status:
        raise RuntimeError(
            f"the NVIDIA driver does not start (CUDA error {status}): look at nvidia-smi, {instead}"
        )

    from cuda.pathfinder import load_nvidia_dynamic_lib  # Comes with either GPU library.

    for library in libraries:
        try:
            load_nvidia_dynamic_lib(library)
        except RuntimeError:
            raise RuntimeError(f"CUDA's {library.upper()} is missing: {reinstall}") from None
    try:
        run_kernel()
    except MemoryError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        raise RuntimeError(
            f"a test kernel failed on a driver for {describe()['driver']} ({cause}): "
            f"update the driver if it is older than CUDA 13, or {reinstall}"
        ) from error


def describe() -> dict[str, str]:
    """The first visible device, which is the one that both plugins use, and its driver."""
    driver = ctypes.CDLL(DRIVER)
    device, version, name = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(256)
    driver.cuInit(0)
    driver.cuDeviceGet(ctypes.byref(device), 0)
    driver.cuDeviceGetName(name, len(name), device)
    driver.cuDriverGetVersion(ctypes.byref(version))
    major, minor = divmod(version.value // 10, 100)
    return {"device": name.value.decode(), "driver": f"CUDA {major}.{minor}"}
