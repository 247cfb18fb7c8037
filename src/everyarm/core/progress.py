"""Long work tells a callback how far it is. Whatever the callback raises stops the work, and reaches the caller."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

from everyarm.core.kinds import wrong
from everyarm.core.progress_display import ProgressDisplay, is_interactive


class Progress(NamedTuple):
    """What a `progress` callback is given: `done` of `total` steps of a `task`. One of unknown length has no total."""

    task: str
    done: float
    total: float | None


class Cancelled(Exception):
    """For a `progress` callback to raise, to stop the work."""


Callback = Callable[[Progress], object]


class _Stopped(BaseException):
    """Carries what a callback raised past the handlers that keep one part's fault from losing the others."""

    def __init__(self, raised: Exception) -> None:
        self.raised = raised


@dataclass
class _Running:
    callback: Callback | None
    latest: Progress
    shows_parts: bool = False

    def tell(self, progress: Progress) -> None:
        try:
            if self.callback is not None:
                self.callback(progress)
        except Exception as raised:  # noqa: BLE001 (it is raised again where the task began)
            raise _Stopped(raised) from None

    def update(self, done: float, total: float) -> None:
        self.latest = Progress(self.latest.task, done, total)
        self.tell(self.latest)


# Each thread has its own, so that a server's requests do not share them.
_callback: ContextVar[Callback | None] = ContextVar("callback", default=None)
_running: ContextVar[_Running | None] = ContextVar("running", default=None)


@contextmanager
def watching(progress: Callback | None) -> Iterator[None]:
    """Send the progress of all work inside a `with` block to a callback, such as that of a fit's methods.

    Args:
        progress: A function of one `Progress`. To cancel the work, it raises `Cancelled` or any other exception.

    Returns:
        A context manager, which holds for this thread alone.

    Example:
        >>> fit, seen = ea.bayes("example:antiplatelet"), []
        >>> with ea.watching(seen.append):
        ...     splits = fit.node_split()
        >>> seen[0].task
        'Splitting nodes'
    """
    if progress is not None and not callable(progress):
        raise wrong("progress", progress, "Give a function, which will be called with a `Progress`.")
    token = _callback.set(_callback.get() if progress is None else progress)
    try:
        yield
    finally:
        _callback.reset(token)


@contextmanager
def task(name: str, *, shows_parts: bool = False) -> Iterator[Callable[[float, float], None]]:
    """Yields a function to call with the work done and the total.

    A task inside another only repeats that one's, unless that one `shows_parts`.
    """
    if (outer := _running.get()) is not None and not outer.shows_parts:
        checkpoint()
        yield lambda done, total: checkpoint()
        return
    with ExitStack() as stack:
        callback = _callback.get()
        if callback is None and is_interactive():
            callback = stack.enter_context(ProgressDisplay())
        running = _Running(callback, Progress(name, 0, 1), shows_parts)
        stack.callback(_running.reset, _running.set(running))
        try:
            running.update(0, 1)
            yield running.update
            running.update(running.latest.total or 1, running.latest.total or 1)
        except _Stopped as stopped:
            raise stopped.raised from None


def checkpoint() -> None:
    """A place where long work can be cancelled."""
    if (running := _running.get()) is not None:
        running.tell(running.latest)


def announce(message: str) -> None:
    """Of a step whose length is unknown, within a task."""
    if (running := _running.get()) is not None:
        running.tell(Progress(message, 0, None))
