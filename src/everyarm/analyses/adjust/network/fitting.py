"""From studies and a spec to the result of ML-NMR."""

from dataclasses import replace

import numpy as np

from everyarm.analyses.adjust.network import tables
from everyarm.analyses.adjust.network.evidence import evidence_of
from everyarm.analyses.adjust.network.interactions import CLASS, interactions_of
from everyarm.analyses.adjust.network.populations import Populations
from everyarm.analyses.adjust.network.prediction import Prediction, conditional_name
from everyarm.analyses.adjust.network.regression import Regression, priors_for
from everyarm.analyses.adjust.network.result import NetworkAdjustment
from everyarm.analyses.adjust.network.wording import findings, notes_on
from everyarm.analyses.adjust.overlap import overlap_notes, overlap_table
from everyarm.analyses.adjust.spec import AdjustSpec
from everyarm.core.arrays import Ints
from everyarm.core.notes import reworded
from everyarm.core.progress import task
from everyarm.core.tables import Table
from everyarm.core.version import __version__
from everyarm.data.populations import Studies
from everyarm.engines.multilevel.sampling import LinesPosterior
from everyarm.results.effects import Effects, effect_name
from everyarm.results.estimand import Estimand
from everyarm.results.uncertainty import Sampled
from everyarm.terms.baseline_arms import Scope

STEP_DRAWS = 2000


def plan_network(studies: Studies, spec: AdjustSpec) -> Prediction:
    """All that can be refused is refused here, before any sampling."""
    evidence = evidence_of(studies, spec)
    populations = Populations.of(evidence, spec)
    priors = priors_for(evidence, spec)
    interactions = interactions_of(populations, spec.classes, priors.usual_scale)
    regression = Regression(populations, interactions, priors, spec, len(studies.covariates))
    rough = Prediction(regression)
    rough.require_baseline()
    spec.user_priors.require_used(rough.model)
    return rough.refined()


def _carried_by_class(regression: Regression) -> Ints:
    """A number of its own for each treatment that reaches the target by its class's interactions, and else 0."""
    evidence, target = regression.evidence, regression.populations.target
    carried = set(regression.interactions.resting_on(CLASS)) - {
        arm.treatment for arm in evidence.published if arm.study == target
    }
    return np.array([at * (name in carried) for at, name in enumerate(evidence.treatments, 1)])


def _effects(regression: Regression, joint: Sampled) -> Effects:
    evidence = regression.evidence
    scope = Scope(f'the population of "{regression.populations.target}"', "at the trials' own follow-up")
    return Effects(
        treatments=evidence.treatments,
        reference=evidence.treatments[evidence.reference],
        estimand=Estimand(evidence.measure, "marginal", scope=scope),
        level=regression.spec.level,
        is_posterior=True,
        joint=joint,
        linked_group=_carried_by_class(regression),
        tied_group=np.arange(len(evidence.treatments)),
    )


def _joint(regression: Regression, posterior: LinesPosterior, *, is_conditional: bool = False) -> Sampled:
    evidence, named = regression.evidence, conditional_name if is_conditional else effect_name
    others = [posterior.draws[named(name)] for name in np.delete(evidence.treatments, evidence.reference)]
    return Sampled.of(others, evidence.reference, regression.spec.seed)


def _conditional(regression: Regression, posterior: LinesPosterior) -> Effects:
    evidence, populations = regression.evidence, regression.populations
    at = dict(zip(evidence.studies.covariates, populations.moments(populations.target)[0].tolist()))
    effects = _effects(regression, _joint(regression, posterior, is_conditional=True))
    return replace(effects, estimand=Estimand(evidence.link_measure, at=at))


def _steps(prediction: Prediction, unadjusted: Effects, adjusted: Effects) -> Table:
    regression, between = prediction.regression, []
    for size in range(1, regression.size):
        partly, rng = Prediction(regression.on_first(size), prediction.counts), np.random.default_rng(0)
        marginal = partly.predicted(partly.stand_in.approximate(STEP_DRAWS, rng), rng).marginal
        between.append(replace(adjusted, joint=Sampled(marginal)))
    added = tables.NOTHING, *regression.evidence.studies.covariates
    first = replace(unadjusted, linked_group=0 * _carried_by_class(regression))
    return tables.steps_table(list(zip(added, (first, *between, adjusted))), regression.populations.target)


def _tables(prediction: Prediction, posterior: LinesPosterior, adjusted: Effects, crude: Effects) -> dict[str, Table]:
    regression, evidence = prediction.regression, prediction.regression.evidence
    populations, target = regression.populations, regression.populations.target
    return {
        "effects": tables.effects_table(adjusted, crude, adjusted.versus, target),
        "league": tables.league_table(adjusted, target),
        **({"risks": tables.risks_table(prediction, posterior, adjusted)} if prediction.has_baseline else {}),
        "conditional": tables.conditional_table(_conditional(regression, posterior), target),
        "parameters": tables.parameters_table(prediction, posterior, adjusted),
        "interactions": regression.interactions.table,
        "balance": tables.balance_table(populations),
        "overlap": overlap_table(evidence.studies, evidence.patients, populations.of_target, target),
        "integration": tables.integration_table(prediction, posterior),
        "steps": _steps(prediction, crude, adjusted),
    }


def _record(prediction: Prediction) -> dict[str, object]:
    regression, evidence, model = prediction.regression, prediction.regression.evidence, prediction.model
    studies, populations = evidence.studies, regression.populations
    return dict(
        regression.spec.in_force(),
        analysis="adjust",
        measure=evidence.measure.name,
        reference=evidence.treatments[evidence.reference],
        target=populations.target,
        kind=studies.kind,
        outcome=studies.outcome,
        covariates=studies.covariates,
        modifiers=studies.modifiers,
        link=evidence.link,
        classes=dict(regression.interactions.classes),
        margins=dict(zip(studies.covariates, populations.shapes.margins)),
        centre=dict(zip(studies.covariates, populations.centre.tolist())),
        is_anchored=True,
        version=__version__,
        index_studies=evidence.index_studies,
        published_studies=evidence.published_studies,
        prior=regression.spec.user_priors.as_text(),
        prior_distributions={
            one.name: one.describe_prior() for part in (model.coefficients, model.unknowns) for one in part
        },
    )


def fit_network(studies: Studies, spec: AdjustSpec) -> NetworkAdjustment:
    with task("Fitting the network", shows_parts=True):
        prediction = plan_network(studies, spec)
        regression, posterior = prediction.regression, prediction.sampled(spec.sampling)
        crude = Prediction(regression.on_first(0)).sampled(replace(spec.sampling.of_a_step_before(), only_main=True))
        adjusted, unadjusted = (_effects(regression, _joint(regression, one)) for one in (posterior, crude))
        made = _tables(prediction, posterior, adjusted, unadjusted)
        converged = {"converged": posterior.converged and crude.converged}
        return NetworkAdjustment(
            estimand=adjusted.estimand,
            model=_record(prediction),
            tables=made,
            findings=tuple(findings(prediction, made["effects"])),
            diagnostics=posterior.diagnostics() | prediction.model.statistics(posterior.some) | converged,
            notes=(
                *(posterior.notes() or (reworded(note, f"Without the covariates: {note}") for note in crude.notes())),
                *studies.notes,
                *overlap_notes(made["overlap"]),
                *notes_on(prediction, posterior, made["integration"]),
            ),
            origins=studies.origins,
            relative=adjusted,
            unadjusted=unadjusted,
            posterior=posterior.draws,
        )
