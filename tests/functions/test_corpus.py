"""A part of the corpus. `benchmarks/functions.py` grades all of it, over many seeds."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from harness.spec import Case
from harness.workloads.function import differences
from tests.functions.scoring import check_family, grade

SAMPLE = ["Variance", "Circles", "Inside32", "SumOfSquares", "IntoOutput", "Peaks", "Statistics"]


@pytest.mark.parametrize("family", SAMPLE)
def test_honest_rewrites_pass_and_wrong_ones_are_explained(family):
    rows = check_family(family, seed=1).values()
    bad = {"false alarm", "missed", "wrong cause", "unnamed"}
    assert [(row.name, row.detail, row.failure) for row in rows if grade(family, row) in bad] == []


@st.composite
def pairs(draw):
    dtype = draw(st.sampled_from(["?", "u1", "i8", "f2", "f8", "c8"]))
    shapes = arrays.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=12)
    shape, other = draw(shapes), draw(st.none() | shapes)
    want, got = (draw(arrays.arrays(dtype, each)) for each in (shape, other or shape))
    return differences.Difference(Case("f", {"x": want, "k": 1}, ""), got, want, np.zeros(()))


@given(st.lists(pairs(), min_size=1, max_size=4))
@settings(max_examples=150, derandomize=True, deadline=None)
def test_any_difference_can_be_described(found):
    found = [pair for pair in found if pair.got.dtype == found[0].got.dtype]
    if found := [pair for pair in found if not pair.same_shape or pair.wrong.any()]:
        with warnings.catch_warnings(action="error"):
            cause = differences.describe("y", found)
        assert cause is None or "y" in cause
