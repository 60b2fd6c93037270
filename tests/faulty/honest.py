"""Rewrites that change the rounding and nothing else. None may be accused."""

from tests.faulty.edits import END, Variant, before_step

TANH = "np.tanh(z)"
SOFTMAX = "powers / powers.sum(axis=1, keepdims=True)"
SIGMOID = "np.exp(-np.logaddexp(0, -z))"
QUIET = "np.seterr(all='ignore')"

SEQUENTIAL_SUMS = {
    "a.T @ delta": "np.cumsum(a[:, :, None] * delta[:, None], axis=0)[-1]",
    "delta.sum(axis=0)": "np.cumsum(delta, axis=0)[-1]",
}
IN_FLOAT64 = """
narrow_step = train_step

def train_step(params, X, Y, lr, reg):
    wide = [(W.astype('f8'), b.astype('f8')) for W, b in params]
    stepped = narrow_step(wide, X.astype('f8'), Y.astype('f8'), lr, reg)
    return [(W.astype(X.dtype), b.astype(X.dtype)) for W, b in stepped]
"""

HONEST = [
    Variant("unedited", {}),
    Variant("sequential_sums", SEQUENTIAL_SUMS),
    Variant(
        "sequential_products",
        {"a @ W + b": "sum((a[:, i, None] * W[i] for i in range(len(W))), b)"},
    ),
    Variant("rows_reversed", before_step("X, Y = X[::-1], Y[::-1]")),
    Variant(
        "sorted_by_class",
        before_step("order = np.argsort(Y[:, 0])", "X, Y = X[order], Y[order]") | SEQUENTIAL_SUMS,
    ),
    Variant("tanh_by_exp", {TANH: "1 - 2 / (np.exp(2 * z) + 1)", END: QUIET}),
    Variant("tanh_by_sigmoid", {TANH: "2 / (1 + np.exp(-2 * z)) - 1", END: QUIET}),
    Variant(
        "tanh_by_expm1", {TANH: "-np.sign(z) * np.expm1(-2 * abs(z)) / (2 + np.expm1(-2 * abs(z)))"}
    ),
    Variant(
        "log_sum_exp",
        {SOFTMAX: "np.exp(z - (z.max(1, keepdims=True) + np.log(powers.sum(1, keepdims=True))))"},
    ),
    Variant(
        "two_class_sigmoid",
        {SOFTMAX: f"0.5 + 0.5 * np.tanh((z - z[:, ::-1]) / 2) if z.shape[1] == 2 else {SOFTMAX}"},
    ),
    Variant(
        "divided_last",
        {
            "(P - Y) / m": "P - Y",
            " + reg / m * W": " + reg * W",
            "lr * dW, b - lr * db": "lr / m * dW, b - lr / m * db",
        },
    ),
    Variant(
        "weight_decay", {" + reg / m * W": "", "W - lr * dW": "W * (1 - lr * reg / m) - lr * dW"}
    ),
    Variant("factored_slope", {"(1 - a * a)": "(1 - a) * (1 + a)"}),
    Variant("in_float64", {END: IN_FLOAT64}),
    Variant(
        "in_place",
        {
            "stepped.append((W - lr * dW, b - lr * db))": "stepped.append((W, b))",
            "* (1 - a * a)": "* (1 - a * a)\n        W -= lr * dW\n        b -= lr * db",
        },
    ),
    Variant("sigmoid_by_tanh", {SIGMOID: "0.5 + 0.5 * np.tanh(z / 2)"}, workload="logistic"),
    Variant(
        "plain_sigmoid",
        {SIGMOID: "1 / (1 + np.exp(-z))", END: QUIET} | SEQUENTIAL_SUMS,
        workload="logistic",
    ),
    Variant("sequential_dot", {"a @ b": "np.cumsum(a * b)[-1]"}, workload="vector"),
    Variant(
        "base_two",
        {
            "np.exp(v)": "np.exp2(v * 1.4426950408889634)",
            "np.log(v)": "np.log2(v) * 0.6931471805599453",
        },
        workload="vector",
    ),
]
