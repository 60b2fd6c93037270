from textwrap import dedent

import pytest

DOUBLE = """
def inputs(n, rng, scale=2):
    return rng.normal(size=n), scale

def scaled(x, scale):
    return x * scale

def added(x, scale):
    return sum([x] * scale)

reference = scaled
"""


@pytest.fixture
def write(tmp_path):
    """Writes a file that imports NumPy. `work.py` starts as a small, right workload."""

    def written(name, source=""):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        start = DOUBLE if path.name == "work.py" else ""
        path.write_text(f"import numpy as np\n{start}{dedent(source)}")
        return path

    return written
