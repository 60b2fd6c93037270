"""From the values of `--impl` to the implementations that run."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from harness.contract import Implementation, Workload
from harness.errors import UsageError, unknown
from harness.paths import expanded, shown
from harness.selecting import folders
from harness.selecting.registry import discover, missing
from harness.selecting.sources import SUFFIXES

_WITH_ATTRIBUTE = re.compile(r"(.+):([^\W\d][\w.]*(?:\[[^]]+\])*)")


@dataclass(frozen=True)
class Candidate:
    """An implementation that takes part in a run."""

    implementation: Implementation
    source: str
    """What follows `--impl` to run it again."""
    requested: bool = True
    """Whether the user asked for it, by its name, its file or its folder."""
    baseline: bool = False
    repository: Path | None = None
    """For a copy from a git revision, the checkout whose present files it must not use."""
    is_reference: bool = False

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
    impls: list[str]
    """The values of `--impl`, as a command would repeat them; none if the user gave none."""

    @property
    def baseline(self) -> Candidate | None:
        return self.candidates[0] if self.candidates[0].baseline else None

    def lone_plugin_that_may_not_run(self) -> Candidate | None:
        """The only one beside the baseline, if it needs a GPU or a library that is missing."""
        if not (self.baseline and self.impls and len(self.candidates) == 2):
            return None
        plugin = self.candidates[1]
        return plugin if plugin.implementation.gpu or missing(plugin.implementation) else None


def one(impl: str, workload: str) -> Candidate:
    """The candidate for a registered name or a file."""
    return Catalogue(discover().workload(workload)).one(impl)


@dataclass(frozen=True)
class Catalogue:
    """Everything that `--impl` can name, for one workload."""

    workload: Workload
    own: Sequence[Implementation] = ()
    """What a user's workload brings itself: its reference, and then its candidates."""
    objects: Sequence[Implementation] = ()
    """What a caller passed from Python."""

    def select(
        self,
        impls: Sequence[str],
        required: Sequence[str],
        baseline: Candidate | None = None,
        simulate: bool = False,
    ) -> Selection:
        """The named plugins, or else every one there is. Each defines the `required` functions."""
        found, left_out = self._named(impls, required) if impls else self._every(simulate)
        if baseline:
            found.insert(0, replace(baseline, baseline=True))
        unique: dict[tuple[str, str], Candidate] = {}
        for candidate in found:
            unique.setdefault((candidate.implementation.module, candidate.source), candidate)
        if not unique:
            raise UsageError(
                f"No implementation of {self.workload.name} is installed; name one with --impl."
            )
        uses = Counter(candidate.name for candidate in unique.values())
        candidates = [c.renamed(c.source) if uses[c.name] > 1 else c for c in unique.values()]
        repeated = [impl if self._is_name(impl) else shown(expanded(impl)) for impl in impls]
        return Selection(candidates, left_out, repeated)

    def one(self, impl: str) -> Candidate:
        """The candidate for a name, a file, or a function in a file or a module."""
        if given := [record for record in self.objects if record.name == impl]:
            return Candidate(given[0], impl)
        if own := [r for r in self.own if impl in (r.name, r.attribute)]:
            return self._own(own[0])
        if self._folder(impl):
            raise UsageError(f"{impl} is a folder, and one name or .py file is needed here.")
        if self._is_name(impl):
            return Candidate(discover().implementation(impl, self.workload.name), impl)
        path = expanded(impl)
        if not path.exists() and (match := _WITH_ATTRIBUTE.fullmatch(impl)):
            return self._function_in(*match.groups())
        if Path(f"{path}.py").is_file():
            raise UsageError(f"There is no implementation called {impl!r}; did you mean {impl}.py?")
        if not (impl.endswith(SUFFIXES) or "/" in impl or os.sep in impl):
            if self.own:
                names = [*(record.name for record in self.own), "FILE.py", "MODULE:FUNCTION"]
                raise unknown("implementation", impl, names)
            return Candidate(discover().implementation(impl, self.workload.name), impl)
        if not path.exists():
            raise UsageError(f"There is no file or folder {impl}.")
        if path.suffix not in SUFFIXES:
            raise UsageError(f"{impl} is not a .py file or a notebook.")
        inside = path.resolve().is_relative_to(Path.cwd())
        return self._file(path, shown(path.resolve()) if inside else path.name)

    def _is_name(self, impl: str) -> bool:
        given = (record.name for record in [*self.objects, *self.own])
        return impl in given or impl in discover().names(self.workload.name)

    def _own(self, record: Implementation) -> Candidate:
        file = "" if record.pickled else self.workload.name
        source = f"{file}:{record.attribute}" if file else record.attribute
        return Candidate(record, source, is_reference=record is self.own[0])

    def _function_in(self, place: str, attribute: str) -> Candidate:
        if not self.workload.definition:
            raise UsageError(
                f"{place}:{attribute} names one function, which goes with --workload FILE.py."
            )
        parts = Path(*place.split("."))
        files = [place] if place.endswith(SUFFIXES) else [f"{parts}.py", f"{parts}/__init__.py"]
        if file := next((f for f in files if f == place or Path(f).is_file()), None):
            found = self.one(file)
            name, source = (found.name, found.source) if file == place else (place, place)
            record = replace(found.implementation, name=f"{name}:{attribute}", attribute=attribute)
            return Candidate(record, f"{source}:{attribute}")
        if not (all(map(str.isidentifier, place.split("."))) and find_spec(parts.parts[0])):
            raise UsageError(f"There is no file or installed module {place}.")
        impl = f"{place}:{attribute}"
        return Candidate(Implementation(impl, self.workload.name, place, attribute=attribute), impl)

    def _named(
        self, impls: Sequence[str], required: Sequence[str]
    ) -> tuple[list[Candidate], dict[str, str]]:
        found: list[Candidate] = []
        left_out: dict[str, str] = {}
        for impl in impls:
            if folder := self._folder(impl):
                plugins, others = folders.find_plugins(folder, required)
                if definition := self.workload.definition:
                    others |= {p: "the workload" for p in plugins if _is_file_of(definition, p)}
                    if not (plugins := [path for path in plugins if path not in others]):
                        raise UsageError(f"{folder} has no .py files to run, but the workload.")
                found += [self._file(p, p.relative_to(folder).as_posix()) for p in plugins]
                left_out |= {p.relative_to(folder).as_posix(): why for p, why in others.items()}
            else:
                found.append(self.one(impl))
        return found, left_out

    def _every(self, simulate: bool) -> tuple[list[Candidate], dict[str, str]]:
        if self.own and len(self.own) == 1:
            raise UsageError(
                "Pass the functions to hold against the reference, as the first argument."
                if self.own[0].pickled
                else f"{self.workload.name} has no `candidates`; list some, or use --impl."
            )
        if self.own:
            return list(map(self._own, self.own[1:])), {}
        registry, workload = discover(), self.workload.name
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
                found.append(Candidate(implementation, name, requested=False))
        return found, left_out

    def _folder(self, impl: str) -> Path | None:
        """A registered name wins over a folder of that name."""
        path = expanded(impl)
        return path if impl and not self._is_name(impl) and path.is_dir() else None

    def _file(self, path: Path, name: str) -> Candidate:
        path = Path(os.path.normpath(path.absolute()))
        return Candidate(Implementation(name, self.workload.name, str(path)), shown(path))


def _is_file_of(definition: Implementation, path: Path) -> bool:
    return not definition.pickled and path.samefile(definition.module)
