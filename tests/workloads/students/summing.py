"""A network whose gradient is summed over the rows, with no penalty."""

from tests.faulty.network import forward, predict

__all__ = ["predict", "step"]


def step(params, X, Y, lr):
    activations, P = forward(params, X)
    delta, stepped = P - Y, []
    for (W, b), a in zip(params[::-1], activations[::-1], strict=True):
        stepped.insert(0, (W - lr * a.T @ delta, b - lr * delta.sum(axis=0)))
        delta = delta @ W.T * (1 - a * a)
    return stepped
