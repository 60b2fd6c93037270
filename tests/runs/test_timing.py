"""What is timed, and when. The delays here are sleeps, so they are lower bounds on any machine."""

import json
import os
from itertools import groupby

import pytest

import harness
from harness.results import statistics, storage
from tests.faulty.edits import before_step
from tests.support import QUICK, QUICK_FLAGS

ASYNCHRONOUS = """
import time
done = 0.0
eager_train = train

class OnDevice:
    def __init__(self, array):
        self.array = array

def to_device(array):
    return OnDevice(array.copy())

def to_host(value):
    wait_for_device()
    return value.array.copy()

def wait_for_device():
    time.sleep(max(0, done - time.perf_counter()))

def train(params, X, Y, lr, reg, steps):
    global done
    done = time.perf_counter() + 0.05 * steps
    params = eager_train([(W.array, b.array) for W, b in params], X.array, Y.array, lr, reg, steps)
    return [(OnDevice(W), OnDevice(b)) for W, b in params]

def predict(params, X):
    return OnDevice(forward([(W.array, b.array) for W, b in params], X.array)[1])

def device_info():
    return {"device": "a fake"}

def peak_device_memory():
    return 12345
"""
ONE_STEP = QUICK | {"steps": 1, "function": "train"}


def summary_of(results, name="mine.py"):
    return statistics.summarise(results, results.comparisons[0])[name]


def test_an_asynchronous_device_is_waited_for(plugin):
    results = harness.compare(
        plugin(more=ASYNCHRONOUS + "synchronize = wait_for_device"), **ONE_STEP
    )
    row = results.rows[1]
    assert summary_of(results).step.value >= 0.05
    assert (row.device, row.phases[0].peak_device_memory) == ({"device": "a fake"}, 12345)


def test_the_download_stands_in_for_a_missing_wait(plugin):
    assert summary_of(harness.compare(plugin(more=ASYNCHRONOUS), **ONE_STEP)).step.value >= 0.05


def test_a_wait_that_does_nothing_is_caught(plugin):
    results = harness.compare(plugin(more=ASYNCHRONOUS + "def synchronize(): pass"), **ONE_STEP)
    assert results.rows[1].status == "wrong"
    assert "synchronize must wait" in results.rows[1].detail


def test_first_use_and_preparation_are_shown_apart_from_the_steps(plugin):
    slow_start = before_step("time.sleep(0 if X.shape in shapes else 0.5)", "shapes.add(X.shape)")
    more = "import time\nshapes = set()\ndef prepare(X, Y):\n    time.sleep(0.2)\n    return X, Y"
    results = harness.compare(plugin(slow_start, more), **QUICK)
    summary = summary_of(results)
    assert summary.first_call >= 0.5 > max(map(max, (s.seconds for s in results.rows[1].samples)))
    assert min(phases.prepare for phases in results.rows[1].phases) >= 0.2


def test_a_cold_compile_is_told_from_a_cached_load(plugin):
    compiles = before_step("if not cache.exists(): cache.touch(); time.sleep(0.6)")
    more = "import pathlib, time\ncache = pathlib.Path(__file__).with_suffix('.cache')"
    summary = summary_of(harness.compare(plugin(compiles, more), **QUICK))
    assert summary.cold_first_call >= 0.6 > summary.first_call


def test_a_plugin_that_turns_wrong_while_timed_gets_no_figures(plugin):
    more = "import itertools\ncalls = itertools.count()"
    results = harness.compare(plugin(before_step("lr *= next(calls) < 40"), more), **QUICK)
    assert results.rows[1].status == "wrong"
    assert results.rows[1].failure.replay.startswith("harness compare --impl")
    assert list(statistics.summarise(results, results.comparisons[0])) == ["numpy"]


def test_rounds_interleave_in_several_processes_from_the_same_weights(plugin, tmp_path):
    log = tmp_path / "log"
    more = f"""
import os
plain_train = train
def train(params, X, Y, lr, reg, steps):
    with open({str(log)!r}, "a") as log:
        print(os.getpid(), os.environ["OMP_NUM_THREADS"], params[0][1][0], file=log)
    result = plain_train(params, X, Y, lr, reg, steps)
    params[0][1][0] = 99
    return result
"""
    old, new = plugin(more=more, name="old"), plugin(more=more, name="new")
    results = harness.compare(
        new, baseline=old, threads=1, **QUICK | {"budget": 1.5, "precision": 9}
    )
    pids, threads, biases = zip(*map(str.split, log.read_text().splitlines()), strict=True)
    turns = [pid for pid, _ in groupby(pids)]
    assert sum(turns.count(pid) >= 3 for pid in set(pids)) >= 4
    assert (set(threads), set(biases)) == ({"1"}, {"0.0"})
    assert results.comparisons[0].machine.environment["NUMBA_NUM_THREADS"] == "1"
    assert (results.rows[1].difference, results.rows[1].identical_labels) == (0, 64)


@pytest.mark.skipif(os.name != "posix", reason="signals")
def test_an_idle_plugins_threads_are_stopped(plugin, tmp_path):
    pid = str(tmp_path / "pid")
    idle = plugin(more=f"import os\nopen({pid!r}, 'w').write(str(os.getpid()))", name="idle")
    look = f"open({pid!r} + '.seen', 'a').write(state() + ' ')"
    more = f"""
import psutil
def state():
    try:
        return psutil.Process(int(open({pid!r}).read())).status()
    except (OSError, psutil.Error):
        return "stopped"
"""
    assert harness.compare(plugin(before_step(look), more), baseline=idle, **QUICK).ok
    states = (tmp_path / "pid.seen").read_text().split()
    assert states.count("stopped") > 0.9 * len(states)


def test_the_users_environment_reaches_the_workers_and_the_record(plugin, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    more = "import os\nassert os.environ['CUDA_VISIBLE_DEVICES'] == '3'"
    results = harness.check(plugin(more=more), function="predict")
    assert results.ok
    assert results.comparisons[0].machine.environment["CUDA_VISIBLE_DEVICES"] == "3"


def test_pure_python_on_a_large_problem_is_a_stated_skip():
    options = {"problem": "wide", "dtype": "float32", "function": "predict", "processes": 2}
    results = harness.compare("python", budget=0.05, **options)
    assert [row.status for row in results.rows] == ["right", "too slow"]
    assert "one call would take about" in str(results)
    assert results.ok


def test_compare_fits_80_columns_and_saves_raw_samples(command, plugin, tmp_path):
    path = plugin(name="a_plugin_with_a_name_far_too_long_for_any_column_of_a_table")
    flags = [*QUICK_FLAGS[:-1], 2000, "--rows", 100, "--json", "out.json"]
    status, output, errors = command("compare", "--impl", path, *flags)
    assert status == 0
    # A command stays on one line, to be copied.
    assert max(len(line) for line in output.splitlines() if "harness profile" not in line) <= 80
    assert "extrapolated to 2,000 steps" in output
    assert "\x1b" not in output + errors
    saved = json.loads((tmp_path / "out.json").read_text())
    sample = saved["comparisons"][0]["rows"][1]["samples"][0]
    assert (saved["version"], sample["problem"], sample["process"], sample["round"]) == (
        2,
        "moons",
        0,
        0,
    )
    pictures = storage.read(tmp_path / "out.json").comparisons[0].pictures
    assert pictures.curves["numpy"].losses[-1] < pictures.curves["numpy"].losses[0]
    assert len(pictures.boundaries) == 2


def test_vectors_are_compared_in_one_table(command):
    status, output, _ = command(
        "compare", "-v", "--workload=vector", "--impl=python", "--rows=999", *QUICK_FLAGS[:-2]
    )
    assert status == 0
    assert output.count("Is it faster?") == 1
    assert all(word in output for word in ("dot", "reciprocal", "GB/s", "copies"))


def test_the_gate_fails_a_slower_plugin_and_passes_a_faster_one(command, plugin):
    slow, fast = plugin(before_step("time.sleep(0.005)"), "import time", "slow"), plugin()
    flags = ["--threshold", "5%", "--rows", 10, *QUICK_FLAGS, "--processes", 3]
    status, output, _ = command("compare", "--impl", slow, "--baseline", fast, *flags)
    assert (status, "The gate fails on slow.py" in output) == (1, True)
    assert command("compare", "--impl", fast, "--baseline", slow, *flags)[0] == 0


def test_the_gate_times_a_baseline_however_far_behind_it_is(command):
    flags = ["--function", "train_step", "--dtype", "float32", "--budget", 0.05, "--processes", 2]
    flags += ["--impl", "numpy", "--baseline", "python", "--threshold", "5%"]
    status, output, _ = command("compare", *flags)
    assert (status, "right, too slow" in output) == (0, False)
