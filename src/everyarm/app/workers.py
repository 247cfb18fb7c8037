"""The processes that do the work, so that the server always answers, and anything can be stopped."""

import asyncio
import gc
import multiprocessing
import threading
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from everyarm.app.messages import Job, Message, Refused
from everyarm.app.working import DROP, RUN, STOP, Temper, work
from everyarm.core.errors import Problem
from everyarm.core.progress import Progress

PATIENCE = 3.0  # seconds, after which work that was told to stop is killed
DIED = Problem("the work ended unexpectedly, perhaps for want of memory", "Try again, or with fewer studies.")


class Stopped(Exception):
    """The work was cancelled by something other than its own caller."""


@dataclass
class _Pending:
    job: Job
    inbox: asyncio.Queue[Message | Stopped | None] = field(default_factory=asyncio.Queue)
    is_stopped: bool = False
    is_preparation: bool = False  # nobody waits for it, and it is never stopped


class Worker:
    """One process, which does its jobs in order. It starts when it is first needed."""

    def __init__(self, temper: Temper, on_progress: Callable[[], object]) -> None:
        self.progress: Progress | None = None
        self._temper, self._on_progress = temper, on_progress
        self._pending: dict[int, _Pending] = {}
        self._preparations: list[Job] = []
        self._numbers = count()
        self._process: Any = None
        self._connection: Any = None

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=work, args=(theirs, self._temper, gc.get_threshold()), daemon=True)
        self._process.start()
        theirs.close()
        threading.Thread(target=self._listen, args=(self._connection, asyncio.get_running_loop()), daemon=True).start()
        for job in self._preparations:
            self._submit(_Pending(job, is_preparation=True))

    def _listen(self, connection: Any, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # from a loop that has closed
            with suppress(EOFError, OSError):
                while True:
                    loop.call_soon_threadsafe(self._receive, *connection.recv())
            loop.call_soon_threadsafe(self._bury, connection)

    def _receive(self, number: int, message: Message | Progress | None) -> None:
        if (pending := self._pending.get(number)) is None:
            return
        if message is None:
            del self._pending[number]
        if message is None or isinstance(message, Progress):
            self.progress = message
            self._on_progress()
        if not isinstance(message, Progress):
            pending.inbox.put_nowait(message)

    def _send(self, *order: Any) -> None:
        with suppress(OSError):  # it has died, which `_listen` finds too
            self._connection.send(order)

    def _submit(self, pending: _Pending) -> int:
        if self._process is None:
            self._start()
        self._pending[number := next(self._numbers)] = pending
        self._send(RUN, number, pending.job)
        return number

    def close(self) -> list[_Pending]:
        """Returns what was left undone, and is still awaited."""
        if self._process is not None:
            self._process.kill()
            self._process.join()
        left = [one for one in self._pending.values() if not (one.is_stopped or one.is_preparation)]
        self._process, self._connection, self._pending, self.progress = None, None, {}, None
        return left

    def _bury(self, connection: Any) -> None:
        for pending in self.close() if connection is self._connection else ():
            pending.inbox.put_nowait(Refused([DIED]))
            pending.inbox.put_nowait(None)

    def _kill_if_still_at(self, number: int) -> None:
        if number == next(iter(self._pending), None):
            for pending in self.close():
                self._submit(pending)

    def _stop(self, number: int) -> None:
        self._pending[number].is_stopped = True
        self._pending[number].inbox.put_nowait(Stopped())
        self._send(STOP, number)
        asyncio.get_running_loop().call_later(PATIENCE, self._kill_if_still_at, number)

    def stop(self) -> None:
        """All that has been asked of it so far."""
        for number, pending in self._pending.items():
            if not (pending.is_stopped or pending.is_preparation):
                self._stop(number)

    def prepare(self, job: Job) -> None:
        """Once in the life of each process."""
        if job not in self._preparations:
            self._submit(_Pending(job, is_preparation=True))
            self._preparations.append(job)

    async def run(self, job: Job) -> AsyncGenerator[Message, None]:
        self._submit(pending := _Pending(job))
        try:
            while (message := await pending.inbox.get()) is not None:
                if isinstance(message, Stopped):
                    raise message
                yield message
        finally:
            for number in [number for number, one in self._pending.items() if one is pending and not one.is_stopped]:
                if self._temper.keeps_results:
                    self._send(DROP, number)
                else:
                    self._stop(number)
