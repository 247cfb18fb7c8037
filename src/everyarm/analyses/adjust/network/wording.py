"""What a multilevel network found, and what its reader must be told."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import chdtrc

from everyarm.analyses.adjust.network.interactions import CLASS
from everyarm.analyses.adjust.network.prediction import Prediction
from everyarm.analyses.bayes.poor_fit import POOR_BELOW
from everyarm.analyses.bayes.prior_sensitivity import FEW_DEGREES_OF_FREEDOM
from everyarm.core.formats import number, with_limits
from everyarm.core.notes import Caution, Note
from everyarm.core.tables import Table, beside, caveat_of
from everyarm.core.words import counted, in_words, quoted
from everyarm.engines.multilevel.sampling import LinesPosterior
from everyarm.families.links import LINKS
from everyarm.priors.empirical import prior_in_words

MOST_STATED = 8  # effects, in the findings
ON_THE_PRIOR = 0.5  # the share of its prior's SD that such a coefficient keeps
TOLERABLE = 0.1  # an error of integration, in posterior SDs


def _in_words(row: Mapping[str, Any], column: str, *, is_ratio: bool) -> str:
    return with_limits(row[column], row[beside(column, "lower")], row[beside(column, "upper")], is_ratio=is_ratio)


def findings(prediction: Prediction, effects: Table) -> Iterator[str]:
    regression, evidence = prediction.regression, prediction.regression.evidence
    measure, target, rows = evidence.measure, regression.populations.target, effects.readable_rows()
    studies = [counted(len(evidence.index_studies), "study with patients", "studies with patients")]
    if evidence.published:
        studies.append(counted(len(evidence.published_studies), "published study", "published studies"))
    yield (
        f"An anchored network of {in_words(studies)} was adjusted for {quoted(evidence.studies.covariates)}, with "
        f"{regression.spec.effects} effects. The results are marginal {measure.plural} in the population of "
        f'"{target}", with {100 * regression.spec.level:g}% credible intervals.'
    )
    for row in rows[:MOST_STATED]:
        adjusted, crude = (_in_words(row, name, is_ratio=measure.is_ratio) for name in ("estimate", "unadjusted"))
        pair = f"{row['treatment']} against {row['versus']}"
        yield f"{pair}: {measure.words} {adjusted}{caveat_of(row)}; unadjusted, {crude}."
    if len(rows) > MOST_STATED:
        yield f"The table of effects has {counted(len(rows) - MOST_STATED, 'more treatment')}."
    if names := regression.interactions.resting_on(CLASS):
        yield f"How the modifiers change the effect of {in_words(names, most=12)} is taken from a class."


def _about_tau(prediction: Prediction) -> Iterator[Note]:
    if (tau := prediction.model.tau) is None:
        return
    regression, data = prediction.regression, prediction.regression.evidence.totals
    if regression.priors.name == "empirical" and not regression.spec.user_priors.of_kinds("tau").by_name:
        yield regression.priors.empirical.about_tau
    freedom = len(data.study) - len(data.studies) - len(data.treatments) + 1
    if freedom < FEW_DEGREES_OF_FREEDOM:
        evidence = f"At most {counted(freedom, 'degree of freedom informs', 'degrees of freedom inform')} τ"
        text = (
            f"{evidence if freedom else 'Heterogeneity cannot be estimated from these studies'}, so the intervals' "
            f"width depends on its prior, which {prior_in_words(tau)}."
        )
        yield Caution("prior_sensitivity", text).advising("Compare them under another `prior`, or common `effects`.")


def _about_priors(prediction: Prediction, posterior: LinesPosterior) -> Iterator[Note]:
    """The draws are in each prior's SDs."""
    spread = posterior.some.shared.std(axis=0)
    if names := [one.name for one, sd in zip(prediction.model.shared, spread) if sd > ON_THE_PRIOR]:
        text = f"The data say little of {quoted(names, 'or', most=12)}, so the result there rests largely on the prior."
        yield Caution("rests_on_prior", text).advising("Name fewer `modifiers`, or join treatments with `classes`.")
    priors = prediction.regression.priors
    if prediction.regression.response is None:
        yield from priors.not_vague(np.abs(priors.spread.data["mean"]).max())


def _about_fit(prediction: Prediction, posterior: LinesPosterior) -> Iterator[Note]:
    """Among the patients' many rows, the misfit of a published arm would be lost."""
    evidence, model = prediction.regression.evidence, prediction.model
    if not (count := len(evidence.published)):
        return
    deviance = model.deviances(model.lines(posterior.some))[:, -count:].sum(axis=1).mean()
    if chdtrc(count, deviance) < POOR_BELOW:
        text = f"The published arms fit poorly, with a residual deviance of {deviance:.0f} on {count} data points."
        advice = "Look for a modifier that is missing" + ("." if model.tau else ", or use random `effects`.")
        yield Caution("poor_fit", text, evidence.published_studies).advising(advice)


def _assumption(prediction: Prediction) -> Note:
    evidence, is_random = prediction.regression.evidence, prediction.model.tau is not None
    modifiers = quoted(evidence.studies.modifiers)
    text = (
        "The network assumes that each treatment is the same in every trial, and that nothing which differs between "
        f"the trials and the target changes its effect{', other than at random,' if is_random else ''} but "
        f"{modifiers}. Each covariate is taken to act in a straight line on the {LINKS[evidence.link].words}, and "
        "alike in every study."
    )
    return Note("anchored_assumption", text)


def notes_on(prediction: Prediction, posterior: LinesPosterior, integration: Table) -> Iterator[Note]:
    regression = prediction.regression
    yield from regression.evidence.totals.notes
    yield _assumption(prediction)
    yield from regression.spec.modifier_notes()
    yield from regression.interactions.notes
    yield from regression.populations.notes
    yield from _about_tau(prediction)
    yield from _about_priors(prediction, posterior)
    yield from _about_fit(prediction, posterior)
    if (error := integration["error"].max()) > TOLERABLE:
        text = f"Averaging over the covariates is inexact, by up to {number(error)} of a posterior SD."
        yield Caution("integration_error", text).advising("Look for a covariate with extreme values, or use fewer.")
