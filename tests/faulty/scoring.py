"""Running the checker on many variants at once."""

import re
from collections import defaultdict
from dataclasses import replace

import harness


def check_all(variants, folder, extra_edits=None, **options):
    """Each variant's row, by name."""
    by_workload = defaultdict(list)
    for variant in variants:
        edits = dict(variant.edits)
        for old, new in (extra_edits or {}).items():
            edits[old] = f"{edits[old]}\n{new}" if old in edits else new
        by_workload[variant.workload].append(replace(variant, edits=edits).write(folder))
    results = [harness.check(paths, workload, **options) for workload, paths in by_workload.items()]
    return {row.name.removesuffix(".py"): row for result in results for row in result.rows}


def grade(variant, row):
    """Whether the stated cause is `right`, `wrong`, or `silent`."""
    cause = row.failure and row.failure.cause
    if not cause:
        return "silent"
    return "right" if variant.cause and re.search(variant.cause, cause) else "wrong"
