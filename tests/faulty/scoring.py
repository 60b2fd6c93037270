"""Running the checker on many variants at once."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cache
from types import ModuleType

import numpy as np

import harness
from harness.calling.plugin import Plugin
from harness.calling.staging import StagedCall
from harness.checking.judging import judge_nearest
from harness.keywords import make_suite
from harness.spec import Observation
from harness.trees import copied


def check_all(variants, folder, extra_edits=None, **options):
    """Each variant's row, by name."""
    by_problem = defaultdict(list)
    for variant in variants:
        edits = dict(variant.edits)
        for old, new in (extra_edits or {}).items():
            edits[old] = f"{edits[old]}\n{new}" if old in edits else new
        by_problem[variant.problem].append(replace(variant, edits=edits).write(folder))
    results = [
        harness.check(paths, workload, **dict(settings), **options)
        for (workload, settings), paths in by_problem.items()
    ]
    return {row.name.removesuffix(".py"): row for result in results for row in result.rows}


def grade(variant, cause):
    """Whether the stated cause is `right`, `wrong`, or `silent`."""
    if not cause:
        return "silent"
    return "right" if variant.cause and re.search(variant.cause, cause) else "wrong"


def cause_of(row):
    return row.failure and row.failure.cause


def module_of(variant):
    module = ModuleType(variant.name)
    exec(variant.source(), vars(module))
    return module


@cache
def suite_of(problem, seed):
    workload, settings = problem
    return make_suite("check", workload, {"seed": seed, **dict(settings)})


def observations(module, suite, cases):
    """What it makes of each probe, judged as `harness check` judges it, but in this process."""
    plugin = Plugin(module, suite.spec)
    for case in cases:
        if not plugin.supports(case.function, suite.spec.traits(case.arguments)):
            continue
        if not ((expected := suite.expected(case)).conclusive or case.steps <= 1):
            continue
        staged = StagedCall(plugin, case.function, copied(case.arguments))
        with np.errstate(all="ignore"):
            output, _ = staged.download(staged.call_once())
        judgement, expected = judge_nearest(staged.function, case, expected, output)
        output = output if judgement.well_formed else None
        yield Observation(case, expected, output, not judgement.mismatch, judgement.error)
