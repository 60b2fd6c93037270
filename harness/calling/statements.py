"""What each top-level statement of a file reads, binds, changes and calls."""

import __future__

import ast
import dis
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from types import CodeType

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_MAIN_GUARDS = ("__name__ == '__main__'", "'__main__' == __name__")


@dataclass(frozen=True, eq=False)
class Statement:
    node: ast.stmt
    code: CodeType

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_definition(self) -> bool:
        """Whether running it only makes a function or a class."""
        value = self.node.value if isinstance(self.node, ast.Assign) else self.node
        return isinstance(value, (*_FUNCTIONS, ast.ClassDef))

    @property
    def is_main_guard(self) -> bool:
        node = self.node
        return (
            isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) in _MAIN_GUARDS
        )

    @cached_property
    def reads(self) -> set[str]:
        """The global names that it loads, or that its functions would."""
        own = ast.walk(self.node.target) if isinstance(self.node, ast.For) else ()
        counters = {node.id for node in own if isinstance(node, ast.Name)}
        return _names(self.code, "LOAD_NAME", "LOAD_GLOBAL") - counters

    @cached_property
    def binds(self) -> set[str]:
        stores = ("STORE_NAME", "DELETE_NAME", "STORE_GLOBAL")
        return {op.argval for op in dis.get_instructions(self.code) if op.opname in stores}

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """Those that run with it; for a definition, those that run when it is called."""
        return list(ast.walk(self.node) if self.is_definition else _outside_functions(self.node))

    @cached_property
    def assigns_into(self) -> set[str]:
        """The globals that it sets an item or an attribute of, or rebinds from a function."""
        targets = [n for n in self.nodes if isinstance(n, ast.Subscript | ast.Attribute)]
        roots = {_root(target) for target in targets if not isinstance(target.ctx, ast.Load)}
        return roots & self.reads | _names(self.code, "STORE_GLOBAL")

    @cached_property
    def acts_on(self) -> set[str]:
        """The globals whose methods it calls for their effect alone, as in `table.append(x)`."""
        calls = [node.value for node in self.nodes if isinstance(node, ast.Expr)]
        methods = [c.func for c in calls if isinstance(c, ast.Call)]
        return {
            _root(method) for method in methods if isinstance(method, ast.Attribute)
        } & self.reads

    @cached_property
    def calls(self) -> set[str]:
        """The globals that it calls, or calls a method of."""
        return {_root(n.func) for n in self.nodes if isinstance(n, ast.Call)} & self.reads

    @cached_property
    def verbs(self) -> set[str]:
        """The last name of each call, such as `savetxt` for `np.savetxt(...)`."""
        called = [node.func for node in self.nodes if isinstance(node, ast.Call)]
        return {getattr(func, "attr", None) or getattr(func, "id", "") for func in called}

    @cached_property
    def iterates(self) -> bool:
        """Whether it has a counted loop that updates a value from itself, as training does."""
        return any(
            _updates(part)
            for node in self.nodes
            if isinstance(node, ast.While)
            or (isinstance(node, ast.For) and "range(" in ast.unparse(node.iter))
            for part in ast.walk(node)
        )


def statements_of(source: str | bytes, file: str) -> list[Statement]:
    found, flags = [], 0
    for node in ast.parse(source, file).body:
        code = compile(ast.Module([node], []), file, "exec", flags, dont_inherit=True)
        flags |= code.co_flags & __future__.annotations.compiler_flag
        found.append(Statement(node, code))
    return found


def _names(code: CodeType, *operations: str) -> set[str]:
    own = {op.argval for op in dis.get_instructions(code) if op.opname in operations}
    inner = (_names(part, *operations) for part in code.co_consts if isinstance(part, CodeType))
    return own.union(*inner)


def _updates(node: ast.AST) -> bool:
    if not isinstance(node, ast.Assign):
        return isinstance(node, ast.AugAssign)
    written = {_root(part) for target in node.targets for part in ast.walk(target)}
    return bool(written.intersection(map(_root, ast.walk(node.value))) - {""})


def _outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _FUNCTIONS):
            yield from _outside_functions(child)


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return getattr(node, "id", "")
