"""Work on a second thread, which goes on while this one samples, compiles or compresses without Python's lock."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Event
from typing import TypeVar

from everyarm.core.progress import Cancelled, Progress, checkpoint, task, watching

Made = TypeVar("Made")
SECONDS_BETWEEN_CHECKPOINTS = 0.1


@contextmanager
def meanwhile(work: Callable[[], Made]) -> Iterator[Future[Made]]:
    """The work is done when the block ends. If the block fails or is cancelled, it stops at its next checkpoint."""
    abandoned = Event()

    def stop_if_abandoned(progress: Progress) -> None:
        if abandoned.is_set():
            raise Cancelled

    def watched() -> Made:
        with watching(stop_if_abandoned), task("Meanwhile"):
            return work()

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(watched)
        try:
            yield future
            while wait([future], SECONDS_BETWEEN_CHECKPOINTS).not_done:
                checkpoint()
        finally:
            abandoned.set()
