"""From a network plugin's wrong numbers to their cause. Where none fits, it says nothing."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice

import numpy as np

from harness.prose import counted
from harness.spec import Case, Observation
from harness.trees import Floats, largest_difference, leaves, widened
from harness.workloads import patterns
from harness.workloads.network import faults, other_settings, run_faults
from harness.workloads.network.model import model_of
from harness.workloads.network.reference import Network, Run, layers_of
from harness.workloads.network.rows import ignored_rows
from harness.workloads.network.updates import wrong_update

_MOST_WORK = 2e7
_MOST_STEPS = 20
_SLIGHT = 0.05
_CASES_FOR_A_PAIR = 8
_SHARE_THAT_MAY_JUMP = 0.1
_OVERFLOWING_LOGIT, _OVERFLOWING_TANH_INPUT = 80, 40


def _layers(case: Case) -> tuple[int, ...]:
    return layers_of(case.arguments["params"])


def _right(observations: Sequence[Observation]) -> Network:
    return Network(model_of(observations[0].case.arguments))


def _is_one_step(case: Case) -> bool:
    """On all of its rows."""
    return case.steps == 1 and "batch" not in case.arguments


_MEASURES = {
    "rows": lambda case: len(case.arguments["X"]),
    "inputs": lambda case: _layers(case)[0],
    "classes": lambda case: _layers(case)[-1],
    "hidden layers": lambda case: len(_layers(case)) - 2,
    "hidden widths": lambda case: max(_layers(case)[1:-1], default=0),
    "widths": lambda case: max(_layers(case)),
    "steps": lambda case: case.steps,
}


@np.errstate(all="ignore")
def diagnose(observations: Sequence[Observation], logistic: bool) -> str | None:
    """`observations` are of one function."""
    wrong = [o for o in observations if not o.right]
    if wrong[0].output is None and not wrong[0].raised:
        return None  # The wrong form is its own explanation.
    if cause := other_settings.advice(observations, logistic) or _overflow(wrong):
        return cause
    if len(wrong) > 1 and all("other_params" in o.case.arguments for o in wrong):
        return "two runs share their state: keep all of it in the `state` that each call is given"
    usable = [o for o in observations if np.isfinite(o.error) and o.case.work <= _MOST_WORK]
    ordinary = [o for o in usable if not o.case.unusual]
    if cause := _fault_of_the_run(usable):
        return cause
    if any(not o.right for o in ordinary):
        cause = _ordinary_fault(ordinary) or _imprecision(ordinary)
    else:
        # A few extreme cases would fit many an explanation, so only faults of extremes are tried.
        cause = _matching(faults.extremes(_right(wrong)), usable) or _wrong_step_count(usable)
    return cause or patterns.scope(observations, _MEASURES) or _wrong_part(ordinary)


def _fault_of_the_run(usable: list[Observation]) -> str | None:
    if not usable or usable[0].case.function == "predict":
        return None
    batches = any("batch" in o.case.arguments for o in usable)
    return _matching(run_faults.candidates(_right(usable).model, batches), usable)


def _ordinary_fault(evidence: list[Observation]) -> str | None:
    function, right = evidence[0].case.function, _right(evidence)
    if cause := _wrong_step_count(evidence):
        return cause
    # Adam's first step shows little but the gradient's sign.
    if not (adam := right.model.optimizer == "adam"):
        evidence = [o for o in evidence if _is_one_step(o.case)]
    wrong = [o for o in evidence if not o.right]
    if not any(map(patterns.is_telling, wrong)):
        return None
    candidates = faults.candidates(right, outputs=_layers(wrong[0].case)[-1])
    cause = _fitting(chain(candidates, faults.extremes(right)), evidence)
    if cause or adam:
        return cause
    if function == "predict":
        return patterns.wrong_tail(evidence, "row")
    return wrong_update(wrong) or ignored_rows(wrong) or _two_faults(evidence)


def _two_faults(evidence: list[Observation]) -> str | None:
    wrong = [o for o in evidence if not o.right]
    if cause := wrong_update(wrong, pairs=True):
        return cause
    common = list(faults.common(_right(evidence)))
    for cause, network in common:
        # Single steps of a small network, on which the fault itself must show.
        if (update := wrong_update(wrong[:_CASES_FOR_A_PAIR], network)) and wrong_update(
            wrong, network
        ):
            return f"{cause}; and {update}"
    return _fitting(faults.pairs(common), evidence)


def still_right(observations: Sequence[Observation]) -> str | None:
    """Whether a function that fails on ordinary values passes without the penalty, or a layer."""
    ordinary = [o for o in observations if not o.case.unusual and o.case.steps]
    unpenalised = [o for o in observations if o.case.arguments.get("reg") == 0]
    shallow = [o for o in ordinary if len(_layers(o.case)) == 2]
    if all(o.right for o in ordinary):
        return None
    if len(shallow) > 1 and all(o.right for o in shallow):
        return "right with no hidden layer"
    # Most ordinary cases must fail, or else these few may have passed for another reason.
    mostly_wrong = sum(o.right for o in ordinary) < len(ordinary) / 4
    if mostly_wrong and len(unpenalised) > 1 and all(o.right for o in unpenalised):
        return "right when reg is 0"
    return None


def _matching(candidates: Iterable[tuple[str, Network]], evidence: list[Observation]) -> str | None:
    return _fitting(candidates, evidence) if any(map(patterns.is_telling, evidence)) else None


def _fitting(candidates: Iterable[tuple[str, Network]], evidence: list[Observation]) -> str | None:
    # Wrong cases first: they rule a candidate out soonest.
    ordered = sorted((o for o in evidence if o.case.steps <= _MOST_STEPS), key=lambda o: o.right)
    if not ordered or ordered[0].right:
        return None
    # On the faulty network's own path, a rounding may cause a jump that the allowance lacks.
    spare = 0 if ordered[0].case.smooth else int(_SHARE_THAT_MAY_JUMP * _count_wrong(ordered))
    for cause, network in candidates:
        misfits = (o for o in ordered if not patterns.explains(faults.replay(network, o.case), o))
        if next(islice(misfits, spare, None), None) is None:
            return cause
    return None


def _count_wrong(observations: list[Observation]) -> int:
    return sum(not observation.right for observation in observations)


def _imprecision(ordinary: list[Observation]) -> str | None:
    moving = [o for o in ordinary if o.case.steps]
    if all(o.right for o in moving if o.case.steps == 1):
        return None  # Rounding would show in the first step too.
    if _fitting(faults.extremes(_right(moving)), moving):
        return None  # A small constant would explain it as well.
    shallow = [o for o in moving if len(_layers(o.case)) == 2]
    deep = [o for o in moving if o not in shallow]
    if not (shallow and all(o.right for o in shallow)):
        return patterns.lost_precision(moving)
    # The last array depends on the forward pass alone.
    off = [o for o in deep if o.case.steps == 1 and _wrong_arrays(o)[-2:].any()]
    slight = all(largest_difference(o.output, o.expected.value) < _SLIGHT for o in deep)
    if slight and len(off) >= max(3, len(deep) / 3):
        name = _right(deep).model.activation
        return (
            f"the hidden units are slightly off, as from an approximate {name} or a narrower type"
        )
    return None


def _wrong_arrays(observation: Observation) -> Floats:
    expected = observation.expected
    trees = map(leaves, [observation.output, expected.value, expected.allowance])
    return np.array(
        [
            np.any(np.abs(got - want) > most)
            for (_, got), (_, want), (_, most) in zip(*trees, strict=True)
        ]
    )


def _wrong_part(ordinary: list[Observation]) -> str | None:
    """Where no mistake fits, which arrays are wrong still says where to look."""
    steps = [o for o in ordinary if o.case.function == "train_step" and not o.right]
    steps = [o for o in steps if _is_one_step(o.case)]
    wrong = [_wrong_arrays(o).reshape(-1, 2) for o in steps]
    if len(wrong) < 3:
        return None
    if not any(layers[:, 0].any() for layers in wrong):
        return "only the biases' update is wrong"
    if not any(layers[:, 1].any() for layers in wrong):
        return "only the weights' update is wrong"
    if not any(layers[-1].any() for layers in wrong):
        return "the output layer's update is right, so the fault is in passing the error back"
    return None


def _overflow(wrong: list[Observation]) -> str | None:
    def broke(o: Observation) -> bool:
        return (
            "Overflow" in o.raised
            or "ZeroDivision" in o.raised
            or (o.output is not None and o.error == np.inf)
        )

    if not broke(wrong[0]):
        return None
    model = _right(wrong).model
    hidden, logits = zip(*(_largest_inputs(o.case) for o in wrong), strict=True)
    if min(hidden) > _OVERFLOWING_TANH_INPUT and min(logits) < _OVERFLOWING_LOGIT:
        return f"its {model.activation} overflows on large inputs"
    if min(logits) > _OVERFLOWING_LOGIT and min(hidden) < _OVERFLOWING_TANH_INPUT:
        advice = ": shift each row by its own maximum" if model.output == "softmax" else ""
        return f"overflows on large logits{advice}"
    return None


def _largest_inputs(case: Case) -> tuple[float, float]:
    """To any hidden unit, and to the output function."""
    network, params = Network(model_of(case.arguments)), widened(case.arguments["params"])
    inputs = network.forward(params, case.arguments["X"].T)
    sizes = [
        np.abs(network.affine(0, W, b, a)).max() for (W, b), a in zip(params, inputs, strict=False)
    ]
    return max(sizes[:-1], default=0.0), sizes[-1]


def _wrong_step_count(evidence: list[Observation]) -> str | None:
    telling = [o for o in evidence if o.case.function == "train" and not o.right and o.error > 3]
    telling.sort(key=lambda o: (o.case.steps == 0, o.case.steps))
    taken = []
    for observation in telling[:6]:
        taken.append(_steps_taken(observation))
        if taken[-1] is None:
            return None
    if not taken:
        return None
    asked = telling[0].case.steps
    if asked > _MOST_STEPS:
        # So many small steps cannot be told from fewer, larger ones.
        roughly = float(f"{taken[0]:.2g}")
        if abs(roughly - asked) < asked / 10:
            return None
        return f"asked for {asked:,} steps, train gets as far as about {roughly:,.0f} would"
    return f"asked for {counted(asked, 'step')}, train takes {taken[0]}"


def _steps_taken(observation: Observation) -> int | None:
    params, X, Y, lr, reg, asked, *_ = widened(list(observation.case.arguments.values()))
    network, run = _right([observation]), Run(params)
    stride, fitting = max(1, asked // 500), []
    for taken in range(0, asked + min(asked, _MOST_STEPS) + 3, stride):
        if patterns.explains(run.params, observation):
            fitting.append(taken)
        elif fitting:
            break
        run = network.advance(run, X, Y, lr, reg, stride)
    return fitting[len(fitting) // 2] if fitting else None
