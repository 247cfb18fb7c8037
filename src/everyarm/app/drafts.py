"""A change to a project while it is being made, and the form that asks for it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from everyarm.app.plan import Editable, Plan
from everyarm.app.project import COPIES, TYPED, Changes, Project
from everyarm.core.files import as_csv
from everyarm.readers.judgements import COLUMNS, Judgement, read_judgements
from everyarm.reports.judging import JUDGEMENTS_FILE
from everyarm.reports.settings import SETTINGS_FILE


@dataclass(frozen=True)
class Form:
    """What was sent, with the outcome and the scenario that its page showed."""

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
        return [self.plan.scenarios.setdefault(form["scenario"], {})] if form["scenario"] else self.outcomes_for(form)

    @property
    def judgements(self) -> tuple[Judgement, ...]:
        path = self.project.folder / self.plan.of_report["judgements"]
        return read_judgements(path) if path.is_file() else ()

    def judge(self, judgements: Iterable[Judgement]) -> None:
        """These, and no others."""
        self.written[JUDGEMENTS_FILE] = as_csv([COLUMNS, *(one[: len(COLUMNS)] for one in judgements)])
        self.plan.of_report["judgements"] = JUDGEMENTS_FILE

    def changes(self, before: Plan) -> Changes:
        """Only a file that the plan has let go of is removed."""
        dropped = (name for name in before.files if name not in self.plan.files and name in self.project.files)
        removed = dict.fromkeys(name for name in dropped if name.startswith((f"{COPIES}/", f"{TYPED}/")))
        return {**removed, **self.written, SETTINGS_FILE: self.plan.as_settings().as_toml().encode()}
