"""A sweep's finished sizes, kept in the user's cache folder until the sweep is complete."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from harness import machine
from harness.checking.plugin import Check
from harness.checking.suite import Suite
from harness.contract import Implementation
from harness.errors import UsageError
from harness.files import write_atomically
from harness.paths import cache_folder, shown
from harness.recording.rows import describe_problem
from harness.results import storage
from harness.results.records import Comparison, Results
from harness.selecting import sources
from harness.selecting.candidates import Candidate

# Compilers and linkers open these where Python cannot see it.
_NATIVE = re.compile(r"\.(c|cc|cpp|cu|cuh|h|hpp|ptx|cubin|so|dylib|dll)")


class SweepCache:
    """Its file is named by a hash of the settings and sources, and lists what else was read."""

    def __init__(self, suite: Suite, candidates: Sequence[Candidate]) -> None:
        files = [
            file for candidate in candidates for file in _known_files(candidate.implementation)
        ]
        files += _known_files(suite.workload.definition) if suite.workload.definition else ()
        files += sources.package_files(__name__) + sources.package_files(suite.workload.module)
        identity = [
            [problem.settings for problem in suite.problems],
            suite.settings.words("sweep"),
            replace(suite.options, seed=0),
            candidates,
            [candidate.implementation.pickled for candidate in candidates],
            sources.digests(files),
            machine.describe_machine(),
        ]
        name = hashlib.sha256(repr(identity).encode()).hexdigest()[:20]
        self._path = cache_folder() / f"sweep-{name}.json"
        self._sources: dict[str, str] = {}
        self._saved: list[Comparison] = []
        with suppress(UsageError, KeyError, TypeError):
            document = storage.read_json(self._path)
            if not sources.changed(document["sources"]):
                self._saved = storage.from_json(document["results"], self._path).comparisons
                self._sources = document["sources"]

    def at(self, suite: Suite, size: int | None, checks: Mapping[str, Check]) -> list[Comparison]:
        """What was saved for a size, unless its data or the plugins that fail have changed."""
        found = [comparison for comparison in self._saved if comparison.size == size]
        if any(problem.identify for problem in suite.problems) and found:
            now = [describe_problem(suite, problem).settings for problem in suite.problems]
            found = found if all(c.problem.settings in now for c in found) else []
        failed = {row.name for c in found for row in c.rows if row.status.failed}
        failing = {
            name
            for name, check in checks.items()
            if any(function.verdict.status.failed for function in check.functions.values())
        }
        return found if failed == failing else []

    def save(self, results: Results, checks: Mapping[str, Check]) -> None:
        for check in checks.values():
            self._sources = check.sources | self._sources
        code = {
            file: digest
            for file, digest in self._sources.items()
            if file.endswith(sources.SUFFIXES)
        }
        if edited := sources.changed(code):
            self.discard()
            raise UsageError(f"{shown(Path(edited[0]))} changed during the sweep; run it again.")
        last = results.comparisons[-1].size or 0
        later = [comparison for comparison in self._saved if (comparison.size or 0) > last]
        whole = replace(results, comparisons=results.comparisons + later)
        # With a read-only home the sweep still runs; it only cannot resume.
        with suppress(OSError, UsageError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            document = {"sources": self._sources, "results": asdict(whole)}
            write_atomically(self._path, json.dumps(document).encode())

    def discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def _known_files(implementation: Implementation) -> Iterator[Path]:
    module = implementation.module
    if not sources.is_file(implementation):
        yield from sources.package_files(module)
        return
    yield from sources.with_neighbours(Path(module))
    yield from sorted(
        file for file in Path(module).parent.iterdir() if _NATIVE.fullmatch(file.suffix)
    )
