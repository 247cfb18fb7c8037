"""`bayes`: Bayesian network meta-analysis."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from everyarm.arrays import Design, Ints
from everyarm.bayesian import network_checks as checks
from everyarm.bayesian.jags import Export, export_files
from everyarm.bayesian.network_model import BASELINE_RISK, NetworkModel
from everyarm.bayesian.posterior import Posterior, Reported, Sampling
from everyarm.bayesian.prior_sensitivity import prior_sensitivity
from everyarm.bayesian.sampling import sample
from everyarm.bayesian.user_priors import GivenPriors, UserPriors
from everyarm.data.covariates import covariate_names, modifiers, require_informed
from everyarm.data.dataset import Data
from everyarm.data.errors import (
    Caution,
    InputError,
    choice_problems,
    counted,
    level_problems,
    quoted,
    refusal,
    refuse_any,
    unknown,
)
from everyarm.data.measures import MEASURES, PROBIT, Measure, choose_measure
from everyarm.data.network import (
    NO_LOOP,
    bounded_groups,
    has_loop,
    require_connected,
    trials_only,
    unbounded_notes,
    without_uninformative,
)
from everyarm.data.reference import choose_reference
from everyarm.options import CHAINS, LEVEL, SEED
from everyarm.results.absolute import Baseline, baseline_arms, scale_of
from everyarm.results.derived import on_another_measure
from everyarm.results.fit import Fit
from everyarm.results.subgroups import subgroups
from everyarm.results.uncertainty import Sampled

BINARY_LINKS = {"logit": MEASURES["OR"], "probit": PROBIT, "cloglog": MEASURES["HR"]}


def bayes(
    data: Data,
    *,
    measure: str | None = None,
    reference: str | None = None,
    level: float = LEVEL,
    effects: str = "random",
    link: str | None = None,
    covariates: str | Sequence[str] | None = None,
    slopes: str = "shared",
    at: Mapping[str, float | str] | None = None,
    priors: str = "weak",
    prior: GivenPriors = None,
    chains: int = CHAINS,
    draws: int | None = None,
    seed: int = SEED,
) -> Fit:
    """Bayesian network meta-analysis of the randomised trials, as in NICE's Technical Support Documents 2 to 5.

    `prior` replaces some of the set of `priors`, as in {"tau": "half-normal(0.5)"}. The covariate "baseline_risk"
    is each study's modelled baseline.
    """
    sampling = Sampling(chains, draws, seed)
    refuse_any(
        choice_problems(effects=effects, slopes=slopes, priors=priors), level_problems(level), sampling.problems()
    )
    options = {"analysis": "bayes", "level": level, "effects": effects, "priors": priors, "slopes": slopes, "at": at}
    options |= {"covariates": covariate_names(covariates), "prior": UserPriors.parse(prior).as_text()}
    trials = trials_only(data)
    chosen_link, natural, wanted = _choose_link(trials, measure, link)
    return _fit(trials, natural, wanted, reference, sampling, options | {"link": chosen_link})


def _choose_link(data: Data, measure: str | None, link: str | None) -> tuple[str, Measure, Measure]:
    """The link, the measure on which its effects add, and the measure to report."""
    if {"binary", "count"} <= data.kinds:
        raise refusal(
            "`bayes` cannot join binary arms with counts over time", "Enter one kind as contrasts, or use `nma`."
        )
    if "binary" not in data.kinds:
        own, wanted = "log" if "count" in data.kinds else "identity", choose_measure(data, measure)
        if link not in (None, own):
            raise refusal(f"these data take only the {own} link", "Leave `link` out.")
        return own, wanted, wanted
    if link is not None and link not in BINARY_LINKS:
        raise InputError(unknown("link for binary data called", link, list(BINARY_LINKS)))
    wanted = (
        BINARY_LINKS[link] if link and not measure and "contrast" not in data.kinds else choose_measure(data, measure)
    )
    link = link or ("cloglog" if wanted.name == "HR" else "logit")
    if wanted != BINARY_LINKS[link] and ("contrast" in data.kinds or wanted.name == "HR"):
        raise refusal(
            f"the {link} link gives no {wanted.words} here", "Use OR with the logit link, or HR with cloglog."
        )
    if (
        link == "cloglog"
        and 0 < (absent := np.isnan(data["follow_up"]) & (data.kind == "binary")).sum() < (data.kind == "binary").sum()
    ):
        raise refusal(
            f"`follow_up` is missing for {quoted(data.study_names(absent), most=12)}",
            "Give it for every arm, or for none.",
        )
    return link, BINARY_LINKS[link], wanted


def _describe(trials: Data, measure: Measure, reference: str | None, options: Mapping[str, Any]) -> NetworkModel:
    data = without_uninformative(trials)
    require_connected(data)
    shared = options["covariates"] and options["slopes"] == "shared" and len(data.treatments) > 2
    on_baseline = BASELINE_RISK in options["covariates"] and BASELINE_RISK not in data.covariates
    matters_to = "regression on baseline risk" if on_baseline else "a shared slope" if shared else None
    versus, notes = choose_reference(data, reference, matters_to=matters_to)
    at, names = (
        dict(options["at"] or {}),
        [name for name in options["covariates"] if not (on_baseline and name == BASELINE_RISK)],
    )
    baseline_at = _baseline_at(data, measure, options["slopes"], at.pop(BASELINE_RISK, None)) if on_baseline else None
    network = NetworkModel(
        data.noting(*notes),
        measure,
        options["link"],
        versus,
        is_random=options["effects"] == "random",
        published=options["priors"] == "published",
        modifiers=modifiers(data, versus, names, options["slopes"], at),
        user_priors=UserPriors.parse(options["prior"]),
        on_baseline=on_baseline,
        baseline_at=baseline_at,
    )
    if names:
        design = Design.side_by_side([network.effects[1], network.modifiers.design])
        require_informed(data, design, network.modifiers, bounded_groups(data))
    if on_baseline and (data.treatment == versus).sum() < 3:
        raise refusal("regression on baseline risk needs three or more studies of the reference", "Leave it out.")
    return network


def _baseline_at(data: Data, measure: Measure, slopes: str, given: float | str | None) -> float | None:
    if "contrast" in data.kinds or measure.name == "SMD":
        raise refusal("contrasts and SMDs have no baseline to regress on", "Give every study's arms.")
    if slopes == "separate" and len(data.treatments) > 2:
        raise refusal("regression on baseline risk has one slope for all treatments", 'Set `slopes` to "shared".')
    return None if given is None else float(scale_of(measure, data).placed(given, "`at`")[0])


def _notes(network: NetworkModel, group: Ints) -> list[str]:
    data = network.data
    notes = [*data.notes, *unbounded_notes(data, group, network.reference), *network.modifiers.notes]
    if len(data.treatments) > 2 and not has_loop(data):
        notes.append(NO_LOOP)
    if network.on_baseline:
        notes.append(
            f"Effects are for a study with the {'mean' if network.baseline_at is None else 'given'} baseline risk."
        )
    if network.link in ("logit", "probit") and len(set(data["follow_up"][~np.isnan(data["follow_up"])])) > 1:
        notes.append("The studies differ in follow-up, which only the cloglog link allows for.")
    if (
        network.published
        and network.measure.name == "MD"
        and max(network.scale, np.nanmax(np.abs(network.rows.observations.estimate)) / 40) > 2.5
    ):
        notes.append(Caution("On this outcome's scale the published priors are not vague. Use the weak priors."))
    return notes


def _pooled_baseline(network: NetworkModel, arms: Ints, sampling: Sampling, fit: Fit) -> Baseline:
    model = network.user_priors.apply(network.baseline_described(arms))
    alongside = replace(sampling, draws=fit.diagnostics["draws"], seed=sampling.seed + 1)
    posterior = sample(model, alongside, lambda draws: Reported(draws, tuple(draws), ()))
    mean, sd = posterior.draws["baseline"].ravel(), np.ravel(posterior.draws.get("baseline_sd", 0.0))
    noun = scale_of(fit.measure, fit.data).noun
    notes = [
        *posterior.notes(),
        f'The {noun} under "{fit.reference}" comes from a separate model of its {counted(len(arms), "arm")}.',
    ]
    if network.link == "cloglog" and not np.isnan(network.data["follow_up"]).all():
        notes.append("Risks are over one unit of follow-up.")
    new_setting = mean + sd * np.random.default_rng([sampling.seed, 3]).standard_normal(len(mean))
    return Baseline(float(np.median(mean)), 0.0, tuple(notes), mean, new_setting, posterior.converged)


def _regression_baseline(network: NetworkModel, fit: Fit) -> Baseline:
    """Effects that depend on the baseline hold only at the one where they are reported."""
    notes = (f'The risk under "{fit.reference}" is the baseline at which the effects are reported.',)
    if network.baseline_at is None and "baseline" in fit.posterior:
        return Baseline(float(np.median(fit.posterior["baseline"])), 0.0, notes, fit.posterior["baseline"].ravel())
    return Baseline(network.mean_crude_baseline if network.baseline_at is None else network.baseline_at, 0.0, notes)


def _at_level(fit: Fit, covariate: str, level: str) -> Fit:
    """The same draws, moved by a level's slopes. A refit from another level would move the priors too."""
    base, draws = fit.on_link_scale, dict(fit.on_link_scale.posterior)
    for name in (name for name in fit.treatments if name != fit.reference):
        slope = f"slope[{covariate}={level}{f', {name}' * (fit.model['slopes'] == 'separate')}]"
        draws[f"effect[{name}]"] = draws[f"effect[{name}]"] + draws.get(slope, 0.0)
    moved = replace(base, posterior=draws, joint=Sampled.of(draws, fit.treatments, fit.model["seed"]))
    return moved if base is fit else on_another_measure(moved, fit.measure)


def _checks(network: NetworkModel, posterior: Posterior, sampling: Sampling) -> dict[str, Callable[..., Any]]:
    unrelated = cache(lambda: checks.fit_unrelated_means(network, sampling))
    return {
        "deviance": partial(checks.deviance_table, network, posterior),
        "inconsistency": lambda fit: checks.inconsistency_table(network, posterior, unrelated(), fit),
        "unrelated_means": lambda fit: checks.unrelated_means_table(network, unrelated(), fit),
        "node_split": cache(partial(checks.node_split_table, network, sampling)),
    }


def _fit(
    trials: Data, natural: Measure, wanted: Measure, reference: str | None, sampling: Sampling, options: dict[str, Any]
) -> Fit:
    network = _describe(trials, natural, reference, options)
    data, level = network.data, options["level"]
    name = data.treatments[network.reference]
    default = network.described(*network.effects)
    # Studies that were left out for having no events still say how low the reference's risk is.
    everything, arms = replace(network, data=trials), baseline_arms(trials, natural, name)
    pooled = [everything.baseline_described(arms)] if len(arms) and not network.on_baseline else []
    if wanted != natural and not (pooled or network.on_baseline):
        raise refusal(
            f'a {wanted.words} needs a risk under "{name}", which these events do not give',
            "Choose another `reference`, or use `nma`.",
        )
    network.user_priors.require_used(default, *pooled)
    posterior = sample(network.user_priors.apply(default), sampling, network.report)

    def refit(fit: Fit, ess: int | None = None, **changes: Any) -> Fit:
        return _fit(
            trials,
            natural,
            wanted,
            name,
            replace(sampling, draws=None, ess=ess) if ess else sampling,
            options | changes,
        )

    exports = {"": Export(posterior.model, sampling)}
    if pooled:
        exports["baseline"] = Export(network.user_priors.apply(pooled[0]), sampling)
    supplied = _checks(network, posterior, sampling)
    supplied["refit"], supplied["jags_files"] = refit, lambda fit: export_files(exports)
    if network.on_baseline:
        supplied["baseline"] = partial(_regression_baseline, network)
    elif pooled:
        supplied["baseline"] = cache(partial(_pooled_baseline, everything, arms, sampling))
    if any(covariate.levels for covariate in network.modifiers.covariates):
        supplied["subgroups"] = partial(subgroups, _at_level)
    group = bounded_groups(data)
    fit = Fit(
        data=data,
        measure=natural,
        reference=name,
        model=options
        | posterior.description()
        | {
            "at": (
                {
                    name: float(value)
                    for name, value in (options["at"] or {}).items()
                    if name not in network.modifiers.at
                }
                | network.modifiers.at
            )
            or None,
            "on_baseline": network.on_baseline,
        },
        joint=Sampled.of(posterior.draws, data.treatments, sampling.seed, posterior.draws.get("tau")),
        summarise_parameters=partial(posterior.summarise_others, level),
        statistics=posterior.statistics(),
        diagnostics=posterior.diagnostics(),
        notes=(
            *posterior.notes(),
            *_notes(network, group),
            *prior_sensitivity(network, posterior, sampling, level),
        ),
        bounded_group=group,
        posterior=posterior.draws,
        supplied=supplied,
    )
    return fit if wanted == natural else on_another_measure(fit, wanted)
