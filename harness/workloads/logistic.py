"""Logistic regression: one layer, one output, a sigmoid."""

from harness.workloads.network import data
from harness.workloads.network.problems import Recipe
from harness.workloads.network.spec import NetworkSpec

SPEC = NetworkSpec(
    Recipe("cancer", 569, (30, 1), lr=0.1, steps=2000, source=data.cancer, fixed=True),
    Recipe("tall", 200_000, (256, 1), lr=0.1, steps=100),
)
