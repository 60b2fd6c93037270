"""The built-in workloads, registered as an outsider's would be."""

from harness.contract import Workload
from harness.hookspecs import hookimpl


@hookimpl
def harness_workloads() -> list[Workload]:
    return [
        Workload("mlp", "harness.workloads.mlp", "tanh layers and a softmax"),
        Workload("logistic", "harness.workloads.logistic", "logistic regression"),
        Workload("vector", "harness.workloads.vector.spec", "dot and six elementwise functions"),
    ]
