"""How the kernel is compiled, once, and kept on disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from numba import njit
from numba.core import event

from everyarm.core.progress import announce
from everyarm.engines.sampler.kernel.cache import SelfRepairingCache, fingerprint

# NaN and infinity keep their meaning, since a comparison with NaN is how a wild proposal gets rejected.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}

# Nothing is allocated in the kernel, so it can do without reference counts, which would cost more than the arithmetic.
_STEP: dict[str, Any] = _OPTIONS | {"_nrt": False, "no_cpython_wrapper": True}


def step(function: Callable[..., Any]) -> Any:
    """A function that only compiled code calls."""
    return njit(forceinline=True, **_STEP)(function)


def entry(function: Callable[..., Any]) -> Any:
    """A function that Python calls, which releases the GIL."""
    # Numba's cache notices a change only in the function's own file, so put everything else's digest in its name.
    function.__qualname__ += "_" + fingerprint(function)
    compiled = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # the user's cache folder cannot be written, so each process compiles
        compiled._cache = SelfRepairingCache(function)
    return compiled


_is_to_announce: ContextVar[bool] = ContextVar("is_to_announce", default=False)


class _Announcer(event.Listener):
    """Numba calls it in the thread that compiles, first for the entry and then for each of its steps.

    So a callback that cancels raises before anything is compiled, and the next call starts afresh.
    """

    def on_start(self, started: event.Event) -> None:
        if _is_to_announce.get():
            _is_to_announce.set(False)
            announce("Compiling the sampler. This happens once, and takes about 30 seconds.")

    def on_end(self, ended: event.Event) -> None:
        pass


# For good, since numba's list of listeners is shared by all threads, and must not change while one of them reads it.
event.register("numba:compile", _Announcer())


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """If this thread has to compile inside the block, tell its progress callback so, once."""
    token = _is_to_announce.set(True)
    try:
        yield
    finally:
        _is_to_announce.reset(token)
