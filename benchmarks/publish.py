"""Remake this machine's results, its report and the README's picture, in reports/.

Options such as `--budget 1` go to every run, for a trial; `--to FOLDER` writes elsewhere.
"""

import argparse
import os
import re
import sys
from pathlib import Path

from harness.cli.main import run
from harness.machine import describe_machine
from harness.paths import without_home
from harness.selecting.registry import discover, missing

ROOT = Path(__file__).resolve().parent.parent


def runs() -> dict[str, list[str]]:
    """Each command, by the ending of its file's name."""
    rivals = [discover().implementation(name, "mlp") for name in ("numba-jit", "jax", "torch")]
    impls = [word for rival in rivals if not missing(rival) for word in ("--impl", rival.name)]
    batches = ["--batch", "32", "--optimizer", "adam", "--activation", "relu"]
    return {
        "": ["compare"],
        "-sweep": ["sweep", *impls],
        "-batches": ["compare", "--problem", "digits", *batches],
        "-function": ["sweep", "--workload", "examples/moving_mean.py"],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--to", type=Path, default=ROOT / "reports")
    arguments, options = parser.parse_known_args()
    folder = arguments.to.resolve()
    folder.mkdir(exist_ok=True)
    os.chdir(ROOT)
    machine = describe_machine()
    name = "-".join(re.findall(r"[a-z0-9]+", f"{machine.cpu} {machine.cores} cores".lower()))
    files = []
    for ending, words in runs().items():
        file = folder / f"{name}{ending}.json"
        if status := run([*words, *options, "--json", str(file)]):
            return status
        # The advice on what to install names the checkout, which a reader has elsewhere.
        text = file.read_text("utf-8")
        for spelling in (str(ROOT), without_home(str(ROOT))):
            text = text.replace(f"{spelling}[", ".[")
        file.write_text(text, "utf-8")
        files.append(str(file))
    page = ["report", *files, "-o", str(folder / f"{name}.html")]
    return run(page) or run(["report", *files[:2], "-o", str(folder / "speed-ups.png")])


if __name__ == "__main__":
    sys.exit(main())
