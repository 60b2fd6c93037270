"""Registers a workload, and a baseline for it."""

import harness


@harness.hookimpl
def harness_workloads():
    return [harness.Workload("softmax", "softmax_workload.spec", "the softmax of each row")]


@harness.hookimpl
def harness_implementations():
    return [harness.Implementation("numpy", "softmax", "softmax_workload.baseline")]
