"""Profiles for a terminal of 80 columns. A plugin's text is never read as markup."""

import io
from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.profiling.advice import causes, place
from harness.profiling.records import Line, Profile, file_name
from harness.prose import counted, listed, printable
from harness.report.units import duration, figure, size
from harness.results.records import Status

_MOST_LINES, _LEAST_SHARE, _LEAST_BYTES = 10, 0.01, 100
_MOST_CHARACTERS = 100
_NEAR_CEILING = 1.3
_CALL_SECONDS = 2e-7  # About the least that a call into NumPy takes.
_RATE_UNITS = {"arithmetic": "GFLOP/s", "memory": "GB/s"}


def as_text(profiles: Iterable[Profile]) -> str:
    buffer = io.StringIO()
    show(profiles, Console(file=buffer, width=80, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def show(profiles: Iterable[Profile], console: Console) -> None:
    for number, profile in enumerate(profiles):
        if number:
            console.print()
        for part in _parts(profile):
            console.print(part)


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _parts(profile: Profile) -> Iterator[Text | Table | str]:
    problem, verdict = profile.problem, profile.verdict
    subject = " on ".join(dict.fromkeys([problem.function, problem.name]))
    yield _text(f"{profile.name}: {subject}, {problem.label}", "bold")
    if verdict.status is not Status.RIGHT:
        yield _text(f"Not profiled ({verdict.status}): {verdict.detail}", "bold red")
        if verdict.failure and verdict.failure.cause:
            yield _text(f"Cause: {verdict.failure.cause}")
        return
    yield _text(f"A {profile.unit} takes {duration(profile.seconds)}{_threads(profile)}.")
    yield ""
    if profile.lines:
        yield _lines_table(profile)
    yield from (_text(note, "dim") for note in _notes(profile))
    if profile.ceilings:
        yield ""
        yield _ceilings_table(profile)
    yield ""
    yield _text(_headroom(profile), "bold")
    yield from (_text(cause.sentence, "bold") for cause in causes(profile))


def _threads(profile: Profile) -> str:
    if not profile.one_thread:
        return ""
    busy = f"{profile.threads.busy:.1f} of {counted(profile.cores, 'core')} busy"
    return f", with {busy}, and {duration(profile.one_thread)} with --threads 1"


def _table(*titles: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for title in titles:
        table.add_column(title, justify="right", no_wrap=True)
    return table


def _shown(profile: Profile) -> list[Line]:
    first, *others = profile.lines[:_MOST_LINES]
    return [first, *(line for line in others if line.share >= _LEAST_SHARE)]


def _lines_table(profile: Profile) -> Table:
    lines = _shown(profile)
    one_file = len({line.file for line in lines}) == 1
    table = _table("Share", "Time", "Runs", "Allocates", "Line")
    table.add_column(_text(file_name(lines[0].file) if one_file else "Source"), overflow="fold")
    for line in lines:
        table.add_row(
            f"{line.share:.0%}",
            duration(line.share * profile.seconds),
            f"{line.runs:,.0f}" if line.runs > 0.6 else f"1/{1 / line.runs:,.0f}",
            _allocated(line),
            _text(str(line.number) if one_file else place(line)[-24:]),
            _text(
                line.source
                if len(line.source) <= _MOST_CHARACTERS
                else line.source[:_MOST_CHARACTERS] + "…"
            ),
        )
    return table


def _allocated(line: Line) -> str:
    if line.allocated is None:
        return "?"
    return size(line.allocated) if line.allocated >= _LEAST_BYTES else ""


def _notes(profile: Profile) -> Iterator[str]:
    covered = sum(line.share for line in profile.lines)
    if not profile.lines and not profile.notes:
        yield "None of its own Python lines ran: it is compiled code, or a library's function."
    elif profile.lines and covered < 0.8:
        yield f"The other {1 - covered:.0%} passes outside its lines, as in waiting for a result."
    if names := profile.compiled.functions:
        where = ": compiled code's time is on the line that calls it" if profile.lines else ""
        yield f"Numba compiled {listed(names)}{where}."
    if profile.threads.started:
        yield "Only the calling thread is traced: other threads' time is on the line that waits."
    if profile.device:
        yield "Work on the device may finish later: its time is on the line that waits for it."
    if profile.crowded:
        yield "The machine was busy with other work, so these figures are rough."
    yield from profile.notes


def _ceilings_table(profile: Profile) -> Table:
    table = _table("", "Reached", "Ceiling", "Share", "Least time")
    for ceiling in profile.ceilings:
        reached, unit = ceiling.amount / profile.seconds, _RATE_UNITS[ceiling.name]
        share = reached / ceiling.rate
        table.add_row(
            ceiling.name,
            f"{figure(reached / 1e9)} {unit}",
            f"{figure(ceiling.rate / 1e9)} {unit}",
            f"{share:.1%}" if share >= 0.001 else "<0.1%",
            duration(ceiling.seconds),
        )
    return table


def _headroom(profile: Profile) -> str:
    if not (headroom := profile.headroom):
        why = f"it runs on {profile.device}" if profile.device else "its data has no known size"
        return f"No ceiling was measured, as {why}."
    binding = profile.ceilings[0].name
    if headroom < _NEAR_CEILING:
        return f"It is at or near the ceiling for {binding}: only doing less work would gain much."
    if profile.ceilings[0].seconds < _CALL_SECONDS:
        return f"A {profile.unit} has so little work that fixed costs bind before any ceiling does."
    gain = f"{figure(headroom)}x"
    if len(profile.ceilings) == 1:
        return (
            f"Memory would allow {gain} this speed on {counted(profile.cores, 'core')}. Its "
            "arithmetic is not counted, so less may be left to gain."
        )
    return (
        f"The ceiling that binds is {binding} on {counted(profile.cores, 'core')}: "
        f"at most about {gain} is left to gain."
    )
