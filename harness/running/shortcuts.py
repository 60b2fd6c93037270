"""Ways in which right answers come with wrong times.

Each test repeats until the plugin is cleared, so that a noisy machine accuses no one.
"""

from collections.abc import Callable

import numpy as np

from harness.running.staging import StagedCase
from harness.trees import Tree, arrays, map_arrays

_TRIES = 7
_NOTICEABLE = 2e-4


def find_shortcut(staged: StagedCase, steps: int) -> str:
    if _every_time(lambda _: _finishes_late(staged, steps)):
        return (
            "it is still working when the clock stops, and finishes during the download: "
            "synchronize must wait until the device is idle"
        )
    if _every_time(lambda attempt: _remembers(staged, steps, attempt)):
        return "it is far faster on arguments that it has seen before: it remembers its results"
    return ""


def _every_time(test: Callable[[int], bool]) -> bool:
    return all(test(attempt) for attempt in range(_TRIES))


def _finishes_late(staged: StagedCase, steps: int) -> bool:
    """Whether its result takes far longer to fetch than the same values, merely uploaded."""
    result, call = staged.call(steps)
    output, download = staged.download(result)
    control, _ = staged.timed(lambda: staged.plugin.upload(map_arrays(np.ndarray.copy, output)))
    _, plain_download = staged.download(control)
    return download - 3 * plain_download > max(call / 2, _NOTICEABLE)


def _remembers(staged: StagedCase, steps: int, attempt: int) -> bool:
    """Whether a call on slightly new arguments is far slower than the repeats on either side."""
    key, value = next(iter(staged.arguments.items()))
    old, new = _nudged(value, 2 * attempt), _nudged(value, 2 * attempt + 1)
    _, before, first, after = (staged.call(steps, {key: tree})[1] for tree in (old, old, new, new))
    return first > 3 * max(before, after) + _NOTICEABLE / 4


def _nudged(tree: Tree, attempt: int) -> Tree:
    nudged = map_arrays(np.ndarray.copy, tree)
    for array in arrays(nudged):
        array *= 1 - (attempt + 1) * 2.0**-12
    return nudged
