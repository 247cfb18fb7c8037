"""A project's settings in the form in which they are edited: each outcome with all of its own options."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

from everyarm.app.project import COPIES, is_tracked
from everyarm.core.errors import Problem, refusal, refuse_any
from everyarm.core.spec import checked, options_of
from everyarm.readers.bundled import EXAMPLE_PREFIX
from everyarm.reports.settings import JUDGEMENTS_FILE, SETTINGS_FILE, Settings, relative_to, tables_of
from everyarm.reports.spec import OF_OUTCOME, OF_SETTINGS, TABLES, PartsSpec

Editable = dict[str, Any]
ONLY = ""  # the name of an outcome that has no other beside it
PARTS = tuple(options_of(PartsSpec))


def settings_in(folder: Path) -> Settings:
    """Refused if they name a file that is elsewhere, or whose changes would go unnoticed."""
    settings = Settings.joining(str(folder / SETTINGS_FILE), {})
    named = [*settings.inputs, *filter(None, [settings.given.get("judgements")])]
    remedy = f'Copy data into its folder "{COPIES}", and judgements into {JUDGEMENTS_FILE}, and name the copy.'
    refuse_any(
        Problem(f'the settings name "{name}", which is not one of the project\'s own files', remedy)
        for name in (relative_to(folder, path) for path in named if not path.startswith(EXAMPLE_PREFIX))
        if not is_tracked(folder, name)
    )
    return settings


def renamed(
    parts: dict[str, Editable], old: str, typed: str, what: str, *reserved: str
) -> tuple[dict[str, Editable], str]:
    """Some scenarios or adjustments, in their order, and the new name of one."""
    new = " ".join(typed.split())
    if not new or new in reserved or (new != old and new in parts):
        raise refusal(f'the name "{new}" is taken' if new else f"the {what} has no name", "Give it one of its own.")
    return {new if name == old else name: options for name, options in parts.items()}, new


@dataclass
class Plan:
    of_report: Editable = field(default_factory=lambda: {"judgements": JUDGEMENTS_FILE})
    outcomes: dict[str, Editable] = field(default_factory=dict)
    scenarios: dict[str, Editable] = field(default_factory=dict)
    adjustments: dict[str, Editable] = field(default_factory=dict)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Without their pins, since every choice follows the controls."""
        given = settings.given
        has_outcomes = settings.names_network
        of_outcomes = OF_OUTCOME.keys() if has_outcomes else set()
        own = {name: given[name] for name in given.keys() - of_outcomes - set(PARTS)}
        outcomes = {
            name if given.get("outcomes") else ONLY: {**settings.earlier_defaults, **options}
            for name, options in settings.outcomes.items()
            if has_outcomes
        }
        scenarios, adjustments = (
            {name: dict(options) for name, options in given.get(part, {}).items()}
            for part in ("scenarios", "adjustments")
        )
        return cls({"judgements": JUDGEMENTS_FILE, **dict(sorted(own.items()))}, outcomes, scenarios, adjustments)

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        if not (folder / SETTINGS_FILE).exists():
            return cls()
        return cls.of(settings_in(folder).with_paths(partial(relative_to, folder)))

    def options_of(self, outcome: str) -> Editable:
        if outcome not in self.outcomes:
            raise refusal("that outcome is no longer in the project", "Look at the page again.")
        return self.outcomes[outcome]

    def adjustment(self, name: str) -> Editable:
        if name not in self.adjustments:
            raise refusal("that adjustment is no longer in the project", "Look at the page again.")
        return self.adjustments[name]

    @property
    def is_empty(self) -> bool:
        return not (self.outcomes or self.adjustments)

    @property
    def parts(self) -> Iterator[Editable]:
        yield from (*self.outcomes.values(), *self.scenarios.values())

    @property
    def uses(self) -> list[str]:
        """Each file, as often as it is named."""
        of_network = (name for options in self.parts for name in options.get("files", ()))
        return [*of_network, *(name for options in self.adjustments.values() for name in tables_of(options))]

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(self.uses))

    def roles_of(self, file: str) -> set[str]:
        """Among the tables of its adjustments."""
        return {role for options in self.adjustments.values() for role in TABLES if file in tables_of(options, [role])}

    def as_settings(self) -> Settings:
        """What all the outcomes share is written once."""
        first, *others = self.outcomes.values() or [{}]
        shared = {name: value for name, value in first.items() if all(one.get(name) == value for one in others)}
        own = {
            title: {name: value for name, value in options.items() if name not in shared}
            for title, options in self.outcomes.items()
            if title != ONLY
        }
        parts = {"outcomes": own, "scenarios": {title: one for title, one in self.scenarios.items() if one}}
        parts["adjustments"] = self.adjustments
        given = {**shared, **self.of_report, **{name: part for name, part in parts.items() if part}}
        if not self.outcomes:  # there is nothing to judge
            given.pop("judgements", None)
        return Settings(checked(given, OF_SETTINGS))
