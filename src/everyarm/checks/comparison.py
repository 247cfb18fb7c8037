"""Likelihood-ratio tests and AIC, between fits for which they mean something."""

from collections.abc import Iterator

from scipy.special import chdtrc

from everyarm.analyses.nma.fit import FrequentistFit, refit_nma
from everyarm.analyses.nma.spec import NmaSpec
from everyarm.checks.check import Check
from everyarm.core.errors import Problem, refuse_any
from everyarm.core.notes import Note
from everyarm.core.tables import Table, Types, columns_of
from everyarm.data.identity import same_arms

# For each kind of heterogeneity and of baseline, those that are special cases of it.
SIMPLER_HETEROGENEITY = {
    "none": (),
    "common": ("none",),
    "unstructured": ("none", "common"),
    "per-comparison": ("none", "common"),
}
SIMPLER_BASELINE = {"eliminated": (), "common": (), "fixed": ("common",), "random": ("common",)}
HETEROGENEITY = {
    "none": "common effect",
    "common": "one τ",
    "unstructured": "unstructured τ",
    "per-comparison": "τ per comparison",
}
COMPARE_TYPES: Types = {
    "model": "label",
    "parameters": "count",
    "loglik": "number",
    "aic": "number",
    "against": "label",
    "statistic": "number",
    "df": "count",
    "p": "p",
    "mixture": "flag",
}


def _heterogeneity(fit: FrequentistFit) -> str:
    return fit.spec.heterogeneity if fit.spec.is_random else "none"


def _label(fit: FrequentistFit) -> str:
    spec, parts = fit.spec, [HETEROGENEITY[_heterogeneity(fit)]]
    if spec.components:
        parts.append(" with ".join(["additive components", *spec.interactions]))
        parts += [f"{name} inactive" for name in spec.inactive]
    if spec.baseline != "eliminated":
        parts.append(f"{spec.baseline} baseline")
    return ", ".join(parts + [f"{name} ({spec.slopes})" for name in spec.covariates])


def _incomparable(first: FrequentistFit, other: object) -> Iterator[Problem]:
    if not isinstance(other, FrequentistFit) or other.resolved.likelihood == "mantel-haenszel":
        yield Problem("only `nma` fits with their data and a likelihood can be compared", "Use DIC for Bayesian fits.")
        return
    ours, theirs = first.resolved, other.resolved
    differences = {
        "studies or data": not same_arms(first.data, other.data),
        "measures": first.measure != other.measure,
        "likelihoods": ours.likelihood != theirs.likelihood,
        "corrections": ours.correction != theirs.correction,
        "observations, one having contrasts and one arms": [ours.baseline, theirs.baseline].count("eliminated") == 1,
    }
    for what in (what for what, differs in differences.items() if differs):
        yield Problem(f"the fits have different {what}", "Their likelihoods cannot be compared. Refit them alike.")


def _fixed_effects(fit: FrequentistFit) -> tuple[object, ...]:
    spec = fit.spec
    slopes = (spec.slopes, fit.reference) if spec.covariates else None
    return set(spec.covariates), slopes, spec.baseline == "fixed", spec.components, spec.inactive, spec.interactions


def _has_nested_components(a: NmaSpec, b: NmaSpec) -> bool:
    if b.components is None:
        return True
    return (
        a.components == b.components
        and set(a.inactive) >= set(b.inactive)
        and set(a.interactions) <= set(b.interactions)
    )


def _is_nested(small: FrequentistFit, large: FrequentistFit) -> bool:
    a, b = small.spec, large.spec
    if a.covariates and a.slopes == "separate" and b.slopes == "shared":
        return False
    tied_to_reference = (
        a.baseline != "eliminated" or a.heterogeneity == "per-comparison" or (a.covariates and b.slopes == "shared")
    )
    return (
        _heterogeneity(small) in (_heterogeneity(large), *SIMPLER_HETEROGENEITY[_heterogeneity(large)])
        and a.baseline in (b.baseline, *SIMPLER_BASELINE[b.baseline])
        and set(a.covariates) <= set(b.covariates)
        and _has_nested_components(a, b)
        and (small.reference == large.reference or not tied_to_reference)
        and small.statistics["parameters"] < large.statistics["parameters"]
    )


def _test(small: FrequentistFit, large: FrequentistFit) -> dict[str, object]:
    statistic = max(2 * (large.statistics["loglik"] - small.statistics["loglik"]), 0.0)
    freedom = large.statistics["parameters"] - small.statistics["parameters"]
    gains_tau = large.spec.is_random and not small.spec.is_random
    gains_baseline_sd = large.spec.baseline == "random" and small.spec.baseline != "random"
    at_boundary = gains_tau or gains_baseline_sd
    p = chdtrc(freedom, statistic)
    if at_boundary:  # Self and Liang (1987)
        p = (p + (chdtrc(freedom - 1, statistic) if freedom > 1 else statistic < 1e-9)) / 2
    return {"against": _label(small), "statistic": statistic, "df": freedom, "p": p, "mixture": at_boundary}


def compare(fit: FrequentistFit, *others: FrequentistFit) -> Table:
    """The AIC of several models, with a likelihood-ratio test of each against the last one nested in it.

    Args:
        *others: Fits by `nma` of the same data, measure and likelihood.

    Returns:
        A row for each model, from the simplest.

    Example:
        >>> common = ea.nma("example:antiplatelet", effects="common")
        >>> ea.nma("example:antiplatelet").compare(common)["model"].tolist()
        ['common effect', 'one τ']
    """
    fits = [fit, *others]
    refuse_any(*(_incomparable(fit, other) for other in fits))
    by_reml = all(one.resolved.estimator == "reml" and _fixed_effects(one) == _fixed_effects(fit) for one in fits)
    if not by_reml:
        fits = [one if one.resolved.estimator == "ml" else refit_nma(one, estimator="ml") for one in fits]
    fits.sort(key=lambda one: one.statistics["parameters"])
    rows = []
    for large in fits:
        row = {"model": _label(large)} | {name: large.statistics[name] for name in ("parameters", "loglik", "aic")}
        nested = [small for small in fits if _is_nested(small, large)]
        rows.append(row | (_test(nested[-1], large) if nested else {"against": None}))
    estimator = "REML, since their fixed effects are the same" if by_reml else "maximum likelihood"
    notes = (
        Note("estimator_compared", f"All fits are by {estimator}."),
        Note(
            "mixture_test",
            "Where the smaller model puts a variance at zero, p is from an equal mixture of χ² on df and df - 1. "
            "With several such variances it is conservative.",
        ),
    )
    return Table(COMPARE.title, columns_of(rows), COMPARE_TYPES, notes).marked_unless(
        all(one.converged for one in fits)
    )


COMPARE: Check = Check(name="compare", analysis="nma", title="Comparison of models", run=compare, needs_arguments=True)
