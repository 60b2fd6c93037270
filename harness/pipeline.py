"""A run, from top to bottom: select, check, time, record."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from time import monotonic

from harness.checking.plugin import Check
from harness.checking.suite import Suite
from harness.errors import UsageError
from harness.events import Event, Progress, Stage
from harness.executors.local import Executor
from harness.paths import without_home
from harness.recording import comparisons
from harness.recording.commands import command_line
from harness.recording.rows import may_be_timed
from harness.recording.sweep_cache import SweepCache
from harness.results import gate
from harness.results.records import Comparison, Gate, Machine, Results, Status
from harness.selecting import revisions
from harness.selecting.candidates import Candidate, Selection
from harness.selecting.registry import missing
from harness.selecting.sizes import choose_axis
from harness.timing.benchmark import GROUP_SIZE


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
    start = monotonic()
    with _select(command, suite, impls) as selection:
        chosen = selection.candidates
        varied, plan = _plan_sizes(command, suite, executor, len(chosen))
        cache = SweepCache(suite, chosen) if varied else None
        suite.pool.keeps = varied not in (None, "threads")
        finished: list[Comparison] = []
        checked: dict[str, tuple[Machine, Check]] = {}

        def results(found: list[Comparison], partial: bool = False) -> Results:
            whole = _results(command, suite, selection, found, monotonic() - start, varied, partial)
            reasons = {name: check.left_out for name, (_, check) in checked.items()}
            return _leaving_out(whole, {name: why for name, why in reasons.items() if why})

        try:
            for number, (size, sized) in enumerate(_one_by_one(plan)):
                checks = {name: check for name, (_, check) in checked.items()}
                saved = cache.at(sized, size, checks) if cache and number else []
                if varied:
                    stage = Stage.RESUMING if saved else Stage.SIZE
                    progress(Event(stage, f"{varied} {size:,}"))

                # Check. The probe cases run at the first size only.
                if not saved:
                    sized.require_feasible()
                    for name, host, check in _check(sized, selection, checks, executor):
                        checked[name] = host, check
                    checks = {name: check for name, (_, check) in checked.items()}
                    saved = cache.at(sized, size, checks) if cache else []
                if command == "check" or len(checks) < len(chosen):
                    return results(comparisons.of_checks(sized, chosen, checked))

                # Time what is right, and record it.
                if not saved:
                    jobs = executor.time(sized, _entries(sized, chosen, checks))
                    saved = comparisons.of_timings(sized, chosen, checks, jobs, size)
                finished += saved
                if cache:
                    cache.save(results(finished, partial=True), checks)
                    save(results(finished, partial=True))
        except KeyboardInterrupt:
            if so_far := finished or comparisons.of_checks(sized, chosen, checked):
                raise Interrupted(results(so_far, partial=True)) from None
            raise
        if cache:
            cache.discard()
        return _gated(results(finished), suite)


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
        if options.gated and not any(c.named for c in selection.candidates[1:]):
            raise UsageError("A gate needs an --impl other than the baseline, to hold against it.")
        yield selection


def _plan_sizes(
    command: str, suite: Suite, executor: Executor, plugins: int
) -> tuple[str | None, list[tuple[int | None, Suite]]]:
    """What is varied, and a suite for each size. A default size that does not fit is left out."""
    alive = min(plugins, executor.parallel_checks if command == "check" else GROUP_SIZE + 1)
    if command != "sweep":
        executor.require_memory(suite, alive)
        return None, [(None, suite)]
    axis = choose_axis(suite.spec, suite.settings, suite.options.vary, suite.options.sizes)
    plan: list[tuple[int | None, Suite]] = []
    for size in axis.sizes:
        try:
            sized = suite.varied(axis.field, size)
            executor.require_memory(sized, alive)
        except UsageError:
            if suite.options.sizes or not plan:
                raise
        else:
            plan.append((size, sized))
    distinct = {repr([(p.settings, p.label) for p in sized.problems]) for _, sized in plan}
    if len(plan) > 1 and len(distinct) == 1 and axis.field != "threads":
        raise UsageError(f"{axis.name} does not change the problem of {suite.workload.name}.")
    return axis.name, plan


def _one_by_one(plan: list[tuple[int | None, Suite]]) -> Iterator[tuple[int | None, Suite]]:
    """Empties the plan as it goes, so that each size's data is freed before the next is made."""
    while plan:
        yield plan.pop(0)


def _check(
    suite: Suite, selection: Selection, earlier: dict[str, Check], executor: Executor
) -> Iterator[tuple[str, Machine, Check]]:
    waiting = selection.candidates
    # Where the only plugin that was asked for may lack its device, say so before any other work.
    if selection.baseline and selection.words and len(waiting) == 2 and not earlier:
        implementation = waiting[1].implementation
        if implementation.gpu or missing(implementation):
            ((name, host, check),) = executor.check(suite, waiting[1:], earlier)
            yield name, host, check
            if all(f.verdict.status is Status.UNAVAILABLE for f in check.functions.values()):
                return
            waiting = waiting[:1]
    yield from executor.check(suite, waiting, earlier)


def _entries(
    suite: Suite, chosen: Sequence[Candidate], checks: dict[str, Check]
) -> list[tuple[Candidate, Sequence[int]]]:
    problems = list(enumerate(suite.problems))
    slots = ([n for n, p in problems if may_be_timed(suite, checks[c.name], p)] for c in chosen)
    return [(candidate, own) for candidate, own in zip(chosen, slots, strict=True) if own]


def _results(
    command: str,
    suite: Suite,
    selection: Selection,
    found: list[Comparison],
    seconds: float,
    varied: str | None,
    partial: bool,
) -> Results:
    return Results(
        command,
        command_line(command, selection.words, suite),
        datetime.now(UTC).isoformat(timespec="seconds"),
        suite.options.seed or 0,
        list(found),
        baseline=selection.baseline.name if selection.baseline else None,
        varied=varied if found[0].size else None,
        left_out={name: without_home(reason) for name, reason in selection.left_out.items()},
        seconds=seconds,
        partial=partial,
    )


def _leaving_out(results: Results, reasons: dict[str, str]) -> Results:
    """Without the rows of plugins that cannot take the user's settings, unless none can."""
    if all(row.name in reasons for row in results.rows):
        return results
    kept = [
        replace(comparison, rows=[row for row in comparison.rows if row.name not in reasons])
        for comparison in results.comparisons
    ]
    return replace(results, comparisons=kept, left_out=results.left_out | reasons)


def _gated(results: Results, suite: Suite) -> Results:
    threshold, at_least = suite.options.threshold, suite.options.at_least
    if not suite.options.gated:
        return results
    changes = gate.against_baseline(results, threshold, at_least)
    passed = not any(change.regressed for change in changes)
    return replace(results, gate=Gate(threshold, at_least, passed))
