"""The inside of a worker's process."""

import gc
import os
import signal
import threading
import time
import traceback
import warnings
from contextlib import suppress
from pkgutil import resolve_name
from queue import SimpleQueue
from typing import Any, NamedTuple

from everyarm.core.errors import InputError, Problem
from everyarm.core.progress import Progress, task, watching

RUN, STOP = "run", "stop"
DROP = "drop"  # nobody waits for it any longer, but what it has begun will serve the next
BETWEEN_REPORTS = 0.25  # seconds


class Temper(NamedTuple):
    is_urgent: bool = False  # it never waits for the sampler to compile
    keeps_results: bool = False


class _Abandoned(BaseException):
    """Not an `Exception`, which a report would take for the fault of one part, and go on."""


def fault(error: Exception) -> Problem:
    traceback.print_exception(error)  # in the terminal, for whoever reports it
    found = f"this failed through a fault in everyarm ({type(error).__name__}: {error})"
    return Problem(found, "Your work is saved. Undo the last change, and please report the fault.")


def _listen(connection: Any, jobs: SimpleQueue[Any], orders: dict[int, str]) -> None:
    with suppress(EOFError, OSError):
        while True:
            order, number, *job = connection.recv()
            orders[number] = order
            if order == RUN:
                jobs.put((number, *job))
    os._exit(0)  # the server has gone, however it ended


def _do(connection: Any, number: int, job: Any, orders: dict[int, str], temper: Temper) -> None:
    from everyarm.app.messages import Refused

    last_told = time.monotonic()

    def tell(progress: Progress) -> None:
        nonlocal last_told
        is_compiling = progress.total is None
        if orders[number] == STOP or (is_compiling and temper.is_urgent):
            raise _Abandoned
        if is_compiling or time.monotonic() - last_told > BETWEEN_REPORTS:
            connection.send((number, progress))
            last_told = time.monotonic()

    try:
        with watching(tell), task("Working", shows_parts=True):
            for message in resolve_name(f"everyarm.app.jobs.{job.verb}")(job):
                if orders[number] != RUN:
                    return
                connection.send((number, message))
    except InputError as refused:
        connection.send((number, Refused(refused.problems)))
    except Exception as error:  # noqa: BLE001 (the page must say something, and the worker go on)
        connection.send((number, Refused([fault(error)])))


def work(connection: Any, temper: Temper, collection_threshold: tuple[int, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server takes Ctrl+C, and ends this
    gc.set_threshold(*collection_threshold)
    warnings.simplefilter("ignore")  # what the user needs is in the notes
    jobs, orders = SimpleQueue[Any](), dict[int, str]()
    threading.Thread(target=_listen, args=(connection, jobs, orders), daemon=True).start()
    while True:
        number, job = jobs.get()
        with suppress(_Abandoned):
            if orders[number] == RUN:
                _do(connection, number, job, orders, temper)
        connection.send((number, None))
