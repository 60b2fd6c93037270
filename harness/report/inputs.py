"""The files that a report is made from: our own results, or pytest-benchmark's."""

from pathlib import Path

from harness.errors import UsageError
from harness.results import pytest_benchmark, storage
from harness.results.records import Comparison, Pictures, Results


def read(path: Path) -> Results:
    document = storage.read_json(path)
    if isinstance(document, dict) and "benchmarks" in document:
        return pytest_benchmark.from_json(document, path)
    results = storage.from_json(document, path)
    if not results.rows:
        raise UsageError(f"{path} holds no results.")
    for comparison in results.comparisons:
        if comparison.pictures and not _drawable(comparison.pictures, comparison):
            raise UsageError(f"{path} is damaged: its pictures cannot be drawn.")
    return results


def _drawable(pictures: Pictures, comparison: Comparison) -> bool:
    grids = [regions.grid for regions in pictures.regions.values()]
    lines = [line for grid in grids for line in grid]
    return (
        all(comparison.row(name) for name in [*pictures.curves, *pictures.regions])
        and all(len(curve.steps) == len(curve.values) > 0 for curve in pictures.curves.values())
        and all(len(point) == 3 and point[2] in range(10) for point in pictures.points)
        and all(len(grid) == len(grids[0]) > 1 and len(pictures.extent) == 4 for grid in grids)
        and all(len(line) == len(lines[0]) > 1 and line.isdecimal() for line in lines)
    )
