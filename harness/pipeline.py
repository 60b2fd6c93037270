"""A run, from top to bottom: select, check, time, record."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from harness.checking.suite import Suite
from harness.errors import UsageError
from harness.events import Event, Progress, Stage
from harness.executors.local import Executor
from harness.recording import comparisons
from harness.recording.record import Record
from harness.recording.rows import may_be_timed
from harness.recording.sweep_cache import SweepCache
from harness.results.records import Comparison, Results
from harness.selecting import revisions, sources
from harness.selecting.candidates import Selection
from harness.sweep_plan import SweepPlan
from harness.timing.benchmark import MOST_TIMED_AT_ONCE


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with whatever had been finished."""

    def __init__(self, results: Results) -> None:
        super().__init__()
        self.results = results


def run(
    command: str,
    suite: Suite,
    impls: Sequence[str],
    executor: Executor,
    progress: Progress,
    save: Callable[[Results], None],
) -> Results:
    """`check` stops before timing. `sweep` is `compare` at several sizes, and saves each one."""
    with _select(command, suite, impls) as selection:
        record = Record(command, suite, selection)
        at_once = executor.parallel_checks if command == "check" else MOST_TIMED_AT_ONCE
        plugins = min(len(selection.candidates), at_once)
        require_memory = partial(executor.require_memory, plugins=plugins)
        try:
            if command == "sweep":
                _sweep(suite, SweepPlan(suite, require_memory), record, executor, progress, save)
            else:
                require_memory(suite)
                if _check(suite, record, executor) and command == "compare":
                    record.timed += _time(suite, record, executor)
        except KeyboardInterrupt:
            if record.checks:
                raise Interrupted(record.results(partial=True)) from None
            raise
        return record.results()


@contextmanager
def _select(command: str, suite: Suite, impls: Sequence[str]) -> Iterator[Selection]:
    options, catalogue = suite.options, suite.catalogue
    with ExitStack() as stack:
        baseline = None
        if options.against:
            if len(impls) != 1 or options.baseline:
                raise UsageError("--against takes one --impl, and no --baseline.")
            today = catalogue.one(impls[0])
            baseline = stack.enter_context(revisions.at_revision(today, options.against))
        elif command != "check":
            baseline = catalogue.one(options.baseline or suite.spec.baseline)
        selection = catalogue.select(impls, suite.required, baseline, options.simulate)
        if options.has_gate and not any(c.requested for c in selection.candidates[1:]):
            raise UsageError("A gate needs an --impl other than the baseline, to hold against it.")
        yield selection


def _check(suite: Suite, record: Record, executor: Executor) -> bool:
    """Returns False if the only plugin that the user asked for cannot run here."""
    suite.require_feasible()
    waiting, earlier = record.selection.candidates, dict(record.checks)
    # Checking the baseline is wasted if the plugin turns out to lack its GPU or its library.
    if not earlier and (doubtful := record.selection.lone_plugin_that_may_not_run()):
        ((name, host, check),) = executor.check(suite, [doubtful], earlier)
        record.add_check(suite, name, host, check)
        if check.unavailable:
            return False
        waiting = [candidate for candidate in waiting if candidate is not doubtful]
    for name, host, check in executor.check(suite, waiting, earlier):
        record.add_check(suite, name, host, check)
    return True


def _time(
    suite: Suite, record: Record, executor: Executor, size: int | None = None
) -> list[Comparison]:
    """Time each candidate on each problem that it got right."""
    candidates, entries = record.selection.candidates, []
    if suite.options.against:
        old, new = (record.checks[candidate.name].sources for candidate in candidates[:2])
        revisions.require_old_code(candidates[0], sources.shared_code(old, new))
    for candidate in candidates:
        check = record.checks[candidate.name]
        indices = [i for i, p in enumerate(suite.problems) if may_be_timed(suite, check, p)]
        if indices:
            entries.append((candidate, indices))
    jobs = executor.time(suite, entries)
    return comparisons.of_timings(suite, candidates, record.checks, jobs, size)


def _sweep(
    suite: Suite,
    plan: SweepPlan,
    record: Record,
    executor: Executor,
    progress: Progress,
    save: Callable[[Results], None],
) -> None:
    """The probe cases run at the first size only, even if that size is resumed."""
    cache = SweepCache(suite, record.selection.candidates)
    record.varied = plan.varied
    if plan.varied != "threads":  # A worker's threads are fixed when it starts.
        suite.pool.reuse_workers()
    for size, sized in plan:
        resumed = cache.at(sized, size, record.checks) if record.checks else []
        progress(Event(Stage.RESUMING if resumed else Stage.SIZE, f"{plan.varied} {size:,}"))
        if not (resumed or _check(sized, record, executor)):
            return
        resumed = resumed or cache.at(sized, size, record.checks)
        record.timed += resumed or _time(sized, record, executor, size)
        cache.save(so_far := record.results(partial=True), record.checks)
        save(so_far)
    cache.discard()
