import re
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import harness
from harness.training import command as training

QUICK = ["--impl", "numpy", "--rows", "200", "--steps", "50"]


@pytest.fixture
def train(command):
    return partial(command, "train")


def number(label, text):
    return float(re.search(rf"{label}: ([\d.]+)", text)[1])


def test_the_default_run_gives_the_published_figures(train):
    status, out, _ = train()
    losses = dict(re.findall(r"^Loss after iteration (\d+): (\d\.\d{6})$", out, re.MULTILINE))
    assert status == 0
    assert list(map(int, losses)) == list(range(0, 20_000, 1000))
    figures = [float(losses["0"]), float(losses["19000"]), number("Final loss", out)]
    assert figures == pytest.approx([0.475900, 0.118732, 0.114910], abs=2e-6)
    assert "96.28%" in out
    assert number("Training time", out) > 0


@pytest.mark.parametrize("workload", ["mlp", "logistic"])
def test_a_users_file_is_learnt_drawn_and_saved_for_new_data(train, workload):
    names = ["$x$ <script>", "_中文"]
    rng = np.random.default_rng(0)
    values = rng.normal([1000, -5], [100, 0.01], (100, 2))
    rows = "".join(f"{a};{b};{names[int(a > 1000)]}\n" for a, b in values)
    Path("d.csv").write_text(f"$a$;b;Kind\n{rows}", encoding="utf-8")
    files = ["--data", "d.csv", "--target", "kind", "--save", "m.npz", "--plot", "p.svg"]
    status, out, _ = train("--impl", "numpy", "--workload", workload, "--steps", "300", *files)
    assert status == 0
    assert number("Accuracy", out) > 95
    assert f"{names[1]} ({np.sum(values[:, 0] > 1000)})" in out
    assert {*names, "$a$"} <= set(ElementTree.parse("p.svg").getroot().itertext())

    with np.load("m.npz", allow_pickle=False) as model:
        params = [(model[f"W{n}"], model[f"b{n}"]) for n in "12" if f"W{n}" in model]
        new = (np.array([[850, -5], [1150, -5]]) - model["mean"]) / model["scale"]
        probabilities = harness.load("numpy", workload).predict(params, new.astype("f4"))
        assert probabilities[:, -1].round().tolist() == [0, 1]
        assert (list(model["classes"]), list(model["features"])) == (names, ["$a$", "b"])


def test_data_is_prepared_once_and_a_slow_run_shows_progress(train, plugin, monkeypatch):
    monkeypatch.setattr(training, "_PROGRESS_SECONDS", 0)
    path = plugin(
        more="""
prepared = []
def prepare(X, Y):
    prepared.append(1)
    return X, Y
def train(params, X, Y, lr, reg, steps):
    assert len(prepared) == 1 and all(W.flags.c_contiguous for W, _ in params)
    for _ in range(steps):
        params = train_step(params, X, Y, lr, reg)
    print("chatter")
    return [(np.asfortranarray(W), b) for W, b in params]
"""
    )
    status, out, err = train("--impl", path, "--rows", "50", "--steps", "2002", "--no-probes")
    assert status == 0
    assert "50%" in err
    assert "chatter" not in out + err


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("raise ValueError('no luck')", r"(?s)raised: .*ValueError: no luck\nat mine.py, line \d+"),
        ("import ctypes; ctypes.string_at(0)", "(?s)crashed: .*killed by SIGSEGV"),
        ("return None", "the result is None"),
        ("return step(params, X, Y, 2 * lr, reg)", "the step for W1, b1, W2 and b2 is doubled"),
        ("new = step(params, X, Y, lr, reg); X *= 2; return new", "it changed X"),
    ],
)
def test_a_faulty_plugin_exits_1_and_saves_nothing(train, plugin, body, message):
    path = plugin(more=f"step = train_step\ndef train_step(params, X, Y, lr, reg):\n    {body}\n")
    status, _, err = train(*QUICK, "--impl", path, "--save", "m.npz")
    assert status == 1
    assert re.search(message, err)
    assert not Path("m.npz").exists()


def test_a_hanging_plugin_is_stopped(train, plugin):
    path = plugin(more="def train_step(params, X, Y, lr, reg):\n    while True: pass\n")
    status, _, err = train("--impl", path, "--timeout", "1.5")
    assert status == 1
    assert "mine.py timed out" in err


def test_wrong_predictions_get_no_accuracy(train, plugin):
    path = plugin(more="right = predict\npredict = lambda params, X: 1 - right(params, X)")
    status, out, err = train(*QUICK, "--impl", path)
    assert status == 1
    assert "predict: wrong" in err
    assert "Accuracy" not in out


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import no_such_library", "no_such_library, which is not installed"),
        ("def supports(rows):\n    'Ten rows at most.'\n    return rows <= 10", "Ten rows at most"),
    ],
)
def test_a_plugin_that_cannot_run_exits_3(train, plugin, source, message):
    status, _, err = train("--impl", plugin(more=source))
    assert status == 3
    assert message in err


@pytest.mark.parametrize(
    "setting",
    ["--lr 1e6", "--lr 1e300", "--reg 50000", "--lr 50 --activation relu --output linear"],
)
def test_a_diverging_run_stops_and_says_so(train, setting):
    status, out, err = train(*QUICK, "--steps", "1000000", *setting.split())
    assert status == 2
    assert "diverged" in err
    assert "nan" not in out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--workload vector", "no model to train"),
        ("--impl numpi", "did you mean 'numpy'"),
        ("--plot p.txt", "--plot takes"),
        ("--save m.csv", "--save takes"),
        ("--save absent/m.npz", "Cannot write"),
        ("--data d.npz --target y --save d.npz", "also reads"),
        ("--data d.csv", "go together"),
        ("--steps 0", "--steps"),
        ("--rows 1000000000000", "memory"),
    ],
)
def test_bad_usage_is_refused_before_any_training(train, words, message):
    status, out, err = train(*words.split())
    assert (status, out) == (2, "")
    assert message in err
