"""The methods of a population adjustment, from the record of what was fitted."""

from collections.abc import Iterator, Mapping, Sequence

from everyarm.analyses.adjust.pair.stc import MODELS
from everyarm.analyses.adjust.result import Adjustment
from everyarm.core.words import in_words, quoted

INTERVALS = {
    "jackknife": "a one-step jackknife, which allows for estimating the weights, with Satterthwaite's degrees "
    "of freedom",
    "bootstrap": "{resamples:,} bootstrap resamples within arms (seed {seed}), in each of which the weights were "
    "found again",
    "stacked": "a sandwich estimator that allows for estimating the weights",
    "robust": "a sandwich estimator that takes the weights as known",
}
OF_STC = "a one-step jackknife of that model, with Satterthwaite's degrees of freedom"
WEIGHTED = {
    "HR": "Hazard ratios come from Cox's model, with those weights.",
    "RMST": "Restricted means come from Kaplan-Meier curves, with those weights.",
}
AVERAGED = {
    "HR": "The hazard ratio is the one that Cox's model would find from the average curves, under the patients' own "
    "censoring.",
    "RMST": "Restricted means are the areas under the average curves.",
}


def anchoring(fit: Adjustment) -> str:
    if not fit.model["is_anchored"]:
        return "unanchored"
    return f'anchored by "{fit.model["anchor"]}"' if fit.model.get("anchor") else "anchored by randomised comparisons"


def adjusted_for(fit: Adjustment) -> Sequence[str]:
    is_of_modifiers = fit.model["method"] == "maic" and fit.model["is_anchored"]
    return fit.model["modifiers" if is_of_modifiers else "covariates"]


def _matched(fit: Adjustment) -> str:
    """Each covariate's statistics."""
    by_statistics: dict[str, list[str]] = {}
    rows = fit.tables["balance"].rows()
    for name in adjusted_for(fit):
        own = (row["statistic"] for row in rows if row["covariate"] == name)
        statistics = in_words("median" if one.startswith(("share above", "share below")) else one for one in own)
        by_statistics.setdefault(statistics, []).append(name)
    return "; and ".join(f"the {statistics} of {quoted(names)}" for statistics, names in by_statistics.items())


def _maic(fit: Adjustment) -> Iterator[str]:
    model = fit.model
    yield (
        f'The patients of "{model["index_study"]}" were weighted by the method of moments (Signorovitch et al. 2010) '
        f'to match these summaries of "{model["target"]}": {_matched(fit)}.'
    )
    if model["is_anchored"]:
        yield "One set of weights served both arms, and matched the effect modifiers alone (Phillippo et al. 2016)."
    yield "The effective sample size is the square of the weights' sum, divided by the sum of their squares."
    yield WEIGHTED.get(model["measure"], "Each arm's outcome is its weighted average.")


def _stc(fit: Adjustment) -> Iterator[str]:
    model = fit.model
    terms = quoted(model["covariates"])
    if model["is_anchored"]:
        terms += f", for the treatment, and for its interaction with {quoted(model['modifiers'])}"
    yield (
        f'A {MODELS[model["kind"]][0]} regression was fitted to the patients of "{model["index_study"]}", with linear '
        f"terms for {terms}."
    )
    yield (
        f'Its predictions were averaged over a population simulated from the summaries of "{model["target"]}", with '
        "the patients' own correlations. That is G-computation (Remiro-Azócar et al. 2022), whose result is marginal."
    )
    yield from filter(None, [AVERAGED.get(model["measure"])])


def _indirect(fit: Adjustment) -> Iterator[str]:
    model = fit.model
    ours, theirs = (f'"{model[name]}"' for name in ("index_treatment", "reference"))
    source = INTERVALS[model["interval"]].format_map(model) if model["method"] == "maic" else OF_STC
    if model["reference"] == model["anchor"]:
        yield f"The effect of {ours} against {theirs} is that of the patients' own trial, carried to the target."
        yield f"Its variance comes from {source}."
    elif model["measure"] == "HR" and not model["is_anchored"]:
        scaled = " The weights were scaled to sum to their effective size." if model["method"] == "maic" else ""
        yield f"The published times under {theirs} were the other arm of that model.{scaled}"
        yield f"The variance allows for both arms, and comes from {source}."
    else:
        through = f', both against "{model["anchor"]}" (Bucher et al. 1997)' if model["is_anchored"] else ""
        yield f"The published result of {theirs} was then subtracted from the adjusted one of {ours}{through}."
        yield f"Their variances were added. That of the patients comes from {source}."
    if model["measure"] in ("RD", "RR") and (model["method"] == "stc" or model["interval"] == "jackknife"):
        yield "Each adjusted risk had Wilson's limits at that variance, so the interval need not be symmetric."
    yield "The published summaries of the covariates were taken as exact."
    yield "The unadjusted result is the same comparison, of the studies as they stand."


def _unmeasured(fit: Adjustment) -> Iterator[str]:
    if "tipping" in fit.tables:
        yield (
            "The bias from an unmeasured factor was taken, to first order, as its strength times its gap between the "
            "studies. E-values are those of VanderWeele and Ding 2017."
        )
        yield "Both say how much bias would change the conclusion. Neither says how much there is."


def _ml_nmr(fit: Adjustment) -> Iterator[str]:
    model, published = fit.model, fit.model["published_studies"]
    yield (
        f"A Bayesian multilevel network meta-regression (Phillippo et al. 2020), with the {model['link']} link and "
        f"{model['effects']} effects, was fitted to the patients of {quoted(model['index_studies'], most=12)}"
        + (f" and the published arms of {quoted(published, most=12)}." if published else ".")
    )
    yield (
        f"Each study had its own baseline. There were linear terms for {quoted(model['covariates'])}, and "
        f"interactions of the treatments with {quoted(model['modifiers'])}."
    )
    yield from _shared_interactions(model["classes"])
    if published and model["kind"] == "binary":
        yield (
            "A published arm's events were binomial, at the model's risk averaged over a population that was "
            "simulated from its summaries, with the patients' correlations."
        )
    elif published:
        yield "A published arm's mean was normal, about the model's prediction at the means of its covariates."
    yield f'Predictions were averaged over the population of "{model["target"]}" before they were compared.'
    yield "The unadjusted result is that of the same network, without the covariates."


def _shared_interactions(classes: Mapping[str, str]) -> Iterator[str]:
    members = ([name for name, own in classes.items() if own == one] for one in dict.fromkeys(classes.values()))
    if sharing := [quoted(names) for names in members if len(names) > 1]:
        yield f"The interactions were assumed to be the same within a class: {'; and '.join(sharing)}."


def methods(fit: Adjustment) -> Iterator[list[str]]:
    """Its paragraphs."""
    if fit.model["method"] == "ml-nmr":
        yield list(_ml_nmr(fit))
    else:
        yield list((_maic if fit.model["method"] == "maic" else _stc)(fit))
        yield list(_indirect(fit))
    yield list(_unmeasured(fit))
