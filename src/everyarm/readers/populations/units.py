"""Times and exposures must be in one unit throughout. Headers may show that they are not, and so may the numbers."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from everyarm.core.errors import InputError, Problem
from everyarm.core.notes import Caution, Note
from everyarm.core.words import in_words
from everyarm.data.populations import PatientArm, PublishedArm, Studies
from everyarm.readers.populations.headings import UNITS, words_of
from everyarm.readers.populations.tables import Table

DAYS_IN = {"hours": 1 / 24, "days": 1, "weeks": 7, "months": 30.4375, "years": 365.25}
SPELLINGS = {word: unit for word, unit in UNITS.items() if unit in DAYS_IN}
SPELLINGS |= {"d": "days", "w": "weeks", "m": "months", "py": "years", "pys": "years"}
UNIT_COLUMNS = "avalu", "timeunit", "timeunits"  # as in ADaM, where each row says what its time is in
ODD_PACE = 5  # a ratio of times or rates. From weeks to days is 7
CHANCE = 3  # standard errors


class Stated(NamedTuple):
    unit: str
    place: str


def _unit_in(text: str) -> str | None:
    """In "week 52", the week is no unit."""
    words = words_of(text)
    for word, following in reversed(list(zip_longest(words, words[1:], fillvalue=""))):
        ending = next((unit for unit in DAYS_IN if word.endswith(unit)), None)  # as in OSMONTHS
        if (unit := SPELLINGS.get(word, ending)) and not following.isdigit():
            return unit
    return None


def stated_in(headers: Iterable[str], file: str) -> list[Stated]:
    return [Stated(unit, f'"{header}" of "{file}"') for header in headers if (unit := _unit_in(header))]


def stated_for(table: Table, at: int | None) -> list[Stated]:
    """Of a column of times or exposures, if there is one."""
    if at is None:
        return []
    stated = stated_in([table.headers[at]], table.name)
    if (beside := table.found.header.find(UNIT_COLUMNS, is_label=True)) is not None:
        units = sorted(set(filter(None, map(_unit_in, set(table[beside].tolist())))))
        stated += [Stated(unit, f'"{table.headers[beside]}" of "{table.name}"') for unit in units]
    return stated


def require_one_unit(stated: Iterable[Stated]) -> None:
    places = dict(reversed(list(stated)))
    if len(places) > 1:
        units = sorted(places, key=DAYS_IN.__getitem__)
        found = f"the units of time differ: {in_words(f'{places[unit]} is in {unit}' for unit in units)}"
        factor = DAYS_IN[units[-1]] / DAYS_IN[units[0]]
        remedy = f"Give them one unit, and head them so. To turn {units[-1]} into {units[0]}, multiply by {factor:.5g}."
        raise InputError(Problem(found, remedy))


def _follow_up_ratio(own: Iterable[PatientArm], arms: Iterable[PublishedArm]) -> float:
    """Of the published mean to the patients'. NaN if no arm shows its own."""
    means = [arm.exposure / arm.n if arm.times is None else arm.times.time.mean() for arm in arms]
    known = [mean for mean in means if mean > 0]
    own_mean = np.concatenate([arm.time for arm in own if arm.time is not None]).mean()
    return float(np.mean(known) / own_mean) if known and own_mean else np.nan


def _rate_ratio(own: Iterable[PatientArm], arms: Iterable[PublishedArm]) -> float:
    """Of the patients' rate to the published one, which a unit moves as it does follow-up. 1 if chance explains it."""
    mine = np.sum([(arm.outcome.sum(), arm.time.sum()) for arm in own if arm.time is not None], axis=0)
    events, exposure = np.transpose([mine, np.sum([(arm.events, arm.exposure) for arm in arms], axis=0)])
    rates = (events + 0.5) / exposure
    ratio = float(rates[0] / rates[1])
    return ratio if abs(np.log(ratio)) > CHANCE * np.sqrt(np.sum(1 / (events + 0.5))) else 1.0


def _times_as(ratio: float, more: str, less: str) -> str:
    return f"about {max(ratio, 1 / ratio):.0f} times {more if ratio > 1 else less} than the patients'"


def pace_notes(studies: Studies) -> Iterator[Note]:
    """For tables that do not both state their unit. What only another unit can explain is refused."""
    is_counted, own = studies.kind == "count", studies.with_patients
    header = "exposure_years" if is_counted else "time_months"
    remedy = f"Give both in one unit of time. If they are, say so in both headers, as in {header}."
    for study in dict.fromkeys(arm.study for arm in studies.published):
        arms = [arm for arm in studies.published if arm.study == study]
        pace, rate = _follow_up_ratio(own, arms), _rate_ratio(own, arms) if is_counted else 1.0
        is_odd = abs(np.log(pace)) > np.log(ODD_PACE)
        found = f"follow-up is {_times_as(pace, 'longer', 'shorter')}" if is_odd else ""
        if abs(np.log(rate)) > np.log(ODD_PACE) and (np.isnan(pace) or (is_odd and (pace > 1) == (rate > 1))):
            found = f"the rate of events is {_times_as(rate, 'lower', 'higher')}"
            raise InputError(Problem(f"{found}, as if the exposures were in different units", remedy, study))
        if is_odd and not is_counted:
            raise InputError(Problem(f"{found}, as if the times were in different units", remedy, study))
        if is_odd:
            yield Caution("time_scale", f'In "{study}", {found}.', [study]).advising(remedy)
