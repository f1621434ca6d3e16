"""How inner loops are compiled, this package's and its users'."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache

# Serial, so that forked workers survive. No fastmath, so that a lane's result does not depend
# on whether it falls in a SIMD register or in a loop's scalar tail.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True}
_LEAN_OPTIONS: dict[str, Any] = _OPTIONS | {"_nrt": False}
_BUILT_INTO_NUMBA = ("builtins", "llvmlite", "math", "numba", "numpy")


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` with numba on first use, and keep the result on disk.

    It is compiled again once its code, a kernel that it calls or a global value that they read has
    changed, in whatever file. Indices are not checked.
    """
    return _cached(function, numba.njit(function, **_OPTIONS))


def lean_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that neither makes nor returns an array, and so need not count references."""
    return _cached(function, numba.njit(function, **_LEAN_OPTIONS))


def _cached(function: Callable[..., Any], compiled: Any) -> Callable[..., Any]:
    if function.__module__ in sys.modules:  # numba imports the module to load a result
        with suppress(RuntimeError):  # no source file, or nowhere to write
            compiled._cache = _Cache(function)
    return compiled


class _Cache(FunctionCache):
    """numba's own cache notices edits to the kernel's file alone."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        frozen = repr([_OPTIONS, self._py_func.__module__, *_frozen(self._py_func, (), set())])
        return super()._index_key(signature, codegen), hashlib.sha256(frozen.encode()).digest()


def _frozen(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[Any]:
    """What numba builds into a kernel that uses `value`, and mentions the attributes `names`."""
    if isinstance(value, ModuleType | type):
        home = value.__name__ if isinstance(value, ModuleType) else value.__module__
        if home.partition(".")[0] not in _BUILT_INTO_NUMBA and (value, names) not in seen:
            seen.add((value, names))
            yield from _frozen(tuple(getattr(value, name, None) for name in names), names, seen)
        yield value.__name__
    elif isinstance(function := getattr(value, "__wrapped__", value), FunctionType):
        yield function.__qualname__
        if function not in seen and function.__module__.partition(".")[0] not in _BUILT_INTO_NUMBA:
            seen.add(function)
            names = _names(function.__code__)
            cells = [cell.cell_contents for cell in function.__closure__ or ()]
            used = function.__code__, function.__defaults__, *cells
            yield from _frozen((*used, *map(function.__globals__.get, names)), names, seen)
    elif isinstance(value, CodeType):
        yield from _frozen((value.co_code, value.co_names, value.co_consts), names, seen)
    elif isinstance(value, tuple):
        yield len(value)
        for each in value:
            yield from _frozen(each, names, seen)
    elif isinstance(value, np.ndarray | np.generic):
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    else:
        yield value


def _names(code: CodeType) -> tuple[str, ...]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return sum(inner, code.co_names)
