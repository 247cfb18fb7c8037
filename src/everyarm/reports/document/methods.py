"""The methods section, written from the models that were fitted."""

from collections.abc import Iterator, Sequence

from everyarm.analyses.bayes.fit import BayesianFit
from everyarm.analyses.bayes.hazards.fit import HazardsFit
from everyarm.analyses.borrow.bias import LOGIT_FOR_BIAS
from everyarm.analyses.borrow.fit import BorrowingFit
from everyarm.analyses.historical.result import HistoricalPrior
from everyarm.analyses.nma.fit import FrequentistFit
from everyarm.analyses.spec import NetworkSpec
from everyarm.core.notes import has_note
from everyarm.core.words import counted, in_words
from everyarm.families.continuous import CONTINUOUS
from everyarm.families.ordered import link_of
from everyarm.families.survival.family import LOG_HAZARD, RESTRICTED_MEAN
from everyarm.render.blocks import Block, Paragraph
from everyarm.reports.changes import shown
from everyarm.reports.outcome import Outcome, checks_run, part_of
from everyarm.reports.primary import Reason
from everyarm.results.full_fit import FullFit

VARIATION = {
    "common": "one τ",
    "per-comparison": "a τ for each comparison",
    "unstructured": "an unstructured covariance between trials",
}
BASELINES = {
    "fixed": "each estimated",
    "common": "taken to be equal",
    "random": "taken to vary normally about one mean",
}
INTERVALS_USED = {
    "empirical": "averaged over τ, under an empirical prior that the appendix gives",
    "hartung-knapp": "those of Hartung and Knapp 2001, never narrower than Wald's",
    "wald": "Wald intervals",
}
LIKELIHOODS = {
    "normal": "the normal approximation",
    "conditional": "the exact likelihood, conditional on each trial's total of events (Stijnen et al. 2010)",
    "unconditional": "the exact likelihood with a free level for each trial",
    "poisson": "a Poisson likelihood for each arm, conditional on each trial's total",
    "mantel-haenszel": "the method of Mantel and Haenszel 1959",
}
ESTIMATORS = {
    "reml": "restricted maximum likelihood (REML)",
    "ml": "maximum likelihood",
    "dl": "the method of DerSimonian and Laird 1986",
}
PREPARATIONS = {  # by the code of the note that records each
    "mean_from_median": "means were estimated from medians (Luo et al. 2018)",
    "sd_from_quantiles": "SDs were estimated from quartiles or ranges (Wan et al. 2014)",
    "sd_from_test": "SDs were worked out from tests",
    "se_from_test": "standard errors were worked out from tests",
    "adjusted_study": "results were adjusted to another study's population, and count at an effective size",
    "sd_imputed": "missing SDs were imputed",
    "design_effect_applied": "the sizes of cluster trials were divided by their design effects",
    "missing_imputed": "the outcomes of missing participants were imputed",
    "missing_informative": "missing participants were taken to differ from the rest",
    "missing_left_out": "missing participants were left out",
    "change_and_final": "changes from baseline were pooled with final values",
    "crossover_paired": "crossover trials were analysed as paired",
    "crossover_as_parallel": "crossover trials were analysed as parallel ones",
    "kept_as_effects": "dependent arms were turned into effects that allow for their correlation",
    "scale_reversed": "scales were reversed",
    "ratio_inverted": "ratios were inverted",
}
CORRECTIONS = "zero_cell_corrected", "all_counts_corrected", "variances_smoothed"
RANGES = {
    "weight": "the single-arm studies' weight",
    "bias": "their bias",
    "omitted": "the studies included",
    "prior": "the priors",
}
ABOUT_EXTRAPOLATION = (
    "Beyond the data, six standard families and two splines were fitted to each arm by maximum likelihood, as NICE's "
    "Technical Support Documents 14 and 21 advise. Their intervals come from normal draws of the parameters."
)
BY_RULE = "The plan does not name its framework, so a rule chose it, which does not look at the results: "
REASONS: dict[Reason, str] = {
    "named": "The plan names it.",
    "usual": f"{BY_RULE}it is the frequentist one, wherever that can be fitted.",
    "first_unusable": f"{BY_RULE}it is the Bayesian one where there is no usable frequentist one.",
    "named_unusable": "It stands in for the one that the plan names, which could not be fitted.",
    "needs_tau": (
        "The plan asks for random effects, which only a Bayesian model can give when no trial has another to "
        "disagree with."
    ),
    "focus": (
        "No model of the trials alone can estimate the treatment under appraisal, so it is the one that adds the "
        "other studies."
    ),
    "structure": f"{BY_RULE}it is the Bayesian one, which alone has the classes or doses that the plan asks for.",
    "hazards": f"{BY_RULE}it is the Bayesian one, which alone has the model of hazards that the plan asks for.",
    "only": "There is no model of the trials alone.",
}


def _plan(outcome: Outcome) -> list[str]:
    if outcome.primary is None or outcome.chosen is None:
        return []
    name, *others = outcome.models
    sentences = [f"The primary model is the {name} one.", REASONS[outcome.chosen.reason]]
    if outcome.primary.model.get("effects") == "common":
        sentences.append("The plan asks for a common effect.")
    elif not outcome.primary.is_random and outcome.primary is not outcome.borrowing_fit:
        sentences.append("Its effect is common because no trial has another to disagree with.")
    if others:
        sentences.append(
            f"The {in_words(others)} "
            f"{'models are sensitivity analyses' if others[1:] else 'model is a sensitivity analysis'}."
        )
    return sentences


def _preparation(outcome: Outcome) -> Iterator[str]:
    if steps := dict.fromkeys(PREPARATIONS[note.code] for note in outcome.data.notes if note.code in PREPARATIONS):
        yield f"For the studies that the notes name, {in_words(steps)}."
    if any(one and one.is_reconstructed for one in outcome.data.patients):
        yield "Patients' times were reconstructed from published curves, and no interval allows for errors in that."
    if "proportional_hazards" in outcome.tables:
        yield "Proportional hazards were tested in each study (Grambsch and Therneau 1994)."
    if (fit := outcome.primary) is None:
        return
    if fit.measure.name == "SMD" and CONTINUOUS.is_in(fit.data):
        yield "Standardised mean differences are Hedges' g, on the SD pooled over each trial's arms."
    if has_note(fit.notes, "constant_hazard"):
        yield "Each hazard was taken as constant over time, and risks are over the reference's commonest follow-up."


def _adjustment(spec: NetworkSpec) -> list[str]:
    if not spec.covariates:
        return []
    return [f"Effects were regressed on {in_words(spec.covariates)}, with {spec.slopes} slopes."]


def _about_thresholds(fit: FullFit) -> list[str]:
    if (cuts := fit.relative.cuts) is None:
        return []
    return [
        f"One {link_of(fit.measure)} model covered {in_words(cuts.thresholds)}, with cut points that all trials share "
        "and one effect for all thresholds (Dias et al. 2013a). Each arm counted by the thresholds that it reports."
    ]


def _first_stage(fit: FullFit) -> list[str]:
    if LOG_HAZARD.is_in(fit.data):
        return ["Each trial's times gave its hazard ratios by a Cox model, with Efron's method for ties."]
    if RESTRICTED_MEAN.is_in(fit.data):
        return ["Each arm's restricted mean was the area under its Kaplan-Meier curve, with Greenwood's variance."]
    return []


def _hazards(fit: HazardsFit) -> list[str]:
    shape = fit.curves.shape
    models = {
        "smooth": "Each trial had a free baseline hazard in each interval. Each treatment's log hazard ratio was a "
        "constant plus a smooth departure, which was shrunk towards proportional hazards.",
        "proportional": "Each trial had a free baseline hazard in each interval, and hazard ratios were constant.",
        "fractional": "Each trial's log hazard and each treatment's log hazard ratio were fractional polynomials of "
        f"the middle of each interval, with powers {shape.powers_in_words} (Jansen 2011).",
    }
    varying = "A trial's log hazard ratios differed from the mean by a random effect, which was constant over time."
    return [
        f"The Bayesian analysis split follow-up into {len(fit.model['cuts']) + 1} intervals, with Poisson counts.",
        models[shape.kind],
        varying if fit.is_random else "Effects were common to the trials.",
        f'Survival was worked out from the baseline hazard of "{fit.curves.population}".',
        *_about_posterior(fit),
    ]


def _about_posterior(fit: BayesianFit | HazardsFit) -> list[str]:
    return [
        f"Estimates are posterior medians with equal-tailed {100 * fit.level:g}% credible intervals.",
        f"An appendix gives its {fit.spec.priors} priors{', with those that the plan sets,' if fit.spec.prior else ''} "
        "and its convergence (Vehtari et al. 2021).",
    ]


def _frequentist(fit: FrequentistFit) -> list[str]:
    used, source = fit.resolved, "the randomised trials" if fit.data.randomised.all() else "all the studies"
    multi_arm = (
        ", allowing for the correlation within multi-arm trials (Chootrakool and Shi 2008)"
        if fit.data.sizes.max() > 2
        else ""
    )
    sentences = [
        f"The frequentist analysis pooled {fit.measure.plural} from {source} under "
        f"{LIKELIHOODS[used.likelihood]}{multi_arm}."
    ]
    sentences += [*_about_thresholds(fit), *_first_stage(fit)]
    if used.likelihood != "normal" and fit.spec.likelihood == "auto" and not fit.relative.cuts:
        sentences.append("A rule chose that, because events or non-events are few, or absent from some arm.")
    if any(note.code in CORRECTIONS for note in fit.notes):
        sentences.append("Small counts were corrected, as the notes say.")
    if len(fit.treatments) > 2:
        sentences.append("The network assumes that direct and indirect evidence estimate the same effects.")
    if used.baseline != "eliminated":
        sentences.append(f"The studies' own levels were {BASELINES[used.baseline]}.")
    if not fit.is_random:
        sentences.append("Each effect was taken as common to the trials, and intervals are Wald intervals.")
    else:
        sentences.append(
            f"Effects were random, with {VARIATION[used.heterogeneity]} estimated by {ESTIMATORS[used.estimator]}."
        )
        sentences.append(f"Intervals are {INTERVALS_USED[used.interval]}.")
    return sentences + _adjustment(used)


def _bayesian(fit: BayesianFit) -> list[str]:
    sentences = [
        "The Bayesian analysis used the generalised linear model of NICE's Technical Support Documents (Dias et al. "
        f"2013a), with the {fit.link} link, {'random effects' if fit.is_random else 'a common effect'} and "
        f"{'modelled' if fit.on_baseline else 'free'} study baselines.",
        *_about_thresholds(fit),
        *_first_stage(fit),
        *_adjustment(fit.spec),
    ]
    if fit.derived_from:
        sentences.append(
            f"Its {fit.measure.plural} follow from the {fit.derived_from.measure.plural}, at the reference's risk."
        )
    return [*sentences, *_about_posterior(fit)]


def _about_prediction(fit: BorrowingFit) -> list[str]:
    adjusted = f", adjusted for {in_words(fit.spec.covariates)}," if fit.spec.covariates else ","
    return [
        f"The trials were modelled with free baselines and {fit.spec.effects} effects, as in the Bayesian analysis.",
        f"Each single-arm study's missing baseline was predicted from the trials' levels{adjusted} after the reference "
        "prediction of Thom et al. 2022.",
        "Each treatment's single-arm studies shared an unknown bias, whose prior gives way where they conflict with "
        "the trials, to the same end as that of Schmidli et al. 2014.",
    ]


def _borrowing(fit: BorrowingFit, outcome: Outcome) -> list[str]:
    method, compared = fit.spec.chosen, outcome.methods
    source = " (Singh et al. 2021)" if method.is_from_paper else ""
    weight = "" if fit.spec.alpha is None else f", and with α fixed at {fit.spec.alpha:g}"
    takes = f"After that correction, {fit.label} takes" if fit.estimand.bias else "It takes"
    sentences = [
        f"{'Single' if fit is outcome.primary else 'As a sensitivity analysis, single'}-arm evidence was added by "
        f"{fit.label}, which is {method.about}{source}, "
        f"with the {fit.link} link and the {fit.spec.priors} priors{weight}.",
        *fit.estimand.bias_notes,
        *(note for note in fit.notes if note.code == LOGIT_FOR_BIAS.code),
        f"{takes} those studies to be {method.takes_them_to_be}, and randomisation does not protect that.",
        *([] if method.is_from_paper else _about_prediction(fit)),
    ]
    if LOG_HAZARD.is_in(fit.data):
        sentences.append("To compare arms across studies, all were taken to have proportional hazards.")
    if others := [label for label in (compared.methods if compared else ()) if label != fit.label]:
        sentences.append(
            f"It was set beside {len(others)} other methods, which a table spells out. All but robust baseline "
            "prediction are those of Singh et al. 2021."
        )
    if outcome.tipping:
        varied = in_words(RANGES[name] for name in outcome.tipping.tables)
        sentences.append(f"Tipping points were found by refitting while varying {varied}.")
    return sentences


def _pooling(prior: HistoricalPrior) -> list[str]:
    return [
        f"The arms of each treatment were pooled by a Bayesian random-effects model with the {prior.model['link']} "
        "link, whose priors an appendix gives.",
        "Its prediction for a new study was approximated by a mixture, to give a meta-analytic-predictive prior "
        "(Schmidli et al. 2014).",
    ]


def _model_in_words(outcome: Outcome, fit: FullFit) -> list[str]:
    match fit:
        case FrequentistFit():
            return _frequentist(fit)
        case BayesianFit():
            return _bayesian(fit)
        case HazardsFit():
            return _hazards(fit)
        case BorrowingFit():
            return _borrowing(fit, outcome)
    return [fit.description]


def _derived_results(outcome: Outcome, fit: FullFit) -> Iterator[str]:
    if outcome.fits.get("nma") and outcome.fits["nma"].statistics["Q_df"]:
        yield "Heterogeneity was measured by τ, Cochran's Q and I² (Higgins and Thompson 2002)."
    if "subgroups" in outcome.tables:
        yield (
            f'Subgroups by "{outcome.options["subgroup"]}" were pooled by themselves, and compared by '
            "Cochran's Q with "
            "the standard errors that their intervals imply."
        )
    if (
        part_of(fit, "risks") in outcome.tables
        and fit.estimand.kind == "conditional"
        and fit is not outcome.hazards_fit
    ):
        source = "that the plan gives" if "baseline_risk" in outcome.options else "pooled from its own arms"
        yield f"Absolute effects add each effect to the reference's outcome {source} (Dias et al. 2013c)."
    if len(fit.treatments) > 2 and outcome.better:
        scores = {"Frequentist": "P-scores (Rücker and Schwarzer 2015)", "Bayesian": "SUCRA (Salanti et al. 2011)"}
        yield f"Treatments were ranked by {in_words(scores[label] for label in outcome.network_fits or ['Bayesian'])}."
    if outcome.draws:
        source = "posterior" if fit.relative.is_posterior else "joint distribution of the estimates"
        yield f"The workbook has {len(outcome.draws):,} draws for an economic model, from the primary model's {source}."
    if outcome.curve_draws:
        yield "A further sheet has draws of survival and of hazard ratios over time, from the Bayesian model."
    if outcome.borrowed_draws and outcome.borrowing_fit:
        yield (
            f"A second sheet has draws from {outcome.borrowing_fit.label}, which also gives the treatments that the "
            "trials do not."
        )


def _scenario(outcome: Outcome, title: str, case: Outcome) -> str:
    """In a report of fits, its title says how it differs."""
    changed = {
        name: value
        for name, value in case.options.items()
        if shown(value or None) != shown(outcome.options.get(name) or None)
    }
    if outcome.primary and case.options.get("reference") == outcome.primary.reference:
        changed.pop("reference", None)
    if "files" in changed:
        changed["files"] = [origin.name for origin in case.data.origins]
    settings = "; ".join(f"{name.replace('_', ' ')}: {shown(value)}" for name, value in changed.items())
    return f'"{title}" ({settings})' if settings else f'"{title}"'


def _paragraphs(outcome: Outcome) -> Iterator[list[str]]:
    yield _plan(outcome)
    yield list(_preparation(outcome))
    for fit in sorted(outcome.fits.values(), key=lambda fit: fit is not outcome.primary):
        yield _model_in_words(outcome, fit)
    yield [ABOUT_EXTRAPOLATION] if outcome.extrapolation else []
    yield from map(_pooling, outcome.pooled.values())
    yield list(_derived_results(outcome, outcome.primary)) if outcome.primary else []
    said: list[str] = []
    for fit in outcome.fits.values():
        own = [check.method(check.subject(fit), table) for check, table in checks_run(outcome, fit)]
        yield [sentence for sentence in own if sentence and sentence not in said]
        said += filter(None, own)
    if outcome.cases:
        scenarios = in_words(_scenario(outcome, title, case) for title, case in outcome.cases.items())
        yield [
            f"The analysis was repeated, with draws of its own, in {counted(len(outcome.cases), 'scenario')}: "
            f"{scenarios}."
        ]


def methods(outcomes: Sequence[Outcome]) -> Iterator[Block]:
    """What several outcomes share is said once."""
    holders: dict[str, list[str]] = {}
    places: dict[str, int] = {}
    for outcome in outcomes:
        for place, sentences in enumerate(_paragraphs(outcome)):
            if (text := " ".join(sentences)) and outcome.heading not in holders.setdefault(text, []):
                holders[text].append(outcome.heading)
                places.setdefault(text, place)
    for text in sorted(holders, key=places.__getitem__):
        yield Paragraph(text if len(holders[text]) == len(outcomes) else f"{in_words(holders[text])}. {text}")
