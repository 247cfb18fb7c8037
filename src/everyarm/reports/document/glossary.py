"""The words for what the models and the tables call by short names."""

import re

from everyarm.analyses.borrow.compared import MethodsCompared
from everyarm.analyses.borrow.methods import METHODS
from everyarm.families.catalogue import MEASURES
from everyarm.render.blocks import Grid
from everyarm.reports.comparing import capitalised

ABBREVIATIONS = {
    "CI": "confidence interval",
    "CINeMA": "Confidence in Network Meta-Analysis, a framework for rating certainty",
    "CrI": "credible interval, the Bayesian counterpart of a confidence interval",
    "df": "degrees of freedom",
    "DIC": "deviance information criterion: how well a Bayesian model fits, less a penalty for its size",
    "E-value": "the least risk ratio, with both the study and the outcome, by which an unmeasured factor could "
    "explain a result away",
    "I²": "the share of the variation between trials that is beyond chance",
    "MAIC": "matching-adjusted indirect comparison: patients are weighted to resemble another study's",
    "ML-NMR": "multilevel network meta-regression: one model of the studies with and without patients' rows",
    "NICE": "National Institute for Health and Care Excellence",
    "P-score": "the mean certainty that a treatment is better than each of the others",
    "pD": "the effective number of parameters",
    "Q": "Cochran's measure of how far the trials disagree",
    "R-hat": "how far the runs of a sampler disagree, which is 1 when they have converged",
    "RCT": "randomised controlled trial",
    "REML": "restricted maximum likelihood",
    "SD": "standard deviation",
    "SE": "standard error",
    "SHA-256": "a checksum, which changes if anything in a file does",
    "STC": "simulated treatment comparison: a model of some patients predicts their outcomes in another study",
    "SUCRA": "surface under the cumulative ranking curve: the mean share of the other treatments that one beats",
    "TSD": "technical support document, of NICE's Decision Support Unit",
    "α": "alpha, the weight on the single-arm studies",
    "τ": "tau, the standard deviation of the true effects between trials",
    **{measure.name: measure.words for measure in MEASURES.values()},
}
OF_TRIALS_ALONE = {
    "RBP*": ("the model of RBP, with the trials alone", "It is the Bayesian model of the trials."),
    "BGLMM*": (
        "the bivariate generalised linear mixed model, with the trials alone",
        "Each treatment's arms vary about a mean of their own.",
    ),
    "BP*": (
        "the model of BP, with the trials alone",
        "Baselines vary about one mean, and the effect is the same in all.",
    ),
    "BPrandom*": (
        "the model of BPrandom, with the trials alone",
        "Baselines vary about one mean, and effects vary too.",
    ),
    "FEMA": ("fixed-effect meta-analysis of the trials alone", "Every trial has the same true effect."),
    "REMA": ("random-effects meta-analysis of the trials alone", "True effects vary between trials."),
}


def methods_table(compared: MethodsCompared) -> Grid:
    known = {one.label: (one.about, f"The single-arm studies are {one.takes_them_to_be}.") for one in METHODS.values()}
    rows = tuple(
        (label, capitalised(name), assumption)
        for label, (name, assumption) in (known | OF_TRIALS_ALONE).items()
        if label in compared.fits
    )
    guide = (
        "The short name of each method, and what it takes for granted. A star marks one without the single-arm studies."
    )
    notes = tuple(compared.refused.values())
    return Grid(
        "The methods, and what each assumes", ("Name", "In full", "It assumes"), rows, (False,) * 3, notes, guide=guide
    )


def abbreviations(text: str) -> Grid:
    """Those that this text has."""
    known = (
        ABBREVIATIONS
        | {one.label: one.about for one in METHODS.values()}
        | {label: name for label, (name, _) in OF_TRIALS_ALONE.items()}
    )
    used = [short for short in known if short in text and re.search(rf"(?<![\w-]){re.escape(short)}s?(?![\w*-])", text)]
    rows = tuple((short, known[short]) for short in sorted(used, key=str.casefold))
    return Grid("Abbreviations", ("Short form", "Meaning"), rows, (False, False), guide="Each that this report uses.")
