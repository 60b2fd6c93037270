"""Nothing of the user's is lost or leaked by a file that we write."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest

from harness.machine import cores
from harness.results import storage
from tests.faulty.edits import before_step
from tests.support import HARNESS, QUICK_FLAGS, wait_until

CHECK = ["check", "--function", "train_step", "--dtype", "float32"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="POSIX only")


@posix
def test_a_redirected_stream_is_added_to(tmp_path):
    (tmp_path / "ci.log").write_text("earlier\n")
    with (tmp_path / "ci.log").open("a") as log:
        subprocess.run([*HARNESS, *CHECK, "--impl", "numpy", "--json", "/dev/stdout"], stdout=log)
    earlier, saved, *printed = (tmp_path / "ci.log").read_text("utf-8").splitlines()
    assert (earlier, json.loads(saved)["kind"]) == ("earlier", "check")
    assert "numpy agrees with the reference." in printed


@posix
def test_a_rewritten_file_keeps_its_mode(command, tmp_path):
    (tmp_path / "out.json").touch(mode=0o600)
    assert command(*CHECK, "--impl", "numpy", "--json", "out.json")[0] == 0
    assert (tmp_path / "out.json").stat().st_mode & 0o777 == 0o600


def test_the_users_rows_are_saved_only_on_request_and_other_data_is_not_compared(command, tmp_path):
    words = ["compare", "--impl", "numpy", "--data", "own.csv", "--target", "kind", *QUICK_FLAGS]
    for seed, more in enumerate([[], ["--include-data"]]):
        values = np.random.default_rng(seed).normal(size=(30, 2))
        (tmp_path / "own.csv").write_text(
            "a,b,kind\n" + "".join(f"{a},{b},{a > b}\n" for a, b in values)
        )
        assert command(*words, *more, "--json", f"{seed}.json")[0] == 0
    private, asked = (storage.read(tmp_path / f"{n}.json").comparisons[0].pictures for n in (0, 1))
    assert (private.points, len(asked.points)) == ([], 30)
    assert private.regions and private.extent != asked.extent
    assert command("report", "0.json", "-o", "0.html")[0] == 0
    status, _, errors = command("diff", "0.json", "1.json")
    assert (status, "their data differ" in errors) == (2, True)


@posix
def test_ctrl_c_keeps_the_finished_rows_and_an_older_whole_file(command, plugin, tmp_path):
    command(*CHECK, "--impl", plugin(name="a"), "--json", "out.json")
    whole = (tmp_path / "out.json").read_bytes()
    hang = before_step("open(__file__ + '.hung', 'w').close()", "__import__('time').sleep(60)")
    for number in range(cores()):
        plugin(hang, name=f"b{number}")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    run = subprocess.Popen([*HARNESS, *CHECK, "--impl", ".", "--json", "out.json"], **pipes)
    # Every core has a plugin that hangs, so a.py is finished.
    wait_until(lambda: len(list(tmp_path.glob("*.hung"))) >= cores(), 60)
    run.send_signal(signal.SIGINT)
    output, errors = run.communicate(timeout=20)
    assert (run.returncode, "a.py agrees" in output, "out.partial.json" in errors) == (
        130,
        True,
        True,
    )
    assert (tmp_path / "out.json").read_bytes() == whole
    partial = storage.read(tmp_path / "out.partial.json")
    assert (partial.partial, partial.ok, [row.name for row in partial.rows]) == (
        True,
        False,
        ["a.py"],
    )


def test_an_unknown_users_home_is_bad_usage(command):
    assert command("check", "--impl", "~nosuchuser/x.py")[0] == 2
    assert command("train", "--data", "~nosuchuser/x.csv", "--target", "y")[0] == 2
