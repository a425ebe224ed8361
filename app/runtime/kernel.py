"""How every inner loop is compiled."""

import hashlib
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba import njit

# Inside a kernel, numpy's scalars are plain machine numbers; this tells the type checker so.
int32 = cast(Callable[[Any], int], np.int32)
int64 = cast(Callable[[Any], int], np.int64)
float64 = cast(Callable[[Any], float], np.float64)
float32 = cast(Callable[[Any], float], np.float32)

_ROOT = Path(__file__).parents[2]
_OUR_IMPORTS = re.compile(rb"^(?:from|import) (app\.[\w.]+)", re.MULTILINE)

# No `parallel`, so threads are safe; of `fastmath`, only what keeps infinities intact.
_compile = partial(njit, error_model="numpy", fastmath={"contract", "arcp", "reassoc", "nsz"})
_compile_inner = partial(_compile, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def kernel[Function: Callable](function: Function) -> Function:
    return _cached(function, nogil=True)


def brief[Function: Callable](function: Function) -> Function:
    """A kernel that keeps the GIL: it is done sooner than another thread could wake to take it."""
    return _cached(function, nogil=False)


def inner[Function: Callable](function: Function) -> Function:
    """A kernel that only kernels call. It needs no Python wrapper, which halves its compilation."""
    return cast(Function, _compile_inner()(function))


def helper[Function: Callable](function: Function) -> Function:
    """An inner kernel that makes no array. Reference counts would cost more than its work."""
    return cast(Function, _compile_inner(_nrt=False)(function))


def inlined[Function: Callable](function: Function) -> Function:
    """A helper on `lanes`, which must stay in their registers."""
    return cast(Function, _compile_inner(_nrt=False, forceinline=True)(function))


def _cached[Function: Callable](function: Function, nogil: bool) -> Function:
    # numba names a cache after the function, and watches the function's own file alone. But the
    # code holds the kernels and constants of other files too.
    function.__qualname__ += f"_{_digest_with_imports(function.__module__)}"
    return cast(Function, _compile(cache=True, nogil=nogil)(function))


@cache
def _digest_with_imports(module: str) -> str:
    digest, modules = hashlib.sha256(), [module]
    for name in modules:  # the list grows
        path = _ROOT.joinpath(*name.split("."))
        source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
        digest.update(source)
        imported = dict.fromkeys(found.decode() for found in _OUR_IMPORTS.findall(source))
        modules += [other for other in imported if other not in modules]
    return digest.hexdigest()[:12]
