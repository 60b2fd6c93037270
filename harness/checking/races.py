"""Races and leaks, which show only when one call is made again and again."""

from harness import machine
from harness.calling.messages import Request, StoppedError
from harness.checking.checker import PROBE_SLOT, Checker
from harness.results.records import Status
from harness.spec import Case

_ROUND_SECONDS, _MOST_SECONDS, _MOST_ROUNDS = 0.01, 0.6, 60
# Threads that have run side by side for this long have had their chance to collide.
_OVERLAP_SECONDS = 0.03
_SLOW_CALL_SECONDS = 0.25
_LEAK_ROUNDS, _LEAK_CALLS = 4, 30


def look_for_race(checker: Checker, case: Case, slot: int, call_seconds: float) -> None:
    """Repeat a staged case until its threads have overlapped, which a busy machine delays."""
    request = Request(seconds=_ROUND_SECONDS, audit=False, provoke_races=True)
    elsewhere = bool(checker.opened.device) or bool(checker.session.usage().children)
    spent = overlap = other_threads = 0.0
    for _ in range(_MOST_ROUNDS if call_seconds < _SLOW_CALL_SECONDS else 1):
        reply, _ = checker.run(case, slot, request)
        seconds = sum(reply.seconds)
        spent, other_threads = spent + seconds, other_threads + reply.other_threads
        if elsewhere or reply.other_threads > 0.7 * seconds:
            overlap += seconds
        one_thread = not elsewhere and other_threads < 0.01 * spent
        if one_thread or overlap > _OVERLAP_SECONDS or spent > _MOST_SECONDS:
            return


def look_for_leaks(checker: Checker, case: Case) -> None:
    """A pool of any size is legal. Threads or processes that grow with the calls are a leak."""
    usage = checker.session.usage()
    counts = [usage.threads + usage.children]
    if counts[0] <= 16 + 2 * machine.cores():
        return
    checker.stage(case)
    for _ in range(_LEAK_ROUNDS):
        for _ in range(_LEAK_CALLS):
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
