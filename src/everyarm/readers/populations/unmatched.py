"""Summaries that matched no column of the patients. A covariate that both tables have must not be lost among them."""

from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches

from everyarm.core.errors import Problem, Settling
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted
from everyarm.readers.populations.headings import QUALIFIERS, shortest_reading, words_of
from everyarm.readers.populations.matching import Characteristic, Matches
from everyarm.readers.populations.tables import Table
from everyarm.readers.vocabulary import SEX_HEADERS, SEX_OF

OF_SEX = {*SEX_HEADERS, "sexn", "sexcd", *(word for word in SEX_OF if word[1:])}


def _name_words(header: str) -> set[str]:
    return {"sex" if word in OF_SEX else word for word in words_of(header) if word not in QUALIFIERS}


def _is_alias(one: Characteristic, key: str) -> bool:
    return one.categories is not None and key in dict(one.categories.aliases(one.keys[0]))


def _is_about(one: Characteristic, header: str) -> bool:
    """As "Age ≥65, %" is about age, "Male, n (%)" about sex, and "ECOG, mean" about baseline_ecog."""
    own, theirs, heading = _name_words(one.name), _name_words(header), shortest_reading(header)
    if _is_alias(one, heading.key):
        return True  # a category that another column has too
    is_part = bool(heading.statistics) and theirs <= own
    return bool(own and theirs) and (own <= theirs or is_part or "sex" in own & theirs)


def plainly_about(one: Characteristic, matches: Matches, summaries: Table) -> list[int]:
    return [
        at for at in matches.unmatched if _is_about(one, summaries.names[at]) and summaries.found.is_filled(at).any()
    ]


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


def _wanted(one: Characteristic) -> str:
    """The headers that would match it."""
    if one.categories and one.categories.is_yes_or_no:
        return f"{one.name}_prop or {one.name}_pct"
    if one.categories and (len(one.categories.levels) <= 5 or not all(map(str.isdigit, one.categories.levels))):
        return f"{one.name}_CATEGORY_pct"
    return f"{one.name}_mean and {one.name}_sd"


def unpublished(one: Characteristic, matches: Matches, summaries: Table, choices: Sequence[Settling] = ()) -> Problem:
    """For a covariate that no summary matched."""
    remedy = f"Add {_wanted(one)}, say which column that is with `column`, or leave it out of `covariates`."
    if plain := [summaries.headers[at] for at in plainly_about(one, matches, summaries)]:
        found = f'{quoted(plain)} seems to describe the patients\' "{one.name}", but does not match its name or codes'
        is_uncoded = "sex" in _name_words(one.name) and not _is_alias(one, "male")
        recoding = "Code the patients M and F." if is_uncoded else "Name and code the two alike."
        return summaries.problem(found, f"{recoding} Or a{remedy[1:]}", None, choices=choices)
    close = [summaries.headers[at] for at in _resembling(one, matches, summaries)]
    guess = f"Did you mean {quoted(close)}? " if close else ""
    return summaries.problem(f'the summaries have nothing on the covariate "{one.name}"', guess + remedy, None)


def slip_notes(among: Sequence[Characteristic], matches: Matches, summaries: Table) -> Iterator[Note]:
    """A slip in a header would otherwise lose a covariate, or its SD, among the unused columns."""
    for one in among:
        if close := sorted({*_resembling(one, matches, summaries), *plainly_about(one, matches, summaries)}):
            text = (
                f"{quoted(summaries.headers[at] for at in close)} in the summaries matched no column or category "
                f'of the patients, but may be meant for "{one.name}".'
            )
            yield Caution("summary_unmatched", text).advising("If so, rename it, or say what it is with `column`.")


def left_over_notes(matches: Matches, summaries: Table, outcomes: Collection[int]) -> Iterator[Note]:
    """Where the covariates are all that both tables have: those that they may have, though none was taken."""
    if both := [one.name for one in matches.characteristics if one.summaries and one.at in outcomes]:
        text = f"Both tables have {quoted(both)}, which was not adjusted for, since it is headed as an outcome is."
        yield Caution("covariate_like_outcome", text).advising(
            "If it is from before treatment, name it in `covariates`."
        )
    spare = [one.name for one in matches.characteristics if not one.summaries and one.at not in outcomes]
    placed = {at for one in matches.characteristics for at in plainly_about(one, matches, summaries)}
    rest = [at for at in matches.unmatched if at not in placed]
    stated = [at for at in rest if shortest_reading(summaries.names[at]).statistics - {"extremes"}]
    if spare and stated:
        text = (
            f"Nothing was adjusted for {quoted((summaries.headers[at] for at in stated), most=12)} in the summaries, "
            f"or for the patients' {quoted(spare, most=12)}, since their names do not match."
        )
        yield Caution("summary_unmatched", text).advising("If two are one covariate, name and code them alike.")
