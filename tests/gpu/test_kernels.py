"""The kernels against the reference, on the CPU and on a GPU if there is one.

With the CUDA compilers installed, each launch on the CPU first meets `assembling.check_launch`.
"""

import numpy as np
import pytest

from harness_implementations.gpu.geometry import GPU
from tests.gpu.conftest import ON_GPU
from tests.gpu.problems import PROBLEMS, assert_predicts, assert_trains, flat, make, train

pytestmark = pytest.mark.parametrize("dtype", ["float32", "float64"])
each_problem = pytest.mark.parametrize(("path", "rows", "layers"), PROBLEMS, ids=str)


@each_problem
def test_training_and_prediction_match_the_reference(plugin, path, rows, layers, dtype):
    assert GPU.path(layers, rows, np.dtype(dtype)) == path
    params, X, Y = make(rows, layers, dtype)
    assert_trains(plugin.network, params, X, Y, steps=2)
    assert_predicts(plugin.network, params, X[:500])


@each_problem
def test_the_order_of_threads_and_blocks_changes_no_bit(emulated, cpu, path, rows, layers, dtype):
    problem = make(rows, layers, dtype)
    forwards = train(emulated.network, *problem, steps=2)
    cpu.backwards = True
    np.testing.assert_array_equal(flat(train(emulated.network, *problem, steps=2)), flat(forwards))


@pytest.mark.parametrize("layers", [(2, 4, 2), (9, 11, 2), (400, 1)], ids=str)
def test_no_steps_change_nothing(plugin, layers, dtype):
    params, X, Y = make(5, layers, dtype)
    np.testing.assert_array_equal(flat(train(plugin.network, params, X, Y, 0)), flat(params))


@pytest.mark.parametrize(
    "layers", [(2, 4, 2), (30, 1), (2, 2, 3, 3), (9, 11, 2), (70, 1), (40, 5), (400, 1), (400, 3)]
)
def test_logits_in_the_thousands_do_not_overflow(plugin, layers, dtype):
    params, X, Y = make(6, layers, dtype)
    params[-1][1][:] = np.resize([1000, -1000, 3000], layers[-1]) * (-1) ** len(layers[1:])
    assert_trains(plugin.network, params, X, Y, steps=1)
    assert_predicts(plugin.network, params, X)


@pytest.mark.parametrize(
    ("name", "extra"),
    [
        *((name, ()) for name in ("exp", "log", "abs", "square", "reciprocal")),
        *(("maximum", (c,)) for c in (0.3, -np.inf, np.nan)),
    ],
)
def test_elementwise_functions_match_numpy(plugin, name, extra, dtype):
    info, vector = np.finfo(dtype), plugin.vector
    special = [np.nan, np.inf, -np.inf, 0, -0.0, info.max, info.tiny / 2, info.tiny**0.5 / 2]
    special += [info.smallest_subnormal, np.log(info.tiny) - 1]
    values = np.r_[special, np.random.default_rng(0).normal(0, 5, 2500)].astype(dtype)
    for v in (values[:0], values[-1:], values):
        argument = vector.to_device(v)
        ours = vector.to_host(getattr(vector, name)(argument, *extra))
        with np.errstate(all="ignore"):
            expected = getattr(np, name)(v, *extra)
        tolerances = {"rtol": 4 * info.eps, "atol": 4 * info.smallest_subnormal}
        np.testing.assert_allclose(ours, expected, **tolerances, strict=True)
        np.testing.assert_array_equal(vector.to_host(argument), v)


# CuPy's is a call to cuBLAS, which only a GPU can run.
@pytest.mark.parametrize("plugin", ["numba_cuda_cpu", *ON_GPU], indirect=True)
@pytest.mark.parametrize("length", [0, 1, 257, 300_001])
def test_dot_counts_every_element_once(plugin, length, dtype):
    a, b = np.random.default_rng(length).integers(1, 4, (2, length))  # Exact in any order.
    arguments = [plugin.vector.to_device(array.astype(dtype)) for array in (a, b)]
    assert plugin.vector.dot(*arguments) == a @ b
