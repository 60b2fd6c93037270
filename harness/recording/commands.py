"""The command line, or the call from Python, that repeats a run."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import replace

from harness.checking.suite import Suite
from harness.options import DEFAULT_WORKLOAD


def command_line(command: str, impls: Sequence[str], suite: Suite, function: str = "") -> str:
    """`function` narrows it to one of the workload's functions."""
    settings = replace(suite.settings, function=function or suite.settings.function)
    # A cluster's address is no part of the result, and may name a private host.
    workload, options = suite.workload, replace(suite.options, scheduler=None)
    if command == "profile":  # It runs no probe cases.
        options = replace(options, seed=None)
    objects = {record.name for record in suite.catalogue.objects}
    from_python = bool(workload.definition and workload.definition.pickled)
    if from_python or objects & {*impls, options.baseline}:
        parts = [f"[{', '.join(impl if impl in objects else repr(impl) for impl in impls)}]"]
        parts.append(workload.summary if from_python else repr(workload.name))
        for name, value in (settings.given(command) | options.given(command)).items():
            parts.append(
                f"{name}={value if name == 'baseline' and value in objects else repr(value)}"
            )
        return f"harness.{command}({', '.join(parts)})"
    words = ["harness", command]
    for impl in impls:
        words += ["--impl", impl]
    if workload.name != DEFAULT_WORKLOAD:
        words += ["--workload", workload.name]
    words += settings.words(command) + options.words(command)
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
