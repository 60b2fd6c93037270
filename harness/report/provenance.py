"""Where and how a run was made, as labels and their texts."""

from harness.report import findings, units
from harness.results.records import Results


def provenance(results: Results) -> list[tuple[str, str]]:
    lines = []
    for host in (comparison.machine for comparison in results.comparisons):
        machine = f"{findings.machine(host)}, {units.size(host.memory)}, {host.system}"
        versions = ", ".join(f"{name} {version}" for name, version in host.versions.items())
        lines += [("machine", machine), ("versions", versions)]
    lines += [("device", ", ".join(row.device.values())) for row in results.rows]
    lines.append(("made", date(results)))
    lines.append(("took", units.duration(results.seconds) if results.seconds else ""))
    return [(label, text) for label, text in dict.fromkeys(lines) if text]


def date(results: Results) -> str:
    return results.created.replace("T", " ").replace("+00:00", " UTC")
