"""What this machine is, and its cores and GPUs."""

import math
import os
import platform
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import psutil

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
    quota, _, period = read_cgroup("cpu.max").partition(" ")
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


def read_cgroup(name: str) -> str:
    return (_CGROUP / name).read_text().strip() if (_CGROUP / name).exists() else ""


def core_waits() -> dict[str, float]:
    """For each thread of this process, the seconds that it has waited for a core. Linux only."""
    waits = {}
    for path in Path("/proc/self/task").glob("*/schedstat"):
        with suppress(OSError, IndexError):
            waits[path.parent.name] = int(path.read_bytes().split()[1]) / 1e9
    return waits


def _cpu_name() -> str:
    if sys.platform == "linux" and (name := read_proc_field("/proc/cpuinfo", "model name")):
        # Virtual machines give many generations of CPU one name.
        family, model = (read_proc_field("/proc/cpuinfo", key) for key in ("cpu family", "model"))
        return f"{name} (family {family}, model {model})"
    if sys.platform == "darwin":  # There `platform` calls every Apple chip "arm".
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return platform.processor() or platform.machine()


def read_proc_field(path: str, key: str) -> str:
    pairs = (line.partition(":") for line in Path(path).read_text().splitlines())
    return next((value.strip() for name, _, value in pairs if name.strip() == key), "")


@cache
def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
