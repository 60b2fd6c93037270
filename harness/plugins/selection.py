"""From the words after `--impl` to the implementations that run."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.contract import Implementation
from harness.errors import UsageError
from harness.paths import shown
from harness.plugins import folders
from harness.plugins.registry import discover, missing


@dataclass(frozen=True)
class Entrant:
    implementation: Implementation
    address: str
    """What follows `--impl` to run it again."""
    named: bool = True

    @property
    def name(self) -> str:
        return self.implementation.name


def named(
    words: Sequence[str], workload: str, functions: Sequence[str]
) -> tuple[list[Entrant], dict[str, str]]:
    """Each name, file or folder, and the reason for each file in a folder that is no plugin."""
    found: list[Entrant] = []
    left_out: dict[str, str] = {}
    for word in words:
        if folder := _folder(word, workload):
            plugins, others = folders.sort_out(folder, functions)
            found += [_file(p, p.relative_to(folder).as_posix(), workload) for p in plugins]
            left_out |= {p.relative_to(folder).as_posix(): why for p, why in others.items()}
        else:
            found.append(one(word, workload))
    unique = list({e.implementation.module + e.address: e for e in found}.values())
    uses = Counter(entrant.name for entrant in unique)
    entrants = [
        replace(e, implementation=replace(e.implementation, name=e.address))
        if uses[e.name] > 1
        else e
        for e in unique
    ]
    return entrants, left_out


def one(word: str, workload: str) -> Entrant:
    registry, path = discover(), Path(word).expanduser()
    registered = word in registry.names(workload)
    if _folder(word, workload):
        raise UsageError(f"{word} is a folder, and one name or .py file is needed here.")
    if not registered and Path(f"{path}.py").is_file():
        raise UsageError(f"There is no implementation called {word!r}; did you mean {word}.py?")
    if registered or not (word.endswith(".py") or "/" in word or os.sep in word):
        return Entrant(registry.implementation(word, workload), word)
    if not path.exists():
        raise UsageError(f"There is no file or folder {word}.")
    if path.suffix != ".py":
        raise UsageError(f"{word} is not a .py file.")
    inside = path.resolve().is_relative_to(Path.cwd())
    return _file(path, shown(path.resolve()) if inside else path.name, workload)


def address(word: str, workload: str) -> str:
    return word if word in discover().names(workload) else shown(Path(word).expanduser())


def available(workload: str, simulate: bool = False) -> tuple[list[Entrant], dict[str, str]]:
    """Every registered implementation that is installed, and the reason for each other one."""
    registry = discover()
    entrants, left_out = [], {name: f"broken: {why}" for name, why in registry.broken.items()}
    for name in registry.names(workload):
        try:
            implementation = registry.implementation(name, workload)
        except UsageError as conflict:
            left_out[name] = str(conflict)
            continue
        if not (simulate and implementation.simulation) and (reason := missing(implementation)):
            left_out[name] = reason
        else:
            entrants.append(Entrant(implementation, name, named=False))
    return entrants, left_out


def _folder(word: str, workload: str) -> Path | None:
    """A registered name wins over a folder of that name."""
    path = Path(word).expanduser()
    return path if word and word not in discover().names(workload) and path.is_dir() else None


def _file(path: Path, name: str, workload: str) -> Entrant:
    path = Path(os.path.normpath(path.absolute()))
    return Entrant(Implementation(name, workload, str(path)), shown(path))
