"""The command line that repeats a run."""

import shlex
from collections.abc import Iterable
from dataclasses import fields

from harness.options import Options, Settings


def command_line(
    verb: str, impls: Iterable[str], options: Options, settings: Settings, *more: str
) -> str:
    words = ["harness", verb]
    for impl in impls:
        words += ["--impl", impl]
    words += more
    for given, defaults in [(options, Options()), (settings, Settings(seed=settings.seed + 1))]:
        for name in (part.name for part in fields(given)):
            value = getattr(given, name)
            if value == getattr(defaults, name) or name in _left_out(verb):
                continue
            if name == "data":
                words += value.flags
            elif isinstance(value, bool):
                words.append(f"--{name}" if value else f"--no-{name}")
            else:
                text = ",".join(map(str, value)) if name == "layers" else str(value)
                words += [f"--{name}", text]
    return shlex.join(words)


def _left_out(verb: str) -> set[str]:
    timing_only = {"precision", "processes", "probes", "budget"}
    return {"pictures"} | (timing_only if verb == "check" else set())
