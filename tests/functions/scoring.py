"""Checking one family of the corpus, and grading what the checker said of each rival."""

import re

import harness
from tests.functions.corpus import FAMILIES, rivals

# These only say which sizes failed, as they were seen to.
SIZES = r"(; )?it (is right|fails) (with n up to|only where n)[^;]*"


def check_family(name, seed, only=""):
    family = FAMILIES[name]
    chosen = {key: rival for key, rival in rivals(family).items() if re.match(only, key)}
    results = harness.check(chosen, reference=family.reference, inputs=family.inputs, seed=seed)
    return {row.name: row for row in results.rows}


def grade(family, row):
    """One of: right, lossy, false alarm; missed, caught, named, unnamed, wrong cause."""
    if not row.name.startswith("wrong_"):
        return "false alarm" if not row.status.agrees else "lossy" if row.lost_digits else "right"
    if row.status not in ("wrong", "raised"):
        return "missed"
    rival = rivals(FAMILIES[family])[row.name]
    pattern = getattr(getattr(rival, "__wrapped__", rival), "__doc__", None)
    cause = row.failure.cause or ""
    if pattern and re.search(pattern, cause):
        return "named"
    if re.sub(SIZES, "", cause):
        return "wrong cause"
    return "unnamed" if pattern else "caught"
