"""Work on a second thread, which goes on while this one samples or compiles without Python's lock."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Event
from typing import Any

from everyarm.core.progress import Cancelled, Progress, checkpoint, task, watching

SECONDS_BETWEEN_CHECKPOINTS = 0.1


def await_done(future: Future[Any]) -> None:
    """The wait can be cancelled."""
    while wait([future], SECONDS_BETWEEN_CHECKPOINTS).not_done:
        checkpoint()


@contextmanager
def meanwhile(work: Callable[[], None]) -> Iterator[None]:
    """The work is done when the block ends. If the block fails or is cancelled, it stops at its next checkpoint."""
    abandoned = Event()

    def stop_if_abandoned(progress: Progress) -> None:
        if abandoned.is_set():
            raise Cancelled

    def watched() -> None:
        with watching(stop_if_abandoned), task("Meanwhile"):
            work()

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(watched)
        try:
            yield
            await_done(future)
        finally:
            abandoned.set()
    future.result()
