"""Telling a file's functions from the script round them, which trains, plots, asks and saves.

Whatever the functions depend on always runs. Of the rest, a statement is skipped only if it shows
itself to be script, or serves only such statements. So a file with no script runs whole.
"""

import ast
from collections.abc import Collection, Iterable, Mapping, Sequence

from harness.calling.statements import Statement
from harness.spec import Function

_HOOKS = {"supports", "probe", "to_device", "to_host", "synchronize", "prepare"}
_HOOKS |= {"device_info", "peak_device_memory"}
_INTERACTION = {"input", "show", "parse_args", "get_ipython"}
_TRAINING = {"fit", "backward"}
# The functions may rely on a pool that they never name.
_STARTING = {"fork", "Thread", "Process", "Popen"}
_LOADING = ("read_", "load", "genfromtxt")
_SAVING = {"save", "savez", "savez_compressed", "savetxt", "savefig", "imsave", "to_csv"}
_SAVING |= {"chdir"}  # It would lead later writes back among the submissions.
# These alone do not make a file a script.
_OUTPUT = {"print", "display", "plot", "scatter", "figure", "subplots", "dump", "write", "writerow"}
_OUTPUT |= {"write_text", "write_bytes", "touch", "mkdir", "makedirs"}


class Script:
    def __init__(
        self,
        statements: Sequence[Statement],
        functions: Mapping[str, Function],
        also: Collection[str] = (),
        notebook: bool = False,
    ) -> None:
        """`functions`, and the names in `also`, are what the harness will take from the module."""
        self._all = statements
        self._statements = [statement for statement in statements if not statement.is_main_guard]
        self._imported = _bound_by(s for s in statements if s.is_import)
        self._defined = _bound_by(s for s in statements if s.is_definition)
        optional = {name for name, f in functions.items() if f.default or f.fallback}
        self.namesakes = {n for n in optional if self._is_namesake(n, functions[n], notebook)}
        """Optional functions' names that the script may use for things of its own."""
        wanted = (functions.keys() | set(also) | _HOOKS) - self.namesakes
        self._entries = (wanted - _HOOKS) & _bound_by(self._statements)
        self._writes = {statement: self._written(statement) for statement in self._statements}
        first = [s for s in self._statements if self._writes[s] & wanted or _imports_all(s)]
        self.needed = self._with_sources(first, self._statements)
        self.needed_names = wanted.union(*(statement.reads for statement in self.needed))
        self.namesakes -= self.needed_names
        self.is_script = notebook or any(map(self._is_script, self._statements))
        self.skipped = self._skipped() if self.is_script else set()

    def _skipped(self) -> set[Statement]:
        rest, unmade = [], set[str]()
        for statement in self._statements:
            plain = statement in self.needed or statement.is_definition or statement.is_import
            if plain or not (statement.reads & unmade or self._is_script(statement, _OUTPUT)):
                rest.append(statement)
                unmade -= statement.binds
            else:
                unmade |= statement.binds
        read = set[str]().union(*(statement.reads for statement in self._all))
        # One that makes nothing for another to read may be there for its effect.
        effects = [s for s in rest if s in self.needed or _may_configure(s, read)]
        live = self._with_sources(effects, rest)
        return {s for s in self._statements if s not in live and not s.is_definition}

    def _is_script(self, statement: Statement, output: Collection[str] = ()) -> bool:
        if statement in self.needed or statement.is_definition:
            return False
        run = self._run_by(statement)
        verbs = set[str]().union(*(each.verbs for each in run))
        if verbs & _STARTING:
            return False
        if verbs & (_INTERACTION | _TRAINING) or any(
            s.iterates or s.calls & self._entries for s in run
        ):
            return True
        # A file that is written before the functions are made may be one that they are made from.
        later = [s for s in self.needed if s.node.lineno > statement.node.lineno]
        builds = any(s.calls and not s.is_definition for s in later)
        return bool(verbs & {*_SAVING, *output}) and not builds

    def _is_namesake(self, name: str, declared: Function, notebook: bool) -> bool:
        """As in `def train(X, y, epochs)`, or `train, test = split(rows)`."""
        last = next((s for s in reversed(self._statements) if name in s.binds), None)
        if last and isinstance(last.node, ast.FunctionDef):
            given = [parameter.arg.lower() for parameter in last.node.args.args]
            wanted = [parameter.lower() for parameter in declared.parameters]
            moved = any(
                word in wanted and wanted.index(word) != at for at, word in enumerate(given)
            )
            too_few = len(given) < len(declared.parameters) and not last.node.args.vararg
            used = notebook or any(name in statement.reads for statement in self._all)
            return used and (too_few or moved)
        if last and isinstance(last.node, ast.Assign) and not last.is_definition:
            loads = any(verb.startswith(_LOADING) for verb in last.verbs)
            return loads or len(last.binds) > 1 or isinstance(last.node.value, ast.Subscript)
        return False

    def _run_by(self, statement: Statement) -> list[Statement]:
        """It, and the definitions that it calls, directly or not, short of the harness's own."""
        run = [statement]
        for each in run:
            called = each.calls & self._defined - self._entries
            run += [
                s for s in self._statements if s.is_definition and s.binds & called and s not in run
            ]
        return run

    def _written(self, statement: Statement) -> set[str]:
        run = [] if statement.is_definition else self._run_by(statement)
        # `np.random.seed(0)` makes nothing that a function needs, though it uses `np`.
        changed = (each.assigns_into | (each.acts_on - self._imported) for each in run)
        return statement.binds.union(*changed)

    def _with_sources(
        self, chosen: Iterable[Statement], among: Sequence[Statement]
    ) -> set[Statement]:
        """With each statement that writes a name which they read, directly or not."""
        found = set(chosen)
        while True:
            names = set[str]().union(*(statement.reads for statement in found))
            if not (more := {s for s in among if self._writes[s] & names} - found):
                return found
            found |= more


def _bound_by(statements: Iterable[Statement]) -> set[str]:
    return set[str]().union(*(statement.binds for statement in statements))


def _imports_all(statement: Statement) -> bool:
    return isinstance(statement.node, ast.ImportFrom) and statement.node.names[0].name == "*"


def _may_configure(statement: Statement, read: set[str]) -> bool:
    if statement.is_definition:
        return bool(getattr(statement.node, "decorator_list", None))
    makes_only = statement.is_import or isinstance(statement.node, ast.Assign | ast.AnnAssign)
    return not (makes_only and statement.binds & read)
