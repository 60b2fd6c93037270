"""Where results and progress go. Results are on standard output, progress on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.text import Text

from harness.events import Event, Progress, Stage
from harness.prose import printable


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader such as `head` may leave early, and the exit status must still be the run's."""
        with suppress(SystemExit):
            super().on_broken_pipe()


def output() -> Console:
    return _Console(highlight=False, markup=False, width=None if sys.stdout.isatty() else 80)


@contextmanager
def progress() -> Iterator[Progress]:
    """One line that rewrites itself on a terminal; elsewhere, each stage once, as plain text."""
    console = Console(stderr=True, highlight=False, markup=False)
    if not sys.stderr.isatty():
        yield _stages_once(console)
        return
    from rich.live import Live

    # No animation: a thread that redraws would disturb the timing.
    with Live(console=console, auto_refresh=False, transient=True) as live:
        yield lambda event: live.update(Text(f"{printable(str(event))} …", "dim"), refresh=True)


def _stages_once(console: Console) -> Progress:
    seen: set[Stage] = set()

    def report(event: Event) -> None:
        if event.stage in (Stage.SIZE, Stage.RESUMING, Stage.TRAINING):
            console.print(f"{event} ...", soft_wrap=True)
        elif event.stage not in seen:
            seen.add(event.stage)
            console.print(f"{event.stage} ...")

    return report
