"""The install hint, for each way in which the harness may have been installed."""

import json
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, PathDistribution, metadata

import pytest

from harness import installing
from harness_implementations.gpu import extras as gpu_extras

METADATA = """Name: trainstep-harness
Requires-Dist: numpy>=2
Requires-Dist: jax>=0.7.2; extra == "jax"
Requires-Dist: cupy-cuda12x[ctk]>=14; extra == "cupy"
"""


@pytest.fixture
def hint(tmp_path, monkeypatch):
    def after_installing(origin, installer="pip"):
        (tmp_path / "METADATA").write_text(METADATA)
        (tmp_path / "INSTALLER").write_text(f"{installer}\n")
        if origin:
            (tmp_path / "direct_url.json").write_text(json.dumps(origin))
        monkeypatch.setattr(installing, "_installed", lambda: PathDistribution(tmp_path))
        return installing.install_command("jax")

    return after_installing


@pytest.mark.parametrize(("dir_info", "flag"), [({"editable": True}, "-e "), ({}, "")])
def test_a_folder(hint, tmp_path, dir_info, flag):
    folder = tmp_path / "my checkout"
    folder.mkdir()
    origin = {"url": folder.as_uri(), "dir_info": dir_info}
    assert hint(origin) == f'pip install {flag}"{folder}[jax]"'
    assert hint(origin, "uv") == f'uv pip install {flag}"{folder}[jax]"'


def test_a_wheel_while_it_is_there_and_after(hint, tmp_path):
    wheel = tmp_path / "trainstep_harness-0.1.0-py3-none-any.whl"
    origin = {"url": wheel.as_uri(), "archive_info": {}}
    wheel.touch()
    assert hint(origin) == f'pip install "trainstep-harness[jax] @ {wheel.as_uri()}"'
    wheel.unlink()
    assert hint(origin) == 'pip install "jax>=0.7.2"'


def test_a_repository_at_the_installed_commit(hint):
    vcs = {"vcs": "git", "commit_id": "abc"}
    origin = {"url": "https://example.org/r", "vcs_info": vcs, "subdirectory": "h"}
    source = "git+https://example.org/r@abc#subdirectory=h"
    assert hint(origin) == f'pip install "trainstep-harness[jax] @ {source}"'


def test_an_unknown_source(hint):
    assert hint(None) == 'pip install "jax>=0.7.2"'


@pytest.mark.parametrize(
    ("installed", "extras"),
    [
        ({}, ["cupy-cu12", "numba-cuda-cu12"]),
        ({"cuda-toolkit": "13.0.2"}, ["cupy-cu13", "numba-cuda-cu13"]),
        ({"cupy-cuda13x": "14.2.0"}, ["cupy-cu13", "numba-cuda-cu13"]),
        ({"cupy-cuda12x": "13.6.0", "cuda-bindings": "13.0.1"}, ["cupy-cu12", "numba-cuda-cu13"]),
    ],
)
def test_a_gpu_extra_suits_the_cuda_that_is_there(monkeypatch, installed, extras):
    def version(package):
        if package not in installed:
            raise PackageNotFoundError(package)
        return installed[package]

    monkeypatch.setattr(gpu_extras, "version", version)
    assert [gpu_extras.gpu_extra(plugin) for plugin in ("cupy", "numba-cuda")] == extras
    assert set(extras) <= set(metadata(installing.PROJECT).get_all("Provides-Extra"))


def test_registering_the_plugins_imports_no_numpy():
    code = (
        "import sys, harness_implementations as h; list(h.harness_implementations()); "
        "sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
