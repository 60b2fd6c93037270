"""`harness profile`, on real plugins in real workers."""

import shlex
import subprocess
import sys

import pytest

import harness
from harness.profiling.advice import causes
from tests.profiling.planted import PLANTED
from tests.support import QUICK


@pytest.mark.parametrize("name", PLANTED)
def test_the_planted_line_comes_first_and_its_cause_is_named(plugin, name):
    cause, source, settings = PLANTED[name]
    (found,) = harness.profile(plugin(more=source), **{"steps": 4, "threads": 1} | settings)
    assert found.lines[0].source.endswith("# planted"), found.lines[:3]
    assert cause in [each.name for each in causes(found)]


def test_runs_and_bytes_are_for_one_step_and_stand_on_the_line_that_made_them(plugin):
    source = """
def scratch():
    np.ones(3_000_000, np.uint8).sum()  # freed at once

def activate(z):
    for _ in range(2):
        scratch()
    return np.tanh(z)
"""
    (found,) = harness.profile(plugin(more=source), rows=100, steps=16, threads=1)
    lines = {line.source: line for line in found.lines}
    made = lines["np.ones(3_000_000, np.uint8).sum()  # freed at once"]
    assert (made.runs, lines["scratch()"].allocated) == (2, 0)
    assert (made.allocated, made.largest) == pytest.approx((6e6, 3e6), rel=0.05)
    assert found.data == 100 * (2 + 2) * 4 + 2 * 22 * 4 + 3 * 8


def test_the_command_shows_lines_ceilings_and_no_cause_for_sound_code(command, plugin):
    path = plugin(more="def activate(z):\n    return np.tanh(z)  # [bold]\x1b[2J\n")
    flags = ["--layers", "128,128,2", "--rows", "400", "--steps", "2", "--threads", "1"]
    status, out, _ = command("profile", "--impl", path, *flags)
    assert status == 0
    assert "return a @ W + b" in out
    assert "[bold]" in out and "\x1b" not in out
    assert "GFLOP/s" in out and "GB/s" in out
    assert "arithmetic" in out.splitlines()[-1] + out.splitlines()[-2]


def test_numba_is_asked_about_code_that_has_no_lines(plugin):
    source = """
import numba

@numba.njit
def copy_of(v):
    out = np.empty(len(v))
    for i in range(len(v)):
        out[i] = v[i] if v[i] > 0 else -v[i]
    return out

def abs(v):
    return copy_of(v).astype(v.dtype)
"""
    path = plugin(more=source, workload="vector")
    (found,) = harness.profile(path, "vector", function="abs", rows=100_000)
    assert found.compiled.functions == found.compiled.float64 == ["copy_of"]
    assert not found.compiled.object_mode and not found.compiled.compiling
    assert [line.source for line in found.lines] == ["return copy_of(v).astype(v.dtype)"]


def test_a_function_with_no_python_lines_says_so(plugin):
    path = plugin(more="square = np.square", workload="vector")
    text = repr(harness.profile(path, "vector", function="square", rows=1000))
    assert "None of its own Python lines ran" in text and "GB/s" in text


@pytest.mark.parametrize(
    ("more", "status", "reason"),
    [
        ("activate = np.sin", 1, "(wrong)"),
        ("def activate(z):\n    raise KeyError('oops')", 1, "oops"),
        ("import not_installed_anywhere", 3, "not_installed_anywhere"),
        ("def supports(rows):\n    return rows < 5", 3, "outside its limit"),
    ],
)
def test_a_plugin_that_fails_gets_no_figures(command, plugin, more, status, reason):
    found, out, _ = command("profile", "--impl", plugin(more=more), "--rows", "50")
    assert (found, reason in " ".join(out.split()), "takes" in out) == (status, True, False)


def test_only_profile_imports_the_line_profiler():
    source = """
import sys
import harness.api, harness.calling.worker, harness.calling.launch, harness.cli.main
print("line_profiler" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", source], text=True).strip() == "False"


def test_the_command_that_compare_suggests_profiles_the_same_problem(command, plugin):
    path = plugin(more=PLANTED["a loop over rows"].source)
    results = harness.compare(path, **QUICK | {"layers": (2, 3, 2), "threads": 1})
    baseline, own = results.rows
    assert not baseline.profile_command
    status, out, _ = command(*shlex.split(own.profile_command)[1:])
    assert (status, "64 rows, layers 2-3-2" in out, "Python loop" in out) == (0, True, True)
