"""Importing a plugin's module, and telling "cannot run here" from "is broken"."""

import hashlib
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from harness.contract import Implementation
from harness.errors import PluginError, UnavailableError, describe
from harness.plugins.registry import missing
from harness.plugins.sources import is_file, with_neighbours

_folders: list[str] = []
_neighbours: set[str] = set()


def import_plugin(implementation: Implementation) -> ModuleType:
    if reason := missing(implementation):
        raise UnavailableError(reason)
    for library in implementation.requires:
        try:
            import_module(library)
        except Exception as error:
            raise UnavailableError(f"{library} fails to import: {describe(error)}") from error
    try:
        if is_file(implementation):
            module = _import_file(Path(implementation.module))
        else:
            module = import_module(implementation.module)
    except SyntaxError as error:
        if not error.filename:  # Null bytes, which UTF-16 is full of.
            raise PluginError("it is not UTF-8 text; save it as UTF-8") from error
        place = f"{Path(error.filename).name}, line {error.lineno}"
        raise PluginError(f"syntax error in {place}: {error.msg}") from error
    except ModuleNotFoundError as error:
        where = ", nor beside the file" * is_file(implementation)
        raise UnavailableError(f"it imports {error.name}, which is not installed{where}") from error
    except Exception as error:
        if implementation.gpu:
            raise UnavailableError(f"it fails to import: {describe(error)}") from error
        raise
    try:
        getattr(module, "probe", lambda: None)()
    except Exception as error:
        raise UnavailableError(str(error) or describe(error)) from error
    return module


def _import_file(path: Path) -> ModuleType:
    _switch_folder(path)
    # Numba's disk cache finds a function by its module's name, so that has to be stable.
    module = ModuleType(f"harness_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # Bytecode on disk goes stale unnoticed when a file is edited twice in a second.
    writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.dont_write_bytecode = writing
    return module


def _switch_folder(path: Path) -> None:
    """Let a file import its own neighbours, and not those of the file before it."""
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") in _neighbours:
            del sys.modules[name]
    for folder in set(_folders) & set(sys.path):
        sys.path.remove(folder)
    # Last on the path, so that a numpy.py or random.py there shadows nothing.
    _folders[:] = {str(path.parent)} - set(sys.path)
    sys.path += _folders
    _neighbours.clear()
    _neighbours.update(map(str, with_neighbours(path)[1:]))
