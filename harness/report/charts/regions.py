"""A plane divided into coloured regions: for each plugin, with any disagreement marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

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
    subject: str
    caption: str
    disagrees: bool
    png: bytes


def drawings_of(pictures: Pictures, baseline: str | None) -> list[Drawing]:
    if not pictures.regions:
        return []
    grids = {name: _digits(regions.grid) for name, regions in pictures.regions.items()}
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
        caption = f"{caption} {pictures.regions[name].remark}".strip()
        image = drawn[grid.tobytes()]
        drawings.append(Drawing(name, pictures.regions_name, caption, bool(differing.any()), image))
    return drawings


def draw_regions(
    axes: Axes, grid: NDArray[Any], extent: Sequence[float], points: NDArray[Any], count: int
) -> NDArray[Any]:
    """Shade a grid of `count` regions, under points of x, y and region. Returns their colours."""
    colours = colormaps["Spectral"](np.linspace(0.08, 0.97, count))
    left, right, bottom, top = extent
    image = colours[grid]
    axes.imshow(image, extent=(left, right, bottom, top), origin="lower", aspect="auto", alpha=0.3)
    size = 7 if len(points) > 200 else 25
    axes.scatter(points[:, 0], points[:, 1], size, colours[points[:, 2].astype(int)], lw=0)
    return np.asarray(colours)


def _digits(grid: list[str]) -> NDArray[np.int8]:
    return np.array([list(map(int, row)) for row in grid], np.int8)


def _chart(pictures: Pictures, grid: NDArray[np.int8], differing: NDArray[np.bool_]) -> Chart:
    left, right, bottom, top = pictures.extent
    x, y = np.meshgrid(*map(np.linspace, (left, bottom), (right, top), grid.shape[::-1]))
    points = np.reshape(pictures.points, (-1, 3))

    def draw(axes: Axes) -> None:
        draw_regions(
            axes, grid, pictures.extent, points, int(max(1, grid.max(), *points[:, 2])) + 1
        )
        # A few stray points need rings to be seen at all; a whole region does not.
        if differing.sum() <= _MOST_RINGS:
            axes.plot(x[differing], y[differing], "ko", markersize=9, markerfacecolor="none")
        axes.plot(x[differing], y[differing], "ks", markersize=1.2, markeredgewidth=0)
        axes.set(xlim=(left, right), ylim=(bottom, top))
        axes.set_axis_off()

    return Chart("", draw, 2.25, left=0, right=0, above=0, below=0, width=3)
