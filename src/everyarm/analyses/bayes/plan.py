"""What `bayes` analyses and with what model, which is decided here, once, before it is sampled."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from everyarm.analyses.bayes.baseline import PooledBaseline, at_own_baseline, period_of_regression, pooled_at
from everyarm.analyses.bayes.model import BASELINE_RISK, NetworkModel
from everyarm.analyses.bayes.spec import BayesSpec
from everyarm.analyses.bayes.structure import structure_of
from everyarm.core.arrays import Design, Ints
from everyarm.core.errors import InputError, refusal, unknown
from everyarm.core.notes import Note, Notes
from everyarm.core.words import quoted
from everyarm.data.dataset import Data
from everyarm.data.reference import choose_reference
from everyarm.data.selection import NO_LOOP, has_loop, require_connected, trials_only
from everyarm.engines.likelihood.threshold_test import about_thresholds
from everyarm.engines.sampler.model import Model
from everyarm.engines.sampler.posterior import Sampling
from everyarm.engines.spread import Spread, effects_design
from everyarm.families.binary import BINARY
from everyarm.families.catalogue import absolute_scale, arm_families, choose_measure, families_of
from everyarm.families.categories import placed_thresholds, reached, require_comparable_thresholds, thresholds_of
from everyarm.families.count import COUNT
from everyarm.families.events import bounded_groups, unbounded_notes, without_uninformative
from everyarm.families.follow_up import follow_up_notes, measure_for_follow_up, require_follow_up
from everyarm.families.links import LINKS, LinkName, ordered_measure
from everyarm.families.measures import HR, MD, RMST, Measure
from everyarm.families.ordered import ORDERED, link_of
from everyarm.families.scores import require_comparable_means
from everyarm.priors.derived import on_link_scale
from everyarm.priors.network import NetworkPriors
from everyarm.terms.baseline_arms import At
from everyarm.terms.covariates import modifiers, require_informed, unadjusted_notes
from everyarm.terms.structure.classes import class_of_each
from everyarm.terms.structure.doses import Doses


@dataclass(frozen=True, eq=False)
class BayesPlan:
    trials: Data  # before any is left out for its events
    network: NetworkModel
    model: Model
    pooled: PooledBaseline
    wanted: Measure  # to report, which may not be the link's own
    at: At
    prior_notes: Notes


def plan_bayes(source: Data, spec: BayesSpec, sampling: Sampling) -> BayesPlan:
    """Some plans need the baseline, and so have to sample its model."""
    trials = trials_only(source)
    link, own, wanted = _choose_link(trials, spec)
    network = network_model(trials, spec, link, own, wanted)
    default = network.described(*network.effects)
    pooled = pooled_at(network, trials, network.modifiers.at)
    if wanted != own and not (pooled.is_separate or network.on_baseline):
        raise refusal(
            f'a {wanted.words} needs a risk under "{network.reference_name}", which these data do not give',
            " ".join(["Choose another `reference`, or use `nma`.", *pooled.chosen.notes]),
        )
    network.user_priors.require_used(default, *([pooled.described] if pooled.is_separate else []))
    if network.on_baseline and network.modifiers.covariates and network.baseline_at is None:
        pooled = replace(pooled, network=at_own_baseline(pooled, sampling))
    network, prior_notes = with_priors_on_link(pooled, wanted, sampling)
    given_risk = {name: float(value) for name, value in spec.at.items() if name not in network.modifiers.at}
    model = network.user_priors.apply(default)
    return BayesPlan(trials, network, model, pooled, wanted, given_risk | network.modifiers.at, prior_notes)


def _choose_link(data: Data, spec: BayesSpec) -> tuple[LinkName, Measure, Measure]:
    """The link, the measure on which its effects add, and the measure to report."""
    if ORDERED.is_in(data):
        only = ordered_measure(spec.link, spec.measure)
        return link_of(only), only, only
    if BINARY.is_in(data) and COUNT.is_in(data):
        raise refusal(
            "`bayes` cannot join binary arms with counts over time", "Enter one kind as contrasts, or use `nma`."
        )
    possible = (arm_families(data) or families_of(data))[0].links
    if len(possible) == 1:
        wanted = choose_measure(data, spec.measure)
        if spec.link not in (None, *possible):
            raise refusal(f"these data take only the {possible[0]} link", "Leave `link` out.")
        return possible[0], wanted, wanted
    if spec.link not in (None, *possible):
        raise InputError(unknown("link for these data called", spec.link, possible))

    own = {link: measure for link in possible if (measure := LINKS[link].own_measure)}
    if spec.link is None:
        wanted = choose_measure(data, measure_for_follow_up(data, spec.measure))
    elif spec.measure or data.has_contrasts:
        wanted = choose_measure(data, spec.measure)
    else:
        wanted = own[spec.link]
    link = spec.link or next((link for link in possible if own[link] == wanted), possible[0])
    if wanted != own[link] and (data.has_contrasts or wanted == HR):
        raise refusal(
            f"the {link} link gives no {wanted.words} here", "Use OR with the logit link, or HR with cloglog."
        )
    return link, own[link], wanted


def network_model(trials: Data, spec: BayesSpec, link: LinkName, own: Measure, wanted: Measure) -> NetworkModel:
    data = without_uninformative(trials)
    if spec.structure is None:
        require_connected(data)
    on_baseline = BASELINE_RISK in spec.covariates and BASELINE_RISK not in data.covariates
    require_comparable_thresholds(data, "regression on baseline risk" if on_baseline else None)
    matters_to = None
    if on_baseline:
        matters_to = "regression on baseline risk"
        require_comparable_means(data, matters_to)
    elif spec.covariates and spec.slopes == "shared" and len(data.treatments) > 2:
        matters_to = "a shared slope"
    elif spec.classes is not None and _shares_its_class(data, spec.classes, spec.reference):
        matters_to = "a model of classes"
    asked = spec.reference_among(data)
    versus, notes = choose_reference(data, asked, matters_to=matters_to, gives_baseline=wanted != own)
    at = dict(spec.at)
    names = [name for name in spec.covariates if not (on_baseline and name == BASELINE_RISK)]
    baseline_risk = at.pop(BASELINE_RISK, None) if on_baseline else None
    slopes = modifiers(data, versus, names, spec.slopes, at)
    spread = Spread(data, own, Design.side_by_side([effects_design(data, versus, data.group), slopes.design]))
    network = NetworkModel(
        data.noting(*notes),
        own,
        link,
        versus,
        is_random=spec.is_random,
        priors=NetworkPriors(spec.priors, spread, spec.empirical_priors(trials, own)),
        modifiers=slopes,
        user_priors=spec.user_priors,
        on_baseline=on_baseline,
        structure=structure_of(data, versus, spec),
    )
    if on_baseline and names and spec.structure not in (None, "classes"):
        raise refusal(f"with `{spec.structure}`, baseline risk can be the only covariate", "Leave the others out.")
    if names:
        require_informed(data, spread.design, slopes, bounded_groups(data))
    return _regressed_on_baseline(network, spec.slopes, baseline_risk) if on_baseline else network


def _shares_its_class(data: Data, column: str, asked: str | None) -> bool:
    """Of the treatment that would be the reference, and so would be kept out of it."""
    classes = class_of_each(data, column)
    own = classes[choose_reference(data, asked)[0]]
    return bool(own) and classes.count(own) > 1


def _regressed_on_baseline(network: NetworkModel, slopes: str, given: float | str | None) -> NetworkModel:
    data, period = network.data, period_of_regression(network)
    if data.has_contrasts or network.measure.absolute is None:
        raise refusal("contrasts and SMDs have no baseline to regress on", "Give every study's arms.")
    if slopes == "separate" and len(data.treatments) > 2:
        raise refusal("regression on baseline risk has one slope for all treatments", 'Set `slopes` to "shared".')
    if (data.treatment == network.reference).sum() < 3:
        raise refusal("regression on baseline risk needs three or more studies of the reference", "Leave it out.")
    if (names := thresholds_of(data)) and placed_thresholds(reached(data), data["n"])[0]:
        raise refusal(
            f'the baseline risk is that of "{names[0]}", which the trials do not show', "Leave it out of `ordered`."
        )
    if period is not None:
        require_follow_up(data, data.treatment == network.reference)
    if given is None:
        return network
    level = absolute_scale(data, network.measure).placed(given, "at")[0]
    return replace(network, baseline_at=float(level - np.log(period or 1)))


def with_priors_on_link(pooled: PooledBaseline, wanted: Measure, sampling: Sampling) -> tuple[NetworkModel, Notes]:
    """A prior on an effect is on the measure that is reported. Any other is on the link's scale."""
    network, notes = pooled.network, list[Note]()
    if wanted == network.measure:
        return network, ()
    if others := list(network.user_priors.without("effect").by_name):
        text = f"The prior on {quoted(others)} is on the scale of the {network.link} link, not the {wanted.words}."
        notes.append(Note("prior_scale", text))
    if not network.user_priors.on_effects():
        return network, tuple(notes)
    if network.on_baseline:
        raise refusal(
            f"under regression on baseline risk, a prior on a {wanted.words} has no one baseline to hold at",
            "Leave `measure` out, and give the prior on the scale of the link.",
        )
    scale = LINKS[network.link].scale
    priors, moved = on_link_scale(network.user_priors, wanted, scale, pooled.sampled(sampling).mean)
    return replace(network, user_priors=priors), (*moved, *notes)


def plan_notes(plan: BayesPlan, spec: BayesSpec, bounded_group: Ints) -> Iterator[Note]:
    network, data = plan.network, plan.network.data
    yield from data.notes
    if network.identified:
        yield from network.identified.notes()
    else:
        yield from unbounded_notes(data, bounded_group, network.reference)
    if isinstance(network.structure, Doses):
        yield from network.structure.outside_notes(network.structure.asked(spec.doses))
    yield from about_thresholds(data, network.measure)
    yield from network.modifiers.notes
    if len(data.treatments) > 2 and not has_loop(data):
        yield NO_LOOP
    if network.on_baseline:
        yield Note("covariate_values", f"Effects are for a study with {_baseline_in_words(network)}.")
    yield from follow_up_notes(data, as_hazards=network.link == "cloglog", across_studies=network.on_baseline)
    yield from unadjusted_notes(
        data, spec.covariates, spec.slopes, network.structure.columns if network.structure else ()
    )
    if network.priors.published and network.measure in (MD, RMST):
        yield from network.priors.not_vague(np.nanmax(np.abs(network.rows.observations.estimate)))
    yield from spec.about_tau(network.empirical_tau)
    yield from plan.prior_notes


def _baseline_in_words(network: NetworkModel) -> str:
    if network.baseline_is_own:
        return "the baseline risk of studies with those values"
    which = "the mean baseline risk" if network.baseline_at is None else "the given baseline risk"
    period = period_of_regression(network)
    return f"{which}, over a follow-up of {period:g}" if period else which
