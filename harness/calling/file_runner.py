"""Running a plugin's own file or notebook, without the script round its functions."""

import ast
import linecache
import re
from collections.abc import Collection, Mapping
from itertools import groupby
from pathlib import Path
from types import ModuleType

from harness.calling.scripts import Script
from harness.calling.statements import Statement, statements_of
from harness.errors import PluginError, describe
from harness.prose import listed
from harness.selecting import notebooks
from harness.spec import Function


class FileRunner:
    def __init__(
        self, path: Path, functions: Mapping[str, Function] | None, also: Collection[str] = ()
    ) -> None:
        """Without `functions` nothing is known to be needed, so the whole file runs."""
        self._path, self._functions, self._also = path, functions, also
        self._notebook: notebooks.Notebook | None = None
        self.notes: list[str] = []
        """What was not run."""

    def __call__(self, module: ModuleType) -> None:
        statements = self._statements()
        if self._functions is None:
            for statement in statements:
                exec(statement.code, vars(module))
            return
        script = Script(statements, self._functions, self._also, bool(self._notebook))
        self._require_needed_cells(script, statements)
        skipped, failures = set(script.skipped), list[str]()
        for statement in statements:
            try:
                if statement not in skipped:
                    exec(statement.code, vars(module))
            except (Exception, SystemExit) as error:
                # Data that is on its author's disk only, and whatever would have followed from it.
                no_input = isinstance(error, OSError | EOFError) or failures
                deliberate = any(isinstance(node, ast.Raise) for node in statement.nodes)
                if statement in script.needed or deliberate or not (script.is_script or no_input):
                    raise
                skipped.add(statement)
                failures.append(f"{self._places([statement])} raised {describe(error)[:200]}")
        self._note(skipped, failures)
        for name in sorted(script.namesakes & vars(module).keys()):
            if not callable(own := vars(module)[name]) or self._is_own_def(name, statements):
                delattr(module, name)
                if callable(own):
                    wanted = ", ".join(self._functions[name].parameters)
                    self.notes.append(f"Its {name} is not {name}({wanted}), so it was not used.")

    def _statements(self) -> list[Statement]:
        file = str(self._path)
        if self._path.suffix != notebooks.SUFFIX:
            return statements_of(self._path.read_bytes(), file)
        self._notebook = notebook = notebooks.read(self._path)
        # So that tracebacks and `inspect` quote the code, and not the JSON round it.
        linecache.cache[file] = (len(notebook.source), None, notebook.lines, file)
        return statements_of(notebook.source, file)

    def _require_needed_cells(self, script: Script, statements: list[Statement]) -> None:
        """A cell that is not Python is skipped, unless it has the last word on a needed name."""
        if not (notebook := self._notebook):
            return
        for number, (text, error) in notebook.broken.items():
            later = [s.binds for s in statements if notebook.cells[s.node.lineno - 1] > number]
            named = re.findall(r"(?m)^(?:def|class) +(\w+)|^(\w+) *=", text)
            if set(map("".join, named)).difference(*later) & script.needed_names:
                place = f"{self._path.name}, cell {number}, line {error.lineno}"
                raise PluginError(f"syntax error in {place}: {error.msg}")
        if notebook.broken:
            cells = _ranges("cell", set(notebook.broken))
            self.notes.append(f"Skipped, since it is not Python: {cells}.")

    def _note(self, skipped: set[Statement], failures: list[str]) -> None:
        if shown := [statement for statement in skipped if not statement.is_import]:
            self.notes.append(
                f"Skipped, since its functions do not need it: {self._places(shown)}."
            )
        if failures:
            self.notes.append(f"Passed over: {failures[0].rstrip('.')}.")

    def _places(self, statements: list[Statement]) -> str:
        nodes = [statement.node for statement in statements]
        lines = {n for node in nodes for n in range(node.lineno, (node.end_lineno or 0) + 1)}
        if self._notebook:
            return _ranges("cell", {self._notebook.cells[line - 1] for line in lines})
        return _ranges("line", lines)

    @staticmethod
    def _is_own_def(name: str, statements: list[Statement]) -> bool:
        return next(s for s in reversed(statements) if name in s.binds).is_definition


def _ranges(noun: str, numbers: set[int]) -> str:
    """As in "lines 3 and 30-45"."""
    runs = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    spans = [[number for _, number in run] for _, run in runs]
    texts = [f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans]
    return f"{noun}{'s' if len(numbers) > 1 else ''} {listed(texts, most=12)}"
