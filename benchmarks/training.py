"""Measure `harness train` and `harness.Classifier` against their speed targets.

    python benchmarks/training.py                 everything
    python benchmarks/training.py command csv     only those

`estimator` and `digits` need scikit-learn. The exit status is 1 if a target is missed.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import harness
from harness.report.units import duration, size
from harness.workloads.network import data
from harness.workloads.network.data import generated, moons

TRAIN = [sys.executable, "-m", "harness", "train"]
MOST_COMMAND_SECONDS = 2.5
LEAST_SPEED_UP = 20
LEAST_SPEED_UP_ON_DIGITS = 8


def command() -> bool:
    def run() -> None:
        subprocess.run(TRAIN, check=True, stdout=subprocess.DEVNULL)

    run()
    seconds = statistics.median(timeit.repeat(run, number=1, repeat=5))
    print(f"harness train, warm: {duration(seconds)} (target: under {MOST_COMMAND_SECONDS} s)")
    return seconds < MOST_COMMAND_SECONDS


def estimator(steps: int = 2000) -> bool:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    X, y = moons(5000)
    X = X.astype(np.float32)
    same = {"learning_rate_init": 0.01, "alpha": 0.01, "max_iter": steps, "random_state": 0}
    plain_descent = {"solver": "sgd", "batch_size": len(X), "momentum": 0, "shuffle": False}
    theirs = MLPClassifier((4,), "tanh", n_iter_no_change=steps, **plain_descent, **same)
    warnings.simplefilter("ignore", ConvergenceWarning)
    seconds = []
    for model in (harness.Classifier((4,), **same), theirs):
        model.fit(X, y)
        fits = timeit.repeat(lambda model=model: model.fit(X, y), number=1, repeat=5)
        seconds.append(statistics.median(fits))
        assert model.n_iter_ == steps
    ratio = seconds[1] / seconds[0]
    print(
        f"Classifier.fit, {steps:,} steps: {duration(seconds[0])} against MLPClassifier's "
        f"{duration(seconds[1])}, {ratio:.1f}x (target: at least {LEAST_SPEED_UP}x)"
    )
    return ratio >= LEAST_SPEED_UP


def digits(seeds: int = 5) -> bool:
    """With `MLPClassifier`'s default settings, scored on a quarter of the rows kept out."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.model_selection import train_test_split
    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore", ConvergenceWarning)
    defaults, own = MLPClassifier().get_params(), harness.Classifier().get_params()
    same = {name: defaults[name] for name in defaults.keys() & own.keys() - {"random_state"}}
    X, X_test, y, y_test = train_test_split(*data.digits(1797), random_state=0)
    met = True
    for dtype in ("float64", "float32"):
        rows, times, scores = X.astype(dtype), [], []
        harness.Classifier(**same).fit(rows, y)
        for seed in range(seeds):
            ours = harness.Classifier(**same, random_state=seed)
            for model in (ours, MLPClassifier(random_state=seed)):
                time.sleep(0.2)  # The other's threads spin for a while.
                times.append(timeit.timeit(partial(model.fit, rows, y), number=1))
                scores.append(model.score(X_test.astype(dtype), y_test))
        seconds = np.median(np.reshape(times, (seeds, 2)), axis=0)
        accuracy = np.mean(np.reshape(scores, (seeds, 2)), axis=0)
        ratio = seconds[1] / seconds[0]
        print(
            f"digits, {dtype}: {duration(seconds[0])} and {accuracy[0]:.2%} right, against "
            f"MLPClassifier's {duration(seconds[1])} and {accuracy[1]:.2%}, {ratio:.1f}x "
            f"(target: at least {LEAST_SPEED_UP_ON_DIGITS}x)"
        )
        met &= ratio >= LEAST_SPEED_UP_ON_DIGITS and accuracy[0] > accuracy[1] - 0.005
    return met


def csv(rows: int = 1_000_000, columns: int = 10) -> bool:
    from harness.workloads.network.csv_data import read_dataset

    features, classes = generated(rows, columns, 3)
    frame = pd.DataFrame(features).assign(kind=np.array(["ant", "bee", "cat"])[classes])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        frame.to_csv(path, index=False)
        reading = timeit.timeit(lambda: read_dataset(path, "kind"), number=1)
        seconds, memory = _time_and_memory([*TRAIN, "--data", str(path), "--target", "kind"])
        print(
            f"{rows:,} rows of {columns} features, {size(path.stat().st_size)}: read in "
            f"{duration(reading)}; the whole command takes {duration(seconds)} and {size(memory)}"
        )
    return True


def _time_and_memory(words: list[str]) -> tuple[float, int]:
    """The memory is the most seen resident in the command and its worker together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(words, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children()]))
        time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    return time.perf_counter() - start, peak


def main() -> int:
    parts = {part.__name__: part for part in (command, estimator, digits, csv)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=list(parts))
    names = parser.parse_args().parts
    if not set(names) <= set(parts):
        parser.error(f"choose from {', '.join(parts)}")
    met = [parts[name]() for name in names]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
