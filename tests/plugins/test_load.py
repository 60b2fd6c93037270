import copy
import os
import subprocess
import sys

import numpy as np
import pytest

import harness
from harness.trees import identical
from harness.workloads.network import data
from tests.faulty.edits import END_OF_STEP


def arguments(dtype="float32"):
    X, classes = data.moons(20)
    params = data.initial_params((2, 3, 2), dtype)
    Y = data.targets(classes, 2, dtype)
    return {"params": params, "X": X.astype(dtype), "Y": Y, "lr": 0.1, "reg": 0.1, "steps": 2}


@pytest.mark.parametrize("name", ["numpy", "numba-jit", "careless"])
def test_the_callers_arrays_are_left_alone(name, plugin):
    careless = plugin({END_OF_STEP: "    X *= 0\n" + END_OF_STEP})
    given = arguments()
    before = copy.deepcopy(given)
    trained = harness.load(careless if name == "careless" else name).train(**given)
    assert identical(list(given.values()), list(before.values()))
    assert not identical(trained, given["params"])


def test_strided_and_read_only_arrays_give_the_same_result():
    model, given = harness.load("numba-jit"), arguments()
    X, Y = np.asfortranarray(given["X"]), given["Y"].copy()
    Y.flags.writeable = False
    assert identical(model.train(**given | {"X": X, "Y": Y}), model.train(**given))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda a: {"X": a["X"][:, :1]}, "Layer 1 gets 1 inputs"),
        (lambda a: {"X": a["X"][0]}, "X must be 2-D"),
        (lambda a: {"X": a["X"][:0]}, "at least one row"),
        (lambda a: {"X": a["X"].astype(int)}, "float32 or float64"),
        (lambda a: {"X": a["X"].astype("f8")}, "share one dtype"),
        (lambda a: {"X": np.where(np.arange(20)[:, None] == 7, np.nan, a["X"])}, "row 7"),
        (lambda a: {"Y": a["Y"][1:]}, r"Y must have shape \(20, 2\)"),
        (lambda a: {"params": a["params"][::-1]}, "Layer 1"),
        (lambda a: {"params": [(W, b[1:]) for W, b in a["params"]]}, "b1"),
        (lambda a: {"params": None}, "pairs"),
        (lambda a: {"lr": float("nan")}, "lr must be a finite number"),
        (lambda a: {"steps": -1}, "steps must be"),
    ],
)
def test_bad_arguments_never_reach_the_plugin(plugin, change, words):
    model = harness.load(plugin(more="def train(*arguments): raise SystemExit"))
    with pytest.raises(ValueError, match=words):
        model.train(**arguments() | change(arguments()))


@pytest.mark.parametrize("name", ["python", "numpy", "numba-jit"])
def test_vectors(name):
    vector, v = harness.load(name, "vector"), np.array([1, -2, 3], "f4")
    assert repr(vector.dot(v, v)) == "np.float32(14.0)"
    assert identical(vector.maximum(v, 2), np.array([2, 2, 3], "f4"))
    with pytest.raises(ValueError, match="equally long"):
        vector.dot(v, v[1:])


def test_train_defaults_to_a_loop(plugin):
    looped, own = harness.load(plugin(more="del train", name="looped")), harness.load(plugin())
    assert identical(looped.train(**arguments()), own.train(**arguments()))


def test_each_file_gets_its_own_neighbours(plugin, tmp_path):
    source = plugin(more="import helper\ndef predict(params, X): return helper.WHO").read_text()
    for who in ("alice", "bob"):
        (tmp_path / who).mkdir()
        (tmp_path / who / "helper.py").write_text(f"WHO = {who!r}")
        (tmp_path / who / "mlp.py").write_text(source)
        given = arguments()
        assert harness.load(tmp_path / who / "mlp.py").predict(given["params"], given["X"]) == who


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_a_child_forked_while_other_threads_are_in_a_call_runs():
    code = """
import os, signal, threading, harness, numpy as np
impl, X = harness.load("numpy"), np.random.rand(3000, 64)
params = [(np.random.rand(64, 10), np.zeros(10))]
step = lambda: impl.train_step(params, X, np.eye(10)[np.arange(3000) % 10], 0.1, 0.1)
done = threading.Event()
def work():
    while not done.is_set():
        step()
for _ in range(2):
    threading.Thread(target=work).start()
statuses = []
for _ in range(5):
    if not os.fork():
        signal.alarm(20)
        step()
        os._exit(0)
    statuses.append(os.wait()[1])
done.set()
assert not any(statuses)
"""
    subprocess.run([sys.executable, "-P", "-c", code], check=True, timeout=120)
