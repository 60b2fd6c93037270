"""A verdict claims what was shown: no less for honest code, and no more for any."""

import csv
import sys

import numpy as np
import pytest

import harness
from harness import noise
from harness.contract import Workload
from harness.selecting.registry import discover
from tests.faulty.edits import PREDICT, after_count, before_step
from tests.faulty.wrong import LOOP, PENALTY, SHIFT, SLOPE
from tests.support import QUICK

STEP = {"function": "train_step", "dtype": "float32"}
PREDICTING = {"function": "predict", "dtype": "float32"}


def in_predict(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    return {PREDICT: f"    P = forward(params, X)[1]\n{body}    return P\n"}


def row_of(path, *workload, **keywords):
    (row,) = harness.check(path, *workload, **keywords).rows
    return row


def test_a_slow_first_call_is_not_taken_for_the_pace(plugin):
    compiles = "import functools, time\ncompile_once = functools.cache(lambda: time.sleep(2.4))"
    path = plugin(in_predict("compile_once()", "P *= len(X) < 4000"), compiles)
    assert row_of(path, timeout=4, **PREDICTING).status == "wrong"


def test_the_timeout_covers_one_call_and_not_several(plugin):
    slow = in_predict("time.sleep(0.3 * (len(X) == 77))")
    assert row_of(plugin(slow, "import time"), rows=77, timeout=1.5, **PREDICTING).status == "right"


@pytest.mark.parametrize(
    "limit",
    ["rows % 100 == 0", "rows % 37 == 5", "rows <= 10", "(rows, layers) == (777, (2, 9, 2))"],
)
def test_probes_are_reshaped_until_they_fit(plugin, limit):
    more = f"def supports(rows, layers): return {limit}"
    paths = plugin(more=more), plugin({PENALTY: ""}, more, "no_penalty")
    right, wrong = harness.check(paths, rows=777, layers=(2, 9, 2), **STEP).rows
    assert (right.status, wrong.status) == ("right", "wrong")
    assert right.cases > 50


def test_a_kind_of_probe_that_cannot_be_afforded_leaves_it_unproven(plugin):
    slow = before_step("time.sleep(0.05)")
    path = plugin(slow, "import time\ndef supports(rows): return rows == 6")
    results = harness.check(path, function="train", dtype="float32", timeout=1.5)
    assert (results.rows[0].status, results.exit_status) == ("unproven", 1)
    assert "many small steps; raise --timeout" in results.rows[0].detail


def test_every_function_meets_the_problem_at_its_full_size(plugin):
    path = plugin(in_predict("P[2**18 :] = 0"))
    row = row_of(path, rows=270_000, steps=1, dtype="float32")
    assert {name: found.status for name, found in row.functions.items()} == {
        "train_step": "right",
        "predict": "wrong",
        "train": "right",
    }


def test_a_long_run_is_held_to_the_plugins_short_calls(plugin):
    wraps = plugin({LOOP: "range(steps % 2048 if len(X) == 20 else steps)"}, name="wraps")
    wide = "params = [(W.astype('f8'), b.astype('f8')) for W, b in params]\n    for _"
    narrow = "    return [(W.astype(X.dtype), b.astype(X.dtype)) for W, b in params]\n"
    honest = plugin({"for _": wide, "    return params\n": narrow})
    results = harness.check([wraps, honest], rows=20, steps=3000, function="train", dtype="float32")
    assert [row.status for row in results.rows] == ["wrong", "right"]
    assert "one call of 3,000 steps differs" in results.rows[0].detail
    assert results.rows[1].functions["train"].steps == 3000


def test_steps_that_were_asked_for_and_cannot_be_run_are_unproven():
    row = row_of("numpy", steps=10**9, function="train", dtype="float32")
    assert (row.status, "raise --timeout" in row.detail) == ("unproven", True)


RARE_RACE = """
import itertools, threading
calls = itertools.count()
def dot(a, b):
    helper = threading.Thread(target=sum, args=[range(5000)])
    helper.start()
    helper.join()
    return a @ b * (len(a) < 300_000 or next(calls) != 6)
"""


def test_a_call_that_uses_threads_is_repeated(plugin):
    row = row_of(plugin(more=RARE_RACE, workload="vector"), "vector", function="dot", rows=9)
    assert (row.status, "a race" in row.failure.cause) == ("wrong", True)


def test_a_large_pool_that_does_not_grow_is_no_leak(plugin):
    pool = "from multiprocessing.pool import ThreadPool\npool = ThreadPool(64)"
    assert row_of(plugin(more=pool), **STEP).status == "right"


SHARE_BY_SHARE = """
def train_step(params, X, Y, lr, reg):
    activations, P = forward(params, X)
    delta, stepped = (Y - P) * (lr / len(X)), []
    for (W, b), a in zip(params[::-1], activations[::-1]):
        decayed = W * (1 - lr * reg / len(X))
        shares = np.concatenate([decayed[None], a[:, :, None] * delta[:, None]])
        stepped.append((shares.cumsum(axis=0)[-1], np.vstack([b, delta]).cumsum(axis=0)[-1]))
        delta = (delta @ W.T) * (1 - a * a)
    return stepped[::-1]
"""


def test_poor_rounding_passes_says_so_and_is_timed(plugin):
    results = harness.compare(plugin(more=SHARE_BY_SHARE), seed=2, budget=1, processes=2, **STEP)
    row = results.rows[1]
    assert (row.status, bool(row.samples), results.ok) == ("right", True, True)
    assert 1 <= row.lost_digits <= 3
    assert f"right (loses {row.lost_digits} digit" in " ".join(str(results).split())


def test_without_probes_no_view_says_right(command, plugin, tmp_path):
    results = harness.compare(plugin({PENALTY: ""}), **QUICK | {"rows": 5000})
    assert results.ok
    assert [(row.status, row.probed) for row in results.rows] == [("right", False)] * 2
    from harness.report import csv, html, markdown

    for text in [str(results), *(view.render([results]) for view in (csv, html, markdown))]:
        assert "not probed" in text
        assert "agree" not in text.replace("Curves that agree", "")


def test_each_function_has_its_own_verdict(command, plugin, tmp_path):
    edits = {"np.log(v)": "np.log2(v)", "def square(v):\n    return v * v": ""}
    edits["np.abs(v)"] = "__import__('os').abort()"
    words = ["--workload", "vector", "--impl", plugin(edits, workload="vector"), "--rows", 99]
    assert command("check", *words, "--dtype", "float32", "--json", "out.json")[0] == 1
    assert command("check", *words, "--function", "dot")[0] == 0
    command("report", "out.json", "-o", "out.csv")
    lines = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines(True))
    assert {line["function"]: line["verdict"] for line in lines} == {
        **dict.fromkeys(["dot", "exp", "maximum", "reciprocal"], "right"),
        **{"log": "wrong", "abs": "crashed", "square": "missing"},
    }


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        (
            {PENALTY: " - reg / m * W", "sum(axis=0)": "sum(axis=0) + reg / m * b"},
            ["wrong sign", "applied to the biases", "right when reg is 0"],
        ),
        ({PENALTY: "", SLOPE: "a * (1 - a)"}, ["taken as a (1 - a)", "lacks the penalty"]),
        ({PENALTY: " + 2 * reg / m * W", "(P - Y) / m": "P - Y"}, ["doubled", "summed, not"]),
        ({SLOPE: "1", "a @ W + b": "a @ W"}, ["leaves out the biases", "leaves out the deriv"]),
        ({SHIFT: "z"}, ["overflows on large logits", "every ordinary case passes"]),
        (after_count("reg = reg * np.sqrt(m, dtype=X.dtype)"), ["right when reg is 0"]),
    ],
)
def test_a_failure_names_two_causes_or_what_still_passes(plugin, edits, words):
    failure = row_of(plugin(edits), seed=0, **STEP).failure
    for word in words:
        assert word in f"{failure.cause} {failure.still_right}"


def test_jax_in_float32_is_told_how_to_go_on(plugin):
    pytest.importorskip("jax")
    path = plugin(in_predict("P = jax.numpy.asarray(P)"), "import jax")
    cause = row_of(path, function="predict", dtype="float64").failure.cause
    assert "jax_enable_x64" in cause and "--dtype" in cause


def test_train_refuses_a_plugin_that_only_the_probes_catch(command, plugin, tmp_path):
    status, _, errors = command("train", "--impl", plugin({PENALTY: ""}), "--save", "m.npz")
    assert (status, "lacks the penalty term" in errors) == (1, True)
    assert not (tmp_path / "m.npz").exists()


OUTSIDE = """
import numpy as np
from harness.spec import Case, Function, Problem, Spec

class Outside(Spec):
    functions = {{"f": Function(("x",))}}
    sweep_sizes = {{"rows": [10, 100], "columns": [1, 2]}}

    def reference(self, function, x):
        return {reference}

    def probes(self, rng, dtype, options):
        return [Case("f", {{"x": ({draw}).astype(dtype)}}, str(n)) for n in (3, 50, 100_000)]

    def problems(self, options):
        n = (options.rows or 50) * (options.columns or 1)
        rng, dtype = np.random.default_rng(0), options.dtype or "float32"
        case = Case("f", {{"x": ({draw}).astype(dtype)}}, str(n))
        return [Problem("p", "f", str(n), {{"n": n, "lr": options.lr}}, lambda: case)]

SPEC = Outside()
"""


@pytest.fixture
def outside(tmp_path, monkeypatch):
    """Registers a workload of one function `f`, and writes a plugin for it."""

    def make(reference, draw, body):
        name = f"outside_{tmp_path.name}"
        (tmp_path / f"{name}.py").write_text(OUTSIDE.format(reference=reference, draw=draw))
        (tmp_path / "mine.py").write_text(f"import numpy as np\ndef f(x): return {body}")
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        monkeypatch.setattr(discover(), "workloads", [*discover().workloads, Workload(name, name)])
        monkeypatch.delitem(sys.modules, name, raising=False)
        return tmp_path / "mine.py", name

    return make


@pytest.mark.parametrize(
    ("reference", "draw", "body", "status"),
    [
        ("np.exp(x)", "rng.uniform(-20, 20, n)", "np.exp(x) * (x >= 3)", "wrong"),
        ("np.exp(x)", "rng.uniform(-20, 20, n)", "np.exp(x)", "right"),
        ("x.sum()", "rng.random(n)", "x.cumsum()[-1]", "right"),
        ("x.sum()", "rng.normal(size=n)", "x.cumsum()[-1]", "right"),
        ("x.sum()", "rng.random(n)", "x[1:].sum()", "wrong"),
        ("np.log(x)", "rng.random(n) * (np.arange(n) > 0)", "np.log(x)", "right"),
        ("np.log(x)", "rng.random(n) * (np.arange(n) > 0)", "np.log(x) + 1e-3", "wrong"),
        ("x / 3", "rng.random(n)", "(x.astype('f4') / 3).astype(x.dtype)", "wrong"),
    ],
)
def test_an_outside_workload_is_allowed_element_by_element(outside, reference, draw, body, status):
    row = row_of(*outside(reference, draw, body), seed=1)
    assert (row.status, row.lost_digits) == (status, 0)


def test_a_sweep_varies_an_outside_workloads_own_axis(outside):
    path, name = outside("-x", "rng.random(n)", "-x")
    options = QUICK | {"steps": None, "rows": 7}
    results = harness.sweep(path, name, baseline=path, vary="columns", **options)
    assert [comparison.problem.settings["n"] for comparison in results.comparisons] == [7, 14]
    with pytest.raises(harness.UsageError, match="width does not change the problem"):
        harness.sweep(path, name, baseline=path, vary="width", sizes=[1, 2], **options)


def test_an_allowance_is_never_nan():

    _, allowed = noise.measure(lambda x: np.log(x), np.array([0.0, 0.5, -1.0]), "float32")
    assert allowed[0] == allowed[2] == 0 < allowed[1] < 1e-5
