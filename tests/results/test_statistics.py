from dataclasses import replace

import numpy as np
import pytest

from harness.report import outcome
from harness.results import statistics
from harness.results.crossovers import crossovers
from harness.results.records import Status
from tests.support import comparison_of, results_of, timed_row


@pytest.mark.parametrize("estimator", [statistics.speedup, statistics.speedup_across_runs])
def test_intervals_hold_the_truth_95_times_in_100(estimator):
    rng = np.random.default_rng(0)
    estimates = [
        estimator(timed_row("a", 1.0, rng, 0.05), timed_row("b", 2.0, rng, 0.05))
        for _ in range(600)
    ]
    assert 0.93 <= np.mean([e.low <= 2 <= e.high for e in estimates]) <= 0.98


@pytest.mark.parametrize("spread", [0.007, 0.014])
def test_they_still_do_when_timing_stops_at_the_first_tight_one(spread):
    rng, held = np.random.default_rng(0), []
    for _ in range(700):
        whole = [timed_row(name, 1.0, rng, spread, processes=8) for name in "ab"]
        for count in range(3, 9):
            rows = (
                replace(r, samples=r.samples[: 5 * count], stopped_adaptively=True) for r in whole
            )
            if (estimate := statistics.speedup(*rows)).margin <= 0.02:
                break
        held.append(estimate.low <= 1 <= estimate.high)
    assert np.mean(held) >= 0.945


def test_a_stall_counts_if_every_process_has_it_and_had_a_core():
    def step(processes, waited=0.0):
        row = timed_row("a", 1.0, spread=0)
        stalled = [
            replace(s, seconds=[60.0], waited=waited)
            if not s.round and s.process in processes
            else s
            for s in row.samples
        ]
        return statistics.step_time(replace(row, samples=stalled)).value

    assert [step(range(4)), step(range(3)), step(range(4), 50)] == pytest.approx([2, 1, 1])


def test_drift_that_hits_both_cancels():
    rows = [timed_row("a", 1.0, spread=0.001), timed_row("b", 2.0, spread=0.001)]
    for sample in rows[0].samples + rows[1].samples:
        sample.seconds[0] *= 1 + sample.process + sample.round
    assert statistics.speedup(*rows).margin < 0.01


def test_equal_times_show_no_clear_difference():
    results = results_of(comparison_of(timed_row("numpy", 1.0), timed_row("twin", 1.0)))
    assert "no clear difference" in outcome.answer(results)[1]


def test_a_summary_pays_for_set_up_before_it_is_ahead():
    rows = timed_row("numpy", 0.003, spread=0), timed_row("jit", 0.001, spread=0, first=0.999)
    results = results_of(comparison_of(*rows))
    summary = statistics.summarise(results, results.comparisons[0])["jit"]
    assert (summary.break_even, summary.extrapolated) == (500, True)
    assert (summary.total, summary.gflops) == pytest.approx((1.999, 1.0))


def test_wrong_and_fast_has_no_rank():
    rows = timed_row("numpy", 1.0), timed_row("cheat", 0.01, status=Status.WRONG)
    results = results_of(comparison_of(*rows))
    assert list(statistics.summarise(results, results.comparisons[0])) == ["numpy"]
    assert outcome.answer(results) == ["numpy agrees with the reference; cheat failed."]


@pytest.mark.parametrize(("spread", "called_out"), [(0.01, False), (0.3, True)])
def test_a_noisy_machine_is_called_out(spread, called_out):
    results = results_of(comparison_of(timed_row("numpy", 1.0, spread=spread)))
    assert ("noisy" in outcome.answer(results)[-1]) == called_out


@pytest.mark.parametrize(
    ("speedups", "sentence"),
    [
        ([0.25, 0.5, 2], "jit is faster than numpy from about 320 rows."),
        ([2, 3, 4], "jit is faster than numpy at every size timed (10 rows to 1,000 rows)."),
        (
            [2, 0.5, 2],
            "jit is faster than numpy at first, then slower from about 32 rows, "
            "then faster from about 320 rows.",
        ),
        (
            [1, 2, 2],
            "jit is faster than numpy from about 100 rows, with no clear difference below that.",
        ),
        ([1, 1, 1], "jit shows no clear difference from numpy (10 rows to 1,000 rows)."),
    ],
)
def test_crossover_sentences(speedups, sentence):
    comparisons = [
        comparison_of(timed_row("numpy", ratio, spread=0), timed_row("jit", 1, spread=0), size=size)
        for size, ratio in zip([10, 100, 1000], speedups, strict=True)
    ]
    assert [c.sentence for c in crossovers(results_of(*comparisons, varied="rows"))] == [sentence]


@pytest.mark.parametrize(
    ("processes", "other_threads", "wanted"),
    [({0}, 0, 1), ({0}, 30, 0.5), (set(range(4)), 0, 1 / 16)],
)
def test_rounds_that_lost_their_core_to_another_program_are_set_aside(
    processes, other_threads, wanted
):
    row = timed_row("a", 1.0, spread=0)
    samples = [
        replace(s, seconds=[160.0], waited=150.0, other_threads=other_threads)
        if s.process in processes
        else s
        for s in row.samples
    ]
    found = statistics.speedup(replace(row, samples=samples), timed_row("b", 1.0, spread=0))
    assert found.value == pytest.approx(wanted)


def test_every_plugin_that_ties_for_the_lead_is_named():
    rows = [timed_row(name, 1.0, np.random.default_rng(0)) for name in "abc"]
    results = results_of(comparison_of(timed_row("numpy", 9.0), *rows))
    assert outcome.answer(results)[1].startswith("a, b and c are fastest")
