"""`harness check`, `compare` and `sweep`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

import harness
from harness.cli import options as o
from harness.cli.console import output, progress
from harness.errors import UsageError
from harness.files import require_writable, write_atomically
from harness.options import SWEEP_BUDGET, Settings

if TYPE_CHECKING:
    from harness.results.records import Results

_PRECISION = f"{Settings.precision:.0%}"


def check(
    context: Context,
    impls: o.Impls = None,
    workload: o.Workload = "mlp",
    problem: o.Problem = None,
    function: o.Function = None,
    layers: o.Layers = None,
    width: o.Width = None,
    rows: o.Rows = None,
    dtype: o.Dtype = None,
    steps: o.Steps = None,
    lr: o.Lr = None,
    reg: o.Reg = None,
    data: o.Data = None,
    target: o.Target = None,
    simulate: Annotated[
        bool, Option("--simulate", help="Check GPU plugins without a GPU, on small cases.")
    ] = False,
    seed: o.Seed = None,
    timeout: o.Timeout = Settings.timeout,
    threads: o.Threads = None,
    scheduler: o.Scheduler = None,
    json_file: o.Json = None,
    html: o.Html = None,
) -> int:
    """Cross-check implementations, and say what is wrong.

    Example: harness check --impl ./my_mlp.py
    """
    return _run(harness.check, context.params).exit_status


def compare(
    context: Context,
    impls: o.Impls = None,
    baseline: o.Baseline = "numpy",
    workload: o.Workload = "mlp",
    problem: o.Problem = None,
    function: o.Function = None,
    layers: o.Layers = None,
    width: o.Width = None,
    rows: o.Rows = None,
    dtype: o.Dtype = None,
    steps: o.Steps = None,
    lr: o.Lr = None,
    reg: o.Reg = None,
    data: o.Data = None,
    target: o.Target = None,
    threshold: Annotated[
        str | None,
        Option(metavar="PERCENT", help="Exit 1 on a clear slowdown of more than this, such as 5%."),
    ] = None,
    budget: o.Budget = Settings.budget,
    precision: o.Precision = _PRECISION,
    processes: o.Processes = Settings.processes,
    probes: o.Probes = True,
    seed: o.Seed = None,
    timeout: o.Timeout = Settings.timeout,
    threads: o.Threads = None,
    scheduler: o.Scheduler = None,
    json_file: o.Json = None,
    html: o.Html = None,
) -> int:
    """Cross-check implementations, then time them beside a baseline.

    Example: harness compare --impl new.py --baseline old.py --threshold 5%
    """
    given = dict(context.params)
    del given["threshold"]
    share = None if threshold is None else o.percentage(threshold, "--threshold")
    if share is not None and all(
        Path(i).resolve() == Path(baseline).resolve() for i in impls or ()
    ):
        raise UsageError("--threshold needs an --impl other than the baseline, to hold against it.")
    results = _run(harness.compare, given | {"pictures": bool(json_file or html)})
    if share is None or results.exit_status:
        return results.exit_status

    from harness.report.tables import changes_table
    from harness.report.terminal import show_table
    from harness.results.gate import against_baseline

    if not (changes := against_baseline(results, share)):
        raise UsageError("--impl holds only the baseline, so there is nothing to gate.")
    output().print()
    show_table(changes_table(changes, share), output())
    return int(any(change.regressed for change in changes))


def sweep(
    context: Context,
    impls: o.Impls = None,
    baseline: o.Baseline = "numpy",
    vary: Annotated[
        str | None,
        Option(metavar="WHAT", help="rows, width, length or threads. [default: rows or length]"),
    ] = None,
    sizes: Annotated[
        str | None, Option(metavar="10,100,1000", help="Its values. [default: a wide range]")
    ] = None,
    workload: o.Workload = "mlp",
    problem: o.Problem = None,
    function: o.Function = None,
    layers: o.Layers = None,
    width: o.Width = None,
    rows: o.Rows = None,
    dtype: o.Dtype = None,
    steps: o.Steps = None,
    lr: o.Lr = None,
    reg: o.Reg = None,
    data: o.Data = None,
    target: o.Target = None,
    budget: o.Budget = SWEEP_BUDGET,
    precision: o.Precision = _PRECISION,
    processes: o.Processes = Settings.processes,
    probes: o.Probes = True,
    seed: o.Seed = None,
    timeout: o.Timeout = Settings.timeout,
    threads: o.Threads = None,
    scheduler: o.Scheduler = None,
    json_file: o.Json = None,
    html: o.Html = None,
) -> int:
    """Compare over many sizes, and say from which on each is faster.

    An interrupted sweep resumes when the same command is run again.

    Example: harness sweep --impl numba-jit --vary width
    """
    from harness.results import storage

    def save(results: "Results") -> None:
        if json_file:
            storage.save(results, json_file)

    more = {"sizes": o.whole_numbers(sizes, "--sizes"), "save": save}
    return _run(harness.sweep, context.params | more).exit_status


def _run(job: Callable[..., "Results"], params: dict[str, Any]) -> "Results":
    from harness.report import terminal
    from harness.results import storage

    given = dict(params)
    json_file, html = (name and Path(name) for name in (given.pop("json_file"), given.pop("html")))
    inputs = [*(given["impls"] or ()), given.get("baseline"), given["data"]]
    require_writable([json_file, html], inputs)
    given["layers"] = o.whole_numbers(given["layers"], "--layers")
    if "precision" in given:
        given["precision"] = o.percentage(given["precision"], "--precision")
    with progress() as report:
        results = job(progress=report, **given)
    try:
        if json_file:
            storage.save(results, json_file)
        if html:
            from harness.report.html import render

            write_atomically(html, render([results]).encode())
    finally:
        terminal.show(results, output())
    return results
