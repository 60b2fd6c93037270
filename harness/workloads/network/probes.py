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
from harness.workloads.network.functions import FUNCTIONS
from harness.workloads.network.problems import make_case, shape_label, step_flops

Layers: TypeAlias = tuple[int, ...]
Shape: TypeAlias = tuple[int, Layers]
"""Rows and layers."""

_MOST_FLOPS_AS_ALTERNATIVE = 1e9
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

# The longer run passes the default problem's steps. It is slow, so one dtype has it.
_LONG_RUNS = {"float32": 20_500, "float64": 2100}


def probe_cases(
    rng: np.random.Generator, dtype: str, logistic: bool, timed_rows: int, timed: Layers
) -> Iterator[Case]:
    """Every probe for each function. The `timed` layers get some too: they may be a fast path."""
    probes = [*PROBES, Probe(3, (2, 2), s.many_small_steps, (_LONG_RUNS[dtype],))]
    # A few shapes differ from run to run, so that no fixed list bounds what is found.
    probes += [
        Probe(int(rng.integers(2, 200)), tuple(map(int, rng.integers(2, 24, depth))), steps=(2,))
        for depth in (2, 3, 4)
    ]
    if timed != _NARROW and step_flops("predict", 1, timed) < 2 * _MOST_WEIGHTS_TO_STRESS:
        probes += [Probe(13, timed, stress) for stress in (None, s.large_logits, s.saturated_units)]
    for probe in probes:
        layers = (probe.layers[0], 1) if logistic else probe.layers
        calls = [("train_step", 1), ("predict", 1), *(("train", steps) for steps in probe.steps)]
        for function, steps in calls[2:] if probe.stress is s.many_small_steps else calls:
            build = partial(_case, probe, function, steps, dtype, int(rng.integers(2**63)))
            others = partial(
                _alternatives, build, dtype, (probe.rows, layers), (timed_rows, timed), steps
            )
            yield replace(build(probe.rows, layers), alternatives=others)


def _alternatives(
    build: Callable[[int, Layers], Case], dtype: str, own: Shape, timed: Shape, steps: int
) -> Iterator[tuple[Traits, Callable[[], Case]]]:
    """Shapes within the limits that plugins declare, the user's own among them, nearest first."""
    shapes = _other_layers(own[1], timed[1])
    near = product(sizes.near(own[0], timed[0]), shapes)
    for rows, layers in chain(near, product(sizes.EVERY_SMALL_SIZE, [own[1], timed[1]])):
        # The reference must follow every step, so only a small shape can have many.
        flops = step_flops("train", rows, layers)
        cheap = flops * steps <= _MOST_FLOPS_AS_ALTERNATIVE or (layers == timed[1] and steps <= 3)
        if cheap and (steps <= 200 or (rows <= 128 and sum(layers) <= 40)):
            yield {"dtype": dtype, "rows": rows, "layers": layers}, partial(build, rows, layers)


@cache
def _other_layers(layers: Layers, timed: Layers) -> list[Layers]:
    """With other depths and numbers of classes, and with widths that are rounded or capped."""
    hidden, outputs = layers[1:-1], layers[-1]
    shapes: list[Layers] = [(layers[0], 1), timed]
    if outputs > 1:
        middles = [hidden, hidden[:1] or (3,), (), (*hidden, 3, 3)[:2], timed[1:-1]]
        parts = product([layers[0], timed[0]], middles, [outputs, 2, timed[-1]])
        shapes = [(inputs, *middle, last) for inputs, middle, last in parts]
    for shape, block in product(shapes[:7], (16, 128)):
        wide = [sizes.rounded_up(width, block) for width in shape]
        shapes += [(shape[0], *wide[1:-1], shape[-1]), (*wide[:-1], shape[-1])]
        if outputs > 1:
            shapes.append(tuple(wide))
    for width, depth in product(_WIDTHS, (1, 2, 3) if outputs > 1 else (1,)):
        shapes += [(*[width] * depth, last) for last in ([2, width] if outputs > 1 else [1])]
    return list(dict.fromkeys(shapes))


def _aspect(probe: Probe) -> str:
    if probe.changed or probe.continued:
        return f"a changed {probe.changed}" if probe.changed else "its own last result"
    if probe.rows > 1000:
        return "many rows"
    if max(probe.layers) > 128:
        return "wide layers"
    return "many layers" if len(probe.layers) > 5 else ""


def _case(
    probe: Probe, function: str, steps: int, dtype: str, seed: int, rows: int, layers: Layers
) -> Case:
    rng = np.random.default_rng(seed)
    arguments, label = (
        _draw(rng, probe.stress, steps, dtype, rows, layers),
        shape_label(rows, layers),
    )
    # The penalty is divided by the rows, and must still show in a probe that was given more.
    arguments["reg"] *= rows / probe.rows
    case = replace(make_case(function, arguments, label, layers), aspect=_aspect(probe))
    if probe.stress:
        return replace(case, stress=probe.stress.__name__.replace("_", " "))
    if not probe.changed:
        continued = probe.continued and function != "predict"
        return replace(case, next_call=partial(_continued, case)) if continued else case
    other = _draw(rng, None, steps, dtype, rows, layers)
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
    stress: s.Stress | None,
    steps: int,
    dtype: str,
    rows: int,
    layers: Layers,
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
    }
    if stress:
        stress(arguments, rng)
    return {
        name: map_arrays(lambda array: array.astype(dtype), value)
        for name, value in arguments.items()
    }
