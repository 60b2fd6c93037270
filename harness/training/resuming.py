"""The network workloads with one more function, which carries on from its own last result.

A case of it is staged once, so the data stays on the device, prepared, for the whole run.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from harness.contract import Workload
from harness.plugins.adapter import Plugin
from harness.workloads import mlp
from harness.workloads.network.functions import FUNCTIONS

WORKLOAD = Workload("training", __name__)
RESUME = "resume_training"


def _resuming(module: ModuleType) -> Callable[..., Any]:
    plugin, latest = Plugin(module, mlp.SPEC), None

    def resume(params: Any, *rest: Any) -> Any:
        nonlocal latest
        if latest is not None:
            # A plugin may return any layout, but is promised C-contiguous copies.
            pairs = plugin.download("train", latest)
            params = plugin.upload(
                [(np.array(W, order="C"), np.array(b, order="C")) for W, b in pairs]
            )
        latest = plugin.functions["train"](params, *rest)
        return latest

    return resume


SPEC = copy(mlp.SPEC)
SPEC.functions = FUNCTIONS | {RESUME: replace(FUNCTIONS["train"], default=_resuming)}
