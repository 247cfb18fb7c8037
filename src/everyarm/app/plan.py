"""A project's settings in the form in which they are edited: each outcome with all of its own options."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

from everyarm.app.project import COPIES, is_tracked
from everyarm.core.errors import Problem, refusal, refuse_any
from everyarm.core.spec import checked
from everyarm.readers.bundled import EXAMPLE_PREFIX
from everyarm.reports.settings import JUDGEMENTS_FILE, SETTINGS_FILE, Settings, relative_to
from everyarm.reports.spec import OF_OUTCOME, OF_SETTINGS

Editable = dict[str, Any]
ONLY = ""  # the name of an outcome that has no other beside it


def settings_in(folder: Path) -> Settings:
    """Refused if they name a file that is elsewhere, or whose changes would go unnoticed."""
    settings = Settings.joining(str(folder / SETTINGS_FILE), {})
    named = [*settings.files, *settings.life_tables, *filter(None, [settings.given.get("judgements")])]
    remedy = f'Copy data into its folder "{COPIES}", and judgements into {JUDGEMENTS_FILE}, and name the copy.'
    refuse_any(
        Problem(f'the settings name "{name}", which is not one of the project\'s own files', remedy)
        for name in (relative_to(folder, path) for path in named if not path.startswith(EXAMPLE_PREFIX))
        if not is_tracked(folder, name)
    )
    return settings


@dataclass
class Plan:
    of_report: Editable = field(default_factory=lambda: {"judgements": JUDGEMENTS_FILE})
    outcomes: dict[str, Editable] = field(default_factory=dict)
    scenarios: dict[str, Editable] = field(default_factory=dict)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Without their pins, since every choice follows the controls."""
        given = settings.given
        own = {name: given[name] for name in given.keys() - OF_OUTCOME.keys() - {"outcomes", "scenarios"}}
        outcomes = {
            name if given.get("outcomes") else ONLY: {**settings.earlier_defaults, **options}
            for name, options in settings.outcomes.items()
        }
        scenarios = {name: dict(options) for name, options in settings.scenarios.items()}
        return cls({"judgements": JUDGEMENTS_FILE, **dict(sorted(own.items()))}, outcomes, scenarios)

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        if not (folder / SETTINGS_FILE).exists():
            return cls()
        return cls.of(settings_in(folder).with_paths(partial(relative_to, folder)))

    def options_of(self, outcome: str) -> Editable:
        if outcome not in self.outcomes:
            raise refusal("that outcome is no longer in the project", "Look at the page again.")
        return self.outcomes[outcome]

    @property
    def parts(self) -> Iterator[Editable]:
        yield from (*self.outcomes.values(), *self.scenarios.values())

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(name for options in self.parts for name in options.get("files", ())))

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
        given = {**shared, **self.of_report, **{name: part for name, part in parts.items() if part}}
        return Settings(checked(given, OF_SETTINGS))
