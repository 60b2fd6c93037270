"""Time mini-batch steps of `numba-jit` beside its rivals, and print the tables as Markdown.

    python benchmarks/batches.py                        four usual networks, with ReLU and Adam
    python benchmarks/batches.py random --seed 3        random shapes, batches and settings
    python benchmarks/batches.py full                   full batches, with tanh and plain descent
    python benchmarks/batches.py costs                  the cold compile, and memory
    python benchmarks/batches.py usual random costs     several tables
    python benchmarks/batches.py --rivals jax pytensor  only against these

The plugins' modules are imported into this process and take turns. A time is the best of ten
calls of `train`, over its steps. A ratio is the fastest rival's time over that of `numba-jit`.
The exit status is 1 if a ratio is under its target.
"""

import argparse
import importlib
import inspect
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from itertools import islice, pairwise
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

OURS = "numba-jit"
PEERS = ["jax", "torch", "sklearn", "pytensor"]
OUTPUTS_AND_LOSSES = [
    ("softmax", "cross-entropy"),
    ("sigmoid", "cross-entropy"),
    ("sigmoid", "squared"),
    ("tanh", "squared"),
    ("linear", "squared"),
]
ROUNDS = 5
CALL_SECONDS = 0.02  # Long enough to hide a call's own cost.
PAUSE_SECONDS = 0.12  # OpenBLAS's threads spin for about 0.1 s after their last product.


@dataclass(frozen=True)
class Case:
    layers: tuple[int, ...]
    rows: int
    settings: dict[str, Any] = field(default_factory=dict)
    dtype: str = "float32"
    target: float = 0.95
    """The least ratio that will do."""

    def __str__(self) -> str:
        words = ["-".join(map(str, self.layers)), *map(str, self.settings.values() or [self.rows])]
        return ", ".join([*words, self.dtype])

    def arrays(self) -> tuple[list[tuple[Any, Any]], Any, Any]:
        rng = np.random.default_rng(0)
        params = [
            (rng.standard_normal((n, k), self.dtype) / n**0.5, np.zeros(k, self.dtype))
            for n, k in pairwise(self.layers)
        ]
        labels = rng.integers(max(2, self.layers[-1]), size=(self.rows, 1))
        Y = (labels == np.arange(self.layers[-1])).astype(self.dtype)
        return params, rng.standard_normal((self.rows, self.layers[0]), self.dtype), Y


RELU_AND_ADAM = {"activation": "relu", "optimizer": "adam"}
USUAL = [
    Case(layers, 20 * batch, {"batch": batch, **RELU_AND_ADAM}, target=target)
    for layers, batch, target in [
        ((2, 4, 2), 32, 4),
        ((64, 32, 10), 32, 1.7),
        ((64, 100, 10), 200, 2),
        ((784, 128, 10), 64, 1.4),
    ]
]
FULL = [
    Case((2, 4, 2), 5000),
    Case((64, 32, 10), 1797),
    Case((16, 32, 32, 32, 4), 4096),
    Case((784, 128, 10), 10_000),
    Case((30, 1), 569),
    Case((256, 1), 200_000),
]


def random_cases(seed: int) -> Iterator[Case]:
    """Log-uniform batches and widths, with 0 to 3 hidden layers."""
    rng = np.random.default_rng(seed)
    while True:
        layers = tuple(round(2**power) for power in rng.uniform(1, 9, rng.integers(2, 6)))
        output, loss = OUTPUTS_AND_LOSSES[rng.integers(len(OUTPUTS_AND_LOSSES))]
        settings = {
            "batch": round(2 ** rng.uniform(0, 10)),
            "activation": str(rng.choice(["tanh", "relu", "sigmoid"])),
            "output": output,
            "loss": loss,
            "optimizer": str(rng.choice(["sgd", "momentum", "adam"])),
        }
        rows = int(rng.integers(2048, 4096))
        yield Case(layers, rows, settings, str(rng.choice(["float32", "float64"])))


def module_of(name: str) -> ModuleType:
    package = f"peers.{name}" if name in PEERS else name.replace("-", "_")
    return importlib.import_module(f"harness_implementations.{package}.network")


def call_with_what_it_names(function: Callable[..., Any], **offered: Any) -> Any:
    named = inspect.signature(function).parameters
    return function(**{key: value for key, value in offered.items() if key in named})


def timer(module: ModuleType, case: Case) -> Callable[[int], float]:
    """A function that runs so many steps from the initial weights, and gives the seconds a step."""
    params, X, Y = case.arrays()
    upload = getattr(module, "to_device", np.asarray)
    X, Y = upload(X), upload(Y)
    if hasattr(module, "prepare"):
        X, Y = call_with_what_it_names(
            module.prepare, X=X, Y=Y, layers=case.layers, **case.settings
        )

    def run(steps: int) -> float:
        fresh = [(upload(W.copy()), upload(b.copy())) for W, b in params]
        start = time.perf_counter()
        result = module.train(fresh, X, Y, 0.001, 0.01, steps, **case.settings)
        if hasattr(module, "synchronize"):
            call_with_what_it_names(module.synchronize, result=result)
        return (time.perf_counter() - start) / steps

    return run


def measure(case: Case, names: list[str]) -> dict[str, float]:
    """The seconds a step of each plugin that supports the case."""
    calls = {}
    for name in names:
        module = module_of(name)
        if call_with_what_it_names(getattr(module, "supports", lambda: True), **case.settings):
            run, steps = timer(module, case), 4
            run(2)  # compiles
            while run(steps) * steps < CALL_SECONDS:
                steps *= 3
            calls[name] = partial(run, steps)
    best = dict.fromkeys(calls, np.inf)
    for _ in range(ROUNDS):
        for name, call in calls.items():
            time.sleep(PAUSE_SECONDS)
            best[name] = min(best[name], call(), call())
    return best


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*columns: str) -> None:
    print()
    print_row(*columns)
    print_row("---", *["---:"] * (len(columns) - 1))


def compare(cases: Iterable[Case], rivals: list[str], mean_target: float = 0.0) -> bool:
    """Print a table, and return whether it meets every target."""
    names, ratios, met = [OURS, *rivals], [], True
    print_header("Layers, batch and settings", "Ratio", "Target", *(f"{n}, µs" for n in names))
    for case in cases:
        times = measure(case, names)
        ratios.append(min(times.get(name, np.inf) for name in rivals) / times[OURS])
        met &= ratios[-1] >= case.target
        cells = [f"{1e6 * times[name]:,.2f}" if name in times else "" for name in names]
        print_row(case, f"{ratios[-1]:.2f}x", f"{case.target}x", *cells)
    mean = float(np.exp(np.log(ratios).mean()))
    target = f" (target {mean_target}x)" if mean_target else ""
    print(f"\nGeometric mean {mean:.2f}x{target}, worst {min(ratios):.2f}x.")
    return met and mean >= mean_target


def print_first_calls() -> None:
    """Time the first call of each kind in this process, whose disk cache should be empty."""
    settings = {"batch": 32, "activation": "sigmoid", "output": "tanh", "optimizer": "momentum"}
    print_header("First call, in this order", "Seconds")
    for case in [FULL[0], USUAL[0], Case((3, 5, 5, 4), 99, settings), USUAL[-1]]:
        print_row(case, f"{2 * timer(module_of(OURS), case)(2):.3f}")


def costs() -> None:
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-c", "import batches; batches.print_first_calls()"]
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run(command, cwd=Path(__file__).parent, env=environment, check=True)

    print_header("Memory beyond the data", "Weights and moments, KB", "Peak, KB")
    train = module_of(OURS).train
    for case in USUAL:
        params, X, Y = case.arrays()
        train(params, X, Y, 0.001, 0.01, 2, **case.settings)
        tracemalloc.start()
        with ThreadPoolExecutor(1) as thread:  # A new thread has a new workspace.
            thread.submit(train, params, X, Y, 0.001, 0.01, 50, **case.settings).result()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print_row(case, 3 * sum(W.nbytes + b.nbytes for W, b in params) // 1000, peak // 1000)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    installed = ["numpy", *filter(find_spec, PEERS)]
    quick = [name for name in installed if name != "pytensor"]  # It compiles for many seconds.
    parser.add_argument("parts", nargs="*", default=["usual"], help="usual, random, full or costs")
    parser.add_argument("--rivals", nargs="+", choices=installed, default=quick)
    parser.add_argument("--shapes", type=int, default=20, help="how many random shapes")
    parser.add_argument("--seed", type=int, default=0, help="of the random shapes")
    options = parser.parse_args()
    if options.shapes < 1 or options.seed < 0:
        parser.error("--shapes must be positive, and --seed not negative")
    tables = {
        "usual": (USUAL, 0),
        "random": (list(islice(random_cases(options.seed), options.shapes)), 2),
        "full": (FULL, 0),
    }
    if unknown := set(options.parts) - {*tables, "costs"}:
        parser.error(f"no part is named {min(unknown)}")
    met = True
    for part in options.parts:
        if part == "costs":
            costs()
        else:
            cases, mean_target = tables[part]
            met &= compare(cases, options.rivals, mean_target)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
