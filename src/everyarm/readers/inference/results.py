"""Which columns could hold a result together: its events and their total, say, or its mean, SD and size."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations, islice, permutations, product
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Array
from everyarm.families.catalogue import make_a_result
from everyarm.readers.inference import rules
from everyarm.readers.inference.columns import Column
from everyarm.readers.inference.doubts import is_study_total
from everyarm.readers.packed_cells import LIMITS
from everyarm.readers.rows import varies_within
from everyarm.readers.vocabulary import with_stand_ins

MOST_FOR_A_COLUMN = 8
MOST_GUESSED = 12  # columns that are tried in a role for which no header speaks

Slots = Mapping[str, Column]  # by role, with the result first


class Result(NamedTuple):
    slots: Slots
    is_named: bool  # every header speaks for its role, and nothing else could fill one
    is_headed: bool  # that of the result itself does
    casts_doubt: bool  # it could well be what the user came for
    lacks_only_a_name: bool = False  # naming it as the outcome would settle it

    @property
    def role(self) -> str:
        return next(iter(self.slots))

    @property
    def is_of_comparisons(self) -> bool:
        return self.role in ("ratio", "effect")

    @property
    def column(self) -> Column:
        return self.slots[self.role]


def _is_complete(slots: Slots, tests: set[str]) -> bool:
    roles = with_stand_ins(slots) | tests
    if next(iter(slots.values())).mostly(LIMITS):
        roles |= {"lower", "upper"}
    return make_a_result(roles)


def _suit(slots: Slots, share: float) -> bool:
    values = {role: column.numbers for role, column in slots.items()}
    if "effect" in values and {"lower", "upper"} <= values.keys():  # a log ratio often has the ratio's limits
        values["effect"] = np.where(
            values["lower"] > values["effect"], np.exp(values["effect"].clip(max=50)), values["effect"]
        )
    given = ~np.isnan(next(iter(values.values())))
    return bool(given.any()) and all(
        rules.SUITS[role](values)[given].mean() >= share for role in values if role in rules.SUITS
    )


def _is_about(column: Column, result: Column) -> bool:
    return column.subject == result.subject


def _is_within(column: Column, result: Column) -> bool:
    """As "N at 30 days" is for "Deaths at 30 days"."""
    return bool(column.subject) and column.subject <= result.subject


def _may_be_anothers(column: Column, result: Column) -> bool:
    if column.is_chosen or result.role != "mean":
        return False
    is_spread_of_trait = column.role in ("sd", "se") and column.follows_a_trait and not column.outcome
    return (is_spread_of_trait and bool(result.outcome)) or rules.LOOSE_LIMITS.issuperset(column.named_by)


class Table:
    """The columns of one arm or one comparison. `studies` has a label for each of their cells."""

    def __init__(self, columns: list[Column], studies: Array | None, tests: set[str]) -> None:
        self.studies, self.tests = studies, tests
        self.columns = [one for one in columns if not one.is_trait and not self._is_total(one, columns)]
        self.by_role: defaultdict[str | None, list[Column]] = defaultdict(list)
        for one in self.columns:
            if one.is_numeric or any(map(LIMITS.fullmatch, one.given)):
                self.by_role[one.role].append(one)
        # With an SD that belongs to nothing, "hospitalisation" is more likely a mean length of stay.
        roles = {one.role for one in self.columns if not one.outcome}
        self.could_count = not roles & {"sd", "se"} or any(one.role in ("mean", "ratio", "effect") for one in columns)
        self.results_named = [one for one in self.columns if one.role in rules.COMPANIONS or self._is_bare_event(one)]
        # In n_deaths, with no other column of deaths, the n says only that they are counted.
        self.counts = [
            one
            for one in self.columns
            if one.role == "n" and one.outcome and not any(_is_within(one, other) for other in self.results_named)
        ]
        self.unknown = [
            one
            for one in self.columns
            if (one.role is None or one in self.counts) and one not in self.results_named and one.could_be_anything
        ]

    def _is_total(self, column: Column, columns: list[Column]) -> bool:
        if self.studies is None or column.role != "n" or column.is_chosen:
            return False
        return is_study_total(self.studies, column.numbers, (one.numbers for one in columns if one is not column))

    def _is_bare_event(self, column: Column) -> bool:
        return column.role is None and column.names_an_event and self.could_count

    def _describes_studies(self, column: Column) -> bool:
        if self.studies is None or len(self.studies) - len(set(self.studies.tolist())) < 2:
            return False
        given = ~np.isnan(column.numbers)
        return bool(column.numbers[given].any()) and not varies_within(self.studies[given], column.numbers[given])

    def _named(self, role: str, result: Column) -> list[Column]:
        """Those that are about the same outcome, or else about none."""
        own = [one for one in self.by_role[role] if one is not result]
        own = [one for one in own if one.is_chosen] or own
        own = [one for one in own if not _may_be_anothers(one, result)]
        alike = [one for one in own if _is_about(one, result)] or [one for one in own if _is_within(one, result)]
        return alike or [one for one in own if not one.outcome]

    def _with_named(self, role: str, result: Column) -> Iterator[Slots]:
        choices: dict[str, list[Column]] = {}
        for other in rules.COMPANIONS[role].partition("|")[0].split():
            named = self._named(other, result)
            # A size or a spread that cannot be this result's rules the result out. The rest are only left aside.
            if other not in ("n", "sd"):
                named = [one for one in named if _suit({role: result, other: one}, rules.SUITED_IF_NAMED)]
            if named and not (other == "time" and (choices or self._describes_studies(named[0]))):
                choices[other] = named
        for columns in islice(product(*choices.values()), MOST_FOR_A_COLUMN):
            if _suit(slots := {role: result, **dict(zip(choices, columns))}, rules.SUITED_IF_NAMED):
                yield slots

    def _could_fill(self, role: str, column: Column) -> bool:
        return column.role in (None, role) or (role == "non_events" and column in self.counts)

    def _with_guessed(self, slots: Slots) -> Iterator[Slots]:
        """As few further roles as make it complete."""
        role, result = next(iter(slots.items()))
        lacking = [other for other in rules.COMPANIONS[role].partition("|")[2].split() if other not in slots]
        related = [
            one
            for one in self.columns
            if one.role in lacking and (one.outcome or _may_be_anothers(one, result)) and one not in self.unknown
        ]
        spare = [one for one in related + self.unknown if one not in slots.values()][:MOST_GUESSED]
        if role == "mean":  # a variance may be the patients' or their mean's
            for variance in self._named("variance", result):
                yield from ({**slots, squared: variance} for squared in ("sd_squared", "se_squared"))
        for roles in (roles for count in (1, 2) for roles in combinations(lacking, count)):
            is_enough = [
                _is_complete({**slots, **dict.fromkeys(some, result)}, set()) for some in (roles, roles[:-1], roles[1:])
            ]
            for columns in permutations(spare, len(roles)) if is_enough == [True, False, False] else ():
                fuller = {**slots, **dict(zip(roles, columns))}
                if all(map(self._could_fill, roles, columns)) and _suit(fuller, rules.SUITED_IF_GUESSED):
                    yield fuller

    def _of_named(self, role: str, column: Column) -> Iterator[Result]:
        named = list(self._with_named(role, column))
        complete = [slots for slots in named if _is_complete(slots, self.tests)]
        # Years may be a time at risk only if no other column could be the number of patients.
        doubts = [
            {key: one for key, one in slots.items() if key != "time"}
            for slots in named
            if slots not in complete or "time" in slots
        ]
        guessed = [more for slots in doubts for more in islice(self._with_guessed(slots), MOST_FOR_A_COLUMN)]
        is_letter = column.outcome and all(len(name) == 1 for name in column.named_by) and column.role == role
        for slots in complete + guessed:
            has_support = not is_letter or any(one.outcome for one in list(slots.values())[1:])
            is_sole = len(complete) == 1 and not guessed
            yield Result(slots, is_sole and has_support, is_headed=True, casts_doubt=True, lacks_only_a_name=is_sole)

    def _of_unknown(self, column: Column) -> Iterator[Result]:
        for role, needed in rules.GUESSED_BESIDE.items():
            for slots in self._with_named(role, column):
                if slots.keys() & set(needed) and _is_complete(slots, set()) and _suit(slots, rules.SUITED_IF_GUESSED):
                    yield Result(
                        slots,
                        is_named=False,
                        is_headed=False,
                        casts_doubt=not column.speaks_of(rules.ATTRITION),
                        lacks_only_a_name=column.role is None,
                    )

    def _last_guesses(self) -> Iterator[Result]:
        """As with n beside total, or with only two columns of counts."""
        for column in (one for one in self.columns if one.role == "n"):
            yield from (one for one in self._of_unknown(column) if "n" in one.slots or column.outcome)
        are_all = len(self.unknown) == 2 and not any(one.role for one in self.columns)
        for events, n in permutations(self.unknown, 2) if are_all else ():
            if _suit(slots := {"events": events, "n": n}, 1):
                yield Result(slots, is_named=False, is_headed=False, casts_doubt=False)

    def results(self) -> list[Result]:
        found: list[Result] = []
        for column in self.columns:
            is_of_study = column.role in (None, "n") and self._describes_studies(column)
            is_event = self._is_bare_event(column) or (column in self.counts and column.names_an_event)
            if column.role in rules.COMPANIONS:
                found += self._of_named(column.role, column)
            elif is_event and not is_of_study:
                found += self._of_named("events", column)
            elif column in self.unknown and not is_of_study:
                found += self._of_unknown(column)
        found = found or list(self._last_guesses())
        chosen = [one for one in found if one.column.is_chosen]
        with_means = [one.column for one in found if one.is_named and one.role.startswith("mean")]
        return chosen or [
            one
            for one in found
            if not (one.role.startswith("median") and any(_is_about(one.column, mean) for mean in with_means))
        ]
