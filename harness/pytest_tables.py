"""What `harness.testing.benchmarks` adds to pytest-benchmark's tables. Only they register it."""

from collections.abc import Generator
from typing import Any

import pytest

from harness.prose import printable
from harness.report import units

_NAME = "harness-tables"

Groups = list[tuple[str | None, list[dict[str, Any]]]]


class Tables:
    def __init__(self) -> None:
        self.left_out: dict[str, None] = {}

    @classmethod
    def of(cls, config: pytest.Config) -> "Tables":
        if not (tables := config.pluginmanager.get_plugin(_NAME)):
            config.pluginmanager.register(tables := cls(), _NAME)
        return tables

    @pytest.hookimpl(wrapper=True)
    def pytest_benchmark_group_stats(self, group_by: str) -> Generator[None, Groups, Groups]:
        """Name each row for its plugin and its speed-up, since the title has the rest."""
        groups = yield
        for _, benchmarks in groups if group_by == "group" else []:
            ours = [
                (b, b["extra_info"]["harness"]) for b in benchmarks if "harness" in b["extra_info"]
            ]
            right = [(b, record) for b, record in ours if not b["group"].startswith("wrong")]
            # Beside a saved run, each is held against the baseline of its own run.
            baselines = {b["source"]: b["median"] for b, r in right if _is_baseline(r)}
            for benchmark, record in right:
                name = record["row"]["name"]
                if _is_baseline(record):
                    name += ": baseline"
                elif theirs := baselines.get(benchmark["source"]):
                    name += f": {units.times(theirs / benchmark['median'], digits=2)}"
                benchmark["name"] = printable(name)
        return groups

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.left_out:
            names = ", ".join(self.left_out)
            terminalreporter.write_line(f"Left out, cannot run here (see harness list): {names}.")


def _is_baseline(record: dict[str, Any]) -> bool:
    return bool(record["row"]["name"] == record["baseline"])
