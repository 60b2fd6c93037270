"""Plugins that are files, and folders of them."""

import subprocess
import sys

import pytest

import harness
from tests.faulty.wrong import PENALTY, TANH


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ({"def predict(": "def predikt("}, "must define predict(params, X); is predikt meant"),
        ({"def predict(params, X)": "def predict(X)"}, "takes (X), but must take (params, X)"),
        ({"def predict(params, X)": "def predict(X, params)"}, "must take (params, X)"),
        ({"def predict(params, X):": "def predict(params, X)"}, "syntax error in mine.py, line 28"),
        ({"import numpy as np": "import numpy as np\n1 / 0"}, "at mine.py, line 4: 1 / 0"),
        ({"import numpy as np": "def supports(size): ..."}, "supports asks for size"),
    ],
)
def test_a_broken_file_is_reported_in_its_authors_terms(plugin, edits, words):
    results = harness.check(plugin(edits), function="predict", dtype="float32")
    assert results.exit_status == 1
    assert words in results.rows[0].detail


def test_a_folder_is_one_table_named_by_relative_path(plugin, tmp_path):
    for student, edits in [("alice", {}), ("bob", {PENALTY: ""})]:
        (tmp_path / student).mkdir()
        (tmp_path / student / "helper.py").write_text("")
        plugin(edits, "import helper").rename(tmp_path / student / "mlp.py")
    (tmp_path / "empty.py").write_text("")
    results = harness.check(tmp_path, function="train_step", dtype="float32")
    statuses = {row.name: row.status for row in results.rows}
    assert statuses == {"alice/mlp.py": "right", "bob/mlp.py": "wrong", "empty.py": "raised"}


def test_the_users_own_modules_shadow_nothing(plugin, tmp_path):
    plugin(more="import random\nrandom.seed()")
    for name in ("numpy", "random", "implementations"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    words = ["check", "--impl", "mine.py", "--impl", "numpy", "--function", "predict"]
    assert subprocess.run([sys.executable, "-m", "harness", *words], cwd=tmp_path).returncode == 0
    (tmp_path / "numpy.py").unlink()
    (tmp_path / "random.py").unlink()
    script = "import harness; harness.load('numpy')"
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0


def test_an_edit_to_a_jitted_helper_takes_effect(plugin, tmp_path):
    helper = "import math, numba\n@numba.njit(cache=True)\ndef squash(x): return {}"
    more = """
import numba
from helper import squash

@numba.njit(cache=True)
def apply(z):
    for i in range(z.size):
        z.flat[i] = squash(z.flat[i])
    return z
"""
    path, verdicts = plugin({TANH: "apply(z)"}, more), []
    for formula in ("math.tanh(x)", "math.atan(x)"):
        (tmp_path / "helper.py").write_text(helper.format(formula))
        verdicts.append(harness.check(path, function="predict", dtype="float32").ok)
    assert verdicts == [True, False]


def test_a_folder_accounts_for_each_piece_of_code_that_is_no_plugin(plugin, tmp_path):
    plugin(more="import helper")
    for name in ("helper.py", "test_mine.py", "LOUD.PY", "work.zip", "mlp.py.txt", "notes.txt"):
        (tmp_path / name).write_text("")
    (tmp_path / "run.py").write_text("import mine\nmine.predict(mine.train_step())")
    (tmp_path / "alias.py").write_text("from mine import *")
    (tmp_path / "dangling.py").symlink_to("absent")
    results = harness.check(tmp_path, function="predict", dtype="float32")
    assert [(row.name, row.status) for row in results.rows] == [
        ("alias.py", "right"),
        ("mine.py", "right"),
    ]
    assert {name: why.split()[1] for name, why in results.left_out.items() if " " in why} == {
        **dict.fromkeys(["LOUD.PY", "mlp.py.txt"], "name"),
        "work.zip": "archive,",
        "helper.py": "helper",
        "run.py": "script",
        "test_mine.py": "like",
    }
    assert results.left_out["dangling.py"] == "unreadable"


def test_a_file_saved_as_utf16_is_told_so(plugin):
    path = plugin()
    path.write_text(path.read_text(), "utf-16")
    assert "save it as UTF-8" in harness.check(path).rows[0].detail


def test_the_answer_names_a_file_that_could_not_run(plugin):
    results = harness.check(["numpy", plugin(more="import absent")], function="predict")
    assert results.exit_status == 3
    assert str(results).endswith("numpy agrees with the reference; mine.py could not run here.")


def test_a_file_named_without_its_ending_is_suggested(command, plugin):
    plugin()
    assert "did you mean mine.py?" in command("check", "--impl", "mine")[2]
