"""What this machine is, and how much it can hold."""

import math
import os
import platform
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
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
    *("trainstep-harness", "numpy", "scipy", "numba", "numba-cuda"),
    *("cupy-cuda12x", "cupy-cuda13x", "jax", "torch", "pytensor", "scikit-learn"),
)
_MOST_CONTEXTS = 8
_CGROUP = Path("/sys/fs/cgroup")


def cores() -> int:
    """The cores that this process may use, within a container's quota too."""
    quota, _, period = _cgroup("cpu.max").partition(" ")
    if quota.isdigit():
        return min(_visible_cores(), math.ceil(int(quota) / int(period)))
    return _visible_cores()


def _visible_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def gpu_modes() -> list[str]:
    """The compute mode of each NVIDIA GPU that plugins may use."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return []
    words = ["nvidia-smi", "--query-gpu=compute_mode", "--format=csv,noheader"]
    answer = subprocess.run(words, capture_output=True, text=True)
    return [] if answer.returncode else answer.stdout.split()


def most_workers(wanted: int) -> int:
    """How many plugins may be alive at once. Any may hold a context on a GPU, and its memory."""
    modes = gpu_modes()
    return 1 if "Exclusive_Process" in modes else min(wanted, _MOST_CONTEXTS) if modes else wanted


def worker_environment(threads: int | None) -> dict[str, str]:
    if threads:
        return dict(os.environ) | dict.fromkeys(THREAD_VARIABLES, str(threads))
    # Libraries count the cores that they see, and know nothing of a quota.
    if cores() < _visible_cores() and os.environ.keys().isdisjoint(THREAD_VARIABLES):
        return worker_environment(cores())
    return dict(os.environ)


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
    if (cap := _cgroup("memory.max")).isdigit():
        # The page cache counts as used, but is given up on demand.
        used = dict(line.split() for line in _cgroup("memory.stat").splitlines())
        limits.append(int(cap) - int(used.get("anon", 0)) - int(used.get("shmem", 0)))
    return int(min(limits))


def _cgroup(name: str) -> str:
    return (_CGROUP / name).read_text().strip() if (_CGROUP / name).exists() else ""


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
            f"{free / 1e9:,.1f} GB free; choose a smaller problem."
        )


def core_waits() -> dict[str, float]:
    """For each thread of this process, the seconds that it has waited for a core. Linux only."""
    waits = {}
    for path in Path("/proc/self/task").glob("*/schedstat"):
        with suppress(OSError, IndexError):
            waits[path.parent.name] = int(path.read_bytes().split()[1]) / 1e9
    return waits


def peak_memory() -> int | None:
    """The most memory that this process has had resident, if the system tells."""
    if sys.platform == "linux":
        # Here getrusage would count the parent's memory too.
        peak = _proc_field("/proc/self/status", "VmHWM")
        return int(peak.split()[0]) * 1024 if peak else None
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
    if sys.platform == "darwin":  # There `platform` calls every Apple chip "arm".
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return platform.processor() or platform.machine()


def _proc_field(path: str, key: str) -> str:
    pairs = (line.partition(":") for line in Path(path).read_text().splitlines())
    return next((value.strip() for name, _, value in pairs if name.strip() == key), "")


@cache
def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
