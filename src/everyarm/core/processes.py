"""Other processes on this machine. Unlike the standard library's, loky's need no `__main__` guard in a script."""

import signal
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from loky import ProcessPoolExecutor

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
IDLE_SECONDS = 20  # after which a worker leaves, as it must if its parent was killed


@contextmanager
def processes(count: int) -> Iterator[Executor]:
    """They leave an interrupt to this one, and are stopped at the end whatever they are doing."""
    pool = ProcessPoolExecutor(
        count, timeout=IDLE_SECONDS, env=ONE_THREAD, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
