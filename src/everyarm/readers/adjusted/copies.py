"""One source's copy of a study, and whether it has the patients that an adjustment used."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from everyarm.core.arrays import Flags
from everyarm.data.provenance import Totals
from everyarm.families.estimates import CONTRAST
from everyarm.readers.rows import Rows
from everyarm.readers.vocabulary import caseless

# How far rounding may have moved what was published.
OF_AN_SD = 0.02
OF_EXPOSURE = 0.005
OF_AN_SE = 0.05
OF_PATIENTS = 0.03  # whom one report of a study may count, and another leave out


def name_key(study: str) -> str:
    return "".join(caseless(study).split())


def same_totals(first: Mapping[str, float], second: Mapping[str, float], *, roughly: bool = False) -> bool | None:
    """Of two arms; `roughly`, but for a few patients and their events. None if they have too little in common."""
    size, odd = first.get("n", 0), 0.0
    if roughly and size and abs(second.get("n", size) - size) <= max(OF_PATIENTS * size, 1):
        odd = abs(second.get("n", size) - size)
    share = odd / (size or 1)
    of_sd, of_exposure = (OF_AN_SD + share) * first.get("sd", 0), (OF_EXPOSURE + share) * first.get("exposure", 0)
    slack = {
        "n": odd,
        "events": max(odd, share * first.get("events", 0)),
        "mean": of_sd,
        "sd": of_sd,
        "exposure": of_exposure,
    }
    shared = slack.keys() & first.keys() & second.keys()
    return all(abs(first[name] - second[name]) <= slack[name] for name in shared) if len(shared) > 1 else None


@dataclass(frozen=True, eq=False)
class Copy:
    part: Rows
    name: str
    places: list[int]  # of its rows

    @cached_property
    def rows(self) -> Rows:
        return self.part.take(np.array(self.places))

    @cached_property
    def treatments(self) -> list[str]:
        return self.part.text("treatment")[self.places].tolist()

    def _same_effect(self, totals: Totals) -> bool:
        (first, one), (second, other) = totals.items()
        signs = np.array([(name == first) - (name == second) for name in self.treatments])
        covariance = self.part.covariances.get(self.name, np.diag(self.rows["se"] ** 2))
        se = np.hypot(one["se"], other["se"])
        gaps = signs @ self.rows["estimate"] - one["estimate"], np.sqrt(signs @ covariance @ signs) - se
        return bool(np.abs(gaps).max() <= OF_AN_SE * se)

    def agreement(self, totals: Totals, *, roughly: bool = False) -> dict[str, bool]:
        """For each treatment by which the two can be compared, whether their results are the same."""
        if self.part.family is CONTRAST:
            is_comparable = len(totals) > 1 and totals.keys() <= set(self.treatments)
            return dict.fromkeys(totals, self._same_effect(totals)) if is_comparable else {}
        found: dict[str, bool] = {}
        for row, name in zip(self.places, self.treatments):
            if name in totals:
                roles = [role for role in totals[name] if role in self.part and np.isfinite(self.part[role][row])]
                if (
                    same := same_totals(totals[name], {role: self.part[role][row] for role in roles}, roughly=roughly)
                ) is not None:
                    found[name] = same or found.get(name, False)
        return found

    def looks_like(self, totals: Totals) -> bool:
        """An anchor's totals alone may agree by chance, where the study has arms that the other lacks."""
        found = self.agreement(totals)
        is_telling = next(iter(totals)) in found or found.keys() == set(self.treatments)
        return is_telling and all(found.values())

    def nearly_has(self, totals: Totals) -> bool:
        """Every arm must agree, since one arm of a trial could come so near by chance."""
        found = self.agreement(totals, roughly=True)
        return found.keys() == totals.keys() and len(found) >= min(len(self.treatments), 2) and all(found.values())


def copies_in(parts: Iterable[Rows]) -> Iterator[Copy]:
    return (Copy(part, part.text("study")[rows[0]], rows) for part in parts for rows in part.grouped("study"))


def rows_of(part: Rows, copies: Iterable[Copy]) -> Flags:
    return np.isin(np.arange(len(part)), [row for copy in copies if copy.part is part for row in copy.places])
