"""Wrong and honest plugins for the training settings."""

from tests.faulty.edits import END, Variant, after_count, before_step
from tests.faulty.honest import QUIET, SEQUENTIAL_SUMS, SIGMOID, TANH

RELU = {"activation": "relu"}
ADAM = {"optimizer": "adam"}
MOMENTUM = {"optimizer": "momentum"}
ASSIGNMENT = RELU | MOMENTUM | {"batch": 32}
USUAL = RELU | ADAM | {"batch": 32}
SQUARED = {"activation": "sigmoid", "output": "sigmoid", "loss": "squared"}
REGRESSION = RELU | {"output": "linear"}

U_HAT, V_HAT = "(u / (1 - 0.9**t))", "v / (1 - 0.999**t)"
ADAMS_STEP = f"lr * {U_HAT} / (np.sqrt({V_HAT}) + 1e-8)"
BATCH = "X[start : start + batch], Y[start : start + batch]"
BATCHES = "-(-len(X) // batch)"
DECOUPLED = {" + reg / m * W": "", "(new_W, ": "(new_W - lr * reg / m * W, "}
ONLY_TRAIN_STEP = {END: "del train"}


def variant(name, settings, edits, cause=None, workload="mlp"):
    return Variant(name, edits, cause, workload, settings)


def before_train(line):
    return {"    settings = activation": f"    {line}\n    settings = activation"}


def built_in(**values):
    """It names none of these settings, and has no `train`."""
    given = ", ".join(f"{name}={value!r}" for name, value in values.items())
    named = [name for name in ("activation", "output", "loss", "optimizer") if name not in values]
    functions = {
        "train_step": (["params", "X", "Y", "lr", "reg", *named, "state"], given),
        "predict": (
            ["params", "X", *(name for name in named if name in ("activation", "output"))],
            ", ".join(f"{n}={values[n]!r}" for n in ("activation", "output") if n in values),
        ),
    }
    lines = ["del train"]
    for name, (parameters, fixed) in functions.items():
        passed = ", ".join(f"{parameter}={parameter}" for parameter in parameters)
        lines += [
            f"any_{name} = {name}",
            f"def {name}({', '.join(parameters)}):\n    return any_{name}({passed}, {fixed})",
        ]
    return {END: "\n".join(lines)}


WRONG_SETTINGS = [
    variant("dead_units_pass", ASSIGNMENT, {"a > 0": "a >= 0"}, "slope is 1 at dead units"),
    variant("dead_units_with_adam", USUAL, {"a > 0": "a >= 0"}, "slope is 1 at dead units"),
    variant("slope_1_at_0", ASSIGNMENT, {"a > 0": "z >= 0"}, "slope at exactly 0 is 1"),
    variant("momentum_updated_weights", ASSIGNMENT, {"@ W.T": "@ stepped[-1][0].T"}, "updated"),
    variant("adam_updated_weights", USUAL, {"@ W.T": "@ stepped[-1][0].T"}, "already updated"),
    variant("relu_slope_is_a", REGRESSION, {"a > 0": "a"}, "taken as a, not"),
    variant(
        "leaky",
        REGRESSION,
        {
            "np.maximum(z, 0)": "np.maximum(z, z / 100)",
            "a > 0": "(a > 0) + (a <= 0) / a.dtype.type(100)",
        },
        "leaky",
    ),
    variant("whole_square", REGRESSION, {"- Y) / m": "- Y) * 2 / m"}, "not half"),
    variant("mean_square", REGRESSION, {"- Y) / m": "- Y) * 2 / Y.size"}, "mean squared"),
    variant(
        "sigmoid_twice",
        SQUARED,
        {"slope(activation, inputs[layer - 1], a)": "slope(activation, 0, apply(activation, a))"},
        r"taken as sigmoid\(a\)",
    ),
    variant(
        "no_output_slope",
        SQUARED,
        {'loss == "squared"': "False"},
        "right network with the cross-entropy loss: pass --loss cross-entropy",
    ),
    variant("averaged", ASSIGNMENT, {"0.9 * u + g": "0.9 * u + 0.1 * g"}, "is an average"),
    variant("nesterov", ASSIGNMENT, {"p - lr * u": "p - lr * (g + 0.9 * u)"}, "Nesterov"),
    variant("momentum_0_99", ASSIGNMENT, {"0.9 * u + g": "0.99 * u + g"}, "keeps 0.99"),
    variant("momentum_lost", ASSIGNMENT, {"state.get(key, (0, 0))": "0, 0"}, "reset at every step"),
    variant("momentum_decoupled", ASSIGNMENT, DECOUPLED, "decoupled"),
    variant("momentum_no_penalty", ASSIGNMENT, {" + reg / m * W": ""}, "lacks the penalty"),
    variant("uncorrected", USUAL, {U_HAT: "u", V_HAT: "v"}, "Adam has no bias correction"),
    variant("v_uncorrected", USUAL, {V_HAT: "v"}, "v has no bias correction"),
    variant("count_stuck", USUAL, {'t = state["t"]': "t = 1"}, "stays at 1"),
    variant("count_ahead", USUAL, {'t = state["t"]': 't = state["t"] + 1'}, "starts at 2"),
    variant("epsilon_inside", USUAL, {") + 1e-8)": " + 1e-8))"}, "inside the root"),
    variant("epsilon_of_keras", USUAL, {"1e-8": "1e-7"}, "ε is 1e-7"),
    variant("adamw", USUAL, DECOUPLED, "decoupled"),
    variant("adam_no_penalty", USUAL, {" + reg / m * W": ""}, "lacks the penalty"),
    variant("adam_summed", ADAM, after_count("m = 1"), "summed, not averaged"),
    variant("adam_reset", ADAM, before_step("state = {}"), "state is reset at every step"),
    variant("moments_lost", USUAL, {"state.get(key, (0, 0))": "0, 0"}, "moments are reset"),
    variant(
        "beta_0_99",
        USUAL,
        {"0.999 * v + 0.001": "0.99 * v + 0.01", "0.999**t": "0.99**t"},
        "rates are 0.9 and 0.99$",
    ),
    variant(
        "state_of_each_call",
        USUAL,
        before_train("state = {}"),
        "reset at every call",
    ),
    variant(
        "global_moments",
        ASSIGNMENT,
        before_step("state = kept.setdefault(str([(W.shape, W.dtype) for W, _ in params]), {})")
        | {END: "kept = {}\ndel train"},
        "state",
    ),
    variant(
        "one_run_at_a_time",
        ASSIGNMENT,
        before_step("if not state:", "    kept.clear()", "state['begun'], state = True, kept")
        | {END: "kept = {}\ndel train"},
        "two runs share",
    ),
    variant(
        "short_dropped", ASSIGNMENT, {BATCHES: "(len(X) // batch)"}, "short last batch is drop"
    ),
    variant(
        "short_dropped_adam", USUAL, {BATCHES: "(len(X) // batch)"}, "short last batch is drop"
    ),
    variant(
        "short_misweighted",
        ASSIGNMENT,
        after_count("m = state.get('batch', m)") | before_train("state['batch'] = batch"),
        "divided by the full batch's rows",
    ),
    variant(
        "short_misweighted_adam",
        USUAL,
        after_count("m = state.setdefault('m', m)"),
        "divided by the full batch's rows",
    ),
    variant(
        "last_batch_overlaps",
        ASSIGNMENT,
        {"        x, y =": "        start = min(start, len(X) - batch)\n        x, y ="},
        "filled up with the rows before",
    ),
    variant(
        "place_forgotten",
        ASSIGNMENT,
        {'start = state.get("t", 0)': "start = _"},
        "starts again at the first row",
    ),
    variant("batch_ignored", ASSIGNMENT, {BATCH: "X, Y"}, "takes all the rows"),
    variant(
        "penalty_by_all_rows",
        ASSIGNMENT,
        {"y, lr, reg,": "y, lr, reg * len(x) / len(X),"},
        "penalty is divided by all the rows",
    ),
    variant(
        "steps_are_epochs",
        ASSIGNMENT,
        {"range(steps)": f"range(steps * {BATCHES})"},
        "whole rounds",
    ),
    variant(
        "logistic_uncorrected",
        ADAM | {"batch": 50},
        {U_HAT: "u", V_HAT: "v"},
        "Adam has no bias correction",
        "logistic",
    ),
    variant(
        "relu_built_in",
        {},
        built_in(activation="relu"),
        "^this is a right ReLU network: pass --activation relu$",
    ),
    variant(
        "assignment_built_in",
        {},
        built_in(activation="relu", optimizer="momentum"),
        "pass --activation relu --optimizer momentum$",
    ),
    variant(
        "textbook_built_in",
        {},
        built_in(**SQUARED),
        "pass --activation sigmoid --output sigmoid --loss squared$",
    ),
    variant("adam_built_in", {}, built_in(**ADAM), "with Adam: pass --optimizer adam$"),
    variant(
        "defaults_built_in",
        REGRESSION,
        built_in(activation="tanh", output="softmax", loss="cross-entropy"),
        "pass --activation tanh --output softmax$",
    ),
]

SCIKIT_LEARNS = "lr * (1 - 0.999**t) ** 0.5 / (1 - 0.9**t) * u / (np.sqrt(v) + 1e-8)"
IN_OWN_TYPE = {"0.9**t": "g.dtype.type(0.9) ** t", "0.999**t": "g.dtype.type(0.999) ** t"}
OTHER_ORDER = (
    before_step("X, Y = X[::-1], Y[::-1]")
    | SEQUENTIAL_SUMS
    | {"a @ W + b": "np.cumsum(a[:, :, None] * W, axis=1)[:, -1] + b"}
)
BY_IDENTITIES = {
    TANH: "1 - 2 / (np.exp(2 * z) + 1)",
    SIGMOID: "0.5 + 0.5 * np.tanh(z / 2)",
    "np.maximum(z, 0)": "(z + abs(z)) / 2",
    END: QUIET,
}
DIVIDED_LAST = {
    "- Y) / m": "- Y)",
    " + reg / m * W": " + reg * W",
    "update(W, dW,": "update(W, dW / m,",
    "update(b, db,": "update(b, db / m,",
}
REWRITES = {
    "plain": {},
    "other_order": OTHER_ORDER,
    "by_identities": BY_IDENTITIES | DIVIDED_LAST,
}
BY_OPTIMIZER = {
    "momentum": {"velocity": {"0.9 * u + g": "0.9 * u - lr * g", "p - lr * u": "p + u"}},
    "adam": {
        "scikit_learns": {ADAMS_STEP: SCIKIT_LEARNS} | OTHER_ORDER,
        "in_own_type": IN_OWN_TYPE,
        "by_lerp": {"0.9 * u + 0.1 * g": "u + 0.1 * (g - u)"} | ONLY_TRAIN_STEP,
    },
}
MODELS = {
    "assignment": ASSIGNMENT,
    "usual": USUAL,
    "adam": ADAM,
    "squared": SQUARED | MOMENTUM,
    "regression": REGRESSION,
    "bounded": {"activation": "sigmoid", "output": "tanh", "batch": 8} | ADAM,
    "multilabel": RELU | {"output": "sigmoid", "batch": 100},
}
HONEST_SETTINGS = [
    variant(f"{model}_{rewrite}", settings, edits)
    for model, settings in MODELS.items()
    for rewrite, edits in (REWRITES | BY_OPTIMIZER.get(settings.get("optimizer"), {})).items()
]
HONEST_SETTINGS.append(
    variant("logistic_adam", ADAM | {"batch": 50}, OTHER_ORDER, None, "logistic")
)
