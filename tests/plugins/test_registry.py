"""Installed packages, each faked as a folder with an entry point."""

import os
import subprocess
import sys

import pytest

from harness.contract import Implementation
from harness.selecting.registry import discover, missing
from tests.support import QUICK_FLAGS

REGISTER = """
import harness

@harness.hookimpl
def harness_implementations():
    return [harness.Implementation({name!r}, "mlp", "mine", {more})]
"""
AS_CLASS = """
import harness

class Hooks:
    @harness.hookimpl
    def harness_implementations(self):
        return [harness.Implementation("classy", "mlp", "mine")]
"""


@pytest.fixture
def install(tmp_path, monkeypatch, plugin):
    plugin()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    def write(module, source, attribute=""):
        (tmp_path / f"{module}.py").write_text(source)
        info = tmp_path / f"{module}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[harness]\n{module} = {module}{attribute}\n")
        sys.modules.pop(module, None)
        discover.cache_clear()

    yield write
    discover.cache_clear()


def flat(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("raise RuntimeError('no luck')", "no luck"),
        ("def harness_implementations(): return []", "@harness.hookimpl"),
        (REGISTER.replace("_implementations", "_implementation"), "unknown hook"),
    ],
)
def test_a_broken_package_is_named_and_the_rest_run(install, command, source, words):
    install("faulty", source.format(name="x", more=""))
    install("classy", AS_CLASS, ":Hooks")
    status, output, _ = command("list")
    assert (status, "faulty" in output, words in flat(output)) == (0, True, True)
    assert command("check", "--impl", "classy", "--function", "predict")[0] == 0


def test_two_plugins_with_one_name_are_a_conflict_that_names_both(install, command):
    install("rival", REGISTER.format(name="python", more=""))
    status, _, errors = command("check", "--impl", "python")
    assert status == 2
    assert "harness_implementations.python.network and mine" in errors


@pytest.mark.parametrize(
    ("library", "ending", "words"),
    [
        (None, "", "the gpulib package is not installed; run pip install it"),
        ("raise OSError('no libcuda')", "", "gpulib fails to import: OSError: no libcuda"),
        ("", "def probe(): raise RuntimeError('no device')", "no device"),
    ],
)
def test_a_plugin_that_cannot_run_exits_3_with_the_reason(
    install, command, plugin, tmp_path, library, ending, words
):
    more = "requires=('gpulib',), install='pip install it', gpu=True"
    install("device", REGISTER.format(name="device", more=more))
    plugin(more=ending)
    if library is not None:
        (tmp_path / "gpulib.py").write_text(library)
    status, output, _ = command("compare", "--impl", "device")
    assert (status, words in flat(output)) == (3, True)
    assert "speed-up" not in output


def test_an_unavailable_plugin_that_nobody_named_fails_nothing(
    install, command, plugin, monkeypatch
):
    install("device", REGISTER.format(name="device", more=""))
    plugin(more="def probe(): raise RuntimeError('no device')")
    records = discover().implementations
    records[:] = [record for record in records if record.name in ("numpy", "device", "cupy")]
    monkeypatch.setattr("harness.selecting.registry.find_spec", lambda name: None)
    status, output, _ = command("compare", "--rows", 10, *QUICK_FLAGS)
    assert (status, "no device" in output, "Left out" in output) == (0, True, True)


def test_a_simulated_verdict_says_so(install, command):
    more = "requires=('absent',), simulation=harness.Simulation('mine', 'the real kernels')"
    install("device", REGISTER.format(name="device", more=more))
    status, output, _ = command("check", "--impl", "device", "--simulate")
    assert (status, "right (simulated)" in output, "the real kernels" in output) == (0, True, True)
    assert command("compare", "--impl", "device", "--simulate")[0] == 2


def test_listing_imports_no_numerical_library():
    script = (
        "import sys; from harness.cli.main import run; run(['list']);"
        "assert not {'numba', 'numpy', 'cupy', 'distributed'} & sys.modules.keys()"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert b"numba-jit" in output


def test_a_library_that_is_too_old_is_named_with_the_version_needed():
    def reason(oldest):
        record = Implementation("x", "mlp", "x", oldest=(("numpy", oldest),))
        return missing(record)

    assert reason("1.26.4") is None
    assert reason("10.0").startswith("it needs numpy 10.0 or later")
