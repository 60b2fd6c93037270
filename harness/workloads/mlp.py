"""Any number of tanh layers, then a softmax."""

from harness.workloads.network import data
from harness.workloads.network.problems import Recipe
from harness.workloads.network.spec import NetworkSpec

SPEC = NetworkSpec(
    Recipe("moons", 5000, (2, 4, 2), lr=0.01, steps=20_000, source=data.moons, scaled=False),
    Recipe("digits", 1797, (64, 32, 10), lr=0.1, steps=2000, source=data.digits, fixed=True),
    Recipe("deep", 4096, (16, 32, 32, 32, 4), lr=0.05, steps=1000),
    Recipe("wide", 10_000, (784, 128, 10), lr=0.05, steps=100),
)
