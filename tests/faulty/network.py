"""A right plugin for `mlp` and `logistic`. Every other test plugin is a small edit of it."""

import numpy as np


def affine(a, W, b):
    return a @ W + b


def activate(z):
    return np.tanh(z)


def output(z):
    if z.shape[1] == 1:
        return np.exp(-np.logaddexp(0, -z))
    powers = np.exp(z - z.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def forward(params, X):
    activations = [X]
    for W, b in params[:-1]:
        activations.append(activate(affine(activations[-1], W, b)))
    return activations, output(affine(activations[-1], *params[-1]))


def predict(params, X):
    return forward(params, X)[1]


def train_step(params, X, Y, lr, reg):
    m = len(X)
    activations, P = forward(params, X)
    delta = (P - Y) / m
    stepped = []
    for layer in reversed(range(len(params))):
        (W, b), a = params[layer], activations[layer]
        dW = a.T @ delta + reg / m * W
        db = delta.sum(axis=0)
        stepped.append((W - lr * dW, b - lr * db))
        if layer:
            delta = (delta @ W.T) * (1 - a * a)
    return stepped[::-1]


def train(params, X, Y, lr, reg, steps):
    for _ in range(steps):
        params = train_step(params, X, Y, lr, reg)
    return params
