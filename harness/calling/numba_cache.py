"""A disk cache of Numba's for one plugin, which is emptied when any of its files changes.

Numba's own notices an edit to a function's file, but not to a helper in another. It also lies in
the user's folder, where entries made under the harness would meet the user's own runs.
"""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.paths import cache_folder
from harness.selecting import sources

_VARIABLE = "NUMBA_CACHE_DIR"


class NumbaCache:
    def __init__(self, module: str) -> None:
        chosen = os.environ.get(_VARIABLE)
        base = Path(chosen, "harness") if chosen else cache_folder() / "numba"
        self._folder = base / hashlib.sha256(os.fsencode(module)).hexdigest()[:16]
        self._manifest = self._folder / "sources.json"
        self._digests: dict[str, str] = {}
        with suppress(OSError, ValueError):
            self._digests = json.loads(self._manifest.read_bytes())
        # A full disk leaves empty files, on which Numba would raise for ever.
        emptied = any(not file.stat().st_size for file in self._folder.rglob("*.nb?"))
        if emptied or not self._digests or sources.changed(self._digests):
            shutil.rmtree(self._folder, ignore_errors=True)
            self._digests = {}

    def depends_on(self, file: str) -> None:
        if file not in self._digests:
            self._digests |= sources.digests([file])
            # Only a plugin that uses Numba leaves anything on disk.
            if "numba" in sys.modules:
                self.save()

    def save(self) -> None:
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            self._manifest.write_text(json.dumps(self._digests))

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Functions that are decorated meanwhile use this cache."""
        before = os.environ.get(_VARIABLE)
        _set_folder(str(self._folder))
        try:
            yield
        finally:
            if "numba" in sys.modules:
                self.save()
            _set_folder(before)

    def keep_in_force(self) -> None:
        _set_folder(str(self._folder))


def _set_folder(folder: str | None) -> None:
    if folder is None:
        os.environ.pop(_VARIABLE, None)
    else:
        os.environ[_VARIABLE] = folder
    if config := sys.modules.get("numba.core.config"):
        config.reload_config()
