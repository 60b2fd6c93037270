"""The harness's checks and benchmarks, for a plugin author's own pytest suite.

    from harness.testing import benchmarks, checks

    test_checks = checks("my-plugin")
    test_benchmarks = benchmarks("my-plugin")

Nothing here is a pytest plugin, so a suite that does not import it is not affected.
"""

import os
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from functools import cache
from typing import Any, cast

import pytest

from harness import api, machine
from harness.calling import pickling
from harness.calling.audit import Audit, checksums
from harness.calling.importing import Importer
from harness.calling.launch import PluginProcess
from harness.calling.messages import StoppedError
from harness.calling.plugin import Plugin
from harness.calling.staging import Bound, StagedCall
from harness.checking import rounding
from harness.checking.judging import judge_nearest
from harness.checking.plugin import check_plugin
from harness.checking.suite import Suite
from harness.errors import UsageError
from harness.keywords import prepare
from harness.options import DEFAULT_WORKLOAD, Options
from harness.pytest_tables import Tables
from harness.recording.rows import build_row, describe_problem
from harness.report.findings import explanation
from harness.results.records import Row, Status, Verdict
from harness.selecting.registry import discover, find_workload, load_spec, missing
from harness.spec import DTYPES, Case, Problem

_MOST_STEPS = 100
_SECONDS_EACH = 0.3
_SLOWEST_CALL_SECONDS = 4.0
_MOST_ROUNDS = 200


def checks(
    impl: api.Impl = (), workload: api.Workload = DEFAULT_WORKLOAD, **keywords: Any
) -> Callable[..., None]:
    """A test for each function and dtype, each one a `harness check`.

    With a workload file, or with `reference` and `inputs`, it is one test.
    """

    def check(**more: str) -> None:
        results = api.check(impl, workload, **keywords, **more)
        absent = [row for row in results.rows if row.status.absent]
        if absent and not any(row.status.failed for row in results.rows):
            pytest.skip(f"{absent[0].name} is {absent[0].status}: {absent[0].detail}")
        if not results.ok:
            pytest.fail(str(results), pytrace=False)

    if _is_users_own(workload, keywords):
        return lambda: check()

    @pytest.mark.parametrize("dtype", DTYPES)
    @pytest.mark.parametrize("function", _functions(os.fspath(workload)))
    def test(function: str, dtype: str) -> None:
        check(function=function, dtype=dtype)

    return test


def benchmarks(
    *impls: api.Impl, workload: api.Workload = DEFAULT_WORKLOAD, **keywords: Any
) -> Callable[..., None]:
    """A pytest-benchmark test for each function of each plugin; by default, of every one.

    The baseline is always among them. Each is first checked in the problem's dtype. `keywords`
    choose the problem and the `baseline`.
    """
    chosen, names = prepare("compare", impls, workload, keywords)
    catalogue, spec, name = chosen.catalogue, chosen.spec, chosen.workload.name
    installed = [record.name for record in catalogue.own] or discover().names(name)
    left_out = [] if impls or catalogue.own else [n for n in installed if not _runs(n, name)]
    names = names or [n for n in installed if n not in left_out]
    usual = spec.baseline if spec.baseline in installed or not names else names[0]
    baseline = chosen.options.baseline or usual

    @cache
    def suite() -> Suite:
        if not hasattr(chosen.settings, "dtype"):
            return chosen
        return chosen.varied("dtype", chosen.case(chosen.problems[0]).dtype)

    @cache
    def checked(impl: str) -> Row:
        candidate = catalogue.one(impl)
        return build_row(suite(), candidate, check_plugin(suite(), candidate))

    @pytest.mark.parametrize("impl", list(dict.fromkeys([baseline, *names])))
    @pytest.mark.parametrize("function", chosen.functions)
    def test(benchmark: Any, pytestconfig: pytest.Config, function: str, impl: str) -> None:
        Tables.of(pytestconfig).left_out |= dict.fromkeys(left_out)
        row, (problem, *_) = checked(impl), suite().problems_of(function)
        verdict = row.functions.get(function, Verdict(Status.RIGHT))
        if verdict.status.absent or verdict.status is Status.TOO_SLOW:
            pytest.skip(f"{row.name} is {verdict.status}: {verdict.detail}")
        # One that is merely wrong is called once, so that the saved file has its verdict.
        if verdict.status not in (Status.RIGHT, Status.WRONG):
            _fail(row)
        importer = Importer(catalogue.one(impl).implementation, spec.functions)
        plugin, against = importer.plugin(spec.interface() or spec), catalogue.one(baseline).name
        with importer.scope:
            _Benchmark(benchmark, suite(), problem, row, against).run(plugin, verdict)

    return cast(Callable[..., None], test)


@cache
def _runs(name: str, workload: str) -> bool:
    """Whether it is installed and, if it needs a device, whether that is here."""
    try:
        implementation = discover().implementation(name, workload)
        if missing(implementation) or not implementation.gpu:
            return not missing(implementation)
        with closing(PluginProcess(implementation, Options(), threading.Event())) as process:
            process.open(discover().workload(workload))
    except UsageError:
        return False
    except StoppedError as stop:
        return not stop.status.absent
    return True


def _is_users_own(workload: api.Workload, keywords: dict[str, Any]) -> bool:
    return "reference" in keywords or find_workload(os.fspath(workload)).definition is not None


def _functions(workload: str) -> list[str]:
    return list(load_spec(discover().workload(workload)).functions)


def _fail(row: Row) -> None:
    lines = "".join(f"\n{label}: {text}" for label, text in explanation(row))
    pytest.fail(f"{row.name}: {row.status}{lines}", pytrace=False)


class _Benchmark:
    """pytest-benchmark holds the clock, and every output is judged outside it."""

    def __init__(
        self, fixture: Any, suite: Suite, problem: Problem, row: Row, baseline: str
    ) -> None:
        self._fixture, self._suite, self._row = fixture, suite, row
        case = problem.case.with_steps(min(problem.case.steps, _MOST_STEPS))
        while case.steps > 1 and not suite.expected(case).conclusive:
            case = case.with_steps(case.steps // 2)
        self._case: Case = case
        self._unjudged: list[Any] = []
        fixture.group = f"{problem.name}: {case.function}"
        if case.has_steps:
            fixture.group += f", {case.steps} steps"
        fixture.extra_info["harness"] = {
            "row": asdict(row),
            "problem": asdict(describe_problem(suite, problem)),
            "machine": asdict(machine.describe_machine()),
            "steps": case.steps,
            "baseline": baseline,
        }

    def run(self, plugin: Plugin, verdict: Verdict) -> None:
        case = self._case
        if not plugin.supports(case.function, self._suite.spec.traits(case.arguments)):
            pytest.skip(f"outside the limit of {self._row.name}: {plugin.limit}")
        # Its own copy of the data, so that a plugin that spoils it fails alone.
        arguments = pickling.as_sent(case.arguments)
        unspoilt = checksums(arguments)
        self._staged = staged = StagedCall(plugin, case.function, arguments)
        audit = Audit(staged, unspoilt)
        rounds = self._warm_up() if verdict.status is Status.RIGHT else 1

        def set_up() -> tuple[tuple[Bound], dict[str, Any]]:
            self._judge(verdict)
            plugin.forget(case.function)
            return (staged.bind({}),), {}

        def call(bound: Bound) -> None:
            self._unjudged.append(staged.finish(bound()))

        self._fixture.pedantic(call, setup=set_up, rounds=rounds)
        if verdict.status is Status.WRONG:
            self._reject(self._row)
        self._judge(verdict)
        if violation := audit.violation(None):
            self._reject(replace(self._row, status=Status.WRONG, detail=violation))

    def _warm_up(self) -> int:
        """Returns how many rounds to time."""
        staged, case = self._staged, self._case
        one_step = [
            staged.time(staged.bind(case.with_steps(1).steps_argument))[1] for _ in range(2)
        ]
        if (forecast := one_step[1] * case.steps) > _SLOWEST_CALL_SECONDS and case.has_steps:
            pytest.skip(
                f"{self._row.name} would take about {forecast:.0f} s for {case.steps} steps"
            )
        seconds = min(staged.time(staged.bind({}))[1] for _ in range(2))
        return int(min(_MOST_ROUNDS, max(1, _SECONDS_EACH / seconds)))

    def _judge(self, verdict: Verdict) -> None:
        if not self._unjudged:
            return
        case, (output, _) = self._case, self._staged.download(self._unjudged.pop())
        function, output = self._staged.function, self._suite.spec.conformed(case, output)
        judgement, expected = judge_nearest(function, case, self._suite.expected(case), output)
        rounds_poorly = judgement.well_formed and (verdict.error or 0) >= 1
        if rounds_poorly and rounding.loses_no_more(case, expected, output, verdict.lost_digits):
            return
        if judgement.mismatch:
            detail = f"on {case}: {judgement.mismatch}"
            self._reject(replace(self._row, status=Status.WRONG, detail=detail))

    def _reject(self, row: Row) -> None:
        self._fixture.extra_info["harness"]["row"] = asdict(row)
        if self._fixture.stats is not None:  # It is None under --benchmark-disable.
            self._fixture.stats.group = f"wrong, so not ranked: {self._fixture.name}"
        _fail(row)
