"""From the checks and the timings of a run to its comparisons."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.checking.plugin import Check
from harness.checking.suite import Suite
from harness.paths import shown
from harness.prose import listed
from harness.recording.rows import build_row, describe_problem
from harness.results.records import Comparison, Machine, Row
from harness.selecting.candidates import Candidate
from harness.selecting.sources import shared_code
from harness.timing.benchmark import ProblemTimings


def of_checks(
    suite: Suite, candidates: Sequence[Candidate], checks: Mapping[str, tuple[Machine, Check]]
) -> list[Comparison]:
    """One for each machine that checked anything."""
    problem = describe_problem(suite, suite.problems[0])
    problem = replace(problem, function=", ".join(p.function for p in suite.problems))
    by_machine: dict[str, tuple[Machine, list[Row]]] = {}
    for candidate in (candidate for candidate in candidates if candidate.name in checks):
        host, check = checks[candidate.name]
        by_machine.setdefault(repr(host), (host, []))[1].append(build_row(suite, candidate, check))
    return [Comparison(problem, host, rows) for host, rows in by_machine.values()]


def of_timings(
    suite: Suite,
    candidates: Sequence[Candidate],
    checks: Mapping[str, Check],
    jobs: Sequence[Sequence[ProblemTimings]],
    size: int | None,
) -> list[Comparison]:
    """One for each problem in each job. A plugin that was not timed stands in the first job's."""
    comparisons = []
    notes = _notes_on_shared_files(candidates, checks) if suite.options.has_gate else {}
    for number, job in enumerate(jobs):
        for slot, (problem, timings) in enumerate(zip(suite.problems, job, strict=True)):
            timed = {name for other in jobs for name in other[slot].by_name}
            rows = [
                build_row(suite, c, checks[c.name], problem, timing, notes.get(c.name, ()))
                for c in candidates
                if (timing := timings.by_name.get(c.name)) or (not number and c.name not in timed)
            ]
            info, rate = describe_problem(suite, problem), timings.copy_rate
            comparisons.append(
                Comparison(info, timings.machine, rows, size, rate, timings.pictures)
            )
    return comparisons


def _notes_on_shared_files(
    candidates: Sequence[Candidate], checks: Mapping[str, Check]
) -> dict[str, list[str]]:
    """A slowdown in a file that both sides import is on both sides, and a gate cannot see it."""
    baseline, notes = candidates[0], {}
    for candidate in [] if baseline.repository else candidates[1:]:
        if files := shared_code(checks[candidate.name].sources, checks[baseline.name].sources):
            notes[candidate.name] = [
                f"It shares {listed(map(shown, files))} with {baseline.name}, so a slowdown there "
                "is not measured; --against REV takes the old helpers too."
            ]
    return notes
