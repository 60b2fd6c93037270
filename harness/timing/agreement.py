"""Each plugin's output beside the baseline's, after the most steps that both have run."""

from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

import numpy as np

from harness.results.records import Agreement
from harness.spec import Spec
from harness.timing.measurement import Measurement
from harness.trees import Floats, largest_difference

WithBaseline: TypeAlias = tuple[float, Agreement | None]
"""The largest difference, and how many of the workload's discrete answers are identical."""


def with_baseline(
    spec: Spec, measurements: Sequence[Measurement], name: str | None
) -> dict[str, WithBaseline]:
    running = [measurement for measurement in measurements if measurement.running]
    if not (baseline := next((m for m in running if m.name == name), None)):
        return {}

    @cache
    def decisions(measurement: Measurement, steps: int) -> tuple[str, Floats] | None:
        output = measurement.calibration.outputs[steps]
        return spec.discrete_outputs(measurement.case, output, measurement.call)

    found = {}
    for measurement in running:
        ours, theirs = measurement.calibration.outputs, baseline.calibration.outputs
        steps, agreement = max(ours.keys() & theirs.keys()), None
        if (own := decisions(measurement, steps)) and (other := decisions(baseline, steps)):
            agreement = Agreement(own[0], int(np.sum(own[1] == other[1])), len(own[1]))
        found[measurement.name] = largest_difference(ours[steps], theirs[steps]), agreement
    return found
