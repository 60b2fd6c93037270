"""Numba's compiler, without the work that these kernels do not need.

The private methods that are overridden here only save time: were Numba to stop calling them, the
kernels would get its usual optimisation.
"""

import copy
import gc
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """Optimises once and without vectorisers, as traced code is already unrolled and vectorised."""

    def __init__(self, codegen: Any, name: str) -> None:
        def passes(cost: str | None = None, **_: Any) -> Any:
            level = 0 if cost == "cheap" else 2  # Numba's cheap round only prunes reference counts.
            return codegen._module_pass_manager(
                opt=level, loop_vectorize=False, slp_vectorize=False
            )

        own = copy.copy(codegen)  # The original also compiles the user's functions.
        own._module_pass_manager = passes
        super().__init__(own, name)
        self.enable_object_caching()

    def _optimize_functions(self, module: Any) -> None:
        """Leave them to the passes over the whole module."""


class QuickCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        # Nearly all that compiling allocates lives until it ends, so collecting would find little.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()
