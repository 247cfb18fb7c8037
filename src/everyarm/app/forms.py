"""A field for each option of a report, made from its spec."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, get_args

from everyarm.analyses.adjust.result import METHODS as ADJUSTING_METHODS
from everyarm.analyses.adjust.spec import NO_ANCHOR
from everyarm.analyses.borrow.methods import METHODS
from everyarm.app.messages import Contents
from everyarm.core.kinds import Choice, Flag, Place
from everyarm.core.spec import Group, Option, Options
from everyarm.families.catalogue import MEASURES
from everyarm.readers.populations.measures import BY_NAME
from everyarm.readers.spec import ReadSpec
from everyarm.reports.spec import EFFECTS, FRAMEWORKS, OF_ADJUSTMENT, OF_SETTINGS, Figures, NamedSettings

# No path is taken from the browser. Outcomes, scenarios and adjustments have pages of their own.
FIELDS, FIELDS_OF_ADJUSTMENT = (
    {name: option for name, option in known.items() if not isinstance(option.kind, Place | NamedSettings | Figures)}
    for known in (OF_SETTINGS, OF_ADJUSTMENT)
)
QUESTIONS = {
    "better": "Is a higher or a lower outcome better?",
    "reference": "Which treatment is the comparator?",
    "focus": "Which treatment is of most interest?",
    "important": "What is the smallest effect that matters?",
    "baseline_risk": "How do your own patients do on the comparator?",
    "until": "What is the economic model's time horizon?",
    "method": "How should single-arm studies be used?",
}
QUESTIONS_OF_ADJUSTMENT = {
    "method": "How should the populations be adjusted?",
    "covariates": "Which characteristics predict the outcome?",
    "modifiers": "Which of them change a treatment's effect?",
    "target": "In which study's population?",
    "reference": QUESTIONS["reference"],
    "join": "Should it enter the network too?",
}
LABELS = {"primary": "Primary model", "correct": "Corrections", "ci_level": "CI level", "icc": "ICC"}
LABELS |= {"impute_sd": "Impute SD", "missing_sd": "Missing SD", "column": "Column roles"}
UNANSWERED = {
    "better": "Choose…",
    "reference": "Chosen for you",
    "focus": "None in particular",
    "important": "Such as 1.2",
    "baseline_risk": "As in the trials",
}
MENUS = {  # of options whose kinds do not list their values, or not in words
    "measure": {name: f"{name}: {measure.words}" for name, measure in MEASURES.items()},
    "method": {name: f"{name}: {method.in_full}" for name, method in METHODS.items()},
    "primary": {one: one for name in FRAMEWORKS for one in (name, *(f"{name}-{kind}" for kind in EFFECTS))},
}
MENUS_OF_ADJUSTMENT = {
    "measure": {name: MENUS["measure"][name] for name in BY_NAME},
    "method": ADJUSTING_METHODS,
}
GROUPS: dict[Group, str] = {"Input": "Reading the data", "Output": "Interpretation and output"}
FIRST = "primary", "effects"
MENTION = re.compile(r"`([a-z_]+)`")


class Field(NamedTuple):
    name: str
    label: str
    about: str
    value: str
    blank: str  # what leaving it blank means
    menu: dict[str, str] | None  # texts, by value
    items: Sequence[str] | None  # of an option that takes several
    suggestions: Sequence[str]
    messages: Sequence[str]  # refusals and warnings of which it is the cause


def fields_of(adjustment: str) -> Mapping[str, Option]:
    """Those of the adjustment that a page shows, or if there is none those of the report."""
    return FIELDS_OF_ADJUSTMENT if adjustment else FIELDS


def label_of(name: str) -> str:
    return LABELS.get(name) or name.replace("_", " ").capitalize()


def _names_for(option: Option, contents: Contents) -> Sequence[str] | None:
    if option.name == "anchor":
        return [*contents.treatments, NO_ANCHOR]
    by_metavar = {"TREATMENT": contents.treatments, "STUDY": contents.studies, "COLUMN": list(contents.columns)}
    return by_metavar.get(option.kind.metavar)


def _menu(option: Option, names: Sequence[str] | None, menus: Mapping[str, dict[str, str]]) -> dict[str, str] | None:
    if isinstance(option.kind, Flag):
        return {"yes": "yes", "no": "no"}
    values = option.kind.choices if isinstance(option.kind, Choice) else names
    return menus.get(option.name) or (None if values is None else {value: value for value in values})


def _as_text(option: Option, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else "; ".join(option.kind.to_command(value))


def _is_cause(option: Option, texts: Sequence[str], message: str) -> bool:
    """It is set, and the message names it, or begins by quoting its value."""
    opening = message.partition(". ")[0]
    return bool(texts) and (option.name in MENTION.findall(message) or any(f'"{text}"' in opening for text in texts))


def field_of(
    name: str, options: Options, contents: Contents, messages: Iterable[str], blank: str = "", adjustment: str = ""
) -> Field:
    option, value = fields_of(adjustment)[name], options.get(name)
    names, text = _names_for(option, contents), _as_text(option, value)
    names = None if adjustment and name == "outcome" else names  # the columns on offer are the covariates
    items = option.kind.to_command(value or ()) if option.kind.is_repeatable else None
    menu = None if option.kind.is_repeatable else _menu(option, names, MENUS_OF_ADJUSTMENT if adjustment else MENUS)
    default = _as_text(option, option.default) if option.default else ""
    return Field(
        name=name,
        label=label_of(name),
        about=option.about,
        value=text,
        blank=blank or UNANSWERED.get(name) or (f"Default: {default}" if default else "Default"),
        menu=menu if menu is None or text in ("", *menu) else {**menu, text: text},
        items=items,
        suggestions=names or (),
        messages=[one for one in messages if _is_cause(option, items or ([text] if text else []), one)],
    )


def items_of(options: Options, *names: str) -> list[tuple[str, str, str]]:
    """Each value that these options have, after its option's name and label."""
    given = (name for name in names if name in options and name in FIELDS)
    return [(name, label_of(name), text) for name in given for text in FIELDS[name].kind.to_command(options[name])]


def groups_of(names: Collection[str], *, reading_first: bool, adjustment: str = "") -> dict[str, list[str]]:
    """These options' names, under the title of each group."""
    of_reading = {FIELDS[name].group for name in vars(ReadSpec()) if name not in ("measure", "threshold")}
    order = sorted(get_args(Group), key=lambda group: (group in of_reading) != reading_first)
    known = fields_of(adjustment)
    in_order = [name for name in dict.fromkeys([*FIRST, *known]) if name in names]
    groups = {GROUPS.get(group, group): [name for name in in_order if known[name].group == group] for group in order}
    return {title: own for title, own in groups.items() if own}
