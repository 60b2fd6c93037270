"""Where results and progress go. Results are on standard output, progress on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.text import Text


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader such as `head` may leave early, and the exit status must still be the run's."""
        with suppress(SystemExit):
            super().on_broken_pipe()


def output() -> Console:
    return _Console(highlight=False, markup=False, width=None if sys.stdout.isatty() else 80)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """One line that rewrites itself on a terminal; elsewhere, each stage once, as plain text."""
    console = Console(stderr=True, highlight=False, markup=False)
    if not sys.stderr.isatty():
        yield _stages_once(console)
        return
    from rich.live import Live

    from harness.report.findings import printable

    # No animation: a thread that redraws would disturb the timing.
    with Live(console=console, auto_refresh=False, transient=True) as live:
        yield lambda text: live.update(Text(f"{printable(text)} …", "dim"), refresh=True)


def _stages_once(console: Console) -> Callable[[str], None]:
    seen: set[str] = set()

    def report(text: str) -> None:
        verb = text.split()[0]
        stage = text if verb in ("Size", "Resuming:") else verb
        if stage not in seen and verb != "Starting":
            seen.add(stage)
            console.print(f"{stage} ...", soft_wrap=True)

    return report
