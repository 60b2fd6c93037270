"""Calls that the reference does not follow, such as a whole run. Only their form is checked."""

from harness.calling.messages import Request, StoppedError
from harness.calling.session import Session
from harness.checking.judging import structure_mismatch
from harness.results.records import Status
from harness.spec import Case, Interface
from harness.trees import Tree

_FIRST_SLOT = -2


def call_unjudged(
    session: Session, interface: Interface, case: Case, like: Tree, resume: bool = False
) -> tuple[Tree, float]:
    """The result, which must be shaped as `like`, and its seconds.

    `resume` goes on from the last such call of this function, whose data is still staged.
    """
    slot = _FIRST_SLOT - list(interface.functions).index(case.function)
    if not resume:
        session.stage(slot, case.function, case.arguments)
    reply = session.call(slot, Request(case.steps_argument, audit=not resume, resume=resume))
    output = interface.conformed(case, reply.outputs[0])
    flaw = structure_mismatch(interface.functions[case.function], case.dtype, like, output)
    if flaw or reply.violation:
        raise StoppedError(Status.WRONG, flaw or reply.violation)
    return output, reply.seconds[0]
