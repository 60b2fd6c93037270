"""The modules behind `harness check --simulate`."""

import os
import subprocess
import sys

import numpy as np
import pytest

from harness_implementations.gpu.geometry import SIMULATOR
from harness_implementations.simulations import cupy_simulation, numba_cuda_simulation
from tests.gpu.cpu import HERE

SMALL = {"resident": (13, (2, 4, 2)), "tiled": (33, (3, 5, 4)), "layered": (19, (9, 10, 3))}

# Numba chooses its simulator when it is imported, so this needs a process of its own.
CHECK = """
import sys
from importlib import import_module
from types import SimpleNamespace
import numpy as np
from tests.gpu.problems import SETTINGS, assert_follows, assert_predicts, assert_trains, make

network, vector = (
    SimpleNamespace(**{"to_device": np.array, "to_host": np.array} | vars(import_module(name)))
    for name in sys.argv[1:]
)
for rows, layers in %r:
    params, X, Y = make(rows, layers, "float32")
    assert_trains(network, params, X, Y, steps=2)
    assert_predicts(network, params, X)
for settings in SETTINGS:
    for rows, layers in %r:
        assert_follows(network, rows + 2, layers, "float32", rows, settings)
v = np.array([np.nan, np.inf, -1, 0, 1e-40, 0.5, 1000], "float32")
for name, *c in [["exp"], ["log"], ["abs"], ["square"], ["reciprocal"], ["maximum", 0.25]]:
    ours = vector.to_host(getattr(vector, name)(vector.to_device(v), *c))
    np.testing.assert_allclose(ours, getattr(np, name)(v, *c), rtol=1e-6, strict=True)
assert vector.dot(*[vector.to_device(np.arange(200.0))] * 2) == 2646700
"""


@pytest.mark.parametrize("simulation", [numba_cuda_simulation, cupy_simulation])
def test_a_simulation_matches_the_reference(simulation):
    network, vector = simulation("network"), simulation("vector")
    code = CHECK % ([*SMALL.values(), (5, (3, 1))], [*SMALL.values()])
    command = [sys.executable, "-Wignore", "-c", code, network.module, vector.module]
    subprocess.run(command, cwd=HERE.parents[1], env=os.environ | network.environment, check=True)


def test_small_cases_reach_every_path_of_the_simulator():
    for path, (rows, layers) in SMALL.items():
        assert SIMULATOR.path(layers, rows, np.dtype("float32")) == path
