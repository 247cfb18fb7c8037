"""Studies whose patients differ: some with each patient's covariates, and others with only published summaries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np

from everyarm.core.arrays import Flags, Floats, Ints
from everyarm.core.notes import Notes
from everyarm.data.dataset import Origin
from everyarm.data.patients import Patients

OutcomeKind = Literal["binary", "continuous", "count", "survival"]
OUTCOMES_IN_WORDS: dict[OutcomeKind, str] = {
    "binary": "a response",
    "continuous": "a value",
    "count": "a count",
    "survival": "a time to an event",
}
FEWEST_PATIENTS = 5  # in a group that is described, whose summaries would otherwise nearly give its rows away


@dataclass(frozen=True, eq=False)
class Population:
    """Summaries of some patients, with an element for each covariate. NaN stands for what was not published."""

    size: float
    mean: Floats  # a proportion, if the covariate is binary
    sd: Floats  # NaN if it is binary
    median: Floats  # likewise

    def of(self, covariates: Ints) -> "Population":
        return Population(self.size, self.mean[covariates], self.sd[covariates], self.median[covariates])


def pooled(parts: Sequence[Population]) -> Population:
    """The SD includes the spread between the parts. The median is the average of theirs, which is approximate."""
    if len(parts) == 1:
        return parts[0]
    sizes = np.array([one.size for one in parts])
    means, sds, medians = (np.array([getattr(one, name) for one in parts]) for name in ("mean", "sd", "median"))
    size, mean = sizes.sum(), np.average(means, axis=0, weights=sizes)
    between = np.nan_to_num(sizes @ (means - mean) ** 2)
    sd = np.sqrt(((sizes - 1) @ sds**2 + between) / (size - 1))
    return Population(size, mean, sd, np.average(medians, axis=0, weights=sizes))


@dataclass(frozen=True, eq=False, repr=False)
class PatientArm:
    """An arm's rows, which are confidential. None has a missing value, unless its study has no outcomes at all."""

    study: str
    treatment: str
    lines: Ints  # in the user's file
    covariates: Floats  # (patients, covariates)
    outcome: Floats  # 1 or 0 for a response or an event; else a value, or a count
    time: Floats | None = None  # to the event, or over which events were counted

    def __len__(self) -> int:
        return len(self.outcome)


@dataclass(frozen=True, eq=False, repr=False)
class PublishedArm:
    """Its results are those of one kind of outcome, and the rest are NaN."""

    study: str
    treatment: str
    population: Population  # its own, or else its study's
    n: float = np.nan
    events: float = np.nan
    exposure: float = np.nan
    mean: float = np.nan
    sd: float = np.nan
    times: Patients | None = None
    log_hazard_ratio: float = np.nan  # in place of `times`: against one arm of its study, which has 0 and an `se` of 0
    se: float = np.nan


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Studies:
    """What `adjust` analyses. No study is among both `with_patients` and `published`."""

    kind: OutcomeKind
    outcome: str  # the header of the patients' column
    covariates: tuple[str, ...]
    is_binary: Flags  # of each covariate, which is then 1 or 0
    is_modifier: Flags  # of each covariate. All are, if none was named
    with_patients: tuple[PatientArm, ...]
    published: tuple[PublishedArm, ...]  # those that have results
    populations: Mapping[str, Population]  # of every study that has summaries, with or without results
    without_outcomes: tuple[PatientArm, ...] = ()  # such as a registry's, which can only be a target
    notes: Notes = ()
    origins: tuple[Origin, ...] = ()

    @property
    def modifiers(self) -> tuple[str, ...]:
        return tuple(compress(self.covariates, self.is_modifier))

    @property
    def with_rows(self) -> tuple[PatientArm, ...]:
        return (*self.with_patients, *self.without_outcomes)
