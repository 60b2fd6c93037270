"""Which files in a folder are plugins, and why each other piece of code is not."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.errors import UsageError
from harness.selecting.sources import with_neighbours

MAX_FILES = 2000

_TOOLING = re.compile(r"test_.*|.*_test\.py|conftest\.py|setup\.py")


def find_plugins(folder: Path, functions: Sequence[str]) -> tuple[list[Path], dict[Path, str]]:
    """The plugins, and the reason for each other file. Every plugin has `functions`."""
    files: list[Path] = []
    others: dict[Path, str] = {}
    for file in _code_in(folder):
        if file.is_symlink() and not file.exists():
            others[file] = "unreadable"
        elif file.suffix != ".py":
            others[file] = "its name does not end in .py"
        elif _TOOLING.fullmatch(file.name):
            others[file] = "named like a test or a build script"
        elif not (file.is_file() and os.access(file, os.R_OK)):
            others[file] = "unreadable"
        else:
            files.append(file)
        if len(files) > MAX_FILES:
            raise UsageError(f"{folder} has over {MAX_FILES:,} .py files, which is the limit.")

    imports = {file: set(with_neighbours(file)[1:]) for file in files}
    imported = set().union(*imports.values())
    whole = {file for file in files if _has_all(file, functions)}
    for file in set(files) - whole:
        if file in imported:
            others[file] = "a helper of another file"
        elif imports[file] & whole and b"import *" not in file.read_bytes():
            others[file] = "a script that calls a plugin"
    if not (plugins := sorted(file for file in files if file not in others)):
        raise UsageError(f"{folder} has no .py files to run.")
    return plugins, dict(sorted(others.items()))


def _code_in(folder: Path) -> Iterator[Path]:
    visited: set[tuple[Path, Path]] = set()
    for root, folders, names in os.walk(folder, followlinks=True, onerror=_refuse):
        # A link is followed, unless it leads back to a folder on the way to it.
        real = Path(root).resolve()
        if any((parent, real) in visited for parent in Path(root).parents):
            folders.clear()
            continue
        visited.add((Path(root), real))
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__")) and not Path(root, name, "pyvenv.cfg").exists()
        ]
        for path in (Path(root, name) for name in names if not name.startswith((".", "__"))):
            if {".py", ".ipynb"} & set(map(str.lower, path.suffixes)) or not path.exists():
                yield path


def _refuse(error: OSError) -> None:
    raise UsageError(f"Cannot read the folder {error.filename}: {error.strerror}.")


def _has_all(file: Path, functions: Sequence[str]) -> bool:
    """Whether it has each name as its own, and not only as in `module.name`."""
    source = file.read_bytes()
    return all(re.search(rb"(?<![.\w])%b\b" % name.encode(), source) for name in functions)
