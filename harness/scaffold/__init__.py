"""What `harness new` writes: a plugin's package, or a file for a function of one's own."""

import keyword
import re
import shlex
import shutil
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Template

from harness.errors import UsageError
from harness.selecting.registry import discover

_LAYOUT = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "registration.py": "src/{module}/__init__.py",
    "mlp.py": "src/{module}/mlp.py",
    "test_plugin.py": "tests/test_plugin.py",
}


def create_workload(path: Path) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(_rendered("workload.py", file=shlex.quote(str(path))))
    except FileExistsError:
        raise UsageError(f"{path} already exists; choose another name.") from None


def create_package(folder: Path) -> list[Path]:
    name = folder.name
    module = name.replace("-", "_").lower()
    if not re.fullmatch(r"[A-Za-z]([\w-]*[A-Za-z0-9])?", name, re.ASCII) or keyword.iskeyword(
        module
    ):
        raise UsageError(
            f"{name!r} cannot name a package; start with a letter, then use letters, digits and -."
        )
    if folder.exists():
        raise UsageError(f"{folder} already exists; choose another name.")
    if name in {record.name for record in discover().implementations} or find_spec(module):
        raise UsageError(f"{name} is the name of an installed plugin or module; choose another.")
    paths = {folder / path.format(module=module): source for source, path in _LAYOUT.items()}
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise UsageError(f"Cannot make {folder}: {error.strerror}.") from None
    try:
        for path, source in paths.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(_rendered(source, name=name, module=module), "utf-8")
    except OSError as error:
        shutil.rmtree(folder)
        raise UsageError(f"Cannot write {folder}: {error.strerror}.") from None
    return list(paths)


def _rendered(source: str, **values: str) -> str:
    text = files(__name__).joinpath("templates", f"{source}.jinja").read_text("utf-8")
    return str(Template(text, keep_trailing_newline=True).render(values))
