"""Charts with a line for each plugin. Many plugins get several charts, each with the baseline."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from harness.report import findings, units
from harness.report.charts import scales
from harness.report.charts.canvas import FIGURE, GUIDE, LINE, Chart, label
from harness.report.palette import DISTINCT_COLOURS, Look, Palette
from harness.results.crossovers import Crossover, crossovers
from harness.results.records import Pictures, Results
from harness.results.statistics import Estimate, summarise

Series = dict[int, Estimate]

_HEIGHT, _AXIS = 2.3, 0.48


def scaling(results: Results, palette: Palette) -> list[Chart]:
    """Time against size."""
    found: dict[str, dict[str, Series]] = defaultdict(lambda: defaultdict(dict))
    for comparison in results.comparisons:
        function = findings.subject(results, comparison)
        title = f"{function}: Time {findings.per(comparison)}".removeprefix(": ")
        for name, summary in summarise(results, comparison).items():
            if comparison.size:
                found[title][name][comparison.size] = summary.step

    def draw(series: Mapping[str, Series], axes: Axes, names: list[str]) -> None:
        _against_size(axes, results, series.values())
        _estimates(axes, series, names, palette, units.duration)

    return [
        chart
        for title, series in found.items()
        for chart in _charts(
            title, partial(draw, series), _ends(series, results.varied), palette, results.baseline
        )
    ]


def speedups(results: Results, palette: Palette) -> list[Chart]:
    """Speed-up against size, with the crossovers."""
    found: dict[str, dict[str, Crossover]] = defaultdict(dict)
    for crossover in crossovers(results):
        found[crossover.function][crossover.name] = crossover

    def draw(own: Mapping[str, Crossover], axes: Axes, names: list[str]) -> None:
        series = {name: crossover.speedups for name, crossover in own.items()}
        _against_size(axes, results, series.values())
        _estimates(axes, series, names, palette, scales.ratio, also=[1])
        axes.axhline(1, color=GUIDE, linestyle="--", linewidth=1.2, zorder=1)
        crossings = sorted((size, name) for name in names for size in own[name].sizes)
        for index, (size, name) in enumerate(crossings):
            axes.plot(size, 1, "o", color=palette[name].colour, ms=12, mfc="none", mew=2)
            # Neighbours take turns below and above the line.
            offset = (7, 8 if index % 2 else -15)
            text = scales.count(float(f"{size:.2g}"))
            axes.annotate(text, (size, 1), offset, textcoords="offset points", **FIGURE)

    charts = []
    for function, own in found.items():
        title = f"Speed-up over {results.baseline}"
        title = f"{function}: {title}" if len(found) > 1 else title
        words = {name: crossover.sentence for name, crossover in own.items()}
        charts += _charts(title, partial(draw, own), words, palette)
    return charts


def history(title: str, series: Mapping[str, Series], palette: Palette) -> list[Chart]:
    """Time against the run's number."""

    def draw(axes: Axes, names: list[str]) -> None:
        numbers = sorted({number for own in series.values() for number in own})
        axes.set(xticks=numbers[:: math.ceil(len(numbers) / 12)], xlabel="run")
        _estimates(axes, series, names, palette, units.duration)

    return _charts(title, draw, _ends(series, "run"), palette)


def over_steps(pictures: Pictures, baseline: str | None, palette: Palette) -> list[Chart]:
    curves = {name: curve for name, curve in pictures.curves.items() if len(curve.steps) > 1}

    def draw(axes: Axes, names: list[str]) -> None:
        for index, name in enumerate(names):
            steps, values = curves[name].steps, curves[name].values
            # Curves that agree hide each other, so their markers take turns.
            marked = [*range(index, len(steps) - 1, len(names)), len(steps) - 1]
            look = palette[name]
            axes.plot(steps, values, color=look.colour, linewidth=1.2)
            points = [steps[i] for i in marked], [values[i] for i in marked]
            axes.plot(*points, look.marker, color=look.colour, markersize=6, zorder=3)
        axes.set_xlabel("steps")
        axes.locator_params(nbins=5)
        axes.xaxis.set_major_formatter(lambda step, _: scales.count(step))
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:.4g}")
        axes.grid()

    words = {
        name: f"{name}: {curve.values[-1]:.4g} after {curve.steps[-1]:,} steps."
        for name, curve in curves.items()
    }
    return _charts(pictures.curve_name, draw, words, palette, baseline)


def _ends(series: Mapping[str, Series], axis: str | None) -> dict[str, str]:
    def point(own: Series, x: int) -> str:
        return f"{units.duration(own[x].value)} at {axis} {x:,}"

    return {
        name: f"{name}: from {point(own, min(own))} to {point(own, max(own))}."
        for name, own in series.items()
    }


def _charts(
    title: str,
    draw: Callable[[Axes, list[str]], None],
    descriptions: Mapping[str, str],
    palette: Palette,
    baseline: str | None = None,
) -> list[Chart]:
    """`descriptions` has each plugin's line in words."""

    def with_legend(group: list[str], axes: Axes) -> None:
        draw(axes, group)
        keys = [Line2D([], [], color=palette[n].colour, marker=palette[n].marker) for n in group]
        under = offset_copy(axes.transAxes, cast(Figure, axes.figure), -0.5, -_AXIS - 0.04)
        texts = [label(name, 22) for name in group]
        axes.legend(
            keys, texts, loc="upper left", bbox_to_anchor=(0, 0), bbox_transform=under, ncols=2
        )

    present = set(descriptions)
    common = [name for name in present if name == baseline]
    others = [name for name in palette if name in present and name != baseline]
    starts = range(0, len(others), DISTINCT_COLOURS)
    groups = [common + others[start : start + DISTINCT_COLOURS] for start in starts] or [common]
    return [
        Chart(
            f"{title} ({number} of {len(groups)})" if len(groups) > 1 else title,
            partial(with_legend, group),
            _HEIGHT,
            left=0.68,
            right=0.12,
            below=_AXIS + 0.06 + LINE * math.ceil(len(group) / 2),
            description=" ".join(descriptions[name] for name in group),
        )
        for number, group in enumerate(groups, 1)
        if group
    ]


def _against_size(axes: Axes, results: Results, series: Iterable[Series]) -> None:
    scales.log_x(axes, [size for own in series for size in own], scales.count)
    axes.set_xlabel(label(results.varied or ""))


def _estimates(
    axes: Axes,
    series: Mapping[str, Series],
    names: list[str],
    palette: Palette,
    show: Callable[[float], str],
    also: Sequence[float] = (),
) -> None:
    every = [estimate for own in series.values() for estimate in own.values()]
    scales.log_y(axes, [*also, *scales.reach(every)], show)
    for name in names:
        _line(axes, series[name], palette[name])


def _line(axes: Axes, series: Series, look: Look) -> None:
    xs = sorted(series)
    lows, highs = zip(*(scales.interval(series[x]) for x in xs), strict=True)
    axes.vlines(xs, lows, highs, look.colour, linewidth=3, alpha=0.4)
    axes.plot(xs, [series[x].value for x in xs], color=look.colour, marker=look.marker)
