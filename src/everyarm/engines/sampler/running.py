"""Run a model's chains until what is to be reported has converged."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
from loky import cpu_count

from everyarm.core.arrays import Floats
from everyarm.core.errors import refusal
from everyarm.core.limits import require_within
from everyarm.core.progress import task
from everyarm.engines.sampler.chains import Chains, Run
from everyarm.engines.sampler.convergence import measure_mixing
from everyarm.engines.sampler.kernel.compiler import announcing_compilation
from everyarm.engines.sampler.kernel.structures import Tuning
from everyarm.engines.sampler.model import Model
from everyarm.engines.sampler.planning import Layout, lay_out
from everyarm.engines.sampler.posterior import RHAT_LIMIT, Draws, Mixing, Posterior, Reported, Sampling
from everyarm.engines.sampler.warmup import BRIEF_ROUNDS, ROUNDS, start, warm_up

ESS_WITH_FIXED_DRAWS = 400
MOST_ITERATIONS = 1_000_000  # over all chains
MOST_NUMBERS_KEPT = 50_000_000
RENEWALS, WAIT_IN_A_SHORT_RUN = 5000, 3  # of each study's effects in a run, and iterations between them
FAR_SHORT = 12  # times the run so far, beyond which better tuning is quicker than more iterations


def shortfall_of(mixing: Mapping[str, Mixing], main: tuple[str, ...], sampling: Sampling) -> float:
    """How many times longer the run needs to be."""
    main_goal = other_goal = float(ESS_WITH_FIXED_DRAWS)
    if not sampling.draws:
        main_goal, other_goal = sampling.ess, max(sampling.ess / 4, ESS_WITH_FIXED_DRAWS)
    short = max((main_goal if name in main else other_goal) / max(one.ess, 1) for name, one in mixing.items())
    return short if all(one.rhat < RHAT_LIMIT for one in mixing.values()) else max(short, 1.5)


def mixing_of(reported: Reported, sampling: Sampling) -> dict[str, Mixing]:
    monitored = reported.main if sampling.only_main else reported.main + reported.others
    return {name: measure_mixing(reported.draws[name]) for name in monitored}


def lengths(sampling: Sampling, quantities: int, most_iterations: int) -> tuple[int, int]:
    """Of each chain: at first, and at most."""
    if (sampling.draws or 0) * sampling.chains * quantities > 4 * MOST_NUMBERS_KEPT:
        most = 4 * MOST_NUMBERS_KEPT // (sampling.chains * quantities)
        raise refusal(f"{sampling.draws:,} draws of this model would exhaust memory", f"Ask for {most:,} or fewer.")
    most_iterations = min(sampling.most_iterations or most_iterations, MOST_NUMBERS_KEPT // quantities)
    cap = sampling.draws or most_iterations // sampling.chains
    return sampling.draws or min(int(1.7 * sampling.ess / sampling.chains), cap), cap


def longer(kept: int, shortfall: float, cap: int) -> int:
    return min(int(kept * min(1.15 * shortfall, 4)), cap)


def _for_the_deviance(tuning: Tuning, sampling: Sampling, length: int) -> Tuning:
    """It is only as precise as the studies' effects are often renewed and tallied, so a short run does both sooner."""
    if sampling.only_main:
        return tuning
    longest_wait = max(length * sampling.chains // RENEWALS, WAIT_IN_A_SHORT_RUN)
    return tuning._replace(
        local_every=min(tuning.local_every, longest_wait), tally_every=min(tuning.tally_every, longest_wait)
    )


def _named(model: Model, layout: Layout, runs: list[Run]) -> Draws:
    def joined(at: int) -> Floats:
        return np.concatenate([run.draws[:, at] for run in runs], axis=1)

    draws = {one.name: joined(at) for at, one in zip(layout.coefficient_at.tolist(), model.coefficients)}
    for one in model.coefficients:
        draws[one.name] += one.mean
    return draws | {one.name: joined(at) for at, one in enumerate(model.unknowns, len(model.coefficients))}


def run_chains(model: Model, sampling: Sampling, report: Callable[[Draws], Reported]) -> Posterior:
    require_within("coefficients in a model", len(model.coefficients), "Fit a part of the network.")
    require_within(
        "hyperparameters in a model", len(model.unknowns), "Fit a part of the network, or use a `bp` method."
    )
    first_length, cap = lengths(sampling, len(model.coefficients) + 2 * len(model.unknowns), MOST_ITERATIONS)
    layout = lay_out(model)
    threads = sampling.threads or min(sampling.chains, cpu_count())
    with (
        task("Sampling") as show,
        announcing_compilation(),
        nullcontext() if sampling.threads == 1 else ThreadPoolExecutor(threads) as pool,
    ):
        chains = Chains(layout.plan, np.random.SeedSequence(sampling.seed).spawn(sampling.chains), pool)
        tuning = warm_up(
            start(model, layout, chains), chains, layout.seen, rounds=BRIEF_ROUNDS if sampling.only_main else ROUNDS
        )
        rewarming = [4, 16]
        runs, kept, wanted = [], 0, first_length
        while True:
            paced = _for_the_deviance(tuning, sampling, first_length)
            runs.append(chains.run(paced, wanted - kept, report=lambda done: show(kept + done, wanted)))  # noqa: B023
            kept = wanted
            reported = report(_named(model, layout, runs))
            mixing = mixing_of(reported, sampling)
            shortfall = shortfall_of(mixing, reported.main, sampling)
            if rewarming and shortfall > (FAR_SHORT if kept < cap else 1):
                tuning = warm_up(tuning, chains, layout.seen, longer=rewarming.pop(0), from_mode=False)
                runs, kept, wanted = [], 0, min(4 * first_length, cap)
            elif shortfall > 1 and kept < cap:
                wanted = longer(kept, shortfall, cap)
            else:
                tally = np.sum([run.tally for run in runs], axis=0)
                return Posterior(reported.draws, mixing, reported.main, shortfall <= 1, model, layout, sampling, tally)
