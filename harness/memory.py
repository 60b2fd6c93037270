"""How much memory is free, how much a process has used, and how fast it is."""

import math
import sys
import time

import numpy as np
import psutil

from harness.errors import UsageError
from harness.machine import read_cgroup, read_proc_field


def free_memory() -> int:
    """Physical memory that may still be used, within a container's cap too."""
    limits = [psutil.virtual_memory().available]
    if (cap := read_cgroup("memory.max")).isdigit():
        # The page cache counts as used, but is given up on demand.
        used = dict(line.split() for line in read_cgroup("memory.stat").splitlines())
        limits.append(int(cap) - int(used.get("anon", 0)) - int(used.get("shmem", 0)))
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
            f"{free / 1e9:,.1f} GB free; choose a smaller problem."
        )


def peak_memory() -> int | None:
    """The most memory that this process has had resident, if the system tells."""
    if sys.platform == "linux":
        # Here getrusage would count the parent's memory too.
        peak = read_proc_field("/proc/self/status", "VmHWM")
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
