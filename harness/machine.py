"""What this machine is, and how much it can hold."""

import math
import os
import platform
import sys
import time
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np
import psutil

from harness.errors import UsageError
from harness.results.records import Machine

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_VARIABLES = (
    *THREAD_VARIABLES,
    *("OPENBLAS_CORETYPE", "NUMBA_CPU_NAME", "NUMBA_THREADING_LAYER", "NUMBA_DISABLE_JIT"),
    *("CUDA_VISIBLE_DEVICES", "CUPY_TF32", "JAX_PLATFORMS"),
)
_PACKAGES = (
    *("trainstep-harness", "numpy", "scipy", "numba", "numba-cuda", "cupy-cuda13x"),
    *("jax", "torch", "pytensor", "scikit-learn"),
)
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def worker_environment(threads: int | None) -> dict[str, str]:
    return dict(os.environ) | dict.fromkeys(THREAD_VARIABLES if threads else (), str(threads))


def describe_machine(threads: int | None = None) -> Machine:
    environment = worker_environment(threads)
    return Machine(
        cpu=_cpu_name(),
        cores=cores(),
        memory=psutil.virtual_memory().total,
        system=f"{platform.system()} {platform.machine()}",
        python=platform.python_version(),
        versions={name: found for name in _PACKAGES if (found := _version(name))},
        environment={name: environment[name] for name in _VARIABLES if name in environment},
    )


def free_memory() -> int:
    """Physical memory that may still be used, within a container's cap too."""
    limits = [psutil.virtual_memory().available]
    if _CGROUP_LIMIT.exists() and (text := _CGROUP_LIMIT.read_text().strip()).isdigit():
        limits.append(int(text))
    return int(min(limits))


def _free_address_space() -> float:
    """What `ulimit -v` leaves this process."""
    if sys.platform == "linux":
        process = psutil.Process()
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            return max(0, cap - process.memory_info().vms)
    return math.inf


def require_memory(needed: int, what: str) -> None:
    if needed > (free := min(free_memory(), _free_address_space())):
        raise UsageError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory and this machine has "
            f"{free / 1e9:,.1f} GB free; use fewer rows or narrower layers."
        )


def peak_memory() -> int:
    """The most memory that this process has had resident."""
    if sys.platform == "linux":
        # Here getrusage would count the parent's memory too.
        return int(_proc_field("/proc/self/status", "VmHWM").split()[0]) * 1024
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def copy_rate(bytes_moved: int) -> float:
    """Bytes read and written a second, by a plain copy with this much traffic."""
    source = np.ones(max(1, bytes_moved // 2), np.uint8)
    target = source.copy()
    seconds = []
    for _ in range(15):
        start = time.perf_counter()
        np.copyto(target, source)
        seconds.append(time.perf_counter() - start)
    return 2 * source.nbytes / float(np.median(seconds))


def _cpu_name() -> str:
    if sys.platform == "linux" and (name := _proc_field("/proc/cpuinfo", "model name")):
        # Virtual machines give many generations of CPU one name.
        family, model = (_proc_field("/proc/cpuinfo", key) for key in ("cpu family", "model"))
        return f"{name} (family {family}, model {model})"
    return platform.processor() or platform.machine()


def _proc_field(path: str, key: str) -> str:
    pairs = (line.partition(":") for line in Path(path).read_text().splitlines())
    return next((value.strip() for name, _, value in pairs if name.strip() == key), "")


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
