"""Results with known times, so that a view's figures can be foreseen."""

from dataclasses import replace

from harness.results.records import (
    Comparison,
    Curve,
    Failure,
    Machine,
    Phases,
    Pictures,
    ProblemInfo,
    Regions,
    Results,
    Row,
    Sample,
    Status,
    Verdict,
)

AWKWARD = [
    "<script>alert(1)</script>",
    '"><img src=x>',
    "[red]a[/red]",
    r"$\x$",
    "=1+1",
    "_中文_",
    "a|b`c`*d*",
]
TIMES = {"numpy": 1e-4, "fast": 9e-6, "slow": 2e-3}


def timed(name, seconds, processes=3):
    samples = [
        Sample("moons", process, number, 10, [10 * seconds * (1 + (process - 1) * len(name) / 500)])
        for process in range(processes)
        for number in range(3)
    ]
    phases = [Phases(process, 0.2, 1e-7, 1e-7, 0.01, 1e-7, 10**8) for process in range(processes)]
    return Row(name, Status.RIGHT, cases=9, error=0.2, phases=phases, samples=samples)


def wrong(name="cheat", detail="W1 is off"):
    """Faster than any other, which must earn it nothing."""
    failure = Failure("train_step", "2 rows", cause="no penalty", replay="harness check")
    row = timed(name, 1e-9)
    return replace(row, status=Status.WRONG, detail=detail, error=500.0, failure=failure)


def comparison(times=TIMES, more=(), cpu="Test CPU", size=None, pictures=False):
    problem = ProblemInfo("moons", "mlp", "train", "5,000 rows", {"rows": size}, 1000, 4e5)
    machine = Machine(cpu, 2, 8 * 10**9, "Linux x86_64", "3.11.7", {"numpy": "2.4.6"}, {})
    rows = [*(timed(name, seconds) for name, seconds in times.items()), *more]
    drawn = Pictures(
        "Do they learn the same thing?",
        "Loss",
        {name: Curve([0, 500, 1000], [0.7, 0.3, 0.1]) for name in times},
        "decision boundary",
        {name: Regions(["0011", "0011", "0111"]) for name in times},
        [0.0, 1.0, 0.0, 1.0],
        [[0.2, 0.2, 0.0], [0.8, 0.8, 1.0]],
    )
    return Comparison(problem, machine, rows, size, pictures=drawn if pictures else None)


def compared(*arguments, day=1, **options):
    created = f"2026-01-{day:02}T10:00:00+00:00"
    found = [comparison(*arguments, **options)]
    return Results("compare", "harness compare --seed 7", created, 7, found, "numpy", seconds=3.0)


def swept(name="fast"):
    """`name` is 10 times slower at 10 rows, and 10 times faster at 1,000."""
    found = [comparison({"numpy": n * 1e-6, name: 1e-4}, size=n) for n in (10, 1000)]
    return replace(compared(), kind="sweep", varied="rows", comparisons=found)


def awkward():
    times = {"numpy": 1e-4} | {name: 1e-5 * (1 + i) for i, name in enumerate(AWKWARD)}
    return compared(times, [wrong(detail="\n".join([*AWKWARD, "\x1b[2J\udc80"]))], pictures=True)


def by_function(times):
    """Each name has a time for each of the functions f0, f1, ..., or `None` where it is wrong."""
    found = []
    for index in range(len(next(iter(times.values())))):
        rows = [timed("numpy", 1e-4)]
        rows += [timed(n, own[index]) if own[index] else wrong(n) for n, own in times.items()]
        rows = [
            replace(
                row,
                named=True,
                source=row.name if row.name == "numpy" else f"class/{row.name}",
                functions={f"f{index}": Verdict(row.status, row.detail, row.failure)},
            )
            for row in rows
        ]
        whole = comparison({}, rows)
        found.append(
            replace(whole, problem=replace(whole.problem, function=f"f{index}", steps=None))
        )
    return replace(compared(), comparisons=found)
