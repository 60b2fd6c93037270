"""What a workload declares: its settings, its functions, its reference and its cases."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, Self, TypeAlias

import numpy as np

from harness import noise
from harness.contract import Implementation
from harness.errors import UsageError
from harness.flags import Choice, Count, Flags, Text, flag
from harness.results.records import Pictures
from harness.trees import Floats, Position, Tree, arrays, map_arrays, widened

DTYPES = ("float32", "float64")
ORDINARY = "ordinary values"

Arguments: TypeAlias = dict[str, Any]
"""A call's arguments by name, in the function's order; then any settings but the defaults."""

Traits: TypeAlias = dict[str, Any]
"""The facts about a case that a plugin's `supports` and `prepare` may ask for by name."""

STATE = "state"
"""The setting that is a dict for a plugin's own use, from the first step of a run to the last."""


@dataclass(frozen=True)
class Settings(Flags):
    """What to run. A workload subclasses this, and each `flag` field becomes a flag and a keyword.

    A setting that is `None` keeps the problem's own value.
    """

    function: str | None = flag(
        Text(), "Only this function. [default: all]", None, ("check", "compare", "sweep", "profile")
    )

    def varied(self, name: str, value: Any) -> Self:
        """With one of `Spec.sweep_sizes`, or another setting, changed."""
        return replace(self, **{name: value})


@dataclass(frozen=True)
class ArraySettings(Settings):
    """The settings of a workload on arrays that all have one floating-point type."""

    problem: str | None = flag(Text(), "One of the workload's named problems. [default: the first]")
    rows: int | None = flag(Count(), "Rows of data, or a vector's length.")
    dtype: str | None = flag(Choice(*DTYPES), "[default: check both, and run in float32]")


def _the_result(position: Position) -> str:
    return "the result" + "".join(f"[{key!r}]" for key in position)


@dataclass(frozen=True)
class Function:
    """One function that plugins define, and the roles of its arguments."""

    parameters: tuple[str, ...]
    returns: str = "an array"
    depth: int = 0
    """How many levels of lists, tuples or dicts lie above the arrays in its result."""
    overwrites: tuple[str, ...] = ()
    """The arguments that it may change, of which every call gets fresh copies."""
    prepared: tuple[str, ...] = ()
    """The arguments that pass through a plugin's `prepare`."""
    fed_back: str | None = None
    """The argument that the result replaces, when one call goes on from another."""
    default: Callable[[Any], Callable[..., Any]] | None = None
    """Builds the function from the plugin's module, if the plugin leaves it out."""
    fallback: str | None = None
    """The function that stands in for it, through `default` or a `Loop`, if it is left out."""
    array_name: Callable[[Position], str] = _the_result
    strict: bool = True
    """Whether its result must be new arrays, of the dtype that it was given."""
    settings: tuple[str, ...] = ()
    """Optional keyword arguments. A plugin gets each one that it names, after the parameters."""


@dataclass(frozen=True)
class Loop:
    """One call that the workload makes out of several calls of a plugin's `function`."""

    function: str
    run: Callable[[Callable[..., Any], Arguments, dict[str, Any]], Any]
    """Gets that function, the arguments and the state. The function takes a state first.

    Each `prepared` argument is a list of batches.
    """
    batch: int | None = None
    """The rows in each batch; by default, all. `to_device` and `prepare` get each batch alone."""


@dataclass(frozen=True, eq=False)
class Case:
    """One call of one function."""

    function: str
    arguments: Arguments
    label: str
    flops: float = 0.0
    """Floating-point operations in one step."""
    unusual: str = ""
    """What is unusual about its values, such as "a NaN"; empty for ordinary values."""
    purpose: str = ""
    """For ordinary values, anything else that it tests, such as "many rows"."""
    steps_parameter: str | None = "steps"
    """The argument, if it has one of this name, that says how many steps to take."""
    alternatives: Callable[[], Iterable[tuple[Traits, Callable[[], "Case"]]]] = tuple
    """The same case in other shapes, best first, for a plugin that does not support this one."""
    preceding_call: "Case | None" = None
    """A call to make just before, to tempt the plugin into reusing something from it."""
    next_call: Callable[[Tree], "Case"] | None = None
    """Makes a further case from the plugin's own output, as a loop would."""
    smooth: bool = True
    """False if a tiny change to an input can make the result jump, as at a threshold."""
    memo: dict[Any, Any] = field(default_factory=dict)
    """What has been computed for these arguments, shared between step counts."""

    @property
    def category(self) -> str:
        """A plugin must pass a probe of every category, though a slow one may skip larger ones."""
        return self.unusual or self.purpose or ORDINARY

    @property
    def dtype(self) -> str:
        """Of the first floating-point argument, or else of the first array."""
        found = sorted(arrays(self.arguments), key=lambda array: array.dtype.kind not in "fc")
        return str(found[0].dtype.name) if found else ""

    @property
    def has_steps(self) -> bool:
        return self.steps_parameter in self.arguments

    @property
    def steps(self) -> int:
        return int(self.arguments.get(self.steps_parameter or "", 1))

    @property
    def steps_argument(self) -> Arguments:
        """Such as `{"steps": 20}`; empty for a function that takes no steps."""
        return {self.steps_parameter: self.steps} if self.steps_parameter and self.has_steps else {}

    @property
    def cost(self) -> float:
        """Of one step, in operations or nanoseconds. It orders cases, and forecasts their times."""
        return self.flops

    @property
    def work(self) -> float:
        return self.cost * max(self.steps, 1)

    def with_steps(self, steps: int) -> "Case":
        return replace(self, arguments=self.arguments | dict.fromkeys(self.steps_argument, steps))

    def with_arguments(self, arguments: Arguments) -> "Case":
        """A single call like this one, with some arguments replaced."""
        merged = self.arguments | arguments
        return replace(self, arguments=merged, preceding_call=None, next_call=None, memo={})

    def __str__(self) -> str:
        numbers = [
            f"{name} {value:,}" if isinstance(value, int) else f"{name} {value:.3g}"
            for name, value in self.arguments.items()
            if isinstance(value, int | float)
        ]
        text = ", ".join(filter(None, [self.label, self.dtype, *numbers]))
        return f"{text} ({self.unusual})" if self.unusual else text


@dataclass(frozen=True)
class Expected:
    """The reference's result, and how far each of its elements may be missed."""

    value: Tree
    allowance: Tree
    conclusive: bool = True
    """False if the allowance is so wide that agreeing would prove nothing."""
    alternative: "Callable[[], Expected] | None" = None
    """Works out another answer that is right too, as where a formula has two usual versions."""


@dataclass(frozen=True, eq=False)
class Observation:
    """A plugin's answer to a case. `output` is `None` if it raised, or was ill-formed."""

    case: Case
    expected: Expected
    output: Tree
    right: bool
    error: float = 0.0
    """The largest error, as a share of the allowance; infinite for an unexpected NaN."""
    raised: str = ""
    ill_formed: Tree = None
    """What it returned, if that had the wrong structure: nesting, shapes or dtype."""


@dataclass(frozen=True, eq=False)
class Problem:
    """A case at the user's size. Its data is made on first use, after a check that it fits."""

    name: str
    function: str
    label: str
    settings: Mapping[str, Any]
    """Everything that defines it, as JSON values. Runs are compared only where these are equal."""
    build: Callable[[], Case]
    memory: int = 0
    """Roughly how many bytes one process needs for it."""
    reference_seconds: float = 0.0
    """Roughly what one step costs the reference, which bounds the steps in a timed call."""
    bytes_moved: int | None = None
    """Memory traffic in one call, for a function that is bound by it."""
    steps_for_all_data: int = 1
    """More than one, if each step takes only a part of it."""
    identify: Callable[[Case], Mapping[str, Any]] | None = None
    """Gives further `settings`, which are known only once the data is made."""

    @cached_property
    def case(self) -> Case:
        return self.build()


class Runner(Protocol):
    """Calls a live plugin for a workload's own purposes. It checks structure, not values."""

    def __call__(self, case: Case, like: Tree, resume: bool = False) -> tuple[Tree, float] | None:
        """The result, which is shaped as `like`, and its seconds; `None` if the call failed.

        `resume` goes on from the last call of the same function, with only the steps changed.
        """


class Interface:
    """The part of a workload that a plugin's own process needs."""

    functions: Mapping[str, Function]

    def adapt(self, module: Any, implementation: Implementation) -> Any:
        """The object whose attributes are the plugin's functions, or else a ready `Plugin`."""
        return module

    def traits(self, arguments: Arguments) -> Traits:
        first = arrays(arguments)[0]
        return {"dtype": first.dtype.name, "rows": len(first)}

    def loop(
        self, function: str, traits: Traits, named_settings: Mapping[str, Collection[str]]
    ) -> Loop | None:
        """How to make a call that the plugin's own function cannot make at once.

        `named_settings` has the settings that each of the plugin's functions takes.
        Before there is any data, `traits` has only the settings that the user chose.
        """
        return None

    def conformed(self, case: Case, output: Tree) -> Tree:
        """The output with the reference's structure, if it differs in a way that is allowed."""
        return output

    def accept(self, function: str, arguments: Arguments) -> Arguments:
        """The arguments of a call through `load`, as plugins may assume them, or `UsageError`."""
        dtypes = {array.dtype.name for array in arrays(arguments)}
        if len(dtypes) != 1 or not dtypes <= set(DTYPES):
            raise UsageError(f"{function} takes arrays that are all float32 or all float64.")
        return {name: map_arrays(np.ascontiguousarray, value) for name, value in arguments.items()}


class Spec(Interface, ABC):
    """A workload. Only `functions` and the three abstract methods are required."""

    settings: type[Settings] | None = None
    """Its own settings. Without any, it takes those of the default workload."""
    sweep_sizes: Mapping[str, Sequence[int]] = {"rows": [10**power for power in range(1, 7)]}
    """The default values for `--vary`. The first is varied unless the user names another."""
    baseline = "numpy"

    @abstractmethod
    def reference(self, function: str, *arguments: Any) -> Tree:
        """The right answer, for float64 arguments."""

    @abstractmethod
    def probes(self, rng: np.random.Generator, dtype: str, settings: Any) -> Iterable[Case]:
        """Cases that make every term matter and every shape awkward."""

    @abstractmethod
    def problems(self, settings: Any) -> Sequence[Problem]:
        """What to time, or the problem of `settings.function`. May raise `UsageError`."""

    def implementations(self) -> Sequence[Implementation]:
        """Those that the workload brings itself. They run where the user names none."""
        return ()

    def interface(self) -> Interface | None:
        """What to send a plugin's process, if that cannot import the workload."""
        return None

    def resolved(self, settings: Any) -> Any:
        """With any default filled in that another run might choose differently."""
        return settings

    def before_timing(self) -> None:
        """Stop anything of the workload's own that could use a core."""

    def close(self) -> None:
        """The run is over."""

    def non_default_settings(self, settings: Any) -> Arguments:
        """The values of the functions' `settings` that are not the defaults."""
        return {}

    def redirect(self, function: str, arguments: Arguments) -> tuple[str, Arguments]:
        """The call into a plugin that a call through `load` stands for."""
        return function, arguments

    def all_probes(self, seed: int, settings: Any) -> Iterable[Case]:
        """The probes of each dtype that the settings ask for."""
        for index, dtype in enumerate(DTYPES):
            if getattr(settings, "dtype", None) in (None, dtype):
                yield from self.probes(np.random.default_rng([seed, index]), dtype, settings)

    def expect(self, case: Case) -> Expected:
        def reference(arguments: list[Any]) -> Tree:
            return self.reference(case.function, *arguments)

        arguments = widened(list(case.arguments.values()))
        return Expected(*noise.measure(reference, arguments, case.dtype))

    def exact(self, case: Case) -> Tree:
        """The right answer alone, which costs less than `expect`; `None` if it has none."""
        with np.errstate(all="ignore"):
            return self.reference(case.function, *widened(case.arguments).values())

    def step_by_step_reference(self, case: Case) -> Callable[[Tree], Expected] | None:
        """For a run that rounding makes drift: what each step in turn must make of a value.

        That value is the plugin's own last result, so the drift does not count.
        """
        return None

    def magnified(self, case: Case) -> Case | None:
        """A case in which a term that is tiny here is large, to tell a mistake from rounding."""
        return None

    def require_feasible(self, case: Case, expected: Expected) -> None:
        """Raise `UsageError` if no plugin could solve this problem, given its first step."""
        return None

    def diagnose(self, observations: Sequence[Observation]) -> str | None:
        """The fault that explains one function's wrong observations, if the numbers show one."""
        return None

    def investigate(
        self, observations: Sequence[Observation], observe: Callable[[Case], Observation]
    ) -> str | None:
        """As `diagnose`, for a workload that puts further cases to the plugin."""
        return self.diagnose(observations)

    def between(self, passing: Case, failing: Case) -> Case | None:
        """A case of a size between these two, to find the smallest that fails."""
        return None

    def unproven(self, observations: Sequence[Observation]) -> str | None:
        """Why these right answers to the probes show too little, and how to show more."""
        return None

    def notes(self, observations: Sequence[Observation]) -> Iterable[str]:
        """What to tell the user about a function that passed, such as what was not checked."""
        return ()

    def unrequested_cases(self, function: str) -> Iterable[Case]:
        """Cases that the user did not ask for. A wrong answer to one is a note, not a failure."""
        return ()

    def still_right(self, observations: Sequence[Observation]) -> str | None:
        """A condition under which a wrong function is right, such as "right when reg is 0"."""
        return None

    def discrete_outputs(self, case: Case, output: Tree, run: Runner) -> tuple[str, Floats] | None:
        """The name and the values of discrete answers that follow from a plugin's output.

        The results count how many are identical to the baseline's.
        """
        return None

    def illustrate(
        self, problem: Problem, runners: Mapping[str, Runner], include_data: bool
    ) -> Pictures | None:
        """Data for a report's pictures. The first runner is the baseline."""
        return None
