"""The command line that repeats a run."""

import os
import shlex
import subprocess
from collections.abc import Iterable
from dataclasses import replace

from harness.checking.suite import Suite
from harness.options import DEFAULT_WORKLOAD


def command_line(command: str, impls: Iterable[str], suite: Suite) -> str:
    words = ["harness", command]
    for impl in impls:
        words += ["--impl", impl]
    if suite.workload.name != DEFAULT_WORKLOAD:
        words += ["--workload", suite.workload.name]
    # A cluster's address is no part of the result, and may name a private host.
    options = replace(suite.options, scheduler=None)
    if command == "profile":  # It runs no probe cases.
        options = replace(options, seed=None)
    words += suite.settings.words(command) + options.words(command)
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
