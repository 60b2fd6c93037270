"""benchmarks/gpu.py: nothing passes that did not run, or that had no rival."""

import json
import os
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from benchmarks import gpu


@pytest.mark.parametrize(
    ("microseconds", "outcome"),
    [
        ({"cupy": 4, "jax": 13, "torch": 20}, "passed"),
        ({"cupy": 4, "jax": 20, "torch": 11}, "missed"),
        ({"cupy": 6, "jax": 60}, "missed"),
        ({"cupy": 4, "numpy": 40}, "not judged"),
        ({"jax": 20}, "not timed"),
    ],
)
def test_the_targets(microseconds, outcome):
    seconds = {name: value * 1e-6 for name, value in microseconds.items()}
    devices = dict.fromkeys(seconds, "NVIDIA H100 PCIe")
    assert gpu.verdict(gpu.PROBLEMS["moons"], "cupy", seconds, devices).startswith(outcome)


@pytest.mark.parametrize("seconds", [{"cupy": 1.0}, {"cupy": 1.0, "jax": 0.5}])
def test_another_card_has_no_target(seconds):
    devices = dict.fromkeys(seconds, "Tesla T4")
    assert gpu.verdict(gpu.PROBLEMS["moons"], "cupy", seconds, devices).startswith("measured")


def stand_in_harness(monkeypatch, status):
    """One that exits 0 after writing a row of that status, or with None, nothing."""
    results = json.dumps({"comparisons": [{"rows": [{"name": "cupy", "status": status}]}]})
    code = f"import sys; open(sys.argv[-1].removeprefix('--json='), 'w').write({results!r})"
    monkeypatch.setattr(gpu, "HARNESS", [sys.executable, "-S", "-c", code if status else ""])


@pytest.mark.parametrize(
    ("status", "outcome"), [("right", "passed"), ("unproven", "unproven: cupy"), (None, "failed")]
)
def test_only_proven_and_fresh_results_pass(tmp_path, monkeypatch, status, outcome):
    stand_in_harness(monkeypatch, status)
    results = tmp_path / "results.json"
    results.write_text("an earlier run's")
    assert gpu.run_harness([], results, tmp_path / "log", time.monotonic() + 30).startswith(outcome)


@pytest.mark.parametrize(
    ("status", "exit_status", "outcome"), [("right", 0, "measured"), ("unproven", 1, "not judged")]
)
def test_a_whole_run_on_another_card(tmp_path, monkeypatch, status, exit_status, outcome):
    stand_in_harness(monkeypatch, status)
    for name in ("PYTEST", "SANITIZER"):
        monkeypatch.setattr(gpu, name, [sys.executable, "-S", "-c", ""])
    times = dict.fromkeys(gpu.PLUGINS, 1e-3), dict.fromkeys(gpu.PLUGINS, "Tesla T4")
    monkeypatch.setattr(gpu, "read_times", lambda _: times)
    monkeypatch.setattr(gpu, "why_unavailable", lambda _: None)
    monkeypatch.setattr(gpu.driver, "card", lambda: SimpleNamespace(exclusive=True))
    monkeypatch.setattr(sys, "argv", ["gpu.py", str(tmp_path)])
    assert gpu.main() == exit_status
    assert f"| moons-cupy | {outcome}" in (tmp_path / "gpu-summary.md").read_text()


def test_a_peer_on_the_cpu_is_no_rival():
    seconds, devices = {"cupy": 1e-6, "jax": 1.0}, {"cupy": "NVIDIA H100 PCIe", "jax": "CPU"}
    assert gpu.verdict(gpu.PROBLEMS["moons"], "cupy", seconds, devices).startswith("not judged")


@pytest.mark.parametrize(
    ("command", "seconds", "outcome"),
    [
        ([sys.executable, "-c", ""], 30, "passed"),
        ([sys.executable, "-c", "exit(1)"], 30, "failed with status 1"),
        ([sys.executable, "-c", "import time; time.sleep(30)"], 0.1, "out of time"),
        (["no-such-program"], 30, "not run"),
    ],
)
def test_a_stage_reports_how_it_ended(tmp_path, command, seconds, outcome):
    assert gpu.run(command, tmp_path / "log", time.monotonic() + seconds).startswith(outcome)


def test_with_no_gpu_it_says_why_and_writes_nothing(tmp_path):
    command = [sys.executable, gpu.__file__, tmp_path / "results"]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 3
    assert "cupy cannot run here" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "results").exists()
