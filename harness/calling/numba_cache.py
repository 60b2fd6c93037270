"""A disk cache of Numba's for one plugin, which starts afresh when any of its files changes.

Numba's own notices an edit to a function's file, but not to a helper in another. It also lies in
the user's folder, where entries made under the harness would meet the user's own runs.

Several workers use one plugin's cache at once. So a folder is only ever added to, and a stale one
is left for a new one.
"""

import hashlib
import json
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.paths import cache_folder
from harness.selecting import sources

MANIFEST = "sources.jsonl"
"""A line for each file that the folder's entries may depend on: its path and its digest."""

_VARIABLE = "NUMBA_CACHE_DIR"
_KEEP_STALE_SECONDS = 3600  # A worker may still be using it.


class NumbaCache:
    def __init__(self, plugin: str) -> None:
        chosen = os.environ.get(_VARIABLE)
        base = Path(chosen, "harness") if chosen else cache_folder() / "numba"
        home = base / hashlib.sha256(os.fsencode(plugin)).hexdigest()[:16]
        self._folder = home / secrets.token_hex(8)
        self._digests: dict[str, str] = {}
        self._saved: set[str] = set()
        for folder in sorted(home.glob("*")):
            with suppress(OSError):
                if digests := _digests_if_fresh(folder):
                    self._folder, self._digests, self._saved = folder, digests, set(digests)
                    break
                if time.time() - folder.stat().st_mtime > _KEEP_STALE_SECONDS:
                    shutil.rmtree(folder)

    def depends_on(self, file: str) -> None:
        if file not in self._digests:
            self._digests |= sources.digests([file])
            self._save()

    def _save(self) -> None:
        # Only a plugin that uses Numba leaves anything on disk.
        if "numba" in sys.modules and (new := self._digests.keys() - self._saved):
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                with (self._folder / MANIFEST).open("a") as manifest:
                    manifest.writelines(json.dumps([f, self._digests[f]]) + "\n" for f in new)
                self._saved |= new

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Functions that are decorated meanwhile use this cache."""
        before = os.environ.get(_VARIABLE)
        _set_folder(str(self._folder))
        try:
            yield
        finally:
            self._save()
            _set_folder(before)

    def keep_in_force(self) -> None:
        _set_folder(str(self._folder))


def _digests_if_fresh(folder: Path) -> dict[str, str] | None:
    try:
        lines = (folder / MANIFEST).read_bytes().splitlines()
        recorded = {(file, digest) for file, digest in map(json.loads, lines)}
    except (FileNotFoundError, ValueError):
        return None
    now = sources.digests(file for file, _ in recorded)
    # A full disk leaves empty files, on which Numba would raise for ever.
    whole = all(file.stat().st_size for file in folder.rglob("*.nb?"))
    return now if whole and recorded == set(now.items()) else None


def _set_folder(folder: str | None) -> None:
    if folder is None:
        os.environ.pop(_VARIABLE, None)
    else:
        os.environ[_VARIABLE] = folder
    if config := sys.modules.get("numba.core.config"):
        config.reload_config()
