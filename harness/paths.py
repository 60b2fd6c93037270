"""Paths as they are read, shown and saved: results get shared, so they hold no home folder."""

import os
import site
from functools import cache
from pathlib import Path


def expanded(word: str | os.PathLike[str]) -> Path:
    """With `~` replaced. A name that is no user's stays as it is, as in a shell."""
    return Path(os.path.expanduser(word))  # noqa: PTH111


def without_home(text: str) -> str:
    home = Path.home()
    return text.replace(f"{home}{os.sep}", f"~{os.sep}") if home.name else text


def shown(path: Path) -> str:
    """The shorter of the path from here and the path from home."""
    path, here = path.absolute(), Path.cwd()
    ways = [without_home(str(path))]
    if path.is_relative_to(here):
        ways.insert(0, path.relative_to(here).as_posix())
    return min(ways, key=len)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or expanded("~/.cache"), "harness")


def is_library(file: str | os.PathLike[str]) -> bool:
    """Whether a file belongs to Python, to an installed package or to the harness itself."""
    path = os.path.abspath(file)  # noqa: PTH100
    return path.startswith(_library_folders()) or f"{os.sep}site-packages{os.sep}" in path


@cache
def _library_folders() -> tuple[str, ...]:
    # Not from `sysconfig`, which imports as it answers, while this may be serving an import.
    folders = [str(Path(os.__file__).parent), *site.getsitepackages(), str(Path(__file__).parent)]
    return tuple(folder + os.sep for folder in folders if Path(folder).name)
