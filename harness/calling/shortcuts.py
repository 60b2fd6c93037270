"""Shortcuts that give right answers false times: cached results, and unfinished work.

Each test is repeated until it is settled, so that a noisy machine neither accuses nor excuses.
"""

import random
from collections.abc import Iterator
from itertools import count

from harness.calling.messages import Transfers
from harness.calling.staging import StagedCall
from harness.spec import Arguments
from harness.trees import copied

# Honest code is suspect in at most a third of the trials, so it reaches this lead once in 100,000.
_DECISIVE_LEAD, _WEIGHT_OF_A_CLEAN_TRIAL = 12, 3
_SLOWER, _NOTICEABLE_SECONDS = 1.05, 2e-6
_LATE_SECONDS, _LONG_CALL_SECONDS = 1e-4, 0.02
_QUICK_TRANSFER_SECONDS = 0.05

_random = random.SystemRandom()  # A cache on disk must not have seen another process's inputs.


def find_shortcut(staged: StagedCall, replacing: Arguments, usual_seconds: float) -> str:
    """`usual_seconds` is the time of a call on the staged arguments."""
    try:
        return _shortcut(staged, replacing, usual_seconds)
    except Exception:
        if staged.function.strict:
            raise
        return ""  # A user's own function may refuse any arguments but the user's.


def _shortcut(staged: StagedCall, replacing: Arguments, usual_seconds: float) -> str:
    unseen = replacing | _unseen(staged)
    result, unseen_seconds = staged.time(staged.bind(unseen))
    if staged.download(result)[1] > _LATE_SECONDS and _keeps_happening(
        _finishes_late(staged, replacing) for _ in count()
    ):
        return (
            "it is still working when the clock stops, and finishes during the download: "
            "synchronize must wait until the device is idle"
        )
    if unseen_seconds > _SLOWER * usual_seconds and _keeps_happening(
        _is_faster_the_second_time(staged, unseen)
    ):
        return "it is faster on arguments that it has seen before: it remembers its results"
    return ""


def time_transfers(staged: StagedCall) -> Transfers:
    """Upload and prepare again, now that all is compiled, on values that no cache has seen."""
    times: list[Transfers] = []
    if not (staged.plugin.uploads(staged.name) or staged.plugin.prepares(staged.name)):
        return Transfers()
    while len(times) < 3 and sum(t.upload + t.prepare for t in times) < _QUICK_TRANSFER_SECONDS:
        arguments = staged.arguments | staged.plugin.perturbed(staged.arguments, _factor())
        times.append(StagedCall(staged.plugin, staged.name, arguments).transfers)
    return min(times, key=lambda t: t.upload + t.prepare)


def _keeps_happening(suspect: Iterator[bool]) -> bool:
    lead = _WEIGHT_OF_A_CLEAN_TRIAL + 1
    while 0 < lead <= _DECISIVE_LEAD + _WEIGHT_OF_A_CLEAN_TRIAL:
        lead += 1 if next(suspect) else -_WEIGHT_OF_A_CLEAN_TRIAL
    return lead > 0


def _finishes_late(staged: StagedCall, replacing: Arguments) -> bool:
    """Whether its result takes far longer to fetch than the same values, merely uploaded."""
    result, seconds = staged.time(staged.bind(replacing))
    output, download = staged.download(result)
    control = staged.finish(staged.plugin.upload(staged.name, copied(output)))
    return download - 3 * staged.download(control)[1] > max(seconds / 2, _LATE_SECONDS)


def _is_faster_the_second_time(staged: StagedCall, seen: Arguments) -> Iterator[bool]:
    """In each trial, whether the first call on new values is slower than the repeats round it."""

    def seconds(arguments: Arguments) -> float:
        return staged.time(staged.bind(arguments))[1]

    def is_slower(first: float, repeat: float) -> bool:
        return first > _SLOWER * repeat + _NOTICEABLE_SECONDS

    while True:
        # Making them cools the processor's caches, so the repeats come after that.
        new = seen | _unseen(staged)
        before = seconds(seen)
        # An uneven count, so that a cost that comes every few calls cannot keep falling on one.
        for _ in range(_random.choice([0, 1] if before > _LONG_CALL_SECONDS else [1, 2])):
            before = seconds(seen)
        seen, first = new, seconds(new)
        yield is_slower(first, before) and is_slower(first, seconds(new))


def _unseen(staged: StagedCall) -> Arguments:
    """New values for the arguments, other than the data that a plugin may prepare."""
    prepared = staged.function.prepared
    others = {key: value for key, value in staged.arguments.items() if key not in prepared}
    return staged.plugin.perturbed(others, _factor())


def _factor() -> float:
    return 1 - _random.uniform(2.0**-12, 2.0**-7)
