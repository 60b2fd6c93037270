"""Probe cases: every term large, every shape awkward, and fresh data on each run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, pairwise, product
from typing import TypeAlias

import numpy as np

from harness.spec import Arguments, Case, Traits
from harness.trees import Tree, map_arrays
from harness.workloads import sizes
from harness.workloads.network import data
from harness.workloads.network import stresses as s
from harness.workloads.network.functions import FUNCTIONS, traits
from harness.workloads.network.model import RANGES, Model
from harness.workloads.network.problems import Recipe, make_case, shape_label, step_flops

Layers: TypeAlias = tuple[int, ...]

_MOST_FLOPS_AS_ALTERNATIVE = 1e9
_LARGEST_BATCH = 5000
_WIDTHS = (2, 4, 8, 16, 32, 64, 128)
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


def probe_cases(rng: np.random.Generator, dtype: str, timed: Recipe) -> Iterator[Case]:
    """Every probe for each function, with the settings of the `timed` problem."""
    for probe in _probes(rng, dtype, timed):
        layers = (probe.layers[0], 1) if timed.logistic else probe.layers
        for function, steps in _calls(probe, timed.model):
            seed = int(rng.integers(2**63))
            build = partial(_case, probe, function, steps, dtype, timed, seed)
            others = partial(_alternatives, build, dtype, probe, layers, timed, steps)
            yield replace(build(probe.rows, layers), alternatives=others)


def _probes(rng: np.random.Generator, dtype: str, timed: Recipe) -> list[Probe]:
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


def _calls(probe: Probe, model: Model) -> list[tuple[str, int]]:
    """Each function to call, and its steps."""
    runs = [("train", steps) for steps in probe.steps]
    if probe.steps_per_call:
        single_steps = [("train_step", steps) for steps in probe.steps]
        return single_steps + runs if _has_state(model) else single_steps
    if probe.batch or probe.stress is s.many_small_steps:
        return runs
    return [("train_step", 1), ("predict", 1), *runs]


def _model(probe: Probe, steps: int, rows: int, timed: Recipe) -> Model:
    """The user's, with a batch that suits the probe, unless a limit gave it other rows."""
    model = timed.model
    if not model.batch or not (probe.batch or steps > 1):
        return model._replace(batch=None)
    return model._replace(batch=probe.batch or rows * 2 // 5 + 1) if rows == probe.rows else model


def _alternatives(
    build: Callable[[int, Layers], Case],
    dtype: str,
    probe: Probe,
    own: Layers,
    timed: Recipe,
    steps: int,
) -> Iterator[tuple[Traits, Callable[[], Case]]]:
    """Shapes within the limits that plugins declare, the user's own among them, nearest first."""
    shapes = _other_layers(own, timed.layers, timed.logistic)
    near = product(sizes.near(probe.rows, timed.rows), shapes)
    for rows, layers in chain(near, product(sizes.EVERY_SMALL_SIZE, [own, timed.layers])):
        # The reference must follow every step, so only a small shape can have many.
        flops = step_flops("train", rows, layers) * steps
        cheap = flops <= _MOST_FLOPS_AS_ALTERNATIVE or (layers == timed.layers and steps <= 3)
        if cheap and (steps <= 200 or (rows <= 128 and sum(layers) <= 40)):
            model = _model(probe, steps, rows, timed)
            yield traits(dtype, rows, layers, model), partial(build, rows, layers)


@cache
def _other_layers(layers: Layers, timed: Layers, logistic: bool) -> list[Layers]:
    """With other depths and numbers of classes, and with widths that are rounded or capped."""
    hidden, outputs = layers[1:-1], layers[-1]
    shapes: list[Layers] = [(layers[0], 1), timed]
    if not logistic:
        middles = [hidden, hidden[:1] or (3,), (), (*hidden, 3, 3)[:2], timed[1:-1]]
        parts = product([layers[0], timed[0]], middles, [outputs, 2, timed[-1]])
        shapes = [(inputs, *middle, last) for inputs, middle, last in parts]
    for shape, block in product(shapes[:7], (16, 128)):
        wide = [sizes.rounded_up(width, block) for width in shape]
        shapes += [(shape[0], *wide[1:-1], shape[-1]), (*wide[:-1], shape[-1])]
        if not logistic:
            shapes.append(tuple(wide))
    for width, depth in product(_WIDTHS, (1,) if logistic else (1, 2, 3)):
        shapes += [(*[width] * depth, last) for last in ([1] if logistic else [2, width])]
    return list(dict.fromkeys(shapes))


def _aspect(probe: Probe) -> str:
    if probe.changed or probe.continued:
        return f"a changed {probe.changed}" if probe.changed else "its own last result"
    if probe.steps_per_call:
        return "two runs at once" if probe.interleaved else "a run in several calls"
    if probe.batch:
        return "batches"
    if probe.rows > 1000:
        return "many rows"
    if max(probe.layers) > 128:
        return "wide layers"
    return "many layers" if len(probe.layers) > 5 else ""


def _case(
    probe: Probe,
    function: str,
    steps: int,
    dtype: str,
    timed: Recipe,
    seed: int,
    rows: int,
    layers: Layers,
) -> Case:
    settings = _model(probe, steps, rows, timed).chosen(timed.logistic)
    draw = partial(_draw, np.random.default_rng(seed), settings, steps, dtype, rows, layers)
    arguments, label = draw(probe.stress), shape_label(rows, layers)
    # The penalty is divided by the rows, and must still show in a probe that was given more.
    arguments["reg"] *= rows / probe.rows
    looped: tuple[str, ...] = ()
    if probe.steps_per_call:
        looped = ("steps", "batch", "steps_per_call", "other_params")
        arguments["steps_per_call"] = probe.steps_per_call if function == "train" else 1
    if probe.interleaved:
        arguments["other_params"] = draw(None)["params"]
        label += ", in turn with another run"
    case = replace(make_case(function, arguments, label, layers, looped), aspect=_aspect(probe))
    if probe.stress:
        return replace(case, stress=probe.stress.__name__.replace("_", " "))
    if not probe.changed:
        continued = probe.continued and function != "predict"
        return replace(case, next_call=partial(_continued, case)) if continued else case
    other = draw(None)
    if probe.changed == "X":
        other["X"][::2] = arguments["X"][::2]  # A cache may look at the ends alone.
        other["X"][-1] = arguments["X"][-1]
    # `predict` takes no Y, lr or reg, and follows a step on the same rows instead.
    own = probe.changed in FUNCTIONS[function].parameters
    name, earlier = (probe.changed, function) if own else ("params", "train_step")
    return replace(
        case, preceding_call=make_case(earlier, arguments | {name: other[name]}, label, layers)
    )


def _continued(case: Case, params: Tree) -> Case:
    following = case.with_arguments({"params": map_arrays(np.ascontiguousarray, params)})
    return replace(following, label=f"{case.label}, from its own last result")


def _draw(
    rng: np.random.Generator,
    settings: Arguments,
    steps: int,
    dtype: str,
    rows: int,
    layers: Layers,
    stress: s.Stress | None,
) -> Arguments:
    classes = rng.integers(max(2, layers[-1]), size=rows)
    arguments: Arguments = {
        "params": [
            (rng.standard_normal((inputs, outputs)) / inputs**0.5, rng.normal(0, 0.5, outputs))
            for inputs, outputs in pairwise(layers)
        ],
        "X": rng.standard_normal((rows, layers[0])),
        "Y": data.targets(classes, layers[-1], "float64"),
        "lr": rng.uniform(0.55, 0.9) / max(1, steps / 2) ** 0.5,
        "reg": rng.uniform(0.3, 0.45),
        "steps": steps,
    } | settings
    arguments["lr"] *= s.stable_share(arguments)
    if "output" in settings:
        # Any value in the output's range, its ends among them.
        low, high = RANGES.get(settings["output"], (-4, 4))
        spread = rng.uniform(-0.2, 1.2, (rows, layers[-1]))
        arguments["Y"] = low + (high - low) * spread.clip(0, 1)
    if stress:
        stress(arguments, rng)
    return {
        name: map_arrays(lambda array: array.astype(dtype), value)
        for name, value in arguments.items()
    }
