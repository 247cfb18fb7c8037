"""The compiled kernel on disk, which is used only if it is both current and whole."""

import hashlib
import inspect
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserProvidedCacheLocator, UserWideCacheLocator
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.extending import is_jitted

CONSTANT_TYPES = Number, str, bytes, tuple, np.generic, np.ndarray  # numba freezes such globals into the code


def fingerprint(function: Callable[..., Any]) -> str:
    """Of all that is compiled into the function: its package's source, and constants and steps from anywhere."""
    modules = _modules_used_by(inspect.getmodule(function))
    files = {*Path(inspect.getfile(function)).parent.glob("*.py"), *(Path(inspect.getfile(one)) for one in modules)}
    constants = [
        pickle.dumps((name, value))
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, CONSTANT_TYPES) and not name.startswith("__")
    ]
    return hashlib.sha256(b"".join([*map(Path.read_bytes, sorted(files)), *constants])).hexdigest()[:12]


def _modules_used_by(first: Any) -> list[ModuleType]:
    """Itself, and the project's modules that it imports whole or takes compiled functions from, and so on."""
    project, modules = first.__name__.partition(".")[0], [first]
    for module in modules:
        for value in vars(module).values():
            used = inspect.getmodule(value.py_func) if is_jitted(value) else value
            if isinstance(used, ModuleType) and used.__name__.startswith(f"{project}.") and used not in modules:
                modules.append(used)
    return modules


class _Checksummed(CompileResultCacheImpl):
    """Damaged machine code would load and run. A zlib stream, even one that is not compressed, carries a checksum."""

    # Not beside the package. Numba tests a folder with a temporary file, and where Windows denies it that, Python
    # goes on trying other names for hours.
    _locator_classes = [UserProvidedCacheLocator, UserWideCacheLocator]  # noqa: RUF012 - numba declares a list

    def reduce(self, compiled: Any) -> bytes:
        return zlib.compress(dumps(super().reduce(compiled)), level=0)

    def rebuild(self, target_context: Any, payload: bytes) -> Any:
        return super().rebuild(target_context, pickle.loads(zlib.decompress(payload)))


class SelfRepairingCache(FunctionCache):
    _impl_class = _Checksummed

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # Numba would first set up its whole compiler, which takes longer than most fits. Machine code needs only this.
        rtsys.initialize(target_context)
        try:
            return self._load_overload(signature, target_context)
        except Exception:  # noqa: BLE001 - a damaged pickle can raise anything, and compiling again mends all of it
            try:
                self.flush()
            except OSError:
                self.disable()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk need only cost the next run its compilation
            super().save_overload(signature, compiled)
