"""Which probes there are: every term large, and every shape awkward."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from harness.workloads.network import stresses as s
from harness.workloads.network.model import Model
from harness.workloads.network.problems import Recipe, step_flops

Layers: TypeAlias = tuple[int, ...]

_LARGEST_BATCH = 5000
_MOST_WEIGHTS_TO_STRESS = 10_000


@dataclass(frozen=True)
class Probe:
    rows: int
    layers: Layers
    stress: s.Stress | None = None
    steps: tuple[int, ...] = (1,)
    changed: str | None = None
    """If set, it follows a call that differed in this argument alone."""
    continued: bool = False
    """Whether a second call goes on from the plugin's own result."""
    batch: int | None = None
    """For a user who chose batches. By default, a run of several steps has three in a round."""
    steps_per_call: int | None = None
    """If set, a run is made of several calls, with one state."""
    interleaved: bool = False
    """Whether another run, with its own state, takes a step between those calls."""


_PLAIN, _NARROW = (3, 5, 4), (2, 4, 2)
PROBES = [
    Probe(1, (2, 3, 2), steps=(0, 1, 2)),
    Probe(2, (1, 1, 2)),
    Probe(3, (2, 2), steps=(3,)),
    Probe(4, (4, 4, 4, 4), steps=(2,)),
    *[Probe(5, _NARROW, steps=(0, 5))] * 2,
    *(Probe(6, _PLAIN, steps=(2,), changed=name) for name in ("params", "X", "Y", "lr", "reg")),
    Probe(8, _PLAIN, steps=(2,), continued=True),
    Probe(7, _PLAIN, steps=(1, 12)),
    Probe(3, _PLAIN, s.a_small_reg),
    Probe(11, _PLAIN, s.no_penalty),
    Probe(11, _PLAIN, s.a_zero_lr),
    Probe(11, _PLAIN, s.a_small_lr, (3,)),
    Probe(11, _PLAIN, s.a_large_lr_and_reg),
    Probe(11, _PLAIN, s.only_one_class),
    Probe(11, _PLAIN, s.every_label_already_right, (3, 150)),
    Probe(11, _PLAIN, s.tiny_weights_and_lr, (3,)),
    Probe(11, _PLAIN, s.a_loss_near_zero, (3,)),
    Probe(11, _PLAIN, s.zeros_and_repeated_rows),
    Probe(11, _PLAIN, s.large_gradients),
    Probe(13, (3, 3), s.tiny_values),
    Probe(13, (4, 3, 5, 3), steps=(3,)),
    Probe(9, (3, 4, 3, 5, 2, 4, 3, 4, 3, 4, 5, 3), steps=(2,)),
    Probe(6, (2, 3, 2), s.many_small_steps, (37, 130)),
    Probe(14, (3, 3), s.large_logits),
    Probe(14, _NARROW, s.large_logits),
    Probe(14, (3, 4, 5, 19), s.large_logits),
    Probe(1109, _NARROW, s.large_logits),
    *(
        Probe(37, layers, stress)
        for layers in (_PLAIN, _NARROW)
        for stress in (
            s.saturated_units,
            s.distant_logits,
            s.very_distant_logits,
            s.very_negative_logits,
        )
    ),
    Probe(9, (3, 7, 131), s.very_distant_logits),
    Probe(1109, (3, 9, 3, 3), s.saturated_units),
    Probe(61, (5, 7, 3), s.widely_spread_inputs),
    Probe(64, (8, 16, 8), steps=(2,)),
    Probe(19, (17, 33, 11), steps=(2,)),
    Probe(5, (3, 7, 300)),
    Probe(3, (2, 1031, 2)),
    Probe(5, (1031, 3, 2)),
    Probe(3, (70, 131, 67, 19)),
    *[Probe(263, _NARROW, steps=(4,))] * 2,
    Probe(137, (37, 67, 5)),
    Probe(1109, (4, 5, 3), steps=(2,)),
    Probe(1109, (33, 35, 3)),
    Probe(1109, (4, 3, 4, 3, 3)),
    Probe(4096, _NARROW),
    Probe(5003, (4, 3, 3), s.a_few_decisive_rows),
    Probe(140_009, (8, 2, 2), s.a_few_decisive_rows),
]

_ONE_OUTPUT = [
    Probe(2, (2, 1), steps=(3,)),
    Probe(7, (3, 5, 1), steps=(1, 4)),
    Probe(14, (2, 4, 1), s.large_logits),
    Probe(19, (17, 33, 1), steps=(2,)),
    Probe(1109, (4, 5, 3, 1)),
]
# A plugin with an optimiser built in is like plain descent in its first step.
_SEVERAL_CALLS = Probe(7, _PLAIN, steps=(3,), steps_per_call=1)
_STATE = [
    Probe(2, (1, 2), steps=(2, 3), steps_per_call=1),
    Probe(5, _NARROW, steps=(4, 8), steps_per_call=3),
    Probe(9, (4, 4, 4, 4), steps=(4,), steps_per_call=2),
    Probe(19, (17, 33, 11), steps=(3,), steps_per_call=2),
    Probe(6, (2, 3, 2), s.many_small_steps, (60,), steps_per_call=25),
    *[Probe(7, _PLAIN, steps=(5,), steps_per_call=2, interleaved=True)] * 2,
]
_ADAM = [
    Probe(5, (4, 3), s.gradients_near_adams_epsilon, (1, 4)),
    Probe(11, _PLAIN, s.gradients_near_adams_epsilon, (1, 4), steps_per_call=2),
]
_BATCHES = [
    Probe(3, (2, 2), steps=(1, 2, 3), batch=2),
    Probe(4, _PLAIN, steps=(2, 9), batch=1),
    Probe(8, _PLAIN, steps=(1, 5), batch=4),
    Probe(7, _PLAIN, steps=(3, 7), batch=3),
    Probe(11, _PLAIN, s.batches_of_unlike_scale, (7,), batch=4),
    Probe(70, (8, 16, 8), steps=(4,), batch=32),
    Probe(129, (17, 33, 11), steps=(4,), batch=64),
    Probe(137, (37, 67, 5), steps=(3,), batch=100),
    Probe(2309, (4, 5, 3), steps=(4,), batch=1024),
    Probe(2309, _NARROW, s.many_small_steps, (80,), batch=32),
]
# These need a confident classifier.
_FOR_CROSS_ENTROPY = (s.a_loss_near_zero, s.every_label_already_right)

# With a state, every step of a long run needs its noisy runs, so it is shorter.
_LONG_RUN_WITH_STATE = {"float32": 300, "float64": 1020}
# The longer run passes the default problem's steps. It is slow, so one dtype has it.
_LONG_RUNS = {"float32": 20_500, "float64": 2100}


def choose_probes(rng: np.random.Generator, dtype: str, timed: Recipe) -> list[Probe]:
    model, stateful = timed.model, _has_state(timed.model)
    long_run = (_LONG_RUN_WITH_STATE if stateful else _LONG_RUNS)[dtype]
    probes = [*PROBES, Probe(3, (2, 2), s.many_small_steps, (long_run,))]
    # A few shapes differ from run to run, so that no fixed list bounds what is found.
    probes += [
        Probe(int(rng.integers(2, 200)), tuple(map(int, rng.integers(2, 24, depth))), steps=(2,))
        for depth in (2, 3, 4)
    ]
    # The timed layers get some too: they may be a fast path.
    own = timed.layers
    if own != _NARROW and step_flops("predict", 1, own) < 2 * _MOST_WEIGHTS_TO_STRESS:
        probes += [Probe(13, own, stress) for stress in (None, s.large_logits, s.saturated_units)]
    probes.append(_SEVERAL_CALLS)
    if stateful:
        probes += _STATE
    if model.optimizer == "adam":
        probes += _ADAM
    if model.batch:
        size = min(model.batch, _LARGEST_BATCH)
        probes += [*_BATCHES, Probe(size + size // 2 + 1, _PLAIN, steps=(3,), batch=size)]
    if model.output != "softmax" and not timed.logistic:
        probes += _ONE_OUTPUT
    return [p for p in probes if model.loss != "squared" or p.stress not in _FOR_CROSS_ENTROPY]


def _has_state(model: Model) -> bool:
    return bool(model.batch) or model.optimizer != "sgd"


def calls_of(probe: Probe, model: Model) -> list[tuple[str, int]]:
    """Each function to call, and its steps."""
    runs = [("train", steps) for steps in probe.steps]
    if probe.steps_per_call:
        single_steps = [("train_step", steps) for steps in probe.steps]
        return single_steps + runs if _has_state(model) else single_steps
    if probe.batch or probe.stress is s.many_small_steps:
        return runs
    return [("train_step", 1), ("predict", 1), *runs]
