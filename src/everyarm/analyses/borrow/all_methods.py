"""Fitting every borrowing method, beside the models of the trials alone."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from everyarm.analyses.bayes.fit import fit_bayes
from everyarm.analyses.bayes.spec import BayesSpec
from everyarm.analyses.borrow.beside_trials import ABOUT_ERROR, CHANGE_TYPES
from everyarm.analyses.borrow.compared import METHODS_TYPES, MethodsCompared
from everyarm.analyses.borrow.evidence import BorrowingPlan
from everyarm.analyses.borrow.fit import BorrowingFit
from everyarm.analyses.borrow.fitting import fit_plan
from everyarm.analyses.borrow.methods import METHODS, Method
from everyarm.analyses.borrow.plan import plan_borrowing, suits_the_paper
from everyarm.analyses.borrow.spec import OneMethodSpec
from everyarm.core.errors import InputError, as_note
from everyarm.core.notes import Failure, Note, failures, once_each, reworded, without_failures
from everyarm.core.progress import task
from everyarm.core.summaries import Summary
from everyarm.core.tables import Table, columns_of, marks_of
from everyarm.core.words import in_words
from everyarm.data.dataset import Data
from everyarm.families.ordered import ORDERED
from everyarm.priors.given import UserPriors, kind_of
from everyarm.results.absolute import about_first_threshold, at_first_threshold
from everyarm.results.fit import Fit
from everyarm.results.full_fit import FullFit
from everyarm.results.result import primed


def fit_all_methods(source: Data, spec: OneMethodSpec) -> MethodsCompared:
    source = spec.summarising(source, with_single_arms=True)
    # What this refuses, every method would.
    base = plan_borrowing(source, spec.by(METHODS["hpp" if suits_the_paper(source) else "rbp"], alpha=1.0))
    plans: dict[Method, BorrowingPlan] = {}
    refused: dict[str, Note] = {}
    for method in METHODS.values():
        try:
            plans[method] = plan_borrowing(source, spec.by(method))
        except InputError as error:
            refused[method.label] = _not_fitted(method.label, error)
    base.user_priors.without("tau").require_used(*(plan.described for plan in plans.values()))

    classical = _classical_models(base, spec)
    borrowing: dict[Method, BorrowingFit] = {}
    of_trials: dict[str, FullFit] = {}
    with task("Fitting each method") as show:
        for done, (method, plan) in enumerate(plans.items()):
            show(done, len(plans) + 1)
            borrowing[method] = fit_plan(source, spec.by(method), plan)
        for method, fit in reversed(borrowing.items()):  # several methods share one model of the trials
            if method.trials_label not in of_trials:
                of_trials[method.trials_label] = fit._fit_trials_alone()
            primed(fit, trials_fit=of_trials[method.trials_label] if fit.borrows else None)
        fits = {method.label: fit for method, fit in borrowing.items()} | {
            method.trials_label: of_trials[method.trials_label] for method in borrowing
        }
        for label, work in classical.items():
            try:
                fits[label] = work()
            except InputError as error:
                refused[label] = _not_fitted(label, error)

    notes = (
        *(reworded(note, f"{label}: {note}") for label, fit in fits.items() for note in failures(fit.notes)),
        *refused.values(),
        *_reach_of_priors(base.user_priors, plans),
        *notes_of_methods({method.label: fits[method.label] for method in plans}).values(),
    )
    return MethodsCompared(fits, _table(fits), notes, refused)


def _not_fitted(label: str, error: InputError) -> Note:
    return as_note(error, "method_not_fitted", f"{label} was not fitted. ")


def _classical_models(base: BorrowingPlan, spec: OneMethodSpec) -> dict[str, Callable[[], FullFit]]:
    """The paper's fixed-effect and random-effects meta-analyses."""
    trials = base.linked_trials
    own: dict[str, Any] = {"measure": base.measure.name, "reference": base.reference_name, "link": None, "prior": {}}
    own |= {"link": base.link} if ORDERED.is_in(trials) else {}
    common = BayesSpec.taking(vars(spec) | own | {"effects": "common", "covariates": ()})
    random = replace(common, effects="random", prior=base.user_priors.of_kinds("tau").as_text())
    return {"FEMA": partial(fit_bayes, trials, common), "REMA": partial(fit_bayes, trials, random)}


def _reach_of_priors(given: UserPriors, plans: Mapping[Method, BorrowingPlan]) -> Iterator[Note]:
    for name in given.by_name:
        users = [method.label for method, plan in plans.items() if name in given.used_by(plan.described)]
        if kind_of(name) == "tau":
            users.append("REMA")
        yield Note(
            "prior_reach", f'The prior on "{name}" reaches {in_words(users)}, on the scale of each model\'s own link.'
        )


def notes_of_methods(fits: Mapping[str, Fit]) -> dict[Note, Note]:
    return once_each({label: without_failures(fit.notes) for label, fit in fits.items()})


def _rows(label: str, fit: FullFit, *, marks_convergence: bool) -> Iterator[dict[str, Any]]:
    borrows = isinstance(fit, BorrowingFit) and fit.borrows
    effects = fit.table("beside_rct_only" if borrows else "effects")
    risks = {row["treatment"]: row for row in at_first_threshold(fit.table("risks")).rows()} if fit.scope else {}
    for effect in effects.rows():
        row = {
            "method": label,
            "evidence": "all" if borrows else "trials",
            "estimand": fit.estimand.kind,
            "treatment": effect["treatment"],
        }
        for column, treatment in ("reference", fit.reference), ("treated", effect["treatment"]):
            row |= Summary(*(risks[treatment][part] if risks else np.nan for part in Summary._fields)).columns(column)
        row |= {part: effect[part] for part in Summary._fields}
        row |= {name: effect.get(name, np.nan) for name in CHANGE_TYPES} | {"dic": fit.statistics["dic"]}
        if marks_convergence:
            row["not_converged"] = not effects.converged
        yield row | marks_of(effect)


def _table(fits: Mapping[str, FullFit]) -> Table:
    first = next(iter(fits.values()))
    unconverged = [label for label, fit in fits.items() if not fit.converged]
    rows = [row for label, fit in fits.items() for row in _rows(label, fit, marks_convergence=bool(unconverged))]
    notes: list[Note] = [
        Failure("table_not_converged", f"Not converged: do not use the rows of {label}.") for label in unconverged
    ]
    for kind in "marginal", "conditional":
        if scope := next((fit.scope for fit in fits.values() if fit.estimand.kind == kind), None):
            notes.append(scope.sentence(f"{kind} outcome"))
    notes += [
        *dict.fromkeys(note for fit in fits.values() for note in fit.estimand.bias_notes),
        ABOUT_ERROR,
        Note(
            "marginal_and_conditional",
            "Reference and treated are the absolute outcomes. Marginal effects compare population averages; "
            "conditional ones hold within a study, and an odds ratio of that kind lies further from 1.",
        ),
        Note(
            "about_dic",
            "DICs compare only within the same evidence, and not for HPP and BGLMM II, which do not use the whole "
            "likelihood at once. RBP, FEMA and REMA leave out trials with no events. RBP* is the Bayesian model "
            "of the trials.",
        ),
    ]
    if first.relative.cuts:
        notes.append(about_first_threshold(first.relative.cuts.first))
    title = f"Methods compared, against {first.reference}"
    return first.relative.table(title, columns_of(rows), METHODS_TYPES, ["estimate"], notes)
