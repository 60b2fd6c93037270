"""The harness's checks and benchmarks, for a plugin author's own pytest suite.

    from harness.testing import benchmarks, checks

    test_checks = checks("my-plugin")
    test_benchmarks = benchmarks("my-plugin")

Nothing here is a pytest plugin, so a suite that does not import it is not affected.
"""

import os
from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict
from functools import cache
from typing import Any, cast

import pytest

from harness import api, machine
from harness.checking.exam import Exam
from harness.checking.verdict import judge
from harness.errors import UnavailableError
from harness.jobs.timing import describe_problem
from harness.options import DTYPES, Options, Settings
from harness.plugins import selection
from harness.plugins.adapter import Plugin
from harness.plugins.importing import import_plugin
from harness.plugins.registry import discover, load_spec
from harness.running.staging import StagedCase
from harness.spec import Case

_STRETCH = 100
_SECONDS_EACH = 0.3
_SLOWEST_CALL_SECONDS = 4.0
_MOST_ROUNDS = 200


def checks(impl: api.Impl, workload: str = "mlp", **options: Any) -> Callable[..., None]:
    """A test for each function and dtype, each one a `harness check`."""

    @pytest.mark.parametrize("dtype", DTYPES)
    @pytest.mark.parametrize("function", _functions(workload))
    def test(function: str, dtype: str) -> None:
        results = api.check(impl, workload, function=function, dtype=dtype, **options)
        (row,) = results.rows
        if row.status.absent:
            pytest.skip(f"{row.name} is {row.status}: {row.detail}")
        if not results.ok:
            pytest.fail(str(results), pytrace=False)

    return test


def benchmarks(*impls: api.Impl, workload: str = "mlp", **options: Any) -> Callable[..., None]:
    """A pytest-benchmark test for each function of each plugin; by default, of every one.

    `options` choose the problem, as in `problem="digits"`.
    """

    @cache
    def exam(function: str) -> Exam:
        return Exam(Options(workload, function=function, **options), Settings())

    @pytest.mark.parametrize("impl", [os.fspath(i) for i in impls] or discover().names(workload))
    @pytest.mark.parametrize("function", _functions(workload))
    def test(benchmark: Any, function: str, impl: str) -> None:
        implementation = selection.one(impl, workload).implementation
        try:
            plugin = Plugin(import_plugin(implementation), exam(function).spec)
        except UnavailableError as error:
            pytest.skip(f"{implementation.name} is unavailable: {error}")
        _benchmark(benchmark, exam(function), implementation.name, plugin)

    return cast(Callable[..., None], test)


def _functions(workload: str) -> list[str]:
    return list(load_spec(discover().workload(workload)).functions)


def _benchmark(benchmark: Any, exam: Exam, name: str, plugin: Plugin) -> None:
    (problem,) = exam.problems
    case = _stretch(exam, problem.case.with_steps(min(problem.case.steps, _STRETCH)))
    if not plugin.supports(case.function, exam.spec.traits(case.arguments)):
        pytest.skip(f"outside the limit of {name}: {plugin.limit}")
    function = exam.spec.functions[case.function]
    # Its own copy of the data, so that a plugin that spoils it fails alone.
    staged = StagedCase(plugin, case.function, function, deepcopy(case.arguments))
    staged.call(1)
    if (forecast := staged.call(1)[1] * case.steps) > _SLOWEST_CALL_SECONDS:
        pytest.skip(f"{name} would take about {forecast:.0f} s for {case.steps} steps")
    staged.call(case.steps)
    rounds = int(min(_MOST_ROUNDS, max(1, _SECONDS_EACH / staged.call(case.steps)[1])))

    record: dict[str, Any] = {
        "name": name,
        "problem": asdict(describe_problem(exam, problem)),
        "machine": asdict(machine.describe_machine()),
        "steps": case.steps,
        "error": None,
        "right": True,
        "detail": "",
    }
    benchmark.extra_info["harness"] = record
    steps = f", {case.steps} steps" * ("steps" in case.arguments)
    benchmark.group = f"{problem.name}: {case.function}{steps}"
    unchecked: list[Any] = []

    def check_last_output() -> None:
        if unchecked:
            output, _ = staged.download(unchecked.pop())
            verdict = judge(function, case, exam.expected(case), output)
            if verdict.mismatch:
                reject(verdict.mismatch)
            record["error"] = max(record["error"] or 0.0, verdict.error)

    def reject(detail: str) -> None:
        record.update(right=False, detail=detail, error=None)
        if benchmark.stats is not None:  # It is None under --benchmark-disable.
            benchmark.stats.group = f"wrong, so not ranked: {benchmark.name}"
        pytest.fail(f"{name} is wrong on {case}: {detail}", pytrace=False)

    def set_up() -> tuple[tuple[Any], dict[str, Any]]:
        check_last_output()
        return (staged.bind(case.steps),), {}

    def call(bound: Callable[[], Any]) -> None:
        unchecked.append(bound())
        plugin.wait(unchecked[0])

    benchmark.pedantic(call, setup=set_up, rounds=rounds)
    check_last_output()
    if changed := staged.changed_arguments():
        reject(f"it changed {' and '.join(changed)}")


def _stretch(exam: Exam, case: Case) -> Case:
    while case.steps > 1 and not exam.expected(case).decisive:
        case = case.with_steps(case.steps // 2)
    return case
