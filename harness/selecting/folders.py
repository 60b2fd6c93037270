"""Which files in a folder are plugins, and why each other piece of code is not."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.errors import PluginError, UsageError
from harness.selecting import notebooks
from harness.selecting.sources import SUFFIXES, code_of, with_neighbours

MAX_FILES = 2000

_TOOLING = re.compile(r"test_.*|.*_test\.py|conftest\.py|setup\.py")
_ARCHIVES = {".zip", ".tar", ".tgz", ".7z", ".rar"}


def find_plugins(folder: Path, functions: Sequence[str]) -> tuple[list[Path], dict[Path, str]]:
    """The plugins, and the reason for each other file. Every plugin has `functions`."""
    files: list[Path] = []
    others: dict[Path, str] = {}
    for file in _code_in(folder):
        if file.is_symlink() and not file.exists():
            others[file] = "unreadable"
        elif _ARCHIVES & set(map(str.lower, file.suffixes)):
            others[file] = "an archive, which must be unpacked"
        elif file.suffix not in SUFFIXES:
            others[file] = "its name does not end in .py or .ipynb"
        elif _TOOLING.fullmatch(file.name):
            others[file] = "named like a test or a build script"
        elif not (file.is_file() and os.access(file, os.R_OK)):
            others[file] = "unreadable"
        elif file.suffix == notebooks.SUFFIX and not _may_define_any(file, functions):
            others[file] = f"a notebook with none of {', '.join(functions)}"
        else:
            files.append(file)
        if len(files) > MAX_FILES:
            raise UsageError(
                f"{folder} has over {MAX_FILES:,} .py files and notebooks, which is the limit."
            )

    imports = {file: set(with_neighbours(file)[1:]) for file in files}
    imported = set().union(*imports.values())
    whole = {file for file in files if all(_mentions(file, functions))}
    homes = Counter(file.parent for file in whole)
    for file in set(files) - whole:
        if file in imported:
            others[file] = "a helper of another file"
        elif imports[file] & whole and b"import *" not in file.read_bytes():
            others[file] = "a script that calls a plugin"
        elif file.parent != folder and homes[file.parent] == 1 and _is_aside(file, functions):
            others[file] = "another file of a submission"
    if not (plugins := sorted(file for file in files if file not in others)):
        raise UsageError(f"{folder} has no .py files or notebooks to run.")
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
            if {*SUFFIXES, *_ARCHIVES} & set(map(str.lower, path.suffixes)) or not path.exists():
                yield path


def _refuse(error: OSError) -> None:
    raise UsageError(f"Cannot read the folder {error.filename}: {error.strerror}.")


def _mentions(file: Path, functions: Sequence[str]) -> list[bool]:
    """Whether it has each name as its own, and not only as in `module.name`."""
    try:
        source = code_of(file)
    except PluginError:
        return [True] * len(functions)  # Importing it reports the damage, as its own row.
    return [bool(re.search(rb"(?<![.\w])%b\b" % name.encode(), source)) for name in functions]


def _may_define_any(notebook: Path, functions: Sequence[str]) -> bool:
    """One that only imports them is a plugin's user. One that is damaged gets a row to say so."""
    try:
        found = notebooks.read(notebook)
    except PluginError:
        return True
    code = "\n".join([found.source, *(text for text, _ in found.broken.values())])
    names = "|".join(map(re.escape, functions))
    return bool(re.search(rf"(?m)^\s*def +({names})\b|^({names}) *=", code))


def _is_aside(file: Path, functions: Sequence[str]) -> bool:
    """Whether it is code for something else, and so no attempt at a plugin."""
    return bool(file.read_bytes().strip()) and not any(_mentions(file, functions))
