"""From a plugin's check and its timing to its row."""

from collections.abc import Sequence
from dataclasses import replace

from harness.checking.plugin import Check
from harness.checking.suite import Suite
from harness.paths import without_home
from harness.recording.commands import command_line
from harness.results.records import ProblemInfo, Row, Status, Verdict
from harness.results.verdicts import combined, overall
from harness.selecting.candidates import Candidate
from harness.selecting.registry import BUILT_IN
from harness.spec import Problem
from harness.timing.measurement import Timing


def describe_problem(suite: Suite, problem: Problem) -> ProblemInfo:
    case = suite.case(problem)
    return ProblemInfo(
        problem.name,
        suite.workload.name,
        problem.function,
        problem.label,
        {**problem.settings, **(problem.identify(case) if problem.identify else {})},
        case.steps if case.has_steps else None,
        case.flops,
        problem.bytes_moved,
    )


def may_be_timed(suite: Suite, check: Check, problem: Problem) -> bool:
    verdicts = {name: found.verdict for name, found in check.functions.items()}
    beside = [verdicts[name] for name in suite.functions_with(problem) if name in verdicts]
    failed = any(verdict.status.failed for verdict in beside)
    slow = check.functions[problem.function].too_slow_to_time
    return verdicts[problem.function].status is Status.RIGHT and not (failed or slow)


def build_row(
    suite: Suite,
    candidate: Candidate,
    check: Check,
    problem: Problem | None = None,
    timing: Timing | None = None,
    notes: Sequence[str] = (),
) -> Row:
    """For one problem, or with no problem for every function, as `check` shows it."""
    names = suite.functions_with(problem) if problem else suite.functions
    checks = {name: check.functions[name] for name in names if name in check.functions}
    notes = [*check.notes, *(note for found in checks.values() for note in found.notes), *notes]
    verdicts = {}
    for name, found in checks.items():
        verdict, timed = found.verdict, problem is not None and name == problem.function
        if not timed and found.on_problem.status is Status.UNSUPPORTED and found.on_probes.cases:
            verdict = found.on_probes
            notes.append(f"Not run on the problem: {found.on_problem.detail}.")
        if timed and found.too_slow_to_time:
            verdict = combined(verdict, Verdict(Status.TOO_SLOW, found.too_slow_to_time))
        verdict = _with_replay(verdict, "check", suite, candidate)
        if timed and timing:
            verdict = combined(verdict, _with_replay(timing.verdict, "compare", suite, candidate))
        verdicts[name] = verdict
    summary = overall(verdicts.values())
    if problem and not summary.status.failed:
        own = verdicts[problem.function]
        summary = replace(summary, status=own.status, detail=own.detail)
    timing = timing or Timing(summary)
    return Row(
        name=candidate.name,
        status=summary.status,
        named=candidate.requested,
        detail=summary.detail,
        failure=summary.failure,
        cases=summary.cases,
        error=summary.error,
        lost_digits=summary.lost_digits,
        functions=verdicts,
        probed=suite.options.probes,
        source=candidate.source,
        profile_command=_profile_command(suite, candidate, problem) if timing.samples else "",
        limit=check.limit if any(found.limited for found in checks.values()) else "",
        simulated=check.simulated,
        notes=[without_home(note) for note in dict.fromkeys(notes)],
        device=check.device,
        difference=timing.difference,
        agreement=timing.agreement,
        earliest_call=check.earliest_call,
        phases=timing.phases,
        samples=timing.samples,
        stopped_adaptively=timing.stopped_adaptively,
    )


def _profile_command(suite: Suite, candidate: Candidate, problem: Problem | None) -> str:
    built_in = candidate.implementation.module.partition(".")[0] == BUILT_IN
    if built_in or candidate.baseline or problem is None:
        return ""
    function = problem.function if len(suite.problems) > 1 else ""
    return command_line("profile", [candidate.source], suite, function)


def _with_replay(verdict: Verdict, command: str, suite: Suite, candidate: Candidate) -> Verdict:
    if not verdict.failure or candidate.repository:
        return verdict
    replay = command_line(command, [candidate.source], suite)
    return replace(verdict, failure=replace(verdict.failure, replay=replay))
