"""A plugin as it was at a git revision, for `--against`."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from harness.errors import UsageError
from harness.paths import is_library, shown
from harness.prose import listed
from harness.selecting.candidates import Candidate
from harness.selecting.sources import imported_names, is_file, with_neighbours


@contextmanager
def at_revision(candidate: Candidate, revision: str) -> Iterator[Candidate]:
    """The same file, in a temporary copy of the whole repository as it was."""
    implementation = candidate.implementation
    file = (
        Path(implementation.module) if is_file(implementation) else _origin(implementation.module)
    )
    if file is None or is_library(file):
        raise UsageError(
            f"--against needs a file in a git checkout, which {candidate.name} is not."
        )
    file = file.resolve()
    top = _git(file.parent, f"{candidate.name} is not in git", "rev-parse", "--show-toplevel")
    repository = Path(top).resolve()
    verify = ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"]
    commit = _git(repository, f"There is no git revision {revision}", *verify)
    with tempfile.TemporaryDirectory(prefix="harness-") as scratch:
        copy = Path(scratch, repository.name).resolve()
        # With an index of its own, git leaves the user's checkout as it is.
        for words in (["read-tree", commit], ["checkout-index", "--all", f"--prefix={copy}/"]):
            _git(repository, f"Cannot check out {revision}", *words, index=Path(scratch, ".index"))
        old = copy / file.relative_to(repository)
        if not old.is_file():
            raise UsageError(f"{candidate.name} is not there at {revision}.")
        folders = [folder.resolve() for folder in _import_folders(old, file)]
        search_path = tuple(
            str(copy / folder.relative_to(repository))
            for folder in dict.fromkeys(folders)
            if folder.is_relative_to(repository) and not is_library(folder / "module")
        )
        name = f"{candidate.name}@{revision}"
        as_it_was = replace(implementation, name=name, module=str(old), search_path=search_path)
        yield Candidate(as_it_was, f"{candidate.source}@{revision}", repository=repository)


def _import_folders(*files: Path) -> Iterator[Path]:
    """Where their imports come from today: the import path, and any editable install."""
    yield from (Path(entry) for entry in sys.path[1:] if entry)
    yield from map(Path, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    for source in (source for file in files for source in with_neighbours(file)):
        for origin in filter(None, map(_origin, imported_names(source))):
            yield origin.parents[origin.name == "__init__.py"]


def _origin(module: str) -> Path | None:
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.has_location and spec.origin else None


def require_old_code(baseline: Candidate, shared: Sequence[Path]) -> None:
    """`shared` are the files that both the old and the new plugin imported."""
    repository = baseline.repository
    if todays := [f for f in shared if repository and f.resolve().is_relative_to(repository)]:
        names = listed(map(shown, todays))
        raise UsageError(f"{baseline.name} imports today's {names}, so it is not as it was.")


def _git(folder: Path, failure: str, *words: str, index: Path | None = None) -> str:
    environment = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        done = subprocess.run(
            ["git", "-C", folder, *words], capture_output=True, text=True, env=environment
        )
    except FileNotFoundError:
        raise UsageError("--against needs git, which is not installed.") from None
    if done.returncode:
        reason = done.stderr.strip().partition("\n")[0].rstrip(".")
        raise UsageError(f"{failure} ({reason})." if reason else f"{failure}.")
    return done.stdout.strip()
