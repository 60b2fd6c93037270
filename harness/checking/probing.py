"""The probe cases, run on one plugin."""

from collections.abc import Iterator
from contextlib import suppress

from harness import machine
from harness.checking.explaining import explain
from harness.checking.trial import Trial, WrongError, note_error
from harness.results.records import Row, Status
from harness.running.messages import StoppedError
from harness.spec import Case, Observation

_SLOWEST_PROBE_SECONDS = 5.0
_SIMULATED_FLOPS, _SIMULATED_STEPS = 20_000, 5
_FLOPS_WORTH_A_DIAGNOSIS = 2e7


def probe(trial: Trial, row: Row, limit: str) -> None:
    """Record the verdict in `row`, with the smallest failing case and what explains it."""
    seen: list[Observation] = []
    step_seconds: dict[str, float] = {}
    cases = _cases_for(trial, row, limit, step_seconds)
    try:
        for case in cases:
            trial.stage(case)
            ran, observation = trial.run(case)
            if case.sequel:
                sequel = case.sequel(observation.output)
                trial.stage(sequel)
                trial.run(sequel)
            seen.append(observation)
            row.cases += 1
            note_error(row, observation)
            row.earliest_call = row.earliest_call or ran.seconds[0]
            step = ran.seconds[0] / max(case.steps, 1)
            if case.steps:
                step_seconds[case.function] = min(step, step_seconds.get(case.function, step))
            if case.flops and case.steps:
                pace = ran.seconds[0] / case.work
                row.seconds_per_flop = min(pace, row.seconds_per_flop or pace)
        _look_for_leftovers(trial, row)
    except StoppedError as stop:
        trial.record(row, stop)
        failing = trial.current
        if failing and (isinstance(stop, WrongError) or stop.status is Status.RAISED):
            # How it does on the remaining cases is the evidence for a cause.
            with suppress(StoppedError):
                seen.append(
                    stop.observation if isinstance(stop, WrongError) else trial.observe(failing)
                )
                seen += [
                    trial.observe(case)
                    for case in cases
                    if case.function == failing.function and case.work < _FLOPS_WORTH_A_DIAGNOSIS
                ]
                explain(trial, row, seen)


def _cases_for(
    trial: Trial, row: Row, limit: str, step_seconds: dict[str, float]
) -> Iterator[Case]:
    """Each probe in a shape that the plugin supports, and can finish in reasonable time."""
    too_slow = 0
    for original in trial.exam.probes():
        case: Case | None = original
        if not trial.supports(original):
            row.limit = limit
            case = trial.within_limit(original)
        if case is None or (row.simulated and _too_large_to_simulate(case)):
            continue
        step = max(case.flops * (row.seconds_per_flop or 0), step_seconds.get(case.function, 0))
        patience = min(_SLOWEST_PROBE_SECONDS, trial.exam.settings.timeout / 4)
        if not row.simulated and step * case.steps > patience:
            too_slow += 1
        elif case.steps <= 1 or trial.exam.expected(case).decisive:
            yield case
    if too_slow and row.status.agrees:
        row.notes.append(f"It is too slow for {too_slow} of the largest probe cases.")


def _too_large_to_simulate(case: Case) -> bool:
    return case.flops > _SIMULATED_FLOPS or case.steps > _SIMULATED_STEPS


def _look_for_leftovers(trial: Trial, row: Row) -> None:
    """A pool is legal. What grows with the calls is a leak."""
    trial.current = None
    usage = trial.usage()
    for count, kind in [(usage.threads, "threads"), (usage.children, "child processes")]:
        if count > 16 + 2 * machine.cores():
            raise StoppedError(Status.WRONG, f"its calls left {count} {kind} running")
    if usage.children:
        row.notes.append(f"It left child processes running ({usage.children}); they were stopped.")
    if trial.worker.printed > 2**20:
        row.notes.append(f"It printed {trial.worker.printed >> 20} MB, which was discarded.")
