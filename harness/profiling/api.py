"""`harness.profile`: the command, as a function that returns what it prints."""

import os
from typing import Any

from harness.events import Progress, ignore
from harness.keywords import make_suite
from harness.options import DEFAULT_WORKLOAD
from harness.profiling.records import Profile
from harness.profiling.run import profile_all
from harness.profiling.view import as_text
from harness.selecting import candidates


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
    impl: str | os.PathLike[str],
    workload: str = DEFAULT_WORKLOAD,
    progress: Progress = ignore,
    **keywords: Any,
) -> Profiles:
    """Say where a name or a file spends its time. `keywords` are the command's flags."""
    suite = make_suite("profile", workload, keywords)
    return Profiles(profile_all(suite, [candidates.one(os.fspath(impl), workload)], progress))
