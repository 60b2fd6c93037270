"""A file is imported as Python would import it, and the harness leaves no trace of that."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import harness
from tests.faulty.edits import PREDICT
from tests.support import HARNESS

PREDICTING = {"function": "predict", "dtype": "float32"}
SQUARE = {"workload": "vector", "function": "square", "dtype": "float64", "rows": 9}


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def python(source, folder):
    done = subprocess.run(
        [sys.executable, "-c", source], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_spawned_child_can_import_the_plugin(plugin):
    more = """
import functools, multiprocessing
pool = functools.cache(lambda: multiprocessing.get_context("spawn").Pool(1))
"""
    path = plugin({PREDICT: "    return pool().apply(forward, (params, X))[1]\n"}, more)
    assert harness.check(path, **PREDICTING).ok
    assert [file.name for file in path.parent.iterdir()] == ["mine.py"]


@pytest.mark.parametrize("marker", ["__init__.py", "notes.txt"])
def test_a_file_in_a_package_has_its_relative_imports(tmp_path, marker):
    files = {"pkg/fast/k.py": "from ..helpers import square\nassert __name__ == 'pkg.fast.k'"}
    write(tmp_path, files | {"pkg/helpers.py": "def square(v): return v * v", f"pkg/{marker}": ""})
    assert harness.check(tmp_path / "pkg/fast/k.py", **SQUARE).ok
    assert harness.load(tmp_path / "pkg/fast/k.py", "vector").square(np.array([3.0])) == 9
    assert "pkg" not in sys.modules


@pytest.mark.parametrize("neighbour", ["code/tools.py", "profile.py"])
def test_a_neighbour_that_python_hides_is_named(tmp_path, neighbour):
    name = neighbour.removesuffix(".py").replace("/", ".")
    write(tmp_path, {"k.py": f"from {name} import square", neighbour: "square = abs"})
    (row,) = harness.check(tmp_path / "k.py", **SQUARE).rows
    assert f"The name {name.split('.')[0]} clashes" in row.detail


def test_a_file_may_have_the_name_of_a_library_that_it_imports(tmp_path):
    write(tmp_path, {"numpy.py": "from numpy import square"})
    assert harness.check(tmp_path / "numpy.py", **SQUARE).ok


def test_a_users_own_implementations_package_changes_nothing(tmp_path):
    write(tmp_path, {"implementations/__init__.py": "MINE = 1"})
    source = "import implementations, harness; harness.load('numpy'); print(implementations.MINE)"
    assert python(source, tmp_path) == "1"


def test_each_loaded_file_keeps_its_own_helper_and_so_does_the_caller(tmp_path):
    late = "def square(v):\n    import helper\n    return v * helper.FACTOR"
    for factor, folder in enumerate(["old", "new", "third"], 1):
        write(tmp_path / folder, {"v.py": late, "helper.py": f"FACTOR = {factor}"})
    source = """
import harness, helper, numpy as np
old, third = (harness.load(f"../{folder}/v.py", "vector") for folder in ("old", "third"))
found = [plugin.square(np.ones(1))[0] for plugin in (old, third, old)]
import helper
print(*found, helper.FACTOR)
"""
    assert python(source, tmp_path / "new") == "1.0 3.0 1.0 2"


JITTED = """
import pathlib, sys, numba
sys.path.insert(0, str(pathlib.Path(__file__).parent.parent / "common"))
from helper import power

@numba.njit(cache=True)
def square(v):
    return power(v)
"""
HELPER = "import numba\n@numba.njit(cache=True)\ndef power(v): return v ** {}"


def test_an_edit_to_a_distant_jitted_helper_takes_effect_and_no_cache_is_left(tmp_path):
    write(tmp_path, {"mine/k.py": JITTED})
    load = "import harness, numpy; print(harness.load('k.py', 'vector').square(numpy.ones(1) * 2))"
    for power, passes in [(2, True), (3, False)]:
        write(tmp_path, {"common/helper.py": HELPER.format(power)})
        assert python(load, tmp_path / "mine") == f"[{2**power}.]"
        assert harness.check(tmp_path / "mine/k.py", **SQUARE).ok == passes
    assert not list(tmp_path.rglob("__pycache__"))


def test_a_child_that_is_forked_while_threads_are_in_a_call_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    source = """
import os, signal, threading, numpy as np, harness
model = harness.load("python", "logistic")
from harness.workloads.network.functions import accept
arguments = {"params": [(np.ones((50, 1)), np.ones(1))], "X": np.ones((4000, 50))}
def work():
    while True:
        accept(arguments, True)
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
for _ in range(10):
    if not os.fork():
        signal.alarm(20)
        model.predict(arguments["params"], arguments["X"][:300])
        accept(arguments, True)
        os._exit(0)
    assert os.wait()[1] == 0
os._exit(0)
"""
    python(source, tmp_path)


def test_a_linked_folder_is_followed_once(plugin, tmp_path):
    (tmp_path / "subs").mkdir()
    (tmp_path / "elsewhere").mkdir()
    plugin().rename(tmp_path / "elsewhere" / "a.py")
    (tmp_path / "subs" / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "subs" / "loop").symlink_to(tmp_path / "subs")
    assert [row.name for row in harness.check(tmp_path / "subs", **PREDICTING).rows] == [
        "linked/a.py"
    ]


def test_many_files_are_timed_in_groups_within_few_descriptors(tmp_path):
    write(tmp_path / "subs", {f"k{n}.py": "from numpy import square" for n in range(26)})
    words = "compare --workload vector --function square --rows 9 --impl subs --no-probes"
    line = f"ulimit -n 100; {' '.join(HARNESS)} {words} --budget 0.01 --processes 2 --json out.json"
    assert subprocess.run(line, shell=True, cwd=tmp_path).returncode == 0
    from harness.results import statistics, storage

    results = storage.read(tmp_path / "out.json")
    summaries = statistics.summarise(results, *results.comparisons)
    assert sum(summary.speedup is not None for summary in summaries.values()) == 26
