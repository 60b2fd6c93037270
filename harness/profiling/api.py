"""`harness.profile`: the command, as a function that returns what it prints."""

from contextlib import closing
from typing import Any

from harness.api import Impl, Workload
from harness.errors import UsageError
from harness.events import Progress, ignore
from harness.keywords import prepare
from harness.options import DEFAULT_WORKLOAD
from harness.profiling.records import Profile
from harness.profiling.run import profile_all
from harness.profiling.view import as_text


class Profiles(list[Profile]):
    """One for each implementation and function. They print as the command does."""

    @property
    def exit_status(self) -> int:
        statuses = [profile.verdict.status for profile in self]
        if any(status.failed for status in statuses):
            return 1
        return 3 if any(status.absent for status in statuses) else 0

    def __repr__(self) -> str:
        return as_text(self)


def profile(
    impl: Impl = (),
    workload: Workload = DEFAULT_WORKLOAD,
    progress: Progress = ignore,
    **keywords: Any,
) -> Profiles:
    """Say where a name, a file or a function spends its time. `keywords` are as for `compare`."""
    suite, words = prepare("profile", impl, workload, keywords)
    with closing(suite):
        if not (words or suite.catalogue.own):
            raise UsageError("Name the implementation to profile, with --impl.")
        chosen = suite.catalogue.select(words, suite.required).candidates
        suite.spec.keep_quiet()
        return Profiles(profile_all(suite, chosen, progress))
