"""Importing a plugin's module, and telling "cannot run here" from "is broken"."""

import re
import sys
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from harness.calling import pickling
from harness.calling.file_runner import FileRunner
from harness.calling.numba_cache import NumbaCache
from harness.calling.plugin import Plugin
from harness.calling.scope import FreshLoader, Scope
from harness.contract import Implementation
from harness.errors import PluginError, UnavailableError, describe
from harness.paths import is_library
from harness.selecting import sources
from harness.selecting.registry import BUILT_IN, missing
from harness.spec import Function, Interface


class Importer:
    """Imports one plugin. Its functions must be called inside `scope`."""

    def __init__(
        self,
        implementation: Implementation,
        functions: Mapping[str, Function] | None = None,
        also: Collection[str] = (),
    ) -> None:
        """Given the `functions` and the other names that are needed, script code is skipped."""
        self._implementation = implementation
        self.path = Path(implementation.module) if sources.is_file(implementation) else None
        needed = [*also, *re.findall(r"^\w+", implementation.attribute)]
        self._run = FileRunner(Path(implementation.module), functions, needed)
        self.notes = self._run.notes
        self.scope: AbstractContextManager[None] = nullcontext()
        self.files: list[str] = []
        """The user's source files that it has imported so far."""
        self.cache: NumbaCache | None = None
        if self.path or _is_editable(implementation.module):
            self.cache = NumbaCache(
                implementation.name if implementation.pickled else implementation.module
            )
            folders = [self.path.parent, sources.locate(self.path).root] if self.path else []
            search_path = [*map(str, dict.fromkeys(folders)), *implementation.search_path]
            self.scope = self._scope = Scope(search_path, self.cache.depends_on)
            self.files = self._scope.files

    def plugin(self, interface: Interface) -> Plugin:
        module = self.load()
        with self.scope:
            adapted = interface.adapt(module, self._implementation)
            return adapted if isinstance(adapted, Plugin) else Plugin(adapted, interface)

    def stay_in_force(self) -> None:
        """For a process that has no other plugin."""
        self.scope.__enter__()
        if self.cache:
            self.cache.keep_in_force()

    def load(self) -> Any:
        if reason := missing(self._implementation):
            raise UnavailableError(reason)
        if find_spec("numba_cuda"):  # It needs this name to compile, which NumPy 2.5 has removed.
            vars(np).setdefault("row_stack", np.vstack)
        for library in self._implementation.requires:
            try:
                import_module(library)
            except Exception as error:
                raise UnavailableError(f"{library} fails to import: {describe(error)}") from error
        with self.cache.in_force() if self.cache else nullcontext():
            return self._import()

    def clash(self) -> str:
        """A sentence on a neighbour that the file cannot import, since a library has its name."""
        files = sources.with_neighbours(self.path) if self.path else []
        for name in sorted(set().union(*map(sources.imported_names, files))):
            beside = files[0].parent / name
            exists = beside.with_suffix(".py").is_file() or any(beside.glob("*.py"))
            if exists and name != files[0].stem and _is_taken(name):
                return (
                    f"The name {name} clashes: `import {name}` gets the one in Python or in an "
                    "installed package, not the one beside the file. Rename that to use it."
                )
        return ""

    def _import(self) -> Any:
        try:
            if self.path:
                return self._import_file(self.path)
            with self.scope:
                if self._implementation.pickled:
                    return pickling.unpack(self._implementation.pickled)
                return import_module(self._implementation.module)
        except SyntaxError as error:
            if not error.filename:  # Null bytes, which UTF-16 is full of.
                raise PluginError("it is not UTF-8 text; save it as UTF-8") from error
            place = f"{Path(error.filename).name}, line {error.lineno}"
            raise PluginError(f"syntax error in {place}: {error.msg}") from error
        except Exception as error:
            if clash := self.clash():
                raise PluginError(f"{describe(error)}\n{clash}") from error
            if isinstance(error, ModuleNotFoundError):
                where = "not installed, nor beside the file" if self.path else "not installed"
                raise UnavailableError(f"it imports {error.name}, which is {where}") from error
            if self._implementation.gpu:
                raise UnavailableError(f"it fails to import: {describe(error)}") from error
            raise

    def _import_file(self, path: Path) -> ModuleType:
        location = sources.locate(path)
        top = location.name.partition(".")[0]
        # A numpy.py must be able to import NumPy. A package may be a copy of an installed one.
        in_package = location.root != path.parent
        in_use = top in sys.modules and _is_taken(top)
        importable = path.suffix == ".py" and "." not in path.stem
        self._scope.runners[str(path)] = self._run
        real_name = importable and not (in_use if in_package else _is_taken(top))
        if real_name:
            self._scope.preferred[top] = str(location.root)
        self._scope.claim_neighbours()
        with self.scope:
            if real_name:
                return import_module(location.name)
            name = f"_plugin_{path.stem.replace('.', '_')}"
            loader = FreshLoader(name, str(path), self._run)
            spec = spec_from_file_location(name, path, loader=loader)
            assert spec and spec.loader
            self._scope.own(name)
            self._scope.record(str(path))
            module = sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(module)
            return module


def _is_taken(name: str) -> bool:
    """Whether Python, or an installed package, has a top-level module of this name."""
    if name in sys.stdlib_module_names or name == "__main__":
        return True
    if name in sys.modules:
        return is_library(getattr(sys.modules[name], "__file__", None) or "/")
    spec = find_spec(name)
    return bool(spec and spec.origin and is_library(spec.origin))


def _is_editable(module: str) -> bool:
    """Whether a registered plugin lies in the user's own folders."""
    top = module.partition(".")[0]
    # The built-in plugins keep their own caches fresh.
    return top != BUILT_IN and not _is_taken(top)
