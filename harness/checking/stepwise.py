"""A run that rounding makes drift away from the reference, judged one step at a time.

Each step starts from the plugin's own last result. One call of all the steps must then end where
the single steps did.
"""

from dataclasses import replace

import numpy as np

from harness import allowance
from harness.calling.messages import Request
from harness.checking import rounding
from harness.checking.checker import Checker, WrongError
from harness.checking.judging import judge, judge_nearest
from harness.spec import Case, Expected, Observation
from harness.trees import Floats, Tree, identical, map_arrays, widened


def check_step_by_step(checker: Checker, case: Case, slot: int) -> bool:
    """Check each step, and keep the end as the answer to the whole call. False if that fails."""
    spec = checker.suite.spec
    if not (expect_step := spec.step_by_step_reference(case)):
        return False
    function, one_step = spec.functions[case.function], case.with_steps(1)
    value = case.arguments[function.fed_back or ""]
    checker.current = case
    for step in range(case.steps):
        request = Request(one_step.steps_argument, audit=False, resume=step > 0)
        if not (expected := expect_step(value)).conclusive:
            return False
        (value,) = checker.session.call(slot, request).outputs
        judgement, expected = judge_nearest(function, case, expected, value)
        if judgement.mismatch:
            known = checker.verdict(case.function).lost_digits
            if judgement.well_formed and rounding.loses_no_more(case, expected, value, known):
                return False  # It may be only rounding, which takes a fresh call to tell.
            mismatch = f"in step {step + 1:,}, from its own last result: {judgement.mismatch}"
            output = value if judgement.well_formed else None
            observation = Observation(case, expected, output, False, judgement.error)
            raise WrongError(replace(judgement, mismatch=mismatch), observation)
    end, at_once = _to_within_rounding(value, case), Request(case.steps_argument, audit=False)
    first, again = (checker.session.call(slot, at_once).outputs[0] for _ in range(2))
    # Code whose rounding varies between calls could drift in any later one.
    if not identical(first, again) or judge(function, case, end, first).mismatch:
        return False
    checker.set_stepwise_answer(case, end)
    return True


def _to_within_rounding(value: Tree, case: Case) -> Expected:
    def allow(array: Floats) -> Floats:
        noise = case.steps**0.5 * allowance.roundoff(case.dtype) * np.abs(array).max()
        return allowance.from_noise(array, noise, case.dtype)

    return Expected(widened(value), map_arrays(allow, widened(value)))
