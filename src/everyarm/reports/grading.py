"""An outcome's tables of certainty, its summaries of findings and its thresholds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from everyarm.analyses.bayes.hazards.fit import HazardsFit
from everyarm.checks.bias_contributions import shares_table
from everyarm.checks.catalogue import checks_of
from everyarm.checks.certainty.proposing import Proposer
from everyarm.checks.certainty.table import certainty_table
from everyarm.checks.check import IN_TWO_STAGES, NOT_OVER_TIME, WITHOUT_STRUCTURE, not_by_paths
from everyarm.checks.margin import Margin
from everyarm.checks.small_studies import EGGER
from everyarm.checks.sources import Sources
from everyarm.core.errors import refusal
from everyarm.core.notes import Note
from everyarm.core.spec import options_of
from everyarm.core.tables import Table
from everyarm.core.words import in_words
from everyarm.data.ratings import ratings_of
from everyarm.families.measures import RMST
from everyarm.reports.comparing import leading_fit
from everyarm.reports.judging import Judged
from everyarm.reports.outcome import Outcome, part_of
from everyarm.reports.spec import GradingSpec
from everyarm.reports.summary_of_findings import rated_fits, summary_key, summary_table
from everyarm.reports.tabulating import Work, doing, options_of_check
from everyarm.results.full_fit import FullFit

WARNINGS = "no_ratings", "important_large", "evidence_changed", "option_unused"  # of the tables' notes, by code
BY_STUDY = "study thresholds"


def _sources(outcome: Outcome, fit: FullFit) -> Sources:
    if isinstance(fit, HazardsFit) and fit.measure == RMST:
        raise refusal(NOT_OVER_TIME, IN_TWO_STAGES)
    focus = outcome.options.get("focus")
    return Sources.of(fit, focus if focus in fit.treatments else None)


def _certainty(outcome: Outcome, fit: FullFit, judged: Judged) -> Table:
    if fit.structure_label:
        raise refusal(not_by_paths(fit).removesuffix("."), WITHOUT_STRUCTURE)
    spec, order = GradingSpec.taking(outcome.options), options_of_check(outcome, fit, EGGER).get("order")
    assert spec.important is not None
    sources, margin = _sources(outcome, fit), Margin(fit, spec.important, outcome.options.get("baseline_risk"))
    return certainty_table(Proposer(sources, margin, spec.rule, order), judged.reviewer(outcome, fit))


def _of_fits(outcome: Outcome, primary: FullFit, judged: Judged) -> Work:
    if ratings_of((leading := leading_fit(outcome)).data) and not leading.structure_label:
        yield "bias contributions", lambda: shares_table(_sources(outcome, leading)).marked_unless(leading.converged)
    for fit in rated_fits(outcome) if "important" in outcome.options else ():
        yield part_of(fit, "certainty"), partial(_certainty, outcome, fit, judged)
    check = checks_of(primary.analysis).get("thresholds")
    important = outcome.options.get("important")
    if outcome.better and check and (important or len(primary.treatments) > 2) and check.applies_to(primary):
        given = {
            "important": important,
            "baseline_risk": outcome.options.get("baseline_risk") if isinstance(important, str) else None,
        }
        yield part_of(primary, "thresholds"), partial(primary.table, "thresholds", outcome.better, **given)
        yield BY_STUDY, partial(primary.table, "thresholds", outcome.better, "study", **given)


def _summaries(outcome: Outcome) -> Work:
    for fit in rated_fits(outcome):
        if part_of(fit, "certainty") in outcome.tables:
            yield summary_key(outcome, fit), partial(summary_table, outcome, fit)


def _notes(outcome: Outcome) -> Iterator[Note]:
    given = [f"`{name}`" for name in options_of(GradingSpec) if name in outcome.options]
    if given and "important" not in outcome.options:
        yield Note("option_unused", f"Without `important`, certainty is not rated, so {in_words(given)} went unused.")
    keys = [key for fit in rated_fits(outcome) for key in (part_of(fit, "certainty"), summary_key(outcome, fit))]
    notes = (note for key in keys if key in outcome.tables for note in outcome.tables[key].notes)
    yield from dict.fromkeys(note for note in notes if note.code in WARNINGS)


def with_grading(outcome: Outcome, judged: Judged) -> Outcome:
    """It must have its other tables."""
    if (primary := outcome.primary) is None:
        return outcome
    rated = doing(outcome, lambda omitted: _of_fits(outcome, primary, judged))
    summarised = doing(rated, lambda omitted: _summaries(rated))
    return replace(summarised, notes=(*outcome.notes, *_notes(summarised)))
