"""What a run reports while it works."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias


class Stage(StrEnum):
    SIZE = "Size"
    RESUMING = "Resuming"
    CHECKING = "Checking"
    TIMING = "Timing"
    PROFILING = "Profiling"
    DRAWING = "Drawing"
    TRAINING = "Training"


@dataclass(frozen=True)
class Event:
    stage: Stage
    subject: str = ""
    done: int = 0
    total: int = 0

    def __str__(self) -> str:
        text = f"{self.stage} {self.subject}".strip()
        return f"{text} ({self.done:,} of {self.total:,} done)" if self.total > 1 else text


Progress: TypeAlias = Callable[[Event], None]


def ignore(_: object) -> None:
    """A listener that does nothing."""
