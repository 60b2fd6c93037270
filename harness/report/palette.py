"""One plugin, one look, throughout a report."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.results.records import Results

# Okabe and Ito's colours, safe for colour-blind readers, less the two that need a certain page.
_COLOURS = ["#0a7fc2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]
_SHAPES = [("o", "●"), ("s", "■"), ("^", "▲"), ("D", "◆"), ("v", "▼"), ("*", "★"), ("P", "✚")]

_GREY = "#8b929a"

DANGER = "#e5484d"
DISTINCT_COLOURS = len(_COLOURS)


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str
    glyph: str
    """The marker as a character, for tables."""


Palette = dict[str, Look]


def palette_of(runs: Sequence[Results]) -> Palette:
    """The baseline is grey, and what failed is red. Colours repeat with another shape."""
    rows = sorted((row for run in runs for row in run.rows), key=lambda row: not row.samples)
    names = dict.fromkeys(row.name for row in rows)
    timed = {row.name for row in rows if row.samples and row.status.agrees}
    failed = {row.name for row in rows if row.status.failed} - timed
    absent = names.keys() - {row.name for row in rows if not row.status.absent}
    rivals = {row.name for run in runs for row in run.rows if row.name != run.baseline}
    looks = {name: Look(_GREY, *_SHAPES[0]) for name in names if name not in rivals}
    others = [name for name in names if name in rivals - failed - absent]
    for index, name in enumerate(others):
        turn, colour = divmod(index, len(_COLOURS))
        looks[name] = Look(_COLOURS[colour], *_SHAPES[turn % len(_SHAPES)])
    looks |= {name: Look(_GREY, "o", "○") for name in names if name in absent}
    return looks | {name: Look(DANGER, "X", "✕") for name in names if name in failed}
