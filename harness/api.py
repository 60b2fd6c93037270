"""`harness.check`, `compare` and `sweep`: the commands, as functions that return their results."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

from harness.checking.exam import Exam
from harness.errors import UsageError, unknown
from harness.jobs import runs, sweeping
from harness.jobs.executors import Executor, Local
from harness.jobs.timing import Progress
from harness.options import SWEEP_BUDGET, Options, Settings
from harness.report.terminal import as_text
from harness.results.records import Results

Impl: TypeAlias = str | os.PathLike[str]


@dataclass
class Printable(Results):
    """Results that print as their command does."""

    def __repr__(self) -> str:
        return as_text(self)


def _quiet(_: object) -> None:
    pass


def check(
    impls: Impl | Iterable[Impl] = (),
    workload: str = "mlp",
    *,
    scheduler: str | None = None,
    progress: Progress = _quiet,
    **options: Any,
) -> Results:
    """Cross-check names, files or folders; by default, every available implementation.

    `options` are the command's, such as `layers=(2, 8, 2)`, `dtype="float64"` or `seed=1`.
    """
    exam = _exam(workload, options)
    with _executor(scheduler, progress) as executor:
        return Printable(**vars(runs.check(exam, _words(impls), executor)))


def compare(
    impls: Impl | Iterable[Impl] = (),
    workload: str = "mlp",
    *,
    baseline: Impl = "numpy",
    scheduler: str | None = None,
    progress: Progress = _quiet,
    **options: Any,
) -> Results:
    """Cross-check, then time beside `baseline`. The arguments are those of `check`."""
    exam = _timed_exam(workload, options)
    with _executor(scheduler, progress) as executor:
        return Printable(**vars(runs.compare(exam, _words(impls), os.fspath(baseline), executor)))


def sweep(
    impls: Impl | Iterable[Impl] = (),
    workload: str = "mlp",
    *,
    vary: str | None = None,
    sizes: Sequence[int] | None = None,
    baseline: Impl = "numpy",
    scheduler: str | None = None,
    progress: Progress = _quiet,
    save: Callable[[Results], None] = _quiet,
    **options: Any,
) -> Results:
    """`compare` at each of `sizes`. `save` gets the results so far, after each size."""
    exam = _timed_exam(workload, options | {"budget": options.get("budget", SWEEP_BUDGET)})
    with _executor(scheduler, progress) as executor:
        results = sweeping.sweep(
            exam, _words(impls), os.fspath(baseline), vary, sizes, executor, progress, save
        )
    return Printable(**vars(results))


def _words(impls: Impl | Iterable[Impl]) -> list[str]:
    several = [impls] if isinstance(impls, str | os.PathLike) else impls or ()
    return [os.fspath(impl) for impl in several]


def _exam(workload: str, keywords: dict[str, Any]) -> Exam:
    given = {name: value for name, value in keywords.items() if value is not None}
    known = ["target", *(part.name for kind in (Options, Settings) for part in fields(kind))]
    if strangers := given.keys() - known:
        raise unknown("option", min(strangers), known)
    if "data" in given or "target" in given:
        from harness.datasets import read_dataset  # pandas is slow to import.

        given["data"] = read_dataset(given.get("data"), given.pop("target", None))
    if "layers" in given:
        given["layers"] = tuple(given["layers"])
    settings = {part.name: given.pop(part.name) for part in fields(Settings) if part.name in given}
    return Exam(Options(workload, **given), Settings(**settings))


def _timed_exam(workload: str, keywords: dict[str, Any]) -> Exam:
    if keywords.get("simulate"):
        raise UsageError("Nothing simulated is timed; use check for that.")
    return _exam(workload, keywords)


@contextmanager
def _executor(scheduler: str | None, progress: Progress) -> Iterator[Executor]:
    if scheduler is None:
        yield Local(progress)
        return
    from harness.jobs.cluster import connect

    with connect(scheduler, progress) as cluster:
        yield cluster
