"""From the words after `--impl` to the implementations that run."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.contract import Implementation
from harness.errors import UsageError
from harness.paths import expanded, shown
from harness.selecting import folders
from harness.selecting.registry import discover, missing
from harness.selecting.sources import SUFFIXES


@dataclass(frozen=True)
class Candidate:
    """An implementation that takes part in a run."""

    implementation: Implementation
    source: str
    """What follows `--impl` to run it again."""
    named: bool = True
    """Whether the user asked for it, by its name, its file or its folder."""
    baseline: bool = False
    repository: Path | None = None
    """For a copy from a git revision, the checkout whose present files it must not use."""

    @property
    def name(self) -> str:
        return self.implementation.name

    def renamed(self, name: str) -> "Candidate":
        return replace(self, implementation=replace(self.implementation, name=name))


@dataclass(frozen=True)
class Selection:
    candidates: list[Candidate]
    """The baseline comes first, if there is one."""
    left_out: dict[str, str]
    """The reason for each implementation or file that does not run."""
    words: list[str]
    """What the user named, as a command would repeat it."""

    @property
    def baseline(self) -> Candidate | None:
        return self.candidates[0] if self.candidates[0].baseline else None


def select(
    words: Sequence[str],
    workload: str,
    required: Sequence[str],
    baseline: Candidate | None = None,
    simulate: bool = False,
) -> Selection:
    """The named plugins, or else every installed one. A plugin defines the `required` functions."""
    found, left_out = _named(words, workload, required) if words else _installed(workload, simulate)
    if baseline:
        found.insert(0, replace(baseline, baseline=True))
    unique: dict[tuple[str, str], Candidate] = {}
    for candidate in found:
        unique.setdefault((candidate.implementation.module, candidate.source), candidate)
    if not unique:
        raise UsageError(f"No implementation of {workload} is installed; name one with --impl.")
    uses = Counter(candidate.name for candidate in unique.values())
    candidates = [c.renamed(c.source) if uses[c.name] > 1 else c for c in unique.values()]
    names = discover().names(workload)
    return Selection(candidates, left_out, [w if w in names else shown(expanded(w)) for w in words])


def one(word: str, workload: str) -> Candidate:
    """The candidate for a registered name or a file."""
    registry, path = discover(), expanded(word)
    registered = word in registry.names(workload)
    if _folder(word, workload):
        raise UsageError(f"{word} is a folder, and one name or .py file is needed here.")
    if not registered and Path(f"{path}.py").is_file():
        raise UsageError(f"There is no implementation called {word!r}; did you mean {word}.py?")
    if registered or not (word.endswith(SUFFIXES) or "/" in word or os.sep in word):
        return Candidate(registry.implementation(word, workload), word)
    if not path.exists():
        raise UsageError(f"There is no file or folder {word}.")
    if path.suffix not in SUFFIXES:
        raise UsageError(f"{word} is not a .py file or a notebook.")
    inside = path.resolve().is_relative_to(Path.cwd())
    return _file(path, shown(path.resolve()) if inside else path.name, workload)


def _named(
    words: Sequence[str], workload: str, required: Sequence[str]
) -> tuple[list[Candidate], dict[str, str]]:
    found: list[Candidate] = []
    left_out: dict[str, str] = {}
    for word in words:
        if folder := _folder(word, workload):
            plugins, others = folders.find_plugins(folder, required)
            found += [_file(p, p.relative_to(folder).as_posix(), workload) for p in plugins]
            left_out |= {p.relative_to(folder).as_posix(): why for p, why in others.items()}
        else:
            found.append(one(word, workload))
    return found, left_out


def _installed(workload: str, simulate: bool) -> tuple[list[Candidate], dict[str, str]]:
    registry = discover()
    found, left_out = [], {name: f"broken: {why}" for name, why in registry.broken.items()}
    for name in registry.names(workload):
        try:
            implementation = registry.implementation(name, workload)
        except UsageError as conflict:
            left_out[name] = str(conflict)
            continue
        if not (simulate and implementation.simulation) and (reason := missing(implementation)):
            left_out[name] = reason
        else:
            found.append(Candidate(implementation, name, named=False))
    return found, left_out


def _folder(word: str, workload: str) -> Path | None:
    """A registered name wins over a folder of that name."""
    path = expanded(word)
    return path if word and word not in discover().names(workload) and path.is_dir() else None


def _file(path: Path, name: str, workload: str) -> Candidate:
    path = Path(os.path.normpath(path.absolute()))
    return Candidate(Implementation(name, workload, str(path)), shown(path))
