"""No time or speed-up may rest on work that was skipped. The delays are sleeps: lower bounds."""

import os
import subprocess

import numpy as np
import pytest

import harness
from harness.results import statistics
from tests.faulty.edits import before_step
from tests.support import HARNESS, QUICK, QUICK_FLAGS


def summary_of(results, name="mine.py"):
    return statistics.summarise(results, results.comparisons[0])[name]


REMEMBERS = """
import itertools, pickle, time
plain_step, memo = train_step, {}
def train(params, X, Y, lr, reg, steps):
    for step in range(steps):
        key = pickle.dumps(params)
        if key not in memo or step % 4 > 1:
            time.sleep(0.004)
            memo[key] = plain_step(params, X, Y, lr, reg)
        params = [(W.copy(), b.copy()) for W, b in memo[key]]
    return params
"""


def test_remembering_part_of_the_work_is_wrong(plugin):
    row = harness.compare(plugin(more=REMEMBERS), **QUICK).rows[1]
    assert (row.status, "remembers its results" in row.detail) == ("wrong", True)


LAZY = """
import time
class Lazy:
    def __init__(self, v):
        self.v = v
    def __array__(self, *_, **__):
        time.sleep(0.02)
        return np.exp(self.v)
exp = Lazy
"""
IN_THE_UPLOAD = """
import time
def to_device(v):
    time.sleep(0.02)
    return {"v": v, "exp": np.exp(v)}
def to_host(value):
    return value["v"] if isinstance(value, dict) else value
def exp(v):
    return v["exp"].copy()
"""
EXP = {"function": "exp", "rows": 1000, "steps": None}


def test_the_clock_stops_only_when_the_result_exists(plugin):
    results = harness.compare(plugin(more=LAZY, workload="vector"), "vector", **QUICK | EXP)
    assert summary_of(results).step.value >= 0.02


def test_work_in_a_transfer_counts_in_the_speed_up(plugin):
    results = harness.compare(
        plugin(more=IN_THE_UPLOAD, workload="vector"), "vector", **QUICK | EXP
    )
    summary = summary_of(results)
    assert summary.cost >= 0.02 > summary.step.value
    assert summary.speedup.value < 0.1 * summary.steady_speedup.value
    assert summary.gigabytes_per_second <= 8000 / 0.02 / 1e9
    assert "mine.py is fastest" not in str(results)


@pytest.mark.skipif(os.name != "posix", reason="signals")
def test_an_idle_plugins_children_and_daemons_are_stopped(plugin, tmp_path):
    pids = str(tmp_path / "pids")
    starts = f"""
import os, time
for daemon in (False, True):
    if not os.fork():
        if daemon:
            os.setsid()
            os.fork() and os._exit(0)
        open({pids!r}, "a").write(f"{{os.getpid()}} ")
        time.sleep(60)
        os._exit(0)
time.sleep(0.1)
"""
    looks = f"""
import contextlib, itertools, psutil
calls = itertools.count()
def look():
    pids = map(int, open({pids!r}).read().split()) if next(calls) > 20 else []
    states = []
    for pid in pids:
        with contextlib.suppress(psutil.NoSuchProcess):
            states.append(psutil.Process(pid).status())
    open({pids!r} + ".seen", "a").write(" ".join([*states, ""]))
"""
    idle = plugin(more=starts, name="idle")
    results = harness.compare(plugin(before_step("look()"), looks), baseline=idle, **QUICK)
    assert results.ok, results.rows[1].detail
    assert set((tmp_path / "pids.seen").read_text().split()) - {"zombie", "dead"} == {"stopped"}


def test_a_stall_in_every_process_counts(plugin):
    steady = plugin(before_step("time.sleep(0.001)"), "import time", "steady")
    stalls = before_step("time.sleep(0.001 + 0.2 * (next(calls) % 50 == 49))")
    path = plugin(stalls, "import itertools, time\ncalls = itertools.count()")
    options = QUICK | {"budget": 4, "threshold": 0.05}
    results = harness.compare(path, baseline=steady, **options)
    assert (results.gate.passed, results.exit_status) == (False, 1)
    assert summary_of(results).step.value > 0.003


def test_a_wide_interval_excuses_no_slowdown(command, plugin):
    fast = plugin(before_step("time.sleep(0.001)"), "import time", "fast")
    more = "import os, time\nlog = __file__ + '.log'\nopen(log, 'a').write('x')\n"
    more += "delay = [0.004, 0.004, 0.03][os.path.getsize(log) % 3]"
    uneven = plugin(before_step("time.sleep(delay)"), more)
    words = ["--impl", uneven, "--baseline", fast, "--threshold", "5%", "--rows", 10, *QUICK_FLAGS]
    status, output, _ = command("compare", *words)
    assert (status, "regression" in output) == (1, True)


@pytest.mark.parametrize(("wanted", "status"), [("2x", 0), ("5000x", 1)])
def test_at_least(command, plugin, wanted, status):
    slow = plugin(before_step("time.sleep(0.01)"), "import time", "slow")
    words = ["--impl", plugin(), "--baseline", slow, "--at-least", wanted, "--rows", 10]
    got, output, _ = command("compare", *words, *QUICK_FLAGS, "--processes", 3, "--budget", 1)
    assert (got, f"Is it at least {wanted} as fast?" in output) == (status, True)


@pytest.fixture
def repository(plugin, tmp_path):
    """A plugin in a package, whose helper has become slow since the commit."""
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels" / "__init__.py").touch()
    helper = tmp_path / "kernels" / "helper.py"
    helper.write_text("def pause(): pass")
    path = plugin(before_step("pause()"), "from kernels.helper import pause")
    path.rename(tmp_path / "kernels" / "mine.py")
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in (["init", "-q"], ["add", "kernels"], [*identity, "commit", "-qm", "First"]):
        subprocess.run(["git", *words], cwd=tmp_path, check=True)
    helper.write_text("import time\ndef pause(): time.sleep(0.005)")
    return tmp_path


GATE = ["--impl", "kernels/mine.py", "--threshold", "5%", "--rows", "10", *QUICK_FLAGS]


def test_against_takes_the_old_helpers_even_from_an_editable_install(repository):
    environment = os.environ | {"PYTHONPATH": str(repository)}
    words = [*HARNESS, "compare", *GATE, "--against", "HEAD"]
    run = subprocess.run(words, cwd=repository, env=environment, capture_output=True, text=True)
    assert (run.returncode, "kernels/mine.py@HEAD" in run.stdout) == (1, True), run.stderr
    assert "The gate fails on kernels/mine.py" in run.stdout
    status = subprocess.check_output(["git", "status", "--short"], cwd=repository, text=True)
    assert status == " M kernels/helper.py\n"


def test_against_needs_the_revision_and_the_file(command, repository, plugin):
    assert command("compare", *GATE, "--against", "nowhere")[::2] == (
        2,
        "harness: There is no git revision nowhere.\n",
    )
    status, _, errors = command("compare", "--impl", plugin(name="new"), "--against", "HEAD")
    assert (status, "is not there at HEAD" in errors) == (2, True)


def test_a_gate_names_what_its_two_sides_share(command, repository):
    (repository / "old.py").write_text((repository / "kernels" / "mine.py").read_text())
    output = command("compare", *GATE, "--baseline", "old.py")[1]
    assert "kernels/helper.py with old.py" in " ".join(output.split())


def test_code_that_is_bound_by_the_processors_caches_is_not_said_to_remember():
    results = harness.sweep(
        lambda x: np.add.accumulate(x),
        reference=lambda x: np.cumsum(x),
        inputs=lambda n, rng: rng.normal(size=n),
        sizes=[10, 20_000, 200_000],
        probes=False,
        budget=0.05,
    )
    assert results.ok, results
