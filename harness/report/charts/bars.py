"""Charts with a row for each plugin: its name and figure on one line, its bar beneath."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from harness.report import findings, units
from harness.report.charts import scales
from harness.report.charts.canvas import FIGURE, GUIDE, LINE, NEUTRAL, Chart, label
from harness.report.palette import DANGER, Look, Palette
from harness.results.records import Comparison, Results, Row
from harness.results.statistics import Estimate, Summary, summarise

MOST_ROWS = 40
"""Past this, as for a class, a chart with a row each says less than the table does."""

_ROW = 0.38
_BAR = 0.32
_MOST_CALLS = 200
_LEAST_SHARE = 0.005  # A thinner part cannot be seen.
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
    title = _titled(f"Speed-up over {results.baseline}", results, comparison)
    if len(ratios) > MOST_ROWS:
        return _histogram(title, [ratio.value for ratio in ratios.values() if ratio])
    # One scale for all of a run's charts, so that their bars can be compared.
    every = [s.speedup for c in results.comparisons for s in summarise(results, c).values()]
    texts = [(name, _speedup(ratio)) for name, ratio in ratios.items()]

    def draw(axes: Axes) -> None:
        scales.log_x(axes, [1, *scales.reach(filter(None, every))], scales.ratio)
        _rows(axes, texts)
        _mark(axes, 1, len(ratios), GUIDE)
        for y, (name, ratio) in enumerate(ratios.items()):
            _bar(axes, y, 1, ratio or Estimate(1, 1, 1), palette[name])

    return Chart(title, draw, _ROW * len(ratios), description=_described(texts))


def _speedup(ratio: Estimate | None) -> str:
    """The whiskers show the interval."""
    if ratio is None:
        return "baseline"
    unclear = ratio.spans_one
    return "no clear difference" if unclear else units.roughly(ratio)


def _histogram(title: str, ratios: Sequence[float]) -> Chart:
    def draw(axes: Axes) -> None:
        scales.log_x(axes, [1, *ratios], scales.ratio)
        axes.hist(ratios, np.geomspace(*axes.get_xlim(), 25).tolist(), color=NEUTRAL, rwidth=0.9)
        axes.axvline(1, color=GUIDE, linestyle="--")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set_ylabel("implementations")

    low, middle, high = (units.times(value, 2) for value in np.quantile(ratios, [0, 0.5, 1]))
    description = f"{len(ratios)} implementations, from {low} to {high}; the median is {middle}"
    return Chart(title, draw, 1.8, left=0.6, description=description)


def times(title: str, rows: Sequence[tuple[str, Look, Estimate]]) -> Chart:
    texts = [(name, units.duration(time.value)) for name, _, time in rows]

    def draw(axes: Axes) -> None:
        values = scales.reach(time for _, _, time in rows)
        left = scales.log_x(axes, [min(values) / 2, *values], units.duration)
        _rows(axes, texts)
        for y, (_, look, time) in enumerate(rows):
            _bar(axes, y, left, time, look)

    return Chart(title, draw, _ROW * len(rows), description=_described(texts))


def errors(results: Results) -> Chart | None:
    """Coloured by verdict, and not by plugin, so that red always means wrong."""
    rows = findings.worst_rows(results)
    shares = [(r, e) for r in rows if (e := findings.worst_error(results, r)) is not None]
    if not 0 < len(shares) <= MOST_ROWS:
        return None
    # An error that was shown to be rounding may pass the allowance, and is still not wrong.
    drawn = [min(max(share, 0.01), 1e6 if row.status.failed else 1) for row, share in shares]
    texts = [
        (row.name, "rounding only" if row.status.agrees and share > 1 else units.share(share))
        for row, share in shares
    ]

    def draw(axes: Axes) -> None:
        left = scales.log_x(axes, [0.01, 10, *drawn], scales.count)
        _rows(axes, [(f"{label(name, 46 - len(text))}: {text}", "") for name, text in texts])
        _mark(axes, 1, len(shares), DANGER)
        for y, ((row, _), share) in enumerate(zip(shares, drawn, strict=True)):
            axes.barh(y, axes.get_xlim()[1] - 1, _BAR, 1, color=DANGER, alpha=0.13, linewidth=0)
            colour = DANGER if row.status.failed else NEUTRAL
            axes.barh(y, share - left, _BAR, left, color=colour, linewidth=0)

    title = "Largest error over its allowance"
    return Chart(title, draw, _ROW * len(shares), description=_described(texts))


def phases(results: Results, comparison: Comparison, palette: Palette) -> Chart | None:
    summaries, runs = summarise(results, comparison), []
    for name, summary in summaries.items():
        if summary.setup:
            runs.append((name, name, _phases(summary, 0)))
        if cold := summary.cold_first_call:
            runs.append((name, f"{name}, cold cache", _phases(summary, cold - summary.first_call)))
    if not runs or len(summaries) > MOST_ROWS:
        return None
    texts = [(text, findings.whole_run(summaries[name], sum(parts))) for name, text, parts in runs]

    def draw(axes: Axes) -> None:
        axes.set_xlim(0, 1)
        axes.set_xticks([0.25, 0.5, 0.75], ["25%", "50%", "75%"])
        _rows(axes, texts)
        seen = set()
        for y, (name, _, parts) in enumerate(runs):
            left, colour = 0.0, palette[name].colour
            for seconds, (phase, look) in zip(parts, _PHASES.items(), strict=True):
                if (share := seconds / sum(parts)) > _LEAST_SHARE:
                    axes.barh(y, share, _BAR, left, color=colour, edgecolor=colour, **look)
                    seen.add(phase)
                left += share
        present = [phase for phase in _PHASES if phase in seen]
        keys = [Patch(color=GUIDE, **_PHASES[phase]) for phase in present]
        names = [p if p != "steps" or comparison.problem.steps else "a call" for p in present]
        under = (0.5, -0.28 / (_ROW * len(runs)))
        axes.legend(keys, names, loc="upper center", bbox_to_anchor=under, ncols=4, handlelength=1)

    whole = "the whole run" if comparison.problem.steps else "one call in a new process"
    title = _titled(f"Shares of {whole}", results, comparison)
    return Chart(title, draw, _ROW * len(runs), below=0.3 + LINE, description=_described(texts))


def samples(results: Results, comparison: Comparison, palette: Palette) -> Chart | None:
    steps = {name: summary.step.value for name, summary in summarise(results, comparison).items()}
    calls = {name: _calls(row, steps[name]) for name in steps if (row := comparison.row(name))}
    if not 0 < len(calls) <= MOST_ROWS:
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
    spans = [
        (name, f"{min(map(min, own)):.2f} to {max(map(max, own)):.2f} times the typical time")
        for name, own in calls.items()
    ]
    return Chart(title + size, draw, 1.3 * _ROW * len(calls), description=_described(spans))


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


def _described(texts: Sequence[tuple[str, str]]) -> str:
    return "; ".join(f"{name}: {figure}" for name, figure in texts)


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
    if end.bounded and end.low < end.high:
        # As lines: a page's style cannot reach the colour of a marker.
        axes.hlines(y, end.low, end.high, "black", linewidth=1, zorder=5)
        axes.vlines([end.low, end.high], y - 0.1, y + 0.1, "black", linewidth=1, zorder=5)
