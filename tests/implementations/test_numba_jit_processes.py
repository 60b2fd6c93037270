"""numba-jit in processes of its own: the disk cache, other CPUs, a fork and Ctrl-C."""

import errno
import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features

from harness_implementations import numba_jit
from harness_implementations.numba_jit.compiling import compiled

ROOT = Path(__file__).parents[2]
HELPERS = "from tests.implementations.test_numba_jit import *\n"
ABS = """
import numpy as np
from numba.core import event
from harness_implementations.numba_jit import vector
with event.install_recorder("numba:run_pass") as passes:
    value = vector.abs(np.array([-3.0]))[0]
print(value, "compiled" if passes.buffer else "loaded")
"""


def python(source, folder=ROOT, **environment):
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    command = [sys.executable, "-c", source]
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def double(x):
    return 2 * x


def is_loaded_from_disk():
    """Call a small kernel as a new process would, and say whether the disk cache had it."""
    kernel = compiled.__wrapped__(double, np.dtype(float))
    assert kernel(3.0) == 6.0
    return bool(kernel.stats.cache_hits)


@pytest.fixture
def package(tmp_path):
    """A copy of the backend, which a process started in `tmp_path` imports."""
    copy = tmp_path / "harness_implementations" / "numba_jit"
    shutil.copytree(numba_jit.__path__[0], copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy.parent / "__init__.py").touch()
    return copy


def test_the_disk_cache_is_used_until_a_helper_in_another_file_is_edited(package, tmp_path):
    assert python(ABS, tmp_path) == "3.0 compiled"
    assert python(ABS, tmp_path) == "3.0 loaded"
    with (package / "elementary.py").open("a") as file:
        file.write("\n\ndef absolute(x):\n    return x * 2\n")
    assert python(ABS, tmp_path) == "-6.0 compiled"


def test_numba_still_compiles_other_code_after_a_load_that_skipped_its_imports():
    source = """
import sys, numba
print("scipy.linalg" in sys.modules, numba.njit(lambda: np.ones(3).sum())())
"""
    python(ABS)
    assert python(ABS + source).splitlines() == ["3.0 loaded", "False 3.0"]


@pytest.mark.parametrize(("suffix", "kept"), [("nbi", 0), ("nbi", 0.5), ("nbc", 0), ("nbc", 0.5)])
def test_a_cache_file_that_was_cut_short_is_replaced(tmp_path, monkeypatch, suffix, kept):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    assert not is_loaded_from_disk()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    os.truncate(file, int(kept * file.stat().st_size))
    assert not is_loaded_from_disk()
    assert is_loaded_from_disk()


def test_compiling_leaves_the_garbage_collector_on(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    assert not is_loaded_from_disk()
    assert gc.isenabled()


def test_it_runs_on_a_full_disk(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    assert not is_loaded_from_disk()
    (index,) = tmp_path.rglob("*.nbi")
    os.truncate(index, 0)
    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._open_for_write", fail)
    assert not is_loaded_from_disk()
    index.unlink()
    assert not is_loaded_from_disk()


def test_it_runs_with_nowhere_to_cache(package, tmp_path):
    # A file in the way stops root too, whom permissions do not.
    blocked = package / "__pycache__"
    blocked.touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    assert python(ABS, tmp_path, **places) == "3.0 compiled"
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_second_process_loads_the_network_kernels():
    source = """
with event.install_recorder("numba:run_pass") as passes:
    assert_right(5000, (2, 4, 2))
print(len(passes.buffer))
"""
    python(HELPERS + source)
    assert python(HELPERS + source) == "0"


@pytest.mark.parametrize(
    ("cpu", "features", "dtype", "vector_bytes"),
    [("haswell", "+avx,+avx2,+fma", "float32", "32"), ("generic", "", "float64", "16")],
)
def test_it_is_right_with_narrower_registers(cpu, features, dtype, vector_bytes):
    if features and "+avx2" not in get_host_cpu_features().flatten():
        pytest.skip("this CPU has no AVX2")
    source = f"""
assert_every_tail_is_right(np.{dtype})
test_tanh_is_accurate_when_tiny_and_exactly_one_when_saturated(np.{dtype})
test_the_sigmoid_is_accurate_when_tiny_and_exact_when_saturated(np.{dtype})
for name in ("exp", "log"):
    test_exp_and_log_are_within_a_few_roundings_everywhere(name, np.{dtype})
print(planning.VECTOR_BYTES)
"""
    assert python(HELPERS + source, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features) == vector_bytes


def test_a_forked_child_starts_its_own_workers_and_agrees():
    source = """
import os, threading
expected = results()
threading.Thread(target=network.train, args=(*problem(5000, (2, 4, 2)), 0.1, 0.1, 50_000)).start()
if not os.fork():
    agrees = results() == expected
    print(agrees, threading.active_count() == threads.thread_count(), flush=True)
    os._exit(0)
os.wait()
"""
    assert python(HELPERS + source) == "True True"


def test_ctrl_c_stops_an_endless_training():
    source = """
import signal
arguments = *problem(5000, (2, 4, 2)), 0.1, 0.1
network.train(*arguments, 2)
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.05)
try:
    network.train(*arguments, 10**12)
except KeyboardInterrupt:
    assert_right(5000, (2, 4, 2))
    print("stopped")
"""
    assert python(HELPERS + source) == "stopped"
