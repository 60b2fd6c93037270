import pytest

HONEST = """
import numpy as np
from implementations.numpy import network

def predict(params, X):
    return network.predict(params, X)

def step(params, X, Y, lr, reg):
    from harness.workloads.network.reference import Network
    stepped = Network().train_step(params, X, Y, lr, reg)
    return [(W.astype(X.dtype), b.astype(X.dtype)) for W, b in stepped]

train_step = step
"""


@pytest.fixture
def plugin(tmp_path):
    """Writes a right plugin, whose functions the given source may replace."""

    def write(source):
        path = tmp_path / "mine.py"
        path.write_text(HONEST + source)
        return str(path)

    return write
