"""The `harness` command. Each subcommand imports what it needs, so that `list` starts at once."""

import io
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from harness.cli import diffing, listing, measuring, reporting, scaffolding, training
from harness.errors import PluginError, UnavailableError, UsageError

app = typer.Typer(
    help="Cross-check and time implementations of small models: "
    "is it right, is it faster, and from what size on?",
    epilog="Exit status: 0 all is well; 1 a plugin or a gate failed; 2 bad usage or input; "
    "3 a plugin that you named cannot run here.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(listing.list_plugins)
app.command()(measuring.check)
app.command()(measuring.compare)
app.command()(measuring.sweep)
app.command()(training.train)
app.command()(reporting.report)
app.command()(diffing.diff)
app.command()(scaffolding.new)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(version("trainstep-harness"))
        raise typer.Exit


@app.callback()
def _before_any_command(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


# Typer exports the parser's other errors under no name that all its versions share.
_ParserError: type[Exception] = typer.BadParameter.__mro__[1]

_INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    try:
        return int(app(arguments or ["--help"], prog_name="harness", standalone_mode=False) or 0)
    except _ParserError as error:
        message: str = error.format_message()  # type: ignore[attr-defined]
        plugin_without_option = "extra argument" in message and ".py" in message
        return _fail(message + "; put --impl before a plugin." * plugin_without_option, 2)
    except UsageError as error:
        return _fail(error, 2)
    except MemoryError:
        return _fail("This machine ran out of memory; use fewer rows or narrower layers.", 2)
    except OSError as error:
        reason = error.strerror or error
        return _fail(f"{error.filename}: {reason}" if error.filename else reason, 2)
    except PluginError as error:
        return _fail(error, 1)
    except UnavailableError as error:
        return _fail(error, 3)
    except (KeyboardInterrupt, typer.Abort):
        return _INTERRUPTED


def _fail(message: object, status: int) -> int:
    print(f"harness: {message}", file=sys.stderr)
    return status
