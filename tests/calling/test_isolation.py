"""Whatever a plugin does to its process, it is one row's outcome, and nothing is left behind."""

import signal
import subprocess
import sys

import pytest

import harness
from harness import machine
from tests.faulty.edits import END, Variant, before_step
from tests.support import HARNESS, QUICK, is_gone, wait_until

SPAWN = (
    "import os, subprocess, sys\n"
    "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])\n"
    "open(__file__ + '.pids', 'a').write(f'{os.getpid()} {child.pid} ')"
)
LEAK = "import threading, time; threading.Thread(target=time.sleep, args=[99]).start()"
MISHAPS = {
    "raises": ("raise KeyError('oops')", "raised", "KeyError: 'oops'\nat raises.py, line"),
    "exits": ("import os; os._exit(7)", "crashed", "exited with status 7"),
    "quits": ("raise SystemExit(0)", "raised", "SystemExit"),
    "segfaults": ("import ctypes; ctypes.string_at(0)", "crashed", "SIGSEGV"),
    "reads": ("input()", "raised", "EOFError"),
    "greedy": ("np.ones(2**50)", "out of memory", "MemoryError"),
    "floods": ("while True: print('x' * 2**20)", "crashed", "printing over 256 MB"),
    "leaks": (
        f"steps_so_far.append(0); exec({LEAK!r} * (len(steps_so_far) < 400))",
        "wrong",
        "threads",
    ),
    "closes": ("import sys; sys.stdout.close()", "right", ""),
    "prints": ("import os; print('\\x80 pickle?'); os.write(1, b'\\x80\\x05')", "right", ""),
}


@pytest.fixture(scope="module")
def mishaps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mishaps")
    for name, (line, _, _) in MISHAPS.items():
        Variant(name, before_step(line) | {END: f"steps_so_far = []\n{SPAWN}"}).write(folder)
    return folder, harness.check(folder, dtype="float32", function="train_step")


@pytest.mark.parametrize("name", MISHAPS)
def test_a_mishap_is_one_rows_outcome(mishaps, name):
    folder, results = mishaps
    row = results.comparisons[0].row(f"{name}.py")
    assert row.status == MISHAPS[name][1]
    assert MISHAPS[name][2] in row.detail
    wait_until(lambda: all(is_gone(pid) for pid in pids(folder / f"{name}.py")))


def pids(path):
    record = path.with_suffix(".py.pids")
    return [int(word) for word in record.read_text().split()] if record.exists() else []


HANG = before_step("open(__file__ + '.hung', 'w').close()", "sum(range(10**18))")


LATE_HANG = """
import itertools
calls = itertools.count()
def hang():
    open(__file__ + ".hung", "w").close()
    sum(range(10**18))
"""


def test_a_hang_times_out_and_the_others_go_on(plugin):
    path = plugin(HANG, SPAWN)
    results = harness.compare(path, timeout=3, **QUICK)
    assert [row.status for row in results.rows] == ["right", "timed out"]
    assert results.exit_status == 1
    wait_until(lambda: all(map(is_gone, pids(path))))


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("words", [["check"], ["compare", "--no-probes", "--baseline", "idle.py"]])
@pytest.mark.parametrize("sent", ["SIGINT", "SIGKILL"])
def test_no_process_outlives_the_harness(plugin, tmp_path, words, sent):
    # In compare, the idle one is suspended while the other hangs.
    late = before_step("next(calls) > 30 and hang()")
    paths = plugin(late, SPAWN + LATE_HANG), plugin(more=SPAWN, name="idle")
    run = subprocess.Popen(
        [*HARNESS, *words, "--impl", "mine.py", "--seed", "1"], cwd=tmp_path, stderr=subprocess.PIPE
    )
    wait_until((tmp_path / "mine.py.hung").exists)
    run.send_signal(getattr(signal, sent))
    _, errors = run.communicate(timeout=20)
    assert b"Traceback" not in errors
    assert run.returncode == (130 if sent == "SIGINT" else -9)
    assert len(pids(paths[1])) == (4 if "compare" in words else 0)
    wait_until(lambda: all(is_gone(pid) for path in paths for pid in pids(path)))


def test_a_plugin_that_eats_memory_is_stopped(plugin, monkeypatch):
    monkeypatch.setattr("harness.memory.free_memory", lambda: 400 * 2**20)
    eats = before_step("import time", "held = np.ones(2**26)", "time.sleep(60)")
    assert harness.check(plugin(eats)).rows[0].status == "out of memory"


def test_a_card_in_exclusive_mode_gets_one_plugin_at_a_time(tmp_path, monkeypatch):
    tool = tmp_path / "nvidia-smi"
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert machine.most_workers(12) == 12
    for mode, most in [("Default", 8), ("Exclusive_Process", 1)]:
        tool.write_text(f"#!/bin/sh\necho {mode}\n")
        tool.chmod(0o755)
        assert machine.most_workers(12) == most
