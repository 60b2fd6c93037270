"""A plugin's source files: where Python would find them, and whether they have changed."""

import ast
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

from harness.contract import Implementation
from harness.errors import PluginError
from harness.selecting import notebooks

SUFFIXES = (".py", notebooks.SUFFIX)

Digests: TypeAlias = Mapping[str, str]
"""The digest of each file's content, by its path."""


@dataclass(frozen=True)
class Location:
    """A file as Python would import it: `name`, from the folder `root`."""

    root: Path
    name: str


def is_file(implementation: Implementation) -> bool:
    return implementation.module.endswith(SUFFIXES)


def code_of(path: Path) -> bytes:
    """A file's Python. Raises `PluginError` for a notebook that cannot be read."""
    return (
        notebooks.read(path).source.encode()
        if path.suffix == notebooks.SUFFIX
        else path.read_bytes()
    )


def locate(path: Path) -> Location:
    """A package is a folder with an `__init__.py`, or one that a relative import reaches."""
    depth = max((level for level, _ in _imports(path)), default=0)
    root, parts = path.parent, [] if path.stem == "__init__" else [path.stem]
    while root.name and "." not in root.name and (depth > 0 or (root / "__init__.py").exists()):
        root, parts, depth = root.parent, [root.name, *parts], depth - 1
    return Location(root, ".".join(parts))


def with_neighbours(path: Path) -> list[Path]:
    """A file, then every file in its folder or its package that it imports, directly or not."""
    root, found = locate(path).root, [path]
    for file in found:
        for level, name in _imports(file):
            for folder in file.parents[level - 1 : level] if level else {path.parent, root}:
                files = [folder / f"{name}.py"]
                # From inside its own package a file needs only what it names, which follows.
                if not path.is_relative_to(folder / name):
                    files += sorted((folder / name).rglob("*.py"))
                found += [other for other in files if other.is_file() and other not in found]
    return found


def imported_names(path: Path) -> set[str]:
    """The top-level modules that a file imports by their absolute names."""
    return {name for level, name in _imports(path) if not level and "/" not in name}


def package_files(module: str) -> list[Path]:
    """Every file in the top-level package that holds `module`."""
    spec = find_spec(module.partition(".")[0])
    if spec is None or not spec.submodule_search_locations:
        return [Path(spec.origin)] if spec and spec.origin else []
    files = (file for folder in spec.submodule_search_locations for file in Path(folder).rglob("*"))
    return sorted(file for file in files if file.is_file() and "__pycache__" not in file.parts)


def digests(files: Iterable[str | os.PathLike[str]]) -> dict[str, str]:
    """A file that cannot be read has an empty digest."""
    found = {}
    for file in map(Path, files):
        try:
            with file.open("rb") as stream:
                found[str(file)] = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
        except OSError:
            found[str(file)] = ""
    return found


def changed(recorded: Digests) -> list[str]:
    return [file for file, digest in digests(recorded).items() if digest != recorded[file]]


def shared_code(one: Digests, other: Digests) -> list[Path]:
    shared = sorted(one.keys() & other.keys())
    return [Path(file) for file in shared if file.endswith((".py", ".so", ".pyd"))]


def _imports(path: Path) -> Iterator[tuple[int, str]]:
    """For each import, its leading dots and each module that it may load, as a relative path."""
    try:
        tree = ast.parse(code_of(path))
    except (SyntaxError, ValueError, OSError, PluginError):
        return  # Importing the file reports this, as its own row.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = node.module.split(".") if getattr(node, "module", None) else []  # type: ignore[union-attr]
            for alias in node.names:
                parts = [*prefix, *alias.name.split(".")]
                for end in range(1, len(parts) + 1):
                    yield getattr(node, "level", 0), "/".join(parts[:end])
