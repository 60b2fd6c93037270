"""Results for Python: as text, as a DataFrame, as a figure, and in a notebook's cell."""

import os
import sys
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from harness.events import Progress, ignore
from harness.files import write_atomically
from harness.paths import expanded
from harness.prose import printable
from harness.report import findings, outcome
from harness.results import storage
from harness.results.records import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True)
class DisplayedResults(Results):
    """Results that show themselves as their command does."""

    def to_frame(self) -> "DataFrame":
        """A row for each implementation on each problem. Times are in seconds."""
        from pandas import DataFrame

        from harness.report import csv

        return DataFrame(csv.records(self))

    def plot(self) -> "Figure":
        """The speed-ups, or a sweep's curves. A notebook shows it; `savefig` writes it."""
        from harness.report import picture

        return picture.figure([self])

    def save(self, path: str | os.PathLike[str]) -> None:
        """As `--json` would, or as `--html` would if the name ends in `.html`."""
        from harness.report import html

        if (file := expanded(path)).suffix.lower() == ".html":
            write_atomically(file, html.render([self]).encode())
        else:
            storage.save(self, file)

    def __repr__(self) -> str:
        from harness.report.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from harness.report import html, picture
        from harness.report.summary import summary

        chart = picture.has_charts(self) and b64encode(picture.render([self])).decode()
        template = html.templates().get_template("cell.html.jinja")
        return template.render(
            results=self, table=summary(self), chart=chart, findings=findings, outcome=outcome
        )


@contextmanager
def progress() -> Iterator[Progress]:
    """In a notebook, one line that rewrites itself and then goes. Elsewhere, nothing."""
    ipython: Any = sys.modules.get("IPython")
    if not (ipython and hasattr(ipython.get_ipython(), "kernel")):
        yield ignore
        return
    line = ipython.display.display({"text/plain": "Starting …"}, raw=True, display_id=True)
    try:
        yield lambda event: line.update({"text/plain": f"{printable(str(event))} …"}, raw=True)
    finally:
        line.update({"text/plain": ""}, raw=True)
