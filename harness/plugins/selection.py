"""From the words after `--impl` to the implementations that run."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.contract import Implementation
from harness.errors import UsageError
from harness.paths import shown
from harness.plugins.registry import discover, missing
from harness.plugins.sources import with_neighbours

MAX_FILES = 2000

_NOT_PLUGINS = re.compile(r"test_.*|.*_test\.py|conftest\.py|setup\.py|__\w+__\.py|\..*")


@dataclass(frozen=True)
class Entrant:
    implementation: Implementation
    address: str
    """What follows `--impl` to run it again."""
    named: bool = True

    @property
    def name(self) -> str:
        return self.implementation.name


def named(words: Sequence[str], workload: str, functions: Iterable[str] = ()) -> list[Entrant]:
    """Each name, file or folder. In a folder, `functions` tells plugins from their helpers."""
    found = [entrant for word in words for entrant in _resolve(word, workload, list(functions))]
    unique = list({e.implementation.module + e.address: e for e in found}.values())
    uses = Counter(entrant.name for entrant in unique)
    return [
        replace(e, implementation=replace(e.implementation, name=e.address))
        if uses[e.name] > 1
        else e
        for e in unique
    ]


def one(word: str, workload: str) -> Entrant:
    if word not in discover().names(workload) and Path(word).expanduser().is_dir():
        raise UsageError(f"{word} is a folder, and one name or .py file is needed here.")
    return _resolve(word, workload, [])[0]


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


def _resolve(word: str, workload: str, functions: list[str]) -> list[Entrant]:
    registry, path = discover(), Path(word).expanduser()
    looks_like_path = word.endswith(".py") or "/" in word or os.sep in word
    if word in registry.names(workload) or not (looks_like_path or (word and path.is_dir())):
        return [Entrant(registry.implementation(word, workload), word)]
    if not path.exists():
        raise UsageError(f"There is no file or folder {word}.")
    if path.is_dir():
        files = _plugins_in(path, functions)
        return [_file(file, file.relative_to(path).as_posix(), workload) for file in files]
    if path.suffix != ".py":
        raise UsageError(f"{word} is not a .py file.")
    inside = path.resolve().is_relative_to(Path.cwd())
    return [_file(path, shown(path.resolve()) if inside else path.name, workload)]


def _file(path: Path, name: str, workload: str) -> Entrant:
    path = Path(os.path.normpath(path.absolute()))
    return Entrant(Implementation(name, workload, str(path)), shown(path))


def _plugins_in(folder: Path, functions: list[str]) -> list[Path]:
    files: list[Path] = []
    for root, folders, names in os.walk(folder):
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__")) and not Path(root, name, "pyvenv.cfg").exists()
        ]
        files += [
            Path(root, n) for n in names if n.endswith(".py") and not _NOT_PLUGINS.fullmatch(n)
        ]
        if len(files) > MAX_FILES:
            raise UsageError(f"{folder} has over {MAX_FILES:,} .py files, which is the limit.")
    if not files:
        raise UsageError(f"{folder} has no .py files to run.")

    def is_whole(file: Path) -> bool:
        source = file.read_bytes()
        return all(re.search(rb"\b%b\b" % name.encode(), source) for name in functions)

    imported = {neighbour for file in files for neighbour in with_neighbours(file)[1:]}
    return sorted(file for file in files if file not in imported or is_whole(file))
