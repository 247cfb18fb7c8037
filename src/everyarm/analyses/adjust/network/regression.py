"""The network's regression on its covariates, with its priors, as a description for the sampler."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from everyarm.analyses.adjust.network.evidence import Evidence
from everyarm.analyses.adjust.network.interactions import Interactions
from everyarm.analyses.adjust.network.populations import Populations
from everyarm.analyses.adjust.spec import AdjustSpec
from everyarm.core.arrays import Floats
from everyarm.core.limits import require_within
from everyarm.engines.multilevel.likelihoods import (
    Arms,
    PatientResponses,
    PatientValues,
    PublishedResponses,
    PublishedValues,
)
from everyarm.engines.multilevel.model import LinesModel
from everyarm.engines.multilevel.points import FEWEST, with_ones
from everyarm.engines.multilevel.responses import RESPONSES, Response
from everyarm.engines.multilevel.ridges import Ridges
from everyarm.engines.sampler.model import Coefficient
from everyarm.engines.spread import Spread, effects_design
from everyarm.families.links import LINKS
from everyarm.priors.empirical import empirical_priors
from everyarm.priors.network import NetworkPriors

SPAN = 4  # a slope's prior is that of a treatment's effect, over so many of the covariate's SDs


def priors_for(evidence: Evidence, spec: AdjustSpec) -> NetworkPriors:
    data, measure = evidence.totals, evidence.link_measure
    spread = Spread(data, measure, effects_design(data, evidence.reference))
    return NetworkPriors(spec.priors, spread, empirical_priors(data, measure))


@dataclass(frozen=True, eq=False, repr=False)
class Regression:
    populations: Populations
    interactions: Interactions
    priors: NetworkPriors
    spec: AdjustSpec
    size: int  # it is on so many of the covariates, from the first

    @property
    def evidence(self) -> Evidence:
        return self.populations.evidence

    @property
    def response(self) -> Response | None:
        """None for a value, whose mean needs no link."""
        return RESPONSES.get(self.evidence.link)

    def _terms(self) -> Iterator[tuple[Coefficient, int, Floats]]:
        """Each shared coefficient, the part of a line that it adds to, and how much under each treatment."""
        studies, names = self.evidence.studies, np.array(self.evidence.treatments)
        classes = np.array(list(self.interactions.classes.values()))
        for name in np.delete(names, self.evidence.reference):
            yield self.priors.location(f"treatment[{name}]"), 0, 1.0 * (names == name)
        covariates = list(enumerate(zip(studies.covariates[: self.size], self.populations.shapes.sd), 1))
        for place, (name, sd) in covariates:
            yield self.priors.location(f"slope[{name}]", per=SPAN * sd), place, np.full(len(names), sd)
        for one in dict.fromkeys(classes[classes != classes[self.evidence.reference]]):
            for place, (name, sd) in covariates:
                if studies.is_modifier[place - 1]:
                    yield (
                        self.priors.location(f"interaction[{name}, {one}]", per=SPAN * sd),
                        place,
                        sd * (classes == one),
                    )

    @cached_property
    def shared(self) -> tuple[Coefficient, ...]:
        return tuple(self.spec.user_priors.on_coefficient(one) for one, _, _ in self._terms())

    @cached_property
    def by_treatment(self) -> Floats:
        """The design, as (treatments, terms, shared). Coefficients are per unit of a covariate, and lines per SD."""
        require_within("shared coefficients in ml-nmr", len(self.shared), "Name fewer `modifiers`, or give `classes`.")
        design = np.zeros((len(self.evidence.treatments), 1 + self.size, len(self.shared)))
        for column, (_, place, amounts) in enumerate(self._terms()):
            design[:, place, column] = amounts
        return design

    @property
    def _crude(self) -> Floats:
        """Each arm's risk or mean."""
        data = self.evidence.totals
        return (data["events"] + 0.5) / (data["n"] + 1) if self.response else data["mean"]

    def _baselines(self) -> Iterator[Coefficient]:
        """Each is centred on its study's crude outcome, so that the outcome's origin does not matter."""
        data = self.evidence.totals
        crude = np.bincount(data.study, LINKS[self.evidence.link].scale.forward(self._crude)) / data.sizes
        for name, centre in zip(data.studies, crude):
            yield self.spec.user_priors.on_coefficient(self.priors.location(f"baseline[{name}]", centre))

    @property
    def _patient_points(self) -> list[Floats]:
        covariates = (self.populations.standardised(arm.covariates) for arm in self.evidence.with_patients)
        return [with_ones(one[:, : self.size]) for one in covariates]

    @cached_property
    def with_patients(self) -> PatientResponses | PatientValues:
        points, outcomes = self._patient_points, [arm.outcome for arm in self.evidence.with_patients]
        return PatientResponses(points, outcomes, self.response) if self.response else PatientValues(points, outcomes)

    def published_points(self, count: int) -> list[Floats]:
        return [cloud.of_first(self.size).thinned(count) for cloud in self.populations.published]

    def _published(self, count: int) -> Iterator[Arms]:
        if not self.evidence.published:
            return
        totals = {
            name: column[len(self.evidence.with_patients) :] for name, column in self.evidence.totals.values.items()
        }
        if self.response:
            yield PublishedResponses(self.published_points(count), totals["events"], totals["n"], self.response)
        else:
            centres = with_ones(np.array([cloud.mean[: self.size] for cloud in self.populations.published]))
            yield PublishedValues(centres, totals["mean"], totals["sd"] / np.sqrt(totals["n"]))

    def _ridges(self) -> Ridges | None:
        if self.response is None or not self.size:
            return None
        return Ridges.of(self._patient_points + self.published_points(FEWEST), self._crude, self.response)

    def model(self, points: int) -> LinesModel:
        """With so many for each published arm."""
        data, is_random = self.evidence.totals, self.spec.effects == "random"
        return LinesModel(
            parts=(self.with_patients, *self._published(points)),
            study=data.study,
            is_reference=data.treatment == self.evidence.reference,
            design=self.by_treatment[data.treatment],
            shared=self.shared,
            baselines=tuple(self._baselines()),
            tau=self.spec.user_priors.on_unknown(self.priors.tau) if is_random else None,
            ridges=self._ridges(),
        )

    def on_first(self, size: int) -> "Regression":
        return replace(self, size=size)
