"""`harness report`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from harness.cli.console import progress
from harness.errors import UsageError
from harness.events import Event, Stage
from harness.files import require_writable, write_atomically
from harness.prose import counted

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
    only: Annotated[
        str | None,
        Option(
            "--impl",
            "--only",
            metavar="NAME",
            help="Show one submission and no one else's: a row's name, or a folder of rows.",
        ),
    ] = None,
    each: Annotated[
        bool,
        Option("--each", help="Write such a report for each row, with its name for {} in FILE."),
    ] = False,
    sheet: Annotated[
        bool,
        Option(
            "--sheet", help="For .csv: a line for each submission, and columns for each function."
        ),
    ] = False,
) -> None:
    """Make a report from saved results.

    Example: harness report class.json --each -o "feedback/{}.html"
    """
    from harness.report.inputs import read
    from harness.report.summary import fits_a_sheet
    from harness.results.excerpts import excerpts

    suffix = output.suffix.lower()
    if not each:
        require_writable([output], files)
    if suffix not in _SUFFIXES:
        raise UsageError(f"Cannot write {output}: its name must end in .html, .md, .csv or .png.")
    if each and (only or "{}" not in str(output)):
        raise UsageError('--each takes no --impl, and needs {} in -o, as in "feedback/{}.html".')
    runs = [read(file) for file in files]
    if sheet and (suffix != ".csv" or len(runs) > 1 or not fits_a_sheet(runs[0])):
        raise UsageError("--sheet makes a .csv from the results of one check or compare.")
    if each:
        _write_each(runs, output, files, sheet)
    else:
        write_atomically(output, _render(excerpts(runs, only) if only else runs, suffix, sheet))
        print(f"Wrote {output}")


def _write_each(runs: Sequence["Results"], pattern: Path, inputs: list[Path], sheet: bool) -> None:
    from harness.results.excerpts import excerpts, submissions

    names = submissions(runs)
    # A name from a results file must not lead out of the folder.
    paths = [Path(str(pattern).replace("{}", re.sub(r"[^\w .-]|^\.", "_", n))) for n in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    require_writable(paths, inputs)
    with progress() as report:
        for done, (name, path) in enumerate(zip(names, paths, strict=True)):
            report(Event(Stage.DRAWING, name, done, len(names)))
            write_atomically(path, _render(excerpts(runs, name), pattern.suffix.lower(), sheet))
    print(f"Wrote {counted(len(paths), 'report')} as {pattern}")


def _render(results: Sequence["Results"], suffix: str, sheet: bool) -> bytes:
    if suffix == ".png":
        from harness.report import picture

        return picture.render(results)
    if suffix == ".md":
        from harness.report import markdown

        return markdown.render(results).encode()
    if suffix == ".csv":
        from harness.report import csv

        # Without the mark, Excel reads the file in the locale's own encoding.
        return (csv.render_sheet(results[0]) if sheet else csv.render(results)).encode("utf-8-sig")
    from harness.report import html

    return html.render(results).encode()
