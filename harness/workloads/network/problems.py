"""From the user's settings to a problem to time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise

import numpy as np

from harness.errors import UsageError, unknown
from harness.prose import counted
from harness.spec import Arguments, Case, Problem
from harness.trees import Floats
from harness.workloads.network import data
from harness.workloads.network.dataset import Dataset
from harness.workloads.network.functions import FUNCTIONS
from harness.workloads.network.model import DEFAULT, Model, model_of
from harness.workloads.network.settings import NetworkSettings

_ADAM_LR = 0.001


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
    digest: str = ""
    """Of the user's own data, which its name does not identify."""
    numeric: bool = False
    """Whether the source gives each row a number to predict, in place of a class."""
    model: Model = DEFAULT
    logistic: bool = False


def step_flops(function: str, rows: int, layers: Sequence[int]) -> float:
    """Operations in the matrix products. The first layer passes no error back."""
    weights = [inputs * outputs for inputs, outputs in pairwise(layers)]
    products = sum(weights) if function == "predict" else 3 * sum(weights) - weights[0]
    return 2.0 * rows * products


def shape_label(rows: int, layers: Sequence[int]) -> str:
    return f"{counted(rows, 'row')}, layers {'-'.join(map(str, layers))}"


def make_case(
    function: str, arguments: Arguments, label: str, layers: Sequence[int], more: Sequence[str] = ()
) -> Case:
    """A case of `function`, from the arguments of `train`. `more` are those of a `Loop`."""
    names = *FUNCTIONS[function].parameters, *FUNCTIONS[function].settings, *more
    wanted = {name: arguments[name] for name in names if name in arguments}
    rows = min(len(wanted["X"]), wanted.get("batch", math.inf))
    flops = step_flops(function, rows, layers)
    return Case(function, wanted, label, flops, smooth=model_of(wanted).smooth)


def choose_model(settings: NetworkSettings, logistic: bool) -> Model:
    given = {name: getattr(settings, name) for name in Model._fields}
    if logistic:
        own = {"activation": None, "output": "sigmoid", "loss": "cross-entropy"}
        for name, value in own.items():
            if given[name] not in (None, value):
                raise UsageError(
                    f"logistic has no hidden layer, a sigmoid and the cross-entropy, so --{name} "
                    f"{given[name]} needs --workload mlp."
                )
        given |= own
    return model_of(given)


def resolve(recipes: Sequence[Recipe], settings: NetworkSettings) -> Recipe:
    """The named recipe, or the first, with the settings applied."""
    by_name = {recipe.name: recipe for recipe in recipes}
    if settings.problem is not None and settings.problem not in by_name:
        raise unknown("problem", settings.problem, by_name)
    recipe = by_name[settings.problem or recipes[0].name]
    logistic = recipe.layers[-1] == 1
    model = choose_model(settings, logistic)
    if settings.data:
        if settings.problem:
            raise UsageError("--data and --problem both choose the data; give only one.")
        recipe = _own_data(settings.data, logistic)
    recipe = replace(recipe, model=model, logistic=logistic)

    layers = _layers(recipe, settings)
    ends = recipe.layers[0], recipe.layers[-1]
    one_for_two_classes = (layers[0], layers[-1], ends[1]) == (ends[0], 1, 2)
    if (layers[0], layers[-1]) != ends and not one_for_two_classes:
        if settings.problem or settings.data:
            raise UsageError(
                f"The layers must start with {ends[0]} and end with {ends[1]} to fit "
                f"{recipe.name}, not {','.join(map(str, layers))}."
            )
        recipe = replace(recipe, name="generated", source=None, fixed=False)
    if recipe.fixed and (settings.rows or 0) > recipe.rows:
        raise UsageError(f"{recipe.name} has only {recipe.rows:,} rows, not {settings.rows:,}.")
    return replace(
        recipe,
        layers=layers,
        scaled=recipe.scaled or layers != recipe.layers,
        rows=settings.rows or recipe.rows,
        steps=settings.steps or recipe.steps,
        lr=float(settings.lr or (_ADAM_LR if model.optimizer == "adam" else recipe.lr)),
        reg=float(recipe.reg if settings.reg is None else settings.reg),
    )


def make_problems(recipe: Recipe, dtype: str) -> dict[str, Problem]:
    """One for each function, all on the same arrays."""
    rows, layers = recipe.rows, recipe.layers
    chosen = recipe.model.non_default_settings(recipe.logistic)
    label = ", ".join([shape_label(rows, layers), *_described(chosen)])
    batch = min(rows, recipe.model.batch or rows)

    @cache
    def arguments() -> Arguments:
        features, classes = (
            recipe.source(rows) if recipe.source else data.generated(rows, layers[0], layers[-1])
        )
        Y = classes[:, None] if recipe.numeric else data.targets(classes, layers[-1], dtype)
        return {
            "params": data.initial_params(layers, dtype, recipe.scaled),
            "X": np.ascontiguousarray(features, dtype),
            "Y": np.ascontiguousarray(Y, dtype),
            "lr": recipe.lr,
            "reg": recipe.reg,
            "steps": recipe.steps,
        } | chosen

    def build(function: str) -> Case:
        given = arguments()
        if function == "train_step" and batch < rows:
            given = given | {"X": given["X"][:batch], "Y": given["Y"][:batch]}
        return make_case(function, given, f"{recipe.name}, {label}", layers)

    weights = step_flops("predict", 1, layers) / 2
    values = rows * (2 * layers[0] + 3 * sum(layers[1:]) + 3 * layers[-1]) + 40 * weights
    if recipe.model.optimizer != "sgd":
        values += 200 * weights  # The noisy runs' moments.
    settings = {"rows": rows, "layers": list(layers), "dtype": dtype, "steps": recipe.steps}
    settings |= {"lr": recipe.lr, "reg": recipe.reg} | chosen
    if recipe.digest:
        settings["data"] = recipe.digest
    return {
        function: Problem(
            recipe.name,
            function,
            f"{label}, {dtype}",
            settings,
            partial(build, function),
            memory=int(values * np.dtype(dtype).itemsize),
            reference_seconds=_reference_seconds(batch, layers, recipe.model),
            steps_for_all_data=math.ceil(rows / batch),
        )
        for function in FUNCTIONS
    }


def _described(chosen: Arguments) -> list[str]:
    forms = {"output": "{} output", "loss": "{} loss", "batch": "batches of {:,}"}
    return [forms.get(name, "{}").format(value) for name, value in chosen.items()]


def _reference_seconds(rows: int, layers: Sequence[int], model: Model) -> float:
    """A rough cost of one step of the reference with its noisy runs."""
    seconds = step_flops("train", rows, layers) / 6e9 + rows * sum(layers[1:]) * 4e-8
    seconds += rows * layers[0] * 4e-9 + 1e-4 * len(layers)
    if model.batch or model.optimizer != "sgd":
        seconds += step_flops("predict", 1, layers) * (1e-7 if model.optimizer == "adam" else 3e-8)
    return seconds if model.smooth else 2 * seconds


def _layers(recipe: Recipe, settings: NetworkSettings) -> tuple[int, ...]:
    layers = tuple(map(int, settings.layers or recipe.layers))
    if recipe.logistic and (len(layers) != 2 or layers[-1] != 1):
        raise UsageError("logistic has one layer and one output, as in --layers 30,1.")
    if recipe.model.output == "softmax" and layers[-1] == 1:
        raise UsageError(
            "A softmax needs at least 2 classes; for one output use --workload logistic, "
            "or --output sigmoid, tanh or linear."
        )
    if settings.width is None:
        return layers
    if len(layers) == 2:
        return settings.width, layers[-1]
    return layers[0], *[settings.width] * (len(layers) - 2), layers[-1]


def _own_data(dataset: Dataset, logistic: bool) -> Recipe:
    (rows, inputs), classes = dataset.features.shape, len(dataset.classes)
    if logistic and classes != 2:
        raise UsageError(f"logistic takes 2 classes, and {dataset.name} has {classes}.")

    def first_rows(count: int) -> tuple[Floats, Floats]:
        return dataset.features[:count], dataset.labels[:count]

    layers = (inputs, 1) if logistic else (inputs, 16, classes or 1)
    recipe = Recipe(dataset.name, rows, layers, 0.1, 2000, first_rows, fixed=True)
    return replace(recipe, digest=dataset.digest, numeric=not classes)
