"""What kinds of study each estimate rests on: by their ratings, and by whether they were randomised."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from everyarm.analyses.borrow.fit import BorrowingFit
from everyarm.analyses.nma.regression import Network
from everyarm.checks.flow import (
    COVARIATES_IGNORED,
    REFERENCE_ONLY,
    are_too_many,
    pair_weights,
    shares_of_comparisons,
    within_comparisons,
)
from everyarm.checks.stand_in import (
    WithinTrials,
    has_own_priors,
    of_trials_alone,
    posterior_tau,
    stand_in,
    stand_in_notes,
)
from everyarm.core.arrays import Flags, Floats, Ints
from everyarm.core.notes import Note, Notes
from everyarm.core.tables import Table
from everyarm.data.rating_names import LEVELS, TOPICS, Topic
from everyarm.data.ratings import ratings_of
from everyarm.data.reference import facing_reference
from everyarm.results.full_fit import FullFit, remembered

LEANS_FROM = 0.1  # of an estimate's precision, below which Monte Carlo error alone could give the share
MOVED_BY = 0.25  # standard errors
FOCUS_ONLY = Note(
    "reference_only", "The network is large, so only the reference's and the focus's estimates are shown."
)


@dataclass(frozen=True, eq=False)
class Sources:
    """Of the estimates of each `first` treatment against its `second`."""

    fit: FullFit
    first: Ints
    second: Ints
    left_out: Notes

    @classmethod
    def of(cls, fit: FullFit, focus: str | None = None) -> Self:
        """Every pair once, with the reference second and the focus first. Those of the two come before the others."""
        count, reference = len(fit.treatments), fit.relative.versus
        first, second = facing_reference(*np.tril_indices(count, -1), reference)
        is_main = second == reference
        if focus is not None:
            second, first = facing_reference(second, first, fit.treatments.index(focus))
            is_main |= first == fit.treatments.index(focus)
        rows, left_out = np.argsort(~is_main, kind="stable"), list[Note]()
        if are_too_many(len(first), count):
            rows, left_out = np.flatnonzero(is_main), [FOCUS_ONLY if focus else REFERENCE_ONLY]
        return remembered(fit, f"sources {focus!r}", lambda: cls(fit, first[rows], second[rows], tuple(left_out)))

    def among(self, treatments: tuple[str, ...]) -> tuple[Ints, Ints, Ints]:
        """The estimates that have both treatments among these, and the places there of their first and second."""
        known = {name: at for at, name in enumerate(treatments)}
        place = np.array([known.get(name, -1) for name in self.fit.treatments])
        rows = np.flatnonzero((place[self.first] >= 0) & (place[self.second] >= 0))
        return rows, place[self.first[rows]], place[self.second[rows]]

    @cached_property
    def effects(self) -> Table:
        return self.fit.relative.between(self.first, self.second)

    @cached_property
    def network(self) -> Network | None:
        return found.workings.approximation if (found := stand_in(self.fit)) else None

    @property
    def notes(self) -> Notes:
        ignored = [COVARIATES_IGNORED] if self.network and self.network.spec.covariates else []
        return *self.left_out, *stand_in_notes(self.fit), *ignored

    @property
    def has_other_evidence(self) -> bool:
        """Than that of randomised trials."""
        return not self.fit.data.randomised.all() or has_own_priors(self.fit)

    @cached_property
    def _beside_trials(self) -> tuple[Floats, Flags]:
        count, fit = len(self.first), self.fit
        if not self.has_other_evidence:
            return np.zeros(count), np.zeros(count, dtype=bool)
        group = fit.data.group
        share = np.where(group[self.first] == group[self.second], 0.0, 1.0)
        alone, moved = of_trials_alone(fit), np.zeros(count, dtype=bool)
        if alone is not None and (not isinstance(fit, BorrowingFit) or fit.informs_trials or has_own_priors(fit)):
            rows, first, second = self.among(alone.treatments)
            before = alone.on_link_scale.relative.between(first, second)
            after = fit.on_link_scale.relative.between(self.first[rows], self.second[rows])
            lengths = [one["upper"] - one["lower"] for one in (after, before)]
            share[rows] = np.nan_to_num(np.clip(1 - (lengths[0] / lengths[1]) ** 2, 0, 1), nan=1.0)
            moved[rows] = np.abs(after["estimate"] - before["estimate"]) > MOVED_BY * before["se"]
        leans = (share >= LEANS_FROM) | moved
        return np.where(leans, share, 0.0), leans

    @property
    def not_randomised(self) -> Floats:
        """The share of each estimate's precision that the trials alone would not give."""
        return self._beside_trials[0]

    @property
    def leans(self) -> Flags:
        """On that other evidence: for its precision, or because they move it."""
        return self._beside_trials[1]

    def _by_size(self, kinds: Floats, arms: Flags) -> Floats:
        """Among these arms: half for each of the two treatments, shared by its patients; or failing any, all."""
        data = self.fit.data
        size = arms * (np.ones(len(arms)) if np.isnan(data["n"]).any() else data["n"])
        by_treatment = np.column_stack([data.treatment_total(size * kind) for kind in kinds[data.study].T])
        own = _as_shares(by_treatment)[self.first] + _as_shares(by_treatment)[self.second]
        return np.where(own.any(axis=1, keepdims=True), own, by_treatment.sum(axis=0))

    def _by_flow(self, network: Network, kinds: Floats, first: Ints, second: Ints) -> Floats:
        data, solution = network.data, network.solution
        if isinstance(self.fit, WithinTrials):
            solution = network.regression.at(posterior_tau(self.fit) ** 2)
        weight, place = pair_weights(network, solution), {name: at for at, name in enumerate(self.fit.data.studies)}
        of_pairs = kinds[[place.get(name, -1) for name in data.studies]][data.study[data.arm_pairs[0]]]
        by_comparison = np.zeros((len(data.direct[0]), kinds.shape[1]))
        np.add.at(by_comparison, data.direct[2], of_pairs * within_comparisons(data, weight)[:, None])
        return np.vstack([part @ by_comparison for part in shares_of_comparisons(data, weight, first, second)])

    @cached_property
    def by_level(self) -> dict[Topic, Floats]:
        """For each topic that the data rate, a matrix of each estimate's shares at each of LEVELS."""
        data, network = self.fit.data, self.network
        rated = {topic: found.overall for topic in TOPICS if (found := ratings_of(data, topic))}
        if not rated:
            return {}
        # A last row of zeros stands for a study that only the stand-in can use.
        kinds = np.pad(np.hstack([np.eye(len(LEVELS))[levels] for levels in rated.values()]), [(0, 1), (0, 0)])
        shares = self._by_size(kinds, np.ones(len(data.study), dtype=bool))
        rows, first, second = self.among(network.data.treatments if network else ())
        if network and len(rows):
            shares[rows] = self._by_flow(network, kinds, first, second)
            others = _as_shares(self._by_size(kinds, ~data.randomised)[rows]) * len(rated)
            shares[rows] += (self.not_randomised[rows] * others.any(axis=1))[:, None] * (others - shares[rows])
        return dict(zip(rated, map(_as_shares, np.hsplit(shares, len(rated)))))


def _as_shares(amounts: Floats) -> Floats:
    return amounts / np.maximum(amounts.sum(axis=1, keepdims=True), 1e-300)
