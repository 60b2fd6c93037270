"""A sweep's finished sizes, kept in the user's cache folder until the sweep is complete."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness import machine
from harness.checking.exam import Exam
from harness.errors import UsageError
from harness.plugins.selection import Entrant
from harness.plugins.sources import fingerprint, package_fingerprint
from harness.results import storage
from harness.results.records import Comparison, Results


class Journal:
    """Named by everything that the results depend on, so that any change starts a new one."""

    def __init__(self, exam: Exam, entrants: Sequence[Entrant], *more: object) -> None:
        data = exam.options.data
        identity = [
            replace(exam.options, data=None),
            replace(exam.settings, seed=0),
            [(entrant, fingerprint(entrant.implementation)) for entrant in entrants],
            [package_fingerprint(module) for module in (__name__, exam.workload.module)],
            machine.describe_machine(),
            more,
        ]
        digest = hashlib.sha256(repr(identity).encode())
        for array in (data.features, data.labels) if data else ():
            digest.update(array.tobytes())
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self._path = cache / "harness" / f"sweep-{digest.hexdigest()[:20]}.json"

    def read(self) -> list[Comparison]:
        try:
            return storage.read(self._path).comparisons
        except UsageError:
            return []

    def write(self, results: Results) -> None:
        # With a read-only home the sweep still runs; it only cannot resume.
        with suppress(OSError, UsageError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            storage.save(results, self._path)

    def discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()
