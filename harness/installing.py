"""The command that installs one of the harness's extras. `harness list` calls it: keep it light."""

import json
import re
from functools import cache
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

PROJECT = "trainstep-harness"


def install_command(extra: str) -> str:
    """Install `extra` from where the harness came from, and in the same way.

    The project is not on PyPI, so its bare name would not do. If its source is unknown or gone,
    the command names the extra's own requirements.
    """
    installed = _installed()
    if installed is None:
        return f'pip install ".[{extra}]"'
    pip = "uv pip" if (installed.read_text("INSTALLER") or "").strip() == "uv" else "pip"
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    return f"{pip} install {_source(origin, extra) or _requirements(installed, extra)}"


@cache
def _installed() -> Distribution | None:
    # A checkout on the path also has an egg-info folder, which records no installation.
    return next((d for d in distributions(name=PROJECT) if d.read_text("METADATA")), None)


def _source(origin: dict[str, Any], extra: str) -> str | None:
    """pip's arguments for the source that `direct_url.json` records."""
    url = origin.get("url")
    if url is None:
        return None
    subdirectory = origin.get("subdirectory", "")
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    elif url.startswith("file:"):
        path = _path(url)
        if not path.exists():
            return None
        if "dir_info" in origin:
            editable = "-e " if origin["dir_info"].get("editable") else ""
            return f'{editable}"{path / subdirectory}[{extra}]"'
    if subdirectory:
        url += f"#subdirectory={subdirectory}"
    return f'"{PROJECT}[{extra}] @ {url}"'


def _path(url: str) -> Path:
    # urllib.request has this, but is slow to import.
    return Path(re.sub(r"^/(?=[A-Za-z]:)", "", unquote(urlsplit(url).path)))


def _requirements(installed: Distribution, extra: str) -> str:
    marked = (line.partition(";") for line in installed.requires or ())
    return " ".join(
        f'"{requirement.strip()}"'
        for requirement, _, marker in marked
        if marker.strip().replace("'", '"') == f'extra == "{extra}"'
    )
