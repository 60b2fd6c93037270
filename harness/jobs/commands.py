"""The command line that repeats a run."""

import shlex
from collections.abc import Iterable

from harness.options import Options, Settings


def command_line(
    verb: str, impls: Iterable[str], options: Options, settings: Settings, *more: str
) -> str:
    words = ["harness", verb]
    for impl in impls:
        words += ["--impl", impl]
    words += more
    defaults = vars(Options()) | vars(Settings()) | {"seed": None}
    for name, value in (vars(options) | vars(settings)).items():
        if value == defaults[name] or name in _left_out(verb):
            continue
        if name == "data":
            words += value.flags
        elif isinstance(value, bool):
            words.append(f"--{name}" if value else f"--no-{name}")
        elif name == "precision":
            words += ["--precision", f"{value * 100:g}%"]
        else:
            words += [f"--{name}", ",".join(map(str, value)) if name == "layers" else str(value)]
    return shlex.join(words)


def _left_out(verb: str) -> set[str]:
    timing_only = {"precision", "processes", "probes", "budget"}
    return {"pictures"} | (timing_only if verb == "check" else set())
