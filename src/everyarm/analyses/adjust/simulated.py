"""From published summaries to a population over which predictions can be averaged."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import Problem, refuse_any, unknown
from everyarm.core.notes import Note
from everyarm.core.words import in_words, quoted
from everyarm.data.populations import Population, Studies
from everyarm.engines.adjusting.patterns import Patterns, patterns_in
from everyarm.engines.copula import Margin, best_margin, can_have, points

IN_WORDS = {"bernoulli": "binary", "normal": "normal", "gamma": "gamma", "logitnormal": "logit-normal"}


@dataclass(frozen=True, eq=False)
class Shapes:
    """What the patients show of each covariate, and a publication does not."""

    names: tuple[str, ...]
    margins: tuple[Margin, ...]
    is_chosen: Flags  # by the user
    sd: Floats
    skew: Floats  # the mean less the median, in SDs
    patterns: tuple[Patterns, ...]

    @classmethod
    def of(cls, studies: Studies, patients: Floats, chosen: Mapping[str, str]) -> Self:
        """`patients` is (patients, covariates), in which every covariate varies."""
        refuse_any(_wrongly_chosen(studies, chosen))
        margins = tuple(
            "bernoulli" if is_binary else cast(Margin, chosen.get(name)) or best_margin(values)
            for name, is_binary, values in zip(studies.covariates, studies.is_binary, patients.T)
        )
        sd = patients.std(axis=0, ddof=1)
        skew = (patients.mean(axis=0) - np.median(patients, axis=0)) / sd
        patterns = tuple(patterns_in(patients, studies.is_binary))
        return cls(studies.covariates, margins, np.isin(studies.covariates, list(chosen)), sd, skew, patterns)

    def moments(self, population: Population) -> tuple[Floats, Floats]:
        """Its means and SDs. The patients stand in for any that were not published."""
        sd = np.where(np.isnan(population.sd), self.sd, population.sd)
        return np.where(np.isnan(population.mean), population.median + self.skew * sd, population.mean), sd

    def _margins_in(self, population: Population) -> list[Margin]:
        mean, sd = self.moments(population)
        is_possible = list(map(can_have, self.margins, mean, sd))
        refuse_any(
            Problem(f'"{name}" cannot be {IN_WORDS[margin]} with its published mean and SD', "Change its `margins`.")
            for name, margin, is_chosen, can in zip(self.names, self.margins, self.is_chosen, is_possible)
            if is_chosen and not can
        )
        return [margin if can else "normal" for margin, can in zip(self.margins, is_possible)]

    def simulate(self, population: Population, scores: Floats) -> Floats:
        """A patient for each row of the copula's `scores`."""
        simulated = points(scores, self._margins_in(population), *self.moments(population))
        for one in self.patterns:  # where the summaries rule one out, it was only chance
            if (drawn := one.drawn(scores[:, one.columns], population.mean[one.columns])) is not None:
                simulated[:, one.columns] = drawn
        return simulated

    def notes(self, populations: Mapping[str, Population]) -> Iterator[Note]:
        is_continuous = np.array(self.margins) != "bernoulli"
        shapes = []
        for name, *own in zip(self.names, self.margins, *map(self._margins_in, populations.values())):
            if own[0] != "bernoulli":
                shapes.append(f'"{name}" as {in_words(dict.fromkeys(IN_WORDS[one] for one in own[1:] or own), "or")}')
        text = "Published populations are simulated from their summaries, with the correlations of the patients"
        yield Note("population_simulated", f"{text}, and with {in_words(shapes)}." if shapes else f"{text}.")
        for study, one in populations.items():
            for lacks, what, source in (
                (np.isnan(one.sd) & is_continuous, "SD", "so the patients' own is used"),
                (np.isnan(one.mean), "mean", "so it is worked out from the median and the patients' skew"),
            ):
                if lacks.any():
                    names = quoted(np.array(self.names)[lacks], "or")
                    yield Note("summary_assumed", f'"{study}" gives no {what} of {names}, {source}.', [study])


def _wrongly_chosen(studies: Studies, chosen: Mapping[str, str]) -> Iterator[Problem]:
    for name, margin in chosen.items():
        if name not in studies.covariates:
            yield unknown("covariate", name, studies.covariates)
        elif (is_binary := studies.is_binary[studies.covariates.index(name)]) != (margin == "bernoulli"):
            found = f'"{name}" is {"binary" if is_binary else "continuous"}, and cannot be {margin}'
            yield Problem(found, "Leave it out of `margins`.")
