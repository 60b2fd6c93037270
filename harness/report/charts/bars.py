"""Charts with a row for each plugin: its name and figure on one line, its bar beneath."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from harness.report import findings, units
from harness.report.charts import scales
from harness.report.charts.canvas import DANGER, FIGURE, GUIDE, LINE, Chart, label
from harness.report.palette import Look, Palette
from harness.results.records import Comparison, Results, Row
from harness.results.statistics import Estimate, Summary, summarise

_ROW = 0.38
_BAR = 0.32
_MOST_CALLS = 200
_PHASES: dict[str, dict[str, Any]] = {
    "compile": {"hatch": "xxxxx", "fill": False},
    "first call": {"hatch": "////", "fill": False},
    "transfers": {"alpha": 0.35},
    "steps": {},
}


def speedups(results: Results, comparison: Comparison, palette: Palette) -> Chart | None:
    summaries = summarise(results, comparison)
    ratios = {name: summary.speedup for name, summary in summaries.items()}
    if not any(ratios.values()):
        return None
    # One scale for all of a run's charts, so that their bars can be compared.
    every = [s.speedup for c in results.comparisons for s in summarise(results, c).values()]

    def draw(axes: Axes) -> None:
        scales.log_x(axes, [1, *scales.reach(filter(None, every))], scales.ratio)
        _rows(axes, [(n, findings.speedup(r) if r else "baseline") for n, r in ratios.items()])
        _mark(axes, 1, len(ratios), GUIDE)
        for y, (name, ratio) in enumerate(ratios.items()):
            _bar(axes, y, 1, ratio or Estimate(1, 1, 1), palette[name])

    title = _titled(f"Speed-up over {results.baseline}", results, comparison)
    return Chart(title, draw, _ROW * len(ratios))


def times(title: str, rows: Sequence[tuple[str, Look, Estimate]]) -> Chart:
    def draw(axes: Axes) -> None:
        values = scales.reach(time for _, _, time in rows)
        left = scales.log_x(axes, [min(values) / 2, *values], units.duration)
        _rows(axes, [(name, findings.time(time)) for name, _, time in rows])
        for y, (_, look, time) in enumerate(rows):
            _bar(axes, y, left, time, look)

    return Chart(title, draw, _ROW * len(rows))


def errors(results: Results, palette: Palette) -> Chart | None:
    rows = findings.deciding_rows(results)
    shares = {r.name: e for r in rows if (e := findings.worst_error(results, r)) is not None}
    if not shares:
        return None
    drawn = [min(max(share, 0.01), 1e6) for share in shares.values()]

    def draw(axes: Axes) -> None:
        left = scales.log_x(axes, [0.01, 10, *drawn], scales.count)
        _rows(axes, [(name, units.share(share)) for name, share in shares.items()])
        axes.axvspan(1, axes.get_xlim()[1], color=DANGER, alpha=0.09, linewidth=0)
        _mark(axes, 1, len(shares), DANGER)
        for y, (name, share) in enumerate(zip(shares, drawn, strict=True)):
            _bar(axes, y, left, Estimate(share, share, share), palette[name])

    return Chart("Largest error over its allowance", draw, _ROW * len(shares))


def phases(results: Results, comparison: Comparison, palette: Palette) -> Chart | None:
    summaries, runs = summarise(results, comparison), []
    for name, summary in summaries.items():
        if summary.setup:
            runs.append((name, name, _phases(summary, 0)))
        if cold := summary.cold_first_call:
            runs.append((name, f"{name}, cold cache", _phases(summary, cold - summary.first_call)))
    if not runs:
        return None

    def total(name: str, parts: list[float]) -> str:
        return findings.whole_run(summaries[name], sum(parts))

    def draw(axes: Axes) -> None:
        axes.set_xlim(0, 1)
        axes.set_xticks([0.25, 0.5, 0.75], ["25%", "50%", "75%"])
        _rows(axes, [(text, total(name, parts)) for name, text, parts in runs])
        for y, (name, _, parts) in enumerate(runs):
            left, colour = 0.0, palette[name].colour
            for seconds, look in zip(parts, _PHASES.values(), strict=True):
                if (share := seconds / sum(parts)) > 0.001:
                    axes.barh(y, share, _BAR, left, color=colour, edgecolor=colour, **look)
                left += share
        keys = [Patch(color=GUIDE, **look) for look in _PHASES.values()]
        names = [*list(_PHASES)[:-1], "steps" if comparison.problem.steps else "a call"]
        under = (0.5, -0.28 / (_ROW * len(runs)))
        axes.legend(keys, names, loc="upper center", bbox_to_anchor=under, ncols=4, handlelength=1)

    title = _titled("Shares of the whole run", results, comparison)
    return Chart(title, draw, _ROW * len(runs), below=0.3 + LINE)


def samples(results: Results, comparison: Comparison, palette: Palette) -> Chart | None:
    steps = {name: summary.step.value for name, summary in summarise(results, comparison).items()}
    calls = {name: _calls(row, steps[name]) for name in steps if (row := comparison.row(name))}
    if not calls:
        return None

    def draw(axes: Axes) -> None:
        values = [ratio for own in calls.values() for process in own for ratio in process]
        scales.log_x(axes, values, scales.ratio)
        _rows(axes, [(name, f"1x is {units.duration(step)}") for name, step in steps.items()])
        for y, (name, own) in enumerate(calls.items()):
            for number, process in enumerate(own):
                count = min(len(process), max(2, _MOST_CALLS // len(own)))
                shown = np.quantile(process, np.linspace(0, 1, count), method="nearest")
                top, bottom = (y - 0.22 + 0.55 * (number + end) / len(own) for end in (0, 0.85))
                # One broken line is a fraction of the size of a marker for each call.
                ys = np.tile([top, bottom, np.nan], len(shown))
                axes.plot(shown.repeat(3), ys, color=palette[name].colour, solid_capstyle="butt")

    title = _titled("Samples", results, comparison)
    size = f" ({results.varied} {comparison.size:,})" if comparison.size else ""
    return Chart(title + size, draw, 1.3 * _ROW * len(calls))


def _calls(row: Row, typical: float) -> list[list[float]]:
    """Each process's times, as multiples of the typical one."""
    calls = defaultdict[int, list[float]](list)
    for sample in row.samples:
        calls[sample.process] += [seconds / sample.steps / typical for seconds in sample.seconds]
    return list(calls.values())


def _phases(summary: Summary, compiling: float) -> list[float]:
    first_call = max(0.0, summary.first_call - summary.step.value)
    return [compiling, first_call, summary.setup - first_call, summary.total - summary.setup]


def _titled(title: str, results: Results, comparison: Comparison) -> str:
    return f"{findings.subject(results, comparison)}: {title}".removeprefix(": ")


def _rows(axes: Axes, texts: Sequence[tuple[str, str]]) -> None:
    axes.set(ylim=(len(texts) - 0.65, -0.68), yticks=[])
    axes.spines["left"].set_visible(False)
    across = axes.get_yaxis_transform()
    for y, (name, figure) in enumerate(texts):
        axes.text(0, y - 0.29, label(name, 50 - len(figure)), transform=across)
        axes.text(1, y - 0.29, figure, transform=across, ha="right", **FIGURE)


def _mark(axes: Axes, x: float, rows: int, colour: str) -> None:
    """A vertical line that is broken where the names are."""
    axes.vlines([x] * rows, np.arange(rows) - 0.24, np.arange(rows) + 0.3, colour, zorder=3)


def _bar(axes: Axes, y: int, start: float, end: Estimate, look: Look) -> None:
    axes.barh(y, end.value - start, _BAR, start, color=look.colour, linewidth=0)
    if end.value == start:
        axes.plot(start, y, look.marker, color=look.colour, markersize=8, zorder=4)
    if units.bounded(end) and end.low < end.high:
        axes.plot([end.low, end.high], [y, y], "|-", color="black", linewidth=1, zorder=5)
