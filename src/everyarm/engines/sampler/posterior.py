"""What is asked of the sampler, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.defaults import CHAINS, SEED
from everyarm.core.notes import Failure, Notes
from everyarm.engines.sampler.kernel import structures as at
from everyarm.engines.sampler.model import Model
from everyarm.engines.sampler.planning import Layout

RHAT_LIMIT = 1.01
ESS_GOAL = 4000  # for effects and risks; other parameters need a quarter of it
CHECK_ESS = 1500

Draws = Mapping[str, Floats]  # each (chains, draws)


class Mixing(NamedTuple):
    rhat: float
    bulk: float
    tail: float

    @property
    def ess(self) -> float:
        return min(self.bulk, self.tail)


@dataclass(frozen=True)
class Sampling:
    chains: int = CHAINS
    draws: int | None = None
    seed: int = SEED
    ess: int = ESS_GOAL
    threads: int | None = None
    most_iterations: int | None = None
    only_main: bool = False  # where nothing but effects and risks will be used

    def of_a_step_before(self) -> "Sampling":
        """For a separate model whose results this one takes, which needs a random stream of its own."""
        return replace(self, seed=self.seed + 1)

    def until(self, ess: int) -> "Sampling":
        return replace(self, draws=None, ess=ess)

    def for_checks(self) -> "Sampling":
        return self.until(CHECK_ESS)


class Reported(NamedTuple):
    """What an analysis derives from the parameters' draws, and which of it must converge."""

    draws: Draws
    main: tuple[str, ...]
    others: tuple[str, ...]


class Deviance(NamedTuple):
    """By row of the model."""

    residual: Floats
    leverage: Floats
    above_fit: Floats  # the sign of observed minus fitted


@dataclass(frozen=True, eq=False)
class Drawn:
    """What was reported from a run, and how well it mixed."""

    draws: Draws
    mixing: Mapping[str, Mixing]
    main: tuple[str, ...]
    converged: bool

    def diagnostics(self) -> dict[str, Any]:
        chains, draws = next(iter(self.draws.values())).shape
        return {
            "converged": self.converged,
            "rhat": max(one.rhat for one in self.mixing.values()),
            "ess": min(self.mixing[name].ess for name in self.main or self.mixing),
            "chains": chains,
            "draws": draws,
            "by_quantity": {name: one._asdict() for name, one in self.mixing.items()},
        }

    def notes(self) -> Notes:
        if self.converged:
            return ()
        name, worst = min(self.mixing.items(), key=lambda item: (item[1].rhat < RHAT_LIMIT, item[1].ess))
        return (
            Failure(
                "not_converged",
                f"The sampler did not converge: {name} has R-hat {worst.rhat:.3f} and {worst.ess:,.0f} effective "
                "draws. Do not use these results.",
            ).advising("Ask for more `draws`, or use more informative priors."),
        )


@dataclass(frozen=True, eq=False)
class Posterior(Drawn):
    model: Model
    layout: Layout
    sampling: Sampling
    tally: Floats

    @cached_property
    def deviance(self) -> Deviance:
        seen, mean = self.layout.seen, self.tally / self.tally[at.COUNT]
        eta = mean[at.ETA] + seen.offset
        fitted = mean[at.FITTED :].T
        plug_in = seen.plug_in_deviance(fitted, eta)
        normal = plug_in + (mean[at.ETA_SQUARED] - mean[at.ETA] ** 2) / seen.variance
        residual = np.maximum(np.where(seen.counted, seen.counted_deviance(mean[at.LOGLIK]), normal), 0)
        is_reported = np.isfinite(seen.ordered.reached) if seen.ordered else True
        above = np.sign(np.where(seen.counted, ((seen.observed - fitted) * is_reported).sum(1), seen.estimate - eta))
        original = self.layout.row_at
        return Deviance(residual[original], (residual - plug_in)[original], above[original])

    def statistics(self, rows: slice = slice(None)) -> dict[str, float]:
        residual, effective = self.deviance.residual[rows].sum(), self.deviance.leverage[rows].sum()
        return {
            "residual_deviance": residual,
            "data_points": int(self.model.observations.data_points[rows].sum()),
            "pD": effective,
            "dic": residual + effective,
        }
