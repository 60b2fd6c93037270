"""A network in ordinary Numba, to read and to copy: `@njit` loops, and `prange` over the rows.

    harness compare --impl examples/numba_mlp.py

- Arrays are (units, samples). The innermost loop then runs along contiguous samples, and the
  compiler turns it into SIMD instructions however narrow a layer is.
- A chunk of rows stays in the cache, and has its own gradient: threads sharing one would race.
- The parameters are one flat array. A tuple of arrays would compile again for each depth.
"""

import numpy as np
from numba import njit, prange

CHUNK = 512  # rows

# Reordering a sum lets it use SIMD. `fastmath=True` would also assume that nothing is NaN.
kernel = njit(fastmath={"reassoc", "contract"}, error_model="numpy", cache=True)


@kernel
def layer_of(flat, layers, index):
    """A view of one layer: W, with b as one more row."""
    start = 0
    for earlier in range(index):
        start += (layers[earlier] + 1) * layers[earlier + 1]
    rows, columns = layers[index] + 1, layers[index + 1]
    return flat[start : start + rows * columns].reshape(rows, columns)


@kernel
def tanh(x):
    """`math.tanh` takes one number at a time. Plain arithmetic can be vectorised."""
    r = (20.0 if x > 20 else -20.0 if x < -20 else x) / 16
    q = r * r
    top, bottom = r * (10395 + q * (1260 + q * 21)), 10395 + q * (4725 + q * (210 + q))
    for _ in range(4):  # from a continued fraction for tanh(r), double the angle up to 16 r
        top, bottom = 2 * top * bottom, top * top + bottom * bottom
    return top / bottom


@kernel
def forward(flat, layers, X):
    """Each layer's inputs, followed by the probabilities."""
    activations = [X.T.copy()]
    for index in range(len(layers) - 1):
        W, A = layer_of(flat, layers, index), activations[-1]
        Z = np.empty((W.shape[1], len(X)), X.dtype)
        for j in range(len(Z)):
            Z[j] = W[-1, j]
            for i in range(len(A)):
                weight = W[i, j]  # read once: the compiler cannot know that Z is not W
                for s in range(len(X)):
                    Z[j, s] += weight * A[i, s]
            if index < len(layers) - 2:
                for s in range(len(X)):
                    Z[j, s] = tanh(Z[j, s])
        activations.append(Z)
    Z = activations[-1]
    for s in range(len(X)):  # softmax; shifting by the largest keeps exp from overflowing
        largest, total = Z[0, s], 0.0
        for j in range(len(Z)):
            largest = max(largest, Z[j, s])
        for j in range(len(Z)):
            Z[j, s] = np.exp(Z[j, s] - largest)
            total += Z[j, s]
        for j in range(len(Z)):
            Z[j, s] /= total
    return activations


@kernel
def sum_gradient(flat, layers, X, Y, out):
    activations = forward(flat, layers, X)
    errors = activations[-1] - Y.T.copy()
    for index in range(len(layers) - 2, -1, -1):
        W, dW, A = layer_of(flat, layers, index), layer_of(out, layers, index), activations[index]
        earlier = np.zeros_like(A)
        for j in range(len(errors)):
            dW[-1, j] = errors[j].sum()
            for i in range(len(A)):
                weight, total = W[i, j], X.dtype.type(0)  # a plain 0.0 would be float64
                for s in range(len(X)):
                    total += A[i, s] * errors[j, s]
                dW[i, j] = total
                if index > 0:
                    for s in range(len(X)):
                        earlier[i, s] += weight * errors[j, s] * (1 - A[i, s] * A[i, s])
        errors = earlier


@njit(parallel=True, cache=True)
def gradient_of_each_chunk(flat, layers, X, Y, sums):
    for chunk in prange(len(sums)):
        start, stop = chunk * CHUNK, (chunk + 1) * CHUNK
        sum_gradient(flat, layers, X[start:stop], Y[start:stop], sums[chunk])


def flatten(params):
    layers = np.array([len(params[0][0]), *(len(b) for _, b in params)])
    return np.concatenate([array.ravel() for pair in params for array in pair]), layers


def train_step(params, X, Y, lr, reg):
    flat, layers = flatten(params)
    sums = np.empty((-(-len(X) // CHUNK), len(flat)), X.dtype)
    gradient_of_each_chunk(flat, layers, X, Y, sums)
    total, rate = sums.sum(axis=0), lr / len(X)
    for index, (W, b) in enumerate(params):
        dW = layer_of(total, layers, index)
        W -= rate * (dW[:-1] + reg * W)
        b -= rate * dW[-1]
    return params


def predict(params, X):
    return forward(*flatten(params), X)[-1].T.copy()
