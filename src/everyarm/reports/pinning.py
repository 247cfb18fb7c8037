"""Fitting an outcome as its saved settings pin it, and saying where that matters."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import in_words
from everyarm.reports.changes import shown
from everyarm.reports.outcome import Outcome
from everyarm.reports.pins import Choices, Pins, choices_of
from everyarm.reports.primary import framework_of, named_analysis, named_effects

DATA_CHANGED = Caution("data_changed", "The data are not those with which these settings were saved.")
Fitter = Callable[[Outcome, Choices], Outcome]  # held to some choices
Fitted = TypeVar("Fitted")


def _choices(outcome: Outcome) -> Choices:
    choices = {analysis: choices_of(fit, outcome.options) for analysis, fit in outcome.fits.items()}
    if outcome.primary and not named_analysis(outcome.options):
        model = "-".join(filter(None, [framework_of(outcome.primary), named_effects(outcome.options)]))
        choices = {"plan": {"primary": model}, **choices}
    return choices


def _held(pins: Pins, afresh: Fitted, fresh: Pins, refit: Callable[[Choices], Fitted | None]) -> tuple[Fitted, Note]:
    differences = in_words(
        dict.fromkeys(
            f"{name} {shown(was)} in place of {shown(now)}" for name, was, now in pins.departures(fresh.choices)
        )
    )
    if pins.options != fresh.options:
        text = (
            "The models' options have changed, so their other choices were made afresh. The saved settings had "
            f"{differences}."
        )
        return afresh, Note("pins_released", text)
    still_open = {
        part: {name: value for name, value in own.items() if name in fresh.choices.get(part, ())}
        for part, own in pins.choices.items()
    }
    if (held := refit(still_open)) is not None:
        text = f"The saved settings hold the analysis to choices that would not now be made: {differences}."
        return held, Caution("pins_held", text).advising("To choose afresh, remove the tables under [pinned].")
    return afresh, Caution("pins_broken", f"These data cannot be fitted as the saved settings ask, with {differences}.")


def held_to(
    pins: Pins | None, afresh: Fitted, fresh: Pins, refit: Callable[[Choices], Fitted | None]
) -> tuple[Fitted, Notes]:
    """What was fitted `afresh` made the `fresh` choices. `refit` gives None if the pinned ones cannot be held."""
    notes: Notes = (DATA_CHANGED,) if pins and pins.data != fresh.data else ()
    if not (pins and any(pins.departures(fresh.choices))):
        return afresh, notes
    fitted, note = _held(pins, afresh, fresh, refit)
    return fitted, (*notes, note)


def as_pinned(bare: Outcome, pins: Pins | None, fit: Fitter) -> Outcome:
    def refit(choices: Choices) -> Outcome | None:
        return held if (held := fit(bare, choices)).fits.keys() >= afresh.fits.keys() else None

    afresh = fit(bare, {})
    fresh = Pins.of(bare.data, bare.options, _choices(afresh))
    outcome, notes = held_to(pins, afresh, fresh, refit)
    return replace(outcome, pins=replace(fresh, choices=_choices(outcome)), notes=(*bare.notes, *notes))
