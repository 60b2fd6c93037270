"""Paths as they are shown and saved: results get shared, so they hold no home folder."""

import os
from pathlib import Path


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
