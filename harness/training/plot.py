"""The picture of a trained model: its decision boundary or confusion matrix, and its loss."""

import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from harness.errors import UsageError
from harness.fonts import FAMILIES
from harness.report.findings import printable
from harness.training.legend import Legend
from harness.training.run import Trained
from harness.trees import Floats
from harness.workloads.network.reference import labels

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")

_GRID_STEP = 0.01
_MARGIN = 0.5
_MOST_GRID_LINES = 1000
_MOST_POINTS = 5000
_MOST_NAMED_CLASSES = 20
_LONGEST_NAME = 24
# Users' names are text, never formulas, and an SVG leaves their glyphs to the viewer's fonts.
_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "font.family": [*FAMILIES, "sans-serif"],
}


def picture_format(path: Path) -> str:
    if (extension := path.suffix[1:].lower()) not in FORMATS:
        raise UsageError(f"--plot takes a file ending in .{', .'.join(FORMATS)}, not {path}.")
    return extension


def draw(
    title: str, trained: Trained, X: Floats, legend: Legend, predict: Callable[[Floats], Floats]
) -> Figure:
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(12, 5), layout="constrained")
        figure.suptitle(printable(title), wrap=False)
        left, right = figure.subplots(1, 2, width_ratios=(6, 5))
        if X.shape[1] == 2:
            _boundary(left, X, trained.truth, legend, predict)
        else:
            _confusion(left, trained, legend)
        left.set_title(f"{left.get_title()}: {trained.accuracy:.2%} right")
        _loss_curve(right, trained.curve)
    return figure


def picture_file(figure: Figure, extension: str) -> bytes:
    buffer = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format=extension, dpi=120)
    return buffer.getvalue()


def _boundary(
    axes: Axes, X: Floats, truth: Floats, legend: Legend, predict: Callable[[Floats], Floats]
) -> None:
    lines = [_grid_lines(column) for column in X.T]
    grid = np.stack(np.meshgrid(*lines), axis=-1)
    regions = labels(predict(grid.reshape(-1, 2))).reshape(grid.shape[:2])

    count = len(legend.classes)
    colours = matplotlib.colormaps["Spectral"](np.linspace(0.05, 0.95, count))
    corners = grid[[0, -1], [0, -1]] * legend.scale + legend.mean
    axes.imshow(
        regions,
        ListedColormap(colours),
        vmin=-0.5,
        vmax=count - 0.5,
        extent=tuple(corners.T.ravel()),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        alpha=0.35,
    )
    # A sample in random order, so that no class hides another because of the file's order.
    rows = np.random.default_rng(0).permutation(len(X))[:_MOST_POINTS]
    x, y = (X[rows] * legend.scale + legend.mean).T
    size = 10 if len(rows) > 500 else 30
    axes.scatter(x, y, s=size, c=colours[truth[rows]], edgecolors="0.15", linewidths=0.3)
    sampled = f" ({len(rows):,} of {len(X):,} rows shown)" if len(rows) < len(X) else ""
    axes.set_title(f"Decision boundary{sampled}")
    axes.set(xlabel=_short(legend.features[0]), ylabel=_short(legend.features[1]))
    if count <= _MOST_NAMED_CLASSES:
        dots = [Line2D([], [], ls="", marker="o", color=c, mec="0.15", mew=0.5) for c in colours]
        names = list(map(_short, legend.classes))
        axes.legend(dots, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _grid_lines(values: Floats) -> Floats:
    low, high = float(values.min()) - _MARGIN, float(values.max()) + _MARGIN
    return np.arange(low, high, max(_GRID_STEP, (high - low) / _MOST_GRID_LINES))


def _confusion(axes: Axes, trained: Trained, legend: Legend) -> None:
    count = len(legend.classes)
    counts = np.zeros((count, count), int)
    np.add.at(counts, (trained.truth, trained.predicted), 1)
    image = axes.imshow(counts, "Blues", vmin=0, aspect="auto")
    axes.set(title="Confusion matrix", xlabel="predicted class", ylabel="true class")
    if count > _MOST_NAMED_CLASSES:
        axes.figure.colorbar(image, label="rows")
        return
    names = list(map(_short, legend.classes))
    crowded = count * max(map(len, names)) > 60
    slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if crowded else {}
    axes.set_xticks(range(count), names, **slant)
    axes.set_yticks(range(count), names)
    for row, column in np.argwhere(counts):
        value = counts[row, column]
        colour = "white" if value > counts.max() / 2 else "black"
        size = min(12, 100 / count)
        axes.text(column, row, f"{value:,}", color=colour, size=size, ha="center", va="center")


def _loss_curve(axes: Axes, curve: dict[int, float]) -> None:
    steps, losses = list(curve), list(curve.values())
    axes.plot(steps, losses, color="#3d5a99")
    axes.set(title=f"Loss: {losses[-1]:.6f} at the end", xlabel="steps", ylabel="loss")
    axes.set_ylim(bottom=0)
    axes.locator_params(axis="x", integer=True, nbins=5)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def _short(name: str) -> str:
    text = printable(name)
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…"
