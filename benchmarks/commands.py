"""Whole commands by the wall clock, with warm disk caches, against their targets.

Run from the root, with nothing else running: python benchmarks/commands.py [NAME...]
"""

import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).parents[1]
PLUGIN = ROOT / "benchmarks" / "textbook.py"
FUNCTION = ROOT / "examples" / "moving_mean.py"
BUILT_IN = [word for name in ("python", "numpy", "numba-jit") for word in ("--impl", name)]
SIZES = [10 * 3**power for power in range(10)]
HARNESS = ["-m", "harness"]

PERFPLOT = f"""
import perfplot, runpy, numpy as np
work = runpy.run_path({str(FUNCTION)!r})
perfplot.bench(
    setup=lambda n: work["inputs"](n, np.random.default_rng(0)),
    kernels=[work["reference"], *work["candidates"]],
    n_range={SIZES},
    show_progress=False,
)
"""

# By name: the words after `python`, and the most seconds that they should take.
COMMANDS = {
    "list": ([*HARNESS, "list"], 0.5),
    "check-file": ([*HARNESS, "check", "--impl", PLUGIN], 2.5),
    "compare-file": ([*HARNESS, "compare", "--impl", PLUGIN], 6),
    "compare": ([*HARNESS, "compare", *BUILT_IN], 14),
    "compare-peers": ([*HARNESS, "compare"], 50),
    "sweep": ([*HARNESS, "sweep", *BUILT_IN], 50),
    "compare-function": ([*HARNESS, "compare", "--workload", FUNCTION, "--impl", "by_numba"], 6),
    "sweep-function": (
        [*HARNESS, "sweep", "--workload", FUNCTION, "--sizes", ",".join(map(str, SIZES))],
        None,
    ),
    "perfplot": (["-c", PERFPLOT], None),  # `sweep-function` should take no longer than this.
}
NEEDS = {"compare-peers": ["jax", "torch", "pytensor", "sklearn"], "perfplot": ["perfplot"]}


def seconds(words):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run([sys.executable, *words], cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start


if __name__ == "__main__":
    print("| Command | Seconds | Target |\n|---|---:|---:|")
    for name in sys.argv[1:] or COMMANDS:
        words, target = COMMANDS[name]
        if lacking := [module for module in NEEDS.get(name, []) if not find_spec(module)]:
            print(f"| {name} | not run: it needs {', '.join(lacking)} | |")
            continue
        taken = seconds(words)
        if target and (taken < 5 or taken > target):  # The first run may have filled the caches.
            taken = min(taken, seconds(words))
        missed = " (missed)" if target and taken > target else ""
        print(f"| {name} | {taken:.1f}{missed} | {target or ''} |", flush=True)
