"""The headline charts as one PNG, for a README or a slide."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.errors import UsageError
from harness.files import write_atomically
from harness.report import across, findings
from harness.report.charts import bars, curves
from harness.report.charts.canvas import Chart, Poster, poster
from harness.report.palette import Palette, palette_of
from harness.results.records import Results


def save(results: Sequence[Results], path: Path) -> None:
    write_atomically(path, render(results))


def render(results: Sequence[Results]) -> bytes:
    return figure(results).png()


def has_charts(results: Results) -> bool:
    return bool(_charts(results, palette_of([results]), alone=True))


def figure(results: Sequence[Results]) -> Poster:
    """Each comparison's speed-ups and each sweep's scaling curves, over their provenance."""
    runs = across.in_order(results)
    palette = palette_of(runs)
    drawn = [(run, own) for run in runs if (own := _charts(run, palette, alone=len(runs) == 1))]
    if not drawn:
        raise UsageError(
            "These results have no speed-ups to draw; use those of compare or sweep, "
            "with a baseline and another plugin that are both right."
        )
    charts, footer = [], []
    for number, (run, own) in enumerate(drawn, 1):
        prefix = f"{number}. " if len(drawn) > 1 else ""
        charts += [replace(chart, title=prefix + chart.title) for chart in own]
        footer += [prefix + findings.heading(run), across.hardware(run)]
    # A machine that several runs share is named once, after the last of them.
    footer = [line for i, line in enumerate(footer) if footer[i + 2 : i + 3] != [line]]
    return poster(
        charts, [*footer, "Logarithmic scales. Whiskers and pale bars are 95% intervals."]
    )


def _charts(results: Results, palette: Palette, alone: bool) -> list[Chart]:
    if results.varied:
        ratios = curves.speedups(results, palette)
        return ratios + curves.scaling(results, palette) if alone and len(ratios) == 1 else ratios
    charts = [bars.speedups(results, comparison, palette) for comparison in results.comparisons]
    return [chart for chart in charts if chart]
