"""Everything that a run found, as plain data. Times are in seconds and sizes in bytes."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

FORMAT = "harness-results"
VERSION = 2

NOT_INSTALLED = "is not installed"
"""Part of the reason in `Results.left_out`, where a library is missing."""


class Status(StrEnum):
    """From the best to the worst."""

    RIGHT = "right"
    TOO_SLOW = "too slow"
    """Right on the probe cases, but too slow to run this problem."""
    UNSUPPORTED = "unsupported"
    UNAVAILABLE = "unavailable"
    UNPROVEN = "unproven"
    """Nothing was wrong, but too little could be asked."""
    OUT_OF_MEMORY = "out of memory"
    TIMED_OUT = "timed out"
    CRASHED = "crashed"
    RAISED = "raised"
    WRONG = "wrong"

    @property
    def agrees(self) -> bool:
        return self in (Status.RIGHT, Status.TOO_SLOW)

    @property
    def absent(self) -> bool:
        return self in (Status.UNAVAILABLE, Status.UNSUPPORTED)

    @property
    def failed(self) -> bool:
        return not self.agrees and not self.absent

    @property
    def severity(self) -> int:
        return list(Status).index(self)


@dataclass(frozen=True)
class Failure:
    """Where a function first failed. What the failure was is its verdict's `detail`."""

    function: str
    case: str
    array: str | None = None
    step: int | None = None
    """The first step after which the result is outside its allowance."""
    cause: str | None = None
    replay: str = ""
    still_right: str | None = None
    """What it does get right, such as "every ordinary case passes"."""


@dataclass(frozen=True)
class Verdict:
    """What was shown about one function of one plugin."""

    status: Status
    detail: str = ""
    """Why it is not simply right: the mismatch, the error, or what is missing."""
    failure: Failure | None = None
    cases: int = 0
    error: float | None = None
    """Its largest finite error, as a share of the allowance."""
    lost_digits: int = 0
    """How many digits its way of rounding loses, where it passed the allowance by that alone."""
    steps: int | None = None
    """The most steps that were checked in one call on the problem."""
    missing: bool = False
    """Whether it failed because the plugin does not define the function."""


@dataclass(frozen=True)
class Sample:
    """One round: `seconds` has the time of each call, and each call took `steps` steps."""

    problem: str
    process: int
    round: int
    steps: int
    seconds: list[float]
    waited: float = 0.0
    """How long the process waited for a core during the round."""
    other_threads: float = 0.0
    """The processor seconds of its threads other than the caller's."""

    @property
    def steps_in_all(self) -> int:
        return self.steps * len(self.seconds)


@dataclass(frozen=True)
class Phases:
    """What one process spent outside the steady steps."""

    process: int
    startup: float
    upload: float
    prepare: float
    first_call: float
    """With whatever the first upload and preparation took beyond later ones."""
    download: float
    peak_memory: int | None = None
    peak_device_memory: int | None = None

    @property
    def transfers(self) -> float:
        return self.upload + self.prepare + self.download


@dataclass(frozen=True)
class Agreement:
    """How many of a workload's discrete answers are identical to the baseline's."""

    name: str
    identical: int
    total: int


@dataclass(frozen=True)
class Row:
    """One implementation on one problem. Its first fields sum up the verdicts in `functions`."""

    name: str
    status: Status
    named: bool = False
    """Whether the user asked for it by name."""
    detail: str = ""
    failure: Failure | None = None
    cases: int = 0
    error: float | None = None
    lost_digits: int = 0
    functions: dict[str, Verdict] = field(default_factory=dict)
    probed: bool = True
    """False if the user left the probe cases out."""
    source: str = ""
    """What follows `--impl` to run it again."""
    profile_command: str = ""
    """For a timed plugin of the user's own, the command that profiles it on this problem."""
    limit: str = ""
    """The limit that it declares, where that excluded a case."""
    simulated: str = ""
    """What the simulation left unchecked; empty for a real run."""
    notes: list[str] = field(default_factory=list)
    device: dict[str, str] = field(default_factory=dict)
    difference: float | None = None
    """Its largest difference from the baseline, after the same steps."""
    agreement: Agreement | None = None
    earliest_call: float | None = None
    """The run's very first call into it, which pays for any cold compile."""
    phases: list[Phases] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    stopped_adaptively: bool = False
    """Whether the samples so far decided when timing ended, which its intervals allow for."""

    # The documented names of `agreement`'s counts.
    identical_labels = property(lambda row: row.agreement and row.agreement.identical)
    labels = property(lambda row: row.agreement and row.agreement.total)


@dataclass(frozen=True)
class Machine:
    cpu: str
    cores: int
    memory: int
    system: str
    python: str
    versions: dict[str, str]
    environment: dict[str, str]


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Curve:
    steps: list[int]
    values: list[float]

    losses = property(lambda curve: curve.values)  # Its documented name.


@dataclass(frozen=True)
class Regions:
    """A plane divided into regions: a digit a point, a string a row, the lowest row first."""

    grid: list[str]
    remark: str = ""


@dataclass(frozen=True)
class Pictures:
    """A workload's own pictures of each plugin's results, with the words that go with them."""

    title: str
    curve_name: str = ""
    curves: dict[str, Curve] = field(default_factory=dict)
    regions_name: str = ""
    regions: dict[str, Regions] = field(default_factory=dict)
    extent: list[float] = field(default_factory=list)
    """The plane's left, right, bottom and top."""
    points: list[list[float]] = field(default_factory=list)
    """Points to draw on the plane, as x, y and the digit of a region."""

    boundaries = property(lambda pictures: pictures.regions)  # Its documented name.


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Gate:
    """What `compare` was asked to enforce, and whether it held."""

    threshold: float | None
    at_least: float | None
    passed: bool


@dataclass(frozen=True)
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
    partial: bool = False
    """Whether the run was stopped before its end."""
    gate: Gate | None = None
    format: str = FORMAT
    version: int = VERSION

    @property
    def rows(self) -> list[Row]:
        return [row for comparison in self.comparisons for row in comparison.rows]

    @property
    def exit_status(self) -> int:
        rows = self.rows
        if self.partial or any(row.status.failed for row in rows):
            return 1
        ran = {row.name for row in rows if row.status.agrees}
        asked_for = {row.name for row in rows if row.named or row.name == self.baseline}
        if not ran or not asked_for <= ran:
            return 3
        return 1 if self.gate and not self.gate.passed else 0

    @property
    def ok(self) -> bool:
        return self.exit_status == 0
