"""Compiled kernels on disk. A damaged file or a full disk costs only a compilation."""

import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

DIGEST_BYTES = sha256().digest_size


def cached(key: object, build: Callable[[], bytes]) -> bytes:
    """What `build` returns, which must depend on nothing that `repr(key)` does not show."""
    try:
        path = _folder() / sha256(repr(key).encode()).hexdigest()
    except RuntimeError:  # There is no home folder.
        return build()
    with suppress(OSError):
        stored = path.read_bytes()
        digest, binary = stored[:DIGEST_BYTES], stored[DIGEST_BYTES:]
        if sha256(binary).digest() == digest:
            return binary
    binary = build()
    # Other processes may be reading or writing the same kernel, so the file appears whole.
    unfinished = path.with_suffix(f".{uuid.uuid4().hex}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            unfinished.write_bytes(sha256(binary).digest() + binary)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
    return binary


def _folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(caches or Path.home() / ".cache", "trainstep-harness", "kernels")
