"""What a plugin's author does: the tutorial, `harness new`, and the checks in their own suite."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

import harness
from harness.results import storage
from harness.selecting.registry import discover, missing
from tests.faulty.wrong import PENALTY
from tests.support import QUICK, QUICK_FLAGS

ROOT = Path(__file__).parent.parent


def run(*words, folder):
    return subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, text=True)


def test_the_tutorial(tmp_path):
    text = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    first, fix = re.findall(r"```python\n(.*?)```", text, re.DOTALL)[:2]
    path = tmp_path / "my_mlp.py"
    path.write_text(first)
    assert harness.check(path, seed=0).rows[0].failure.cause in text
    path.write_text(re.sub(r" +dW = .*\n", lambda _: fix, first))
    assert harness.check(path, dtype="float32").ok
    assert harness.compare(path, **QUICK).rows[1].samples


def scratch_environment(folder):
    """A virtual environment that also sees this one's packages."""
    venv.create(folder)
    packages = sysconfig.get_path("purelib", "venv", {"base": folder})
    Path(packages, "outer.pth").write_text(
        f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    )
    return folder / ("Scripts" if os.name == "nt" else "bin") / "python"


def install(python, package):
    flags = ["--no-deps", "--no-build-isolation", "--no-index"]
    done = run(python, "-m", "pip", "install", *flags, package, folder=package)
    assert done.returncode == 0, done.stderr


def test_a_new_package_installs_and_runs(command, tmp_path):
    assert command("new", "my-kernel")[0] == 0
    package, python = tmp_path / "my-kernel", scratch_environment(tmp_path / "env")
    install(python, package)
    assert "my-kernel" in run(python, "-m", "harness", "list", folder=tmp_path).stdout
    words = ["compare", "--impl", "my-kernel", "--json", "out.json", *QUICK_FLAGS]
    assert run(python, "-m", "harness", *words, folder=tmp_path).returncode == 0
    assert storage.read(tmp_path / "out.json").comparisons[0].row("my-kernel").samples
    assert "12 passed" in run(python, "-m", "pytest", folder=package).stdout

    (package / "README.md").write_text("mine")
    assert command("new", "my-kernel")[0] == 2
    assert (package / "README.md").read_text() == "mine"


def test_a_third_party_workload(tmp_path):
    python = scratch_environment(tmp_path / "env")
    install(python, Path(shutil.copytree(ROOT / "examples" / "softmax", tmp_path / "softmax")))
    (tmp_path / "unshifted.py").write_text(
        "import numpy as np\ndef softmax(z): return np.exp(z) / np.exp(z).sum(1, keepdims=True)"
    )
    words = ["compare", "--workload", "softmax", "--impl", "unshifted.py", "--json", "out.json"]
    words += ["--seed", "671981"]  # It draws a logit of 1,080, which tests the reference too.
    run(python, "-m", "harness", *words, "--budget", "0.1", "--processes", "2", folder=tmp_path)
    rows = storage.read(tmp_path / "out.json").rows
    assert [(row.status, bool(row.samples)) for row in rows] == [("right", True), ("wrong", False)]


def test_an_authors_suite_fails_a_wrong_plugin(plugin, command, tmp_path):
    plugin({PENALTY: ""})
    (tmp_path / "test_mine.py").write_text(
        "from harness.testing import benchmarks, checks\n"
        "test_checks = checks('mine.py')\n"
        "test_benchmarks = benchmarks('mine.py', rows=100)\n"
    )
    words = [sys.executable, "-m", "pytest", "-k", "not float64", "--benchmark-json", "out.json"]
    output = run(*words, folder=tmp_path).stdout
    assert "4 failed, 5 passed" in output
    assert "lacks the penalty term" in output
    saved = (tmp_path / "out.json").read_text()
    timed = [b["extra_info"]["harness"] for b in json.loads(saved)["benchmarks"]]
    assert sorted(record["row"]["status"] for record in timed) == ["right"] * 3 + ["wrong"] * 3
    assert output.count("numpy: baseline") == 3
    assert len(re.findall(r"mine.py: [\d.]+x", output)) == 1
    assert output.count("wrong, so not ranked") == 2
    assert len(saved) < 100_000
    command("report", "out.json", "-o", "out.md")
    assert "numpy agrees with the reference; mine.py failed" in (tmp_path / "out.md").read_text()


def test_benchmark_only_collects_no_other_test_and_no_absent_plugin():
    words = [sys.executable, "-m", "pytest", "--benchmark-only", "--collect-only", "-q"]
    tests = [line for line in run(*words, folder=ROOT).stdout.splitlines() if "::" in line]
    assert {line.partition("::")[0] for line in tests} == {"tests/benchmarks/test_plugins.py"}
    collected = {re.search(r"-(.*)]", line)[1] for line in tests}
    assert {"numpy", "numba-jit"} <= collected
    assert not any(missing(discover().implementation(name, "mlp")) for name in collected)


def test_the_harness_is_no_pytest_plugin():
    groups = {point.group for point in distribution("trainstep-harness").entry_points}
    assert groups == {"console_scripts", "harness"}
