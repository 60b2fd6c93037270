"""Everything that a run found, as plain data. Times are in seconds and sizes in bytes."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

FORMAT = "harness-results"
VERSION = 1


class Status(StrEnum):
    RIGHT = "right"
    TOO_SLOW = "too slow"
    """Right on the probe cases, but too slow to run this problem."""
    WRONG = "wrong"
    RAISED = "raised"
    CRASHED = "crashed"
    TIMED_OUT = "timed out"
    OUT_OF_MEMORY = "out of memory"
    UNAVAILABLE = "unavailable"
    UNSUPPORTED = "unsupported"

    @property
    def agrees(self) -> bool:
        return self in (Status.RIGHT, Status.TOO_SLOW)

    @property
    def absent(self) -> bool:
        return self in (Status.UNAVAILABLE, Status.UNSUPPORTED)

    @property
    def failed(self) -> bool:
        return not self.agrees and not self.absent


@dataclass
class Failure:
    """Where a plugin first failed. What the failure was is its row's `detail`."""

    function: str
    case: str
    array: str | None = None
    step: int | None = None
    """The first step after which the result is outside its allowance."""
    cause: str | None = None
    replay: str = ""


@dataclass
class Sample:
    """One round: `seconds` has the time of each call, and each call took `steps` steps."""

    problem: str
    process: int
    round: int
    steps: int
    seconds: list[float]


@dataclass
class Phases:
    """What one process spent outside the steady steps."""

    process: int
    startup: float
    upload: float
    prepare: float
    first_call: float
    download: float
    peak_memory: int | None = None
    peak_device_memory: int | None = None


@dataclass
class Row:
    """One implementation on one problem."""

    name: str
    status: Status
    named: bool = False
    """Whether the user asked for it by name."""
    detail: str = ""
    """Why it is not simply right: the mismatch, the error, or what to install."""
    failure: Failure | None = None
    limit: str = ""
    """The limit that it declares, where that excluded a case."""
    simulated: str = ""
    """What the simulation left unchecked; empty for a real run."""
    notes: list[str] = field(default_factory=list)
    device: dict[str, str] = field(default_factory=dict)
    cases: int = 0
    error: float | None = None
    """Its largest finite error, as a share of the allowance. Above 1 is wrong."""
    difference: float | None = None
    """Its largest difference from the baseline, after the same steps."""
    identical_labels: int | None = None
    labels: int | None = None
    earliest_call: float | None = None
    """The run's very first call into it, a tiny one, which pays for any cold compile."""
    seconds_per_flop: float | None = None
    """Its best pace on the probe cases, from which a problem's time is forecast."""
    phases: list[Phases] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)


@dataclass
class Machine:
    cpu: str
    cores: int
    memory: int
    system: str
    python: str
    versions: dict[str, str]
    environment: dict[str, str]


@dataclass
class ProblemInfo:
    name: str
    workload: str
    function: str
    label: str
    settings: dict[str, Any]
    steps: int | None
    """Steps in the whole run; `None` for a function that is timed per call."""
    flops: float
    bytes_moved: int | None = None


@dataclass
class Curve:
    steps: list[int]
    losses: list[float]


@dataclass
class Boundary:
    """Predicted labels over a grid: a digit a point, a string a row, the lowest row first."""

    grid: list[str]
    own_weights: bool
    """False if the plugin was too slow to train, and predicted from the baseline's weights."""


@dataclass
class Pictures:
    curves: dict[str, Curve] = field(default_factory=dict)
    boundaries: dict[str, Boundary] = field(default_factory=dict)
    extent: list[float] = field(default_factory=list)
    """The grid's left, right, bottom and top."""
    points: list[list[float]] = field(default_factory=list)
    """Some of the data, as x, y and label."""


@dataclass
class Comparison:
    """Implementations side by side: one problem, on one machine."""

    problem: ProblemInfo
    machine: Machine
    rows: list[Row]
    size: int | None = None
    """In a sweep, the value of what was varied."""
    copy_rate: float | None = None
    """Bytes read and written a second by one thread's plain copy, where memory is the bound."""
    pictures: Pictures | None = None

    @property
    def identity(self) -> str:
        """Equal for the same problem, in any run on any machine."""
        problem = self.problem
        parts = [problem.workload, problem.name, problem.function, problem.settings, self.size]
        return json.dumps(parts, sort_keys=True)

    def row(self, name: str | None) -> Row | None:
        return next((row for row in self.rows if row.name == name), None)


@dataclass
class Results:
    kind: str
    """`check`, `compare` or `sweep`."""
    command: str
    created: str
    seed: int
    comparisons: list[Comparison]
    baseline: str | None = None
    varied: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    """Implementations and packages that did not run, with the reason for each."""
    seconds: float = 0.0
    format: str = FORMAT
    version: int = VERSION

    @property
    def rows(self) -> list[Row]:
        return [row for comparison in self.comparisons for row in comparison.rows]

    @property
    def exit_status(self) -> int:
        rows = self.rows
        if any(row.status.failed for row in rows):
            return 1
        ran = {row.name for row in rows if row.status.agrees}
        asked_for = {row.name for row in rows if row.named or row.name == self.baseline}
        return 0 if ran and asked_for <= ran else 3

    @property
    def ok(self) -> bool:
        return self.exit_status == 0
