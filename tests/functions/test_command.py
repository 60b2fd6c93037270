"""`--workload FILE.py`."""

import json
import re
import subprocess
import sys

import pytest

QUICK = ["--budget", "0.05", "--processes", "2", "--size", "50", "--no-probes"]


def squeezed(text):
    return " ".join(text.split())


def rows(path):
    return {row["name"]: row for row in json.loads(path.read_text())["comparisons"][0]["rows"]}


def test_the_file_that_new_writes_is_compared_and_reported(command, tmp_path):
    assert command("new", "mine.py")[0] == 0
    assert "already exists" in command("new", "mine.py")[2]
    words = ["--budget", "0.05", "--processes", "2", "--json", "r.json", "--html", "r.html"]
    status, out, _ = command("compare", "--workload", "mine.py", *words)
    assert status == 0 and "n = 10,000" in out and "vectorised is fastest" in out
    assert list(rows(tmp_path / "r.json")) == ["energy_above", "vectorised"]
    assert "vectorised" in (tmp_path / "r.html").read_text()


def test_every_way_to_name_a_rival(command, write, tmp_path):
    write("subs/work.py")
    write("subs/good.py", "def scaled(values, by): return by * values")
    write("subs/lazy.py", "from work import scaled\ndef fast(x, scale): return x")
    write("other.py", "def probe(x, scale): return x + x")
    impls = ["subs", "other.py:probe", "other.py", "numpy:multiply", "other:probe", "other.py:prob"]
    words = [word for impl in impls for word in ("--impl", impl)]
    status, out, _ = command("check", "--workload", "subs/work.py", *words, "--json", "r.json")
    found = {
        name: (row["status"], row["detail"]) for name, row in rows(tmp_path / "r.json").items()
    }
    assert status == 1 and "the workload: work.py" in squeezed(out)
    for name in ["good.py", "other.py:probe", "numpy:multiply", "other:probe"]:
        assert found[name] == ("right", "")
    assert "is the reference itself" in found["lazy.py"][1]
    assert "write --impl other.py:probe" in found["other.py"][1]
    assert "did you mean probe?" in found["other.py:prob"][1]


def test_several_functions_have_a_verdict_each(command, write, tmp_path):
    source = """
        def prepare(steps): return np.arange(steps)
        def supports(x): return x.max()
        reference = [prepare, supports]
        inputs = {"prepare": lambda n: n, "supports": lambda n: np.random.rand(n)}
        def listed_prepare(steps): return list(range(steps))
        candidates = [listed_prepare]
    """
    write("both.py", source)
    write("half.py", "def prepare(n): return np.arange(n)\ndef supports(x): return x.min()")
    assert command("check", "--workload", "both.py")[0] == 0
    assert (
        command("check", "--workload", "both.py", "--impl", "half.py", "--json", "r.json")[0] == 1
    )
    verdicts = rows(tmp_path / "r.json")["half.py"]["functions"]
    assert {name: found["status"] for name, found in verdicts.items()} == {
        "prepare": "right",
        "supports": "wrong",
    }


def test_what_the_user_forgot_is_a_note_until_it_is_an_edge_case(command, write):
    source = """
        import os
        def fragile(x, scale):
            if not x.flags.c_contiguous: os.abort()
            return np.where(np.isnan(x), 0, x * scale) + 0 * x[0]
        candidates = [fragile]
    """
    path = write("work.py", source)
    status, out, _ = command("check", "--workload", "work.py")
    assert status == 0
    assert "with a NaN, an empty array (IndexError) and strided arrays (crashed)" in squeezed(out)
    path.write_text(path.read_text() + "def edge_cases(rng): yield np.array([1, np.nan]), 2")
    status, out, _ = command("check", "--workload", "work.py")
    assert status == 1 and "edge case 1" in out and "every ordinary case passes" in out


def test_a_tolerance_widens_the_allowance_and_is_shown(command, write):
    write("work.py", "def near(x, scale): return x * (scale + 1e-6)\ncandidates = [near]")
    status, out, _ = command("check", "--workload", "work.py", "--seed", "1", "--set", "scale=3")
    assert status == 1 and "1 + 3.3e-07 times" in squeezed(out)
    assert "harness check --impl work.py:near --workload work.py --size 10000 --set scale=3" in out
    status, out, _ = command("check", "--workload", "work.py", "--rtol", "1e-6")
    assert status == 0 and "rtol 1e-06" in out


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("del reference", "work.py has no `reference`"),
        ("def inputs(n): return 1 / 0", "In work.py, inputs raised at n = 100: ZeroDivisionError"),
        (
            "def inputs(n): return np.ones(n), 1, 2",
            "gives 3 arguments, but scaled takes (x, scale)",
        ),
        ("def inputs(n): return np.random.default_rng().random(n), 2", "gives different values"),
        ("def reference(x, scale): return x[10**9]", "the reference raised at n = 100: IndexError"),
        ("def reference(x, s): return x + np.random.rand()", "gives different results"),
        ("def reference(x, s):\n    while True: pass", "the reference timed out at n = 1"),
        ("def reference(x, s): pass", "nothing to check"),
        ("def reference(x, s): return set(x)", "a set, which cannot be compared"),
        ("def edge_cases(): yield None, 2", "scaled raised on edge case 1: TypeError"),
        ("import no_such_module", "work.py cannot be loaded: it imports no_such_module"),
    ],
)
def test_a_broken_workload_is_blamed_and_no_rival(command, write, source, message):
    write("work.py", f"candidates = [added]\n{source}")
    status, out, errors = command("check", "--workload", "work.py", "--timeout", "1.5")
    assert (status, out) == (2, "") and message in errors


def test_a_slow_reference_gets_a_smaller_size(command, write):
    source = """
        def inputs(n): return np.ones((n, n, n), np.int8), 2
        candidates = [added]
    """
    write("work.py", source)
    status, out, _ = command("check", "--workload", "work.py")
    assert status == 0 and 10 <= int(re.search(r"n = (\d+)\n", out)[1]) <= 200
    status, _, errors = command("check", "--workload", "work.py", "--size", "100000")
    assert status == 2 and "GB of memory" in errors


def test_diff_compares_only_the_same_reference_and_inputs(command, write):
    def run(name, source):
        write("work.py", f"candidates = [added]\n{source}")
        assert command("compare", "--workload", "work.py", *QUICK, "--json", name)[0] == 0

    run("old.json", "")
    run("same.json", "# A comment.\ndef added(x, scale): return x + x\ncandidates = [added]")
    run("inputs.json", "def inputs(n, rng): return rng.random(n), 2")
    run("other.json", "def scaled(x, scale): return scale * x\nreference = scaled")
    assert command("diff", "old.json", "same.json", "--threshold", "9000%")[0] == 0
    for other in ("inputs.json", "other.json"):
        status, _, errors = command("diff", "old.json", other)
        assert status == 2 and "no problem in common" in errors


def test_a_sweep_varies_a_keyword(command, write, tmp_path):
    write("work.py", "candidates = [added]")
    words = ["--vary", "scale", "--sizes", "1,3", "--json", "r.json"]
    assert command("sweep", "--workload", "work.py", *QUICK, *words)[0] == 0
    found = json.loads((tmp_path / "r.json").read_text())["comparisons"]
    assert [c["problem"]["label"] for c in found] == ["n = 50, scale = 1", "n = 50, scale = 3"]
    assert "did you mean 'scale'" in command("check", "--workload", "work.py", "--set", "scal=1")[2]


def test_the_gate_holds_a_function_to_its_last_commit(command, write, tmp_path):
    write("work.py")
    write("fast.py", "def scaled(x, scale): return x * scale")
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *words], cwd=tmp_path, check=True, capture_output=True)
    write("fast.py", "import time\ndef scaled(x, scale): return time.sleep(0.002) or x * scale")
    gate = ["--impl", "fast.py", "--against", "HEAD", "--threshold", "5%"]
    status, out, _ = command("compare", "--workload", "work.py", *QUICK, *gate)
    assert status == 1 and "regression" in out


def test_pytest_benchmark_times_the_candidates_beside_the_reference(write, tmp_path):
    write("work.py", "def halved(x, scale): return x / scale\ncandidates = [added, halved]")
    source = "from harness.testing import benchmarks\ntest = benchmarks(workload='work.py', size=9)"
    write("test_speed.py", source)
    words = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", "test_speed.py"]
    out = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "1 failed, 2 passed" in out and "scaled: baseline" in out, out
