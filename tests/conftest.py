import signal
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.faulty.edits import END, Variant

BENCHMARKS = Path(__file__).parent / "benchmarks"


def pytest_configure(config):
    """A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt."""
    if not hasattr(config, "workerinput"):
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_ignore_collect(collection_path, config):
    """Either the benchmarks or the tests, so that neither run ends in the other's skips."""
    wanted = collection_path.is_relative_to(BENCHMARKS) == config.getoption("benchmark_only")
    return None if wanted or collection_path == BENCHMARKS.parent else True


@pytest.fixture
def plugin(tmp_path):
    """Writes the right test plugin, with edits and with more source at its end."""

    def write(edits=None, more="", name="mine", workload="mlp"):
        return Variant(name, (edits or {}) | {END: more}, workload=workload).write(tmp_path)

    return write


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs `harness` in this process, in a scratch folder. Gives its status, output and errors."""
    from harness.cli.main import run

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))

    def call(*words):
        status = run([str(word) for word in words])
        return status, *capsys.readouterr()

    return call


@pytest.fixture(autouse=True, scope="session")
def scratch_cache_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def repeatable_seeds(monkeypatch):
    """Each run that is given no seed still gets a new one."""
    seeds = count(1)
    monkeypatch.setattr(
        "harness.keywords.secrets", SimpleNamespace(randbelow=lambda _: next(seeds))
    )


@pytest.fixture(autouse=True)
def no_trace_of_xdist(monkeypatch):
    """A pytest that a test starts would otherwise turn its benchmarks off."""
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
