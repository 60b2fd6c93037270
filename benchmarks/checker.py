"""How good is the checker? Wrong plugins caught, causes named, and false alarms.

Run from the root: python -m benchmarks.checker [--seeds 200]
"""

import argparse
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from types import ModuleType

import numpy as np

from harness import machine
from harness.checking.judging import judge
from harness.keywords import make_suite
from harness.trees import leaves
from tests.faulty.edits import FLOAT32_ONLY
from tests.faulty.honest import HONEST
from tests.faulty.scoring import check_all, grade
from tests.faulty.wrong import DIAGNOSABLE, NEED_FLOAT64, WRONG


def relative_norm(got, want):
    return np.linalg.norm(got - want) / np.linalg.norm(want)


RULES = {
    "KernelBench: `allclose` at 1e-4": lambda got, want: np.allclose(got, want, 1e-4, 1e-4),
    "NPBench: `allclose` at 1e-5, or relative norm under 1e-5": lambda got, want: (
        np.allclose(got, want, 1e-5, 1e-8) or relative_norm(got, want) < 1e-5
    ),
    "perfplot: `allclose`, NumPy's defaults": np.allclose,
}


def module_of(variant):
    module = ModuleType(variant.name)
    exec(variant.source(), vars(module))
    return module


def call(module, case):
    return getattr(module, case.function)(*deepcopy(list(case.arguments.values())))


def passes_rule(rule, variant, suite, steps):
    """On the default problem: training for `steps`, and `predict`; or each vector function."""
    module = module_of(variant)
    for case in (problem.case.with_steps(steps) for problem in suite(variant.workload)):
        try:
            pairs = zip(leaves(call(module, case)), leaves(case.memo[steps]), strict=True)
            if not all(rule(got, want) for (_, got), (_, want) in pairs):
                return False
        except Exception:
            return False
    return True


def default_problems():
    problems = {}
    for workload in ("mlp", "logistic", "vector"):
        functions = [None] if workload == "vector" else ["train", "predict"]
        suites = [make_suite("check", workload, {"function": name}) for name in functions]
        problems[workload] = [problem for suite in suites for problem in suite.problems]
        for problem in problems[workload]:
            for steps in (1, 100):
                expected = suites[0].expected(problem.case.with_steps(steps))
                problem.case.memo[steps] = expected.value
    return problems.get


def report_wrong_plugins(seed):
    with tempfile.TemporaryDirectory() as folder:
        rows = check_all(WRONG, folder, seed=seed)
        narrow = [variant for variant in WRONG if variant.name not in NEED_FLOAT64]
        limited = check_all(narrow, folder, FLOAT32_ONLY, seed=seed)
    for title, variants, found in [("", WRONG, rows), (", float32 only", narrow, limited)]:
        missed = [name for name, row in found.items() if not row.status.failed]
        grades = Counter(grade(v, found[v.name]) for v in variants if v in DIAGNOSABLE)
        others = [v.name for v in variants if grade(v, found[v.name]) == "wrong"]
        print(f"harness check{title}: caught {len(found) - len(missed)} of {len(found)}", *missed)
        print(f"  causes of mathematical, shape and numerical faults: {dict(grades)}", *others)
    problems = default_problems()
    for name, rule in RULES.items():
        with np.errstate(all="ignore"):
            caught = [
                sum(not passes_rule(rule, variant, problems, steps) for variant in WRONG)
                for steps in (1, 100)
            ]
        print(f"{name}: caught {caught[0]} after 1 step, {caught[1]} after 100")


def largest_errors(seed):
    """Of each honest plugin on the probe cases, as `harness check` judges them, with its case."""
    workloads = {variant.workload for variant in HONEST}
    suites = {name: make_suite("check", name, {"seed": seed}) for name in workloads}
    largest = []
    for variant in HONEST:
        suite, module, errors = suites[variant.workload], module_of(variant), []
        for case in (case for name in suite.functions for case in suite.probes(name)):
            if (expected := suite.expected(case)).conclusive or case.steps <= 1:
                output = call(module, case)
                output = np.asarray(output) if isinstance(output, np.generic) else output
                error = judge(suite.spec.functions[case.function], case, expected, output).error
                errors.append((error, f"{variant.name}, seed {seed}, {case.function}, {case}"))
        largest.append(max(errors))
    return largest


def report_false_alarms(seeds, processes):
    """Any error past the allowance counts, even one that would pass as lost digits."""
    with ProcessPoolExecutor(processes) as pool:
        errors = [error for found in pool.map(largest_errors, range(seeds)) for error in found]
    alarms, worst = sum(error > 1 for error, _ in errors), max(errors)
    print(f"False alarms: {alarms} in {len(HONEST)} honest plugins x {seeds} seeds")
    print(f"  largest error: {worst[0]:.2f} of the allowance ({worst[1]})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200, help="seeds for the false alarms")
    parser.add_argument("--seed", type=int, default=0, help="the seed for the wrong plugins")
    parser.add_argument("--processes", type=int, default=machine.cores())
    parser.add_argument("--only", choices=["wrong", "honest"])
    arguments = parser.parse_args()
    if arguments.only != "honest":
        report_wrong_plugins(arguments.seed)
    if arguments.only != "wrong":
        report_false_alarms(arguments.seeds, arguments.processes)
