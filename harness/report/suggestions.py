"""What to run next, after `compare`."""

from collections.abc import Iterator

from harness.prose import listed
from harness.results import statistics
from harness.results.records import Comparison, Results, Row

_MATERIAL = 0.2
_CLEAR_LOSS = 1.1


def suggestions(results: Results) -> Iterator[str]:
    if results.kind != "compare":
        return
    crowded = [r.name for c in results.comparisons for r in c.rows if _threads_waited(r, c)]
    if crowded:
        yield (
            f"The threads of {listed(dict.fromkeys(crowded), most=3)} waited for cores.\n"
            "For steadier times, add --threads 1."
        )
    losses = [loss for comparison in results.comparisons for loss in _losses(results, comparison)]
    if losses:
        yield f"To see where the time goes: {max(losses)[1]}"


def _threads_waited(row: Row, comparison: Comparison) -> bool:
    """Whether it uses several threads, and they often had no core."""
    if comparison.machine.environment.get("OMP_NUM_THREADS") == "1":
        return False
    material = _MATERIAL * sum(sum(sample.seconds) for sample in row.samples)
    waited = sum(sample.waited for sample in row.samples)
    return min(waited, sum(sample.other_threads for sample in row.samples)) > material


def _losses(results: Results, comparison: Comparison) -> Iterator[tuple[float, str]]:
    """For each of the user's plugins that is clearly slower than the fastest: by how much."""
    ranked = [
        row for name in statistics.summarise(results, comparison) if (row := comparison.row(name))
    ]
    for row in ranked[1:]:
        lead = statistics.speedup(ranked[0], row, comparison.problem.steps or 1)
        if row.profile_command and lead.low > 1 and lead.value > _CLEAR_LOSS:
            yield lead.value, row.profile_command
