"""Compile a loop with numba when it is first called, and keep the result for later processes."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cached_property, partial, update_wrapper
from pathlib import Path
from types import FunctionType
from typing import Any


def compiled(*fastmath: str) -> Callable[[Any], Callable[..., Any]]:
    """Decorate a function. `fastmath` names the liberties that LLVM may take with rounding."""
    return partial(_Compiled, fastmath=set(fastmath))


class _Compiled:
    def __init__(self, function: FunctionType, fastmath: set[str]) -> None:
        update_wrapper(self, function)
        self.function, self.fastmath = function, fastmath

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    @cached_property
    def callees(self) -> dict[str, _Compiled]:
        known = self.function.__globals__
        names = self.function.__code__.co_names
        return {name: known[name] for name in names if isinstance(known.get(name), _Compiled)}

    def source_files(self) -> set[str]:
        own = {__file__, inspect.getfile(self.function)}
        return own.union(*(callee.source_files() for callee in self.callees.values()))

    @cached_property
    def dispatcher(self) -> Callable[..., Any]:
        from numba import njit

        callees = {name: callee.dispatcher for name, callee in self.callees.items()}
        function = FunctionType(self.function.__code__, self.function.__globals__ | callees)
        # numba notices edits to the function's own file only, but names its cache after the
        # function. With a hash in that name, an edit to a callee's file compiles it afresh too.
        sources = b"".join(Path(file).read_bytes() for file in sorted(self.source_files()))
        function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:12]
        options: dict[str, Any] = {"fastmath": self.fastmath or False, "error_model": "numpy"}
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # no folder can be written, so each process compiles for itself
            return njit(**options)(function)
