"""`harness report`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from harness.errors import UsageError
from harness.files import require_writable, write_atomically

if TYPE_CHECKING:
    from harness.results.records import Results

_SUFFIXES = (".html", ".htm", ".md", ".csv", ".png")


def report(
    files: Annotated[
        list[Path],
        Argument(
            metavar="RESULTS.json...",
            help="Saved with --json, or by pytest --benchmark-json. "
            "Several give machines side by side, or one machine's history.",
        ),
    ],
    output: Annotated[
        Path,
        Option(
            "-o",
            "--output",
            metavar="FILE",
            help="Its ending chooses: .html for the page, .md or .csv for the tables, "
            ".png for the speed-ups as a picture.",
        ),
    ],
) -> None:
    """Make a report from saved results.

    Example: harness report results.json -o report.html
    """
    from harness.report.inputs import read

    require_writable([output], files)
    if output.suffix.lower() not in _SUFFIXES:
        raise UsageError(f"Cannot write {output}: its name must end in .html, .md, .csv or .png.")
    write_atomically(output, _render([read(file) for file in files], output.suffix.lower()))
    print(f"Wrote {output}")


def _render(results: Sequence["Results"], suffix: str) -> bytes:
    if suffix == ".png":
        from harness.report import picture

        return picture.render(results)
    if suffix == ".md":
        from harness.report import markdown

        return markdown.render(results).encode()
    if suffix == ".csv":
        from harness.report import csv

        # Without the mark, Excel reads the file in the locale's own encoding.
        return csv.render(results).encode("utf-8-sig")
    from harness.report import html

    return html.render(results).encode()
