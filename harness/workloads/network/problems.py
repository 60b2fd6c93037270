"""From the user's options to a problem to time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from harness.errors import UsageError, unknown
from harness.options import Dataset, Options
from harness.spec import Arguments, Case, Problem
from harness.trees import Floats
from harness.workloads.network import data
from harness.workloads.network.functions import FUNCTIONS


@dataclass(frozen=True)
class Recipe:
    name: str
    rows: int
    layers: tuple[int, ...]
    lr: float
    steps: int
    source: Callable[[int], tuple[Floats, Floats]] | None = None
    """Gives so many rows and their classes. Without one, the data is generated."""
    fixed: bool = False
    """Whether the source has no more than `rows` rows."""
    scaled: bool = True
    reg: float = 0.01


def step_flops(function: str, rows: int, layers: Sequence[int]) -> float:
    """Operations in the matrix products. The first layer passes no error back."""
    weights = [inputs * outputs for inputs, outputs in pairwise(layers)]
    products = sum(weights) if function == "predict" else 3 * sum(weights) - weights[0]
    return 2.0 * rows * products


def shape_label(rows: int, layers: Sequence[int]) -> str:
    return f"{rows:,} row{'s' * (rows != 1)}, layers {'-'.join(map(str, layers))}"


def make_case(function: str, arguments: Arguments, label: str, layers: Sequence[int]) -> Case:
    """A case of `function`, from the arguments of `train`."""
    wanted = {name: arguments[name] for name in FUNCTIONS[function].parameters}
    return Case(function, wanted, label, step_flops(function, len(arguments["X"]), layers))


def resolve(recipes: Sequence[Recipe], options: Options) -> Recipe:
    """The named recipe, or the first, with the options applied."""
    by_name = {recipe.name: recipe for recipe in recipes}
    if options.problem is not None and options.problem not in by_name:
        raise unknown(f"{options.workload} problem", options.problem, by_name)
    recipe = by_name[options.problem or recipes[0].name]
    if options.data:
        if options.problem:
            raise UsageError("--data and --problem both choose the data; give only one.")
        recipe = _own_data(options.data, logistic=recipe.layers[-1] == 1)

    layers = _layers(recipe, options)
    ends = recipe.layers[0], recipe.layers[-1]
    if (layers[0], layers[-1]) != ends:
        if options.problem or options.data:
            raise UsageError(
                f"The layers must start with {ends[0]} and end with {ends[1]} to fit "
                f"{recipe.name}, not {','.join(map(str, layers))}."
            )
        recipe = replace(recipe, name="generated", source=None, fixed=False)
    if recipe.fixed and (options.rows or 0) > recipe.rows:
        raise UsageError(f"{recipe.name} has only {recipe.rows:,} rows, not {options.rows:,}.")
    return replace(
        recipe,
        layers=layers,
        scaled=recipe.scaled or layers != recipe.layers,
        rows=options.rows or recipe.rows,
        steps=options.steps or recipe.steps,
        lr=float(options.lr or recipe.lr),
        reg=float(recipe.reg if options.reg is None else options.reg),
    )


def make_problem(recipe: Recipe, function: str, dtype: str) -> Problem:
    if function not in FUNCTIONS:
        raise unknown("function", function, FUNCTIONS)
    rows, layers = recipe.rows, recipe.layers
    label = shape_label(rows, layers)

    def build() -> Case:
        features, classes = (
            recipe.source(rows) if recipe.source else data.generated(rows, layers[0], layers[-1])
        )
        arguments = {
            "params": data.initial_params(layers, dtype, recipe.scaled),
            "X": np.ascontiguousarray(features, dtype),
            "Y": data.targets(classes, layers[-1], dtype),
            "lr": recipe.lr,
            "reg": recipe.reg,
            "steps": recipe.steps,
        }
        return make_case(function, arguments, f"{recipe.name}, {label}", layers)

    weights = step_flops("predict", 1, layers) / 2
    values = rows * (2 * layers[0] + 3 * sum(layers[1:]) + 3 * layers[-1]) + 40 * weights
    # A rough cost of one step of the reference with its noisy runs.
    seconds = step_flops("train", rows, layers) / 6e9 + rows * sum(layers[1:]) * 4e-8
    seconds += rows * layers[0] * 4e-9 + 1e-4 * len(layers)
    settings = {"rows": rows, "layers": list(layers), "dtype": dtype, "steps": recipe.steps}
    return Problem(
        recipe.name,
        function,
        f"{label}, {dtype}",
        settings | {"lr": recipe.lr, "reg": recipe.reg},
        build,
        memory=int(values * np.dtype(dtype).itemsize),
        reference_seconds=seconds,
    )


def _layers(recipe: Recipe, options: Options) -> tuple[int, ...]:
    layers = tuple(map(int, options.layers or recipe.layers))
    if recipe.layers[-1] == 1 and (len(layers) != 2 or layers[-1] != 1):
        raise UsageError("logistic has one layer and one output, as in --layers 30,1.")
    if recipe.layers[-1] > 1 and layers[-1] == 1:
        raise UsageError("mlp needs at least 2 classes; for one output use --workload logistic.")
    if options.width is None:
        return layers
    if len(layers) == 2:
        return options.width, layers[-1]
    return layers[0], *[options.width] * (len(layers) - 2), layers[-1]


def _own_data(dataset: Dataset, logistic: bool) -> Recipe:
    (rows, inputs), classes = dataset.features.shape, len(dataset.classes)
    if logistic and classes != 2:
        raise UsageError(f"logistic takes 2 classes, and {dataset.name} has {classes}.")

    def first_rows(count: int) -> tuple[Floats, Floats]:
        return dataset.features[:count], dataset.labels[:count]

    layers = (inputs, 1) if logistic else (inputs, 16, classes)
    return Recipe(dataset.name, rows, layers, 0.1, 2000, first_rows, fixed=True)
