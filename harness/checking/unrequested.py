"""Cases that the user did not ask for. What a plugin makes of them is a note, and no verdict."""

from harness.calling.messages import StoppedError
from harness.checking import rounding
from harness.checking.checker import Checker
from harness.prose import listed
from harness.spec import Case

_LEAST_PATIENCE_SECONDS = 2.0


def note_on_unrequested_cases(checker: Checker, function: str, usual_seconds: float) -> str:
    """Empty if it agrees with the reference on all of them. Its worker may not survive this."""
    # Any of these may have to be compiled, as the first call was.
    patience = _LEAST_PATIENCE_SECONDS + 3 * (checker.earliest_call or 0) + 10 * usual_seconds
    cases = filter(checker.supports, checker.suite.unrequested_cases(function))
    if not (
        found := [text for case in list(cases) if (text := _difference(checker, case, patience))]
    ):
        return ""
    subject = function if len(checker.suite.functions) > 1 else "it"
    return (
        f"Beyond your inputs, {subject} differs from the reference with {listed(found, most=12)}. "
        "To make that binding, yield such arguments from edge_cases(rng)."
    )


def _difference(checker: Checker, case: Case, patience: float) -> str:
    checker.do_not_reuse_worker()
    try:
        if not (checker.process and checker.process.alive):
            checker.start()
        assert checker.process
        checker.process.timeout = min(patience, checker.suite.options.timeout)
        seen = checker.observe(case)
    except StoppedError as stop:
        return f"{case.unusual} ({stop.status})"
    if seen.raised:
        return f"{case.unusual} ({seen.raised.partition(':')[0].splitlines()[0]})"
    if seen.right or (
        seen.output is not None
        and rounding.lost_digits(case, seen.expected, seen.output) is not None
    ):
        return ""
    return case.unusual
