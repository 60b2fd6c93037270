"""`harness diff`: the gate for saved results."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.console import output
from harness.flags import Percentage
from harness.results.diff import USUAL_THRESHOLD, between_runs


def diff(
    old: Annotated[Path, Argument(metavar="OLD.json", help="Results from before the change.")],
    new: Annotated[Path, Argument(metavar="NEW.json", help="Results from after it.")],
    threshold: Annotated[
        str, Option(metavar="PERCENT", help="The slowdown that is tolerated.")
    ] = f"{USUAL_THRESHOLD:.0%}",
    markdown: Annotated[
        bool, Option("--markdown", help="Print Markdown, for a pull request.")
    ] = False,
) -> int:
    """Exit 1 if a plugin got slower, turned wrong, or cannot be compared.

    Both files come from the same command with --json, on the same hardware.
    """
    from harness.report.tables import changes_table
    from harness.report.terminal import show_table
    from harness.results import storage

    share = Percentage().read("--threshold", threshold)
    changes = between_runs(storage.read(old), storage.read(new), share)
    table = changes_table(changes, share)
    if markdown:
        from harness.report.markdown import render_table

        output().out(render_table(table))
    else:
        show_table(table, output())
    return int(any(change.regressed for change in changes))
