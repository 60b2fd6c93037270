"""Each plugin's decision boundary over the data, with any disagreement marked."""

from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import NDArray

from harness.report.charts.canvas import Chart, png
from harness.results.records import Pictures

_MOST_RINGS = 40


@dataclass(frozen=True)
class Drawing:
    name: str
    caption: str
    disagrees: bool
    png: bytes


def boundaries(pictures: Pictures, baseline: str | None) -> list[Drawing]:
    if not pictures.boundaries:
        return []
    grids = {name: _labels(boundary.grid) for name, boundary in pictures.boundaries.items()}
    first = baseline if baseline in grids else next(iter(grids))
    drawn: dict[bytes, bytes] = {}
    drawings = []
    for name, grid in grids.items():
        differing = grid != grids[first]
        if grid.tobytes() not in drawn:
            drawn[grid.tobytes()] = png(_chart(pictures, grid, differing))
        if name == first:
            caption = "The others are held against this one."
        elif differing.any():
            caption = f"Differs from {first} at {differing.sum():,} of {grid.size:,} points."
        else:
            caption = f"Same as {first} at all {grid.size:,} points."
        if not pictures.boundaries[name].own_weights:
            caption += " Too slow to train: it used the baseline's weights."
        drawings.append(Drawing(name, caption, bool(differing.any()), drawn[grid.tobytes()]))
    return drawings


def _labels(grid: list[str]) -> NDArray[np.int8]:
    return np.array([list(map(int, row)) for row in grid], np.int8)


def _chart(pictures: Pictures, grid: NDArray[np.int8], differing: NDArray[np.bool_]) -> Chart:
    left, right, bottom, top = pictures.extent
    x, y = np.meshgrid(*map(np.linspace, (left, bottom), (right, top), grid.shape[::-1]))
    points = np.reshape(pictures.points, (-1, 3))
    classes = int(max(1, grid.max(), *points[:, 2])) + 1
    colours = colormaps["Spectral"](np.linspace(0.08, 0.97, classes))

    def draw(axes: Axes) -> None:
        for label in np.unique(grid):
            region = (grid == label).astype(float)
            axes.contourf(x, y, region, [0.5, 1.5], colors=[colours[label]], alpha=0.3)
        axes.scatter(points[:, 0], points[:, 1], 7, colours[points[:, 2].astype(int)], lw=0)
        # A few stray points need rings to be seen at all; a whole region does not.
        if differing.sum() <= _MOST_RINGS:
            axes.plot(x[differing], y[differing], "ko", markersize=9, markerfacecolor="none")
        axes.plot(x[differing], y[differing], "ks", markersize=1.2, markeredgewidth=0)
        axes.set(xlim=(left, right), ylim=(bottom, top))
        axes.set_axis_off()

    return Chart("", draw, 2.25, left=0, right=0, above=0, below=0, width=3)
