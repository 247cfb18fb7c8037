"""One tab of the browser: where it is, what it asks for, and the work that it waits for."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import Any

from everyarm.app.adjustments import AS_PATIENTS, bring_table
from everyarm.app.bringing import USES, Incoming
from everyarm.app.desk import Desk
from everyarm.app.drafts import Draft, Form
from everyarm.app.edits import EDITS, WHAT_IF, slide
from everyarm.app.messages import Drawn, Job, Sections
from everyarm.app.pages import PAGES, Place
from everyarm.app.recognising import is_only_for_adjusting
from everyarm.app.screen import Screen
from everyarm.app.workers import Stopped, Worker
from everyarm.app.working import fault
from everyarm.core.errors import InputError, Problem, refusal
from everyarm.core.limits import require_within
from everyarm.readers.sheets import TOO_BIG

A_MOMENT = 0.1  # seconds


class Tab:
    def __init__(self, desk: Desk, paint: Callable[[], None], on_progress: Callable[[], None]) -> None:
        self.desk, self._paint, self.on_progress = desk, paint, on_progress
        self.seen = 0  # the number of the last request that has been acted on
        self.screen = Screen()
        self.incoming, desk.incoming = desk.incoming, None  # a file whose use the user has yet to choose
        self.refused: dict[str, list[Problem]] = {}  # the last request, by the id of its form
        self.waits_for: Worker | None = None
        self.started = time.monotonic()
        self.is_cancelled = False
        self._asked, self._is_narrow = Place(), False
        self._shown: tuple[int, Place, bool] | None = None
        self._work: asyncio.Task[None] | None = None
        self._due: asyncio.TimerHandle | None = None

    def _paint_now(self) -> None:
        if self._due:
            self._due.cancel()
        self._due = None
        self._paint()
        if self.waits_for is not self.desk.quick:
            self.desk.warm_up(after=3 * A_MOMENT)

    def repaint(self) -> None:
        """In a moment, since results may come before then, and each painting would hold them up."""
        self._due = self._due or asyncio.get_running_loop().call_later(A_MOMENT, self._paint_now)

    @property
    def pages(self) -> list[str]:
        """Those that the project has something for."""
        if (plan := self.desk.plan).outcomes:
            return list(PAGES)
        return ["data"] if self.desk.plan_problems else ["data", "adjust", *(["export"] if plan.adjustments else [])]

    @property
    def jobs(self) -> str | None:
        """The module that works out this page's results, if it is ready for any."""
        place, plan = self.place, self.desk.plan
        if place.page == "adjust":
            options = plan.adjustments.get(place.adjustment, {})
            is_ready = "patients" in options and ("arms" in options or options.get("method") == "ml-nmr")
            return "adjusting" if is_ready else None
        return "results" if plan.outcomes else None

    @property
    def place(self) -> Place:
        """The one that was asked for, or the nearest that the project has."""
        asked, outcomes, adjustments = self._asked, self.desk.plan.outcomes, self.desk.plan.adjustments
        first = "adjust" if adjustments and not outcomes else "data"
        page = asked.page if asked.page in self.pages else first
        adjustment = asked.adjustment if asked.adjustment in adjustments else next(iter(adjustments), "")
        return replace(
            asked,
            page=page,
            outcome=asked.outcome if asked.outcome in outcomes else next(iter(outcomes), ""),
            scenario=(asked.scenario or WHAT_IF) if page == "evidence" else "",
            adjustment=adjustment if page == "adjust" else "",
            every=asked.every if len(outcomes) > 1 else "",
        )

    def job(self, verb: str) -> Job:
        return self.desk.job(verb)._replace(place=self.place, is_narrow=self._is_narrow, drawn=self.screen.drawn)

    async def _follow(self, worker: Worker, verb: str) -> None:
        self.waits_for = worker
        async with aclosing(worker.run(self.job(verb))) as messages:
            async for message in messages:
                self.screen.take(message)
                if isinstance(message, Sections | Drawn):
                    self._paint_now()
                else:
                    self.repaint()

    async def _compute(self) -> None:
        desk = self.desk
        try:
            if self.place.page == "data":
                await self._follow(desk.quick, "reading:preview")
            else:
                await self._follow(desk.quick, f"{self.jobs}:look")
                if not self.screen.has_current_problems:
                    await asyncio.sleep(A_MOMENT)  # in which the browser can draw, or a slider move on
                    desk.thorough.prepare(desk.warming_up)  # first, so that the compiling is never stopped
                    await self._follow(desk.thorough, f"{self.jobs}:in_full")
            self.screen.finish()
        except Stopped:
            self.is_cancelled = True
        self.waits_for = None
        self._paint_now()

    def _stop_work(self) -> None:
        """Nothing more that it sends can reach the screen."""
        if self._work:
            self._work.cancel()
        self._work = self.waits_for = None

    def on_change(self) -> None:
        place = self.place
        if (now := (self.desk.revision, replace(place, every=""), self._is_narrow)) == self._shown:
            return
        self._stop_work()
        earlier, self._shown = self._shown, now
        if earlier and (earlier[1].outcome, earlier[1].adjustment) == (place.outcome, place.adjustment) and self.jobs:
            self.screen = self.screen if earlier[1].page == place.page else Screen(self.screen.contents)
        else:
            self.screen = Screen()
        self.screen.outdate()
        self.is_cancelled, self.started = False, time.monotonic()
        if self.jobs:
            self.waits_for = self.desk.quick
            self._work = asyncio.create_task(self._compute())
        self.repaint()

    def close(self) -> None:
        self._stop_work()
        self.desk.tabs.discard(self)

    def _edit(self, change: Callable[[Draft], str], *, is_gesture: bool = False) -> None:
        self._asked = replace(self._asked, **self.desk.edit(change, is_gesture=is_gesture))

    def _arrive(self, incoming: Incoming) -> None:
        self.incoming = incoming
        if self.place.page == "adjust":  # which asks what it is
            return
        if is_only_for_adjusting(incoming):  # whose rows the page of data would show
            self._use(AS_PATIENTS)
            return
        self._asked = replace(self._asked, page="data")
        if not self.desk.plan.outcomes:
            self._use(Form({"value": ["afresh"]}))

    def _use(self, form: Form) -> None:
        incoming, self.incoming = self.incoming, None
        use, _, file = form["value"].partition(" ")
        if incoming and form["role"]:
            self._edit(partial(bring_table, incoming=incoming, form=form))
        elif incoming and use in USES:
            self._asked = Place("data", self._asked.outcome)
            self._edit(partial(USES[use], incoming=incoming, form=Form({**form.fields, "file": [file]})))

    def _uploaded(self, form: Form) -> Incoming:
        require_within("bytes in a file", int(form["size"]), TOO_BIG)
        if form["upload"] not in self.desk.uploads:
            raise refusal("the file could not be read", "Drop a file, and not a folder; or choose it with the button.")
        return self.desk.uploads.pop(form["upload"])

    def _act(self, verb: str, form: Form) -> None:
        match verb:
            case "go":
                pass
            case "undo" | "redo":
                self.desk.step(-1 if verb == "undo" else 1)
            case "upload" if form["role"]:
                self.incoming = self._uploaded(form)
                self._use(form)
            case "upload":
                self._arrive(self._uploaded(form))
            case "example":
                self._arrive(Incoming.example(form["value"]))
            case "template":
                self._arrive(Incoming.template(form["value"]))
            case "use":
                self._use(form)
            case "report":
                self.desk.make_report()
            case "cancel_report":
                self.desk.reporter.stop()
            case "cancel":
                if self.waits_for:
                    self.waits_for.stop()
            case "resume":
                self._shown = None
            case _:
                self._edit(lambda draft: EDITS[verb](draft, form), is_gesture=EDITS[verb] is slide)

    def request(self, request: Mapping[str, Any]) -> None:
        """The browser repeats each until it is told that it has been seen."""
        if request["number"] <= self.seen:
            return
        self.seen, self.refused, self._is_narrow = request["number"], {}, bool(request["is_narrow"])
        if request["verb"] == "go":
            self._asked = Place.of(request["fragment"])
        self.desk.notice = "" if self.seen > 1 else self.desk.notice
        try:
            self._act(request["verb"], Form(request["fields"]))
        except InputError as refused:
            self.refused = {request["source"]: list(refused.problems)}
        except Exception as error:  # noqa: BLE001 (Shiny would end the session)
            self.refused = {request["source"]: [fault(error)]}
        self.on_change()
        if self.waits_for:
            self.repaint()
        else:
            self._paint_now()
