"""What every borrowing method starts from: the studies, and what is assumed of those that were not randomised."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from everyarm.analyses.borrow.methods import Method
from everyarm.core.arrays import Flags, Floats
from everyarm.data.dataset import Data
from everyarm.data.selection import trials_only
from everyarm.engines.sampler.model import Model
from everyarm.families.links import LINKS, LinkName
from everyarm.families.measures import Measure
from everyarm.priors.given import UserPriors
from everyarm.readers.reshaping import one_group
from everyarm.results.estimand import KnownBias


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    data: Data
    method: Method
    measure: Measure  # to report
    link: LinkName
    reference: int
    user_priors: UserPriors
    alpha: float | None = None
    period: float | None = None  # the follow-up at which the cloglog link gives its risks
    bias: Mapping[str, float] = field(default_factory=dict)  # as it is read, by treatment, where there is any

    @property
    def reference_name(self) -> str:
        return self.data.treatments[self.reference]

    @cached_property
    def single(self) -> Flags:
        return ~self.data.randomised

    @cached_property
    def borrowed(self) -> dict[int, str]:
        """The treatments that have single-arm studies."""
        return {at: self.data.treatments[at] for at in np.unique(self.data.treatment[self.single]).tolist()}

    @property
    def known_bias(self) -> KnownBias | None:
        return KnownBias(str(LINKS[self.link].biased), self.bias) if self.bias else None

    @cached_property
    def assumed_bias(self) -> Floats:
        """By arm, on the link's scale. A model adds it to the offsets."""
        on_link = {name: size if self.link == "identity" else np.log(size) for name, size in self.bias.items()}
        by_treatment = np.array([on_link.get(name, 0.0) for name in self.data.treatments])
        return np.where(self.single, by_treatment[self.data.treatment], 0.0)

    @cached_property
    def with_corrected_means(self) -> Data:
        """For what looks at the arms' means outside a model, and so has no offsets."""
        if self.link != "identity" or not self.bias:
            return self.data
        means = {name: self.data[name] - self.assumed_bias for name in ("mean", "estimate")}
        return replace(self.data, values={**self.data.values, **means})

    @cached_property
    def in_trials(self) -> Flags:
        return self.data.trials > 0

    @cached_property
    def linked_trials(self) -> Data:
        """Those that are linked to the reference, with notes of what is left out."""
        return one_group(trials_only(self.data), self.reference_name)

    def of_trials_alone(self) -> dict[str, Any]:
        """The fields that change when all else is left out."""
        trials = self.linked_trials
        return {"data": trials, "reference": trials.treatments.index(self.reference_name), "bias": {}}

    def as_fields(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(Evidence)}


@dataclass(frozen=True, eq=False, kw_only=True)
class BorrowingPlan(Evidence, ABC):
    """A method, applied to the evidence."""

    @cached_property
    @abstractmethod
    def described(self) -> Model:
        """With the default priors."""

    @cached_property
    @abstractmethod
    def model(self) -> Model:
        """With the user's."""

    @cached_property
    @abstractmethod
    def informs_trials(self) -> bool:
        """False where the other studies say nothing of the comparisons that trials link to the reference."""

    @property
    @abstractmethod
    def outcome_scale(self) -> float:
        """A large difference between two arms, on the link's scale."""

    @abstractmethod
    def trials_alone(self) -> Self:
        """The same model for the trials that are linked to the reference."""

    def as_weighted(self) -> Self:
        """Studies of no weight are not in the model at all."""
        return self.trials_alone() if self.alpha == 0 else self
