"""Which rows of several runs are the same plugin."""

from collections.abc import Sequence
from dataclasses import replace

from harness.results.records import Comparison, Results


def with_common_names(runs: Sequence[Results]) -> list[Results]:
    """A file is `a.py` as part of a folder, and `subs/a.py` by itself. Its first name stays."""
    names: dict[str, str] = {}
    renamed = []
    for run in runs:
        own = {row.name: names.get(row.source, row.name) for row in run.rows}
        if len(set(own.values())) < len(own):
            own = {name: name for name in own}
        names = {row.source: own[row.name] for row in run.rows if row.source} | names
        comparisons = [_renamed(comparison, own) for comparison in run.comparisons]
        baseline = own.get(run.baseline or "", run.baseline)
        renamed.append(replace(run, comparisons=comparisons, baseline=baseline))
    return renamed


def _renamed(comparison: Comparison, names: dict[str, str]) -> Comparison:
    rows = [replace(row, name=names[row.name]) for row in comparison.rows]
    if pictures := comparison.pictures:
        curves = {names[name]: curve for name, curve in pictures.curves.items()}
        regions = {names[name]: grid for name, grid in pictures.regions.items()}
        pictures = replace(pictures, curves=curves, regions=regions)
    return replace(comparison, rows=rows, pictures=pictures)
