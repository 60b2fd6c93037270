"""`harness profile` on a user's own functions."""

import numpy as np
import pytest

import harness
from harness.profiling.advice import causes

WORKLOAD = """
import numba
import numpy as np

def inputs(n, rng):
    return rng.normal(size=(n, 64))

def reference(x):
    return np.einsum("ij,ij->i", x, x)

def squares(x):
    sums = np.zeros(len(x))
    for i in range(len(x)):
        total = 0.0
        for _ in range(64):
            for j in range(x.shape[1]):
                total += x[i, j] * x[i, j]
        sums[i] = total / 64
    return sums

in_order = numba.njit(squares)
reordered = numba.njit(squares, fastmath={"reassoc"})

def by_rows(x):
    return np.array([row @ row for row in x])

candidates = [by_rows]
"""


@pytest.fixture
def workload(tmp_path):
    (tmp_path / "squares.py").write_text(WORKLOAD)
    return tmp_path / "squares.py"


def test_with_no_impl_the_candidates_are_profiled_beside_the_memory_ceiling(command, workload):
    status, out, _ = command("profile", "--workload", workload, "--size", "2000")
    said = " ".join(out.split())
    assert status == 0
    assert "by_rows:" in said and "A Python loop" in said
    assert "Memory would allow" in said and "GFLOP" not in said


def test_a_sum_that_numba_may_not_reorder_is_told_from_one_that_it_may(workload):
    impls = [f"{workload}:in_order", f"{workload}:reordered"]
    in_order, reordered = harness.profile(impls, workload, size=200)
    assert [cause.name for cause in causes(in_order)] == ["no SIMD"]
    assert not in_order.lines and not causes(reordered)


def test_a_function_from_python_shows_its_own_lines():
    def by_outer(a, b):
        return np.outer(a, b).diagonal().copy()

    def inputs(n, rng):
        return rng.normal(size=n), rng.normal(size=n)

    (found,) = harness.profile(by_outer, reference=lambda a, b: a * b, inputs=inputs, size=1000)
    assert found.lines[0].source == "return np.outer(a, b).diagonal().copy()"
    assert found.data == 3 * 8000
    assert [cause.name for cause in causes(found)] == ["large temporary"]


def test_nothing_to_profile_is_bad_usage(command):
    assert command("profile")[::2] == (
        2,
        "harness: Name what to profile, as in --impl my_mlp.py.\n",
    )
