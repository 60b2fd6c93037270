"""The registered plugins against the reference. `harness check` runs every probe on them all."""

import numpy as np
import pytest

import harness
from harness.calling.importing import Importer
from harness.selecting.registry import discover
from tests.faulty.scoring import observations, suite_of
from tests.faulty.settings import SQUARED, USUAL

# The others are slow, or compile for each shape.
QUICK = ("numpy", "numba-jit")
RECORDS = {(record.name, record.workload): record for record in discover().implementations}
PROBLEMS = [(name, workload, {}) for name, workload in RECORDS if name not in QUICK]
PROBLEMS += [(name, "mlp", USUAL) for name, workload in RECORDS if workload == "mlp"]
PROBLEMS += [(name, "mlp", SQUARED | {"optimizer": "momentum"}) for name in (*QUICK, "python")]


@pytest.mark.parametrize(("name", "workload"), [key for key in RECORDS if key[0] in QUICK])
def test_it_passes_the_checks(name, workload):
    results = harness.check(name, workload, seed=0)
    assert results.rows[0].status == "right", results


@pytest.mark.parametrize(("name", "workload", "settings"), PROBLEMS, ids=str)
def test_it_passes_a_sample_of_the_probes(name, workload, settings):
    importer = Importer(RECORDS[name, workload])
    try:
        module = importer.load()
    except harness.UnavailableError as error:
        pytest.skip(str(error))
    suite, cases = suite_of((workload, tuple(settings.items())), 0), []
    for function in suite.functions:
        small = [case for case in suite.probes(function) if case.work < 1e5 and case.steps <= 20]
        count = len(small) if name in (*QUICK, "python", "sklearn") else 3
        cases += np.random.default_rng(0).choice(small, count, replace=False).tolist()
    with importer.scope:
        seen = list(observations(module, suite, cases))
    assert len(seen) > len(cases) / 2
    assert [str(observation.case) for observation in seen if not observation.right] == []


@pytest.mark.parametrize("name", ["python", "numpy", "numba-jit"])
def test_each_row_of_large_logits_is_as_if_alone(name):
    X = np.array([[1000.0, 999.0], [-1000.0, -999.0]])
    got = harness.load(name).predict([(np.eye(2), np.zeros(2))], X)
    p = 1 / (1 + np.exp(-1))
    assert got == pytest.approx(np.array([[p, 1 - p], [1 - p, p]]), abs=1e-12)
    z = np.array([[40.0], [-800.0]])
    got = harness.load(name, "logistic").predict([(np.ones((1, 1)), np.zeros(1))], z)
    assert got.ravel() == pytest.approx([1, 0], abs=1e-15)
