"""The options of the analyses that are sampled."""

from collections.abc import Mapping

from everyarm.analyses.spec import AnalysisSpec
from everyarm.core.defaults import CHAINS, SEED
from everyarm.core.kinds import Priors, Whole
from everyarm.core.spec import Spec, option
from everyarm.engines.sampler.posterior import Sampling
from everyarm.priors.given import UserPriors
from everyarm.priors.network import PriorSet


class PriorSetSpec(Spec):
    priors: PriorSet = option(
        "empirical",
        "What is assumed before seeing the data. Under the empirical priors, studies differ about as much as in real "
        "meta-analyses. Weak priors rule out only implausibly large values, and published ones are the very vague "
        "priors of NICE's examples and of Singh et al., for reproducing those.",
    )
    seed: int = option(
        SEED,
        "Starts the random numbers. The same data, options and seed give the same results.",
        Whole(least=0, most=2**63 - 1),
        group="Sampling",
    )


class SamplingSpec(PriorSetSpec):
    """Of the models that are sampled."""

    prior: Mapping[str, str] = option(
        {},
        'A prior of your own on one parameter or kind of parameter, in place of the default: "tau=half-normal(0.5)" '
        "is on the SD of the effects between trials.",
        Priors("NAME=PRIOR"),
    )
    chains: int = option(
        CHAINS,
        "How many independent runs of the sampler to make. Their agreement is how convergence is judged.",
        Whole(least=1, most=64),
        group="Sampling",
    )
    draws: int | None = option(
        None,
        "How many draws to keep from each chain. By default, sampling goes on until the results have converged.",
        Whole(least=10, most=10_000_000),
        group="Sampling",
    )

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.chains, self.draws, self.seed)

    @property
    def user_priors(self) -> UserPriors:
        return UserPriors.parse(self.prior)


class BayesianSpec(SamplingSpec, AnalysisSpec):
    """Of those that compare treatments."""
