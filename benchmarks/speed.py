"""Measure `numba-jit` against its speed targets, and print the tables as Markdown.

    python benchmarks/speed.py                    the named problems and the vector functions
    python benchmarks/speed.py moons exp          only those
    python benchmarks/speed.py random-train       `train` on seeded random shapes
    python benchmarks/speed.py all --peers jax    every table, against `numpy` and JAX alone

A ratio is a steady step of the fastest rival over that of `numba-jit`, without set-up or transfers.
The rivals are `numpy` and every installed peer.
The exit status is 1 if a plugin fails or a ratio is under its target.
"""

import argparse
import sys
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

import harness
from harness.report.units import duration
from harness.results.records import Comparison, Results
from harness.results.statistics import speedup, summarise
from harness.workloads.network.problems import shape_label

OURS = "numba-jit"
PEERS = ["jax", "torch", "pytensor", "sklearn"]
TEXTBOOK = str(Path(__file__).with_name("textbook.py"))

# Name: the workload, and the least ratio that meets the target.
PROBLEMS = {
    "moons": ("mlp", 5),
    "digits": ("mlp", 2),
    "deep": ("mlp", 2),
    "wide": ("mlp", 0.95),
    "cancer": ("logistic", 2),
    "tall": ("logistic", 1.8),
    **dict.fromkeys(["exp", "log"], ("vector", 2)),
    **dict.fromkeys(["dot", "abs", "maximum", "square", "reciprocal"], ("vector", 0.95)),
}
GOALS = {"moons": 8, "digits": 4, "deep": 4, "wide": 1.3, "cancer": 4, "tall": 2.5}
SINGLE_CALL_SHAPES = [
    (1, (2, 4, 2)),
    (5000, (2, 4, 2)),
    (1797, (64, 32, 10)),
    (4096, (16, 32, 32, 32, 4)),
    (10_000, (784, 128, 10)),
    (569, (30, 1)),
    (200_000, (256, 1)),
]
LARGEST_ARRAY_BYTES = 256e6


@dataclass
class Run:
    options: argparse.Namespace
    misses: list[str] = field(default_factory=list)

    def names(self, workload: str) -> list[str]:
        peers = [name for name in self.options.peers if (name, workload) != ("sklearn", "vector")]
        return [OURS, "numpy", *peers]

    def compare(self, names: list[str], **choices: Any) -> Results:
        budget, processes = self.options.budget, self.options.processes
        results = harness.compare(
            names, probes=False, budget=budget, processes=processes, **choices
        )
        for comparison in results.comparisons:
            self.misses += [
                f"{row.name} on {comparison.problem.label}: {row.status}. {row.detail}"
                for row in comparison.rows
                if row.status.failed
            ]
        return results

    def judge(self, what: str, ratio: float, target: float) -> str:
        if not ratio >= target:
            self.misses.append(f"{what}: {ratio:.2f}x, under the target of {target}x")
        return f"{ratio:.2f}x"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    print_row(*columns)
    print_row("---", *["---:"] * (len(columns) - 1))


def standing(results: Results, comparison: Comparison) -> tuple[float, str, dict[str, str]]:
    """The ratio, the fastest rival, and a cell for each plugin: its time, or why it has none."""
    summaries = summarise(results, comparison)
    cells = {row.name: str(row.status) for row in comparison.rows}
    for name, summary in summaries.items():
        cells[name] = f"{duration(summary.step.value)} ({duration(summary.first_call)})"
    rows = {row.name: row for row in comparison.rows if row.name in summaries}
    if not (ours := rows.pop(OURS, None)) or not rows:
        return float("nan"), "", cells
    ratio, rival = min((speedup(ours, row).value, name) for name, row in rows.items())
    return ratio, rival, cells


def compare_named(run: Run, wanted: Sequence[str]) -> Iterator[tuple[str, Results, Comparison]]:
    functions = [name for name in wanted if PROBLEMS[name][0] == "vector"]
    for name in wanted:
        if name not in functions:
            workload = PROBLEMS[name][0]
            results = run.compare(run.names(workload), workload=workload, problem=name)
            yield name, results, results.comparisons[0]
    if functions:  # in one run, as starting the workers costs more than timing them
        only = functions[0] if len(functions) == 1 else None
        results = run.compare(run.names("vector"), workload="vector", function=only)
        for comparison in results.comparisons:
            if comparison.problem.function in functions:
                yield comparison.problem.function, results, comparison


def named_problems(run: Run, wanted: Sequence[str]) -> None:
    columns = run.names("mlp")
    title = "Time of a step or a call in float32 (and of the first call)"
    print_header(title, "Problem", "Ratio", "Target", "Goal", "Fastest rival", *columns)
    for name, results, comparison in compare_named(run, wanted):
        ratio, rival, cells = standing(results, comparison)
        target = PROBLEMS[name][1]
        verdict = run.judge(name, ratio, target)
        aims = f"{target}x", f"{GOALS[name]}x" if name in GOALS else ""
        print_row(f"`{name}`", verdict, *aims, rival, *(cells.get(c, "") for c in columns))
    print(f"\nOn {comparison.machine.cores} cores of {comparison.machine.cpu}.")


def baseline(run: Run) -> None:
    results = run.compare([OURS, "numpy", TEXTBOOK], problem="moons")
    summaries = summarise(results, results.comparisons[0])
    if len(summaries) < 3:
        return  # the failure is among the misses
    ours, numpy = (summaries.pop(name).step.value for name in (OURS, "numpy"))
    (textbook,) = (summary.step.value for summary in summaries.values())
    print_header("The baseline on `moons`", "Pair", "Ratio", "Target", "Faster", "Slower")
    for what, fast, slow, target in [
        ("`numpy` over the textbook form", numpy, textbook, 8),
        (f"`{OURS}` over `numpy`", ours, numpy, 6),
    ]:
        verdict = run.judge(what, slow / fast, target)
        print_row(what, verdict, f"{target}x", duration(fast), duration(slow))


def random_shapes(seed: int) -> Iterator[tuple[int, tuple[int, ...], str]]:
    """Log-uniform rows and widths, with 0 to 3 hidden layers."""
    rng = np.random.default_rng(seed)
    while True:
        rows = round(10 ** rng.uniform(2, 6))
        layers = tuple(round(2**power) for power in rng.uniform(1, 9, rng.integers(2, 6)))
        dtype = str(rng.choice(["float32", "float64"]))
        if rows * max(layers) * np.dtype(dtype).itemsize <= LARGEST_ARRAY_BYTES:
            yield rows, layers, dtype


def unseen_shapes(run: Run, function: str) -> None:
    names, shapes, ratios = run.names("mlp"), random_shapes(run.options.seed), []
    title = (
        f"`{function}` on random shapes of seed {run.options.seed}, against {', '.join(names[1:])}"
    )
    print_header(title, "Shape", "Ratio", "Fastest rival", OURS, "The rival")
    for rows, layers, dtype in islice(shapes, run.options.shapes):
        results = run.compare(names, function=function, rows=rows, layers=layers, dtype=dtype)
        ratio, rival, cells = standing(results, results.comparisons[0])
        label = results.comparisons[0].problem.label
        verdict = run.judge(f"{function} on {label}", ratio, 0.9)
        print_row(label, verdict, rival, cells[OURS], cells.get(rival, ""))
        ratios.append(ratio)
    mean = run.judge(f"{function}, geometric mean", float(np.exp(np.log(ratios).mean())), 2)
    print(f"\nGeometric mean {mean} (target 2x), worst {np.min(ratios):.2f}x (target 0.9x).")


def best_time(call: Callable[[], object]) -> float:
    call()
    time.sleep(0.2)  # lets the threads of whatever ran before stop spinning
    number = max(1, int(0.02 / timeit.timeit(call, number=1)))
    return min(timeit.repeat(call, number=number, repeat=5)) / number


def single_calls(run: Run) -> None:
    # `numpy` lays the data out anew for each call, so here the textbook form can be the faster.
    title = "One call through `harness.load` in float32, against the faster form of NumPy"
    print_header(title, "Call", "Ratio", OURS, "numpy", "textbook")
    rng = np.random.default_rng(run.options.seed)
    for rows, layers in SINGLE_CALL_SHAPES:
        params = [
            (rng.standard_normal((n, k), np.float32) / n**0.5, np.zeros(k, np.float32))
            for n, k in pairwise(layers)
        ]
        X = rng.standard_normal((rows, layers[0]), np.float32)
        Y = np.eye(2, layers[-1], dtype=np.float32)[rng.integers(2, size=rows)]
        workload = "logistic" if layers[-1] == 1 else "mlp"
        plugins = [harness.load(name, workload) for name in (OURS, "numpy", TEXTBOOK)]
        for function, arguments in [("train_step", (X, Y, 0.1, 0.01)), ("predict", (X,))]:
            times = [best_time(partial(getattr(p, function), params, *arguments)) for p in plugins]
            label = f"`{function}`, {shape_label(rows, layers)}"
            verdict = run.judge(label, min(times[1:]) / times[0], 1)
            print_row(label, verdict, *map(duration, times))


TABLES: dict[str, Callable[[Run], None]] = {
    "baseline": baseline,
    "random-train": partial(unseen_shapes, function="train"),
    "random-predict": partial(unseen_shapes, function="predict"),
    "single": single_calls,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = [*PROBLEMS, *TABLES]
    installed = [name for name in PEERS if find_spec(name)]
    parser.add_argument("parts", nargs="*", help=f"all, or any of: {', '.join(parts)}")
    parser.add_argument("--peers", nargs="*", choices=installed, default=installed)
    parser.add_argument("--budget", type=float, default=2, help="seconds to time each problem")
    parser.add_argument("--processes", type=int, default=2, help="in which to time each plugin")
    parser.add_argument("--shapes", type=int, default=20, help="how many random shapes")
    parser.add_argument("--seed", type=int, default=0, help="of the random shapes")
    options = parser.parse_args()
    wanted = parts if "all" in options.parts else options.parts or [*PROBLEMS, "baseline"]
    if unknown := set(options.parts) - {"all", *parts}:
        parser.error(f"no part is named {min(unknown)}; choose from {', '.join(parts)} or all")
    if options.processes < 2:
        parser.error("--processes must be 2 or more")
    if options.shapes < 1 or options.seed < 0 or not options.budget > 0:
        parser.error("--shapes and --budget must be positive, and --seed not negative")

    run = Run(options)
    if problems := [name for name in wanted if name in PROBLEMS]:
        named_problems(run, problems)
    for name in wanted:
        if name in TABLES:
            TABLES[name](run)
    if run.misses:
        print("\n### Missed\n", *(f"- {miss}" for miss in run.misses), sep="\n")
    return 1 if run.misses else 0


if __name__ == "__main__":
    sys.exit(main())
