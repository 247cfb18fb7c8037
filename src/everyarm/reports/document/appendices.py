"""The appendices that are not of one outcome's results: priors, convergence, notes and sources."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from everyarm.analyses.adjust.result import Adjustment
from everyarm.analyses.bayes.conditional_fit import ConditionalFit
from everyarm.analyses.historical.result import HistoricalPrior
from everyarm.core.notes import Caution, Note, once_each, reworded
from everyarm.core.tables import Table, Types, columns_of
from everyarm.render.blocks import Block, Bullets, Grid, Paragraph
from everyarm.reports.adjusted import Adjustments
from everyarm.reports.cautions import notes_of_fits, notes_of_other_methods, warnings_of
from everyarm.reports.comparing import capitalised
from everyarm.reports.document.parts import explained
from everyarm.reports.outcome import Outcome
from everyarm.results.fit import Fit
from everyarm.results.parameter_names import PARAMETERS, parameter_in_words

ABOUT_PRIORS = (
    "What each Bayesian model assumed before it saw the data, on the scale of its link. A normal prior is given by its "
    "mean and SD, and a log-t prior by the degrees of freedom, location and spread of the log."
)


def _sampled(outcome: Outcome) -> dict[str, Fit]:
    fits: dict[str, Fit] = {capitalised(name): fit for name, fit in outcome.models.items() if fit.relative.is_posterior}
    if borrowing := outcome.borrowing_fit:
        fits |= {borrowing.label: borrowing, **(outcome.methods.fits if outcome.methods else {})}
    return fits


def _prior_in_words(text: str) -> str:
    """Without the treatment whose own SD a commensurate prior names."""
    general = re.sub(r"\[.*\]", "", text)
    rounded = re.sub(r"\d+\.\d{4,}", lambda found: f"{float(found[0]):.3g}", general)
    return re.sub(r"\b[a-z_]+_sd\b", lambda found: PARAMETERS.get(found[0], found[0]), rounded)


def _priors(outcome: Outcome) -> dict[str, Mapping[str, str]]:
    """By model."""
    priors: dict[str, Mapping[str, str]] = {
        f"Pooling of {name}": one.model["prior_distributions"] for name, one in outcome.pooled.items()
    }
    for name, fit in _sampled(outcome).items():
        priors[name] = fit.model["prior_distributions"]
        if "first_step_priors" in fit.model:
            priors[f"{name}, first step"] = fit.model["first_step_priors"]
    if isinstance(bayesian := outcome.fits.get("bayes"), ConditionalFit):
        priors["The reference's outcome"] = bayesian.baseline_priors
    for title, case in outcome.cases.items():
        for analysis, fit in case.fits.items():
            base = outcome.fits[analysis].model.get("prior_distributions", {}) if analysis in outcome.fits else {}
            own = {
                name: text for name, text in fit.model.get("prior_distributions", {}).items() if base.get(name) != text
            }
            priors[f'Scenario "{title}"'] = {**priors.get(f'Scenario "{title}"', {}), **own}
    return priors


def priors_table(by_model: Mapping[str, Mapping[str, str]]) -> Iterator[Block]:
    users: dict[tuple[str, str], list[str]] = {}
    for model, priors in by_model.items():
        alike: dict[tuple[str, str], list[str]] = {}
        for name, text in priors.items():
            alike.setdefault((name.partition("[")[0], _prior_in_words(text)), []).append(name)
        shared = [stem for (stem, _), names in alike.items() if len(names) > 1]
        for (stem, text), names in alike.items():
            is_usual = len(names) > 1 and shared.count(stem) == 1
            label = f"{parameter_in_words(stem)} (each)" if is_usual else "; ".join(map(parameter_in_words, names))
            users.setdefault((label, text), []).append(model)
    if users:
        rows = tuple((name, text, "; ".join(models)) for (name, text), models in users.items())
        yield Grid("Priors", ("Parameter", "Prior", "Models"), rows, (False,) * 3, guide=ABOUT_PRIORS)


def priors_and_convergence(outcome: Outcome) -> Iterator[Block]:
    yield from priors_table(_priors(outcome))
    if "nma" in outcome.fits:
        for note in (note for note in outcome.fits["nma"].notes if note.code == "empirical_prior"):
            yield Paragraph(reworded(note, f"The frequentist intervals are averaged over τ. {note}"))
    sampled: dict[str, Fit | HistoricalPrior] = {**_sampled(outcome)}
    sampled |= {f"Pooling of {name}": prior for name, prior in outcome.pooled.items()}
    yield from convergence_table(sampled)


def convergence_table(sampled: Mapping[str, Fit | HistoricalPrior | Adjustment]) -> Iterator[Block]:
    runs = [
        {"model": name, "seed": fit.model["seed"]}
        | {key: fit.diagnostics[key] for key in ("chains", "draws", "rhat")}
        | {"ess": round(fit.diagnostics["ess"]), "converged": fit.converged}
        for name, fit in sampled.items()
    ]
    if runs:
        types: Types = {**dict.fromkeys(runs[0], "count"), "model": "label", "rhat": "score", "converged": "flag"}
        headers = {"draws": "Draws in each", "rhat": "Largest R-hat", "ess": "Fewest effective draws"}
        guide = "A model has converged if its chains agree, with R-hat under 1.01, and give enough effective draws."
        yield explained(Table("Convergence", columns_of(runs), types, headers=headers), guide)


def _notes(outcome: Outcome) -> dict[str, list[Note]]:
    """By group."""
    shown = notes_of_fits(outcome)
    of_models = [*shown.values(), *notes_of_other_methods(outcome, shown)]
    of_models += once_each({name: prior.notes for name, prior in outcome.pooled.items()}).values()
    of_data, warnings = list(outcome.data.notes), list(warnings_of(outcome))
    of_scenarios = [
        reworded(note, f'Scenario "{title}": {note}')
        for title, case in outcome.cases.items()
        for own, note in notes_of_fits(case).items()
        if own not in shown
    ]
    return {
        "Warnings": list(dict.fromkeys([*warnings, *(note for note in of_data if isinstance(note, Caution))])),
        "How the data were read": [note for note in of_data if not isinstance(note, Caution)],
        "The models": [note for note in of_models if note not in (*warnings, *of_data)],
        "The scenarios": of_scenarios,
    }


def notes(outcomes: Sequence[Outcome]) -> Iterator[Block]:
    """Each once, after the outcomes that it is of unless it is of all."""
    by_outcome = {outcome.heading: _notes(outcome) for outcome in outcomes}
    for group in next(iter(by_outcome.values()), ()):
        own = once_each({name: groups[group] for name, groups in by_outcome.items()}).values()
        codes = list(dict.fromkeys(note.code for note in own))
        if own:
            yield Bullets(group, tuple(sorted(own, key=lambda note: codes.index(note.code))))


def sources(outcomes: Sequence[Outcome], adjustments: Adjustments) -> Iterator[Block]:
    every = [*outcomes, *(case for outcome in outcomes for case in outcome.cases.values())]
    origins = chain(*(one.data.origins for one in every), *(one.fit.origins for one in adjustments.each))
    for name, checksum in dict.fromkeys((origin.name, origin.sha256) for origin in origins):
        yield Paragraph(f"The data were read from {name}{f', whose SHA-256 is {checksum}' if checksum else ''}.")
