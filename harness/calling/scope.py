"""A plugin's own imports, kept apart from those of the process and of other plugins.

While a scope is entered, its file has its real module name, its package and its neighbours, as if
Python had been started beside it. Outside it, `sys.modules` and `sys.path` are as they were.
"""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from harness.paths import is_library

_lock = threading.RLock()
_entered: list["Scope"] = []
"""Calls may nest, or overlap in threads. The scope that was entered last is the one in force."""


class Scope:
    def __init__(self, folders: Sequence[str], on_import: Callable[[str], None]) -> None:
        """`on_import` gets the path of each of the user's source files, before it runs."""
        self._folders, self._on_import = list(folders), on_import
        self._path: list[str] = []
        self._modules: dict[str, ModuleType] = {}
        self._own_names: set[str] = set()
        self._hidden: dict[str, ModuleType] = {}
        self._outer_path: list[str] = []
        self.preferred: dict[str, str] = {}
        """Top-level names that come from these folders, even if a library has them too."""
        self.files: list[str] = []
        self.runners: dict[str, Callable[[ModuleType], None]] = {}
        """What fills the module of each of these files, in place of running all of it."""

    def __enter__(self) -> None:
        with _lock:
            self._switch(lambda: _entered.append(self))

    def __exit__(self, *_: object) -> None:
        with _lock:
            if self in _entered:
                self._switch(lambda: _entered.remove(self))

    def claim_neighbours(self) -> None:
        """Hide the caller's own modules that have the names of this scope's files."""
        for name, module in list(sys.modules.items()):
            top, file = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__")
            users = isinstance(file, str) and top != "__main__" and not is_library(file)
            if users and (top in self.preferred or self._neighbour(top)):
                self._own_names.add(name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Finds modules for the import system. An installed library wins over a neighbour."""
        others = (finder for finder in sys.meta_path if not isinstance(finder, Scope))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if name in self.preferred:
            spec = PathFinder.find_spec(name, [self.preferred[name]]) or spec
        elif path is None and not (spec and _is_installed(spec)):
            spec = self._neighbour(name) or spec
        if spec is None or _is_installed(spec):
            return spec
        places = [spec.origin] if spec.origin else list(spec.submodule_search_locations or ())
        added = [entry for entry in sys.path if entry not in self._outer_path]
        folders = [Path(folder).absolute() for folder in [*self._folders, *added]]
        if any(Path(place).is_relative_to(folder) for place in places for folder in folders):
            self._own_names.add(name)
        if spec.origin and spec.has_location:
            self.record(spec.origin)
            if type(spec.loader) is SourceFileLoader:
                spec.loader = FreshLoader(name, spec.origin, self.runners.get(spec.origin))
        return spec

    def record(self, file: str) -> None:
        self.files.append(os.path.normpath(file))
        self._on_import(self.files[-1])

    def own(self, name: str) -> None:
        self._own_names.add(name)

    def _neighbour(self, name: str) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, self._folders)
        return spec if spec and spec.origin else None

    def _switch(self, change: Callable[[], None]) -> None:
        before = _entered[-1] if _entered else None
        change()
        after = _entered[-1] if _entered else None
        if before is not after:
            if before:
                before._remove()
            if after:
                after._install()

    def _install(self) -> None:
        self._hidden = {n: sys.modules.pop(n) for n in self._own_names if n in sys.modules}
        sys.modules.update(self._modules)
        self._outer_path = list(sys.path)
        # On the path too, for child processes. They come last, so that they shadow no library.
        sys.path[:] = dict.fromkeys([*self._path, *sys.path, *self._folders])
        sys.meta_path.insert(0, self)

    def _remove(self) -> None:
        sys.meta_path.remove(self)
        known = {*self._outer_path, *self._folders}
        self._path = [entry for entry in sys.path if entry not in known]
        sys.path[:] = self._outer_path
        self._modules = {n: sys.modules.pop(n) for n in self._own_names if n in sys.modules}
        sys.modules.update(self._hidden)


class FreshLoader(SourceFileLoader):
    """Neither reads nor writes bytecode, which goes stale when a file is edited within a second."""

    def __init__(self, name: str, path: str, run: Callable[[ModuleType], None] | None) -> None:
        super().__init__(name, path)
        self._run = run

    def exec_module(self, module: ModuleType) -> None:
        (self._run or super().exec_module)(module)

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def _is_installed(spec: ModuleSpec) -> bool:
    if not spec.has_location:
        return bool(spec.origin) or any(map(is_library, spec.submodule_search_locations or ()))
    return is_library(spec.origin or "")


if hasattr(os, "register_at_fork"):  # Windows cannot fork.
    os.register_at_fork(
        before=_lock.acquire,
        after_in_parent=_lock.release,
        after_in_child=_lock._at_fork_reinit,  # type: ignore[attr-defined]
    )
