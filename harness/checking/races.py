"""Races, which show only when one call is made again and again."""

from harness.calling.messages import Request
from harness.checking.checker import Checker
from harness.spec import Case

_ROUND_SECONDS, _MOST_SECONDS, _MOST_ROUNDS = 0.01, 0.6, 60
# Threads that have run side by side for this long have had their chance to collide.
_OVERLAP_SECONDS = 0.03
_SLOW_CALL_SECONDS = 0.25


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
