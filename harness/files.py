"""Writing a user's file whole or not at all."""

import os
import secrets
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
        if Path(target).suffix.lower() == ".py":
            raise UsageError(f"Cannot write {path}: that is the name of a Python file.")
        taken.add(target)
        _try_writing(path)


def _try_writing(path: Path) -> None:
    try:
        if path.is_dir():
            raise UsageError(f"Cannot write {path}: it is a folder.")
        if path.exists() and not os.access(path, os.W_OK):
            raise UsageError(f"Cannot write {path}: it is read-only.")
        if not _is_stream(path):
            scratch = _scratch_beside(path.resolve())
            scratch.touch(exist_ok=False)
            scratch.unlink()
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def write_atomically(path: Path, content: bytes) -> None:
    target = path.resolve()
    scratch = _scratch_beside(target)
    try:
        if _is_stream(path):
            path.write_bytes(content)
            return
        try:
            with scratch.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def _is_stream(path: Path) -> bool:
    """A device or a pipe must be written to, never replaced."""
    return path.exists() and not path.is_file()


def _scratch_beside(path: Path) -> Path:
    return path.with_name(f".harness-{secrets.token_hex(4)}.tmp")
