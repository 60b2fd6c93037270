"""One plugin in its worker, with everything that it returns judged and counted."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

from harness.calling.messages import Reply, Request, StoppedError, Transfers
from harness.checking import rounding
from harness.checking.connection import Connection, Use
from harness.checking.judging import Judgement, judge, judge_nearest
from harness.checking.suite import Suite
from harness.checking.unjudged import call_unjudged
from harness.contract import Implementation
from harness.paths import without_home
from harness.results.records import Failure, Status, Verdict
from harness.spec import Case, Expected, Observation
from harness.trees import Tree

PROBE_SLOT = -1
"""Problems are staged in the slots from 0 on."""

_ONCE = Request()


class WrongError(StoppedError):
    def __init__(self, judgement: Judgement, observation: Observation) -> None:
        super().__init__(Status.WRONG, judgement.mismatch)
        self.array, self.observation = judgement.array, observation


@dataclass
class _Tally:
    error: float | None = None
    lost_digits: int = 0


class Checker(Connection):
    """Each method raises `StoppedError` if the plugin fails, or `WrongError` if it is wrong."""

    def __init__(
        self, suite: Suite, implementation: Implementation, use: Use | None = None
    ) -> None:
        super().__init__(suite, implementation, use)
        self.current: Case | None = None
        """The case that it was last given, to which a failure belongs."""
        self.earliest_call: float | None = None
        self._tallies: dict[str, _Tally] = defaultdict(_Tally)
        self._shown_to_be_rounding: dict[tuple[int, int], tuple[Case, int]] = {}

    def stage(self, case: Case, slot: int = PROBE_SLOT) -> Transfers:
        self.current = case
        if (before := case.preceding_call) and self._can_call(before):
            self.session.stage(slot, before.function, before.arguments)
            self.session.call(slot, _ONCE)
        if self.process:
            self.process.forget_output()  # What it printed for an earlier case would mislead.
        return self.session.stage(slot, case.function, case.arguments)

    def run(
        self,
        case: Case,
        slot: int = PROBE_SLOT,
        request: Request = _ONCE,
        tolerate_rounding: bool = True,
    ) -> tuple[Reply, Observation]:
        """Call what is staged. An error that further calls show to be rounding may pass."""
        self.current = case
        follows = case.preceding_call is not None
        request = replace(request, replacing=case.steps_argument, reuse_result=follows)
        reply = self.session.call(slot, request)
        self.earliest_call = self.earliest_call or reply.seconds[0]
        stepwise, function = self.stepwise_answer(case), self.suite.spec.functions[case.function]
        answer = stepwise or self.suite.expected(case)
        outputs = [self.suite.spec.conformed(case, output) for output in reply.outputs]
        judgement, expected, output = max(
            ((*judge_nearest(function, case, answer, output), output) for output in outputs),
            key=lambda found: found[0].error,
        )
        if stepwise and judgement.mismatch and not reply.violation:
            self._unproven_if_rounding_explains(case, output)
        if reply.violation and judgement.well_formed:
            judgement = Judgement(math.inf, reply.violation, well_formed=False)
        ill_formed = None
        if not judgement.well_formed:
            output, ill_formed = None, None if reply.violation else output
        elif judgement.mismatch and tolerate_rounding and self._is_rounding(case, expected, output):
            # Against an element whose allowance is next to 0, the error would mean nothing.
            digits = self._tallies[case.function].lost_digits
            judgement = replace(judgement, mismatch="", error=min(judgement.error, 10.0**digits))
        observation = Observation(
            case, expected, output, not judgement.mismatch, judgement.error, "", ill_formed
        )
        if tolerate_rounding and math.isfinite(judgement.error):
            tally = self._tallies[case.function]
            tally.error = max(tally.error or 0.0, judgement.error)
        if judgement.mismatch:
            raise WrongError(judgement, observation)
        return reply, observation

    def stepwise_answer(self, case: Case) -> Expected | None:
        """Where the plugin's own single steps led, if `stepwise.py` has checked each."""
        found: Expected | None = case.memo.get(("stepwise", self.implementation.name, case.steps))
        return found

    def set_stepwise_answer(self, case: Case, end: Expected) -> None:
        case.memo["stepwise", self.implementation.name, case.steps] = end

    def observe(self, case: Case) -> Observation:
        """Stage and call a case for evidence. Being wrong or raising is part of the answer."""
        try:
            self.stage(case)
            return self.run(case, tolerate_rounding=False)[1]
        except WrongError as wrong:
            return wrong.observation
        except StoppedError as stop:
            if stop.status is not Status.RAISED:
                raise
            return Observation(case, self.suite.expected(case), None, False, math.inf, stop.detail)

    def call_unjudged(self, case: Case, like: Tree, resume: bool = False) -> tuple[Tree, float]:
        self.current = case
        return call_unjudged(self.session, self.suite.spec, case, like, resume)

    def verdict(self, function: str, stop: StoppedError | None = None) -> Verdict:
        """What its calls so far have shown, given what ended them if anything did."""
        tally = self._tallies[function]
        if stop is None:
            return Verdict(Status.RIGHT, error=tally.error, lost_digits=tally.lost_digits)
        self.do_not_reuse_worker()  # After a failure its state is not to be trusted.
        failure = None
        if stop.status.failed and self.current:
            array = stop.array if isinstance(stop, WrongError) else None
            failure = Failure(self.current.function, str(self.current), array)
        detail = stop.detail
        if stop.status.failed and self.process and (printed := self.process.last_output):
            detail += f"\nIt last printed: {printed}"
        return Verdict(stop.status, without_home(detail), failure, error=tally.error)

    def _unproven_if_rounding_explains(self, case: Case, output: Tree) -> None:
        function = self.suite.spec.functions[case.function]
        if not judge(function, case, self.suite.expected(case), output).mismatch:
            raise StoppedError(
                Status.UNPROVEN,
                f"its result after {case.steps:,} steps changed between calls, and rounding alone "
                "could do that; ask for fewer --steps",
            )

    def _can_call(self, case: Case) -> bool:
        return case.function not in self.opened.flaws and self.supports(case)

    def _is_rounding(self, case: Case, expected: Expected, output: Tree) -> bool:
        if (digits := rounding.lost_digits(case, expected, output)) is None:
            return False
        key = id(case.memo), case.steps
        if digits > self._shown_to_be_rounding.get(key, (case, -1))[1]:
            alone, call = replace(case, preceding_call=None, next_call=None), self._output_or_none
            shown = rounding.is_rounding(self.suite.spec, alone, expected, output, call)
            self.current = case
            if not shown:
                return False
            self._shown_to_be_rounding[key] = case, digits  # Held, so that its id is not reused.
        tally = self._tallies[case.function]
        tally.lost_digits = max(tally.lost_digits, digits)
        return True

    def _output_or_none(self, case: Case, like: Tree) -> Tree:
        try:
            return self.call_unjudged(case, like)[0]
        except StoppedError as stop:
            if stop.status not in (Status.WRONG, Status.RAISED):
                raise
            return None
