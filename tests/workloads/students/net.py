"""A ReLU network with momentum, as a class."""

import numpy as np


class Net:
    def __init__(self, weights, biases):
        self.weights, self.biases = list(weights), list(biases)
        self.velocities = [np.zeros_like(array) for array in self.weights + self.biases]

    def forward(self, X):
        self.inputs = []
        for W, b in zip(self.weights, self.biases, strict=True):
            self.inputs.append(X)
            z = X @ W + b
            X = np.maximum(z, 0)
        powers = np.exp(z - z.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)

    def step(self, X, Y, lr, reg):
        delta, dWs, dbs = (self.forward(X) - Y) / len(X), [], []
        for W, a in zip(self.weights[::-1], self.inputs[::-1], strict=True):
            dWs.insert(0, a.T @ delta + reg / len(X) * W)
            dbs.insert(0, delta.sum(axis=0))
            delta = delta @ W.T * (a > 0)
        for p, u, g in zip(self.weights + self.biases, self.velocities, dWs + dbs, strict=True):
            u[...] = 0.9 * u + g
            p -= lr * u
