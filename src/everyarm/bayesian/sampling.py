"""Sample a model until what is to be reported has converged."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from everyarm.arrays import Floats
from everyarm.bayesian.chains import Chains, available_cores
from everyarm.bayesian.convergence import RHAT_LIMIT, Mixing, measure_mixing
from everyarm.bayesian.kernel import structures as at
from everyarm.bayesian.kernel.compiler import announcing_compilation
from everyarm.bayesian.model import Model
from everyarm.bayesian.planning import Layout, lay_out
from everyarm.bayesian.warmup import BRIEF_ROUNDS, ROUNDS, start, warm_up
from everyarm.data.errors import Caution, Problem, refusal, whole_number_problems
from everyarm.data.limits import require_within
from everyarm.options import CHAINS, SEED
from everyarm.progress import progress
from everyarm.results.uncertainty import Summary, summarise

ESS_GOAL = 4000  # for effects and risks; other parameters need a quarter of it
ESS_WITH_FIXED_DRAWS = 400
MOST_ITERATIONS = 1_000_000  # over all chains
MOST_NUMBERS_KEPT = 50_000_000

Draws = Mapping[str, Floats]  # each (chains, draws)


@dataclass(frozen=True)
class Sampling:
    chains: int = CHAINS
    draws: int | None = None
    seed: int = SEED
    ess: int = ESS_GOAL
    threads: int | None = None
    most_iterations: int | None = None
    only_main: bool = False  # where nothing but effects and risks will be used

    def problems(self) -> Iterator[Problem]:
        yield from whole_number_problems("chains", self.chains, 1, 64)
        yield from whole_number_problems("seed", self.seed, 0, 2**63 - 1)
        if self.draws is not None:
            yield from whole_number_problems("draws", self.draws, 10, 10_000_000)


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
class Posterior:
    model: Model
    layout: Layout
    sampling: Sampling
    draws: Draws
    tally: Floats
    mixing: Mapping[str, Mixing]
    main: tuple[str, ...]
    converged: bool

    @cached_property
    def deviance(self) -> Deviance:
        seen, mean = self.model.observations.take(self.layout.rows), self.tally / self.tally[at.COUNT]
        eta = mean[at.ETA] + self.layout.offset
        plug_in = seen.plug_in_deviance(mean[at.FITTED], eta)
        normal = plug_in + (mean[at.ETA_SQUARED] - mean[at.ETA] ** 2) / seen.variance
        residual = np.maximum(np.where(seen.counted, seen.counted_deviance(mean[at.LOGLIK]), normal), 0)
        observed = seen.events if seen.link == "log" else seen.events / seen.size
        above = np.sign(np.where(seen.counted, observed - mean[at.FITTED], seen.estimate - eta))
        original = np.argsort(self.layout.rows)
        return Deviance(residual[original], (residual - plug_in)[original], above[original])

    def statistics(self) -> dict[str, float]:
        residual, effective = self.deviance.residual.sum(), self.deviance.leverage.sum()
        return {
            "residual_deviance": residual,
            "data_points": len(self.layout.rows),
            "pD": effective,
            "dic": residual + effective,
        }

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

    def description(self) -> dict[str, Any]:
        settings = {name: getattr(self.sampling, name) for name in ("chains", "draws", "seed")}
        return settings | {"prior_distributions": self.model.describe_priors()}

    def summarise_others(self, level: float) -> dict[str, Summary]:
        return {name: summarise(one.ravel(), level) for name, one in self.draws.items() if name not in self.main}

    def notes(self) -> tuple[str, ...]:
        if self.converged:
            return ()
        name, worst = min(self.mixing.items(), key=lambda item: (item[1].rhat < RHAT_LIMIT, item[1].ess))
        return (
            Caution(
                f"The sampler did not converge: {name} has R-hat {worst.rhat:.3f} and {worst.ess:,.0f} effective "
                "draws. Do not use these results; ask for more `draws`, or use more informative priors."
            ),
        )


def _shortfall(mixing: Mapping[str, Mixing], main: tuple[str, ...], sampling: Sampling) -> float:
    """How many times longer the run needs to be."""
    goals = (
        (ESS_WITH_FIXED_DRAWS,) * 2 if sampling.draws else (sampling.ess, max(sampling.ess / 4, ESS_WITH_FIXED_DRAWS))
    )
    short = max(goals[name not in main] / max(one.ess, 1) for name, one in mixing.items())
    return short if all(one.rhat < RHAT_LIMIT for one in mixing.values()) else max(short, 1.5)


def _named(model: Model, raw: Floats) -> Draws:
    draws = {one.name: raw[:, at] + one.mean for at, one in enumerate(model.coefficients)}
    return draws | {one.name: raw[:, at].copy() for at, one in enumerate(model.unknowns, len(model.coefficients))}


def sample(model: Model, sampling: Sampling, report: Callable[[Draws], Reported]) -> Posterior:
    require_within("coefficients in a model", len(model.coefficients), "Fit a part of the network.")
    require_within(
        "hyperparameters in a model", len(model.unknowns), "Fit a part of the network, or use a `bp` method."
    )
    quantities = len(model.coefficients) + 2 * len(model.unknowns)
    if (sampling.draws or 0) * sampling.chains * quantities > 4 * MOST_NUMBERS_KEPT:
        most = 4 * MOST_NUMBERS_KEPT // (sampling.chains * quantities)
        raise refusal(f"{sampling.draws:,} draws of this model would exhaust memory", f"Ask for {most:,} or fewer.")
    cap = (
        sampling.draws
        or min(sampling.most_iterations or MOST_ITERATIONS, MOST_NUMBERS_KEPT // quantities) // sampling.chains
    )
    first_length = sampling.draws or min(int(1.7 * sampling.ess / sampling.chains), cap)
    layout = lay_out(model)
    threads = sampling.threads or min(sampling.chains, available_cores())
    with (
        announcing_compilation(),
        progress("Sampling") as show,
        nullcontext() if sampling.threads == 1 else ThreadPoolExecutor(threads) as pool,
    ):
        chains = Chains(layout.plan, np.random.SeedSequence(sampling.seed).spawn(sampling.chains), pool)
        tuning = warm_up(start(model, layout, chains), chains, rounds=BRIEF_ROUNDS if sampling.only_main else ROUNDS)
        rewarming = [4, 16]
        runs, kept, wanted = [], 0, first_length
        while True:
            runs.append(chains.run(tuning, wanted - kept, report=lambda done: show(kept + done, wanted)))  # noqa: B023
            kept = wanted
            reported = report(_named(model, np.concatenate([run.draws for run in runs], axis=2)))
            monitored = reported.main + reported.others * (not sampling.only_main)
            mixing = {name: measure_mixing(reported.draws[name]) for name in monitored}
            shortfall = _shortfall(mixing, reported.main, sampling)
            if rewarming and shortfall > (1 if sampling.draws else 12 if kept < cap else 1):
                tuning = warm_up(tuning, chains, longer=rewarming.pop(0), from_mode=False)
                runs, kept, wanted = [], 0, min(4 * first_length, cap)
            elif shortfall > 1 and kept < cap:
                wanted = min(int(kept * min(1.15 * shortfall, 4)), cap)
            else:
                tally = np.sum([run.tally for run in runs], axis=0)
                return Posterior(model, layout, sampling, reported.draws, tally, mixing, reported.main, shortfall <= 1)
