"""`harness new`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument


def new(
    name: Annotated[
        str, Argument(metavar="NAME", help="The plugin's name, and the folder to make for it.")
    ],
) -> None:
    """Start a package with a working mlp plugin and its tests.

    It overwrites nothing. Example: harness new my-kernel
    """
    from harness.scaffold import create_package

    folder = Path(name)
    for path in create_package(folder):
        print(f"Wrote {path}")
    place = name if folder.parent.name else f"./{folder.name}"
    print(f"\nNext:\n  pip install -e {shlex.quote(f'{place}[test]')}")
    print(f"  harness compare --impl {folder.name}\n  pytest {shlex.quote(place)}")
