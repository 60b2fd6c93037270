"""On a GPU: test, sanitise and time `numba-cuda` and `cupy`, in under 10 minutes.

    python benchmarks/gpu.py [FOLDER]

It writes gpu-summary.md, gpu-moons.json, gpu-wide.json and gpu-logs/ into the folder. The exit
status is 1 if anything fails, cannot be run or misses its target, and 3 if neither plugin can run.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import psutil

import harness
from harness.report.units import duration
from harness.results import storage
from harness.results.statistics import summarise

ROOT = Path(__file__).resolve().parents[1]
PLUGINS, PEERS = ("numba-cuda", "cupy"), ("jax", "torch")
HARNESS = [sys.executable, "-m", "harness"]
PYTEST = [sys.executable, "-m", "pytest", "tests/gpu", "-m", "gpu", "-p", "no:cacheprovider"]
SANITIZER = ["compute-sanitizer", "--error-exitcode", "1", "--report-api-errors", "no"]
SANITIZED = "float32 and (reference or elementwise or dot)"
# JAX would take most of the device's memory in each of its processes.
ENVIRONMENT = {"GPU_TESTS_REQUIRE": "device", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
CHECKS_DEADLINE = 280


@dataclass(frozen=True)
class Problem:
    options: tuple[str, ...]
    deadline: int
    """Seconds from the start of the whole run."""
    least_ratio: float
    """The target on an H100: the faster peer's time over the plugin's."""
    most_seconds: float = float("inf")


PROBLEMS = {
    "moons": Problem(("--problem", "moons"), 400, least_ratio=3, most_seconds=5e-6),
    "wide": Problem(("--problem", "wide", "--rows", "60000"), 580, least_ratio=1),
}


def run(command: list[str], log: Path, deadline: float) -> str:
    """Whether it passed, or else why not."""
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


def checks(plugin: str) -> dict[str, list[str]]:
    selected = f"{plugin.replace('-', '_')}_gpu"
    commands = {f"{plugin}-tests": [*PYTEST, "-k", selected]}
    for workload in ("mlp", "logistic", "vector"):
        options = ["--impl", plugin, "--workload", workload]
        commands[f"{plugin}-check-{workload}"] = [*HARNESS, "check", *options]
    for tool in ("memcheck", "racecheck", "synccheck"):
        tests = [*PYTEST, "-k", f"{selected} and {SANITIZED}"]
        commands[f"{plugin}-{tool}"] = [*SANITIZER, "--tool", tool, *tests]
    return commands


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
    if not rivals:
        return f"not judged: {figures}, with no peer on that device"
    best = min(rivals, key=seconds.__getitem__)
    ratio = seconds[best] / ours
    met = ours <= problem.most_seconds and ratio >= problem.least_ratio
    return f"{'passed' if met else 'missed'}: {figures}, {ratio:.2f} times as fast as {best}"


def main() -> int:
    start = time.monotonic()
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "reports")
    folder = parser.parse_args().folder.resolve()

    outcomes = {}
    for plugin in PLUGINS:
        try:
            harness.load(plugin)
        except harness.UnavailableError as error:
            outcomes[plugin] = str(error)
            print(error, file=sys.stderr)
    if not (plugins := [plugin for plugin in PLUGINS if plugin not in outcomes]):
        return 3
    logs = folder / "gpu-logs"
    try:
        logs.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot write in {folder}: {error.strerror}")

    # The checks mostly compile, so they run side by side. The timings have the machine alone.
    print(f"Checking. The logs are in {logs}", file=sys.stderr)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        running = {
            name: pool.submit(run, command, logs / f"{name}.log", start + CHECKS_DEADLINE)
            for plugin in plugins
            for name, command in checks(plugin).items()
        }
    outcomes |= {name: future.result() for name, future in running.items()}

    names = [f"--impl={name}" for name in [*plugins, *filter(find_spec, PEERS)]]
    for name, problem in PROBLEMS.items():
        print(f"Timing {name}.", file=sys.stderr)
        path = folder / f"gpu-{name}.json"
        began = time.time()
        command = [*HARNESS, "compare", *names, *problem.options, "--no-probes", f"--json={path}"]
        outcomes[name] = run(command, logs / f"{name}.log", start + problem.deadline)
        if path.exists() and path.stat().st_mtime >= began:  # Never judge an earlier run's file.
            times = read_times(path)
            outcomes |= {f"{name}-{p}": verdict(problem, p, *times) for p in plugins}

    rows = "".join(f"| {name} | {outcome} |\n" for name, outcome in outcomes.items())
    summary = f"| Stage | Outcome |\n|---|---|\n{rows}"
    (folder / "gpu-summary.md").write_text(summary, encoding="utf-8")
    print(summary, end="")
    return 0 if all(outcome.startswith("passed") for outcome in outcomes.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
