"""Models 2 and 3 and the log-odds models, by numerical maximisation with exact gradients."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from everyarm.analyses.nma import structures
from everyarm.analyses.nma.regression import Estimates, Network
from everyarm.core.arrays import Design, Flags, Floats
from everyarm.core.notes import Caution, Note
from everyarm.core.progress import checkpoint
from everyarm.core.roots import NotConverged
from everyarm.core.summaries import Summary
from everyarm.core.words import in_words
from everyarm.engines.likelihood.profile import profile_summary

MOST_SDS_PROFILED = 10


class Point(NamedTuple):
    values: Floats
    loglik: float
    gradient: Floats
    coefficients: Floats
    covariance: Floats
    q: float


@dataclass(eq=False)
class Likelihood:
    network: Network
    structure: structures.Structure

    def __post_init__(self) -> None:
        data, self.spec = self.network.data, self.network.spec
        self.restricted = self.spec.estimator == "reml"
        self.has_intercept = self.spec.across_studies
        self.design = self.network.design
        if self.has_intercept:
            self.design = Design.side_by_side([self.design, Design.indicator(0 * data.study, 1)])
        self.estimate = self.network.estimates.estimate
        self.sizes = []
        for arms in data.by_size():
            within = self.network.estimates.covariance(arms)
            typical = np.einsum("sii->s", within)[:, None, None] / arms.shape[1]
            # What the arms share cancels from their contrasts, and adding it makes the matrix invertible.
            within = within + (
                typical if self.spec.baseline == "eliminated" else 1e-10 * typical * np.eye(arms.shape[1])
            )
            self.sizes.append((arms, within, self.design.blocks(arms), *self.structure.loadings(data.treatment[arms])))
        self.observations = len(data.study) - (0 if self.has_intercept else len(data.studies))

    def _weights(self, covariance: Floats) -> tuple[Floats, Floats, float]:
        """The weights once each study's own level is projected out, those in the determinant's slope, and its log."""
        inverse, log_determinant = np.linalg.inv(covariance), np.linalg.slogdet(2 * np.pi * covariance)[1].sum()
        if self.has_intercept:
            return inverse, inverse, log_determinant
        pull = inverse.sum(axis=2)
        total = pull.sum(axis=1)
        projected = inverse - pull[:, :, None] * pull[:, None, :] / total[:, None, None]
        if self.spec.baseline == "fixed" and not self.restricted:
            return projected, inverse, log_determinant
        return projected, projected, log_determinant + np.log(total / (2 * np.pi)).sum()

    def at(self, values: Floats) -> Point:
        width = self.design.shape[1]
        information, weighted, deviance, parts = np.zeros((width, width)), np.zeros(len(self.estimate)), 0.0, []
        for arms, within, blocks, parameter, multiplier in self.sizes:
            factor = values[parameter] * multiplier
            weight, trace_weight, log_determinant = self._weights(within + factor @ factor.mT)
            information += blocks.gram(weight)
            weighted[arms] = np.einsum("sab,sb->sa", weight, self.estimate[arms])
            deviance += log_determinant
            parts.append((factor, weight, trace_weight))
        covariance = np.linalg.inv(information)
        coefficients = covariance @ self.design.transposed_dot(weighted)
        residual, q, gradient = self.estimate - self.design.dot(coefficients), 0.0, np.zeros(len(values))
        for (arms, _, blocks, parameter, multiplier), (factor, weight, trace_weight) in zip(self.sizes, parts):
            pull = np.einsum("sab,sb->sa", weight, residual[arms])
            q += float((pull * residual[arms]).sum())
            slope = pull[:, :, None] * pull[:, None, :] - trace_weight
            if self.restricted:
                slope += weight @ blocks.quadratic(covariance) @ weight
            gradient += np.bincount(parameter.ravel(), (slope @ factor * multiplier).ravel(), len(values))
        if self.restricted:
            deviance += np.linalg.slogdet(information / (2 * np.pi))[1]
        return Point(values, -(deviance + q) / 2, gradient, coefficients, covariance, q)

    def climb(self, start: Floats, free: Flags, unit: float) -> Point:
        def point(scaled: Floats) -> Point:
            values = start.copy()
            values[free] = scaled * unit
            return self.at(values)

        def descent(scaled: Floats) -> tuple[float, Floats]:
            checkpoint()
            here = point(scaled)
            return -here.loglik, -here.gradient[free] * unit

        if not free.any():
            return self.at(start)
        bounds = [(0 if self.structure.names else -1e4, 1e4)] * int(free.sum())
        options = {"ftol": 1e-14, "gtol": 1e-7, "maxiter": 3000, "maxcor": 30}
        return point(
            minimize(descent, start[free] / unit, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        )

    def is_peak(self, point: Point, free: Flags, unit: float) -> bool:
        """At an SD of zero, the likelihood need only fall as that SD grows."""
        is_at_bound = (point.values == 0) & (point.gradient < 0) & bool(self.structure.names)
        steepest = np.abs(point.gradient[free & ~is_at_bound]).max(initial=0) * unit
        return bool(steepest < 1e-3 * len(self.network.data.studies) ** 0.5)

    def maximise(self, tau: float, unit: float) -> Point:
        structure = self.structure
        starts = [structure.start * np.where(structure.free, size * unit, tau) for size in (1, 0.3, 3)]
        best = max((self.climb(start, structure.free, unit) for start in starts), key=lambda point: point.loglik)
        # The slope in an SD is always zero at zero, so a search may stop there too soon, or just short of it.
        for _ in range(3):
            if not (small := structure.free & (np.abs(best.values) < 1e-3 * unit)).any():
                break
            again = self.climb(np.where(small, 0.05 * unit, best.values), structure.free, unit)
            if again.loglik < best.loglik + 1e-7:
                zeroed = self.at(np.where(small, 0, best.values))
                return zeroed if zeroed.loglik > best.loglik - 1e-7 else best
            best = again
        return best


def fit_structured(network: Network) -> Estimates:
    spec = network.spec
    build = {"unstructured": structures.unstructured, "per-comparison": structures.per_comparison}
    structure = build.get(spec.heterogeneity, structures.log_odds)(network)
    likelihood = Likelihood(network, structure)
    freedom = likelihood.observations - likelihood.design.shape[1]
    tau = network.solution.tau2**0.5 if spec.baseline == "eliminated" else 0.0
    unit = float(np.sqrt(np.median(np.abs(network.estimates.variance)) + tau**2))
    if likelihood.has_intercept:
        unit = max(unit, float(network.estimates.estimate.std()) / 2)
    if freedom == 0:
        likelihood.structure = structure = replace(structure, free=np.zeros_like(structure.free))
    best = likelihood.maximise(tau, unit)
    tau2 = structure.tau2(best.values)
    sds = {
        name: value if free else np.nan
        for name, value, free in zip(structure.names, best.values, structure.free)
        if name
    }
    sds |= {structures.pair_name(network, *pair): tau2[pair] ** 0.5 for pair in structure.reported_pairs}

    def with_limits() -> dict[str, Summary]:
        summaries = {name: Summary(sd) for name, sd in sds.items()}
        if not structure.names or structure.free.sum() > MOST_SDS_PROFILED:
            return summaries
        for which in np.flatnonzero(structure.free):
            held = np.arange(len(best.values)) == which

            def profile(sd: float, held: Flags = held) -> float:
                start = np.where(held, sd, np.where(structure.free, np.maximum(best.values, 0.2 * unit), best.values))
                found = likelihood.climb(start, others := structure.free & ~held, unit)
                if not likelihood.is_peak(found, others, unit):
                    raise NotConverged(f"the fit at an SD of {sd} did not converge")
                return found.loglik

            summaries[structure.names[which]] = profile_summary(
                profile, best.values[which], best.loglik, spec.level, unit, 1e3 * unit
            )
        return summaries

    size = network.design.shape[1]
    identified = int(np.isfinite(list(sds.values())).sum())
    own_levels = len(network.data.studies) if spec.baseline == "fixed" else 0
    return Estimates(
        coefficients=best.coefficients[:size],
        covariance=best.covariance[:size, :size],
        freedom=freedom,
        q=best.q,
        tau2=tau2 if spec.is_random and freedom else None,
        variance_parameters=with_limits,
        loglik=best.loglik,
        parameter_count=len(best.coefficients) + identified + own_levels,
        converged=likelihood.is_peak(best, structure.free, unit),
        notes=tuple(_notes(network, sds, best.values, unit)),
    )


def _notes(network: Network, sds: dict[str, float], values: Floats, unit: float) -> Iterator[Note]:
    if at_zero := [name for name, sd in sds.items() if sd == 0 and name != "tau"]:
        yield Note("at_boundary", f"Estimated at the boundary, zero: {in_words(at_zero, most=12)}.")
    if uninformed := [name for name, sd in sds.items() if np.isnan(sd)]:
        yield Note(
            "tau_not_estimable", f"Not estimable, because no study informs them: {in_words(uninformed, most=12)}."
        )
    if network.spec.heterogeneity == "unstructured" and (size := len(network.data.treatments) - 1) > 1:
        factor = np.zeros((size, size))
        factor[np.tril_indices(size)] = values
        if np.linalg.svd(factor, compute_uv=False)[-1] < 1e-3 * unit:
            yield Note(
                "at_boundary",
                "The between-study covariance is at its boundary: some contrasts are perfectly correlated.",
            )
    if network.spec.across_studies:
        yield Caution(
            "across_studies", "This model compares arms across studies, which randomisation does not protect."
        )
