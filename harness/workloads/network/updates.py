"""Mistakes in the update rule, found array by array from a step's observed result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product
from typing import TypeAlias

import numpy as np

from harness.prose import listed
from harness.spec import Observation
from harness.trees import Floats, leaves, widened
from harness.workloads.network.functions import parameter_name
from harness.workloads.network.model import model_of
from harness.workloads.network.reference import Network
from harness.workloads.patterns import close


@dataclass(frozen=True)
class Update:
    """One array that a step left wrong."""

    name: str
    old: Floats
    gradient: Floats
    """Of the mean loss, without the penalty."""
    lr: float
    reg: float
    m: int
    classes: int
    got: Floats
    want: Floats
    allowed: Floats

    @property
    def decay(self) -> Floats:
        """The penalty's gradient, for a `reg` of 1."""
        return self.old / self.m * self.name.startswith("W")

    @property
    def penalty(self) -> Floats:
        return self.reg * self.decay

    def fits(self, step: Floats) -> bool:
        return close(self.got, self.old - step, self.want, self.allowed)


Step: TypeAlias = Callable[[Update], Floats]

# Each gives what is subtracted from the old value.
_MISTAKES: list[tuple[str, Step]] = [
    ("it does not update {}", lambda u: 0 * u.old),
    ("the update of {} lacks the penalty term", lambda u: u.lr * u.gradient),
    ("the update of {} lacks the gradient", lambda u: u.lr * u.penalty),
    (
        "the gradient is summed, not averaged, for {}",
        lambda u: u.lr * (u.m * u.gradient + u.penalty),
    ),
    (
        "the gradient is summed, not averaged, for {}",
        lambda u: u.lr * u.m * (u.gradient + u.penalty),
    ),
    (
        "the penalty on {} is not divided by the rows",
        lambda u: u.lr * (u.gradient + u.m * u.penalty),
    ),
    (
        "the penalty on {} is divided by the rows twice",
        lambda u: u.lr * (u.gradient + u.penalty / u.m),
    ),
    (
        "the gradient of {} is divided by the rows twice",
        lambda u: u.lr * (u.gradient / u.m + u.penalty),
    ),
    (
        "the gradient of {} is divided by the rows twice",
        lambda u: u.lr * (u.gradient + u.penalty) / u.m,
    ),
    ("the penalty on {} is not multiplied by lr", lambda u: u.lr * u.gradient + u.penalty),
    (
        "the penalty is applied to the biases ({})",
        lambda u: u.lr * (u.gradient + u.reg * u.old / u.m),
    ),
    (
        "the penalty on {} is L1, not L2",
        lambda u: u.lr * (u.gradient + u.reg * np.sign(u.decay) / u.m),
    ),
    (
        "the gradient of {} is summed over every axis, not only the rows",
        lambda u: u.lr * (u.gradient.sum() + u.penalty),
    ),
    (
        "the gradient of {} is averaged over every axis, not only the rows",
        lambda u: u.lr * (u.gradient.mean() + u.penalty),
    ),
    (
        "the first row of {} lacks the penalty term",
        lambda u: u.lr * (u.gradient + (u.penalty.T * (np.arange(len(u.old)) > 0)).T),
    ),
    ("lr and reg are swapped for {}", lambda u: u.reg * (u.gradient + u.lr * u.decay)),
    (
        "the gradient of {} is averaged over the classes as well as the rows",
        lambda u: u.lr * (u.gradient / u.classes + u.penalty),
    ),
    (
        "the penalty on {} is taken from the already updated weights",
        lambda u: u.lr * (u.gradient * (1 - u.lr * u.reg / u.m) + u.penalty),
    ),
]

# Each is linear in one constant, which is fitted.
_SCALINGS: list[tuple[str, Callable[[Update, float], Floats]]] = [
    ("the step for {} is {scaled}", lambda u, c: c * u.lr * (u.gradient + u.penalty)),
    ("the gradient of {} is {scaled}", lambda u, c: u.lr * (c * u.gradient + u.penalty)),
    ("the penalty on {} is {scaled}", lambda u, c: u.lr * (u.gradient + c * u.penalty)),
    (
        "the penalty on {} is {scaled}, and biases must have none",
        lambda u, c: u.lr * (u.gradient + c * u.reg * u.old / u.m),
    ),
    ("lr is ignored for {}: {value} is used", lambda u, c: c * (u.gradient + u.penalty)),
    ("reg is ignored for {}: {value} is used", lambda u, c: u.lr * (u.gradient + c * u.decay)),
]


_FACTOR_NAMES = {"2": "doubled", "0.5": "halved", "-1": "of the wrong sign"}


def wrong_update(
    wrong: Sequence[Observation], network: Network | None = None, pairs: bool = False
) -> str | None:
    """The first mistake that reproduces every wrong array, or with `pairs` the first two.

    `wrong` are single steps. `network` is a faulty one, whose gradient is taken as given.
    """
    by_case = [list(_wrong_arrays(observation, network)) for observation in wrong]
    if not (by_case := [case for case in by_case if case]):
        return None
    if not pairs:
        return _first_fitting(by_case, _mistakes)
    # The weights and the biases may each have a mistake, or two, of their own.
    causes = []
    for letter in "Wb":
        own = [found for case in by_case if (found := [u for u in case if u.name[0] == letter])]
        if own:
            causes.append(_first_fitting(own, _mistakes) or _first_fitting(own, _pairs))
    return "; and ".join(filter(None, causes)) if all(causes) else None


def _first_fitting(
    by_case: list[list[Update]], mistakes: Callable[[list[Update]], Iterator[tuple[str, Step]]]
) -> str | None:
    updates = [update for case in by_case for update in case]
    for cause, step in mistakes(updates):
        if all(update.fits(step(update)) for update in updates):
            # Name the arrays of the smallest case, which is the one that the user is shown.
            return cause.replace("{}", listed(update.name for update in by_case[0]))
    return None


def _pairs(updates: list[Update]) -> Iterator[tuple[str, Step]]:
    """Two mistakes in different terms, whose errors add."""

    def both(one: Step, other: Step, u: Update) -> Floats:
        return np.asarray(one(u) + other(u) - u.lr * (u.gradient + u.penalty))

    singles = list(_MISTAKES)
    for (cause, scaling), (value, scaled) in product(_SCALINGS[1:3], _FACTOR_NAMES.items()):
        singles.append((cause.replace("{scaled}", scaled), partial(_at, scaling, float(value))))
    for (first, one), (second, other) in combinations(singles, 2):
        yield f"{first}; and {second}", partial(both, one, other)


def _at(scaling: Callable[[Update, float], Floats], constant: float, update: Update) -> Floats:
    return scaling(update, constant)


def _mistakes(updates: list[Update]) -> Iterator[tuple[str, Step]]:
    yield from _MISTAKES
    yield from _divided_by("one less than the rows", lambda m: max(1, m - 1))
    yield from _divided_by("one more than the rows", lambda m: m + 1)
    for block in (2**power for power in range(1, 11)):
        words = f"the rows padded to a multiple of {block}"
        yield from _divided_by(words, lambda m, block=block: -(-m // block) * block)  # type: ignore[misc]
    # One case can be fitted with some constant, whatever the fault.
    if len({(update.lr, update.m) for update in updates}) < 4:
        return
    clearest = max(updates, key=lambda u: float(np.max(np.abs(u.got - u.want) / u.allowed)))
    for cause, scaling in _SCALINGS:
        base, direction = scaling(clearest, 0), scaling(clearest, 1) - scaling(clearest, 0)
        c = float(
            np.vdot(clearest.old - clearest.got - base, direction) / np.vdot(direction, direction)
        )
        value = f"{c:.5g}"
        scaled = _FACTOR_NAMES.get(value, f"{value} times what it should be")
        if np.isfinite(c) and (value != "1" or "{value}" in cause):
            yield cause.format("{}", scaled=scaled, value=value), partial(_at, scaling, c)


def _divided_by(words: str, divisor: Callable[[int], int]) -> Iterator[tuple[str, Step]]:
    cause = f"the gradient of {{}} is divided by {words}"
    yield cause, lambda u: u.lr * (u.gradient * u.m / divisor(u.m) + u.penalty)
    yield cause, lambda u: u.lr * (u.gradient + u.penalty) * u.m / divisor(u.m)


def _wrong_arrays(observation: Observation, network: Network | None) -> Iterator[Update]:
    network = network or Network(model_of(observation.case.arguments))
    params, X, Y, lr, reg, *_ = widened(list(observation.case.arguments.values()))
    trees = [network.gradient_sums(params, X, Y), observation.output]
    trees += [network.descend(params, X, Y, lr, reg), observation.expected.allowance]
    for (at, old), (_, total), (_, got), (_, want), (_, allowed) in zip(
        *map(leaves, [params, *trees]), strict=True
    ):
        if not np.all(np.abs(got - want) <= allowed):
            name, m = parameter_name(at), len(X)
            yield Update(name, old, total / m, lr, reg, m, Y.shape[1], got, want, allowed)
