"""Remake this machine's results, its report and the README's picture, in reports/."""

import re
import sys
from pathlib import Path

from harness.cli.main import run
from harness.machine import describe_machine

REPORTS = Path(__file__).parent.parent / "reports"

if __name__ == "__main__":
    REPORTS.mkdir(exist_ok=True)
    machine = describe_machine()
    name = "-".join(re.findall(r"[a-z0-9]+", f"{machine.cpu} {machine.cores} cores".lower()))
    results = str(REPORTS / f"{name}.json")
    commands = [
        ["compare", "--json", results, "--html", str(REPORTS / f"{name}.html")],
        ["report", results, "-o", str(REPORTS / "speed-ups.png")],
    ]
    sys.exit(next(filter(None, map(run, commands)), 0))
