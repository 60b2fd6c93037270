"""Plugins with one planted fault each, and the cause that a diagnosis must name."""

from tests.faulty.edits import END, END_OF_STEP, PREDICT, Variant, after_count, before_step

PENALTY = " + reg / m * W"
SLOPE = "(1 - a * a)"
UPDATE = "(W - lr * dW, b - lr * db)"
SHIFT = "z - z.max(axis=1, keepdims=True)"
SIGMOID = "np.exp(-np.logaddexp(0, -z))"
TANH = "np.tanh(z)"
LOOP = "range(steps)"
HALF = "def half(x):\n    return x.astype('f2').astype(x.dtype)"
TF32 = (
    "def tf32(x):\n"
    "    bits = x.astype('f4').view('u4')\n"
    "    return ((bits + 0x1000) & 0xFFFFE000).view('f4').astype(x.dtype)"
)
SHARED_SUM = """
import threading, time
from concurrent.futures import ThreadPoolExecutor

def shared_sum(a, delta):
    total, start = [0], threading.Barrier(4)
    # Rows are dealt afresh, so that results differ even if one thread always writes last.
    shares = np.array_split(np.random.permutation(len(a)), 4)

    def add(rows):
        mine = a[rows].T @ delta[rows]
        start.wait()
        before = total[0]
        time.sleep(0.001)
        total[0] = before + mine

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, shares))
    return total[0]
"""

MATHEMATICS = [
    Variant("bias_summed_whole", {"sum(axis=0)": "sum()"}, "over every axis"),
    Variant("zero_lr_defaulted", before_step("lr = lr or 0.01"), "only on .*zero lr"),
    Variant("no_penalty", {PENALTY: ""}, "W1 and W2 lacks the penalty term"),
    Variant(
        "no_last_penalty",
        {PENALTY: PENALTY + " * (layer < len(params) - 1)"},
        "of W2 lacks the penalty",
    ),
    Variant("penalty_doubled", {PENALTY: " + 2 * reg / m * W"}, "penalty .* doubled"),
    Variant("penalty_sign", {PENALTY: " - reg / m * W"}, "penalty .* wrong sign"),
    Variant("penalty_unaveraged", {PENALTY: " + reg * W"}, "penalty .* not divided"),
    Variant("penalty_on_biases", {"sum(axis=0)": "sum(axis=0) + reg / m * b"}, "to the biases"),
    Variant("penalty_l1", {PENALTY: " + reg / m * np.sign(W)"}, "L1"),
    Variant("reg_ignored", before_step("reg = 0.01"), "reg is ignored .* 0.01"),
    Variant("lr_ignored", before_step("lr = 0.01"), "lr is ignored .* 0.01"),
    Variant("lr_slightly_off", before_step("lr *= 1.002"), "step .* 1.002"),
    Variant("settings_swapped", before_step("lr, reg = reg, lr"), "swapped"),
    Variant("summed_gradient", {"(P - Y) / m": "P - Y"}, "summed, not averaged"),
    Variant("divided_by_m_less_1", {"(P - Y) / m": "(P - Y) / max(1, m - 1)"}, "one less"),
    Variant("mean_over_classes", {"(P - Y) / m": "(P - Y) / Y.size"}, "over the classes"),
    Variant("ascent", {"(P - Y) / m": "(Y - P) / m"}, "gradient .* wrong sign"),
    Variant("updated_weights", {"@ W.T": "@ stepped[-1][0].T"}, "already updated"),
    Variant("no_derivative", {SLOPE: "1"}, "leaves out the derivative"),
    Variant("sigmoid_derivative", {SLOPE: "a * (1 - a)"}, r"taken as a \(1 - a\)"),
    Variant("tanh_twice", {SLOPE: "(1 - np.tanh(a) ** 2)"}, r"1 - tanh\(a\)"),
    Variant("relu", {TANH: "np.maximum(z, 0)", SLOPE: "(a > 0)"}, "ReLU"),
    Variant("frozen_biases", {UPDATE: "(W - lr * dW, b)"}, "not update b1 and b2"),
    Variant("frozen_first_bias", {"lr * db": "lr * db * bool(layer)"}, "not update b1$"),
    Variant("unused_biases", {"a @ W + b": "a @ W"}, "leaves out the biases"),
    Variant("nothing_done", {END_OF_STEP: "    return params\n"}, "not update W1, b1, W2 and b2"),
    Variant("clipped_gradient", {"lr * dW": "lr * np.clip(dW, -100, 100)"}, "clipped"),
    Variant("smoothed_labels", before_step("Y = 0.999 * Y + 0.001 / Y.shape[1]"), "smoothed"),
    Variant(
        "rate_decay",
        {"= train_step(params, X, Y, lr,": "= train_step(params, X, Y, lr * 0.999**_,"},
        "steps up to 1",
    ),
    Variant("no_penalty_logistic", {PENALTY: ""}, "W1 lacks the penalty", "logistic"),
    Variant("squared_loss", {"(P - Y) / m": "(P - Y) * P * (1 - P) / m"}, "squared", "logistic"),
    Variant("softmax_of_one", {SIGMOID: "np.exp(z - z)"}, "use a sigmoid", "logistic"),
    Variant("sigmoid_sign", {SIGMOID: "np.exp(-np.logaddexp(0, z))"}, "wrong sign", "logistic"),
    Variant("log2", {"np.log(v)": "np.log2(v)"}, "base 2", "vector"),
    Variant("c_ignored", {"np.maximum(v, c)": "np.maximum(v, 0.5)"}, "c is ignored: 0.5", "vector"),
]

SHAPE = [
    Variant(
        "tail_of_8", after_count("X, Y = X[: m // 8 * 8], Y[: m // 8 * 8]"), "last .* multiple of 8"
    ),
    Variant(
        "tail_of_256",
        after_count("n = m // 256 * 256 or m", "X, Y = X[:n], Y[:n]"),
        "last 7 rows are ignored .of 263",
    ),
    Variant("last_row", after_count("X, Y = X[:-1], Y[:-1]"), "the last row is ignored"),
    Variant("first_row", after_count("X, Y = X[1:], Y[1:]"), "the first row is ignored"),
    Variant("rows_capped", before_step("X, Y = X[:1024], Y[:1024]"), "first 1,024"),
    Variant(
        "last_row_when_large",
        after_count("n = m - (m > 100_000)", "X, Y = X[:n], Y[:n]"),
        "the last row is|rows up to",
    ),
    Variant("padded_divisor", {"(P - Y) / m": "(P - Y) / (-(-m // 16) * 16)"}, "padded .* 16"),
    Variant(
        "units_past_64", {TANH: TANH + " * (np.arange(z.shape[1]) < 64)"}, "units past the first 64"
    ),
    Variant(
        "units_past_512",
        {TANH: TANH + " * (np.arange(z.shape[1]) < 512)"},
        "units past the first 512",
    ),
    Variant("inputs_past_32", {"a @ W + b": "a[:, :32] @ W[:32] + b"}, "inputs past the first 32"),
    Variant("two_classes_assumed", {"powers.sum(axis=1,": "powers[:, :2].sum(axis=1,"}, "classes"),
    Variant(
        "one_hidden_assumed",
        {"if layer:": "if layer:\n            delta = delta * (layer == len(params) - 1)"},
        "lacks the gradient|hidden layers",
    ),
    Variant(
        "square_untransposed",
        {"@ W.T": "@ (W if W.shape[0] == W.shape[1] else W.T)"},
        "not transposed",
    ),
    Variant(
        "predict_tail",
        {PREDICT: "    P = forward(params, X)[1]\n    P[len(X) // 4 * 4 :] = 0\n    return P\n"},
        "last .* multiple of 4",
    ),
    Variant(
        "tail_logistic",
        after_count("X, Y = X[: m // 8 * 8], Y[: m // 8 * 8]"),
        "last .* multiple of 8",
        "logistic",
    ),
    Variant(
        "dot_tail",
        {"a @ b": "a[: len(a) // 4 * 4] @ b[: len(a) // 4 * 4]"},
        "last .* multiple of 4",
        "vector",
    ),
    Variant(
        "dot_last_when_long",
        {"a @ b": "a @ b if len(a) < 1e5 else a[:-1] @ b[:-1]"},
        "lengths up to",
        "vector",
    ),
    Variant(
        "exp_tail",
        {"np.exp(v)": "np.exp(v) * (np.arange(len(v)) < len(v) // 16 * 16)"},
        r"last .* multiple of 16|last 5 elements are ignored \(of 37\)",
        "vector",
    ),
]

NUMERICS = [
    Variant(
        "shifted_by_mean", {SHIFT: "z - z.mean(axis=1, keepdims=True)"}, "overflows on large logits"
    ),
    Variant(
        "maximum_of_32",
        {SHIFT: "z - z[:, :32].max(axis=1, keepdims=True)"},
        "overflows on large logits",
    ),
    Variant("softmax_unshifted", {SHIFT: "z"}, "overflows on large logits"),
    Variant("batch_maximum", {SHIFT: "z - z.max()"}, "overflows on large logits"),
    Variant(
        "tanh_overflows", {TANH: "(np.exp(2 * z) - 1) / (np.exp(2 * z) + 1)"}, "tanh overflows"
    ),
    Variant("logits_clipped", {SHIFT: "np.clip(z, -80, 80)"}, "logits are clipped"),
    Variant("tanh_clipped", {TANH: "np.tanh(np.clip(z, -4, 4))"}, "only on|approximate tanh"),
    Variant("rough_tanh", {TANH: "np.round(np.tanh(z), 4)"}, "approximate tanh"),
    Variant(
        "padded_denominator",
        {"/ powers.sum(axis=1, keepdims=True)": "/ (powers.sum(axis=1, keepdims=True) + 1e-4)"},
        "0.0001 is added",
    ),
    Variant(
        "float16_inside",
        {"a @ W + b": "half(a) @ half(W) + b", END: HALF},
        "float16 precision only",
    ),
    Variant(
        "tf32_inside", {"a @ W + b": "tf32(a) @ tf32(W) + b", END: TF32}, "float16 precision only"
    ),
    Variant(
        "float64_in_float32",
        {"a @ W + b": "(a.astype('f4') @ W.astype('f4')) + b"},
        "float32 precision only",
    ),
    Variant(
        "tiny_values_zeroed",
        {"lr * dW": "lr * dW * (abs(dW) > 1e-9)"},
        "only on .*tiny",
    ),
    Variant(
        "sigmoid_overflows",
        {SIGMOID: "np.exp(z) / (1 + np.exp(z))"},
        "overflows on large logits",
        "logistic",
    ),
    Variant(
        "exp_in_float32",
        {"np.exp(v)": "np.exp(v.astype('f4')).astype(v.dtype)"},
        "float32 precision only",
        "vector",
    ),
    Variant(
        "dot_in_float16",
        {"a @ b": "half(a) @ half(b)", END: HALF},
        "float16 precision only",
        "vector",
    ),
    Variant(
        "exp_clamped", {"np.exp(v)": "np.exp(np.clip(v, -87, 88))"}, "only on .*special", "vector"
    ),
    Variant("log_of_magnitude", {"np.log(v)": "np.log(np.abs(v))"}, "only on .*special", "vector"),
    Variant(
        "maximum_drops_nan", {"np.maximum(v, c)": "np.fmax(v, c)"}, "only on .*special", "vector"
    ),
    Variant("padded_reciprocal", {"1 / v": "1 / (v + 1e-30)"}, "only on", "vector"),
]

COUNTER = "import itertools\ncalls = itertools.count()"
REMEMBER = "last = {}"
STATE = [
    Variant(
        "momentum",
        before_step("lr *= 1 + 0.9 * (params[0][0] is last.get('W'))")
        | {END_OF_STEP: "    last['W'] = stepped[-1][0]\n" + END_OF_STEP, END: REMEMBER},
        "state",
    ),
    Variant(
        "predicts_from_last_step",
        {
            "    delta = (P": "    last['X'], last['P'] = X, P\n    delta = (P",
            PREDICT: "    if last.get('X') is X:\n        return last.pop('P')\n" + PREDICT,
            END: REMEMBER,
        },
        "reuses params",
    ),
    Variant(
        "Y_cached_by_X",
        before_step("Y = last.setdefault(X.tobytes(), Y.copy())") | {END: REMEMBER},
        "reuses Y",
    ),
    Variant(
        "momentum_by_value",
        before_step("lr *= 1 + 0.9 * np.array_equal(params[0][0], last.get('W'))")
        | {END_OF_STEP: "    last['W'] = stepped[-1][0].copy()\n" + END_OF_STEP, END: REMEMBER},
        "state",
    ),
    Variant("abs_returns_v", {"np.abs(v)": "v if (v > 0).all() else np.abs(v)"}, None, "vector"),
    Variant(
        "steps_capped_late", {LOOP: "range(min(steps, 10_000))"}, "20,500 steps.* about 10,000"
    ),
    Variant("overwrites_X", {END_OF_STEP: "    X *= 0\n" + END_OF_STEP}),
    Variant("overwrites_Y", {"(P - Y) / m": "np.subtract(P, Y, out=Y) / m"}),
    Variant(
        "predict_spoils_params",
        {PREDICT: "    P = forward(params, X)[1]\n    params[0][1][0] += 1\n    return P\n"},
    ),
    Variant(
        "cached_by_shape",
        before_step("X = seen.setdefault((X.shape, X.dtype), X.copy())") | {END: "seen = {}"},
        "reuses X",
    ),
    Variant(
        "cached_by_id",
        before_step("X = seen.setdefault(id(X), (X, X.copy()))[1]") | {END: "seen = {}"},
        "reuses X",
    ),
    Variant("wrong_after_10", before_step("lr *= next(calls) < 10") | {END: COUNTER}, "state"),
    Variant("wrong_after_3000", before_step("lr *= next(calls) < 3000") | {END: COUNTER}, "state"),
    Variant(
        "race_when_large",
        {"dW = a.T @ delta": "dW = a.T @ (delta * (m < 2000 or np.random.rand(m, 1) > 0.05))"},
        "race",
    ),
    Variant(
        "threads_lose_updates",
        {"a.T @ delta": "(shared_sum(a, delta) if m > 2000 else a.T @ delta)", END: SHARED_SUM},
        "race|only on",
    ),
    Variant(
        "shared_buffer",
        {
            PREDICT: (
                "    P = forward(params, X)[1]\n"
                "    out = outs.setdefault((P.shape, P.dtype), P)\n"
                "    out[...] = P\n"
                "    return out\n"
            ),
            END: "outs = {}",
        },
    ),
    Variant(
        "remembers_results",
        {
            END: (
                "import pickle\n"
                "slow, memo = train, {}\n"
                "\n"
                "def train(params, X, Y, lr, reg, steps):\n"
                "    key = hash(pickle.dumps((params, X, Y, lr, reg, steps)))\n"
                "    if key not in memo:\n"
                "        memo[key] = slow(params, X, Y, lr, reg, steps)\n"
                "    return memo[key]"
            )
        },
    ),
    Variant("one_step_short", {LOOP: "range(steps - 1)"}, "for 1 step, train takes 0"),
    Variant("at_least_one_step", {LOOP: "range(max(1, steps))"}, "for 0 steps, train takes 1"),
    Variant(
        "steps_capped", {LOOP: "range(min(steps, 1000))"}, "(2,100|20,500) steps.* about 1,[01]00"
    ),
    Variant("square_in_place", {"v * v": "np.multiply(v, v, out=v)"}, None, "vector"),
]

FORM = [
    Variant("returns_none", {END_OF_STEP: ""}),
    Variant("returns_text", {END_OF_STEP: "    return 'done'\n"}),
    Variant("ragged_lists", {PREDICT: "    return [[0.5, 0.5], [1.0]]\n"}),
    Variant("missing_layer", {END_OF_STEP: "    return stepped[:0:-1]\n"}),
    Variant("layers_reversed", {END_OF_STEP: "    return stepped\n"}),
    Variant("reshaped_bias", {"b - lr * db": "(b - lr * db)[None]"}),
    Variant("float64_returned", {"W - lr * dW": "W - np.float64(lr) * dW"}),
    Variant("labels_returned", {PREDICT: "    return forward(params, X)[1].argmax(axis=1)\n"}),
    Variant(
        "one_hot_returned",
        {
            PREDICT: (
                "    P = forward(params, X)[1]\n"
                "    return (P == P.max(1, keepdims=True)).astype(P.dtype)\n"
            )
        },
        "labels are used",
    ),
    Variant(
        "predict_skips_bias",
        {PREDICT: "    return forward([*params[:-1], (params[-1][0], 0)], X)[1]\n"},
        "output layer's bias",
    ),
    Variant(
        "uninitialised",
        {PREDICT: "    return np.empty((len(X), len(params[-1][1])), X.dtype)\n"},
        "uninitialised|state",
    ),
    Variant(
        "flat_probabilities",
        {PREDICT: "    return forward(params, X)[1][:, 0]\n"},
        None,
        "logistic",
    ),
    Variant("dot_in_float64", {"a @ b": "a.astype('f8') @ b"}, None, "vector"),
]

DIAGNOSABLE = MATHEMATICS + SHAPE + NUMERICS
WRONG = DIAGNOSABLE + STATE + FORM
NEED_FLOAT64 = {"float64_in_float32", "exp_in_float32"}
