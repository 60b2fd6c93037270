"""From a command's keywords to the suite that it runs."""

import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import fields, make_dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any

from harness.checking.suite import Suite
from harness.contract import Implementation, Workload
from harness.errors import UsageError, unknown
from harness.flags import Count, Flags, flag, flag_name
from harness.objects import DEFINITION, Objects, workload_of
from harness.options import DEFAULT_WORKLOAD, DEFAULTS_BY_COMMAND, Options
from harness.prose import listed
from harness.selecting.registry import discover, find_workload, load_spec
from harness.selecting.sizes import undeclared_axes
from harness.spec import Settings
from harness.workloads.function.settings import FunctionSettings


def settings_type(workload: Workload) -> type[Settings]:
    return FunctionSettings if workload.definition else _registered_settings(workload)


@cache
def _registered_settings(workload: Workload) -> type[Settings]:
    spec = load_spec(workload)
    declared = spec.settings or load_spec(discover().workload(DEFAULT_WORKLOAD)).settings
    assert declared
    if axes := undeclared_axes(spec, declared):
        more = [(name, int, flag(Count(), f"A size of {workload.name}.")) for name in axes]
        return make_dataclass(declared.__name__, more, bases=(declared,), frozen=True)
    return declared


def every_flag(command: str) -> dict[str, str]:
    """The help for each keyword of a command, on a user's function or the default workload."""
    usual = settings_type(discover().workload(DEFAULT_WORKLOAD))
    kinds: list[type[Flags]] = [FunctionSettings, usual, Options]
    return {name: declared.help for kind in kinds for name, declared, _ in kind.flags(command)}


def prepare(
    command: str, impls: Any, workload: str | os.PathLike[str], keywords: Mapping[str, Any]
) -> tuple[Suite, list[str]]:
    """The suite for a call from Python, and the name or path of each of `impls` in it."""
    given = {name: value for name, value in keywords.items() if value is not None}
    definition = {name: given.pop(name) for name in DEFINITION if name in given}
    objects = Objects(definition.get("reference"))
    names = objects.names(impls)
    if "baseline" in given:
        given["baseline"] = objects.name(given["baseline"])
    if not isinstance(workload, str | os.PathLike):
        raise UsageError("workload is a name or a file; pass a function as reference=.")
    if definition and workload != DEFAULT_WORKLOAD:
        raise UsageError("Pass either a workload, or reference= and inputs=.")
    if not definition and workload == DEFAULT_WORKLOAD and objects.has_functions:
        raise UsageError("To check a function, pass reference= and inputs= too.")
    record = workload_of(definition) if definition else os.fspath(workload)
    return make_suite(command, record, given, objects.records), names


def make_suite(
    command: str,
    workload: str | Workload,
    keywords: Mapping[str, Any],
    objects: Sequence[Implementation] = (),
) -> Suite:
    """`keywords` are the workload's settings and the options. One that is `None` is not given."""
    record = find_workload(workload) if isinstance(workload, str) else workload
    settings = settings_type(record)
    given = {name: value for name, value in keywords.items() if value is not None}
    own = {name: given.pop(name) for name, _, _ in settings.flags() if name in given}
    if strangers := given.keys() - {part.name for part in fields(Options)}:
        raise unknown_option(min(strangers), command, record)
    taken = {"pictures", *(name for name, _, _ in Options.flags(command))}
    for name in sorted(given.keys() - taken):
        # These would change what the answer means. The others are harmless where they are unused.
        if (
            name in ("simulate", "threshold", "at_least", "against", "sizes", "vary")
            and given[name]
        ):
            raise unknown_option(name, command, record)
        del given[name]
    given.setdefault("seed", secrets.randbelow(10**6))
    options = Options(**DEFAULTS_BY_COMMAND.get(command, {}) | given)
    return Suite(record, settings(**own), options, objects)


def unknown_option(name: str, command: str, workload: Workload) -> UsageError:
    settings = [known for known, _, _ in settings_type(workload).flags(command)]
    known = ["impl", "workload", *settings, *(known for known, _, _ in Options.flags(command))]
    if hasattr(Options, name) or hasattr(Settings, name):
        return UsageError(f"{flag_name(name)} is not an option of {command}.")
    if get_close_matches(name, known, n=1, cutoff=0.75):
        return unknown("option", name, known)
    taken = listed(map(flag_name, settings), most=20)
    return UsageError(f"{flag_name(name)} means nothing for {workload.name}, which takes {taken}.")
