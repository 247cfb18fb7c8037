"""Sharing the writing of a report with a second process. The files are the same with it or without."""

import gc
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from everyarm.core.processes import processes
from everyarm.reports.meanwhile import await_done

Made = TypeVar("Made")
JOBS_IN_HAND = 2  # one that it is doing, and one on its way
SECONDS_IN_A_TURN = 0.0005  # with Python's lock, for which the threads that carry a job wait at each piece of it

_hand_over: ContextVar[Callable[[Callable[[], Any]], Future[Any]] | None] = ContextVar("hand_over", default=None)


def call_by_name(name: str, *arguments: Any) -> Any:
    """So that only the process that does the work loads its libraries."""
    return resolve_name(name)(*arguments)


def _warm_up() -> None:
    """Loads the libraries and the fonts."""
    from matplotlib.figure import Figure

    from everyarm.plots.saving import files_of
    from everyarm.render.spreadsheets import workbook_of
    from everyarm.render.word import as_word

    figure = Figure(figsize=(6, 0.2))
    figure.text(0, 0, "0")
    files_of(figure, ["svg", "png"])
    workbook_of([])
    as_word("", [])


@contextmanager
def with_second_process() -> Iterator[None]:
    """It loads its libraries while this one fits. It would lack any settings that a program had given matplotlib."""
    # Jobs wait for a thread here, from which they can be taken back. The pool would claim several at once.
    with ThreadPoolExecutor(JOBS_IN_HAND) as couriers, processes(1) as pool:
        pool.submit(gc.set_threshold, *gc.get_threshold())
        pool.submit(_warm_up)
        token = _hand_over.set(lambda work: couriers.submit(lambda: pool.submit(work).result()))
        usual_turn = sys.getswitchinterval()
        sys.setswitchinterval(SECONDS_IN_A_TURN)
        try:
            yield
        finally:
            sys.setswitchinterval(usual_turn)
            _hand_over.reset(token)


class Job(Generic[Made]):
    """The second process takes jobs up from the first, so their results are best asked for from the last."""

    def __init__(self, function: Callable[..., Made], *arguments: Any) -> None:
        self._work = partial(function, *arguments)
        hand_over = _hand_over.get()
        self._elsewhere: Future[Made] | None = hand_over(self._work) if hand_over else None

    def result(self) -> Made:
        """It is done here, unless the other process has begun it and succeeds."""
        if self._elsewhere and not self._elsewhere.cancel():
            await_done(self._elsewhere)
            if not self._elsewhere.exception():
                return self._elsewhere.result()
        return self._work()
