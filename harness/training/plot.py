"""The picture of a trained model: its boundary, confusion matrix or predictions, and its loss."""

import io
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from harness.errors import UsageError
from harness.fonts import FAMILIES
from harness.prose import printable
from harness.report.charts.regions import draw_regions
from harness.spec import Case, Runner
from harness.training.metadata import Metadata
from harness.training.run import Score, Trained
from harness.workloads.network.pictures import extent_of, labels_over

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")

_GRID = (500, 400)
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


def draw(title: str, trained: Trained, case: Case, metadata: Metadata, run: Runner) -> Figure:
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(12, 5), layout="constrained")
        figure.suptitle(printable(title), wrap=False)
        left, right = figure.subplots(1, 2, width_ratios=(6, 5))
        score = trained.held_out or trained.score
        if not metadata.classes:
            _predictions(left, score, metadata)
        elif len(metadata.features) == 2:
            _boundary(left, case, trained, metadata, run)
        else:
            _confusion(left, score, metadata)
        result = f"{score.accuracy:.2%} right" if metadata.classes else f"R² {score.r_squared:.4f}"
        rows = " on the held-out rows" if trained.held_out else ""
        left.set_title(f"{left.get_title()}: {result}{rows}")
        _loss_curve(right, trained.curve)
    return figure


def picture_file(figure: Figure, extension: str) -> bytes:
    buffer = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format=extension, dpi=120)
    return buffer.getvalue()


def _predictions(axes: Axes, score: Score, metadata: Metadata) -> None:
    rows = np.random.default_rng(0).permutation(len(score.truth))[:_MOST_POINTS]
    axes.scatter(score.truth[rows], score.predicted[rows], s=12, color="#3d5a99", alpha=0.6)
    axes.axline((score.truth[0], score.truth[0]), slope=1, color="0.4", linewidth=0.8)
    name = _short(metadata.target)
    axes.set(title="Predictions", xlabel=f"true {name}", ylabel=f"predicted {name}")


def _boundary(axes: Axes, case: Case, trained: Trained, metadata: Metadata, run: Runner) -> None:
    X, truth = case.arguments["X"], trained.score.truth
    extent, count = extent_of(X), len(metadata.classes)
    grid = labels_over(extent, _GRID, run, trained.params, case)
    assert grid is not None
    # A sample in random order, so that no class hides another because of the file's order.
    rows = np.random.default_rng(0).permutation(len(X))[:_MOST_POINTS]
    points = np.column_stack([X[rows] * metadata.scale + metadata.mean, truth[rows]])
    in_own_units = np.reshape(extent, (2, 2)).T * metadata.scale + metadata.mean
    colours = draw_regions(axes, grid, in_own_units.T.ravel().tolist(), points, count)
    sampled = f" ({len(rows):,} of {len(X):,} rows shown)" if len(rows) < len(X) else ""
    axes.set_title(f"Decision boundary{sampled}")
    axes.set(xlabel=_short(metadata.features[0]), ylabel=_short(metadata.features[1]))
    if count <= _MOST_NAMED_CLASSES:
        dots = [Line2D([], [], ls="", marker="o", color=c, mec="0.15", mew=0.5) for c in colours]
        names = list(map(_short, metadata.classes))
        axes.legend(dots, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _confusion(axes: Axes, score: Score, metadata: Metadata) -> None:
    count = len(metadata.classes)
    counts = np.zeros((count, count), int)
    np.add.at(counts, (score.truth, score.predicted), 1)
    image = axes.imshow(counts, "Blues", vmin=0, aspect="auto")
    axes.set(title="Confusion matrix", xlabel="predicted class", ylabel="true class")
    if count > _MOST_NAMED_CLASSES:
        axes.figure.colorbar(image, label="rows")
        return
    names = list(map(_short, metadata.classes))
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
