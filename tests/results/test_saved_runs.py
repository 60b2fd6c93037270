"""The results format, and `harness diff` on it."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from harness.errors import UsageError
from harness.report import markdown
from harness.results import diff, gate, statistics, storage
from harness.results.records import Row, Status
from tests.support import comparison_of, results_of, timed_row

VERSION_1 = Path(__file__).with_name("version-1.json")


def test_a_version_2_file_opens_whole():
    path = VERSION_1.with_name("version-2.json")
    assert json.loads(json.dumps(asdict(storage.read(path)))) == json.loads(path.read_text())


def test_a_version_1_file_opens_whole(tmp_path):
    results = storage.read(VERSION_1)
    assert next(iter(statistics.summarise(results, results.comparisons[0]))) == "numpy"
    (old,), (new,) = json.loads(VERSION_1.read_text())["comparisons"], results.comparisons
    for before, row in zip(old["rows"], new.rows, strict=True):
        now = asdict(row) | {"labels": row.labels, "identical_labels": row.identical_labels}
        now["samples"] = [
            {key: s[key] for key in s if key not in ("waited", "other_threads")}
            for s in now["samples"]
        ]
        if now["failure"]:
            del now["failure"]["still_right"]
        del before["seconds_per_flop"]  # A forecast, which no view showed.
        assert before == {key: now[key] for key in before}
    for name, curve in old["pictures"]["curves"].items():
        assert new.pictures.curves[name].losses == curve["losses"]
        assert new.pictures.boundaries[name].grid == old["pictures"]["boundaries"][name]["grid"]
    storage.save(results, tmp_path / "again.json")
    assert storage.read(tmp_path / "again.json") == results


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:500], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "[1, 2]", "not a harness results file"),
        (lambda text: text.replace('"version":1', '"version":3'), "newer"),
        (lambda text: text.replace('"status":"right"', '"status":7'), "damaged"),
        (lambda text: text.replace('"rows":[', '"sorw":['), "lacks 'rows'"),
        (lambda text: text.replace('"seconds":[', '"seconds":[NaN,'), "damaged"),
        (lambda text: text.replace('"seconds":[', '"seconds":[0,'), "no time"),
        (lambda text: text.replace('"seconds":[', '"seconds":[1e308,'), "damaged"),
        (lambda text: text.replace('"seconds":[', '"seconds":[1e200,'), "impossible"),
        (lambda text: text.replace('"steps":', f'"steps":{10**400},"x":'), "damaged"),
    ],
)
def test_a_bad_file_is_refused_by_name(command, tmp_path, spoil, cause):
    (tmp_path / "bad.json").write_text(spoil(VERSION_1.read_text()))
    status, _, errors = command("diff", VERSION_1, "bad.json")
    assert status == 2
    assert "bad.json" in errors
    assert cause in errors


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "results.json"
    path.write_text("old")
    monkeypatch.setattr("os.fsync", no_space)
    with pytest.raises(UsageError, match="No space left"):
        storage.save(storage.read(VERSION_1), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("new", "cpu", "status", "words"),
    [
        (timed_row("mine", 1.0), "A CPU", 0, "no clear difference"),
        (timed_row("mine", 1.06), "A CPU", 0, "tolerated"),
        (timed_row("mine", 1.06, spread=0.12), "A CPU", 0, "inconclusive"),
        (timed_row("mine", 1.2), "A CPU", 1, "regression"),
        (timed_row("mine", 0.5), "A CPU", 0, "faster"),
        (Row("mine", Status.WRONG), "A CPU", 1, "wrong"),
        (Row("mine", Status.UNAVAILABLE), "A CPU", 1, "missing"),
        (Row("mine", Status.TOO_SLOW), "A CPU", 1, "too slow"),
        (timed_row("other", 1.0), "A CPU", 1, "missing"),
        (timed_row("mine", 1.0), "Another CPU", 2, "different hardware"),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--markdown"]])
def test_diff(command, tmp_path, new, cpu, status, words, flags):
    storage.save(results_of(comparison_of(timed_row("mine", 1.0))), tmp_path / "old.json")
    storage.save(results_of(comparison_of(new, cpu=cpu)), tmp_path / "new.json")
    got, output, errors = command("diff", "old.json", "new.json", *flags)
    assert got == status
    assert words in output + errors


def slow_to_prepare(row):
    return replace(row, phases=[replace(phases, prepare=1000.0) for phases in row.phases])


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (Row("mine", Status.RIGHT), timed_row("mine", 1.0), "no old time"),
        (Row("mine", Status.CRASHED), timed_row("mine", 1.0), "no old time"),
        (Row("mine", Status.WRONG), Row("mine", Status.WRONG), "wrong"),
        (timed_row("mine", 1.0), slow_to_prepare(timed_row("mine", 1.0)), "regression"),
        (timed_row("mine", 1.0), timed_row("mine", 3.0, spread=1), "regression"),
    ],
)
def test_a_row_that_cannot_be_shown_to_be_as_fast_fails(old, new, verdict):
    runs = (results_of(comparison_of(timed_row("numpy", 1.0), row)) for row in (old, new))
    change = diff.between_runs(*runs, 0.1)[1]
    assert (change.verdict, change.regressed) == (verdict, True)


@pytest.mark.parametrize("spoilt", [{"partial": True}, {"kind": "check"}])
def test_an_unfinished_or_untimed_run_is_refused(spoilt):
    run = results_of(comparison_of(timed_row("mine", 1.0)))
    with pytest.raises(UsageError, match="The old run"):
        diff.between_runs(replace(run, **spoilt), run, 0.1)


def test_a_file_is_one_plugin_in_its_folder_and_by_itself():
    rows = (replace(timed_row(name, 1.0), source="subs/a.py") for name in ("a.py", "subs/a.py"))
    runs = [results_of(comparison_of(row)) for row in rows]
    assert [change.regressed for change in diff.between_runs(*runs, 0.1)] == [False]
    assert "missing" not in markdown.render(runs)


def test_runs_with_different_threads_are_not_compared():
    old, new = (results_of(comparison_of(timed_row("mine", 1.0))) for _ in range(2))
    new.comparisons[0].machine.environment["OMP_NUM_THREADS"] = "1"
    with pytest.raises(UsageError, match="OMP_NUM_THREADS was unset, then 1"):
        diff.between_runs(old, new, 0.1)


def test_a_gate_with_no_time_for_its_baseline_gives_no_verdict():
    rows = Row("numpy", Status.TOO_SLOW, detail="raise --timeout"), timed_row("mine", 1.0)
    with pytest.raises(UsageError, match="raise --timeout"):
        gate.against_baseline(results_of(comparison_of(*rows)), 0.05)


def test_skipped_rows_are_strict_json_and_are_reported_as_skipped(command, tmp_path):
    skipped = [Row("slow", Status.TOO_SLOW), Row("gpu", Status.UNAVAILABLE)]
    run = results_of(comparison_of(timed_row("numpy", 1.0, processes=1), *skipped))
    storage.save(run, tmp_path / "run.json")
    json.loads((tmp_path / "run.json").read_text(), parse_constant=pytest.fail)
    assert command("report", "run.json", "-o", "run.md")[0] == 0
    report = (tmp_path / "run.md").read_text("utf-8")
    assert "too slow" in report
    assert "unavailable" in report
