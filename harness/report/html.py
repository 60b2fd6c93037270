"""Results as one HTML page that needs no network."""

from base64 import b64encode
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness.report import across, findings, outcome, provenance, sections
from harness.report.charts.canvas import svg
from harness.report.palette import palette_of
from harness.results.records import Results


def render(results: Sequence[Results]) -> str:
    runs = across.in_order(results)
    palette, together = palette_of(runs), across.overview(runs)
    environment = templates()
    environment.filters["svg"] = lambda chart: Markup(svg(chart))
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    environment.globals.update(
        across=across,
        findings=findings,
        outcome=outcome,
        provenance=provenance,
        palette=palette,
        failures=findings.FAILURES,
    )
    return environment.get_template("report.html.jinja").render(
        runs=[(run, sections.of_run(run, palette)) for run in runs],
        together=together,
        overview=together and sections.of_overview(together, palette),
    )


def templates() -> Environment:
    return Environment(
        loader=PackageLoader("harness.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shareable,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _shareable(value: object) -> object:
    """Applied to everything that a template prints, before it is escaped."""
    return findings.shareable(value) if type(value) is str else value
