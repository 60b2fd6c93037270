"""The job of checking one plugin."""

from contextlib import closing, suppress

from harness.checking import stretches
from harness.checking.exam import Exam
from harness.checking.explaining import explain
from harness.checking.probing import probe
from harness.checking.trial import Trial, WrongError
from harness.plugins.selection import Entrant
from harness.results.records import Row, Status
from harness.running.messages import StoppedError
from harness.spec import Problem

_LONGEST_STRETCH = 64
_REFERENCE_SECONDS = 2.0


def check_plugin(exam: Exam, entrant: Entrant, with_problems: bool) -> Row:
    """The probe cases, then the problems themselves, unless timing is about to check those."""
    row = Row(entrant.name, Status.RIGHT, entrant.named)
    if exam.settings.simulate and (simulation := entrant.implementation.simulation):
        row.simulated = simulation.unchecked
    with closing(Trial(exam, entrant.implementation)) as trial:
        try:
            opened, _ = trial.open()
            row.device = opened.device
            with exam.working_ahead():
                probe(trial, row, opened.limit)
            for problem in exam.problems if with_problems and not row.simulated else ():
                if row.status is Status.RIGHT:
                    _check_problem(trial, row, problem, opened.limit)
            if row.status is Status.RIGHT and not row.cases:
                raise StoppedError(Status.UNSUPPORTED, "no case is within its limit")
        except StoppedError as stop:
            record_failure(trial, row, stop)
    return row


def record_failure(trial: Trial, row: Row, stop: StoppedError) -> None:
    trial.record(row, stop)
    if isinstance(stop, WrongError):
        with suppress(StoppedError):
            explain(trial, row, [stop.observation])


def _check_problem(trial: Trial, row: Row, problem: Problem, limit: str) -> None:
    case = trial.exam.case(problem)
    try:
        stretches.admit(trial, row, case, limit)
    except StoppedError as stop:
        if stop.status.failed:
            raise
        if not any(note.startswith("Not run on") for note in row.notes):
            row.notes.append(f"Not run on {problem.name}: {stop.detail}.")
        return
    trial.stage(case.with_steps(1), 0)
    lengths = stretches.lengths_up_to(_LONGEST_STRETCH, _REFERENCE_SECONDS, trial.exam, problem)
    climb = stretches.climb(trial, row, problem, 0, lengths)
    stretches.refuse_shortcuts(trial, 0, climb)
    row.cases += len(climb.outputs)
