"""A report's curves beyond the data, which are fitted where the plan has any option of theirs."""

from dataclasses import replace
from functools import partial

from everyarm.analyses.extrapolate.cycles import draws_table
from everyarm.analyses.extrapolate.fitting import fit_extrapolation
from everyarm.analyses.extrapolate.result import Extrapolation
from everyarm.analyses.extrapolate.spec import CyclesSpec, ExtrapolationSpec
from everyarm.core.notes import Note
from everyarm.families.survival.family import has_times
from everyarm.reports.outcome import Outcome, attempt
from everyarm.reports.spec import OF_EXTRAPOLATION


def has_only_single_curves(outcome: Outcome) -> bool:
    """Then there is nothing else to do with them."""
    return has_times(outcome.data) and not outcome.data.randomised.any()


def _fitted(outcome: Outcome) -> Extrapolation:
    reference = {"reference": outcome.primary.reference} if outcome.primary else {}
    curved = {outcome.data.treatments[own] for own, one in zip(outcome.data.treatment, outcome.data.patients) if one}
    options = {**outcome.options, **reference}
    if options.get("reference") not in curved:  # it may be known by hazard ratios alone
        options.pop("reference", None)
    return fit_extrapolation(outcome.data, ExtrapolationSpec.taking(options))


def with_extrapolation(outcome: Outcome) -> Outcome:
    omitted, tables, result = dict[str, Note](outcome.omitted), dict(outcome.tables), outcome.extrapolation
    if result is None and (outcome.options.keys() & OF_EXTRAPOLATION.keys() or has_only_single_curves(outcome)):
        result = attempt(omitted, "extrapolation", partial(_fitted, outcome))
    if result is not None:
        tables |= {f"extrapolation {name}": result.table(name) for name in ("fits", *result.summaries, "covariance")}
    cycles = None
    if result is not None and "cycle" in outcome.options:
        cycles = attempt(
            omitted, "cycles", partial(draws_table, result.model, CyclesSpec.taking(outcome.options), None)
        )
    return replace(outcome, extrapolation=result, cycle_draws=cycles, tables=tables, omitted=omitted)
