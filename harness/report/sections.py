"""What the HTML page shows, in order. A part with no data is left out."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from harness.prose import listed
from harness.report import across, findings, summary, tables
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
    details: list[Table] = field(default_factory=list)
    """Long tables, which stay folded until they are wanted."""
    drawings: list[Drawing] = field(default_factory=list)
    explained: list[Row] = field(default_factory=list)
    """Rows that did not pass."""
    remarked: list[Row] = field(default_factory=list)
    """Rows that passed, with something to say."""
    left_out: dict[str, str] = field(default_factory=dict)


def of_run(results: Results, palette: Palette) -> list[Section]:
    by_title = {table.title: [table] for table in tables.tables(results)}
    rows = sorted(findings.worst_rows(results), key=lambda row: not row.status.failed)
    unsized = [comparison for comparison in results.comparisons if not comparison.size]
    right = Section(
        tables.RIGHT,
        "Each result is held against the reference. "
        "The allowance is what rounding could explain: a red bar is past it, and earns no rank.",
        _present([bars.errors(results)]),
        by_title.get(tables.RIGHT, []),
        explained=[row for row in rows if not row.status.agrees],
        remarked=[row for row in rows if row.status.agrees and findings.explanation(row)],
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
        faster.tables = [summary.summary(results)] if faster.tables else []
        faster.details = by_title.get(tables.FASTER, [])
    timing = [
        faster,
        Section(
            "Where does the time go?",
            "First call is what that call takes beyond a steady one; transfers are upload, "
            "preparation and download. Start-up, which is mostly imports, is in a table alone.",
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
    failed = any(row.status.failed for row in rows)
    sections = [right, *timing] if failed else [*timing, right]
    if sheet := summary.class_sheet(results):
        sections.insert(0, Section(sheet.title, "", tables=[sheet]))
    if results.gate:
        gate = tables.without_empty_columns(tables.gate_table(results))
        sections.insert(0, Section(gate.title, "", tables=[gate]))
    sections += [_pictures(results, c, c.pictures, palette) for c in unsized if c.pictures]
    return [s for s in sections if s.charts or s.tables or s.drawings]


def of_overview(together: across.Overview, palette: Palette) -> Section:
    charts = []
    for problem, entries in together.problems.items():
        if entries[0].comparison.size:
            continue
        title = f"{problem}: Time {findings.per(entries[0].comparison)}"
        series = defaultdict[str, curves.Series](dict)
        for entry in entries:
            for name, figures in entry.summaries.items():
                series[name][entry.number] = figures.step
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


def _pictures(
    results: Results, comparison: Comparison, pictures: Pictures, palette: Palette
) -> Section:
    drawings = drawings_of(pictures, results.baseline)
    guide = ["Curves that agree lie on top of each other."]
    furthest = max((curve.steps[-1] for curve in pictures.curves.values()), default=0)
    reached = {name: curve.steps[-1] for name, curve in pictures.curves.items()}
    if short := [name for name, steps in reached.items() if 0 < steps < furthest]:
        guide.append(f"The curve stops early, where its time ran out, for {listed(short)}.")
    if slow := [name for name, steps in reached.items() if not steps]:
        guide.append(f"Too slow to reach a first point: {listed(slow)}.")
    if drawings:
        guide.append(f"On each {pictures.regions_name}, black marks any disagreement.")
    drawn = pictures.regions or pictures.curves
    if absent := [name for name in summarise(results, comparison) if name not in drawn]:
        guide.append(f"This run has no {pictures.regions_name or 'curve'} for {listed(absent)}.")
    charts = curves.over_steps(pictures, results.baseline, palette)
    return Section(pictures.title, " ".join(guide), charts, drawings=drawings)


def _sampled(results: Results) -> list[Comparison]:
    """Of a sweep, for each function, only the largest size that the most plugins reached."""
    if not results.varied:
        return results.comparisons
    ranked = sorted(results.comparisons, key=lambda c: (len(summarise(results, c)), c.size or 0))
    chosen = {comparison.problem.function: comparison for comparison in ranked}
    return [chosen[name] for name in dict.fromkeys(c.problem.function for c in results.comparisons)]


def _present(charts: Iterable[Chart | None]) -> list[Chart]:
    return [chart for chart in charts if chart]
