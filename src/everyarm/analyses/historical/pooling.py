"""The random-effects model of one treatment's arms, and its prediction for a new one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from everyarm.analyses.historical.conjugates import ConjugateName
from everyarm.analyses.historical.mixture import Mixture, fit_mixture
from everyarm.analyses.historical.result import HistoricalPrior
from everyarm.analyses.historical.spec import HistoricalSpec
from everyarm.core.arrays import Design, Flags, Floats
from everyarm.core.errors import refusal
from everyarm.core.notes import Caution, Note
from everyarm.core.summaries import Summary, summarise
from everyarm.core.version import __version__
from everyarm.core.words import quoted
from everyarm.data.dataset import Data
from everyarm.data.reference import choose_reference, is_control
from everyarm.engines.sampler.distributions import prior
from everyarm.engines.sampler.likelihoods import observe_arms
from everyarm.engines.sampler.model import Coefficient, Correlated, Model, Role, Unknown
from everyarm.engines.sampler.posterior import Posterior, Reported
from everyarm.engines.sampler.sampling import sample
from everyarm.families.binary import BINARY
from everyarm.families.catalogue import families_of
from everyarm.families.continuous import CONTINUOUS, pooled_sd
from everyarm.families.estimates import CONTRAST
from everyarm.families.events import bounded_by_totals
from everyarm.families.follow_up import (
    distinct_follow_ups,
    follow_up_notes,
    follow_up_of,
    require_follow_up,
    usual_follow_up,
)
from everyarm.families.links import LINKS, LinkName
from everyarm.families.measures import MD
from everyarm.families.ordered import ORDERED
from everyarm.families.scales import LOG_ODDS
from everyarm.families.scores import require_comparable_means
from everyarm.families.survival.family import has_times
from everyarm.priors.empirical import USUAL_ARM, empirical_priors, implied_sd, prior_in_words
from everyarm.priors.network import PriorSet
from everyarm.readers.reshaping import pool_repeated_arms
from everyarm.terms.baseline_arms import lying_apart, means_lie_apart
from everyarm.terms.covariates import unadjusted_notes

EFFECTIVE_DRAWS = 20_000  # so that the prior's size hardly changes with the seed
NEW_STUDIES = 16  # for each draw
FEW_STUDIES = 4
INEXACT = 0.05  # a distance between the mixture and the prediction
MIXTURES: dict[LinkName, ConjugateName] = {"logit": "beta", "cloglog": "beta", "log": "gamma", "identity": "normal"}


def _choose_treatment(data: Data, usable: Flags, asked: str | None) -> int:
    if asked is not None:
        return choose_reference(data, asked)[0]
    candidates = np.flatnonzero(data.treatment_total(usable)) if usable.any() else np.arange(len(data.treatments))
    controls = [at for at in candidates if is_control(data.treatments[at])]
    for some in candidates, controls:
        if len(some) == 1:
            return int(some[0])
    names = quoted(data.treatment_names(candidates), "or", most=12)
    raise refusal("`historical` pools one treatment, and there are several", f"Set `treatment` to {names}.")


def _choose_arms(source: Data, spec: HistoricalSpec) -> Data:
    source = pool_repeated_arms(source, source.treatments)  # each arm is to count as one study
    has_result = ~CONTRAST.arms(source)
    usable = has_result & (~source.randomised | (spec.arms == "all"))
    treatment = _choose_treatment(source, usable, spec.treatment)
    own, name = source.treatment == treatment, source.treatments[treatment]
    if not (own & has_result).any():
        raise refusal(f'no study gives the own result of "{name}"', "Give each arm's result, not contrasts.")
    if not (own & usable).any():
        raise refusal(f'"{name}" has no single-arm studies', 'To pool its arms in the trials, set `arms` to "all".')
    require_comparable_means(source.keep(own & usable), "`historical`")
    notes = []
    if left_out := source.study_names(own & ~usable):
        remedy = "" if spec.arms == "all" else '`arms` set to "all" pools arms of trials too.'
        notes.append(
            Note(
                "arms_left_out", f'The arms of "{name}" in {quoted(left_out, most=12)} were left out.', left_out
            ).advising(remedy)
        )
    if others := [one for one in source.treatments if one != name]:
        notes.append(Note("treatments_unused", f"The arms of {quoted(others, most=12)} were not used."))
    with_follow_up = replace(source, values={**source.values, "follow_up": follow_up_of(source)})
    return with_follow_up.keep(own & usable, *notes)


def _choose_link(data: Data) -> LinkName:
    if ORDERED.is_in(data):
        raise refusal("`historical` has no model for an ordered outcome", "Pick one `threshold`.")
    if has_times(data):
        raise refusal("`historical` has no model for times to an event", "`extrapolate` fits each arm's curve.")
    links = {family.links[0] for family in families_of(data) if family.borrowing_links}
    if len(links) != 1:
        raise refusal("`historical` needs arms of one kind: risks, rates or means", "Pool each kind by itself.")
    if BINARY.is_in(data) and len(distinct_follow_ups(data)) > 1:
        require_follow_up(data, BINARY.arms(data))
        return "cloglog"
    return links.pop()


def _described(data: Data, link: LinkName, period: float | None, priors: PriorSet) -> Model:
    seen, count = observe_arms(data, link), len(data.study)
    seen = replace(seen, offset=seen.offset - np.log(period or 1))
    crude = seen.empirical() - seen.offset
    empirical = empirical_priors(data, families_of(data)[0].usual_measure)
    scale = max(empirical.unit, float(crude.std())) if link == "identity" else 1.0
    tau = Unknown("tau", empirical.baseline_sd if priors == "empirical" else prior("half-normal", scale), scale)
    mean = Coefficient("mean", 10 * scale, float(crude.mean()))
    roles = (Role(Correlated(tau)),)
    return Model(
        seen, np.arange(count), Design.of_columns([np.ones(count)]), (mean,), roles, np.zeros(count, dtype=int)
    )


def _new_studies(posterior: Posterior) -> Floats:
    """Each draw's normal distribution, at stratified points."""
    mean, tau = posterior.draws["mean"].ravel(), posterior.draws["tau"].ravel()
    jitter = np.random.default_rng([posterior.sampling.seed, 3]).uniform(1e-9, 1, len(mean))
    return (mean + tau * ndtri((np.arange(NEW_STUDIES)[:, None] + jitter) / NEW_STUDIES)).ravel()


def _patients_sd(data: Data, link: LinkName) -> float:
    if link != "identity":
        return np.nan
    return pooled_sd(data) if CONTINUOUS.is_in(data) else implied_sd(data, MD)


def _notes(data: Data, link: LinkName, period: float | None, model: Model) -> Iterator[Note]:
    yield from data.notes
    yield from follow_up_notes(data, as_hazards=link == "cloglog", across_studies=True)
    if period is not None:
        yield Note("period", f"The risks are at a follow-up of {period:g}.")
    yield from unadjusted_notes(data)
    if data.measure:
        yield Note("measure_unused", "`measure` was not used, since no treatments are compared.")
    if apart := data.study_names(lying_apart(data, np.arange(len(data.study)))):
        yield means_lie_apart(data.treatments[0], apart)
    if link == "identity" and np.isnan(data["n"]).any() and not CONTINUOUS.is_in(data):
        yield Caution(
            "sizes_assumed",
            f"Studies of unknown size are taken to have {USUAL_ARM} patients, on which the patients' SD, the effective "
            "sample size and any design depend.",
        )
    [tau] = model.unknowns
    text = f"The prior on τ {prior_in_words(tau)}."
    if len(data.study) < FEW_STUDIES:
        yield Caution("few_studies", f"{text} With so few studies it decides the prediction.").advising(
            "Try another `prior`."
        )
    else:
        yield Note("tau_prior", text)


def _about_mixture(mixture: Mixture, draws: Floats) -> Iterator[Note]:
    if (distance := mixture.distance_from(draws)) > INEXACT:
        text = (
            f"No mixture of {mixture.family} distributions was found that is close to so wide a prediction. Their "
            f"chances of lying below a value differ by up to {distance:.2f}, and the prior is that of the mixture."
        )
        yield Caution("mixture_inexact", text).advising("Compare their intervals, or give τ a narrower `prior`.")


def fit_historical(source: Data, spec: HistoricalSpec) -> HistoricalPrior:
    if spec.priors == "published":
        raise refusal("`historical` has no published priors", "Leave `priors` out, or give your own with `prior`.")
    data = _choose_arms(source, spec)
    link, given = _choose_link(data), spec.user_priors
    if not bounded_by_totals(data).all() and given.find("mean") is None:
        raise refusal(
            f'the studies of "{data.treatments[0]}" have no events, or only events, which leaves their mean unbounded',
            "Give it a `prior`, as in mean=normal(-3, 2) on the scale of the link.",
        )
    period = usual_follow_up(data["follow_up"]) if link == "cloglog" else None
    described = _described(data, link, period, spec.priors)
    given.require_used(described)
    model = given.apply(described)
    posterior = sample(
        model, replace(spec.sampling, ess=EFFECTIVE_DRAWS), lambda draws: Reported(draws, tuple(draws), ())
    )

    inverse, new_studies = LINKS[link].scale.inverse, _new_studies(posterior)
    on_mixture_scale = new_studies
    if link == "cloglog":
        on_mixture_scale = LOG_ODDS.forward(np.clip(inverse(new_studies), 1e-15, 1 - 1e-15))
    mixture = fit_mixture(MIXTURES[link], on_mixture_scale, _patients_sd(data, link))
    resolved = {"treatment": data.treatments[0], "link": link, "prior": given.as_text()}
    return HistoricalPrior(
        source=source,
        treatment=data.treatments[0],
        studies=data.studies,
        pooled=_outcome_summary(posterior.draws["mean"], link, spec.level),
        predictive=_outcome_summary(new_studies, link, spec.level),
        tau=_summary(posterior.draws["tau"], spec.level),
        mixture=mixture,
        model={
            "analysis": "historical",
            **vars(spec),
            **resolved,
            "prior_distributions": model.describe_priors(),
            "version": __version__,
        },
        diagnostics=posterior.diagnostics(),
        notes=(*posterior.notes(), *_about_mixture(mixture, on_mixture_scale), *_notes(data, link, period, model)),
    )


def _summary(draws: Floats, level: float) -> Summary:
    return Summary(*map(float, summarise(draws.ravel(), level)))


def _outcome_summary(draws: Floats, link: LinkName, level: float) -> Summary:
    """A rate's tail is too heavy for it to have an SD, so its `se` comes from its limits, as in `risks`."""
    found = _summary(LINKS[link].scale.inverse(draws), level)
    if link != "log":
        return found
    return found._replace(se=float((found.upper - found.lower) / (2 * ndtri((1 + level) / 2))))
