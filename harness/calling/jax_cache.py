"""JAX compiles for each shape, and the probe cases have many. Most are the same in every run."""

import os
import shutil

from harness.paths import cache_folder

_MOST_FILES = 20_000


def environment() -> dict[str, str]:
    """Turns on JAX's own disk cache, which is keyed by the program and so is never stale."""
    folder = cache_folder() / "jax"
    if folder.is_dir() and len(os.listdir(folder)) > _MOST_FILES:  # noqa: PTH208
        shutil.rmtree(folder, ignore_errors=True)
    return {
        "JAX_COMPILATION_CACHE_DIR": str(folder),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
