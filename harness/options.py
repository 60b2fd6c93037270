"""What the user asks for: the problem's options, and how to run it. Bad values stop here."""

import math
import secrets
from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING

from harness.errors import UsageError, unknown

if TYPE_CHECKING:  # `harness list` imports this module, and must not wait for NumPy.
    from harness.trees import Floats

DTYPES = ("float32", "float64")
MAX_STEPS = 10**9
MAX_LAYERS = 100
MAX_SECONDS = 10**6
MAX_THREADS = 1024
SWEEP_BUDGET = 3.0


@dataclass(frozen=True, eq=False)
class Dataset:
    """A user's own data: standardised features, and each row's index into `classes`."""

    name: str
    features: "Floats"
    labels: "Floats"
    classes: tuple[str, ...]
    flags: tuple[str, ...] = ()
    """The command-line words that load it again."""


@dataclass(frozen=True)
class Options:
    """Which problem to solve. `None` leaves a setting at the problem's own value."""

    workload: str = "mlp"
    problem: str | None = None
    function: str | None = None
    layers: tuple[int, ...] | None = None
    width: int | None = None
    rows: int | None = None
    dtype: str | None = None
    steps: int | None = None
    lr: float | None = None
    reg: float | None = None
    data: Dataset | None = None

    def __post_init__(self) -> None:
        if self.layers is not None:
            if not 2 <= len(self.layers) <= MAX_LAYERS:
                raise UsageError(
                    f"--layers takes 2 to {MAX_LAYERS} widths, inputs first and outputs last, "
                    "such as 2,4,2."
                )
            for width in self.layers:
                _require_count("Each width in --layers", width)
        _require_count("--rows", self.rows)
        _require_count("--width", self.width)
        _require_count("--steps", self.steps, MAX_STEPS)
        _require_positive("--lr", self.lr)
        if self.reg != 0:
            _require_positive("--reg, unless it is 0,", self.reg)
        if self.dtype is not None and self.dtype not in DTYPES:
            raise unknown("dtype", self.dtype, DTYPES)


@dataclass(frozen=True)
class Settings:
    """How to check and time."""

    seed: int = field(default_factory=lambda: secrets.randbelow(10**6))
    """Draws the probe cases and the order of the rounds."""
    timeout: float = 60.0
    """Seconds that one call into a plugin may take."""
    budget: float = 8.0
    """Seconds of timing after which no further set of processes starts."""
    precision: float = 0.02
    """The relative half-width of the intervals at which timing stops early."""
    processes: int = 3
    """The fewest processes in which each plugin is timed."""
    threads: int | None = None
    probes: bool = True
    """Whether to run the probe cases. What is timed is checked either way."""
    simulate: bool = False
    pictures: bool = False
    """Whether to record loss curves and decision boundaries, for a report."""

    def __post_init__(self) -> None:
        _require_positive("--timeout", self.timeout, MAX_SECONDS)
        _require_positive("--budget", self.budget, MAX_SECONDS)
        _require_positive("--precision", self.precision)
        _require_count("--threads", self.threads, MAX_THREADS)
        _require_count("--processes", self.processes)
        if self.processes < 2:
            raise UsageError("--processes must be at least 2, since an interval needs two.")
        if self.seed < 0:
            raise UsageError(f"--seed must be 0 or more, not {self.seed}.")


def _require_count(name: str, value: object, most: int = 10**15) -> None:
    if value is not None and not (isinstance(value, Integral) and 1 <= int(value) <= most):
        raise UsageError(f"{name} must be a whole number from 1 to {most:,}, not {value}.")


def _require_positive(name: str, value: float | None, most: float = math.inf) -> None:
    if value is None:
        return
    if not (math.isfinite(value) and value > 0):
        raise UsageError(f"{name} must be a finite number above 0, not {value:g}.")
    if value > most:
        raise UsageError(f"{name} must be at most {most:,}, not {value:g}.")
