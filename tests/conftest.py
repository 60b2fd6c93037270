import pytest

from tests.faulty.edits import END, Variant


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
def no_trace_of_xdist(monkeypatch):
    """A pytest that a test starts would otherwise turn its benchmarks off."""
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
