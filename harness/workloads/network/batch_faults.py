"""Mistakes in the rows that a step takes, and in their weight."""

from collections.abc import Callable
from typing import Any

import numpy as np

from harness.trees import Floats
from harness.workloads.network.mistaken import Faults, Methods, Mistaken, scaled, unscaled
from harness.workloads.network.reference import (
    Network,
    Run,
)


def batch_faults() -> Faults:
    def taking(rows: Callable[[Mistaken, int], Any]) -> Methods:
        return {"batch": lambda self, taken, total: rows(self, taken)}

    def run_from(self: Mistaken, start: int) -> slice:
        return slice(start, start + self.size)

    def start(self: Mistaken, taken: int) -> int:
        return taken % self.batches * self.size

    def by_size(self: Mistaken, rows: int) -> float:
        return rows / self.size

    def by_all_rows(self: Mistaken, rows: int) -> float:
        return rows / self.rows

    def skipping(self: Mistaken, run: Run, X: Floats, *rest: Any) -> Run:
        if len(X) < self.size:
            return run._replace(steps=run.steps + 1)
        return Network.step(self, run, X, *rest)

    def in_rounds(self: Mistaken, run: Run, *rest: Any) -> Run:
        X, Y, lr, reg, steps = rest
        return Network.advance(self, run, X, Y, lr, reg, steps * self.batches)

    batches: dict[str, Callable[[Mistaken, int], Any]] = {
        "the short last batch is dropped": lambda self, taken: run_from(
            self, taken % (self.rows // self.size) * self.size
        ),
        "the short last batch is filled up with the rows before it": lambda self, taken: run_from(
            self, min(start(self, taken), self.rows - self.size)
        ),
        "the short last batch is filled up with the first rows": lambda self, taken: (
            (start(self, taken) + np.arange(self.size)) % self.rows
        ),
        "batches run over the end of the rows: the last of a round must be short": (
            lambda self, taken: (taken * self.size + np.arange(self.size)) % self.rows
        ),
        "a round does not start again at the first row": lambda self, taken: run_from(
            self, taken * self.size % self.rows
        ),
        "every step takes the first batch": lambda self, taken: run_from(self, 0),
        "every step takes all the rows": lambda self, taken: slice(None),
        "a run starts at the second batch": lambda self, taken: run_from(
            self, start(self, taken + 1)
        ),
        "every call of train starts again at the first row: keep its place in `state`": (
            lambda self, taken: run_from(self, start(self, taken - self.steps_before_call))
        ),
    }
    for cause, rows in batches.items():
        yield cause, taking(rows)
    yield "the short last batch is dropped, and its step with it", {"step": skipping}
    yield "`steps` is taken as whole rounds of the batches", {"advance": in_rounds}
    for penalty in (by_size, unscaled):
        cause = "the short last batch is divided by the full batch's rows, not by its own"
        yield cause, scaled(by_size, penalty)
    cause = "the short last batch's penalty is divided by the full batch's rows, not by its own"
    yield cause, scaled(unscaled, by_size)
    for penalty in (by_all_rows, unscaled):
        yield (
            "the gradient is divided by all the rows, not the batch's",
            scaled(by_all_rows, penalty),
        )
    cause = "the penalty is divided by all the rows, not the batch's"
    yield cause, scaled(unscaled, by_all_rows)
