"""A working folder for a file's worker: it shows the data beside the file, and takes the writes.

It is made of links, and a link becomes a copy when Python is about to write through it.
"""

import os
import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

_CHANGES = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.truncate", "shutil.rmtree"}


def enter(scratch: Path, beside: Path) -> None:
    """For the rest of the process. What is not beside the file is sought where the user is."""
    here, working = Path.cwd(), scratch / (beside.name or "root")
    working.mkdir()
    for folder in dict.fromkeys([beside, here]):
        _link_all(folder, working)
        _link_all(folder.parent, scratch)
    os.chdir(working)
    scratch, copying = Path.cwd().parent, threading.local()

    def before_change(event: str, details: tuple[Any, ...]) -> None:
        changes = details[2] & (os.O_WRONLY | os.O_RDWR) if event == "open" else event in _CHANGES
        if changes and not getattr(copying, "now", False):
            copying.now = True
            try:
                for path in details[: 2 if event == "os.rename" else 1]:
                    if isinstance(path, str | bytes | os.PathLike):
                        _make_own(Path(os.path.abspath(os.fsdecode(path))), scratch)  # noqa: PTH100
            finally:
                copying.now = False

    sys.addaudithook(before_change)


def _link_all(folder: Path, into: Path) -> None:
    with suppress(PermissionError):  # A parent need not be readable.
        for entry in folder.iterdir():
            with suppress(FileExistsError):
                (into / entry.name).symlink_to(entry)


def _make_own(path: Path, scratch: Path) -> None:
    """Replace each link on the way to `path`: by a folder of links, or by a file's copy."""
    for step in [*reversed(path.parents), path]:
        if scratch in step.parents and step.is_symlink():
            original = step.resolve()
            step.unlink()
            if original.is_dir():
                step.mkdir()
                _link_all(original, step)
            elif original.is_file():
                shutil.copyfile(original, step)
