"""From several verdicts to one: the worst decides."""

from collections.abc import Iterable
from dataclasses import replace

from harness.results.records import Status, Verdict


def telling_error(status: Status, error: float | None) -> float | None:
    """A failure without a finite error, such as a NaN, leaves only the passing cases' figure."""
    return error if status.agrees or (error or 0) > 1 else None


def combined(*verdicts: Verdict) -> Verdict:
    """The first of the worst, with the counts of them all."""
    worst = max(verdicts, key=lambda verdict: verdict.status.severity)
    errors = [v.error for v in verdicts if v.error is not None]
    return replace(
        worst,
        cases=sum(verdict.cases for verdict in verdicts),
        error=telling_error(worst.status, max(errors, default=None)),
        lost_digits=max(verdict.lost_digits for verdict in verdicts),
        steps=max((verdict.steps for verdict in verdicts if verdict.steps), default=None),
    )


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    """A plugin's, from its functions'. One that is outside its limit does not spoil the others."""
    every = list(verdicts)
    return combined(*([verdict for verdict in every if not verdict.status.absent] or every))
