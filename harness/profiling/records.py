"""What profiling found, as plain data. Figures are for one step, or one call if it has no steps."""

from dataclasses import dataclass, field
from pathlib import Path

from harness.results.records import ProblemInfo, Verdict


def file_name(file: str) -> str:
    path = Path(file)
    return "cell" if path.stem.isdigit() else path.name  # Jupyter numbers its cells' files.


@dataclass(frozen=True)
class Line:
    """One of the user's lines. What it spends in their other functions counts there."""

    file: str
    number: int
    source: str
    share: float
    """Of the time."""
    runs: float
    allocated: float | None = None
    """Bytes, over all its runs; `None` if allocations were not traced."""
    largest: int = 0
    """The most bytes that one of its runs allocated."""
    float64: bool = False
    """Whether it touches a large float64 array, though the arguments are narrower."""


@dataclass(frozen=True)
class Widening:
    """The first large float64 array, in a call whose arguments are narrower."""

    file: str
    number: int
    name: str
    """Empty if it is the value that the line returns."""


@dataclass(frozen=True)
class Threads:
    """Each figure is a multiple of the time that passed."""

    busy: float = 1.0
    """The processor time of all the threads."""
    others: float = 0.0
    """The part of that outside the calling thread."""
    waiting: float = 0.0
    """What all the threads spent ready to run, without a core."""
    started: int = 0
    """How many threads of Python's own ran beside the caller."""


@dataclass(frozen=True)
class Compiled:
    """What Numba tells of the user's functions, by their names."""

    functions: list[str] = field(default_factory=list)
    object_mode: list[str] = field(default_factory=list)
    float64: list[str] = field(default_factory=list)
    """Those that hold a float64 array, though the arguments are narrower."""
    scalar: bool = False
    """Whether they were seen to do all their floating-point arithmetic one number at a time."""
    again: list[str] = field(default_factory=list)
    """Those that were compiled in a call after the warm-up."""
    compiling: float = 0.0
    """The share of such a call that went on compiling, or on loading compiled code."""


@dataclass(frozen=True)
class Ceiling:
    """A resource: how much of it is needed at least, and how fast this machine can supply it."""

    name: str
    """`arithmetic`, in operations, or `memory`, in bytes."""
    amount: float
    rate: float

    @property
    def seconds(self) -> float:
        return self.amount / self.rate


@dataclass(frozen=True)
class Profile:
    """One plugin on one problem. It has figures only if its answers were right."""

    name: str
    problem: ProblemInfo
    verdict: Verdict
    seconds: float = 0.0
    """With no profiler running."""
    data: float = 0.0
    """The bytes of the arguments and the result."""
    lines: list[Line] = field(default_factory=list)
    """The slowest first."""
    widening: Widening | None = None
    compiled: Compiled = field(default_factory=Compiled)
    threads: Threads = field(default_factory=Threads)
    one_thread: float | None = None
    """The seconds on one thread, if it uses more."""
    all_threads: float | None = None
    """The seconds on its usual threads, if other work so slowed those that one was profiled."""
    cores: int = 1
    """How many it was allowed."""
    device: str = ""
    ceilings: list[Ceiling] = field(default_factory=list)
    """The one that binds first."""
    notes: list[str] = field(default_factory=list)

    @property
    def unit(self) -> str:
        return "step" if self.problem.steps else "call"

    @property
    def crowded(self) -> bool:
        """Whether its threads waited for cores that they were not using themselves."""
        return self.threads.waiting > 0.2 and self.threads.busy < 0.85 * self.cores

    @property
    def headroom(self) -> float | None:
        """How many times as fast it would be at the ceiling that binds."""
        return self.seconds / self.ceilings[0].seconds if self.ceilings else None
