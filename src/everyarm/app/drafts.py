"""A change to a project while it is being made, and the form that asks for it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from everyarm.app.plan import Editable, Plan
from everyarm.app.project import COPIES, TYPED, Changes, Project
from everyarm.readers.judgements import Judgement, read_judgements, with_judgements
from everyarm.readers.sources import content_at, followed
from everyarm.reports.settings import JUDGEMENTS_FILE, SETTINGS_FILE

HEADING = "# You can edit this. A change in the app writes it again, without any comments of yours.\n"


@dataclass(frozen=True)
class Form:
    """What was sent, with the outcome, scenario and adjustment that its page showed."""

    fields: Mapping[str, Sequence[str]]

    def __getitem__(self, name: str) -> str:
        return next(iter(self.every(name)), "")

    def every(self, name: str) -> list[str]:
        return [str(text) for text in self.fields.get(name, ())]


@dataclass
class Draft:
    project: Project
    plan: Plan
    written: dict[str, bytes] = field(default_factory=dict)
    goes_to: dict[str, str] = field(default_factory=dict)  # where the tab that asked should look next

    def outcomes_for(self, form: Form) -> list[Editable]:
        own = self.plan.options_of(form["outcome"])
        return list(self.plan.outcomes.values()) if form["every"] else [own]

    def targets(self, form: Form) -> list[Editable]:
        """The tables of options that the form is meant to change."""
        if form["adjustment"]:
            return [self.plan.adjustment(form["adjustment"])]
        return [self.plan.scenarios.setdefault(form["scenario"], {})] if form["scenario"] else self.outcomes_for(form)

    @property
    def _table(self) -> Path | None:
        path = self.project.folder / JUDGEMENTS_FILE
        return path if path.is_file() else None

    @property
    def judgements(self) -> tuple[Judgement, ...]:
        return read_judgements(self._table) if self._table else ()

    def judge(self, judgements: Iterable[Judgement]) -> None:
        """These, and no others."""
        self.written[JUDGEMENTS_FILE] = with_judgements(self._table, judgements)

    def changes(self, before: Plan) -> Changes:
        """Only a file that the plan has let go of is removed."""
        dropped = (name for name in before.files if name not in self.plan.files and name in self.project.files)
        removed = dict.fromkeys(name for name in dropped if name.startswith((f"{COPIES}/", f"{TYPED}/")))
        copied = {}
        if self.plan.of_report.get("patients") and not before.of_report.get("patients"):
            kept = (name for name in self.plan.files if name in self.project.files)
            copied = {name: followed(content_at(str(self.project.folder / name)), name) for name in kept}
        return {
            **removed,
            **copied,
            **self.written,
            SETTINGS_FILE: (HEADING + self.plan.as_settings().as_toml()).encode(),
        }
