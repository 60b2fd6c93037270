"""`harness new`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument


def new(
    name: Annotated[
        str, Argument(metavar="NAME", help="A file, as in mine.py, or else a package's folder.")
    ],
) -> None:
    """Start a file for a function of your own, or a package with an mlp plugin and its tests.

    It overwrites nothing. Examples: harness new zscore.py, harness new my-kernel
    """
    from harness.scaffold import create_package, create_workload

    if name.endswith(".py"):
        create_workload(Path(name))
        print(f"Wrote {name}\n\nNext:\n  harness compare --workload {shlex.quote(name)}")
        return
    folder = Path(name)
    for path in create_package(folder):
        print(f"Wrote {path}")
    place = name if folder.parent.name else f"./{folder.name}"
    print(f"\nNext:\n  pip install -e {shlex.quote(f'{place}[test]')}")
    print(f"  harness compare --impl {folder.name}\n  pytest {shlex.quote(place)}")
