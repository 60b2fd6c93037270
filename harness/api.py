"""`harness.check`, `compare` and `sweep`: the commands, as functions that return their results."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

from harness import pipeline
from harness.events import Progress, ignore
from harness.executors.local import Executor, Local
from harness.keywords import make_suite
from harness.options import DEFAULT_WORKLOAD
from harness.report.terminal import as_text
from harness.results.records import Results

Impl: TypeAlias = str | os.PathLike[str]
Impls: TypeAlias = Impl | Iterable[Impl]


@dataclass(frozen=True)
class PrintableResults(Results):
    """Results that print as their command does."""

    def __repr__(self) -> str:
        return as_text(self)


def check(impls: Impls = (), workload: str = DEFAULT_WORKLOAD, **keywords: Any) -> Results:
    """Cross-check names, files or folders; by default, every available implementation.

    `keywords` are the command's flags, such as `dtype="float64"` or `seed=1`, and `progress`, a
    function that gets each `harness.events.Event`.
    """
    return run("check", impls, workload, **keywords)


def compare(impls: Impls = (), workload: str = DEFAULT_WORKLOAD, **keywords: Any) -> Results:
    """Cross-check, then time beside `baseline`. The arguments are those of `check`."""
    return run("compare", impls, workload, **keywords)


def sweep(impls: Impls = (), workload: str = DEFAULT_WORKLOAD, **keywords: Any) -> Results:
    """`compare` at each of `sizes`. `save`, a function, gets the results after each size."""
    return run("sweep", impls, workload, **keywords)


def run(
    command: str,
    impls: Impls,
    workload: str,
    progress: Progress = ignore,
    save: Callable[[Results], None] = ignore,
    **keywords: Any,
) -> Results:
    if isinstance(keywords.get("baseline"), os.PathLike):
        keywords["baseline"] = os.fspath(keywords["baseline"])
    suite = make_suite(command, workload, keywords)
    several = [impls] if isinstance(impls, str | os.PathLike) else impls or ()
    words = [os.fspath(impl) for impl in several]
    with _executor(suite.options.scheduler, progress) as executor:
        results = pipeline.run(command, suite, words, executor, progress, save)
    return PrintableResults(**vars(results))


@contextmanager
def _executor(scheduler: str | None, progress: Progress) -> Iterator[Executor]:
    if scheduler is None:
        yield Local(progress)
        return
    from harness.executors.cluster import connect

    with connect(scheduler, progress) as cluster:
        yield cluster
