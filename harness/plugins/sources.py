"""A plugin's source files: to tell when it has changed, and to send it to another machine."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

from harness.contract import Implementation


def is_file(implementation: Implementation) -> bool:
    return implementation.module.endswith(".py")


def with_neighbours(path: Path) -> list[Path]:
    """A file, then everything in its folder that it imports, directly or not."""
    found = [path]
    for file in found:
        for name in _imported_names(file):
            candidates = [path.parent / f"{name}.py", *sorted((path.parent / name).rglob("*.py"))]
            found += [other for other in candidates if other.is_file() and other not in found]
    return found


def fingerprint(implementation: Implementation) -> str:
    if is_file(implementation):
        return _digest(with_neighbours(Path(implementation.module)))
    return package_fingerprint(implementation.module)


def package_fingerprint(module: str) -> str:
    """Of every file in the top-level package that holds `module`."""
    spec = find_spec(module.partition(".")[0])
    if spec is None:
        return ""
    folders = spec.submodule_search_locations
    if not folders:
        return _digest([Path(spec.origin or "")])
    files = (file for folder in folders for file in Path(folder).rglob("*"))
    return _digest(sorted(f for f in files if f.is_file() and "__pycache__" not in f.parts))


def _digest(files: Iterable[Path]) -> str:
    digests = b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(digests).hexdigest()[:16]


def _imported_names(path: Path) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, OSError):
        return  # Importing the file reports this, as its own row.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.partition(".")[0]
