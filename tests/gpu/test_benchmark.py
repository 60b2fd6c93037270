"""benchmarks/gpu.py: nothing passes that did not run, or that had no rival."""

import os
import subprocess
import sys
import time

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
    devices = dict.fromkeys(seconds, "a GPU")
    assert gpu.verdict(gpu.PROBLEMS["moons"], "cupy", seconds, devices).startswith(outcome)


def test_a_peer_on_the_cpu_is_no_rival():
    seconds, devices = {"cupy": 1e-6, "jax": 1.0}, {"cupy": "a GPU", "jax": "CPU"}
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
