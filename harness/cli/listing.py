"""`harness list`."""

from collections import defaultdict

from rich.table import Table
from rich.text import Text

from harness.cli.console import output
from harness.contract import Implementation
from harness.errors import UsageError
from harness.selecting.registry import Registry, discover, missing


def list_plugins() -> None:
    """List implementations and workloads, and what to install."""
    registry, console = discover(), output()
    by_name = defaultdict(list)
    for record in registry.implementations:
        by_name[record.name].append(record)

    implementations = _table("implementation", "workloads", "status")
    for name, records in by_name.items():
        workloads = " ".join(dict.fromkeys(record.workload for record in records))
        implementations.add_row(Text(name), Text(workloads), _status(registry, records))
    for name, error in registry.broken.items():
        implementations.add_row(Text(name), "", Text(f"broken: {error}", "red"))
    workloads_table = _table("workload", "what it is")
    for workload in registry.workloads:
        workloads_table.add_row(Text(workload.name), Text(workload.summary))
    console.print(implementations, "", workloads_table)


def _table(*titles: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for title in titles:
        table.add_column(title, overflow="fold")
    return table


def _status(registry: Registry, records: list[Implementation]) -> Text:
    try:
        for record in records:
            registry.implementation(record.name, record.workload)
    except UsageError as conflict:
        return Text(f"conflict: {conflict}", "red")
    record = records[0]
    if reason := missing(record):
        return Text(f"missing: {record.install or reason}", "yellow")
    state = "installed, needs a GPU" if record.gpu else "ready"
    return Text.assemble((state, "green"), f": {record.summary}" if record.summary else "")
