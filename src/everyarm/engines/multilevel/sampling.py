"""Sample a network of lines until what is to be reported has converged."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.progress import task
from everyarm.engines.multilevel.model import Values
from everyarm.engines.multilevel.moves import Blocked, Independent, Sampler
from everyarm.engines.multilevel.stand_in import StandIn, averaged_over
from everyarm.engines.sampler import running
from everyarm.engines.sampler.posterior import Drawn, Reported, Sampling

PILOT, WARM_UP, AT_ONCE = 400, 25, 1000  # draws; iterations; and draws
CLOSE_ENOUGH = 0.2  # the efficiency at which all parameters are proposed together
FAR_SHORT = 10  # such a run is given up if it needs to be so many times its first length
TUNING, TUNING_CHAINS, REFITS = 60, 16, 2
MOST_ITERATIONS = 600_000
HOPELESS = 2  # a long run that would need so many times the cap stops short of it
SOME = 1000  # draws, for what needs no more


@dataclass(frozen=True, eq=False)
class LinesPosterior(Drawn):
    some: Values  # spread evenly through the run


def spaced(values: Values, count: int) -> Values:
    chosen = np.linspace(0, len(values.shared) - 1, min(count, len(values.shared))).astype(int)
    return Values(*(part[chosen] for part in values))


def _independent(stand_in: StandIn, chains: int, rng: np.random.Generator) -> Independent | None:
    sampler = Independent(stand_in, chains, rng)
    if not sampler.efficiency(PILOT) >= CLOSE_ENOUGH:
        return None
    sampler.advance(WARM_UP)
    return sampler


def _blocked(stand_in: StandIn, chains: int, rng: np.random.Generator) -> Blocked:
    """Short runs move the stand-in from the mode to suit the whole posterior. None of their draws is kept."""
    share = 0.3
    for _ in range(REFITS):
        pilot = Blocked(stand_in, TUNING_CHAINS, rng, share)
        pilot.advance(TUNING, is_tuning=True)
        values = pilot.advance(2 * TUNING, is_tuning=True)
        stand_in, share = averaged_over(stand_in.model, spaced(values, PILOT)), pilot.share
    sampler = Blocked(stand_in, chains, rng, share)
    sampler.advance(4 * TUNING, is_tuning=True)
    return sampler


def _by_chain(stretches: list[Mapping[str, Floats]], chains: int) -> dict[str, Floats]:
    return {
        name: np.concatenate([one[name] for one in stretches]).reshape(-1, chains).T.copy() for name in stretches[0]
    }


def sample_lines(stand_in: StandIn, sampling: Sampling, report: Callable[[Values], Reported]) -> LinesPosterior:
    """`report` is given each stretch of draws once, and returns flat arrays."""
    rng, chains = np.random.default_rng(sampling.seed), sampling.chains
    first_length, cap = running.lengths(sampling, 2 * len(stand_in.model.coefficients), MOST_ITERATIONS)
    at_once = max(AT_ONCE // chains, 1)
    with task("Sampling") as show:
        sampler: Sampler = _independent(stand_in, chains, rng) or _blocked(stand_in, chains, rng)
        stretches, some, kept, wanted = list[Mapping[str, Floats]](), list[Values](), 0, first_length
        while True:
            for done in range(kept, wanted, at_once):
                show(done, wanted)
                values = sampler.advance(min(at_once, wanted - done))
                reported = report(values)
                stretches.append(reported.draws)
                some.append(spaced(values, max(SOME * len(values.shared) // (chains * first_length), 1)))
            kept, reported = wanted, reported._replace(draws=_by_chain(stretches, chains))
            mixing = running.mixing_of(reported, sampling)
            shortfall = running.shortfall_of(mixing, reported.main, sampling)
            if isinstance(sampler, Independent) and kept * shortfall > min(FAR_SHORT * first_length, cap):
                sampler, stretches, some, kept, wanted = _blocked(stand_in, chains, rng), [], [], 0, first_length
            elif (
                shortfall > 1 and kept < cap and (kept < FAR_SHORT * first_length or kept * shortfall < HOPELESS * cap)
            ):
                wanted = running.longer(kept, shortfall, cap)
            else:
                spread = spaced(Values(*map(np.concatenate, zip(*some))), 2 * SOME)
                return LinesPosterior(reported.draws, mixing, reported.main, shortfall <= 1, spread)
