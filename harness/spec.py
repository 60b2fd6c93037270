"""What a workload supplies: its functions, its reference, its probe cases and its problems."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np

from harness import noise
from harness.errors import UsageError
from harness.options import DTYPES, Options
from harness.results.records import Pictures
from harness.trees import Floats, Position, Tree, arrays, map_arrays, widened

Arguments: TypeAlias = dict[str, Any]
"""A call's arguments by name, in the function's order."""

Traits: TypeAlias = dict[str, Any]
"""The facts about a case that a plugin's `supports` and `prepare` may ask for by name."""


@dataclass(frozen=True)
class Function:
    """One function that plugins define. One with a `steps` parameter is timed per step."""

    parameters: tuple[str, ...]
    returns: str = "an array"
    depth: int = 0
    """How many levels of lists or tuples lie above the arrays in its result."""
    overwrites: tuple[str, ...] = ()
    """The arguments that it may change, of which every call gets fresh copies."""
    prepared: tuple[str, ...] = ()
    """The arguments that pass through a plugin's `prepare`."""
    default: Callable[[Any], Callable[..., Any]] | None = None
    """Builds the function from the plugin's module, if the plugin leaves it out."""
    array_name: Callable[[Position], str] = lambda position: "the result"


@dataclass(frozen=True, eq=False)
class Case:
    """One call of one function."""

    function: str
    arguments: Arguments
    label: str
    flops: float = 0.0
    """Floating-point operations in one step."""
    stress: str = ""
    """What is extreme about it, such as "large logits"; empty for an ordinary case."""
    alternatives: Callable[[], Sequence[tuple[Traits, Callable[[], "Case"]]]] = tuple
    """The same probe in other shapes, best first, for a plugin that does not support this one."""
    prelude: "Case | None" = None
    """A call to make just before, to tempt the plugin into reusing something from it."""
    sequel: Callable[[Tree], "Case"] | None = None
    """Makes the next case from the plugin's own output, as a training loop would."""
    memo: dict[Any, Any] = field(default_factory=dict)
    """What has been computed for these arguments, shared between step counts."""

    @property
    def dtype(self) -> str:
        return str(arrays(list(self.arguments.values()))[0].dtype.name)

    @property
    def steps(self) -> int:
        return int(self.arguments.get("steps", 1))

    @property
    def work(self) -> float:
        return self.flops * max(self.steps, 1)

    def with_steps(self, steps: int) -> "Case":
        if "steps" not in self.arguments:
            return self
        return replace(self, arguments=self.arguments | {"steps": steps})

    def __str__(self) -> str:
        numbers = [
            f"{name} {value:,}" if name == "steps" else f"{name} {value:.3g}"
            for name, value in self.arguments.items()
            if isinstance(value, int | float)
        ]
        stress = f" ({self.stress})" * bool(self.stress)
        return ", ".join([self.label, self.dtype, *numbers]) + stress


@dataclass(frozen=True)
class Expected:
    """The reference's result, and for each of its arrays how far a value may be from it."""

    value: Tree
    allowance: Tree
    decisive: bool = True
    """False where the noise has outgrown the signal, so that agreeing would prove nothing."""


@dataclass(frozen=True, eq=False)
class Observation:
    """What a plugin made of a case. `output` is `None` if it raised or had the wrong form."""

    case: Case
    expected: Expected
    output: Tree
    right: bool
    error: float = 0.0
    """The largest error, as a share of the allowance; infinite for an unexpected NaN."""
    raised: str = ""


@dataclass(frozen=True, eq=False)
class Problem:
    """A case to time. Its data is made on first use, after its size has been approved."""

    name: str
    function: str
    label: str
    settings: Mapping[str, Any]
    """Everything that defines it, as JSON values."""
    build: Callable[[], Case]
    memory: int = 0
    """Roughly how many bytes one process needs for it."""
    reference_seconds: float = 0.0
    """Roughly what one step costs the reference, which bounds the stretches that are timed."""
    bytes_moved: int | None = None
    """Memory traffic in one call, for a function that is bound by it."""

    @cached_property
    def case(self) -> Case:
        return self.build()


class Runner(Protocol):
    """A live plugin, as a workload sees it."""

    def __call__(self, function: str, arguments: Arguments) -> tuple[Tree, float]:
        """The function's result, or `None` if it failed, and the seconds that it took."""


class Spec(ABC):
    """A workload. Only `functions` and the three abstract methods are required."""

    functions: Mapping[str, Function]
    sweep_sizes: Mapping[str, Sequence[int]] = {"rows": [10**power for power in range(1, 7)]}
    """The options that `harness sweep` can vary, with their default values."""

    @abstractmethod
    def reference(self, function: str, *arguments: Any) -> Tree:
        """The right answer, for float64 arguments."""

    @abstractmethod
    def probes(self, rng: np.random.Generator, dtype: str, options: Options) -> Iterable[Case]:
        """Cases that make every term matter and every shape awkward."""

    @abstractmethod
    def problems(self, options: Options) -> Sequence[Problem]:
        """What to time. Raises `UsageError` on options that do not fit."""

    def expect(self, case: Case) -> Expected:
        def reference(*arguments: Any) -> Tree:
            return self.reference(case.function, *arguments)

        arguments = widened(list(case.arguments.values()))
        return Expected(*noise.measure(reference, arguments, case.dtype))

    def traits(self, arguments: Arguments) -> Traits:
        first = arrays(list(arguments.values()))[0]
        return {"dtype": first.dtype.name, "rows": len(first)}

    def accept(self, function: str, arguments: Arguments) -> Arguments:
        """A caller's arguments as plugins may assume them, or `UsageError`."""
        dtypes = {array.dtype.name for array in arrays(list(arguments.values()))}
        if len(dtypes) != 1 or not dtypes <= set(DTYPES):
            raise UsageError(f"{function} takes arrays that are all float32 or all float64.")
        return {name: map_arrays(np.ascontiguousarray, value) for name, value in arguments.items()}

    def diagnose(self, observations: Sequence[Observation]) -> str | None:
        """The fault that explains the wrong observations, if the numbers show one."""
        return None

    def labels(self, case: Case, output: Tree, run: Runner) -> Floats | None:
        """The labels that a plugin gives the rows, given its `output` for `case`."""
        return None

    def illustrate(self, problem: Problem, runners: Mapping[str, Runner]) -> Pictures | None:
        """Data for a report's pictures. The first runner is the baseline."""
        return None
