"""The sections that describe the studies."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import comb

import numpy as np

from everyarm.checks.check import Plot
from everyarm.core.words import counted, in_words
from everyarm.data.dataset import Data
from everyarm.data.ratings import other_covariates
from everyarm.families.survival.family import has_times
from everyarm.plots import forests, study_forest, treatments
from everyarm.render.blocks import Paragraph
from everyarm.render.data_summary import Size
from everyarm.reports.document.parts import Part, leading_network, shown, table_or_reason
from everyarm.reports.evidence import arms_as_published
from everyarm.reports.outcome import Outcome
from everyarm.reports.primary import model_name
from everyarm.results.full_fit import FullFit

MOST_ROWS_IN_THE_BODY = 12
IN_THE_APPENDIX = {"studies": "every study", "covariates": "the covariates of each comparison"}
OF_SELECTION = (
    "study_excluded",
    "adjusted_replaces",
    "study_not_selected",
    "study_without_values",
    "one_arm_left",
    "outside_group",
    "treatments_merged",
    "design_effect_applied",
    "cells_corrected",
    "reconstructed",
)


def _geometry(trials: Data) -> str:
    possible, direct = comb(len(trials.treatments), 2), trials.direct_studies
    made = "all" if len(direct) == possible else f"{len(direct):,} of the"
    lone, multi_arm = int((direct == 1).sum()), int((trials.sizes > 2).sum())
    return (
        f"The trials make {made} {possible:,} possible comparisons between their treatments directly, and "
        f"{counted(lone, 'of those rests', 'of those rest') if lone else 'none of those rests'} on a single trial. "
        f"{counted(multi_arm, 'trial has', 'trials have') if multi_arm else 'No trial has'} more than two arms."
    )


def _covariates(outcome: Outcome) -> Iterator[Part]:
    guide = "The characteristics of the trials that make each comparison."
    if not has_one_comparison(outcome):
        guide += " Indirect comparisons assume that these do not differ in ways that modify the effects."
    return table_or_reason(outcome, "covariates", "Covariates by comparison", guide)


def _is_long(outcome: Outcome, table: str) -> bool:
    return len(outcome.tables.get(table, ())) > MOST_ROWS_IN_THE_BODY


def _included(outcome: Outcome) -> Iterator[Part]:
    guide = "Each study, with the result in each of its arms as it was analysed, and what it was used in."
    if (table := outcome.tables.get("studies")) is None:
        return table_or_reason(outcome, "studies", "Included studies", guide)
    reference = outcome.primary.reference if outcome.primary else None
    table = replace(table, columns={**table.columns, "arms": arms_as_published(outcome.data, reference, table["arms"])})
    return shown(table if np.isfinite(table["patients"]).any() else table.without("patients"), guide)


def evidence(outcome: Outcome) -> Iterator[Part]:
    data = outcome.data
    trials = data.keep(data.randomised)
    sentences = [f"The data hold {Size.of(data)}.", *([_geometry(trials)] if len(trials.treatments) > 2 else [])]
    sentences += [note.statement for note in data.notes if note.code in OF_SELECTION]
    if long := [what for table, what in IN_THE_APPENDIX.items() if _is_long(outcome, table)]:
        sentences.append(f"The first appendix lists {in_words(long)}.")
    yield Paragraph(" ".join(sentences))
    yield from network_plots(outcome)
    guide = "The totals over all the arms that had each treatment. They describe the evidence, and compare nothing."
    yield from table_or_reason(outcome, "treatments", "The evidence for each treatment", guide)
    yield from () if _is_long(outcome, "studies") else _included(outcome)
    yield from () if _is_long(outcome, "covariates") else _covariates(outcome)
    if len(trials.treatments) > 2 and not other_covariates(data):
        yield Paragraph("The data have no covariates by which to judge whether the comparisons' trials are alike.")


def network_plots(outcome: Outcome) -> Iterator[Plot]:
    if outcome.is_network and outcome.data.randomised.any():
        guide = "A line joins two treatments that trials compare directly. Any number on it counts those trials."
        yield Plot("network", "The network of treatments", partial(treatments.network, outcome.data), guide)


def trials_plots(outcome: Outcome, name: str = "studies") -> Iterator[Plot]:
    """Only the frequentist analysis pools each comparison, or each subgroup, by itself."""
    if (fit := leading_network(outcome)) is None:
        return
    subgroup = outcome.options["subgroup"] if "subgroups" in outcome.tables else None
    frequentist = outcome.fits.get("nma", fit)
    if len(fit.treatments) > 2 or fit is frequentist:
        yield _trials_plot(outcome, frequentist, name, subgroup)
    else:
        yield _trials_plot(outcome, fit, name, None)
        yield from [_trials_plot(outcome, frequentist, "subgroups", subgroup)] if subgroup else ()


def _trials_plot(outcome: Outcome, fit: FullFit, name: str, subgroup: str | None) -> Plot:
    guide = (
        "Each square is a trial's own effect, larger where the trial has more weight, and its line is the interval. "
        "A diamond pools the trials above it, and spans its interval. An arrow marks what runs off the axis."
    )
    if len(fit.treatments) > 2:
        guide += " A hollow diamond is the estimate from the whole network."
    title = f"The trials' results, pooled by the {model_name(fit)} model"
    return Plot(name, title, partial(study_forest.by_study, fit, outcome.better, subgroup), guide)


def has_one_comparison(outcome: Outcome) -> bool:
    """Its trials are then shown with the results."""
    return len(fit.treatments) == 2 if (fit := leading_network(outcome)) else False


def arms_plot(outcome: Outcome) -> Plot:
    guide = "Each mark is the outcome in one arm of a study, with its interval. It is not a treatment effect."
    return Plot("arms", "Each arm's own result", partial(forests.by_arm, outcome.data), guide)


def studies_in_full(outcome: Outcome) -> Iterator[Part]:
    yield from _included(outcome) if _is_long(outcome, "studies") else ()
    yield from _covariates(outcome) if _is_long(outcome, "covariates") else ()
    yield from () if has_one_comparison(outcome) else trials_plots(outcome)
    yield from [arms_plot(outcome)] if outcome.borrowing_fit and not has_times(outcome.data) else ()
