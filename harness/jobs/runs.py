"""A whole `check` or `compare`, from what the user named to the results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from time import monotonic

from harness import machine
from harness.checking import stretches
from harness.checking.exam import Exam
from harness.errors import UsageError
from harness.jobs.commands import command_line
from harness.jobs.executors import Executor
from harness.jobs.timing import describe_problem
from harness.paths import without_home
from harness.plugins import selection
from harness.plugins.registry import missing
from harness.plugins.selection import Entrant
from harness.results.records import Comparison, Results, Row, Status


@dataclass
class Field:
    """Who takes part in a run."""

    entrants: list[Entrant]
    left_out: dict[str, str]
    words: list[str]
    """What the user named, as it is repeated."""
    baseline: Entrant | None = None


def choose(exam: Exam, impls: Sequence[str], baseline: str | None = None) -> Field:
    workload = exam.workload.name
    required = [name for name, f in exam.spec.functions.items() if not f.default]
    first = selection.one(baseline, workload) if baseline else None
    words = [baseline, *impls] if baseline else impls
    entrants, left_out = selection.named(words, workload, required)
    if not impls:
        installed, left_out = selection.available(workload, exam.settings.simulate)
        entrants += [entrant for entrant in installed if entrant.address != baseline]
    if not entrants:
        raise UsageError(f"No implementation of {workload} is installed; name one with --impl.")
    return Field(
        entrants, left_out, [selection.address(w, workload) for w in impls], first and entrants[0]
    )


def check(exam: Exam, impls: Sequence[str], executor: Executor) -> Results:
    start, field = monotonic(), choose(exam, impls)
    executor.require_memory(exam, min(len(field.entrants), machine.cores()))
    stretches.require_finite(exam)
    problem = describe_problem(exam, exam.problems[0])
    problem = replace(problem, function=", ".join(p.function for p in exam.problems))
    comparisons: list[Comparison] = []
    for host, row in executor.check(exam, field.entrants, with_problems=True):
        if not any(comparison.machine == host for comparison in comparisons):
            comparisons.append(Comparison(problem, host, []))
        next(c for c in comparisons if c.machine == host).rows.append(row)
    add_replays("check", exam, field, [row for c in comparisons for row in c.rows])
    return assemble("check", exam, field, comparisons, monotonic() - start)


def compare(exam: Exam, impls: Sequence[str], baseline: str, executor: Executor) -> Results:
    start, field = monotonic(), choose(exam, impls, baseline)
    executor.require_memory(exam, len(field.entrants))
    stretches.require_finite(exam)
    checked = qualify(exam, field, executor)
    comparisons = time_qualified(exam, field, checked, executor)
    return assemble("compare", exam, field, comparisons, monotonic() - start)


def qualify(exam: Exam, field: Field, executor: Executor) -> list[tuple[Entrant, Row]]:
    """Each entrant's verdict on the probe cases."""
    if not exam.settings.probes:
        return [(e, Row(e.name, Status.RIGHT, e.named)) for e in field.entrants]
    entrants = field.entrants
    # Where the only plugin asked for may lack its device, say so before any other work.
    if field.words and len(entrants) == 2 and _may_be_absent(entrants[1]):
        rows = _probe(exam, entrants[1:], executor)
        if rows[0].status is Status.UNAVAILABLE:
            return [(entrants[1], rows[0])]
        rows[:0] = _probe(exam, entrants[:1], executor)
    else:
        rows = _probe(exam, entrants, executor)
    add_replays("check", exam, field, rows)
    return list(zip(entrants, rows, strict=True))


def _may_be_absent(entrant: Entrant) -> bool:
    return entrant.implementation.gpu or missing(entrant.implementation) is not None


def _probe(exam: Exam, entrants: Sequence[Entrant], executor: Executor) -> list[Row]:
    return [row for _, row in executor.check(exam, entrants, with_problems=False)]


def time_qualified(
    exam: Exam, field: Field, checked: list[tuple[Entrant, Row]], executor: Executor
) -> list[Comparison]:
    assert field.baseline
    comparisons = executor.time(exam, checked, field.baseline.name)
    add_replays("compare", exam, field, [row for c in comparisons for row in c.rows])
    return comparisons


def add_replays(verb: str, exam: Exam, field: Field, rows: Sequence[Row]) -> None:
    addresses = {entrant.name: entrant.address for entrant in field.entrants}
    for row in rows:
        if row.failure and not row.failure.replay:
            words = [addresses[row.name]]
            more = _baseline_words(field) if verb == "compare" else []
            row.failure.replay = command_line(verb, words, exam.options, exam.settings, *more)


def assemble(
    kind: str, exam: Exam, field: Field, comparisons: list[Comparison], seconds: float, *more: str
) -> Results:
    words = [*_baseline_words(field), *more]
    return Results(
        kind,
        command_line(kind, field.words, exam.options, exam.settings, *words),
        datetime.now(UTC).isoformat(timespec="seconds"),
        exam.settings.seed,
        comparisons,
        baseline=field.baseline.name if field.baseline else None,
        left_out={name: without_home(reason) for name, reason in field.left_out.items()},
        seconds=seconds,
    )


def _baseline_words(field: Field) -> list[str]:
    if field.baseline is None or field.baseline.address == "numpy":
        return []
    return ["--baseline", field.baseline.address]
