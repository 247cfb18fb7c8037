"""Data on their way into a project, which keeps its own copy of each file, or a link to one that is confidential."""

import re
from collections.abc import Collection, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from everyarm.app.drafts import Draft, Form
from everyarm.app.plan import ONLY, Editable, Plan
from everyarm.app.project import COPIES, TYPED
from everyarm.core.errors import InputError, refusal, unknown
from everyarm.core.files import as_csv, write_together
from everyarm.core.folder import digest_of
from everyarm.families.catalogue import FAMILIES
from everyarm.families.estimates import CONTRAST
from everyarm.families.names import SUMMARISED_KINDS, SURVIVAL_KIND
from everyarm.families.ordered import ORDERED
from everyarm.readers.bundled import EXAMPLE_PREFIX, EXAMPLES, example_path, outcome_of_example, resolve
from everyarm.readers.corrections import Cell
from everyarm.readers.inputs import is_confidential
from everyarm.readers.judgements import read_judgements, with_judgements
from everyarm.readers.links import Link
from everyarm.readers.populations.withholding import may_hold_patients
from everyarm.readers.sources import content_at
from everyarm.reports.settings import JUDGEMENTS_FILE, UNNAMED, Settings, evidence_record, with_tables_moved

LONGEST_NAME = 60  # characters, which any file system has room for
# What is better, or large, in one outcome need not be in another.
OF_ONE_OUTCOME = (
    "better",
    "important",
    "threshold",
    "ordered",
    "counts",
    "baseline_risk",
    "baselines",
    "outcome_name",
    "outcome_type",
    "comparison_type",
    "bias",
    *("horizon", "cuts", "powers", "times"),
)
TEMPLATES = {
    name: ("study", "treatment", *family.columns) for name, family in FAMILIES.items() if name not in SUMMARISED_KINDS
}
TEMPLATES[CONTRAST.name] = "study", "treatment1", "treatment2", "effect", "se"
TEMPLATES[ORDERED.name] += "ACR20", "ACR50", "ACR70"
TEMPLATES[SURVIVAL_KIND] = "study", "treatment", "time", "event"


class Incoming(NamedTuple):
    name: str
    content: bytes
    folder: str = COPIES
    path: str | None = None  # if it came from a file that can be found again
    roles: Collection[str] = ()  # that it has among the tables of adjustments

    @property
    def is_confidential(self) -> bool:
        is_ours = self.folder == TYPED or outcome_of_example(self.name, digest_of(self.content))
        if is_ours or Link.held_in(self.content, self.name):
            return False
        if self.roles:
            return any(may_hold_patients(role, self.content, self.name) for role in self.roles)
        return is_confidential(self.content, self.name)

    @classmethod
    def named(cls, name: str, content: bytes) -> "Incoming":
        """Under as much of its own name as is safe on every system, and in the address of a cell."""
        safe = Path(re.sub(r'[][<>:"/\\|?*=\x00-\x1f\ud800-\udfff]', "_", name).strip(" .~") or "data")
        return cls(safe.stem[:LONGEST_NAME] + safe.suffix[:10], content)

    @classmethod
    def at(cls, path: str) -> "Incoming":
        return cls.named(Path(resolve(path)).name, content_at(str(resolve(path))))._replace(path=str(resolve(path)))

    @classmethod
    def example(cls, name: str) -> "Incoming":
        return cls.at(str(example_path(name)))

    @classmethod
    def template(cls, kind: str) -> "Incoming":
        if kind not in TEMPLATES:
            raise InputError(unknown("template", kind, list(TEMPLATES)))
        return cls(f"{kind}.csv", as_csv([TEMPLATES[kind]]), TYPED)


def numbered(stem: str, suffix: str = "") -> Iterator[str]:
    return (f"{stem}{f' ({number})' if number > 1 else ''}{suffix}" for number in count(1))


def stored(draft: Draft, incoming: Incoming, replacing: Collection[str] = ()) -> str:
    """Its path. No other file of the project has its name, by which a refusal or a correction knows it."""
    others = (name for name in (*draft.project.files, *draft.written) if name not in replacing)
    taken, own = {Path(name).name.casefold() for name in others}, Path(incoming.name)
    names = numbered(own.stem, own.suffix)
    path = f"{incoming.folder}/{next(name for name in names if name.casefold() not in taken)}"
    path = next((old for old in replacing if old.casefold() == path.casefold()), path)  # one file, on Windows
    draft.written[path] = incoming.content
    if not draft.plan.of_report.get("patients") and incoming.is_confidential:
        draft.written[path] = Link.to(
            incoming.content, incoming.path or draft.project.aside(incoming.content)
        ).as_bytes()
    return path


def start_afresh(draft: Draft, incoming: Incoming, form: Form) -> str:
    """A project's first network keeps the adjustments that came before it."""
    if draft.plan.outcomes:
        replaced, draft.plan = draft.plan.files, Plan()
    else:
        replaced = []
    draft.plan.outcomes = {ONLY: {"files": (stored(draft, incoming, replaced),)}}
    draft.written[JUDGEMENTS_FILE] = with_judgements(None, ())
    return f'Start with "{incoming.name}"'


def _readdressed(options: Editable, old: str, new: str | None) -> None:
    """The corrections of a file follow it to its new name, or go with it."""
    cells = {Cell.at(address): values for address, values in options.pop("correct", {}).items()}
    kept = {
        str(cell._replace(file=new) if cell.file == old else cell): values
        for cell, values in cells.items()
        if new or cell.file != old
    }
    options.update({"correct": kept} if kept else {})


def replace_file(draft: Draft, incoming: Incoming, form: Form) -> str:
    """By a newer version, under the same choices."""
    if (old := form["file"]) not in draft.plan.files:
        raise refusal("that file is no longer in the project", "Bring the new one again.")
    new = stored(draft, incoming._replace(roles=draft.plan.roles_of(old)), [old])
    for options in draft.plan.adjustments.values():
        options |= with_tables_moved(options, lambda name: new if name == old else name)
    for options in (options for options in draft.plan.parts if old in options.get("files", ())):
        options["files"] = tuple(new if name == old else name for name in options["files"])
        _readdressed(options, Path(old).name, Path(new).name)
    return f'Replace "{Path(old).name}" with "{incoming.name}"'


def join_file(draft: Draft, incoming: Incoming, form: Form) -> str:
    path = stored(draft, incoming)
    for options in draft.outcomes_for(form):
        options["files"] = (*options.get("files", ()), path)
    return f'Join "{incoming.name}" to the data'


def _new_outcome(plan: Plan, wanted: str) -> str:
    return next(name for name in numbered(wanted) if name not in plan.outcomes)


def add_outcome(draft: Draft, incoming: Incoming, form: Form) -> str:
    """It shares the focus alone."""
    plan, shown = draft.plan, draft.plan.options_of(form["outcome"])
    if ONLY in plan.outcomes:
        first = Path(next(iter(plan.files), UNNAMED)).stem
        first = shown.get("outcome") or shown.get("sheet") or _title_of(first)
        plan.outcomes = {first: shown}
        draft.judge([one._replace(outcome=one.outcome or first) for one in draft.judgements])
    name = _new_outcome(plan, _title_of(Path(incoming.name).stem))
    plan.outcomes[name] = {"files": (stored(draft, incoming),)}
    plan.outcomes[name] |= {"focus": shown["focus"]} if "focus" in shown else {}
    draft.goes_to["outcome"] = name
    return f'Add the outcome "{name}"'


def _title_of(stem: str) -> str:
    return EXAMPLES[stem].outcome if stem in EXAMPLES else stem


def add_life_table(draft: Draft, incoming: Incoming, form: Form) -> str:
    path = stored(draft, incoming)
    for options in draft.outcomes_for(form):
        options["life_table"] = path
    return f'Use "{incoming.name}" as the life table'


def remove_life_table(draft: Draft, form: Form) -> str:
    for options in draft.outcomes_for(form):
        for name in "life_table", "age", "women":
            options.pop(name, None)
    return "Remove the life table"


USES = {
    "afresh": start_afresh,
    "replace": replace_file,
    "join": join_file,
    "outcome": add_outcome,
    "life": add_life_table,
}


def remove_file(draft: Draft, form: Form) -> str:
    for options in draft.outcomes_for(form):
        if kept := tuple(name for name in options.get("files", ()) if name != form["file"]):
            options["files"] = kept
            _readdressed(options, Path(form["file"]).name, None)
    return f'Remove "{Path(form["file"]).name}"'


def split_outcomes(draft: Draft, form: Form) -> str:
    """One for each of a file's outcomes or sheets."""
    plan, option = draft.plan, "sheet" if form["name"] == "sheet" else "outcome"
    whole = plan.options_of(form["outcome"])
    del plan.outcomes[form["outcome"]]
    for value in form.every("value"):
        name = _new_outcome(plan, f"{form['outcome']}: {value}" if form["outcome"] else value)
        plan.outcomes[name] = {key: one for key, one in whole.items() if key not in OF_ONE_OUTCOME} | {option: value}
    return f"Analyse every {option}"


def remove_outcome(draft: Draft, form: Form) -> str:
    draft.plan.options_of(form["outcome"])
    if len(draft.plan.outcomes) > 1:
        del draft.plan.outcomes[form["outcome"]]
        draft.judge([one for one in draft.judgements if one.outcome != form["outcome"]])
    return f'Remove the outcome "{form["outcome"]}"'


def adopt_settings(draft: Draft, file: Path) -> str:
    """With a copy of each file that they name, and of the judgements that `analyze` would find."""
    from everyarm.reports.judging import find_judgements  # with every check, which the first page need not wait for

    settings = Settings.joining(str(file), {})
    copies: dict[str, str] = {}
    plan = Plan.of(settings)
    for name in dict.fromkeys(name for name in settings.inputs if not name.startswith(EXAMPLE_PREFIX)):
        copies[name] = stored(draft, Incoming.at(name)._replace(roles=plan.roles_of(name)))
    draft.plan = Plan.of(settings.with_paths(lambda name: copies.get(name, JUDGEMENTS_FILE)))
    table = find_judgements(settings.given.get("judgements"), str(file)).table
    draft.written[JUDGEMENTS_FILE] = with_judgements(table, read_judgements(table) if table else ())
    if table and (record := evidence_record(Path(table))).is_file():
        write_together({evidence_record(draft.project.folder / JUDGEMENTS_FILE): record.read_bytes()})
    return f'Start with "{file.name}"'
