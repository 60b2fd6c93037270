"""`compare` over a range of sizes, saved as it goes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from time import monotonic

from harness import machine
from harness.checking.exam import Exam
from harness.errors import UsageError, unknown
from harness.jobs import runs
from harness.jobs.executors import Executor
from harness.jobs.journal import Journal
from harness.jobs.timing import Progress
from harness.plugins.selection import Entrant
from harness.results import statistics
from harness.results.records import Comparison, Results, Row, Status

MAX_SIZES = 200


def sweep(
    exam: Exam,
    impls: Sequence[str],
    baseline: str,
    vary: str | None,
    sizes: Sequence[int] | None,
    executor: Executor,
    progress: Progress,
    save: Callable[[Results], None],
) -> Results:
    start, field = monotonic(), runs.choose(exam, impls, baseline)
    varied = vary or next(iter(exam.spec.sweep_sizes))
    plan = _plan(exam, varied, sizes, executor, len(field.entrants))
    journal = Journal(exam, field.entrants, varied, plan, type(executor))
    saved = journal.read()
    checked = runs.qualify(exam, field, executor)
    done: list[Comparison] = []
    words = ["--vary", varied, "--sizes", ",".join(map(str, plan))]
    for number, size in enumerate(plan, 1):
        found = [comparison for comparison in saved if comparison.size == size]
        if _reusable(found, checked):
            progress(f"Resuming: {varied} {size:,} is already done")
        else:
            progress(f"Size {number} of {len(plan)}: {varied} {size:,}")
            found = runs.time_qualified(_at_size(exam, varied, size), field, checked, executor)
        done += [replace(comparison, size=size) for comparison in found]
        checked = [(entrant, _carried(row, found, varied)) for entrant, row in checked]
        results = runs.assemble("sweep", exam, field, done, monotonic() - start, *words)
        results.varied = varied
        journal.write(
            replace(results, comparisons=done + [c for c in saved if (c.size or 0) > size])
        )
        save(results)
    journal.discard()
    return results


def _plan(
    exam: Exam, varied: str, sizes: Sequence[int] | None, executor: Executor, plugins: int
) -> list[int]:
    """The sizes to run. A default one that does not fit is left out; a user's is an error."""
    cores = machine.cores()
    threads = sorted({cores, *(2**power for power in range(cores.bit_length()))})
    defaults = {**exam.spec.sweep_sizes, "threads": threads}
    if varied not in defaults:
        raise unknown(f"size of {exam.workload.name} to vary", varied, defaults)
    if sizes is not None and not (1 <= len(sizes) <= MAX_SIZES and min(sizes) >= 1):
        raise UsageError(f"--sizes takes 1 to {MAX_SIZES} values, each of 1 or more.")
    plan: list[int] = []
    for size in sorted(set(sizes or defaults[varied])):
        try:
            executor.require_memory(_at_size(exam, varied, size), plugins)
        except UsageError:
            if sizes or not plan:
                raise
        else:
            plan.append(size)
    return plan


def _at_size(exam: Exam, varied: str, size: int) -> Exam:
    if varied == "threads":
        return Exam(exam.options, replace(exam.settings, threads=size))
    if varied == "width":
        return Exam(replace(exam.options, width=size), exam.settings)
    return Exam(replace(exam.options, rows=size), exam.settings)


def _reusable(found: list[Comparison], checked: list[tuple[Entrant, Row]]) -> bool:
    """A saved failure is never reused: it runs again, and shows its error again."""
    failing_now = {row.name for _, row in checked if row.status.failed}
    failed_then = {row.name for c in found for row in c.rows if row.status.failed}
    return bool(found) and failing_now == failed_then


def _carried(row: Row, found: list[Comparison], varied: str) -> Row:
    """The row that enters the next size: out if it failed or was dropped, else with its pace."""
    paces = []
    for comparison in found:
        latest = comparison.row(row.name) or row
        if latest.status.failed or (latest.status is Status.TOO_SLOW and varied != "threads"):
            return replace(latest, samples=[], phases=[])
        if latest.samples and comparison.problem.flops:
            paces.append(statistics.step_time(latest).value / comparison.problem.flops)
    # Small sizes are all overhead, which would forecast every plugin as too slow.
    timed_well = found[0].problem.flops > 1e5 and paces
    return replace(row, seconds_per_flop=max(paces), earliest_call=None) if timed_well else row
