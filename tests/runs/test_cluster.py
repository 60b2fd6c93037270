"""Against a real scheduler and two worker processes on this machine."""

import os
import socket
import subprocess
import sys

import pytest

import harness
from tests.faulty.edits import before_step
from tests.faulty.wrong import PENALTY
from tests.support import QUICK, wait_until

distributed = pytest.importorskip("distributed", reason="needs the dask extra")


def free_address():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("cluster"), free_address()
    (folder / "nvidia-smi").write_text("#!/bin/sh\necho Default\n")
    (folder / "nvidia-smi").chmod(0o755)
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--no-nanny", "--nthreads", "1", *local]
    launches = [
        (["scheduler", "--port", address.rpartition(":")[2], *local], {}),
        (worker, {"HOST_KIND": "cpu", "CUDA_VISIBLE_DEVICES": ""}),
        (worker, {"HOST_KIND": "gpu", "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}),
    ]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *words], cwd=folder, env=os.environ | env)
        for words, env in launches
    ]
    try:
        with distributed.Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_files_travel_with_their_neighbours(address, plugin, tmp_path):
    (tmp_path / "helper.py").write_text("")
    plugin(more=f"import helper\nassert not __file__.startswith({str(tmp_path)!r})")
    plugin({PENALTY: ""}, name="no_penalty")
    results = harness.check(tmp_path, scheduler=address, function="train_step")
    assert {row.name: row.status for row in results.rows} == {
        "mine.py": "right",
        "no_penalty.py": "wrong",
    }


def test_a_gpu_plugin_goes_to_the_gpu_with_its_own_baseline(address, plugin):
    more = '"""\nimport cupy\n"""\nimport os\nassert os.environ["HOST_KIND"] == "gpu"'
    results = harness.compare([plugin(), plugin(more=more, name="gpu")], scheduler=address, **QUICK)
    assert results.ok, results
    names = [[row.name for row in comparison.rows] for comparison in results.comparisons]
    assert names == [["numpy", "mine.py"], ["numpy", "gpu.py"]]


def test_a_host_times_one_thing_at_a_time(address, plugin, tmp_path):
    log = tmp_path / "log"
    note = before_step(f"open({str(log)!r}, 'a').write(os.environ['HOST_KIND'][0])")
    paths = plugin(note, "import os"), plugin(note, '"""\nimport cupy\n"""\nimport os', "gpu")
    assert harness.compare(paths, scheduler=address, **QUICK).ok
    hosts = log.read_text()[2:]  # After the two checks, which may run together.
    assert hosts.count("cg") + hosts.count("gc") <= 1


def test_a_users_own_functions_travel_from_a_file_and_from_python(address, tmp_path):
    (tmp_path / "helper.py").write_text("def double(x): return x + x")
    source = "from helper import double\ndef inputs(n, rng): return rng.random(n)\n"
    source += "def reference(x): return 2 * x\ncandidates = [double]"
    (tmp_path / "work.py").write_text(source)
    options = {"scheduler": address, "size": 20, "budget": 0.05, "processes": 2}
    results = harness.compare(workload=tmp_path / "work.py", **options)
    assert results.ok and all(row.samples for row in results.rows), results
    results = harness.check(lambda x: -x, reference=abs, inputs=lambda n: n, **options)
    assert results.rows[0].status == "wrong"


def test_a_lost_workers_job_runs_again_elsewhere(address, plugin, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    marker = tmp_path / "killed"
    kills_its_worker_once = f"""
import pathlib, psutil, time
marker = pathlib.Path({str(marker)!r})
def strike():
    if not marker.exists():
        marker.touch()
        next(p for p in psutil.Process().parents() if "serve()" not in p.cmdline()[-1]).kill()
        time.sleep(60)
"""
    # At the second size, by when the sweep is bound to that worker.
    path = plugin(before_step("len(X) == 20 and strike()"), kills_its_worker_once)
    options = QUICK | {"rows": None, "sizes": [10, 20]}
    results = harness.sweep(path, scheduler=address, **options)
    assert results.ok, results
    assert len(results.comparisons) == 2
    with distributed.Client(address) as client:
        wait_until(lambda: len(client.nthreads()) == 1)


def test_an_unreachable_scheduler_is_a_clear_error(command):
    status, _, errors = command("check", "--scheduler", free_address())
    assert (status, "No Dask scheduler answers" in errors) == (2, True)
