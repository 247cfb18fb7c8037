"""Which covariates are analysed: those that the user names, or else all that both tables have."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Flags
from everyarm.core.errors import InputError, Problems, refusal, refuse_any, unknown
from everyarm.core.notes import Note
from everyarm.core.words import quoted
from everyarm.readers.populations.covariates import Covariate, Sides, covariates_of
from everyarm.readers.populations.headings import key_for
from everyarm.readers.populations.matching import Matches
from everyarm.readers.populations.spec import StudiesSpec
from everyarm.readers.populations.unmatched import left_over_notes, plainly_about, slip_notes, unpublished

Identity = tuple[int, str | None]


class Chosen(NamedTuple):
    covariates: list[Covariate]
    is_modifier: Flags
    notes: list[Note]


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
    if not (one.summaries or sides.summaries.is_absent):
        raise InputError(unpublished(one, matches, sides.summaries))
    covariates = covariates_of(one, meaning.level, sides)
    is_as_typed = meaning.level is not None or (covariates[0].name == one.name and not meaning.heading.statistics)
    return [replace(covariates[0], name=name)] if is_as_typed else covariates


def _identity(covariate: Covariate, matches: Matches) -> Identity:
    """Either indicator of two categories says all that there is to say."""
    categories = next(one.categories for one in matches.characteristics if one.at == covariate.at)
    return covariate.at, covariate.level if categories and len(categories.levels) > 2 else None


def _in_both(matches: Matches, sides: Sides, outcomes: Collection[int]) -> list[str]:
    names = [one.name for one in matches.characteristics if one.summaries and one.at not in outcomes]
    refuse_any(
        unpublished(one, matches, sides.summaries, [{"covariates": names}] if names else [])
        for one in matches.characteristics
        if not one.summaries and one.at not in outcomes and plainly_about(one, matches, sides.summaries)
    )
    if not names:
        own = quoted((one.name for one in matches.characteristics), most=12) or "none"
        published = quoted((sides.summaries.headers[at] for at in matches.unmatched), most=12) or "none"
        raise refusal(
            f"the tables have no covariate in common: the patients have {own}, and the summaries {published}",
            "Head each summary with the patients' header and a statistic, as in age_mean, age_sd and male_pct, or say "
            "which it is with `column`.",
        )
    return names


def _none_named(matches: Matches, outcomes: Collection[int]) -> InputError:
    own = quoted((one.name for one in matches.characteristics if one.at not in outcomes), most=12) or "none"
    remedy = f"Name those that predict the outcome in `covariates`. The patients have {own}."
    return refusal("there are no published summaries to show which columns are covariates", remedy)


def choose_covariates(matches: Matches, sides: Sides, spec: StudiesSpec, outcomes: Collection[int]) -> Chosen:
    """`outcomes` are the patients' columns that are no covariates unless they are named."""
    is_automatic = not (spec.covariates or sides.summaries.is_absent)
    names = _in_both(matches, sides, outcomes) if is_automatic else spec.covariates
    if not (names or spec.modifiers):
        raise _none_named(matches, outcomes)
    problems, chosen, modifiers = Problems(), dict[Identity, Covariate](), set[Identity]()
    for name in dict.fromkeys([*names, *spec.modifiers]):
        with problems.gathered():
            for covariate in _named(name, matches, sides):
                chosen.setdefault(identity := _identity(covariate, matches), covariate)
                if name in spec.modifiers or not spec.modifiers:
                    modifiers.add(identity)
    refuse_any(problems)
    covariates = list(chosen.values())
    notes = [note for one in covariates for note in one.notes]
    if is_automatic:
        text = f"The covariates are all those that both tables have: {quoted(one.name for one in covariates)}."
        notes.insert(0, Note("covariates_chosen", text).advising("Choose them beforehand, with `covariates`."))
        notes += left_over_notes(matches, sides.summaries, outcomes)
    used = {one.at for one in covariates}
    among = [one for one in matches.characteristics if one.at in used or is_automatic]
    notes += slip_notes(among, matches, sides.summaries)
    return Chosen(covariates, np.array([identity in modifiers for identity in chosen], dtype=bool), notes)
