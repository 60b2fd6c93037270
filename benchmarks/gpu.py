"""On a GPU: test, sanitise and time `numba-cuda` and `cupy`.

    python benchmarks/gpu.py [FOLDER] [--minutes N]

It writes gpu-summary.md, gpu-moons.json, gpu-wide.json and gpu-logs/ into the folder. The exit
status is 1 if anything fails or cannot be run, or if an H100 misses its target, and 3 if neither
plugin can run. Only the processes that it starts hold a context on the GPU.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import psutil

from harness.report.units import duration
from harness.results import storage
from harness.results.statistics import summarise
from harness_implementations.gpu import driver

ROOT = Path(__file__).resolve().parents[1]
PLUGINS, PEERS = ("numba-cuda", "cupy"), ("jax", "torch")
HARNESS = [sys.executable, "-m", "harness"]
PYTEST = [sys.executable, "-m", "pytest", "tests/gpu", "-m", "gpu", "-p", "no:cacheprovider"]
SANITIZER = ["compute-sanitizer", "--error-exitcode", "1", "--report-api-errors", "no"]
SANITIZED = "float32 and (reference or elementwise or dot)"
# JAX would take most of the device's memory in each of its processes.
ENVIRONMENT = {"GPU_TESTS_REQUIRE": "device", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
LOAD = """
import sys, harness
try:
    harness.load(sys.argv[1])
except harness.UnavailableError as error:
    sys.exit(str(error))
"""
# The checks mostly compile, so they run side by side, in 10 minutes if this many can. Each
# holds a context of several hundred MB.
MOST_AT_ONCE = 8
CHECKS_DEADLINE = 0.5  # Deadlines are shares of the whole run's time, from its start.


@dataclass(frozen=True)
class Problem:
    options: tuple[str, ...]
    deadline: float
    least_ratio: float
    """The target on an H100: the faster peer's time over the plugin's."""
    most_seconds: float = float("inf")


PROBLEMS = {
    "moons": Problem(("--problem", "moons"), 0.7, least_ratio=3, most_seconds=5e-6),
    "wide": Problem(("--problem", "wide", "--rows", "60000"), 0.97, least_ratio=1),
}


def run(command: list[str], log: Path, deadline: float) -> str:
    """Whether it passed, or else why not."""
    if time.monotonic() >= deadline:
        return "out of time"
    with log.open("w") as output:
        try:
            process = subprocess.Popen(
                command, cwd=ROOT, env=os.environ | ENVIRONMENT, stdout=output, stderr=output
            )
        except FileNotFoundError:
            return f"not run: {command[0]} is not on PATH"
    try:
        status = process.wait(deadline - time.monotonic())
    except subprocess.TimeoutExpired:
        parent = psutil.Process(process.pid)
        for member in [*parent.children(recursive=True), parent]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
        return "out of time"
    return f"failed with status {status}" if status else "passed"


def why_unavailable(plugin: str) -> str | None:
    """Loading a plugin creates a context, so another process does it."""
    done = subprocess.run([sys.executable, "-c", LOAD, plugin], capture_output=True, text=True)
    if done.returncode == 0:
        return None
    return (done.stderr.strip() or f"{plugin} crashed as it was loaded").splitlines()[-1]


def run_harness(arguments: list[str], results: Path, log: Path, deadline: float) -> str:
    """Like `run`, but whatever the exit status, a row that is unproven does not pass."""
    results.unlink(missing_ok=True)  # Never judge an earlier run's file.
    outcome = run([*HARNESS, *arguments, f"--json={results}"], log, deadline)
    if not results.exists():
        return "failed: it wrote no results" if outcome == "passed" else outcome
    comparisons = json.loads(results.read_text(encoding="utf-8"))["comparisons"]
    rows = [row for comparison in comparisons for row in comparison["rows"]]
    unproven = sorted({row["name"] for row in rows if row["status"] == "unproven"})
    return f"unproven: {', '.join(unproven)}" if unproven else outcome


def checks(plugin: str, logs: Path) -> dict[str, Callable[[Path, float], str]]:
    """Each stage as a function of its log and its deadline."""
    selected = f"{plugin.replace('-', '_')}_gpu"
    stages = {}
    for dtype, words in (("float32", "not float64"), ("float64", "float64")):
        stages[f"{plugin}-tests-{dtype}"] = partial(run, [*PYTEST, "-k", f"{selected} and {words}"])
    for workload in ("mlp", "logistic", "vector"):
        name, arguments = f"{plugin}-check-{workload}", ["--impl", plugin, "--workload", workload]
        stages[name] = partial(run_harness, ["check", *arguments], logs / f"{name}.json")
    for tool in ("memcheck", "racecheck", "synccheck"):
        tests = [*PYTEST, "-k", f"{selected} and {SANITIZED}"]
        stages[f"{plugin}-{tool}"] = partial(run, [*SANITIZER, "--tool", tool, *tests])
    return stages


def read_times(path: Path) -> tuple[dict[str, float], dict[str, str]]:
    """Seconds a step, and the device, of each implementation that was right."""
    results = storage.read(path)
    (comparison,) = results.comparisons
    seconds = {name: row.step.value for name, row in summarise(results, comparison).items()}
    return seconds, {row.name: row.device.get("device", "CPU") for row in comparison.rows}


def verdict(
    problem: Problem, plugin: str, seconds: dict[str, float], devices: dict[str, str]
) -> str:
    if plugin not in seconds:
        return "not timed"
    ours = seconds[plugin]
    # A peer that fell back to the CPU is no rival.
    rivals = [peer for peer in PEERS if peer in seconds and devices[peer] == devices[plugin]]
    figures = f"{duration(ours)} a step on {devices[plugin]}"
    ratio = None
    if rivals:
        best = min(rivals, key=seconds.__getitem__)
        ratio = seconds[best] / ours
        figures += f", {ratio:.2f} times as fast as {best}"
    else:
        figures += ", with no peer on that device"
    if "H100" not in devices[plugin]:
        return f"measured: {figures}"
    if ratio is None:
        return f"not judged: {figures}"
    met = ours <= problem.most_seconds and ratio >= problem.least_ratio
    return f"{'passed' if met else 'missed'}: {figures}"


def main() -> int:
    start = time.monotonic()
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "reports")
    parser.add_argument(
        "--minutes",
        type=float,
        help=f"the time allowed: 10, or more if fewer than {MOST_AT_ONCE} checks can run at once",
    )
    options = parser.parse_args()
    if options.minutes is not None and not 0 < options.minutes < math.inf:
        parser.error("--minutes must be a positive number")
    folder = options.folder.resolve()

    outcomes = {}
    for plugin in PLUGINS:
        if reason := why_unavailable(plugin):
            outcomes[plugin] = reason
            print(reason, file=sys.stderr)
    if not (plugins := [plugin for plugin in PLUGINS if plugin not in outcomes]):
        return 3
    logs = folder / "gpu-logs"
    try:
        logs.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot write in {folder}: {error.strerror}")

    at_once = 1 if driver.card().exclusive else min(MOST_AT_ONCE, os.cpu_count() or 1)
    seconds = 60 * (options.minutes or 10 * MOST_AT_ONCE / at_once)
    print(f"Checking. The logs are in {logs}", file=sys.stderr)
    with ThreadPoolExecutor(at_once) as pool:
        running = {
            name: pool.submit(stage, logs / f"{name}.log", start + CHECKS_DEADLINE * seconds)
            for plugin in plugins
            for name, stage in checks(plugin, logs).items()
        }
    outcomes |= {name: future.result() for name, future in running.items()}

    names = [f"--impl={name}" for name in [*plugins, *filter(find_spec, PEERS)]]
    for name, problem in PROBLEMS.items():
        print(f"Timing {name}.", file=sys.stderr)
        path, deadline = folder / f"gpu-{name}.json", start + problem.deadline * seconds
        arguments = ["compare", *names, *problem.options, "--no-probes"]
        outcomes[name] = run_harness(arguments, path, logs / f"{name}.log", deadline)
        if not path.exists():
            continue
        for plugin in plugins:
            # The timing skips the probes, so it rests on the check above.
            if outcomes[f"{plugin}-check-mlp"] == "passed":
                outcomes[f"{name}-{plugin}"] = verdict(problem, plugin, *read_times(path))
            else:
                outcomes[f"{name}-{plugin}"] = "not judged: its check did not pass"

    rows = "".join(f"| {name} | {outcome} |\n" for name, outcome in outcomes.items())
    summary = f"| Stage | Outcome |\n|---|---|\n{rows}"
    (folder / "gpu-summary.md").write_text(summary, encoding="utf-8")
    print(summary, end="")
    good = ("passed", "measured")
    return 0 if all(outcome.startswith(good) for outcome in outcomes.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
