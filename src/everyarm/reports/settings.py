"""A report's settings: from a TOML file and from the call, and for each outcome and scenario."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from everyarm.core.defaults import SEED
from everyarm.core.errors import Problem, refuse_any
from everyarm.core.files import read_toml
from everyarm.core.notes import Note, Notes
from everyarm.core.spec import Options, checked
from everyarm.core.words import in_words
from everyarm.priors.given import UserPriors
from everyarm.readers.bundled import EXAMPLE_PREFIX
from everyarm.reports.pins import Pins, read_pins
from everyarm.reports.primary import with_primary_effects, without_overruled
from everyarm.reports.spec import OF_OUTCOME, OF_SETTINGS, TABLES

SETTINGS_FILE = "settings.toml"
JUDGEMENTS_FILE = "judgements.csv"
REPORT_RECORD = ".everyarm.json"
SETTINGS_FORMAT = 2
EARLIER_DEFAULTS: dict[int, Options] = {1: {"priors": "weak", "method": "hcp", "interval": "hartung-knapp"}}
UNNAMED = "Outcome"
SAVED_INPUT = "standard-input"
SHARED_WITH_ADJUSTMENTS = "seed", "level"  # any other option of the same name may mean something else


@dataclass(frozen=True)
class Settings:
    given: Options  # checked, and without the options that were left at their defaults
    format: int = SETTINGS_FORMAT  # which says what those defaults are
    pinned: Mapping[str, Pins] = field(default_factory=dict)  # by outcome, or by an adjustment's `pin_key`

    @classmethod
    def joining(cls, file: str | None, typed: Options) -> Self:
        """Those of a file, if there is one, and over them those that were typed."""
        stored: Options = {}
        format, pinned = SETTINGS_FORMAT, {}
        if file is not None:
            format, content = read_toml(Path(file), SETTINGS_FORMAT)
            pinned = read_pins(content.pop("pinned", {}))
            in_file = cls(checked(content, OF_SETTINGS, "setting called"))
            stored = in_file.with_paths(lambda name: str(Path(file).parent / name)).given
            refuse_any(
                Problem(
                    f'`{name}` is given here, and also for the outcome "{outcome}" in the settings',
                    "Give it in one place.",
                )
                for outcome, own in {**stored, **typed}.get("outcomes", {}).items()
                for name in sorted(typed.keys() & own.keys())
            )
        return cls({"seed": SEED, **stored, **typed}, format, pinned)

    @property
    def earlier_defaults(self) -> Options:
        """Those that differ from today's, with which settings of an earlier format give the numbers that they gave."""
        return EARLIER_DEFAULTS.get(self.format, {})

    def notes_on(self, outcome: str) -> Notes:
        kept = [
            f'{name} = "{value}"' for name, value in self.earlier_defaults.items() if name not in self.outcomes[outcome]
        ]
        text = f"The settings are of format {self.format}, and so keep its defaults: {in_words(kept)}."
        advice = (
            f"For today's, set format = {SETTINGS_FORMAT}. Results that were wrong are corrected under either: "
            "see the changelog."
        )
        return (Note("earlier_defaults", text).advising(advice),) if kept else ()

    @property
    def scenarios(self) -> Mapping[str, Options]:
        return self.given.get("scenarios", {})

    @property
    def outcomes(self) -> dict[str, Options]:
        shared = {name: value for name, value in self.given.items() if name in OF_OUTCOME}
        outcomes = self.given.get("outcomes") or {shared.get("outcome", UNNAMED): {}}
        return {name: _under_outcome(shared, own) for name, own in outcomes.items()}

    @property
    def adjustments(self) -> dict[str, Options]:
        shared = {name: self.given[name] for name in SHARED_WITH_ADJUSTMENTS if name in self.given}
        return {name: {**shared, **own} for name, own in self.given.get("adjustments", {}).items()}

    @property
    def names_network(self) -> bool:
        return bool(self.given.keys() & {"files", "outcomes"})

    @property
    def has_network(self) -> bool:
        """Unless they ask for adjustments alone."""
        return self.names_network or not self.adjustments

    def with_paths(self, move: Callable[[str], str], more: Sequence[str] = ()) -> Self:
        """With each file's path moved, and `more` files after them."""

        def moved_data(name: str) -> str:
            return name if name.startswith(EXAMPLE_PREFIX) else move(name)

        def moved(options: Options, more: Sequence[str]) -> dict[str, Any]:
            changed = dict(options)
            if "files" in options:
                changed["files"] = [*map(moved_data, options["files"]), *more]
            if "judgements" in options:
                changed["judgements"] = move(options["judgements"])
            if isinstance(options.get("life_table"), str):
                changed["life_table"] = move(options["life_table"])
            if "outcomes" in options:
                changed["outcomes"] = {name: moved(own, more) for name, own in options["outcomes"].items()}
            if "scenarios" in options:
                changed["scenarios"] = {name: moved(own, ()) for name, own in options["scenarios"].items()}
            if "adjustments" in options:
                changed["adjustments"] = {
                    name: with_tables_moved(own, moved_data) for name, own in options["adjustments"].items()
                }
            return changed

        return replace(self, given=moved(self.given, more))

    def as_toml(self) -> str:
        import tomli_w

        pinned = {"pinned": {name: pins.as_table() for name, pins in self.pinned.items()}} if self.pinned else {}
        return tomli_w.dumps({"format": self.format, **self.given, **pinned})

    @property
    def files(self) -> list[str]:
        return [name for own in (*self.outcomes.values(), *self.scenarios.values()) for name in own.get("files", ())]

    @property
    def life_tables(self) -> list[str]:
        """Those that are files."""
        given = (own.get("life_table") for own in (*self.outcomes.values(), *self.scenarios.values()))
        return [one for one in given if isinstance(one, str)]

    @property
    def inputs(self) -> list[str]:
        """Every file of data that they name."""
        return [*self.files, *self.life_tables, *(name for own in self.adjustments.values() for name in tables_of(own))]


def pin_key(adjustment: str) -> str:
    return f"adjustment: {adjustment}"


def tables_of(adjustment: Options, roles: Sequence[str] = TABLES) -> list[str]:
    given = (adjustment[role] for role in roles if role in adjustment)
    return [name for one in given for name in ([one] if isinstance(one, str) else one)]


def with_tables_moved(adjustment: Options, move: Callable[[str], str]) -> dict[str, Any]:
    given = {role: adjustment[role] for role in TABLES if role in adjustment}
    moved = {role: move(one) if isinstance(one, str) else tuple(map(move, one)) for role, one in given.items()}
    return {**adjustment, **moved}


def _under_outcome(shared: Options, own: Options) -> Options:
    """Its own options replace the shared ones, but it keeps those of the figures that it does not name."""
    options = {**without_overruled(shared, own), **own}
    if "figures" in shared:
        options["figures"] = {**shared["figures"], **own.get("figures", {})}
    return options


def evidence_record(judgements: Path) -> Path:
    """The file beside a table of them that holds the evidence under each."""
    return judgements.with_name(f"{judgements.stem}-evidence.json")


def relative_to(folder: Path, name: str) -> str:
    """A file as the settings that are saved in this folder name it."""
    if name == "-":
        return SAVED_INPUT
    file = Path(name).resolve()
    is_on_same_drive = file.anchor == folder.resolve().anchor
    return Path(os.path.relpath(file, folder.resolve()) if is_on_same_drive else file).as_posix()


def under_scenario(base: Options, scenario: Options) -> Options:
    """A scenario's exclusions and merges add to the base case's. Its other settings replace them."""
    options, scenario = {**without_overruled(base, scenario), **scenario}, with_primary_effects(scenario)
    options["exclude"] = (*base.get("exclude", ()), *scenario.get("exclude", ()))
    options["merge"] = {**base.get("merge", {}), **scenario.get("merge", {})}
    if "files" in scenario and "correct" not in scenario:  # the base case's corrections are of its own files
        options.pop("correct", None)
    if scenario.get("effects") == "common":  # the base case's τ is gone, and with it what only τ could use
        if "prior" not in scenario:
            options["prior"] = UserPriors.parse(base.get("prior", {})).without("tau").as_text()
        if "heterogeneity" not in scenario:
            options.pop("heterogeneity", None)
    return options


def after_merging(treatment: str, scenario: Options) -> str:
    return next((name for name, members in scenario.get("merge", {}).items() if treatment in members), treatment)
