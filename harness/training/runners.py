"""A plugin to train with, in a worker or in this process. Its failures become exceptions."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from harness.calling.messages import StoppedError
from harness.calling.session import Session
from harness.checking.checker import Checker
from harness.checking.suite import Suite
from harness.checking.unjudged import call_unjudged
from harness.contract import Implementation
from harness.errors import PluginError, UnavailableError
from harness.prose import printable
from harness.results.records import Status
from harness.spec import Case, Interface, Runner
from harness.trees import Tree
from harness.workloads import mlp


def in_process(implementation: Implementation) -> Runner:
    session = Session()
    try:
        limit = session.open(mlp.SPEC, implementation).limit
    except UnavailableError as error:
        raise failure(implementation.name, Status.UNAVAILABLE, str(error)) from error

    def run(case: Case, like: Tree, resume: bool = False) -> tuple[Tree, float]:
        assert session.importer
        try:
            with session.importer.scope:
                return _call(session, mlp.SPEC, limit, case, like, resume)
        except StoppedError as stop:
            raise failure(implementation.name, stop.status, stop.detail) from None

    return run


@contextmanager
def in_worker(suite: Suite, implementation: Implementation) -> Iterator[Runner]:
    def run(case: Case, like: Tree, resume: bool = False) -> tuple[Tree, float]:
        return _call(checker.session, suite.spec, checker.opened.limit, case, like, resume)

    with closing(Checker(suite, implementation)) as checker:
        try:
            checker.start()
            yield run
        except StoppedError as stop:
            detail = checker.verdict("train", stop).detail
            raise failure(implementation.name, stop.status, detail) from None


def failure(name: str, status: Status, detail: str) -> Exception:
    if status.absent:
        return UnavailableError(printable(f"{name} cannot run here: {detail}"))
    verb = f"is {status}" if status in (Status.WRONG, Status.UNPROVEN) else status
    return PluginError(printable(f"{name} {verb}: {detail}"))


def _call(
    session: Session, interface: Interface, limit: str, case: Case, like: Tree, resume: bool
) -> tuple[Tree, float]:
    traits = [interface.traits(case.arguments)]
    if limit and not resume and session.first_supported(case.function, traits) is None:
        raise StoppedError(Status.UNSUPPORTED, f"this problem is outside its limit: {limit}")
    return call_unjudged(session, interface, case, like, resume)
