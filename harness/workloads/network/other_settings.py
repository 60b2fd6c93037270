"""Whether a plugin that is wrong for the user's settings is right for others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from harness.checking.judging import judge
from harness.prose import listed
from harness.spec import Case, Observation
from harness.workloads import patterns
from harness.workloads.network import rounding
from harness.workloads.network.faults import replay
from harness.workloads.network.functions import FUNCTIONS
from harness.workloads.network.model import (
    ACTIVATIONS,
    LOSSES_BY_OUTPUT,
    OPTIMIZERS,
    Model,
    model_of,
)
from harness.workloads.network.reference import Network, layers_of

_MOST_STEPS, _MOST_WORK = 20, 2e7
_NAMES = {"relu": "ReLU", "adam": "Adam", "sgd": "plain gradient descent"}


def advice(observations: Sequence[Observation], logistic: bool) -> str | None:
    """As in "this is a right ReLU network: pass --activation relu"."""
    small = [o for o in observations if o.case.steps <= _MOST_STEPS and o.case.work <= _MOST_WORK]
    clear = [o for o in small if patterns.is_telling(o) and not o.case.unusual]
    if not clear:
        return None
    # A softmax is never asked for one output.
    first = next((o for o in clear if _outputs(o.case) > 1), clear[0])
    asked = model_of(first.case.arguments)
    for model in _others(asked, first.case.function, logistic):
        if patterns.explains(replay(Network(model), first.case), first) and all(
            _is_right_for(model, observation) for observation in small
        ):
            return _words(asked, model, first.case.function)
    return None


def _outputs(case: Case) -> int:
    return layers_of(case.arguments["params"])[-1]


def _others(asked: Model, function: str, logistic: bool) -> Iterator[Model]:
    """Those that differ least come first."""
    ends = [(output, loss) for output, losses in LOSSES_BY_OUTPUT.items() for loss in losses]
    optimizers = [asked.optimizer] if function == "predict" else OPTIMIZERS
    models = [
        asked._replace(activation=activation, output=output, loss=loss, optimizer=optimizer)
        for activation, (output, loss), optimizer in product(ACTIVATIONS, ends, optimizers)
        if not logistic or (activation, output, loss) == asked[:3]
    ]
    yield from sorted(models, key=lambda model: len(_changes(asked, model)))[1:]


def _changes(asked: Model, model: Model) -> dict[str, str]:
    values = zip(Model._fields, asked, model, strict=True)
    return {name: str(value) for name, old, value in values if value != old}


def _is_right_for(model: Model, observation: Observation) -> bool:
    case = _with_model(observation.case, model)
    if model.output == "softmax" and _outputs(case) == 1:
        return True  # It would not be asked this.
    expected = rounding.expect(case)
    if case.steps > 1 and not expected.conclusive:
        return True
    return not judge(FUNCTIONS[case.function], case, expected, observation.output).mismatch


def _with_model(case: Case, model: Model) -> Case:
    settings = model._replace(batch=case.arguments.get("batch"))._asdict()
    return replace(case.with_arguments(settings), smooth=model.smooth)


def _words(asked: Model, model: Model, function: str) -> str:
    changes = _changes(asked, model)
    if function == "predict" or (
        model.loss == LOSSES_BY_OUTPUT[model.output][0]
        and "loss" not in asked.non_default_settings()
    ):
        changes.pop("loss", None)  # It follows from the output, or does not show.
    names = {setting: _NAMES.get(value, value) for setting, value in changes.items()}
    forms = {"output": "a {} output", "loss": "the {} loss", "optimizer": "{}"}
    parts = [form.format(names[setting]) for setting, form in forms.items() if setting in names]
    network = " ".join(filter(None, ["a right", names.get("activation"), "network"]))
    if parts:
        network += f" with {listed(parts)}"
    flags = " ".join(f"--{setting} {value}" for setting, value in changes.items())
    if function == "predict":
        return f"these are the outputs of {network}: pass {flags}"
    if (asked.optimizer, model.optimizer) == ("momentum", "sgd"):
        flags += "; or, if it is meant to have momentum, its state is reset at every step"
    return f"this is {network}: pass {flags}"
