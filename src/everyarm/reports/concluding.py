"""From an outcome's numbers to its findings. There are no sentences here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import get_args

import numpy as np

from everyarm.analyses.bayes.hazards.fit import HazardsFit
from everyarm.analyses.bayes.hazards.sides import changes_of_side
from everyarm.analyses.borrow.beside_trials import affected_first
from everyarm.analyses.borrow.compared import MethodsCompared
from everyarm.analyses.borrow.fit import BorrowingFit
from everyarm.analyses.nma.fit import FrequentistFit, tau_interval_notes
from everyarm.analyses.tipping.points import TippingPoints
from everyarm.checks.check import SIGNIFICANT
from everyarm.checks.inconsistency import p_with_unknown_tau
from everyarm.checks.stand_in import has_own_priors
from everyarm.core.formats import Digits
from everyarm.core.notes import Note, has_note, reworded
from everyarm.core.summaries import Side, side_of
from everyarm.core.tables import Table
from everyarm.core.words import in_words
from everyarm.readers.judgements import RATINGS
from everyarm.render.data_summary import Size
from everyarm.reports.comparing import counterpart, leading_fit, pairs_compared, scope_of_risks
from everyarm.reports.differing import unasked_changes
from everyarm.reports.findings import (
    Borrowed,
    Claim,
    Claims,
    Clash,
    Comparison,
    Consistency,
    Disagreement,
    Dissent,
    EvidenceBase,
    Extent,
    Focus,
    Heterogeneity,
    Interval,
    MethodsAgreement,
    Models,
    NoTipping,
    Per1000,
    Pooled,
    Ranking,
    Reach,
    ReportFinding,
    Scenario,
    Scenarios,
    Subgroups,
    Tally,
    Tipping,
    Update,
)
from everyarm.reports.grading import BY_STUDY
from everyarm.reports.outcome import Outcome, checks_run, part_of
from everyarm.reports.primary import model_name
from everyarm.reports.summary_of_findings import SUMMARY, certainty_between, claim_of, rated_rows
from everyarm.reports.verdicts import Pair, Verdict, by_pair, pairs_of, verdict_of
from everyarm.results.fit import Fit
from everyarm.results.full_fit import FullFit
from everyarm.results.ranking import about_direction, rank_column, score_name
from everyarm.results.spec import Better

MOST_SPELT_OUT = 5  # comparisons that get a finding each
MOST_BORROWED = 8
MOST_TIPPING_FINDINGS = 6


def findings_of(outcome: Outcome) -> list[ReportFinding]:
    found: list[ReportFinding] = [_evidence_base(outcome)]
    if outcome.primary:
        found += _of_comparisons(outcome, outcome.primary)
        found += _of_primary(outcome, outcome.primary)
    if outcome.borrowing_fit:
        found += [note for note in outcome.borrowing_fit.estimand.bias_notes if note not in found]
        found += _of_borrowing(outcome, outcome.borrowing_fit)
    if outcome.cases:
        each = tuple(_scenario(outcome, title, case) for title, case in outcome.cases.items())
        found.append(Scenarios(each, _subject(outcome, leading_fit(outcome))))
        found += _assumptions_of_scenarios(outcome)
    if table := outcome.tables.get("pooled"):
        for (name, prior), typical, new_study in zip(
            outcome.pooled.items(), *(Interval.each_of(table, one) for one in ("pooled", "new_study"))
        ):
            found.append(Pooled(name, prior.noun, len(prior.studies), typical, new_study, prior.interval))
            found += [reworded(note, f"{name}: {note}") for note in prior.notes if note.code == "period"]
    if len(outcome.pooled) > 1 and not outcome.fits:
        found.append(Note("not_compared", "No study is randomised, so these treatments are not compared."))
    if not outcome.fits and outcome.extrapolation:
        found.append(Note("not_compared", "No study is randomised, so each curve is extrapolated by itself."))
        found += [Note("extrapolated", sentence) for sentence in outcome.extrapolation.conclusions]
    elif not outcome.fits and not outcome.pooled:
        found.append(Note("not_compared", "No model could be fitted to these studies."))
    if new := outcome.changes:
        found.append(
            Update(
                new.is_new,
                new.added,
                new.removed,
                new.altered,
                new.methods,
                bool(new.estimates),
                new.reversals,
                new.ranked_first,
                new.regraded,
            )
        )
    return found


def _sides(fit: Fit) -> dict[str, Side]:
    """Of no effect, on which each treatment's interval against the reference lies."""
    return {row["treatment"]: side_of(row["lower"], row["upper"]) for row in fit.table("effects").rows()}


def _unanchored(fit: Fit) -> set[str]:
    return {row["treatment"] for row in fit.table("effects").rows() if row.get("unanchored")}


def _evidence_base(outcome: Outcome) -> EvidenceBase:
    data = outcome.data
    used = outcome.primary.data if outcome.primary else data
    kept = set(used.studies)
    return EvidenceBase(
        whole=Size.of(data),
        not_randomised=int((~data.randomised[data.first_arm]).sum()),
        used=Size.of(used) if len(used.study) < len(data.study) else None,
        left_out=tuple(name for name in data.study_names(data.randomised) if name not in kept),
        only_trials_used=bool(used.randomised.all()),
        has_effective_sizes=has_note(data.notes, "design_effect_applied"),
        adjusted=tuple(one.study for one in data.adjusted if one.study in data.studies),
    )


def _of_comparisons(outcome: Outcome, primary: FullFit) -> Iterator[ReportFinding]:
    """Those of the focus; and those against the reference, unless the same model gave the focus."""
    focus, appraising, data = outcome.options.get("focus"), outcome.appraising, outcome.data
    if focus and (appraising is None or appraising is outcome.borrowing_fit):
        arms = np.array([name == focus for name in data.treatments])[data.treatment]
        method = outcome.borrowing_fit.spec.chosen.in_full if appraising and outcome.borrowing_fit else None
        studies, trials = (len(data.study_names(among)) for among in (arms, arms & data.randomised))
        if not (appraising and focus in (one for fit in outcome.network_fits.values() for one in fit.treatments)):
            yield Focus(focus, studies, trials, method)
    if appraising and "focus" in outcome.tables:
        yield from _of_table(outcome, appraising, outcome.tables["focus"], of_focus=True)
    if appraising is not primary and "comparisons" in outcome.tables:
        yield from _of_table(outcome, primary, outcome.tables["comparisons"], of_focus=False)


def _as_worded(claim: Claim) -> Claim:
    """Without what its sentence would not show."""
    if claim.certainty == RATINGS[-1]:
        return replace(claim, extent="important", reduces=True)
    return replace(claim, reduces=True) if claim.extent in ("unimportant", "perhaps important") else claim


def _of_table(outcome: Outcome, fit: FullFit, table: Table, *, of_focus: bool) -> Iterator[ReportFinding]:
    yield from fit.estimand.notes
    yield from (Note(note.code, note.statement) for note in about_direction(fit.relative, outcome.better))
    comparisons = list(_comparisons(outcome, fit, table))
    if len(comparisons) <= MOST_SPELT_OUT:
        yield from comparisons
        if (scope := scope_of_risks(outcome, fit)) and any(one.verdict != "not estimable" for one in comparisons):
            yield scope.sentence("risk")
        return
    by_claim: dict[Claim, list[Comparison]] = {}
    for one in comparisons:
        if one.claim:
            by_claim.setdefault(_as_worded(one.claim), []).append(one)
    for claim in sorted(
        by_claim, key=lambda claim: (RATINGS.index(claim.certainty), get_args(Extent).index(claim.extent))
    ):
        yield Claims(of_focus, tuple(by_claim[claim]))
    for verdict in get_args(Verdict):
        if alike := tuple(one for one in comparisons if one.verdict == verdict and not one.claim):
            yield Tally(verdict, of_focus, alike)


def _of_primary(outcome: Outcome, fit: FullFit) -> Iterator[ReportFinding]:
    yield from (note for note in fit.notes if note.code in ("thresholds", "structure"))
    yield from _over_time(outcome, fit)
    yield _models(outcome, fit)
    if fit.structure_label and "nma" in outcome.fits and not outcome.fits["nma"].structure_label:
        yield Note("plain_models", "The frequentist models, with their Q and I², give each treatment its own effect.")
    for check, table in checks_run(outcome, fit):
        yield from (Note(note.code, note.statement) for note in table.notes if note.code == check.finding)
    if (ranks := outcome.tables.get(part_of(fit, "ranks"))) and len(ranks) > 2:
        yield _ranking(outcome, fit, ranks)
    if "important" in outcome.options:
        yield from _decision(outcome, fit)
    adjusted_for = () if fit is outcome.borrowing_fit else tuple(fit.model["covariates"])
    i2 = fit.statistics["I2"] if fit.statistics.get("Q_df") else None
    if (tau := fit.parameter_summaries.get("tau")) and np.isfinite(tau.estimate):
        notes = tuple(tau_interval_notes(fit)) if isinstance(fit, FrequentistFit) else ()
        notes += tuple(note for note in fit.notes if note.code == "averaged_over_tau")
        size = Interval(
            float(tau.estimate),
            float(tau.lower),
            float(tau.upper),
            Digits.of_intervals(tau.estimate, tau.lower, tau.upper),
        )
        yield Heterogeneity(fit.tau_meaning, size, i2, adjusted_for, notes)
    elif fit.is_random and fit is not outcome.borrowing_fit:
        yield Heterogeneity(fit.tau_meaning, None, i2, adjusted_for, ())
    if (tests := outcome.tables.get("nma inconsistency")) and np.isfinite(tests["p"][-1]):
        own = outcome.tables.get(part_of(fit, "node_split"))
        found = _consistency(tests, outcome.tables.get("nma node_split") if own is None else own)
        yield replace(found, with_prior=own is not None and has_own_priors(fit))
    if subgroups := outcome.tables.get("subgroups"):
        by_comparison = {(row["treatment"], row["versus"]): row["p_difference"] for row in subgroups.rows()}
        tested = tuple(Clash(*pair, p) for pair, p in by_comparison.items() if np.isfinite(p))
        yield Subgroups(outcome.options["subgroup"], tested, tuple(one for one in tested if one.p < SIGNIFICANT))


def _over_time(outcome: Outcome, primary: FullFit) -> Iterator[Note]:
    if (fit := outcome.hazards_fit) and fit.converged:
        pairs = pairs_of(primary, outcome.options.get("focus"))
        known = (pair for pair in pairs if set(fit.treatments).issuperset(pair))
        for note in islice(changes_of_side(fit.relative, fit.curves, known), MOST_SPELT_OUT):
            if fit is not primary or note not in fit.notes:  # which are among the warnings
                yield Note(note.code, note)


def _decision(outcome: Outcome, fit: FullFit) -> Iterator[Note]:
    if table := outcome.tables.get(part_of(fit, "thresholds") if len(fit.treatments) > 2 else BY_STUDY):
        said = [note for note in table.notes if note.code in ("decision", "most_sensitive", "treatment_not_checked")]
        if absent := [name for name in outcome.data.treatments if name not in fit.treatments]:
            said.append(Note("treatment_not_checked", f"No trial places {in_words(absent, 'or', 8)} in that decision."))
        yield Note("most_sensitive", " ".join(said))


def _comparisons(outcome: Outcome, fit: FullFit, table: Table) -> Iterator[Comparison]:
    absolute: list[Per1000 | None] = [None] * len(table)
    if scope := scope_of_risks(outcome, fit):
        risks, period = table["comparator_risk"], scope.period if scope.follow_up else None
        digits, cuts = Digits.of_events(risks), fit.relative.cuts
        is_from_curves = isinstance(fit, HazardsFit) and fit.curves.shape.kind != "proportional"
        absolute = [
            Per1000(risk, digits, change, period, cuts.first if cuts else None, is_from_curves)
            for risk, change in zip(risks.tolist(), Interval.each_of(table, "per_1000"))
        ]
    rated = rated_rows(outcome, fit)
    for row, effect, per_1000 in zip(table.rows(), Interval.each_of(table), absolute):
        yield Comparison(
            row["treatment"],
            row["versus"],
            verdict_of(row, outcome.better),
            fit.measure.words,
            fit.measure.no_effect,
            effect,
            table.interval,
            fit.title,
            per_1000,
            bool(row.get("unanchored")),
            claim_of(outcome, rated.get((row["treatment"], row["versus"]))),
            bool(row.get("by_structure")),
            bool(row.get("extrapolated")),
        )


def _disagreements(
    outcome: Outcome, base: FullFit, other: FullFit, pairs: Sequence[Pair], theirs_better: Better | None
) -> tuple[Disagreement, ...] | None:
    """None if the other has none of these comparisons."""
    ours, theirs, league = by_pair(base), by_pair(other), other.table("league")
    if not (shared := [pair for pair in pairs if pair in theirs]):
        return None
    places, measure = {pair: at for at, pair in enumerate(theirs)}, other.measure
    effects = Interval.each_of(league.take([places[pair] for pair in shared]))
    ours_better, is_bare = outcome.better, SUMMARY in outcome.tables
    return tuple(
        Disagreement(
            *pair,
            verdict,
            effect,
            measure.words,
            measure.no_effect,
            bool(theirs[pair].get("unanchored")),
            is_bare,
            bool(theirs[pair].get("by_structure")),
            bool(theirs[pair].get("extrapolated")),
        )
        for pair, effect in zip(shared, effects)
        if (verdict := verdict_of(theirs[pair], theirs_better)) != verdict_of(ours[pair], ours_better or theirs_better)
    )


def _models(outcome: Outcome, fit: FullFit) -> Models:
    (name, _), *others = outcome.models.items()
    pairs, focus = pairs_compared(outcome), outcome.options.get("focus")
    found = {label: _disagreements(outcome, fit, one, pairs, outcome.better) for label, one in others if one.converged}
    lacks_focus = outcome.appraising is fit and not any(focus in one.treatments for _, one in others)
    return Models(
        primary=name,
        uses_single_arms=not fit.data.randomised.all(),
        has_draws=outcome.draws is not None,
        agreeing=tuple(label for label, differences in found.items() if differences == ()),
        disagreeing={label: differences for label, differences in found.items() if differences},
        unconverged=tuple(label for label, one in others if not one.converged),
        lack_focus=focus if lacks_focus and others else None,
        about=None if lacks_focus else _subject(outcome, fit),
    )


def _scenario(outcome: Outcome, title: str, case: Outcome) -> Scenario:
    base, fit = counterpart(outcome, case), leading_fit(case)
    pairs = pairs_of(base, case.options.get("focus"))
    lost = tuple(pair for pair in pairs if not set(fit.treatments).issuperset(pair))
    return Scenario(
        title=title,
        model=None if base is leading_fit(outcome) else model_name(base),
        switches=unasked_changes(base, fit),
        converged=fit.converged,
        differences=_disagreements(outcome, base, fit, pairs, case.better) or (),
        lost=lost,
        shared=len(pairs) - len(lost),
    )


def _assumptions_of_scenarios(outcome: Outcome) -> Iterator[Note]:
    """The biases and structures on which a scenario's finding rests, unless the base case has stated the same."""
    stated = outcome.borrowing_fit.estimand.bias_notes if outcome.borrowing_fit else ()
    stated += leading_fit(outcome).notes
    for title, case in outcome.cases.items():
        fit = leading_fit(case)
        own = *fit.estimand.bias_notes, *(note for note in fit.notes if note.code == "by_structure")
        yield from (reworded(note, f'Scenario "{title}": {note}') for note in own if note not in stated)
        if case.extrapolation:
            text = f'The scenario "{title}" also changes survival beyond the data, which its own tables give.'
            yield Note("scenario_extrapolated", text)


def _subject(outcome: Outcome, fit: FullFit) -> str | None:
    """The focus, where the fit has comparisons that are not of it."""
    focus = outcome.options.get("focus")
    return focus if focus in fit.treatments and len(fit.treatments) > 2 else None


def _ranking(outcome: Outcome, fit: FullFit, ranks: Table) -> Ranking:
    names, chances = ranks["treatment"].tolist(), ranks[rank_column(1)]
    likeliest = int(chances.argmax())
    marked = _unanchored(fit) | _unanchored(outcome.appraising or fit)
    rest = [name for name in outcome.data.treatments if name not in names]
    unranked, unanchored = (tuple(name for name in rest if (name in marked) == flag) for flag in (False, True))
    leaders = names[0], names[likeliest]
    return Ranking(
        score_name(fit.relative),
        names[0],
        chances[0],
        names[likeliest],
        chances[likeliest],
        unranked,
        unanchored,
        names[1],
        certainty_between(rated_rows(outcome, fit), *names[:2]),
        tuple(row["treatment"] for row in ranks.rows() if row.get("by_structure") and row["treatment"] in leaders),
        fit.relative.equal_to(names[0]),
        tuple(row["treatment"] for row in ranks.rows() if row.get("extrapolated") and row["treatment"] in leaders),
    )


def _consistency(tests: Table, splits: Table | None) -> Consistency:
    p, with_unknown_tau = float(tests["p"][-1]), p_with_unknown_tau(tests)
    tested = [
        Clash(row["treatment"], row["versus"], row["p"])
        for row in (splits.rows() if splits else ())
        if np.isfinite(row["p"])
    ]
    clashes = sorted((one for one in tested if one.p < SIGNIFICANT), key=lambda one: one.p)
    return Consistency(
        p, bool(np.fmax(p, with_unknown_tau) < SIGNIFICANT), len(tested), tuple(clashes), with_unknown_tau
    )


def _borrowed(fit: BorrowingFit, table: Table, names: Sequence[str]) -> Iterator[Borrowed]:
    shown = affected_first(table)
    for row, effect, alone in zip(shown.rows(), Interval.each_of(shown), Interval.each_of(shown, "rct_only")):
        if row["treatment"] in names:
            yield Borrowed(
                treatment=row["treatment"],
                versus=fit.reference,
                method=fit.spec.chosen.in_full,
                measure=f"marginal {fit.measure.words}" if fit.estimand.kind == "marginal" else fit.measure.words,
                period=scope.period if (scope := fit.estimand.scope) and scope.follow_up else None,
                effect=effect,
                trials_alone=alone,
                unanchored=bool(row.get("unanchored")),
                informs_trials=fit.informs_trials,
            )


def _of_borrowing(outcome: Outcome, fit: BorrowingFit) -> Iterator[ReportFinding]:
    table = outcome.tables.get(part_of(fit, "beside_rct_only"))
    rows = table.rows() if table else []
    affected = [row["treatment"] for row in rows if row["affected"] or len(rows) == 1]
    if table and (fit is not outcome.primary or not outcome.network_fits):
        unsaid = [name for name in affected if outcome.appraising is not fit or name != outcome.options["focus"]]
        if len(unsaid) > MOST_BORROWED:
            yield Reach(fit.label, fit.reference, tuple(unsaid), is_affected=True)
        else:
            yield from _borrowed(fit, table, unsaid)
        if rest := [
            row["treatment"] for row in rows if row["treatment"] not in affected and np.isfinite(row["estimate"])
        ]:
            yield Reach(fit.label, fit.reference, tuple(rest), is_affected=False)
    if fit.converged and outcome.methods and (agreement := _agreement(fit, outcome.methods)).others:
        yield agreement
    if (tipping := outcome.tipping) and tipping.converged:
        of_focus = [name for name in affected if name == outcome.options.get("focus")]
        yield from _tipping(fit, tipping, of_focus or affected)


def _tipping(fit: BorrowingFit, tipping: TippingPoints, treatments: Sequence[str]) -> Iterator[ReportFinding]:
    points = [point for point in tipping.findings if point.treatment in treatments]
    # A range that replaces the assumed bias need not pass through it, so it can differ from the fit throughout.
    as_fitted = {point.treatment: point.conclusion for point in points if point.range == "omitted"}
    tipped = [
        point
        for point in points
        if point.changes_at
        or point.rests_on
        or point.is_close
        or (point.has_gaps and not (point.range == "weight" and point.unanchored))  # which has none at no weight
        or (point.replaces_bias and point.conclusion != as_fitted.get(point.treatment))
    ]
    fragile = dict.fromkeys(point.treatment for point in tipped)
    if len(tipped) <= MOST_TIPPING_FINDINGS:
        yield from (Tipping(point, tipping.threshold, tipping.biased, fit.reference) for point in tipped)
    else:
        text = f"With the single-arm studies, other assumptions can change the conclusion against {fit.reference} for "
        yield Note("tipping_points", f"{text}{in_words(fragile, most=8)}.")
    if firm := tuple(dict.fromkeys(point.treatment for point in points if point.treatment not in fragile)):
        yield NoTipping(fit.label, firm, fit.reference)


def _agreement(fit: BorrowingFit, compared: MethodsCompared) -> MethodsAgreement:
    others = {label: _sides(one) for label, one in compared.methods.items() if label != fit.label and one.converged}
    dissent, unanchored = [], _unanchored(fit)
    for name, side in _sides(fit).items():
        by_side: dict[Side, list[str]] = {}
        for label, sides in others.items():
            if (theirs := sides.get(name, "not estimable")) != side:
                by_side.setdefault(theirs, []).append(label)
        if by_side:
            dissent.append(Dissent(name, name in unanchored, side, by_side))
    return MethodsAgreement(fit.label, fit.reference, tuple(others), tuple(dissent))
