"""A model's rows as padded arrays, their Gaussian stand-ins, and Newton's steps to the mode."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from everyarm.core.arrays import Array, Floats, Ints
from everyarm.engines.hazards.kernel import ARMS, CONTRASTS, ROWS, SHARED, Plan, conditional_mode
from everyarm.engines.hazards.model import BASELINE_SD, Curves, HazardModel, Published
from everyarm.engines.sampler.model import Unknown
from everyarm.families.normal import contrast_basis

MOST_STEPS, SETTLED, LONGEST_STEP = 100, 1e-10, 2.0


class Block(NamedTuple):
    """One study's rows, by interval and then arm."""

    sizes: Ints  # as in `Plan`
    columns: Ints
    events: Floats
    exposure: Floats
    design: Floats  # (rows, its g and δ)
    baseline: Floats  # (rows, terms)


class Expansion(NamedTuple):
    plan: Plan
    predictor: Floats  # (studies, rows): the log hazards about which it was made
    rotation: Floats  # (studies, its δ, its δ): from the plan's δ to the contrasts of `contrast_basis`


class Mode(NamedTuple):
    expansion: Expansion
    coefficients: Floats
    converged: bool


def _padded(arrays: list[Array]) -> Array:
    stacked = np.zeros((len(arrays), *np.max([one.shape for one in arrays], axis=0)), dtype=arrays[0].dtype)
    for whole, one in zip(stacked, arrays):
        whole[tuple(map(slice, one.shape))] = one
    return stacked


def arm_shares(arms: int) -> Floats:
    """(arms, contrasts): with contrasts from N(0, τ²), arms differ as if each were from N(0, τ²/2)."""
    return contrast_basis(arms) / 2


@dataclass(frozen=True, eq=False)
class Rows:
    model: HazardModel

    def _of_g(self, treatments: Ints, by_term: Floats) -> tuple[Ints, Floats]:
        """The coefficients that a study has, in order, and their columns of (rows, arms, terms)."""
        every = self.model.column_of_each(treatments).ravel()
        columns = np.unique(every[every >= 0])
        return columns, by_term.reshape(len(by_term), -1) @ (every[:, None] == columns)

    def _of_curves(self, study: Curves) -> Block:
        intervals, arms = study.events.shape
        basis, arm = np.repeat(study.basis, arms, axis=0), np.tile(np.eye(arms), (intervals, 1))
        columns, of_g = self._of_g(study.treatments, arm[:, :, None] * basis[:, None])
        of_contrasts = arm @ arm_shares(arms)[:, : arms - 1 if self.model.tau else 0]
        baseline = basis[:, :0] if self.model.has_free_baselines else basis
        sizes = np.array([len(arm), arms, len(columns), of_contrasts.shape[1], baseline.shape[1]])
        design = np.hstack([of_g, of_contrasts, np.zeros_like(baseline)])
        return Block(sizes, columns, study.events.ravel(), study.exposure.ravel(), design, baseline)

    def _of_published(self, contrast: Published) -> Block:
        """The kernel sees none of its rows, since its stand-in is exact."""
        columns, of_g = self._of_g(contrast.treatments, np.outer(contrast.weights, contrast.basis)[None])
        design = np.c_[of_g, np.ones((1, 1 if self.model.tau else 0))]
        sizes = np.array([0, 1, len(columns), design.shape[1] - len(columns), 0])
        return Block(sizes, columns, np.zeros(1), np.zeros(1), design, np.zeros((1, 0)))

    @cached_property
    def blocks(self) -> Block:
        """Of all the studies, with the published contrasts last."""
        each = [*map(self._of_curves, self.model.curves), *map(self._of_published, self.model.published)]
        return Block(*(_padded(list(part)) for part in zip(*each)))

    @cached_property
    def interval(self) -> Ints:
        """Of each row, numbered through all the studies."""
        studies, rows = self.blocks.events.shape
        return rows * np.arange(studies)[:, None] + np.arange(rows) // self.blocks.sizes[:, ARMS, None]

    def _by_interval(self, values: Floats) -> Floats:
        """For each row, the total over its interval. The studies and rows are the last two axes."""
        flat = values.reshape(*values.shape[:-2], -1)
        starts = np.flatnonzero(np.diff(self.interval.ravel(), prepend=-1))
        return np.repeat(
            np.add.reduceat(flat, starts, axis=-1), np.diff(starts, append=flat.shape[-1]), axis=-1
        ).reshape(values.shape)

    def fitted(self, predictor: Floats) -> Floats:
        fitted = self.blocks.exposure * np.exp(np.clip(predictor, -300, 300))
        if not self.model.has_free_baselines:
            return fitted
        return fitted * (self._by_interval(self.blocks.events) / np.maximum(self._by_interval(fitted), 1e-300))

    def loglik(self, fitted: Floats) -> Floats:
        events = self.blocks.events
        return (events * np.log(np.maximum(fitted, 1e-300)) - fitted - gammaln(events + 1)).sum(axis=(-2, -1))

    @cached_property
    def _prior(self) -> tuple[Floats, Floats, Floats]:
        """By coefficient: its mean, its precision if that is fixed, and its penalty if not."""
        coefficients = self.model.coefficients
        is_fixed = np.array([not isinstance(one.sd, Unknown) for one in coefficients])
        sds = self.model.scales * [1.0 if isinstance(one.sd, Unknown) else one.sd for one in coefficients]
        return np.array([one.mean for one in coefficients]), is_fixed / sds**2, ~is_fixed / sds**2

    def _without_baselines(self, weight: Floats, score: Floats) -> tuple[Floats, Floats, Floats]:
        """Each baseline is put at its mode given the rest, plus its z.

        Returns the design that this leaves, the baseline where all else is zero, and the design of its z.
        """
        design, baseline = self.blocks.design, self.blocks.baseline
        if self.model.has_free_baselines:
            total = np.maximum(self._by_interval(weight), 1e-300)
            means = np.moveaxis(self._by_interval(weight * np.moveaxis(design, 2, 0)) / total, 0, 2)
            is_counted = self.blocks.sizes[:, ROWS, None] > 0
            return design - means * is_counted[:, :, None], self._by_interval(score) / total * is_counted, baseline
        turned = baseline.swapaxes(1, 2)
        precision = turned @ (weight[:, :, None] * baseline) + np.eye(baseline.shape[2]) / BASELINE_SD**2
        of_z = np.linalg.solve(np.linalg.cholesky(precision), turned).swapaxes(1, 2)
        turned = of_z.swapaxes(1, 2)
        return (
            design - of_z @ (turned @ (weight[:, :, None] * design)),
            (of_z @ (turned @ score[:, :, None]))[:, :, 0],
            of_z,
        )

    def expanded_at(
        self, predictor: Floats, mean_fitted: Floats | None = None, widening: Floats | float = 1
    ) -> Expansion:
        """Given the posterior means of both, each stand-in has its likelihood's mean slope."""
        blocks, published = self.blocks, self.model.published
        fitted = self.fitted(predictor)
        mean_fitted = fitted if mean_fitted is None else mean_fitted
        curvature = mean_fitted / widening
        weight, score = curvature.copy(), curvature * predictor + blocks.events - mean_fitted
        for at, contrast in enumerate(published, len(self.model.curves)):
            weight[at, 0], score[at, 0] = 1 / contrast.variance, contrast.estimate / contrast.variance
        design, baseline, of_z = self._without_baselines(weight, score)
        precision = blocks.design.swapaxes(1, 2) @ (weight[:, :, None] * design)
        shift = np.einsum("sr,sru->su", score, design)

        mean, fixed, penalty = self._prior
        shared_precision, shared_score = np.diag(fixed), fixed * mean
        (studies, most_g), most = blocks.columns.shape, blocks.sizes[:, CONTRASTS].max()
        own_weight, own_shift = np.zeros((2, studies, most))
        cross, rotation = np.zeros((studies, most, most_g)), np.zeros((studies, most, most))
        for sizes in np.unique(blocks.sizes[:, SHARED:], axis=0):
            alike, (g, end, whole) = np.flatnonzero((blocks.sizes[:, SHARED:] == sizes).all(axis=1)), np.cumsum(sizes)
            columns, count = blocks.columns[alike, :g], end - g
            np.add.at(shared_precision, (columns[:, :, None], columns[:, None]), precision[alike, :g, :g])
            np.add.at(shared_score, columns, shift[alike, :g])
            spread, axes = np.linalg.eigh(precision[alike, g:end, g:end])
            own_weight[alike, :count], rotation[alike, :count, :count] = np.maximum(spread, 0), axes
            own_shift[alike, :count] = np.einsum("sc,scd->sd", shift[alike, g:end], axes)
            cross[alike, :count, :g] = axes.swapaxes(1, 2) @ precision[alike, g:end, :g]
            design[alike, :, g:end] = design[alike, :, g:end] @ axes
            design[alike, :, end:whole] = of_z[alike, :, : whole - end]
        parts = shared_precision, shared_score, penalty, blocks.sizes, blocks.columns, own_weight, own_shift, cross
        plan = Plan(*parts, fitted, mean_fitted, curvature, baseline - predictor, design, self.model.has_free_baselines)
        return Expansion(plan, predictor, rotation)

    def crude_predictor(self) -> Floats:
        """Every row of a study at that study's rate of events."""
        events, exposure = (part.sum(axis=1, keepdims=True) for part in (self.blocks.events, self.blocks.exposure))
        return np.log(np.maximum(events, 1) / np.maximum(exposure, 1e-300)) * (self.blocks.exposure > 0)

    def mode(self, tau: float, departure_sd: float, start: Floats | None = None) -> Mode:
        predictor = self.crude_predictor() if start is None else start
        for _ in range(MOST_STEPS):
            expansion = self.expanded_at(predictor)
            _, coefficients, moved = conditional_mode(expansion.plan, tau, departure_sd)
            change = (self.fitted(predictor + moved) - expansion.plan.fitted) * moved
            if not np.isfinite(change).all() or change.sum() < SETTLED:
                break
            predictor = predictor + np.minimum(moved, LONGEST_STEP)
        return Mode(expansion, coefficients, bool(change.sum() < SETTLED))
