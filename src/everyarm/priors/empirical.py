"""The empirical priors: SDs of the sizes that real meta-analyses show, carried to any measure."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri, stdtrit

from everyarm.core.errors import refusal
from everyarm.core.formats import number
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import plural, quoted
from everyarm.data.dataset import Data
from everyarm.engines.sampler.distributions import Prior, prior
from everyarm.families.binary import BINARY
from everyarm.families.continuous import CONTINUOUS, pooled_sd
from everyarm.families.links import PROBIT_IN_LOGITS
from everyarm.families.measures import OR, PROBIT, RD, RR, SMD, Measure
from everyarm.families.normal import arm_estimates
from everyarm.priors import cochrane
from everyarm.priors.cochrane import ComparisonType, LogVariance, OutcomeType

if TYPE_CHECKING:
    from everyarm.engines.sampler.model import Unknown

FREEDOM = 5  # of the t distribution of each log SD, whose tails give way to the data. It is that of Rhodes et al.
SAME_QUARTILES = float(ndtri(0.75) / stdtrit(FREEDOM, 0.75))  # for that t to stand in for a normal distribution
BASELINE_SD = 0.8  # of the log odds between studies: the median in real comparisons of eight or more trials
BASELINE_SPREAD = 0.5
BIAS_SD = 0.3  # of a bias in the log odds of single-arm studies: a judgement
BIAS_SPREAD = 0.5
LOG_ODDS_IN_SDS = math.sqrt(3) / math.pi  # the logistic distribution's SD is its inverse
ENOUGH_TO_OVERRULE = 10  # degrees of freedom
USUAL_ARM = 50  # patients, where a study gives a standard error and no size


@dataclass(frozen=True)
class EmpiricalPriors:
    tau: Prior
    unit: float  # one unit of log odds, on the scale of the analysis
    source: str  # of the prior on τ, in words

    @property
    def baseline_sd(self) -> Prior:
        return log_t_around(BASELINE_SD * self.unit, BASELINE_SPREAD)

    @property
    def bias_sd(self) -> Prior:
        return log_t_around(BIAS_SD * self.unit, BIAS_SPREAD)

    @property
    def about_tau(self) -> Note:
        return Note("empirical_prior", f"The prior on τ has {size_in_words(self.tau)}. It is {self.source}.")

    def against_trials(self, tau: float, freedom: int, remedy: str) -> Notes:
        """`tau` is what the trials say by themselves. Many of them overrule any prior, but few cannot."""
        if tau <= usual_range(self.tau)[1] or freedom >= ENOUGH_TO_OVERRULE:
            return ()
        text = (
            f"The trials alone put τ near {number(tau)}, which is more than in 95% of meta-analyses. "
            "If that is real, the intervals are too narrow."
        )
        return (
            Caution("beyond_prior", text).advising(
                f"Look for the cause, and compare the intervals with those of {remedy}."
            ),
        )


def log_t_around(median: float, spread: float) -> Prior:
    return prior("log-t", FREEDOM, math.log(median), spread)


def median_of(log_t: Prior) -> float:
    return math.exp(log_t.arguments[1])


def usual_range(log_t: Prior) -> tuple[float, float]:
    freedom, location, spread = log_t.arguments
    lower, upper = np.exp(location + spread * stdtrit(freedom, [0.05, 0.95]))
    return lower, upper


def size_in_words(log_t: Prior) -> str:
    lower, upper = usual_range(log_t)
    return f"a median of {number(median_of(log_t))}, and a 90% range of {number(lower)} to {number(upper)}"


def prior_in_words(sd: "Unknown") -> str:
    """To follow "the prior"."""
    return (
        f"has {size_in_words(sd.prior)}" if (sd.prior.family, sd.power) == ("log-t", 1) else f"is {sd.describe_prior()}"
    )


def empirical_priors(
    trials: Data, measure: Measure, outcome: OutcomeType | None = None, comparison: ComparisonType | None = None
) -> EmpiricalPriors:
    comparison = comparison or "drug-control"
    reviews = "Cochrane reviews"
    if outcome:
        reviews += f" of {outcome} outcomes, for {cochrane.COMPARISONS[comparison]}"
    if measure.is_ratio or measure == PROBIT or BINARY.is_in(trials):
        found = cochrane.of_odds_ratios(outcome, comparison) if outcome else cochrane.ANY_ODDS_RATIO
        unit, rule = _from_log_odds(trials, measure)
        source = f"that of log odds ratios in {reviews} (Turner et al. 2015){rule}"
        return EmpiricalPriors(_of_tau(found, unit, SAME_QUARTILES), unit, source)
    if outcome and outcome not in cochrane.SMDS:
        raise refusal(
            f'no prior has been published for {measure.plural} with the `outcome_type` "{outcome}"',
            f"Leave it out, or choose {quoted(cochrane.SMDS, 'or')}.",
        )
    found = cochrane.of_smds(outcome, comparison) if outcome else cochrane.ANY_SMD
    sd, rule = _from_standardised(trials, measure)
    source = f"that of standardised mean differences in {reviews} (Rhodes et al. 2015){rule}"
    return EmpiricalPriors(_of_tau(found, sd), LOG_ODDS_IN_SDS * sd, source)


def _of_tau(found: LogVariance, unit: float, narrowing: float = 1.0) -> Prior:
    return log_t_around(unit * math.exp(found.location / 2), narrowing * found.spread / 2)


def _from_log_odds(trials: Data, measure: Measure) -> tuple[float, str]:
    """How far the measure moves with the log odds, and that rule in words."""
    if measure == PROBIT:
        return 1 / PROBIT_IN_LOGITS, f", divided by {PROBIT_IN_LOGITS} for probits"
    if measure in (RR, RD) and BINARY.is_in(trials):
        risk = float(np.mean(((trials["events"] + 0.5) / (trials["n"] + 1))[BINARY.arms(trials)]))
        slope = 1 - risk if measure == RR else risk * (1 - risk)
        return slope, f", carried to the {measure.analysis_scale} at the arms' mean risk of {number(risk)}"
    return 1.0, "" if measure == OR else f", taken to hold for {plural(measure.analysis_scale)}"


def _from_standardised(trials: Data, measure: Measure) -> tuple[float, str]:
    """The patients' SD, and where it comes from in words."""
    if measure == SMD:
        return 1.0, ""
    if CONTINUOUS.is_in(trials):
        sd = pooled_sd(trials)
        return sd, f", times the patients' SD of {number(sd)}"
    sd = implied_sd(trials, measure)
    sizes = f" with {USUAL_ARM} patients in an arm of unknown size" if np.isnan(trials["n"]).any() else ""
    return sd, f", times the patients' SD of {number(sd)} that the standard errors imply{sizes}"


def implied_sd(data: Data, measure: Measure) -> float:
    """Of the patients, from the median standard error of an arm or, among contrasts, of a pair of arms."""
    estimates, n = arm_estimates(data, measure), np.nan_to_num(data["n"], nan=USUAL_ARM)
    if not data.has_contrasts:
        return float(np.sqrt(np.median(estimates.variance * n)))
    first, second = data.arm_pairs
    return float(np.sqrt(np.median(estimates.pairs()[1] / (1 / n[first] + 1 / n[second]))))
