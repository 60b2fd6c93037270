from pathlib import Path

import harness

EXAMPLE = Path(__file__).parents[2] / "examples" / "numba_mlp.py"


def test_the_example_in_ordinary_numba_passes_the_checks():
    results = harness.check(str(EXAMPLE), "mlp", seed=0)
    assert [row.status for row in results.rows] == ["right"], results
