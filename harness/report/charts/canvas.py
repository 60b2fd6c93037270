"""From a chart to SVG or PNG. Sizes are in inches, and fixed, so that no text is measured twice."""

import html
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.fonts import FAMILIES
from harness.report.findings import shareable

WIDTH = 4.4
"""Narrow enough that the text can still be read on a phone."""
LINE = 0.19
GUIDE = "#8b929a"
NEUTRAL = "#6f93b3"
FIGURE: dict[str, Any] = {"weight": "bold", "family": "DejaVu Sans"}
"""The style of a number. The fonts that we fall back on for names may have no bold."""

_TITLE, _GAP = 0.45, 0.25
_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "harness",
    "font.size": 9.5,
    "axes.axisbelow": True,
    "axes.edgecolor": GUIDE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": GUIDE,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.35,
    "lines.markersize": 5,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
}


@dataclass(frozen=True)
class Chart:
    title: str
    draw: Callable[[Axes], None]
    height: float
    """Of the plot itself. The next four are the margins that its labels need."""
    left: float = 0.08
    right: float = 0.08
    above: float = 0.08
    below: float = 0.28
    width: float = WIDTH
    description: str = ""
    """What it shows, in words, for a reader who cannot see it."""

    @property
    def full_height(self) -> float:
        return self.above + self.height + self.below


def label(text: str, most: int = 32) -> str:
    """On one line, with the middle of a long name left out."""
    text = " ".join(shareable(text).split())
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def svg(chart: Chart) -> str:
    """An element for an HTML page, whose text the browser sets."""
    with _styled():
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        document = _saved(_alone(chart), format="svg", metadata=metadata, transparent=True).decode()
    # Every figure names its groups alike, and ids must differ within a page.
    element = re.sub(r'<g id="[^"]*"', "<g", document[document.index("<svg") + len("<svg") :])
    name = shareable(". ".join(filter(None, [chart.title, chart.description])))
    return f'<svg role="img" aria-label="{html.escape(name)}"{element}'


def png(chart: Chart) -> bytes:
    with _styled():
        return _saved(_alone(chart), format="png", dpi=130)


class Poster(Figure):
    """A figure that keeps its style wherever it is saved, and shows itself in a notebook."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        options.setdefault("dpi", 180)
        with _styled():
            super().savefig(*arguments, **options)

    def png(self) -> bytes:
        return _saved(self, format="png")

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.png(), {"width": round(100 * self.get_figwidth())}


def poster(charts: Sequence[Chart], footer: Sequence[str]) -> Poster:
    """The charts under their titles, two abreast, and lines of small print."""
    bands = [charts[start : start + 2] for start in range(0, len(charts), 2)]
    heights = [_TITLE + max(chart.full_height for chart in band) for band in bands]
    size = (len(bands[0]) * (WIDTH + _GAP) + _GAP, sum(heights) + 0.14 * len(footer) + _GAP)
    with _styled():
        figure, top = Poster(size), size[1]
        inches = figure.dpi_scale_trans
        for band, height in zip(bands, heights, strict=True):
            for column, chart in enumerate(band):
                left = _GAP + column * (WIDTH + _GAP)
                title = label(chart.title, 48)
                figure.text(left + 0.08, top - 0.33, title, size=11.5, transform=inches)
                filled = replace(chart, height=height - _TITLE - chart.above - chart.below)
                _place(figure, filled, left, top - _TITLE)
            top -= height
        small_print = "\n".join(label(line, 72 * len(bands[0])) for line in footer)
        figure.text(_GAP + 0.08, top - 0.05, small_print, size=7.5, va="top", transform=inches)
    return figure


def _alone(chart: Chart) -> Figure:
    figure = Figure((chart.width, chart.full_height))
    _place(figure, chart, 0, chart.full_height)
    return figure


def _place(figure: Figure, chart: Chart, left: float, top: float) -> None:
    width, height = figure.get_size_inches()
    x, y = left + chart.left, top - chart.full_height + chart.below
    across = chart.width - chart.left - chart.right
    chart.draw(figure.add_axes((x / width, y / height, across / width, chart.height / height)))


def _saved(figure: Figure, **options: Any) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, **options)
    return buffer.getvalue()


@contextmanager
def _styled() -> Iterator[None]:
    """Whatever the user's own matplotlibrc says."""
    with style.context(["default", _STYLE, {"font.family": FAMILIES}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield
