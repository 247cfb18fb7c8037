"""What all of a server's tabs share: the project, the workers and the report."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from everyarm.app.bringing import Incoming
from everyarm.app.drafts import Draft
from everyarm.app.messages import Job, Refused, Written
from everyarm.app.plan import Plan
from everyarm.app.project import REPORT, REPORT_FILES, Project
from everyarm.app.workers import Stopped, Worker
from everyarm.app.working import Temper
from everyarm.core.errors import InputError, Problem, refuse_any

LATEST_WARM_UP = 3.0  # seconds, if the browser is slow to open
BETWEEN_LOOKS = 1.0  # seconds, at the files for edits from outside


class Watcher(Protocol):
    def on_change(self) -> None: ...
    def on_progress(self) -> None: ...
    def repaint(self) -> None: ...


@dataclass
class Reporting:
    revision: int
    started: float = field(default_factory=time.monotonic)
    result: Written | Refused | None = None


class Desk:
    def __init__(self, project: Project, notice: str, incoming: Incoming | None) -> None:
        self.project, self.notice = project, notice
        self.incoming = incoming  # the command's file, for the first tab to ask about
        self.revision = 0
        self.tabs: set[Watcher] = set()
        self.uploads: dict[str, Incoming] = {}  # until their tabs claim them
        self.reporting: Reporting | None = None
        # A change must not wait behind the checks of the one before, nor the checks behind a report.
        self.quick = Worker(Temper(is_urgent=True), self._on_progress)
        self.thorough = Worker(Temper(keeps_results=True), self._on_progress)
        self.reporter = Worker(Temper(), self._on_progress)
        self.warming_up = Job("results:warm_up", project.folder)
        self._tasks: set[asyncio.Task[None]] = set()
        self._trouble: tuple[Problem, ...] = ()  # which keeps the folder from being followed
        self._read_plan()

    def _read_plan(self) -> None:
        self.plan, self.plan_problems = Plan(), tuple[Problem, ...]()
        try:
            refuse_any(self._trouble)
            self.plan = Plan.in_folder(self.project.folder)
        except InputError as refused:
            self.plan_problems = refused.problems

    def _on_progress(self) -> None:
        for tab in self.tabs:
            tab.on_progress()

    def _changed(self) -> None:
        self.revision += 1
        self._read_plan()
        self.thorough.stop()
        self.reporter.stop()
        for tab in self.tabs:
            tab.on_change()

    def _notice_edits(self) -> None:
        earlier = self._trouble
        try:
            is_changed, self._trouble = self.project.notice_edits(), ()
        except InputError as refused:
            is_changed, self._trouble = False, refused.problems
        if is_changed or self._trouble != earlier:
            self._changed()

    def edit(self, change: Callable[[Draft], str], *, is_gesture: bool = False) -> dict[str, str]:
        """Returns where the tab that asked should look next."""
        self._notice_edits()
        refuse_any(self.plan_problems)
        draft = Draft(self.project, Plan.in_folder(self.project.folder))
        label = change(draft)
        if self.project.change(label, draft.changes(self.plan), is_gesture=is_gesture):
            self._changed()
        return draft.goes_to

    def step(self, by: int) -> None:
        self._notice_edits()
        refuse_any(self._trouble)
        if self.project.step(by):
            self._changed()

    def job(self, verb: str) -> Job:
        return Job(verb, self.project.folder, self.revision)

    def in_background(self, work: Coroutine[None, None, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _report(self, reporting: Reporting) -> None:
        try:
            async for message in self.reporter.run(self.job("results:report")):
                assert isinstance(message, Written | Refused)
                reporting.result = message
        except Stopped:
            self.reporting = None if self.reporting is reporting else self.reporting
        for tab in self.tabs:
            tab.repaint()

    def make_report(self) -> None:
        self._notice_edits()
        if not self.is_reporting:
            self.reporting = Reporting(self.revision)
            self.in_background(self._report(self.reporting))

    @property
    def is_reporting(self) -> bool:
        return self.reporting is not None and self.reporting.result is None

    @property
    def has_report(self) -> bool:
        """Of the project as it now is."""
        made = self.reporting
        is_current = made is not None and made.revision == self.revision and isinstance(made.result, Written)
        return is_current and all((self.project.folder / REPORT / name).is_file() for name in REPORT_FILES)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(BETWEEN_LOOKS)
            with suppress(OSError):  # another program is in the middle of saving
                self._notice_edits()

    def open(self) -> None:
        if not self.plan.is_empty:
            self.quick.prepare(Job("reading:load", self.project.folder))
        self.in_background(self._watch())
        self.warm_up(after=LATEST_WARM_UP)

    def warm_up(self, after: float) -> None:
        """Once, and as soon as the first page is out, which it would delay."""
        for worker in self.quick, self.thorough:
            asyncio.get_running_loop().call_later(after, worker.prepare, self.warming_up)

    def close(self) -> None:
        for worker in self.quick, self.thorough, self.reporter:
            worker.close()
