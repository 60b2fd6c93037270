"""A right plugin that takes every setting. The settings' test plugins are small edits of it."""

import numpy as np


def apply(name, z):
    if name == "softmax":
        powers = np.exp(z - z.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)
    if name == "sigmoid":
        return np.exp(-np.logaddexp(0, -z))
    if name == "relu":
        return np.maximum(z, 0)
    return np.tanh(z) if name == "tanh" else z


def slope(name, z, a):
    if name == "sigmoid":
        return a * (1 - a)
    if name == "relu":
        return a > 0
    return 1 - a * a if name == "tanh" else 1


def forward(params, X, activation, output):
    inputs, activations = [], [X]
    for layer, (W, b) in enumerate(params, 1):
        a = activations[-1]
        inputs.append(a @ W + b)
        activations.append(apply(activation if layer < len(params) else output, inputs[-1]))
    return inputs, activations


def predict(params, X, activation, output):
    return forward(params, X, activation, output)[1][-1]


def update(p, g, key, lr, optimizer, state):
    if optimizer == "sgd":
        return p - lr * g
    u, v = state.get(key, (0, 0))
    if optimizer == "momentum":
        u = 0.9 * u + g
        state[key] = u, v
        return p - lr * u
    t = state["t"]
    u, v = 0.9 * u + 0.1 * g, 0.999 * v + 0.001 * g * g
    state[key] = u, v
    return p - lr * (u / (1 - 0.9**t)) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)


def train_step(params, X, Y, lr, reg, activation, output, loss, optimizer, state):
    m = len(X)
    state["t"] = state.get("t", 0) + 1
    inputs, activations = forward(params, X, activation, output)
    delta = (activations[-1] - Y) / m
    if loss == "squared":
        delta = delta * slope(output, inputs[-1], activations[-1])
    stepped = []
    for layer in reversed(range(len(params))):
        (W, b), a = params[layer], activations[layer]
        dW = a.T @ delta + reg / m * W
        db = delta.sum(axis=0)
        new_W = update(W, dW, ("W", layer), lr, optimizer, state)
        stepped.append((new_W, update(b, db, ("b", layer), lr, optimizer, state)))
        if layer:
            delta = (delta @ W.T) * slope(activation, inputs[layer - 1], a)
    return stepped[::-1]


def train(params, X, Y, lr, reg, steps, activation, output, loss, batch, optimizer, state):
    settings = activation, output, loss, optimizer
    for _ in range(steps):
        start = state.get("t", 0) % -(-len(X) // batch) * batch
        x, y = X[start : start + batch], Y[start : start + batch]
        params = train_step(params, x, y, lr, reg, *settings, state)
    return params
