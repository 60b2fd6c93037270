"""One submission's part of a class's results, with no trace of anyone else's."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from harness.errors import unknown
from harness.results.matching import with_common_names
from harness.results.records import Comparison, Pictures, Results, Row

_BASELINE = "baseline"
_NAMING_OTHERS = ("--impl", "--baseline", "--against", "--threshold", "--at-least")


def submissions(runs: Sequence[Results]) -> list[str]:
    runs = with_common_names(runs)
    names = (row.name for run in runs for row in run.rows if row.name != run.baseline)
    return list(dict.fromkeys(names))


def excerpts(runs: Sequence[Results], wanted: str) -> list[Results]:
    """`wanted` is a row's name or its path, or a folder of rows."""

    def is_wanted(name: str) -> bool:
        return name == wanted or name.startswith(f"{wanted.rstrip('/')}/")

    found = []
    for run in with_common_names(runs):
        own = {
            row.name: row.source for row in run.rows if is_wanted(row.name) or row.source == wanted
        }
        if own:
            left_out = {name: why for name, why in run.left_out.items() if is_wanted(name)}
            found.append(replace(_excerpt(run, own), left_out=left_out))
    if not found:
        raise unknown("submission", wanted, submissions(runs)[:2000])
    return found


def _excerpt(run: Results, sources: dict[str, str]) -> Results:
    """The baseline stays, for its times. A file could be a classmate's, so it loses its name."""
    names = {name: name for name in sources}
    if run.baseline and run.baseline not in names:
        is_file = run.baseline.partition("@")[0].endswith((".py", ".ipynb")) or ":" in run.baseline
        names[run.baseline] = _BASELINE if is_file else run.baseline
    comparisons = [_narrowed(comparison, names, sources) for comparison in run.comparisons]
    return replace(
        run,
        command=_command(run.command, [source or name for name, source in sources.items()]),
        comparisons=[comparison for comparison in comparisons if comparison.rows],
        baseline=names.get(run.baseline or ""),
        seconds=0.0,
        gate=None,
    )


def _narrowed(comparison: Comparison, names: dict[str, str], own: dict[str, str]) -> Comparison:
    processes = {s.process for row in comparison.rows if row.name in own for s in row.samples}
    strangers = [row.name for row in comparison.rows if names.get(row.name) != row.name]
    rows = []
    for row in comparison.rows:
        if row.name in own:
            notes = [note for note in row.notes if not _mentions(note, strangers)]
            rows.append(replace(row, notes=notes))
        elif row.name in names and row.status.agrees and processes:
            rows.append(_times_only(row, names[row.name], processes))
    pictures = comparison.pictures
    if pictures and own.keys() & (pictures.curves | pictures.regions).keys():
        return replace(comparison, rows=rows, pictures=_own_pictures(pictures, rows, names))
    return replace(comparison, rows=rows, pictures=None)


def _times_only(baseline: Row, name: str, processes: set[int]) -> Row:
    """From the processes that ran beside the submission's."""
    return replace(
        baseline,
        name=name,
        source=name,
        notes=[],
        limit="",
        samples=[sample for sample in baseline.samples if sample.process in processes],
        phases=[phases for phases in baseline.phases if phases.process in processes],
    )


def _own_pictures(pictures: Pictures, rows: list[Row], names: dict[str, str]) -> Pictures:
    kept = {old: new for old, new in names.items() if any(row.name == new for row in rows)}
    strangers = [name for name in pictures.curves if names.get(name) != name]
    curves = {kept[name]: curve for name, curve in pictures.curves.items() if name in kept}
    # A picture that was drawn from another plugin's result says whose.
    regions = {
        kept[name]: found
        for name, found in pictures.regions.items()
        if name in kept and not _mentions(found.remark, strangers)
    }
    return replace(pictures, curves=curves, regions=regions)


def _mentions(text: str, names: Sequence[str]) -> bool:
    return any(re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w/])", text) for name in names)


def _command(command: str, sources: list[str]) -> str:
    try:
        words = shlex.split(command)
    except ValueError:
        words = []
    if words[:1] != ["harness"]:
        return command if words else ""
    others = [
        word
        for before, word in pairwise(words[1:])
        if word not in _NAMING_OTHERS and before not in _NAMING_OTHERS
    ]
    return shlex.join([*words[:2], *(w for source in sources for w in ("--impl", source)), *others])
