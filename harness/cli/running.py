"""The commands that run plugins. `flags.with_flags` turns their `**keywords` into flags."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from harness.cli.console import output, progress
from harness.cli.flags import files_read
from harness.files import require_writable, write_atomically
from harness.options import DEFAULT_WORKLOAD, PLUGINS

Impls = Annotated[
    list[str] | None,
    Option(
        "--impl",
        metavar="NAME|FILE|FOLDER",
        help="A registered name, a .py file, a notebook or a folder of them. May be repeated. "
        "With a workload of your own, FILE:FUNCTION or MODULE:FUNCTION too. "
        "[default: every available implementation]",
        rich_help_panel=PLUGINS,
    ),
]
Workload = Annotated[
    str,
    Option(
        metavar="NAME|FILE",
        help="mlp, logistic, vector, an installed one, "
        "or a .py file with a reference and inputs of your own.",
        rich_help_panel=PLUGINS,
    ),
]
Json = Annotated[
    Path | None, Option("--json", metavar="FILE", help="Save the results, with raw samples.")
]
Html = Annotated[Path | None, Option(metavar="FILE", help="Write a one-file HTML report.")]
Verbose = Annotated[
    bool, Option("-v", "--verbose", help="Show every table: errors, set-up and resources.")
]


def check(
    *,
    impls: Impls = None,
    workload: Workload = DEFAULT_WORKLOAD,
    json: Json = None,
    html: Html = None,
    verbose: Verbose = False,
    **keywords: Any,
) -> int:
    """Cross-check implementations, and say what is wrong.

    Example: harness check --impl ./my_mlp.py
    """
    return _run("check", impls or [], workload, json, html, verbose, keywords)


def compare(
    *,
    impls: Impls = None,
    workload: Workload = DEFAULT_WORKLOAD,
    json: Json = None,
    html: Html = None,
    verbose: Verbose = False,
    **keywords: Any,
) -> int:
    """Cross-check implementations, then time them beside a baseline.

    Example: harness compare --impl my_mlp.py --against main --threshold 5%
    """
    keywords["pictures"] = bool(json or html)
    return _run("compare", impls or [], workload, json, html, verbose, keywords)


def sweep(
    *,
    impls: Impls = None,
    workload: Workload = DEFAULT_WORKLOAD,
    json: Json = None,
    html: Html = None,
    verbose: Verbose = False,
    **keywords: Any,
) -> int:
    """Compare over many sizes, and say from which on each is faster.

    An interrupted sweep resumes when the same command is run again.

    Example: harness sweep --impl numba-jit --vary width
    """
    return _run("sweep", impls or [], workload, json, html, verbose, keywords)


def train(
    *,
    impl: Annotated[
        str,
        Option(metavar="NAME|FILE", help="A registered name or a file.", rich_help_panel=PLUGINS),
    ] = "numba-jit",
    workload: Annotated[
        str, Option(metavar="NAME", help="mlp or logistic.", rich_help_panel=PLUGINS)
    ] = DEFAULT_WORKLOAD,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the model and its loss: .png, .svg, .pdf.")
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="FILE.npz", help="Keep the model, to use it on new data.")
    ] = None,
    **keywords: Any,
) -> None:
    """Check one implementation, train a model with it, and show how that went.

    Example: harness train --data iris.csv --target species --plot iris.png
    """
    from harness.training import command

    require_writable([plot, save], [impl, *files_read(workload, keywords)])
    # The progress line takes `print` over to standard error, where a pipe would miss it.
    say = partial(print, file=None if sys.stdout.isatty() else sys.stdout, flush=True)
    with progress() as report:
        command.train(impl, workload, keywords, command.Outputs(plot, save, say, report))


def _run(
    command: str,
    impls: list[str],
    workload: str,
    json: Path | None,
    html: Path | None,
    verbose: bool,
    keywords: dict[str, Any],
) -> int:
    from harness import api
    from harness.pipeline import Interrupted
    from harness.report import terminal
    from harness.results.storage import ResultsFile

    require_writable([json, html], [*impls, *files_read(workload, keywords)])
    file = ResultsFile(json)
    try:
        with progress() as report:
            results = api.run(command, impls, workload, report, file.save_so_far, **keywords)
    except Interrupted as interrupted:
        terminal.show(interrupted.results, output(), verbose)
        if saved := file.save(interrupted.results):
            print(f"Saved what was finished in {saved}", file=sys.stderr)
        raise
    try:
        file.save(results)
        if html:
            from harness.report.html import render

            write_atomically(html, render([results]).encode())
    finally:
        terminal.show(results, output(), verbose)
    return results.exit_status
