"""A command's flags, derived from the options and from the chosen workload's settings."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand

from harness.contract import Workload
from harness.flags import File, Flag, Switch, flag_name
from harness.options import DEFAULT_WORKLOAD, DEFAULTS_BY_COMMAND, OUTPUT, Options
from harness.selecting.registry import find_workload


class GroupedHelp(TyperCommand):
    """Plain-text help, with each option under the heading that its declaration names."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                heading = getattr(parameter, "rich_help_panel", None) or OUTPUT
                groups.setdefault(heading, []).append(record)
        for heading in sorted(groups, key=lambda heading: heading == OUTPUT):
            with formatter.section(heading):
                formatter.write_dl(groups[heading], col_max=24)


def chosen_workload(arguments: Sequence[str]) -> Workload:
    """It has to be known before the other flags can be parsed."""
    name = DEFAULT_WORKLOAD
    for word, following in zip(arguments, [*arguments[1:], name], strict=True):
        if word == "--workload" or word.startswith("--workload="):
            name = word.partition("=")[2] or following
    return find_workload(name)


def with_flags(command: Callable[..., Any], workload: Workload) -> Callable[..., Any]:
    """`command`, with a parameter for each flag in place of its `**keywords`."""
    from harness.keywords import settings_type

    own = list(inspect.signature(command).parameters.values())[:-1]
    flags = [*settings_type(workload).flags(command.__name__), *Options.flags(command.__name__)]
    derived = [_parameter(command.__name__, *declared) for declared in flags]

    @wraps(command)
    def call(**given: Any) -> Any:
        return command(**given)

    signature = inspect.Signature([*own[:2], *derived, *own[2:]])
    call.__signature__ = signature  # type: ignore[attr-defined]
    call.__annotations__ = {name: p.annotation for name, p in signature.parameters.items()}
    return call


def files_read(workload: str, keywords: dict[str, Any]) -> list[str | None]:
    from harness.keywords import settings_type

    flags = settings_type(find_workload(workload)).flags()
    files = [keywords.get(name) for name, flag, _ in flags if isinstance(flag.type, File)]
    return [*files, keywords.get("baseline"), workload]


def _parameter(command: str, name: str, flag: Flag, default: Any) -> inspect.Parameter:
    """It is `None` unless it is given, and arrives as text for the flag's own type to read."""
    option, help = flag_name(name), flag.help
    if isinstance(flag.type, Switch):
        spelling = f"{option}/--no-{option[2:]}" if default else option
        switch = Option(spelling, help=help, show_default=False, rich_help_panel=flag.group)
        annotation: Any = Annotated[bool | None, switch]
    else:
        if default is not None:
            default = DEFAULTS_BY_COMMAND.get(command, {}).get(name, default)
            help += f" [default: {flag.type.write(option, default)[-1]}]"
        text = Option(option, metavar=flag.type.metavar, help=help, rich_help_panel=flag.group)
        given: Any = list[str] if flag.type.repeats else str
        annotation = Annotated[given | None, text]
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=None, annotation=annotation)
