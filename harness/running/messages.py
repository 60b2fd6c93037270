"""What a worker sends back."""

from dataclasses import dataclass, field

from harness.results.records import Status
from harness.trees import Tree


@dataclass(frozen=True)
class Foreign:
    """Stands for something in a result that is not an array, such as `None` or a string."""

    description: str


@dataclass
class Opened:
    limit: str
    device: dict[str, str]


@dataclass
class Staged:
    upload: float
    prepare: float


@dataclass
class Ran:
    seconds: list[float] = field(default_factory=list)
    outputs: list[Tree] = field(default_factory=list)
    """Every different output of the calls."""
    download: float = 0.0
    misconduct: str = ""
    """A breach of the contract that the outputs do not show."""


@dataclass
class Usage:
    peak_memory: int
    peak_device_memory: int | None
    threads: int
    children: int


class StoppedError(Exception):
    """A request did not complete. It becomes a row's outcome."""

    def __init__(self, status: Status, detail: str) -> None:
        super().__init__(status, detail)
        self.status, self.detail = status, detail
