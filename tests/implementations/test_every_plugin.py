import numpy as np
import pytest

import harness
from harness.selecting.registry import discover

RECORDS = [(record.name, record.workload) for record in discover().implementations]


@pytest.mark.parametrize(("name", "workload"), RECORDS)
def test_it_passes_the_checks(name, workload):
    results = harness.check(name, workload, seed=0)
    (row,) = results.rows
    if row.status == "unavailable":
        pytest.skip(row.detail)
    assert row.status == "right", results


@pytest.mark.parametrize("name", ["python", "numpy", "numba-jit"])
def test_each_row_of_large_logits_is_as_if_alone(name):
    X = np.array([[1000.0, 999.0], [-1000.0, -999.0]])
    got = harness.load(name).predict([(np.eye(2), np.zeros(2))], X)
    p = 1 / (1 + np.exp(-1))
    assert got == pytest.approx(np.array([[p, 1 - p], [1 - p, p]]), abs=1e-12)
    z = np.array([[40.0], [-800.0]])
    got = harness.load(name, "logistic").predict([(np.ones((1, 1)), np.zeros(1))], z)
    assert got.ravel() == pytest.approx([1, 0], abs=1e-15)
