"""Runs that the harness makes out of a plugin's shorter calls."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from harness.spec import STATE, Arguments, Loop, Traits
from harness.workloads.network.model import DEFAULT

_STEPS_TAKEN = "harness_steps"


def choose(
    function: str, traits: Traits, named_settings: Mapping[str, Collection[str]]
) -> Loop | None:
    """`steps_per_call` marks a probe of the state, which takes its steps in several calls."""
    batch = traits.get("batch")
    if batch == traits.get("rows"):
        batch = None
    if function == "train" and "train" in named_settings:
        needed = {"batch", STATE} if batch else set()
        if traits.get("optimizer", DEFAULT.optimizer) != "sgd":
            needed.add(STATE)
        if needed.issubset(named_settings["train"]):
            return Loop("train", _train_in_parts) if "steps_per_call" in traits else None
    if function == "train" or "steps_per_call" in traits:
        return Loop("train_step", _step_by_step, batch)
    return None


def _step_by_step(train_step: Callable[..., Any], given: Arguments, state: dict[str, Any]) -> Any:
    params, X, Y, lr, reg, steps = (given[n] for n in ("params", "X", "Y", "lr", "reg", "steps"))
    other, other_state = given.get("other_params"), dict[str, Any]()
    first, batches = state.get(_STEPS_TAKEN, 0), len(X)
    for step in range(first, first + steps):
        params = train_step(state, params, X[step % batches], Y[step % batches], lr, reg)
        if other:
            other = train_step(other_state, other, X[0], Y[0], lr, reg)
    if steps:  # Until its first step, a plugin must find the state empty.
        state[_STEPS_TAKEN] = first + steps
    return params


def _train_in_parts(train: Callable[..., Any], given: Arguments, state: dict[str, Any]) -> Any:
    params, (X,), (Y,), lr, reg = (given[n] for n in ("params", "X", "Y", "lr", "reg"))
    other, other_state = given.get("other_params"), dict[str, Any]()
    steps, length = given["steps"], given["steps_per_call"]
    for done in range(0, steps, length):
        params = train(state, params, X, Y, lr, reg, min(length, steps - done))
        if other:
            other = train(other_state, other, X, Y, lr, reg, 1)
    return params
