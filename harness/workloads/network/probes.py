"""From the probes to cases, with fresh data on each run."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain, pairwise, product

import numpy as np

from harness.spec import Arguments, Case, Traits
from harness.trees import Tree, map_arrays
from harness.workloads import sizes
from harness.workloads.network import data
from harness.workloads.network import stresses as s
from harness.workloads.network.functions import FUNCTIONS, traits
from harness.workloads.network.model import RANGES, Model
from harness.workloads.network.probe_list import Layers, Probe, calls_of, choose_probes
from harness.workloads.network.problems import Recipe, make_case, shape_label, step_flops

_MOST_FLOPS_AS_ALTERNATIVE = 1e9
# Among so many rows, a second draw would show nothing new.
_ROWS_TO_SHARE = 4000
_WIDTHS = (2, 4, 8, 16, 32, 64, 128)


def probe_cases(rng: np.random.Generator, dtype: str, timed: Recipe) -> Iterator[Case]:
    """Every probe for each function, with the settings of the `timed` problem."""
    for probe in choose_probes(rng, dtype, timed):
        layers = (probe.layers[0], 1) if timed.logistic else probe.layers
        one_step: Case | None = None
        for function, steps in calls_of(probe, timed.model):
            seed = int(rng.integers(2**63))
            build = partial(_case, probe, function, steps, dtype, timed, seed)
            others = partial(_alternatives, build, dtype, probe, layers, timed, steps)
            if one_step and steps == 1 and probe.rows >= _ROWS_TO_SHARE:
                case = _on_the_same_data(one_step, function, layers)
            else:
                case = build(probe.rows, layers)
            one_step = case if function == "train_step" else one_step
            yield replace(case, alternatives=others)


def _on_the_same_data(train_step: Case, function: str, layers: Layers) -> Case:
    """One step of `train` has the same answer too."""
    case = make_case(function, train_step.arguments | {"steps": 1}, train_step.label, layers)
    memo = train_step.memo if function == "train" else {}
    return replace(case, unusual=train_step.unusual, purpose=train_step.purpose, memo=memo)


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


def _purpose(probe: Probe) -> str:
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
    settings = _model(probe, steps, rows, timed).non_default_settings(timed.logistic)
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
    case = replace(make_case(function, arguments, label, layers, looped), purpose=_purpose(probe))
    if probe.stress:
        return replace(case, unusual=probe.stress.__name__.replace("_", " "))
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
