"""What NICE's TSD 18 asks a population-adjusted analysis to report, and where a report has it."""

from collections.abc import Iterator, Sequence

from everyarm.analyses.adjust.result import Adjustment
from everyarm.core.words import quoted
from everyarm.render.blocks import Grid
from everyarm.reports.document.adjusted import (
    COMPARISON,
    COVARIATES,
    EFFECTS,
    METHODS,
    MODEL,
    STEPS,
    UNMEASURED,
    WEIGHTS,
)

TITLE = "What NICE's TSD 18 asks for"
GUIDE = "The items are paraphrased from Phillippo et al. 2016. No analysis of these data can supply the last column."


def _items(fits: Sequence[Adjustment]) -> Iterator[tuple[str, Sequence[str], str]]:
    """Each with its sections, and what is left for the analyst."""
    has_weights, is_anchored = {"weights" in fit.tables for fit in fits}, {fit.model["is_anchored"] for fit in fits}
    yield (
        "The covariates' distributions, and their overlap",
        [COVARIATES],
        "Those that were recorded and left out, or that a study did not report",
    )
    yield (
        "The covariates that were chosen, and their imbalance",
        [COMPARISON, COVARIATES, STEPS, *([MODEL] if False in has_weights else [])],
        "Outside evidence, gathered beforehand, of which change the treatment's effect, and by how much"
        + ("; and of which predict the outcome" if False in is_anchored else ""),
    )
    if True in has_weights:
        yield "The distribution of the weights, and the effective sample size", [WEIGHTS], ""
    yield "The scale of the comparison", [COMPARISON], "Why the effects should carry between studies on that scale"
    yield "The unadjusted result beside the adjusted one", [EFFECTS], ""
    yield "Measures of uncertainty, and how they were found", [EFFECTS, METHODS], ""
    yield "The target population", [COMPARISON], "How well it stands for the patients whom the decision concerns"
    if False in is_anchored:
        yield "Without an anchor, what is assumed", [COMPARISON], "Why no anchored comparison was possible"
        yield (
            "Without an anchor, the bias that may remain",
            [UNMEASURED],
            "Its likely size, from outside evidence. The report gives only how much would matter",
        )


def checklist(fits: Sequence[Adjustment]) -> Grid:
    rows = tuple((item, quoted(sections), yours or "Nothing") for item, sections, yours in _items(fits))
    header = "Item", "In the sections", "For the analyst to add"
    return Grid("Reporting checklist", header, rows, (False,) * 3, guide=GUIDE)
