"""How good is the checker? Wrong plugins caught, causes named, and false alarms.

Run from the root: python -m benchmarks.checker [--seeds 200]
The exit status is 1 on a miss, a wrong cause or a false alarm.
"""

import argparse
import re
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from functools import partial

import numpy as np

from harness import machine
from harness.keywords import make_suite
from harness.trees import leaves
from tests.faulty.edits import FLOAT32_ONLY
from tests.faulty.honest import HONEST
from tests.faulty.scoring import cause_of, check_all, grade, module_of, observations, suite_of
from tests.faulty.settings import HONEST_SETTINGS, WRONG_SETTINGS
from tests.faulty.wrong import DIAGNOSABLE, NEED_FLOAT64, WRONG

PARTS = {
    "wrong": WRONG,
    "wrong-float32": [variant for variant in WRONG if variant.name not in NEED_FLOAT64],
    "wrong-settings": WRONG_SETTINGS,
    "wrong-settings-float32": WRONG_SETTINGS,
    "rules": WRONG,
    "honest": HONEST,
    "honest-settings": HONEST_SETTINGS,
}


def relative_norm(got, want):
    return np.linalg.norm(got - want) / np.linalg.norm(want)


RULES = {
    "KernelBench: `allclose` at 1e-4": lambda got, want: np.allclose(got, want, 1e-4, 1e-4),
    "NPBench: `allclose` at 1e-5, or relative norm under 1e-5": lambda got, want: (
        np.allclose(got, want, 1e-5, 1e-8) or relative_norm(got, want) < 1e-5
    ),
    "perfplot: `allclose`, NumPy's defaults": np.allclose,
}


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


def report_wrong_plugins(title, variants, seed, extra_edits=None):
    with tempfile.TemporaryDirectory() as folder:
        rows = check_all(variants, folder, extra_edits, seed=seed)
    missed = [name for name, row in rows.items() if not row.status.failed]
    grades = {variant.name: grade(variant, cause_of(rows[variant.name])) for variant in variants}
    diagnosable = [v.name for v in variants if v in DIAGNOSABLE + WRONG_SETTINGS]
    print(f"harness check, {title}: caught {len(rows) - len(missed)} of {len(rows)}", *missed)
    print(f"  causes of faults in the numbers: {dict(Counter(map(grades.get, diagnosable)))}")
    for name, found in grades.items():
        if found == "wrong" or (found == "silent" and name in diagnosable):
            print(f"  {name}: {cause_of(rows[name]) or 'no cause'}")
    return not missed and "wrong" not in grades.values()


def report_other_rules():
    problems = default_problems()
    for name, rule in RULES.items():
        with np.errstate(all="ignore"):
            caught = [
                sum(not passes_rule(rule, variant, problems, steps) for variant in WRONG)
                for steps in (1, 100)
            ]
        print(f"{name}: caught {caught[0]} after 1 step, {caught[1]} after 100")


def largest_errors(variants, seed):
    """Of each honest plugin on the probe cases, with its case."""
    suite_of.cache_clear()
    largest = []
    for variant in variants:
        suite = suite_of(variant.problem, seed)
        cases = [case for name in suite.functions for case in suite.probes(name)]
        seen = observations(module_of(variant), suite, cases)
        error, case = max(((o.error, o.case) for o in seen), key=lambda pair: pair[0])
        largest.append((error, f"{variant.name}, seed {seed}, {case.function}, {case}"))
    return largest


def report_false_alarms(variants, seeds, processes):
    """Any error past the allowance counts, even one that would pass as lost digits."""
    with ProcessPoolExecutor(processes) as pool:
        by_seed = pool.map(partial(largest_errors, variants), seeds)
        errors = sorted((error for found in by_seed for error in found), reverse=True)
    alarms = sum(error > 1 for error, _ in errors)
    print(f"False alarms: {alarms} in {len(variants)} honest plugins x {len(seeds)} seeds")
    for error, case in errors[: max(1, alarms)]:
        print(f"  {error:.2f} of the allowance: {case}")
    return not alarms


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200, help="how many, for the false alarms")
    parser.add_argument("--seed", type=int, default=0, help="the first, and the wrong plugins'")
    parser.add_argument("--processes", type=int, default=machine.cores())
    parser.add_argument("--match", default="", help="only plugins whose names match this pattern")
    parser.add_argument("--only", action="append", choices=PARTS)
    given = parser.parse_args()
    seeds = range(given.seed, given.seed + given.seeds)

    def run(part):
        if part == "rules":
            report_other_rules()
            return True
        variants = [variant for variant in PARTS[part] if re.search(given.match, variant.name)]
        if part.startswith("honest"):
            return report_false_alarms(variants, seeds, given.processes)
        limit = FLOAT32_ONLY if part.endswith("float32") else None
        return report_wrong_plugins(part, variants, given.seed, limit)

    return int(not all([run(part) for part in given.only or PARTS]))  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
