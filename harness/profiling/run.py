"""Profiling one plugin: check and time it as `compare` does, then run each profiler in turn."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache
from statistics import median
from typing import cast

from harness import machine, memory
from harness.calling.messages import StoppedError
from harness.calling.process import Worker
from harness.checking.checker import Checker
from harness.checking.suite import Suite
from harness.events import Event, Progress, Stage
from harness.profiling.advice import threads_cost
from harness.profiling.allocations import Allocated
from harness.profiling.ceilings import Ceilings
from harness.profiling.records import Ceiling, Profile
from harness.profiling.session import ProfilingSession
from harness.recording.rows import describe_problem
from harness.results.records import Status
from harness.results.statistics import step_seconds
from harness.selecting.candidates import Candidate
from harness.spec import Case, Problem
from harness.timing.measurement import Measurement
from harness.trees import Tree, leaves

_SLOT = 0
_FEWEST_ROUNDS, _MOST_ROUNDS, _TIMING_SECONDS = 2, 12, 1.0
# Tracing allocations costs about 3 microseconds for each line that runs.
_MOST_LINES_TRACED = 2_000_000
_TRACED_SECONDS = 0.005
_USES_THREADS = 0.1


class _ProfilingChecker(Checker):
    session_type = ProfilingSession


def profile_all(suite: Suite, candidates: list[Candidate], progress: Progress) -> list[Profile]:
    """Each candidate on each of the suite's problems, in a process of its own."""
    for problem in suite.problems:
        memory.require_memory(3 * problem.memory, f"{problem.name} ({problem.label})")
    suite.require_feasible()
    suite.spec.before_timing()
    profiles = []
    with _ceilings(suite) as ceilings:
        for candidate in candidates:
            own = [
                ceilings(_profile(suite, candidate, problem, progress), suite.case(problem))
                for problem in suite.problems
            ]
            # A plugin may be for only some of the workload's functions.
            profiles += [p for p in own if p.verdict.status is not Status.UNSUPPORTED] or own
    return profiles


def _profile(suite: Suite, candidate: Candidate, problem: Problem, progress: Progress) -> Profile:
    subject = f"{candidate.name}, {problem.function}"
    progress(Event(Stage.TIMING, subject))
    with ExitStack() as workers:
        timed = _warm(workers, suite, candidate, problem)
        cores = min(suite.options.threads or machine.cores(), machine.cores())
        found = Profile(
            candidate.name, describe_problem(suite, problem), timed.verdict, cores=cores
        )
        rivals = [timed]
        if timed.running:
            found = _with_threads(found, timed)
        if found.threads.others > _USES_THREADS and suite.options.threads != 1:
            rivals.append(_warm(workers, suite, candidate, problem, threads=1))
        seconds, *alone = _time(rivals)
        if timed.running:
            data = _bytes_of_a_step(suite, timed.case, timed.calibration.outputs[1])
            found = replace(found, seconds=seconds, one_thread=min(alone, default=None), data=data)
            if found.crowded and threads_cost(found):
                # Its lines would show only where it happened to wait.
                timed = rivals[1]
                found = replace(found, seconds=alone[0], all_threads=seconds, cores=1)
                found = _with_threads(replace(found, one_thread=None), timed)
            progress(Event(Stage.PROFILING, subject))
            found = _with_lines(found, timed)
        return replace(found, verdict=timed.verdict)


def _warm(
    workers: ExitStack, suite: Suite, candidate: Candidate, problem: Problem, threads: int = 0
) -> Measurement:
    timed = Measurement(candidate.name, problem, _SLOT)
    checker = workers.enter_context(closing(_ProfilingChecker(suite, candidate.implementation)))
    timed.checker = checker
    try:
        checker.start(threads=threads)
        if not checker.supports(timed.case):
            raise StoppedError(Status.UNSUPPORTED, f"{problem.label} is outside its limit")
    except StoppedError as stop:
        timed.fail(stop)
    else:
        timed.warm_up(0)
    return timed


def _time(rivals: list[Measurement]) -> list[float]:
    """The seconds a step of the first, and of any other that does not fail."""
    for number in range(_MOST_ROUNDS):
        spent = sum(sum(sample.seconds) for timed in rivals for sample in timed.samples)
        if number < _FEWEST_ROUNDS or spent < _TIMING_SECONDS:
            for timed in filter(lambda timed: timed.running, rivals):
                timed.time_round(0, number)
    if not rivals[0].running:
        return [math.nan]
    return [median(map(step_seconds, timed.samples)) for timed in rivals if timed.running]


def _with_threads(found: Profile, timed: Measurement) -> Profile:
    checker = timed.checker
    with timed.awake():
        threads = cast(ProfilingSession, checker.session).threads(_SLOT, timed.case.steps_argument)
        device = checker.opened.device.get("device", "")
        found = replace(found, threads=threads, device=device)
    return found


def _with_lines(found: Profile, timed: Measurement) -> Profile:
    # The fewest steps that hide the call's own cost, of those counts that it has compiled for.
    counts = [n for n in timed.calibration.outputs if n * found.seconds > _TRACED_SECONDS]
    steps = min([*counts, timed.steps_per_call])
    session = cast(ProfilingSession, timed.checker.session)
    call = _SLOT, timed.case.with_steps(steps).steps_argument
    with timed.awake():
        try:
            found = replace(found, compiled=session.compiled(*call))
            lines = session.lines(*call, steps)
            found = replace(found, lines=sorted(lines, key=lambda line: -line.share))
            if sum(line.runs for line in lines) * steps > _MOST_LINES_TRACED:
                note = "It runs too many lines to trace what they allocate; try a smaller problem."
                return replace(found, notes=[note])
            allocations, widening = session.allocations(*call)
            lines = []
            for line in found.lines:
                own = allocations.get((line.file, line.number), Allocated())
                sizes = {"allocated": own.total / steps, "largest": own.largest}
                lines.append(replace(line, float64=own.float64, **sizes))  # type: ignore[arg-type]
            found = replace(found, lines=lines, widening=widening)
        except StoppedError as stop:
            if stop.status is not Status.TIMED_OUT:
                raise
            note = "Under a profiler it passed --timeout; raise that, or try a smaller problem."
            found = replace(found, notes=[note])
    return found


def _bytes_of_a_step(suite: Suite, case: Case, result: Tree) -> float:
    """What it must read and write: its arguments, or one step's share of them, and its result."""
    prepared = suite.spec.functions[case.function].prepared
    share = 1 / suite.problems_of(case.function)[0].steps_for_all_data if case.has_steps else 1
    given = (_size(v) * (share if key in prepared else 1) for key, v in case.arguments.items())
    return float(sum(given) + _size(result))


def _size(tree: Tree) -> int:
    """Of the arrays. Any other number counts as a float64 would."""
    numbers = (leaf for _, leaf in leaves(tree))
    return sum(8 if isinstance(n, int | float) else getattr(n, "nbytes", 0) for n in numbers)


@contextmanager
def _ceilings(suite: Suite) -> Iterator[Callable[[Profile, Case], Profile]]:
    """Gives a function that adds the ceilings to a profile. Each is measured once."""
    environment = machine.worker_environment(threads=1)
    with closing(Worker(Ceilings, environment, math.inf, suite.cancelled)) as worker:
        arithmetic, bandwidth = cache(worker.remote.arithmetic), cache(worker.remote.memory)

        def with_ceilings(found: Profile, case: Case) -> Profile:
            if found.verdict.status is not Status.RIGHT or found.device:
                return found
            ceilings = []
            if found.data:
                rate = bandwidth(int(found.data), found.cores)
                ceilings.append(Ceiling("memory", found.data, rate))
            if case.flops:
                dtype = "float32" if case.dtype == "float32" else "float64"
                ceilings.append(Ceiling("arithmetic", case.flops, arithmetic(dtype, found.cores)))
            return replace(found, ceilings=sorted(ceilings, key=lambda c: -c.seconds))

        yield with_ceilings
