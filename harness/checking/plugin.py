"""Checking one plugin: for each function, the probe cases and then the user's problem."""

from collections.abc import Iterator
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field, replace
from statistics import median

from harness.calling.messages import StoppedError
from harness.checking import leaks, races
from harness.checking.checker import PROBE_SLOT, Checker
from harness.checking.connection import Use
from harness.checking.explaining import explained, smallest_failure
from harness.checking.full_size import IfSlow, check_problem
from harness.checking.pace import Pace, TimedCall
from harness.checking.probes import NOTHING_FITS, Probing
from harness.checking.suite import Suite
from harness.checking.unrequested import note_on_unrequested_cases
from harness.flags import flag_name
from harness.prose import listed
from harness.results.records import Status, Verdict
from harness.results.verdicts import combined
from harness.selecting.candidates import Candidate
from harness.spec import Case

# After a failure, larger cases add little evidence for a cause.
_MOST_WORK_AS_EVIDENCE = 2e8


@dataclass(frozen=True)
class FunctionCheck:
    on_probes: Verdict
    on_problem: Verdict = field(default_factory=lambda: Verdict(Status.RIGHT))
    """`unsupported` if the problem is outside the plugin's limit."""
    limited: bool = False
    """Whether the plugin's `supports` ruled out a case."""
    notes: tuple[str, ...] = ()
    call_times: tuple[TimedCall, ...] = ()
    too_slow_to_time: str = ""

    @property
    def verdict(self) -> Verdict:
        return combined(self.on_probes, self.on_problem)


@dataclass(frozen=True)
class Check:
    """What checking showed of one plugin."""

    functions: dict[str, FunctionCheck]
    limit: str = ""
    simulated: str = ""
    notes: tuple[str, ...] = ()
    device: dict[str, str] = field(default_factory=dict)
    earliest_call: float | None = None
    sources: dict[str, str] = field(default_factory=dict)
    """The digest of each of the user's files that it imported or read."""
    left_out: str = ""
    """Why a plugin that the user did not name takes no part."""

    @property
    def unavailable(self) -> bool:
        return all(each.verdict.status is Status.UNAVAILABLE for each in self.functions.values())


def check_plugin(suite: Suite, candidate: Candidate, earlier: Check | None = None) -> Check:
    """`earlier` is its check at a sweep's previous size, whose probes need not be run again."""
    if earlier and not any(_goes_on(suite, earlier.functions[p.function]) for p in suite.problems):
        return replace(earlier, earliest_call=None)
    if candidate.is_reference:  # Its own process has answered every case.
        return Check(dict.fromkeys(suite.functions, FunctionCheck(Verdict(Status.RIGHT))))
    simulation = candidate.implementation.simulation if suite.options.simulate else None
    probing = suite.options.probes and not earlier
    with (
        closing(Checker(suite, candidate.implementation, Use(timed=False))) as checker,
        suite.working_ahead() if probing else nullcontext(),
    ):
        try:
            checker.start(watch_files=True)
            if not candidate.requested and (reason := _why_it_cannot_take_the_settings(checker)):
                unasked = FunctionCheck(Verdict(Status.UNSUPPORTED, reason))
                return Check(dict.fromkeys(suite.functions, unasked), left_out=reason)
        except StoppedError as stop:
            failed = {name: FunctionCheck(checker.verdict(name, stop)) for name in suite.functions}
            return Check(failed)
        functions: dict[str, FunctionCheck] = {}
        for name in _functions_to_check(suite):
            before = earlier.functions[name] if earlier else None
            functions[name] = _check_function(checker, candidate, name, before, functions)
        sources = {}
        notes = [checker.opened.clash, *checker.opened.notes, *_notes_on_loops(checker)]
        with suppress(StoppedError):
            sources = checker.session.sources()
            notes += _notes_on_conduct(checker)
        for name, found in functions.items() if probing else ():
            if found.verdict.status.agrees and found.call_times:
                note = note_on_unrequested_cases(
                    checker, name, median(timed.seconds for timed in found.call_times)
                )
                functions[name] = replace(found, notes=(*found.notes, *filter(None, [note])))
        return Check(
            functions,
            checker.opened.limit,
            simulation.unchecked if simulation else "",
            tuple(filter(None, notes)),
            checker.opened.device,
            checker.earliest_call,
            sources,
        )


def _why_it_cannot_take_the_settings(checker: Checker) -> str:
    chosen = checker.suite.spec.non_default_settings(checker.suite.settings)
    if not (names := chosen and checker.session.settings_not_taken(chosen)):
        return ""
    return f"it does not take {listed(map(flag_name, names))}; name it with --impl to check it"


def _notes_on_loops(checker: Checker) -> Iterator[str]:
    for name in checker.suite.functions:
        if name in checker.opened.defined and (other := checker.stand_in(name)):
            yield (
                f"Its own {name} does not name what these settings need, so a loop over {other} "
                "ran in its place."
            )


def _functions_to_check(suite: Suite) -> list[str]:
    timed = {problem.function for problem in suite.problems}
    return [name for name in suite.functions if suite.options.probes or name in timed]


def _goes_on(suite: Suite, earlier: FunctionCheck) -> bool:
    """Whether a sweep tries the function at its next size."""
    if earlier.on_problem.status is Status.TOO_SLOW or earlier.too_slow_to_time:
        return suite.options.vary == "threads"
    return earlier.on_probes.status.agrees and not earlier.on_problem.status.failed


def _check_function(
    checker: Checker,
    candidate: Candidate,
    name: str,
    earlier: FunctionCheck | None,
    done: dict[str, FunctionCheck],
) -> FunctionCheck:
    suite = checker.suite
    if flaw := checker.opened.flaws.get(name):
        return FunctionCheck(Verdict(Status.RAISED, str(flaw), missing=flaw.is_missing))
    built_on = done.get(suite.spec.functions[name].fallback or "")
    borrowed = name not in checker.opened.defined or checker.stand_in(name)
    if built_on and built_on.verdict.status.failed and borrowed:
        return built_on
    if earlier and not _goes_on(suite, earlier):
        return earlier
    try:
        if not (checker.process and checker.process.alive):
            checker.start(watch_files=True)  # An earlier function ended the worker.
    except StoppedError as stop:
        return FunctionCheck(checker.verdict(name, stop))
    simulated = bool(suite.options.simulate and candidate.implementation.simulation)
    check = earlier or FunctionCheck(Verdict(Status.RIGHT))
    pace = Pace(check.call_times)
    if suite.options.probes and not earlier:
        check = _probe(checker, name, pace, simulated)
    if check.on_probes.status is Status.RIGHT and not simulated:
        if_slow = _if_slow(suite, candidate, later_size=earlier is not None)
        check = _at_full_size(checker, name, check, pace, if_slow)
    if (
        suite.options.probes
        and check.on_probes.status is Status.RIGHT
        and not check.on_probes.cases
    ):
        unproven = check.on_problem.cases or not check.limited
        probes = Verdict(Status.UNPROVEN, NOTHING_FITS if check.limited else "it has no probe case")
        check = replace(check, on_probes=probes if unproven else _NO_CASE_FITS)
    return replace(check, call_times=tuple(pace.history))


_NO_CASE_FITS = Verdict(Status.UNSUPPORTED, "no case is within its limit")


def _if_slow(suite: Suite, candidate: Candidate, later_size: bool) -> IfSlow:
    # A gate, or a baseline that the user chose, shows that a slow plugin's time is wanted.
    options = suite.options
    if candidate.baseline or (candidate.requested and (options.has_gate or options.baseline)):
        return IfSlow.TIME_ANYWAY
    return IfSlow.SKIP if later_size else IfSlow.CHECK_ONLY


def _probe(checker: Checker, name: str, pace: Pace, simulated: bool) -> FunctionCheck:
    probing = Probing(checker, name, pace, simulated)
    try:
        probing.run()
        if probing.seen and not simulated:
            largest = max((seen.case for seen in probing.seen), key=lambda case: case.cost)
            checker.stage(largest)
            races.look_for_race(checker, largest, PROBE_SLOT, pace.forecast(largest))
            leaks.look_for_leaks(checker, probing.seen[0].case.with_steps(1))
        verdict = checker.verdict(name)
    except StoppedError as stop:
        stop = smallest_failure(checker, stop, probing.seen)
        remaining, problems = _small(probing.remaining), _small(_problems(checker, name))
        verdict = explained(checker, name, stop, probing.seen, remaining, problems)
    notes = tuple(probing.notes()) if verdict.status.agrees else ()
    return FunctionCheck(
        replace(verdict, cases=len(probing.seen)), limited=probing.limited, notes=notes
    )


def _small(cases: Iterator[Case]) -> Iterator[Case]:
    return (case for case in cases if case.work < _MOST_WORK_AS_EVIDENCE)


def _problems(checker: Checker, name: str) -> Iterator[Case]:
    for problem in checker.suite.problems_of(name):
        case = checker.suite.case(problem).with_steps(1)
        if checker.supports(case):
            yield case


def _at_full_size(
    checker: Checker, name: str, check: FunctionCheck, pace: Pace, if_slow: IfSlow
) -> FunctionCheck:
    verdict, notes = Verdict(Status.RIGHT), list[str]()
    try:
        for problem in checker.suite.problems_of(name):
            if not checker.supports(checker.suite.case(problem)):
                outside = Verdict(Status.UNSUPPORTED, f"{problem.label} is outside its limit")
                return replace(check, on_problem=outside, limited=True)
            found = check_problem(checker, problem, pace, if_slow)
            cases = verdict.cases + found.cases
            verdict = replace(checker.verdict(name), cases=cases, steps=found.steps)
            notes += found.notes
            check = replace(check, too_slow_to_time=found.too_slow_to_time)
    except StoppedError as stop:
        verdict = explained(checker, name, stop)
    return replace(check, on_problem=verdict, notes=tuple(dict.fromkeys([*check.notes, *notes])))


def _notes_on_conduct(checker: Checker) -> Iterator[str]:
    if children := checker.session.usage().children:
        yield f"It left child processes running ({children}); they were stopped."
    if checker.process and checker.process.printed > 2**20:
        yield f"It printed {checker.process.printed >> 20} MB, which was discarded."
