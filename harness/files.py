"""Writing a user's file whole or not at all."""

import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from harness.errors import UsageError


def require_writable(
    outputs: Iterable[Path | None], inputs: Iterable[str | Path | None] = ()
) -> None:
    """Refuse, before any work, an output that could not be written or that would lose a file."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in filter(None, outputs):
        target = os.path.realpath(path)
        if target in taken:
            raise UsageError(
                f"Cannot write {path}: this command also reads or writes it elsewhere."
            )
        if Path(target).suffix.lower() in (".py", ".ipynb"):
            raise UsageError(f"Cannot write {path}: that is the name of a Python file.")
        taken.add(target)
        _try_writing(path)


def _try_writing(path: Path) -> None:
    try:
        if path.is_dir():
            raise UsageError(f"Cannot write {path}: it is a folder.")
        if path.exists() and not os.access(path, os.W_OK):
            raise UsageError(f"Cannot write {path}: it is read-only.")
        if not is_stream(path):
            scratch = _scratch_beside(path.resolve())
            scratch.touch(exist_ok=False)
            scratch.unlink()
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def write_atomically(path: Path, content: bytes) -> None:
    target = path.resolve()
    scratch = _scratch_beside(target)
    try:
        if is_stream(path):
            _append(path, content)
            return
        try:
            with scratch.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, scratch)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def is_stream(path: Path) -> bool:
    """A device, a pipe or an open descriptor must be added to, never replaced."""
    descriptor = re.fullmatch(r"/dev/(stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+", str(path.absolute()))
    if not descriptor and path.is_symlink() and path.exists():
        return is_stream(path.parent / path.readlink())
    return bool(descriptor) or (path.exists() and not path.is_file())


def _scratch_beside(path: Path) -> Path:
    return path.with_name(f".harness-{secrets.token_hex(4)}.tmp")


def _append(path: Path, content: bytes) -> None:
    # Opened anew, a redirected standard stream would have a second position in its file.
    for number, standard in enumerate([sys.stdout, sys.stderr], 1):
        if os.path.samestat(path.stat(), os.fstat(number)):
            standard.flush()
            with os.fdopen(os.dup(number), "wb") as stream:
                stream.write(content)
            return
    with path.open("ab") as stream:
        stream.write(content)
