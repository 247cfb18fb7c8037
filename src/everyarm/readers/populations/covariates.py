"""A characteristic as covariates: each patient's value, beside each published row's statistics."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from everyarm.core.arrays import Array, Flags, Floats
from everyarm.core.errors import InputError
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.numbers import parse_numbers
from everyarm.core.words import quoted
from everyarm.readers.finding import lines_in_words
from everyarm.readers.patients.statuses import SEVERAL, quotable_codes
from everyarm.readers.populations.categories import MOST_CATEGORIES, NO, YES, Categories
from everyarm.readers.populations.matching import Characteristic, Summary
from everyarm.readers.populations.shares import shares_in
from everyarm.readers.populations.statistics import ROUNDING, agreed, moments_in
from everyarm.readers.populations.tables import Table
from everyarm.readers.rows import is_among

MISSING_CODES = -9, -99, -999, -9999, 99, 999, 9999
FAR_OUT = 6  # SDs of the other patients


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Covariate:
    name: str
    at: int  # in the patients' table
    level: str | None  # which it indicates, if it is binary
    values: Floats  # by patient, and NaN where missing
    columns: tuple[int, ...]  # of the summaries, from which these three come, by row
    mean: Floats
    sd: Floats
    median: Floats
    is_one_of_two: bool = False  # categories, so that the other could be mistaken for it
    notes: Notes = ()


@dataclass(frozen=True)
class Sides:
    patients: Table
    summaries: Table
    sizes: Floats  # of the summaries' rows


def covariates_of(one: Characteristic, level: str | None, sides: Sides) -> list[Covariate]:
    """With a `level`, only its indicator."""
    names_levels = level is not None or any(summary.level for summary in one.summaries)
    if one.categories and (names_levels or one.categories.is_yes_or_no):
        return _indicators(one, one.categories, level, sides)
    if one.categories and sides.summaries.is_absent and _has_no_numbers(sides.patients[one.at]):
        _require_none_rare(one, one.categories, sides.patients)
        return _indicators(one, one.categories, None, sides)
    return [_measurement(one, sides)]


def _has_no_numbers(cells: Array) -> bool:
    return bool(np.isnan(parse_numbers(cells, None)[0]).all())


def _require_none_rare(one: Characteristic, categories: Categories, patients: Table) -> None:
    """An indicator bears its category's name, which would give away the value of a patient who is alone in it."""
    rare = [level for level in categories.levels if np.sum(categories.of_each == level) < SEVERAL]
    remedy = "Check its spelling, or merge it with another."
    patients.require(
        is_among(categories.of_each, rare), f"a category has fewer than {SEVERAL} patients", remedy, one.at
    )


def _unnamed_category(one: Characteristic, sides: Sides, found: str) -> InputError:
    codes = [code for code in quotable_codes(sides.patients[one.at], MOST_CATEGORIES) if code]
    remedy = (
        f'Head each share with its category, as in "{one.name}_{codes[-1] if codes else "CATEGORY"}", or code the '
        "patients 1 for the category that was published and 0 for the rest."
    )
    listing = f" (they have {quoted(codes)})" if codes else ""
    return InputError(sides.summaries.problem(found + listing, remedy, one.summaries[0].at))


def _require_one_unit(one: Characteristic, used: list[Summary], table: Table) -> None:
    stated = [(one.unit, f'the patients\' "{one.name}"')] if one.unit else []
    for part in (part for part in used if part.unit):
        stated.append((part.unit or "", f'"{table.headers[part.at]}"'))
        unit, whose = stated[0]
        if part.unit != unit:
            found = f"it is in {part.unit}, but {whose} is in {unit}"
            raise InputError(table.problem(found, "Convert one of them.", part.at))


def _measurement(one: Characteristic, sides: Sides) -> Covariate:
    patients, table, cells = sides.patients, sides.summaries, sides.patients[one.at]
    if one.categories and _has_no_numbers(cells) and not any(map(str.isdigit, "".join(cells))):
        raise _unnamed_category(one, sides, f'this does not say which category of "{one.name}" it is about')
    values = patients.numbers(one.at)
    known = values[~np.isnan(values)]
    are_codes = one.categories is not None and not (known % 1).any()
    is_share = any(part.statistics and part.statistics <= {"proportion", "percent", "count"} for part in one.summaries)
    used = [part for part in one.summaries if part.statistics != {"count"}]  # which is of those who were measured
    is_only_share = is_share and not any(part.statistics & {"mean", "median"} for part in used)
    if are_codes and is_only_share and len(set(known.tolist())) <= 5:
        raise _unnamed_category(one, sides, f'this is a share, but the patients\' "{one.name}" is not coded 0 and 1')
    _require_one_unit(one, used, table)
    given = [(part.at, moments_in(table, part, sides.sizes)) for part in used]
    mean, sd, median = (
        agreed(table, [(at, moments[statistic]) for at, moments in given if statistic in moments])
        for statistic in ("mean", "sd", "median")
    )
    if are_codes and len(set(known.tolist())) == 2 and ((mean < known.min()) | (mean > known.max())).any():
        raise _unnamed_category(one, sides, f'the patients\' "{one.name}" has two codes that are not 0 and 1')
    columns = tuple(part.at for part in used)
    remedy = "They are never further apart than one SD. Check all three, and that the SD is not a standard error."
    table.require(np.abs(mean - median) > 1.2 * sd, f'the mean and median of "{one.name}" conflict', remedy, None)
    notes = [*missing_code_notes(patients, one.at, values)]
    for part in (part for part in used if not part.statistics):
        text = f'"{table.headers[part.at]}" in the summaries was taken as a mean.'
        notes.append(Note("mean_assumed", text).advising("If it is a median, say so in its header."))
    for part in (part for part in used if "se" in part.statistics):
        notes.append(Note("sd_from_se", f'The SD of "{one.name}" was worked out from "{table.headers[part.at]}".'))
    return Covariate(
        name=one.name,
        at=one.at,
        level=None,
        values=values,
        columns=columns,
        mean=mean,
        sd=sd,
        median=median,
        notes=tuple(notes),
    )


def looks_missing(values: Floats) -> Flags:
    """As -99 does, far from every other value."""
    is_code = np.isin(values, MISSING_CODES)
    rest = values[~is_code & ~np.isnan(values)]
    if len(rest) < SEVERAL:
        return np.zeros(len(values), dtype=bool)
    return is_code & (np.abs(values - rest.mean()) > FAR_OUT * rest.std())


def missing_code_notes(patients: Table, at: int, values: Floats) -> Iterator[Note]:
    if (is_odd := looks_missing(values)).any():
        text = (
            f'{lines_in_words(patients.found.lines[is_odd].tolist())} of the patients had a value of "'
            f'{patients.headers[at]}" that looks like a code for a missing one. It was taken as it stands.'
        )
        yield Caution("missing_code", text).advising("If it is missing, leave the cell blank.")


def _shares(one: Characteristic, categories: Categories, sides: Sides) -> dict[str, Floats]:
    """Of each level that is published, or that follows from the others."""
    table, given = sides.summaries, {level: list[tuple[int, Floats]]() for level in categories.levels}
    for part in one.summaries:
        if level := part.level or (YES if categories.is_yes_or_no else None):
            name = one.name if part.level is None else f"{one.name}_{categories.levels[level]}"
            own = np.sum(categories.of_each == level) / max(np.sum(categories.of_each != ""), 1)
            given[level].append((part.at, shares_in(table, part, sides.sizes, name, own)))
    shares = np.array([agreed(table, parts) for parts in given.values()])
    total, blanks, slack = np.nansum(shares, axis=0), np.isnan(shares).sum(axis=0), ROUNDING * len(given)
    found = f'the shares of the categories of "{one.name}" add up to'
    table.require(total > 1 + slack, f"{found} more than 100%", "Correct them.", one.summaries[0].at)
    remedy = (
        "If the rest are unknown, give the shares among those who are known. If they are in a category that none of "
        "your patients is in, nothing can match it: merge it with its neighbour."
    )
    table.require((blanks == 0) & (total < 1 - slack), f"{found} less than 100%", remedy, one.summaries[0].at)
    is_implied = np.isnan(shares) & (blanks == 1) & (len(given) > 1)
    # Rounding can leave shares that no population has, and so that no weights could match.
    rescaled = shares / np.where((blanks == 0) | (total > 1), total, 1)
    return dict(zip(given, np.where(is_implied, np.clip(1 - total, 0, 1), rescaled)))


def _indicators(one: Characteristic, categories: Categories, wanted: str | None, sides: Sides) -> list[Covariate]:
    levels, nothing = categories.levels, np.full(len(sides.summaries), np.nan)
    shares = _shares(one, categories, sides) if one.summaries else dict.fromkeys(levels, nothing)
    published = list(dict.fromkeys(part.level for part in one.summaries if part.level))
    if wanted or categories.is_yes_or_no:
        chosen = [wanted or YES]
    elif not one.summaries:  # a lone category is kept, to be refused as any constant is
        chosen = list(levels)[1:] or list(levels)
    elif len(levels) <= 2:
        chosen = published[:1]
    else:  # the first is the reference, if all are published
        chosen = published[1:] if len(published) == len(levels) else published
    columns = tuple(part.at for part in one.summaries if part.level or categories.is_yes_or_no)
    notes = tuple(_category_notes(one, categories, published, sides)) if one.summaries else ()
    return [
        Covariate(
            name=one.name if categories.is_yes_or_no and level == YES else f"{one.name}_{levels[level]}",
            at=one.at,
            level=level,
            values=np.where(categories.of_each == "", np.nan, categories.of_each == level),
            columns=columns,
            mean=shares[level],
            sd=nothing,
            median=nothing,
            is_one_of_two=len(levels) == 2,
            notes=notes,
        )
        for level in chosen
    ]


def _category_notes(one: Characteristic, categories: Categories, published: list[str], sides: Sides) -> Iterator[Note]:
    if categories.is_yes_or_no:
        if opposite := [sides.summaries.headers[part.at] for part in one.summaries if part.level == NO]:
            yield Note("covariate_reversed", f'{quoted(opposite)} was taken as the share without "{one.name}".')
        return
    others = [level for level in categories.levels if level not in published]
    if len(others) > 1:
        yield Note(
            "categories_merged", f'The {len(others)} categories of "{one.name}" that have no summary count as one.'
        )
    rare = [level for level in others if 0 < np.sum(categories.of_each == level) < SEVERAL]
    if rare and len(categories.levels) > 2:
        lines = lines_in_words(sides.patients.found.lines[is_among(categories.of_each, rare)].tolist())
        text = f'{lines} of the patients had a category of "{one.name}" that hardly any other has.'
        yield Caution("category_rare", text).advising("Check its spelling.")
