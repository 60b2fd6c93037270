"""`harness.check`, `compare` and `sweep`: the commands, as functions that return their results."""

import inspect
import os
import textwrap
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, TypeAlias, TypeVar

from harness import pipeline
from harness.events import Progress, ignore
from harness.executors.local import Executor, Local
from harness.keywords import every_flag, prepare
from harness.options import DEFAULT_WORKLOAD
from harness.report import notebook
from harness.report.notebook import DisplayedResults
from harness.results.records import Results

Impl: TypeAlias = Any
"""A name or a path; a function, for a `reference`; or a module or object with the functions."""

Workload: TypeAlias = str | os.PathLike[str]
Command = TypeVar("Command", bound=Callable[..., DisplayedResults])

_OWN_KEYWORDS = {
    "reference": "The function to agree with, or a list of them. It takes the workload's place.",
    "inputs": "inputs(n, rng) returns the reference's arguments at size n.",
    "edge_cases": "edge_cases(rng) yields further arguments that must work.",
    "progress": "A function that gets each harness.events.Event. [default: a line, in a notebook]",
}


def _with_keywords(command: Command) -> Command:
    """Show the real keywords in `help` and in completion, in place of `**keywords`."""
    helps = _OWN_KEYWORDS | every_flag(command.__name__)
    *positional, others = inspect.signature(command).parameters.values()
    keywords = [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in helps]
    plain = [parameter.replace(annotation=parameter.empty) for parameter in [*positional, others]]
    command.__signature__ = inspect.Signature([*plain[:-1], *keywords, plain[-1]])  # type: ignore[attr-defined]
    lines = (
        textwrap.fill(f"{n}: {text}", 92, subsequent_indent="    ") for n, text in helps.items()
    )
    command.__doc__ = "\n".join([inspect.getdoc(command) or "", "", *lines])
    return command


@_with_keywords
def check(
    impls: Impl = (), workload: Workload = DEFAULT_WORKLOAD, **keywords: Any
) -> DisplayedResults:
    """Cross-check names, files, folders or functions; by default, every one there is.

    harness.check([f, g], reference=slow, inputs=make)
    """
    return run("check", impls, workload, **keywords)


@_with_keywords
def compare(
    impls: Impl = (), workload: Workload = DEFAULT_WORKLOAD, **keywords: Any
) -> DisplayedResults:
    """Cross-check names, files, folders or functions, then time them beside a baseline.

    harness.compare([f, g], reference=slow, inputs=make, size=10_000)
    """
    return run("compare", impls, workload, **keywords)


@_with_keywords
def sweep(
    impls: Impl = (), workload: Workload = DEFAULT_WORKLOAD, **keywords: Any
) -> DisplayedResults:
    """`compare` at each of `sizes`. `save`, a function, gets the results after each size.

    harness.sweep([f, g], reference=slow, inputs=make).plot()
    """
    return run("sweep", impls, workload, **keywords)


def run(
    command: str,
    impls: Impl,
    workload: Workload,
    progress: Progress | None = None,
    save: Callable[[Results], None] = ignore,
    **keywords: Any,
) -> DisplayedResults:
    with ExitStack() as stack:
        progress = progress or stack.enter_context(notebook.progress())
        suite, names = prepare(command, impls, workload, keywords)
        stack.enter_context(closing(suite))
        executor = stack.enter_context(_executor(suite.options.scheduler, progress))
        results = pipeline.run(command, suite, names, executor, progress, save)
    return DisplayedResults(**vars(results))


@contextmanager
def _executor(scheduler: str | None, progress: Progress) -> Iterator[Executor]:
    if scheduler is None:
        yield Local(progress)
        return
    from harness.executors.cluster import connect

    with connect(scheduler, progress) as cluster:
        yield cluster
