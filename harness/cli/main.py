"""The `harness` command. Each subcommand imports what it needs, so that `list` starts at once."""

import gc
import io
import signal
import sys
from importlib.metadata import version
from typing import Annotated, Any

import typer

from harness.cli import diffing, listing, profiling, reporting, running, scaffolding
from harness.cli.flags import GroupedHelp, chosen_workload, with_flags
from harness.errors import PluginError, UnavailableError, UsageError

_RUNNING = {
    command.__name__: command
    for command in (running.check, running.compare, running.sweep, profiling.profile, running.train)
}


def _make_app(arguments: list[str]) -> typer.Typer:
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
    app.callback()(_before_any_command)
    app.command("list")(listing.list_plugins)
    for name, command in _RUNNING.items():
        # Only the command that runs needs its flags, which cost the import of a workload.
        if name == arguments[0]:
            app.command(name, cls=GroupedHelp)(with_flags(command, chosen_workload(arguments)))
        else:
            app.command(name, help=command.__doc__)(lambda: None)
    for other in (reporting.report, diffing.diff, scaffolding.new):
        app.command()(other)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(version("trainstep-harness"))
        raise typer.Exit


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
    # Searching the imported modules for garbage, as it starts and as it ends, takes 0.2 s.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: list[str]) -> int:
    arguments = arguments or ["--help"]
    try:
        return int(_make_app(arguments)(arguments, prog_name="harness", standalone_mode=False) or 0)
    except _ParserError as error:
        return _fail(_parser_message(error, arguments), 2)
    except UsageError as error:
        return _fail(error, 2)
    except MemoryError:
        return _fail("This machine ran out of memory; choose a smaller problem.", 2)
    except OSError as error:
        reason = error.strerror or error
        return _fail(f"{error.filename}: {reason}" if error.filename else reason, 2)
    except PluginError as error:
        return _fail(error, 1)
    except UnavailableError as error:
        return _fail(error, 3)
    except (KeyboardInterrupt, typer.Abort):
        return _INTERRUPTED


def _parser_message(error: Any, arguments: list[str]) -> str:
    message: str = error.format_message()
    if "extra argument" in message and ".py" in message:
        return f"{message}; put --impl before a plugin."
    if message.startswith("No such option") and arguments[0] in _RUNNING:
        from harness.keywords import unknown_option

        name = error.option_name.lstrip("-").replace("-", "_")
        return str(unknown_option(name, arguments[0], chosen_workload(arguments)))
    return message


def _fail(message: object, status: int) -> int:
    print(f"harness: {message}", file=sys.stderr)
    return status
