"""`harness train` with the settings, a numeric target and held-out rows, and the saved model."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.workloads.network.csv_data import read_dataset
from harness.workloads.network.data import initial_params
from harness.workloads.network.model import Model
from harness.workloads.network.reference import Network

RNG = np.random.default_rng(0)
HOUSES = pd.DataFrame({"area": RNG.uniform(40, 200, 200), "age": RNG.uniform(0, 80, 200)})
HOUSES["price"] = 3000 * HOUSES.area - 2000 * abs(HOUSES.age - 40)
DATA = ["--data", "houses.csv", "--target", "price"]


@pytest.fixture
def train(command):
    HOUSES.to_csv("houses.csv", index=False)
    return partial(command, "train", "--impl", "numpy", "--no-probes")


def test_a_number_is_learnt_reported_on_held_out_rows_and_saved(train):
    settings = "--output linear --activation relu --optimizer adam --batch 32 --lr 0.01"
    files = "--holdout 25% --save m.npz --plot p.svg"
    status, out, _ = train(*DATA, *settings.split(), *files.split())
    own = float(re.search(r"^RMS error: (\S+) on the training", out, re.MULTILINE)[1])
    held, fit = map(float, re.search(r"RMS error: (\S+) on 50 rows \(R² (\S+)\)", out).groups())
    assert status == 0
    assert fit > 0.99
    assert "predicted price" in Path("p.svg").read_text(encoding="utf-8")
    errors = harness.load_model("m.npz").predict(HOUSES[["price", "age", "area"]]) - HOUSES.price
    assert np.sum(errors**2) == pytest.approx(150 * own**2 + 50 * held**2, rel=5e-3)


def test_held_out_rows_do_not_shape_the_model(train):
    def model_with(outlier):
        changed = HOUSES.copy()
        changed.loc[np.random.default_rng(0).permutation(200)[2]] *= outlier
        changed.to_csv("houses.csv", index=False)
        train(*DATA, "--output", "linear", "--holdout", "20%", "--steps", "5", "--save", "m.npz")
        return harness.load_model("m.npz").predict(HOUSES)

    assert model_with(10) == pytest.approx(model_with(1), rel=1e-4)


def test_each_class_gives_its_share_and_sorted_rows_are_pointed_out(train):
    HOUSES.assign(price=["low"] * 180 + ["high"] * 20).to_csv("houses.csv", index=False)
    words = *DATA, "--batch", "16", "--steps", "2", "--holdout", "10%"
    _, out, _ = train(*words)
    assert "high (18), low (162)" in out
    assert re.search(r"Held-out accuracy: \S+% of 20 rows", out)
    assert "add --shuffle" in out
    assert "add --shuffle" not in train(*words, "--shuffle")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "to predict a number, pass --output linear"),
        ("--output sigmoid", "but a sigmoid output lies from 0 to 1"),
        ("--output linear --holdout 100%", "leaves none to train on"),
        ("--output linear --holdout 0.1%", "leaves none to report on"),
        ("--output linear --layers 2,4,2", "must start with 2 and end with 1"),
    ],
)
def test_a_target_that_does_not_fit_is_refused(train, words, message):
    status, out, err = train(*DATA, *words.split())
    assert (status, out) == (2, "")
    assert message in " ".join(err.split())


@pytest.mark.parametrize("text", ["a,y\n1,0.5\n2,-1\n3,2\n", "a;y\n1;0,5\n2;-1\n3;2\n"])
def test_a_numeric_target_is_read_as_a_feature_is(tmp_path, text):
    (path := tmp_path / "d.csv").write_text(text)
    dataset = read_dataset(path, "y", output="linear")
    assert dataset.labels * dataset.target_scale + dataset.target_mean == pytest.approx(
        [0.5, -1, 2]
    )
    path.write_text(text + text[:4].replace("a", "4").replace("y", "lots"))
    with pytest.raises(harness.UsageError, match="row 5, column 'y', is 'lots'"):
        read_dataset(path, "y", output="linear")


@pytest.mark.parametrize(("layers", "output"), [((2, 3, 2), "softmax"), ((2, 1), "sigmoid")])
def test_a_model_saved_with_no_settings_opens(tmp_path, layers, output):
    params = initial_params(layers, "float32")
    weights = {
        f"{n}{i}": a for i, pair in enumerate(params, 1) for n, a in zip("Wb", pair, strict=True)
    }
    names = {"features": ("a", "b"), "classes": ("no", "yes")}
    np.savez(tmp_path / "old.npz", **weights, **names, mean=[1.0, 2.0], scale=[2.0, 4.0])
    values = RNG.normal(size=(20, 2)) * 5
    want = Network(Model(output=output)).predict(params, (values - [1, 2]) / [2, 4])
    got = harness.load_model(tmp_path / "old.npz").predict(values)
    assert got.tolist() == np.where(want[:, -1] > 0.5, "yes", "no").tolist()


@pytest.mark.parametrize("contents", [b"", b"W1,b1", b"PK\x05\x06" + bytes(18)])
def test_another_file_is_no_model(tmp_path, contents):
    (tmp_path / "m.npz").write_bytes(contents)
    with pytest.raises(harness.UsageError, match="not a whole model"):
        harness.load_model(tmp_path / "m.npz")


@pytest.mark.parametrize("output", ["linear", "sigmoid"])
def test_numbers_with_a_unit_do_not_become_classes(tmp_path, output):
    (path := tmp_path / "d.csv").write_text("a,y\n1,$0.5\n2,$0.25\n")
    with pytest.raises(harness.UsageError, match="row 2, column 'y'"):
        read_dataset(path, "y", output=output)
    path.write_text("a,y\n1,cat\n2,dog\n")
    assert read_dataset(path, "y", output=output).classes == ("cat", "dog")
