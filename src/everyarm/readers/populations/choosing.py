"""Which covariates are analysed: those that the user names, or else all that both tables have."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Flags
from everyarm.core.errors import InputError, Problem, Problems, refusal, refuse_any, unknown
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted
from everyarm.readers.populations.covariates import Covariate, Sides, covariates_of
from everyarm.readers.populations.headings import key_for, shortest_reading
from everyarm.readers.populations.matching import Characteristic, Matches
from everyarm.readers.populations.spec import StudiesSpec
from everyarm.readers.populations.tables import Table

Identity = tuple[int, str | None]


class Chosen(NamedTuple):
    covariates: list[Covariate]
    is_modifier: Flags
    notes: list[Note]


def _resembling(one: Characteristic, matches: Matches, summaries: Table) -> list[int]:
    """The unmatched summaries that may be meant for it."""
    keys = {at: shortest_reading(summaries.names[at]).key for at in matches.unmatched}
    own = one.keys[-1]
    close = get_close_matches(own, set(keys.values()), cutoff=0.75)
    return [
        at
        for at, key in keys.items()
        if key in close or (min(len(key), len(own)) > 2 and (key.startswith(own) or own.startswith(key)))
    ]


def _unpublished(one: Characteristic, matches: Matches, summaries: Table) -> Problem:
    is_binary = one.categories is not None and one.categories.is_yes_or_no
    wanted = f"{one.name}_prop or {one.name}_pct" if is_binary else f"{one.name}_mean and {one.name}_sd"
    if one.categories and not is_binary and not all(level.isdigit() for level in one.categories.levels):
        wanted = f"{one.name}_CATEGORY_pct"
    close = [summaries.headers[at] for at in _resembling(one, matches, summaries)]
    guess = f"Did you mean {quoted(close)}? " if close else ""
    remedy = f"{guess}Add {wanted}, say which column that is with `column`, or leave the covariate out."
    return summaries.problem(f'the summaries have nothing on the covariate "{one.name}"', remedy, None)


def _named(name: str, matches: Matches, sides: Sides) -> list[Covariate]:
    patients, meaning = sides.patients, matches.meaning_of(name)
    if meaning is None:
        if key_for(name) in map(key_for, patients.headers):
            found = f'"{name}" is a label or the outcome, and so cannot be a covariate'
            raise InputError(patients.problem(found, "Name only characteristics from before treatment.", None))
        known = [one.name for one in matches.characteristics]
        raise InputError(replace(unknown("column of the patients for the covariate", name, known), file=patients.name))
    one = meaning.characteristic
    if sum(other.keys[0] == one.keys[0] for other in matches.characteristics) > 1:
        raise InputError(patients.problem("several columns have this header", "Rename all but one.", one.at))
    if not one.summaries:
        raise InputError(_unpublished(one, matches, sides.summaries))
    covariates = covariates_of(one, meaning.level, sides)
    is_as_typed = meaning.level is not None or (covariates[0].name == one.name and not meaning.heading.statistics)
    return [replace(covariates[0], name=name)] if is_as_typed else covariates


def _identity(covariate: Covariate, matches: Matches) -> Identity:
    """Either indicator of two categories says all that there is to say."""
    categories = next(one.categories for one in matches.characteristics if one.at == covariate.at)
    return covariate.at, covariate.level if categories and len(categories.levels) > 2 else None


def _in_both(matches: Matches, sides: Sides, outcomes: Collection[int]) -> list[str]:
    names = [one.name for one in matches.characteristics if one.summaries and one.at not in outcomes]
    if not names:
        own = quoted((one.name for one in matches.characteristics), most=12) or "none"
        published = quoted((sides.summaries.headers[at] for at in matches.unmatched), most=12) or "none"
        raise refusal(
            f"the tables have no covariate in common: the patients have {own}, and the summaries {published}",
            "Head each summary with the patients' header and a statistic, as in age_mean, age_sd and male_pct, or say "
            "which it is with `column`.",
        )
    return names


def _passed_over_notes(matches: Matches, sides: Sides, used: set[int], *, is_default: bool) -> Iterator[Note]:
    """A slip in a header would otherwise lose a covariate, or its SD, among the unused columns."""
    for one in matches.characteristics:
        if (one.at in used or is_default) and (close := _resembling(one, matches, sides.summaries)):
            text = (
                f"{quoted(sides.summaries.headers[at] for at in close)} in the summaries matched no column or category "
                f'of the patients, but may be meant for "{one.name}".'
            )
            yield Caution("summary_unmatched", text).advising("If so, rename it, or say what it is with `column`.")


def choose_covariates(matches: Matches, sides: Sides, spec: StudiesSpec, outcomes: Collection[int]) -> Chosen:
    """`outcomes` are the patients' columns that are no covariates unless they are named."""
    names = list(spec.covariates) or _in_both(matches, sides, outcomes)
    problems, chosen, modifiers = Problems(), dict[Identity, Covariate](), set[Identity]()
    for name in dict.fromkeys([*names, *spec.modifiers]):
        with problems.gathered():
            for covariate in _named(name, matches, sides):
                chosen.setdefault(identity := _identity(covariate, matches), covariate)
                modifiers |= {identity} if name in spec.modifiers or not spec.modifiers else set()
    refuse_any(problems)
    covariates = list(chosen.values())
    notes = [note for one in covariates for note in one.notes]
    if not spec.covariates:
        text = f"The covariates are all those that both tables have: {quoted(one.name for one in covariates)}."
        notes.insert(0, Note("covariates_chosen", text).advising("Choose them beforehand, with `covariates`."))
    notes += _passed_over_notes(matches, sides, {one.at for one in covariates}, is_default=not spec.covariates)
    return Chosen(covariates, np.array([identity in modifiers for identity in chosen], dtype=bool), notes)
