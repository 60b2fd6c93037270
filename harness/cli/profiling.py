"""`harness profile`."""

from typing import Annotated, Any

from typer import Option

from harness.cli.console import output, progress
from harness.cli.running import Workload
from harness.options import DEFAULT_WORKLOAD, PLUGINS


def profile(
    *,
    impls: Annotated[
        list[str] | None,
        Option(
            "--impl",
            metavar="NAME|FILE[:FUNCTION]",
            help="What to profile. May be repeated. [default: a workload file's candidates]",
            rich_help_panel=PLUGINS,
        ),
    ] = None,
    workload: Workload = DEFAULT_WORKLOAD,
    **keywords: Any,
) -> int:
    """Say why an implementation is slow, and how much is left to gain.

    Example: harness profile --impl my_mlp.py --problem digits
    """
    from harness.profiling import api, view

    with progress() as report:
        profiles = api.profile(impls or [], workload, report, **keywords)
    view.show(profiles, output())
    return profiles.exit_status
