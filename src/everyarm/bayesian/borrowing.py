"""`borrow`: randomised trials together with single-arm studies."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from numbers import Real
from typing import Any

import numpy as np

from everyarm.bayesian.borrowing_model import Borrowing
from everyarm.bayesian.jags import Export, export_files
from everyarm.bayesian.jags_marginals import write_marginals
from everyarm.bayesian.methods import METHODS
from everyarm.bayesian.model import Coefficient
from everyarm.bayesian.prior_sets import BorrowingPriors
from everyarm.bayesian.sampling import Draws, Posterior, Reported, Sampling, sample
from everyarm.data.dataset import Data
from everyarm.data.errors import Caution, Problem, choice_problems, level_problems, quoted, refuse_any, unknown
from everyarm.data.measures import choose_measure
from everyarm.data.network import choose_reference, require_connected, trials_only
from everyarm.options import CHAINS, LEVEL, SEED
from everyarm.results.borrowed import beside_rct_only
from everyarm.results.fit import Fit
from everyarm.results.table import Table
from everyarm.results.uncertainty import Sampled, summarise

BINARY_LINKS = {"probit": 1.0, "logit": 1.7}  # and the scale of the weak priors under each


def borrow(
    data: Data,
    *,
    method: str = "hcp",
    measure: str | None = None,
    reference: str | None = None,
    level: float = LEVEL,
    link: str | None = None,
    alpha: float | None = None,
    priors: str = "weak",
    chains: int = CHAINS,
    draws: int | None = None,
    seed: int = SEED,
) -> Fit:
    """Combine randomised trials with single-arm studies, by a method of Singh, Abrams and Bujkiewicz (2021)."""
    sampling = Sampling(chains, draws, seed)
    refuse_any(choice_problems(method=method, priors=priors), level_problems(level), sampling.problems())
    link = link or "probit"
    refuse_any(_option_problems(data, method, link, alpha, priors))
    trials_only(data)
    require_connected(data)
    matters_to = "`bp-random`" if METHODS[method].random_contrasts else None
    versus, notes = choose_reference(data, reference, matters_to=matters_to)
    prior_set = BorrowingPriors(priors == "published", BINARY_LINKS[link])
    plan = Borrowing(
        data.noting(*notes), METHODS[method], choose_measure(data, measure), link, versus, prior_set, alpha
    )
    options = {"analysis": "borrow", "method": method, "level": level, "link": link, "alpha": alpha, "priors": priors}
    return fit_borrowing(plan, sampling, options)


def _option_problems(data: Data, method: str, link: str, alpha: float | None, priors: str) -> Iterator[Problem]:
    if data.kinds != {"binary"}:
        yield Problem("`borrow` needs binary arms", "Give each arm's events and n.")
    if link not in BINARY_LINKS:
        yield unknown("link", link, list(BINARY_LINKS))
    if alpha is not None and not METHODS[method].powered:
        yield Problem(f"`alpha` has no meaning in `{method}`", 'Set `method` to "hpp", or leave `alpha` out.')
    elif alpha is not None and not (isinstance(alpha, Real) and 0 <= alpha <= 1):
        yield Problem(f"`alpha` is {alpha}", "Give a weight from 0 to 1.")
    if priors == "published" and len(data.treatments) != 2:
        yield Problem("the published priors exist for two treatments only", 'Set `priors` to "weak".')


def _trials_alone(plan: Borrowing) -> Borrowing:
    trials = trials_only(plan.data)
    return replace(plan, data=trials, reference=trials.treatments.index(plan.data.treatments[plan.reference]))


def _first_step(plan: Borrowing, sampling: Sampling) -> Posterior:
    """BGLMM II's fit of the single-arm studies alone."""
    model = replace(plan, data=plan.data.keep(plan.single)).model

    def report(draws: Draws) -> Reported:
        return Reported(draws, tuple(mean.name for mean in model.coefficients), ())

    return sample(model, replace(sampling, seed=sampling.seed + 1), report)


def _informed_by(first_step: Posterior) -> dict[str, Coefficient]:
    summaries = {name: summarise(first_step.draws[name].ravel(), LEVEL) for name in first_step.main}
    return {name: Coefficient(name, float(one.se), float(one.estimate)) for name, one in summaries.items()}


def _method_notes(plan: Borrowing, options: dict[str, Any]) -> Iterator[str]:
    if not plan.borrowed:
        if not options.get("trials_only"):
            yield Caution("There are no single-arm studies, so nothing was borrowed.")
        return
    if plan.method.powered and plan.alpha is None:
        yield (
            "The power prior is not normalised, so alpha reflects the size of the single-arm studies more than "
            "their agreement with the trials. It is not the share borrowed."
        )
    studies = plan.data.treatment_total(plan.single)
    few = [name for at, name in plan.borrowed.items() if studies[at] <= 3]
    if plan.method.two_step and plan.priors.published and few:
        yield Caution(
            f"With three or fewer single-arm studies of {quoted(few)}, step one has no stable SD under the "
            "published priors, so the result changes from seed to seed. Use the weak priors."
        )


def fit_borrowing(plan: Borrowing, sampling: Sampling, options: dict[str, Any]) -> Fit:
    fitted, steps = plan, []
    if plan.alpha == 0:
        fitted = _trials_alone(plan)
    elif plan.method.two_step and plan.borrowed:
        steps.append(_first_step(plan, sampling))
        trials = replace(plan.data.keep(~plan.single), notes=plan.data.notes)
        fitted = replace(plan, data=trials, informed_means=_informed_by(steps[0]))
    posterior = sample(fitted.model, sampling, fitted.report)
    steps.append(posterior)

    names, draws, level = fitted.data.treatments, posterior.draws, options["level"]
    trials_fit = cache(lambda: fit_borrowing(_trials_alone(plan), sampling, options | {"trials_only": True}))
    label = plan.method.trials_label if options.get("trials_only") else plan.method.label
    return Fit(
        data=fitted.data if plan.alpha == 0 else plan.data,
        measure=plan.measure,
        reference=names[fitted.reference],
        estimand="marginal",
        model=options
        | {"label": label, "chains": sampling.chains, "draws": sampling.draws, "seed": sampling.seed}
        | {
            "prior_distributions": {name: text for step in steps for name, text in step.model.describe_priors().items()}
        },
        joint=Sampled.of(draws, names, sampling.seed),
        summarise_parameters=lambda: posterior.summarise_others(level),
        statistics={name: sum(step.statistics()[name] for step in steps) for name in posterior.statistics()},
        diagnostics=posterior.diagnostics() | {"converged": all(step.converged for step in steps)},
        notes=(*(note for step in steps for note in step.notes()), *fitted.data.notes, *_method_notes(plan, options)),
        posterior=draws,
        supplied={
            "jags_files": lambda fit: export_files(
                {"": Export(posterior.model, sampling, partial(write_marginals, fitted))}
                | {"step-one": Export(step.model, sampling) for step in steps[:-1]}
            ),
            "refit": lambda fit, ess: fit_borrowing(plan, replace(sampling, draws=None, ess=ess), options),
            "marginal_risks": _marginal_risks,
            "rct_only": lambda fit: trials_fit() if plan.borrowed else fit,
        }
        | ({"beside_rct_only": beside_rct_only} if plan.borrowed else {}),
    )


def _marginal_risks(fit: Fit) -> Table:
    risks = np.stack([fit.posterior[f"risk[{name}]"].ravel() for name in fit.treatments])
    return fit.new_table("Marginal risks", {"treatment": fit.treatments} | summarise(risks, fit.level).columns())
