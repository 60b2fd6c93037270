import re
import shlex

import pytest

import harness
from tests.faulty.edits import before_step
from tests.support import QUICK

OPTIONS = QUICK | {"rows": None, "steps": 1, "sizes": [10, 20]}


@pytest.fixture(autouse=True)
def scratch_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def interrupted(path, **options):
    """The results that a sweep had saved when it was stopped, after its first size."""
    saved = []

    def stop(results):
        saved.append(results)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        harness.sweep(path, baseline=path, save=stop, **OPTIONS | options)
    return saved[0].comparisons[0]


def test_a_sweep_resumes_unless_its_code_or_options_changed(plugin, tmp_path):
    (tmp_path / "helper.py").write_text("")
    path = plugin(more="import helper")
    first = interrupted(path)
    assert interrupted(path) == first
    assert interrupted(path, threads=1).rows[0].samples != first.rows[0].samples
    (tmp_path / "helper.py").write_text("edited = True")
    edited = interrupted(path)
    assert edited != first
    finished = harness.sweep(path, baseline=path, **OPTIONS)
    assert [c.size for c in finished.comparisons] == [10, 20]
    assert finished.comparisons[0] == edited
    assert interrupted(path) != edited


@pytest.mark.parametrize("name", ["kernel.cu", "far/table.txt", "far/distant.py"])
def test_a_sweep_starts_afresh_after_a_change_to_any_file_that_it_uses(plugin, tmp_path, name):
    (tmp_path / "far").mkdir()
    for file in ("kernel.cu", "far/table.txt", "far/distant.py"):
        (tmp_path / file).write_text("")
    far = str(tmp_path / "far")
    path = plugin(
        more=f"import sys\nsys.path.append({far!r})\nimport distant\nopen({far!r} + '/table.txt')"
    )
    first = interrupted(path)
    (tmp_path / "log.txt").write_text("nothing reads this")
    assert interrupted(path) == first
    (tmp_path / name).write_text("# edited")
    assert interrupted(path) != first


def test_a_crash_is_run_again_on_resuming(plugin, tmp_path):
    path = plugin(before_step("open(__file__ + '.runs', 'a').write('x')", "import os; os.abort()"))
    assert interrupted(path).rows[0].status == "crashed"
    assert interrupted(path).rows[0].status == "crashed"
    assert (tmp_path / "mine.py.runs").read_text() == "xx"


def test_a_plugin_that_is_wrong_at_one_size_has_no_speed_up_at_any(plugin):
    results = harness.sweep(plugin(before_step("lr *= len(X) < 20")), **OPTIONS)
    assert results.exit_status == 1
    assert not re.search(r"\dx", str(results).split("mine.py: wrong")[0])


def test_a_plugin_that_has_grown_too_slow_is_shown_as_dropped():
    results = harness.sweep("python", **OPTIONS | {"sizes": [1500, 100_000], "budget": 0.5})
    assert [c.row("python").status for c in results.comparisons] == ["right", "too slow"]
    assert "too slow" in str(results)


@pytest.mark.parametrize(
    ("workload", "vary", "more", "changed"),
    [
        ("mlp", "width", {"rows": 10}, lambda c: c.problem.settings["layers"][1]),
        ("mlp", "threads", {"rows": 10}, lambda c: int(c.machine.environment["OMP_NUM_THREADS"])),
        (
            "vector",
            "length",
            {"steps": None, "function": "dot"},
            lambda c: c.problem.settings["rows"],
        ),
    ],
)
def test_what_can_be_varied(workload, vary, more, changed):
    results = harness.sweep("numpy", workload, vary=vary, **OPTIONS | {"sizes": [1, 2]} | more)
    assert [changed(comparison) for comparison in results.comparisons] == [1, 2]


def test_a_failure_at_one_width_is_replayed_by_its_command(command, plugin):
    path = plugin(before_step("lr *= 1 + (len(params[0][1]) == 20)"))
    results = harness.sweep(path, vary="width", **OPTIONS | {"rows": 10})
    failure = results.comparisons[1].row("mine.py").failure
    status, output, _ = command(*shlex.split(failure.replay)[1:])
    assert (status, "layers 2-20-2" in output) == (1, True)


def test_a_sweep_runs_with_nowhere_to_keep_its_journal(tmp_path):
    (tmp_path / "cache").write_text("a file, so no folder can be made here")
    assert harness.sweep("numpy", **OPTIONS).ok
