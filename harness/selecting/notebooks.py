"""A Jupyter notebook's code as plain Python, without its magics and shell escapes."""

import json
import re
import textwrap
import warnings
from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import PluginError

SUFFIX = ".ipynb"

_MAGIC = re.compile(r"(\s*)([\w, ]+=\s*)?[%!?].*|(\s*)[\w.]+\?\??\s*")
# What follows these is Python, which the notebook would run in its own namespace.
_WRAPPER = re.compile(r"(?m)\A\s*%%(time|capture|prun)\b.*|(?<![^\n])([ \t]*)%time +")


@dataclass
class Notebook:
    lines: list[str] = field(default_factory=list)
    cells: list[int] = field(default_factory=list)
    """For each line, the number of its cell among the code cells."""
    broken: dict[int, tuple[str, SyntaxError]] = field(default_factory=dict)
    """The code cells that are not Python, with their text and their error."""

    @property
    def source(self) -> str:
        return "".join(self.lines)


def read(path: Path) -> Notebook:
    try:
        cells = json.loads(path.read_bytes())["cells"]
        texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise PluginError("it is cut short, or is not a Jupyter notebook; save it again") from None
    notebook = Notebook()
    for number, text in enumerate(texts, 1):
        text = _WRAPPER.sub(r"\2", re.sub(r"\r\n?", "\n", text))
        try:
            lines = [] if text.lstrip().startswith("%%") else _python(textwrap.dedent(text))
        except SyntaxError as error:
            notebook.broken[number] = text, error
        else:
            notebook.lines += lines
            notebook.cells += [number] * len(lines)
    return notebook


def _python(cell: str) -> list[str]:
    """Only a line that Python rejects is taken for a magic: a string or a sum may hold a % too."""
    lines = [f"{line}\n" for line in cell.split("\n")]
    while True:
        try:
            with warnings.catch_warnings(action="ignore"):
                compile("".join(lines), "", "exec", dont_inherit=True)
            return lines
        except ValueError as error:  # A null byte, or half of a surrogate pair.
            raise SyntaxError(str(error)) from None
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            if not (magic := _MAGIC.fullmatch(lines[at][:-1])):
                raise
            continued = lines[at].endswith("\\\n") and at + 1 < len(lines)
            lines[at] = f"{magic[1] or magic[3] or ''}pass\n"
            if continued:
                lines[at + 1] = f"{magic[1] or ''}!{lines[at + 1]}"
