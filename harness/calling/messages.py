"""What a `Session` is asked, and what it answers. All of it can cross to another process."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.errors import PluginError
from harness.results.records import Status
from harness.spec import Arguments
from harness.trees import Tree


@dataclass(frozen=True)
class NotAnArray:
    """Stands for something in a result that cannot be compared, such as a generator."""

    description: str


@dataclass(frozen=True)
class Opened:
    limit: str
    device: dict[str, str]
    defined: Mapping[str, tuple[str, ...]]
    """The functions that are the plugin's own, each with the settings that it names."""
    flaws: dict[str, PluginError]
    """What is the matter with each function that cannot be called."""
    clash: str
    """A warning, if an installed library shadows a module beside the plugin's file."""
    notes: tuple[str, ...] = ()
    """What of its file was not run."""


@dataclass(frozen=True)
class Transfers:
    """Seconds. Each is 0 for a plugin that has no such step."""

    upload: float = 0.0
    prepare: float = 0.0


@dataclass(frozen=True)
class Request:
    """How to call what is staged in a slot."""

    replacing: Arguments = field(default_factory=dict)
    """Arguments to use in place of the staged ones."""
    seconds: float = 0.0
    """Call it again and again until this much has been timed."""
    audit: bool = True
    """Whether to look for changed arguments and reused buffers too."""
    resume: bool = False
    """Whether to go on from the slot's last result, and with its state."""
    reuse_result: bool = False
    """Whether to write the input into the arrays that the plugin last returned, and pass those."""
    provoke_races: bool = False


@dataclass(frozen=True)
class Reply:
    seconds: list[float]
    """Of each call."""
    outputs: list[Tree]
    """Every different output of the calls."""
    download: float = 0.0
    violation: str = ""
    """A breach of the contract that the outputs do not show."""
    waited: float = 0.0
    """The longest that any thread waited for a core."""
    other_threads: float = 0.0
    """The processor seconds used by threads other than the caller's."""
    own_thread: float = 0.0


@dataclass(frozen=True)
class Usage:
    peak_memory: int | None
    peak_device_memory: int | None
    threads: int
    children: int
    jax_in_float32: bool
    """Whether JAX is loaded with float64 turned off, as it is by default."""


class StoppedError(Exception):
    """A request did not complete. It becomes a verdict."""

    def __init__(self, status: Status, detail: str) -> None:
        super().__init__(status, detail)
        self.status, self.detail = status, detail
