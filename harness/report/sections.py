"""What the HTML page shows, in order. A part with no data is left out."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from harness.report import across, findings, tables
from harness.report.charts import bars, curves
from harness.report.charts.canvas import Chart
from harness.report.charts.regions import Drawing, drawings_of
from harness.report.palette import Palette
from harness.report.tables import Table
from harness.results.records import Comparison, Pictures, Results, Row
from harness.results.statistics import summarise


@dataclass
class Section:
    title: str
    guide: str
    """How to read it."""
    charts: list[Chart] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    drawings: list[Drawing] = field(default_factory=list)
    explained: list[Row] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)


def of_run(results: Results, palette: Palette) -> list[Section]:
    by_title = {table.title: [table] for table in tables.tables(results)}
    rows = sorted(findings.deciding_rows(results), key=lambda row: not row.status.failed)
    unsized = [comparison for comparison in results.comparisons if not comparison.size]
    right = Section(
        tables.RIGHT,
        "Each result is held against a float64 reference. "
        "The allowance is what rounding could explain: above 1 is wrong, and earns no rank.",
        _present([bars.errors(results, palette)]),
        by_title.get(tables.RIGHT, []),
        explained=[row for row in rows if findings.explanation(row)],
        left_out=results.left_out,
    )
    faster = Section(
        tables.FASTER,
        "Right of 1x is faster than the baseline, on a logarithmic scale. "
        "Whiskers are 95% intervals.",
        _present(bars.speedups(results, comparison, palette) for comparison in unsized),
        by_title.get(tables.FASTER, []),
    )
    if results.varied:
        faster.title = "From what size on?"
        faster.guide = (
            "Both scales are logarithmic, and pale bars are 95% intervals. "
            "Above the dashed line is faster than the baseline; a ring marks a crossover."
        )
        faster.charts = curves.speedups(results, palette) + curves.scaling(results, palette)
    timing = [
        faster,
        Section(
            "Where does the time go?",
            "First call is what that call takes beyond a steady one; transfers are upload, "
            "preparation and download. Start-up, which is mostly imports, is in the table alone.",
            _present(bars.phases(results, comparison, palette) for comparison in unsized),
            by_title.get(tables.SET_UP, []) + by_title.get(tables.RESOURCES, []),
        ),
        Section(
            "How steady are the times?",
            "The raw samples: a tick is a timed call, and each process has its own line. "
            "Where there are hundreds, they are thinned evenly, keeping the fastest and slowest.",
            _present(bars.samples(results, c, palette) for c in _sampled(results)),
        ),
    ]
    if results.gate:
        gate = tables.tables(results)[-1]
        timing.insert(0, Section(gate.title, "", tables=[gate]))
    failed = any(row.status.failed for row in rows)
    sections = [right, *timing] if failed else [*timing, right]
    sections += [_pictures(c.pictures, results.baseline, palette) for c in unsized if c.pictures]
    return [s for s in sections if s.charts or s.tables or s.drawings]


def of_overview(together: across.Overview, palette: Palette) -> Section:
    charts = []
    for problem, entries in together.problems.items():
        if entries[0].comparison.size:
            continue
        title = f"{problem}: Time {findings.per(entries[0].comparison)}"
        series = defaultdict[str, curves.Series](dict)
        for entry in entries:
            for name, summary in entry.summaries.items():
                series[name][entry.number] = summary.step
        if together.one_machine:
            charts += curves.history(title, series, palette)
        else:
            rows = [
                (f"{name}, run {number}", palette[name], time)
                for name, own in series.items()
                for number, time in own.items()
            ]
            charts.append(bars.times(title, rows))
    guide = "The problems that several runs share. The scale is logarithmic; less is faster."
    return Section(together.title, guide, charts, [across.table(together)])


def _pictures(pictures: Pictures, baseline: str | None, palette: Palette) -> Section:
    drawings = drawings_of(pictures, baseline)
    guide = "Curves that agree lie on top of each other; a slow plugin's stops early."
    if drawings:
        guide += f" On each {pictures.regions_name}, black marks any disagreement."
    charts = curves.over_steps(pictures, baseline, palette)
    return Section(pictures.title, guide, charts, drawings=drawings)


def _sampled(results: Results) -> list[Comparison]:
    """Of a sweep, for each function, only the largest size that the most plugins reached."""
    if not results.varied:
        return results.comparisons
    ranked = sorted(results.comparisons, key=lambda c: (len(summarise(results, c)), c.size or 0))
    chosen = {comparison.problem.function: comparison for comparison in ranked}
    return [chosen[name] for name in dict.fromkeys(c.problem.function for c in results.comparisons)]


def _present(charts: Iterable[Chart | None]) -> list[Chart]:
    return [chart for chart in charts if chart]
