"""`harness.profile`: the command, as a function that returns what it prints."""

from contextlib import ExitStack, closing
from typing import Any

from harness.api import Impl, Workload
from harness.errors import UsageError
from harness.events import Progress
from harness.keywords import prepare
from harness.options import DEFAULT_WORKLOAD
from harness.profiling.records import Profile
from harness.profiling.run import profile_all
from harness.profiling.view import as_text
from harness.report import notebook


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
    impls: Impl = (),
    workload: Workload = DEFAULT_WORKLOAD,
    progress: Progress | None = None,
    **keywords: Any,
) -> Profiles:
    """Say where names, files or functions spend their time. The arguments are `compare`'s.

    harness.profile(f, reference=slow, inputs=make, size=10_000)
    """
    with ExitStack() as stack:
        progress = progress or stack.enter_context(notebook.progress())
        suite, names = prepare("profile", impls, workload, keywords)
        stack.enter_context(closing(suite))
        if not (names or suite.catalogue.own):
            raise UsageError("Name what to profile, as in --impl my_mlp.py.")
        chosen = suite.catalogue.select(names, suite.required).candidates
        return Profiles(profile_all(suite, chosen, progress))
