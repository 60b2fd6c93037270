"""Threads or processes that a plugin leaves behind with each call."""

from harness import machine
from harness.calling.messages import StoppedError
from harness.checking.checker import PROBE_SLOT, Checker
from harness.results.records import Status
from harness.spec import Case

_ROUNDS, _CALLS = 4, 30


def look_for_leaks(checker: Checker, case: Case) -> None:
    """A pool of any size is legal. Threads or processes that grow with the calls are a leak."""
    usage = checker.session.usage()
    counts = [usage.threads + usage.children]
    if counts[0] <= 16 + 2 * machine.cores():
        return
    checker.stage(case)
    for _ in range(_ROUNDS):
        for _ in range(_CALLS):
            checker.run(case, PROBE_SLOT)
        usage = checker.session.usage()
        counts.append(usage.threads + usage.children)
        if counts[-1] <= counts[-2]:
            return
    kind = "threads" if usage.threads > usage.children else "child processes"
    checker.current = None
    raise StoppedError(
        Status.WRONG, f"its calls left {counts[-1]} {kind} running, and more with further calls"
    )
