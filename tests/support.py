"""What several test files share."""

import sys
import time

import numpy as np
import psutil

from harness.results.records import (
    Comparison,
    Machine,
    Phases,
    ProblemInfo,
    Results,
    Row,
    Sample,
    Status,
)

HARNESS = [sys.executable, "-P", "-m", "harness"]

QUICK = {"probes": False, "budget": 0.05, "processes": 2, "rows": 64, "steps": 4}
QUICK_FLAGS = ["--no-probes", "--budget", "0.05", "--processes", "2", "--steps", "4"]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def timed_row(name, seconds, rng=None, spread=0.01, processes=4, status=Status.RIGHT, first=0.0):
    """A made-up row whose steps take `seconds`, with luck in each process and in each round."""
    rng = rng or np.random.default_rng(list(name.encode()))
    row = Row(name, status, named=True)
    for process in range(processes):
        luck = rng.lognormal(0, spread)
        row.phases.append(Phases(process, 0.1, 0.0, 0.0, first + seconds, 0.0))
        for number in range(5):
            call = float(10 * seconds * luck * rng.lognormal(0, spread))
            row.samples.append(Sample("moons", process, number, 10, [call]))
    return row


def comparison_of(*rows, size=None, cpu="A CPU"):
    problem = ProblemInfo("moons", "mlp", "train", "5,000 rows", {"rows": size}, 1000, 1e6)
    return Comparison(problem, Machine(cpu, 2, 2**30, "Linux", "3.11", {}, {}), list(rows), size)


def results_of(*comparisons, varied=None):
    kind = "sweep" if varied else "compare"
    return Results(kind, f"harness {kind}", "2027-01-02", 0, list(comparisons), "numpy", varied)
