"""How often does the regression gate cry wolf, and how often does it miss a 10% slowdown?

Beside pytest-benchmark's gate on the same code, on a quiet machine and under a load that comes and
goes. Run from the root: python benchmarks/gate.py [--trials 100]
"""

import argparse
import multiprocessing
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, nullcontext
from pathlib import Path

import harness
from harness import machine

STEPS = 64

# The slowdown is a spin for a share of the call's own time, so it is exact on any machine.
PLUGIN = """
from time import perf_counter

from harness_implementations.numpy import network
from harness_implementations.numpy.network import *


def train(params, X, Y, lr, reg, steps):
    start = perf_counter()
    params = network.train(params, X, Y, lr, reg, steps)
    end = start + (perf_counter() - start) * {factor}
    while perf_counter() < end:
        pass
    return params
"""

PYTEST_FILE = f"""
import harness
from harness.workloads.mlp import SPEC


def test_train(benchmark):
    case = SPEC.problems(SPEC.settings(steps={STEPS}))[0].case
    benchmark(harness.load("current.py").train, *case.arguments.values())
"""


def harness_flags(folder, factor, budget):
    (folder / "current.py").write_text(PLUGIN.format(factor=factor))
    options = {"steps": STEPS, "probes": False, "budget": budget, "threshold": 0.05}
    results = harness.compare(folder / "current.py", baseline=folder / "old.py", **options)
    assert all(row.samples and row.status == "right" for row in results.rows), results
    return not results.ok


def pytest_flags(folder, factor, *flags):
    """Against the latest saved run. A run of the identical code is saved for the next trial."""
    (folder / "current.py").write_text(PLUGIN.format(factor=factor))
    words = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", *flags]
    run = subprocess.run(
        words + ["--benchmark-autosave"] * (factor == 1), cwd=folder, capture_output=True
    )
    flagged = b"Performance has regressed" in run.stdout + run.stderr
    assert flagged or run.returncode == 0, run.stdout + run.stderr
    return flagged


def come_and_go(seed):
    rng, parent = random.Random(seed), multiprocessing.parent_process()
    while parent.is_alive():
        end = time.monotonic() + rng.uniform(0.2, 3)
        while time.monotonic() < end:
            pass
        time.sleep(rng.uniform(0.2, 3))


@contextmanager
def background_load():
    """A process for each core, each busy and idle by turns."""
    loads = [multiprocessing.Process(target=come_and_go, args=[n]) for n in range(machine.cores())]
    for load in loads:
        load.start()
    try:
        yield
    finally:
        for load in loads:
            load.kill()


def count_flags(trials, budget, tools):
    flagged = Counter()
    gate = ["--benchmark-compare", "--benchmark-compare-fail=median:5%"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "old.py").write_text(PLUGIN.format(factor=1))
        (folder / "test_train.py").write_text(PYTEST_FILE)
        pytest_flags(folder, 1)
        for _ in range(trials):
            for factor in (1.1, 1):
                flagged["harness", factor] += harness_flags(folder, factor, budget)
                if "pytest-benchmark" in tools:
                    flagged["pytest-benchmark", factor] += pytest_flags(folder, factor, *gate)
    return flagged


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--only", choices=["quiet", "loaded"])
    parser.add_argument("--budget", type=float, default=3, help="seconds for each comparison")
    parser.add_argument("--alone", action="store_true", help="leave pytest-benchmark out")
    arguments = parser.parse_args()
    tools = ["harness"] if arguments.alone else ["harness", "pytest-benchmark"]
    print("| Machine | Gate | Identical code flagged | 10% slowdown flagged |\n|---|---|---|---|")
    for state, context in {"quiet": nullcontext, "loaded": background_load}.items():
        if arguments.only in (None, state):
            with context():
                flagged = count_flags(arguments.trials, arguments.budget, tools)
            for tool in tools:
                counts = (f"{flagged[tool, factor]} of {arguments.trials}" for factor in (1, 1.1))
                print(f"| {state} | {tool} | {' | '.join(counts)} |", flush=True)
