"""The reference's gradients against finite differences of the loss."""

import numpy as np
import pytest

from tests.gpu import reference
from tests.gpu.problems import REG, SETTINGS, make


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_the_gradients_are_those_of_the_loss(settings):
    params, X, Y = make(7, (3, 4, 5, 3), "float64")
    activation, output = settings["activation"], settings["output"]

    def loss():
        P = reference.predict(params, X, activation, output)
        if output == "softmax":
            errors = -Y * np.log(P)
        elif output == "sigmoid" and "loss" not in settings:
            errors = -Y * np.log(P) - (1 - Y) * np.log(1 - P)
        else:
            errors = (P - Y) ** 2 / 2
        return (errors.sum() + REG / 2 * sum((W**2).sum() for W, _ in params)) / len(X)

    gradients = reference.gradients(params, X, Y, REG, activation, output, settings.get("loss"))
    for array, gradient in zip((a for pair in params for a in pair), gradients, strict=True):
        for index, value in np.ndenumerate(array.copy()):
            array[index] = value + 1e-6
            above = loss()
            array[index] = value - 1e-6
            below = loss()
            array[index] = value
            assert (above - below) / 2e-6 == pytest.approx(gradient[index], abs=1e-8)
