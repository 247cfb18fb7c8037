"""From an outcome's fits to all of its tables: each fit's own, each check's, and those of the evidence."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from everyarm.analyses.bayes.fitting import AnyBayesianFit, with_effects
from everyarm.analyses.borrow.fit import BorrowingFit
from everyarm.analyses.nma.draws import frequentist_draws
from everyarm.analyses.nma.fit import FrequentistFit, fit_nma, refit_nma
from everyarm.checks.catalogue import applicable
from everyarm.checks.check import Check
from everyarm.checks.pairwise import beside_network
from everyarm.core.defaults import SEED
from everyarm.core.notes import Note
from everyarm.core.progress import checkpoint
from everyarm.core.spec import Options
from everyarm.core.tables import Table
from everyarm.core.words import quoted
from everyarm.data.ratings import other_covariates
from everyarm.data.reference import standing
from everyarm.families.survival.describing import tables_of_times
from everyarm.families.survival.family import has_rows
from everyarm.reports import comparing, evidence
from everyarm.reports.extrapolating import with_extrapolation
from everyarm.reports.outcome import Outcome, attempt, part_of
from everyarm.reports.spec import OF_EXTRAPOLATION
from everyarm.results.full_fit import FullFit
from everyarm.results.posterior_fit import PosteriorFit, economic_table
from everyarm.results.spec import DrawsSpec

Work = Iterator[tuple[str, Callable[[], Table]]]
LEFT_FOR_LATER = "studies", "pairwise"  # one says what every model made of each study, and the other is slow


def options_of_check(outcome: Outcome, fit: FullFit, check: Check) -> Options:
    """Treatments that the order lacks follow those that it has."""
    if not (
        check.takes_order and (order := [name for name in outcome.options.get("order", ()) if name in fit.treatments])
    ):
        return check.report_options(fit)
    by_standing = fit.data.treatment_names(np.argsort(standing(fit.data, fit.data.treatments.index(fit.reference))))
    return {"order": list(dict.fromkeys([*order, *by_standing]))}


def _of_checks(outcome: Outcome, omitted: dict[str, Note], fit: FullFit) -> Work:
    for check in (check for check in applicable(fit) if check.in_reports):
        if reason := check.too_slow(check.subject(fit)):
            omitted[part_of(fit, check.name)] = reason
        else:
            yield part_of(fit, check.name), partial(fit.table, check.name, **options_of_check(outcome, fit, check))


def work_ahead(outcome: Outcome, fit: FullFit) -> None:
    """On the checks that the fit will remember. One that fails is explained when its turn comes."""
    for check in applicable(fit):
        if check.in_reports and not (check.too_slow(check.subject(fit)) or options_of_check(outcome, fit, check)):
            checkpoint()
            attempt({}, check.name, partial(fit.table, check.name))


def _of_one_fit(outcome: Outcome, fit: FullFit) -> Work:
    yield from ((part_of(fit, name), partial(fit.table, name)) for name in ("effects", "parameters", "league"))
    yield part_of(fit, "risks"), partial(fit.table, "risks", baseline_risk=outcome.options.get("baseline_risk"))
    yield from ((part_of(fit, name), partial(fit.table, name)) for name in fit.further_tables)
    yield part_of(fit, "ranks"), partial(fit.table, "ranks", better=outcome.better)


def _of_fits(outcome: Outcome, checks: Callable[[FullFit], Work]) -> Work:
    for fit in outcome.network_fits.values():
        yield from _of_one_fit(outcome, fit)
        yield from checks(fit)
    if borrowing := outcome.borrowing_fit:
        if borrowing in (outcome.primary, outcome.appraising):
            yield from _of_one_fit(outcome, borrowing)
        if methods := outcome.methods:
            yield part_of(borrowing, "methods"), lambda: methods.table
        yield part_of(borrowing, "beside_rct_only"), partial(borrowing.table, "beside_rct_only")
        yield from checks(borrowing)


def _of_evidence(outcome: Outcome) -> Work:
    data = outcome.data
    if outcome.pooled:
        yield "pooled", partial(evidence.pooled_table, outcome)
    yield "treatments", partial(evidence.treatment_table, data)
    yield "studies", partial(evidence.included_studies, outcome)
    if has_rows(data):
        yield from ((name, partial(Table.noting, table)) for name, table in tables_of_times(data).items())
    if ratings := evidence.ratings_table(data):
        yield "ratings", lambda: ratings
    if other_covariates(data) and data.randomised.any():
        yield (
            "covariates",
            partial(evidence.covariates_by_comparison, data, outcome.primary.reference if outcome.primary else None),
        )
    if isinstance(fit := outcome.fits.get("nma"), FrequentistFit):
        yield "pairwise", partial(beside_network, fit)
        if subgroup := outcome.options.get("subgroup"):
            yield "subgroups", partial(fit.table, "pairwise", subgroup=subgroup)


def _of_findings(outcome: Outcome) -> Work:
    """They need the tables of the fits."""
    if outcome.appraising:
        yield "focus", partial(comparing.focus_table, outcome)
    if outcome.primary:
        yield "comparisons", partial(comparing.against_table, outcome)
    if len(outcome.models) > 1:
        yield "sensitivity", partial(comparing.sensitivity_table, outcome)
    if outcome.cases:
        yield "scenarios", partial(comparing.scenario_table, outcome)


def _with_other_effects(fit: FullFit) -> FullFit:
    if isinstance(fit, AnyBayesianFit):
        return with_effects(fit, "common" if fit.spec.is_random else "random")
    assert isinstance(fit, FrequentistFit)
    if fit.spec.is_random:
        return refit_nma(fit, effects="common", heterogeneity="common")
    likelihood = "auto" if fit.spec.likelihood == "mantel-haenszel" else fit.spec.likelihood
    return fit_nma(fit.source, replace(fit.spec, effects="random", likelihood=likelihood, reference=fit.reference))


def _draws(fit: FullFit, options: Options) -> Table:
    runs, baseline_risk = DrawsSpec.taking(options).runs, options.get("baseline_risk")
    if isinstance(fit, PosteriorFit):
        return economic_table(fit, runs, baseline_risk=baseline_risk)
    assert isinstance(fit, FrequentistFit)
    return frequentist_draws(fit, runs, baseline_risk, options.get("seed", SEED))


def _with_draws(outcome: Outcome) -> Outcome:
    if (primary := outcome.primary) is None:
        return outcome
    omitted, borrowing, borrowed = dict(outcome.omitted), outcome.borrowing_fit, None
    draws = attempt(omitted, "draws", partial(_draws, primary, outcome.options))
    if borrowing and set(borrowing.treatments) - set(primary.treatments):
        borrowed = attempt(omitted, "borrowed draws", partial(_draws, borrowing, outcome.options))
    of_curves = None
    if (hazards := outcome.hazards_fit) and hazards is not primary:
        of_curves = attempt(
            omitted, "curve draws", partial(_draws, hazards, {**outcome.options, "baseline_risk": None})
        )
    return replace(outcome, draws=draws, borrowed_draws=borrowed, curve_draws=of_curves, omitted=omitted)


def _beyond_borrowing(outcome: Outcome, borrowing: BorrowingFit) -> Iterator[str]:
    """What the randomised results have and the borrowing methods do not."""
    covariates = dict.fromkeys(name for fit in outcome.network_fits.values() for name in fit.model["covariates"])
    if unadjusted := [name for name in covariates if name not in borrowing.spec.covariates]:
        yield f"The analyses with single-arm studies are not adjusted for {quoted(unadjusted)}."
    if adjusted := borrowing.spec.covariates:
        yield f"{borrowing.label} adjusts the studies' baselines for {quoted(adjusted)}, and not the effects."
    if covariates:
        yield "Effects with single-arm studies are for all the trials' patients, unlike the randomised results."
    if structure := next((fit.structure_label for fit in outcome.network_fits.values() if fit.structure_label), None):
        yield f"The analyses with single-arm studies give each treatment its own effect, unlike the {structure} model."
    if "baseline_risk" in outcome.options and outcome.methods:
        yield "The given baseline risk does not reach the table of borrowing methods, which estimate their own."


def doing(outcome: Outcome, plan: Callable[[dict[str, Note]], Work]) -> Outcome:
    tables, omitted = dict(outcome.tables), dict(outcome.omitted)
    for part, work in plan(omitted):
        checkpoint()
        if (table := attempt(omitted, part, work)) is not None:
            tables[part] = table
    return replace(outcome, tables=tables, omitted=omitted)


def _tabulated_case(case: Outcome) -> Outcome:
    fit = comparing.leading_fit(case)
    with_risks = doing(_with_draws(case), lambda omitted: _of_one_fit(case, fit))
    table = comparing.focus_table if case.appraising else comparing.against_table
    return doing(with_risks, lambda omitted: iter([("comparisons", partial(table, with_risks))]))


def with_main_tables(outcome: Outcome, checks: Collection[str]) -> Outcome:
    """With no draws or further fits, and only the `checks` whose tables have these keys."""

    def plan(omitted: dict[str, Note]) -> Work:
        yield from _of_fits(outcome, lambda fit: (one for one in _of_checks(outcome, {}, fit) if one[0] in checks))
        yield from (one for one in _of_evidence(outcome) if one[0] not in LEFT_FOR_LATER)

    with_fits = doing(outcome, plan)
    return doing(with_fits, lambda omitted: _of_findings(with_fits))


def _differs_beyond_the_data(base: Outcome, case: Outcome) -> bool:
    return any(base.options.get(name) != case.options.get(name) for name in OF_EXTRAPOLATION)


def with_tables(outcome: Outcome) -> Outcome:
    omitted, notes = dict(outcome.omitted), outcome.notes
    variants = {
        fit.analysis: variant
        for fit in outcome.network_fits.values()
        if (variant := attempt(omitted, f"{fit.analysis} variant", partial(_with_other_effects, fit)))
    }
    if outcome.borrowing_fit:
        notes = (*(Note("option_unused", text) for text in _beyond_borrowing(outcome, outcome.borrowing_fit)), *notes)
    cases = {title: _tabulated_case(case) for title, case in outcome.cases.items()}
    cases |= {
        title: with_extrapolation(case) for title, case in cases.items() if _differs_beyond_the_data(outcome, case)
    }
    outcome = _with_draws(replace(outcome, variants=variants, cases=cases, notes=notes, omitted=omitted))
    with_fits = doing(
        outcome, lambda omitted: chain(_of_fits(outcome, partial(_of_checks, outcome, omitted)), _of_evidence(outcome))
    )
    return with_extrapolation(doing(with_fits, lambda omitted: _of_findings(with_fits)))
