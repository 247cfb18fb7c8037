"""The empirical priors, and the intervals of `nma` that are averaged over them. Data are simulated."""

import numpy as np
import pytest
from helpers import assert_follows, codes, contrasts, effects_of, grid_cdf, league_of, refused, simulated, trials
from scipy import optimize, stats

import everyarm as ea
from everyarm.core.mixtures import NormalMixtures
from everyarm.engines.sampler.distributions import DISTRIBUTIONS, prior
from everyarm.priors.given import parse_prior

AGREEING = trials(("B", 90, 300, 150, 300), ("B", 80, 300, 153, 300))
LOG_TAU = np.linspace(-14, 8, 4000)


def tau_prior(data, **options):
    described = ea.bayes(data, draws=10, **options).model["prior_distributions"]["tau"]
    return parse_prior(described.removesuffix(", up to 5")).arguments


@pytest.mark.parametrize(
    ("kind", "options", "location", "spread"),
    [
        ("binary", {}, -2.56, 1.74),
        ("binary", {"outcome_type": "mortality"}, -3.95, 1.34),
        ("binary", {"outcome_type": "subjective", "comparison_type": "other-other"}, -2.26, 1.45),
        ("count", {"outcome_type": "infection", "comparison_type": "drug-drug"}, -2.73, 1.58),
        ("continuous", {"measure": "SMD"}, -3.44, 2.59),
        ("continuous", {"measure": "SMD", "outcome_type": "pain", "comparison_type": "other-drug"}, -3.02, 2.27),
    ],
)
def test_the_prior_on_tau_is_the_published_one_on_its_square(kind, options, location, spread):
    """Turner et al. (2015), Table IV, and Rhodes et al. (2015), Table 3."""
    freedom, *of_log_tau = tau_prior(simulated(kind=kind), **options)
    published = stats.t(5, location, spread) if kind == "continuous" else stats.norm(location, spread)
    assert 2 * stats.t(freedom, *of_log_tau).ppf([0.25, 0.5, 0.75]) == pytest.approx(
        published.ppf([0.25, 0.5, 0.75]), abs=1e-4
    )


def test_other_measures_follow_by_their_rules():
    means = simulated(kind="continuous").assign(sd=7.0)
    assert tau_prior(means)[1] == pytest.approx(-3.44 / 2 + np.log(7), abs=1e-4)
    by_errors = means.assign(estimate=means["mean"], se=7 / means.n**0.5).drop(columns=["mean", "sd"])
    assert tau_prior(by_errors) == pytest.approx(tau_prior(means))
    quarter = trials(("B", 24, 99, 25, 99), ("B", 25, 99, 24, 99))
    for measure, slope in ("RR", 0.75), ("RD", 0.25 * 0.75):
        assert f"a median of {np.exp(-1.28) * slope:.3g}" in " ".join(ea.nma(quarter, measure=measure).notes)


def exact_posterior(y, v, log_t):
    """Of a pairwise meta-analysis, on a fine grid of log τ: each point's weight, and the effect's mean and SD there."""
    freedom, location, spread = log_t
    w = 1 / (v + np.exp(2 * LOG_TAU)[:, None])
    mean = w @ y / w.sum(axis=1)
    restricted = (np.log(w).sum(axis=1) - np.log(w.sum(axis=1)) - (w * (y - mean[:, None]) ** 2).sum(axis=1)) / 2
    weight = np.exp(restricted - restricted.max()) * stats.t.pdf(LOG_TAU, freedom, location, spread)
    return weight / weight.sum(), mean, w.sum(axis=1) ** -0.5


def quantile(share, weight, mean, sd):
    return optimize.brentq(lambda x: weight @ stats.norm.cdf(x, mean, sd) - share, -500, 500)


@pytest.mark.parametrize("seed", range(12))
def test_empirical_limits_are_those_of_direct_integration(seed):
    rng = np.random.default_rng(seed)
    se = rng.lognormal(rng.uniform(-4, 0), 0.7, rng.integers(2, 11))
    y = rng.normal(0.3, np.hypot(se, rng.choice([0, 0.3, 3])))
    data = contrasts(*(("B", "Placebo", *row) for row in zip(y, se))).rename(columns={"MD": "logOR"})
    fit = ea.nma(data)
    weight, mean, sd = exact_posterior(y, se**2, tau_prior(data))
    row, predicted = effects_of(fit).loc["B"], np.hypot(sd, np.exp(LOG_TAU))
    for stem, spread in ("", sd), ("prediction_", predicted):
        want = [quantile(share, weight, mean, spread) for share in (0.025, 0.975)]
        assert [row[f"{stem}lower"], row[f"{stem}upper"]] == pytest.approx(want, abs=0.004 * np.ptp(want))
    below = weight @ stats.norm.cdf(0, mean, sd)
    assert row.p == pytest.approx(2 * min(below, 1 - below), rel=0.02, abs=2e-4)
    assert fit.ranks("lower").set_index("treatment").score["B"] == pytest.approx(below, abs=0.002)
    as_known = effects_of(ea.nma(data, interval="wald")).loc["B"]
    assert (row.estimate, row.se) == (as_known.estimate, as_known.se)


def test_the_sampler_has_the_same_prior_on_tau():
    y, se = np.array([0.2, 1.4, 0.7]), np.array([0.3, 0.2, 0.4])
    data = contrasts(*(("B", "Placebo", *row) for row in zip(y, se))).rename(columns={"MD": "logOR"})
    for options in {}, {"prior": "tau2=log-t(5, -2.56, 1.74)"}:
        fit = ea.bayes(data, draws=20_000, **options)
        weight, _, _ = exact_posterior(y, se**2, (5, -1.28, 0.87) if options else tau_prior(data))
        assert_follows(np.log(fit.posterior["tau"]), grid_cdf(LOG_TAU, weight))


@pytest.mark.parametrize("likelihood", ["normal", "conditional", "unconditional"])
def test_each_likelihood_has_nearly_the_limits_of_bayes(likelihood):
    arms = simulated(1, ["AB", "AB", "AC", "BC", "ABC"], n=400)
    ours, theirs = league_of(ea.nma(arms, likelihood=likelihood)), league_of(ea.bayes(arms, draws=20_000))
    np.testing.assert_allclose(ours[["lower", "upper"]], theirs[["lower", "upper"]], atol=0.03)


def test_two_agreeing_trials_are_no_less_clear_than_either():
    for analysis in ea.nma, ea.bayes:
        assert analysis(AGREEING).effects().lower[0] > 1.3
    assert ea.nma(AGREEING, interval="hartung-knapp").effects().lower[0] < 1


@pytest.mark.parametrize(
    ("count", "interval", "has_common"),
    [
        (1, "wald", False),
        (5, "empirical", True),
        (6, "empirical", False),
        (10, "empirical", False),
        (11, "hartung-knapp", False),
    ],
)
def test_what_the_degrees_of_freedom_decide(count, interval, has_common):
    arms = simulated(2, ["AB"] * count, n=300, tau=0.5)
    fit = ea.nma(arms)
    assert fit.model["interval"] == interval
    assert ("averaged_over_tau" in codes(fit)) == (interval == "empirical")
    assert ("those of these trials alone" in " ".join(fit.notes)) == (count == 1)
    assert ("common_effect" in fit.effects()) == has_common
    if has_common:
        common = ea.nma(arms, effects="common").effects("B")
        assert fit.effects("B").common_effect_upper[0] == common.upper[0]


def test_a_common_effect_that_disagrees_is_named_with_both_results():
    fit = ea.nma(trials(("B", 300, 1000, 240, 1000), ("B", 300, 1000, 270, 1000), ("C", 30, 99, 31, 99)))
    [note] = [note for note in fit.notes if note.code == "common_effect_disagrees"]
    row = fit.effects().iloc[0]
    assert row.common_effect_upper < 1 < row.upper
    assert f"to {row.common_effect_upper:.2f}) against {row.estimate:.2f}" in note
    assert "C," not in note
    assert "common_effect_disagrees" not in codes(ea.nma(AGREEING))


@pytest.mark.parametrize(("count", "least"), [(4, 0.65), (8, 0.8), (25, 0.95)])
def test_the_tails_give_way_to_trials_that_differ_wildly(count, least):
    """With equal variances the exact interval is Student's. τ is 20 times its prior's median."""
    y = 5.5 * stats.norm.ppf((np.arange(count) + 0.5) / count)
    data = contrasts(*(("B", "Placebo", one, 0.1) for one in y)).rename(columns={"MD": "logOR"})
    for fit in ea.nma(data, interval="empirical"), ea.bayes(data, prior="effect=normal(0, 100)"):
        share = effects_of(fit).upper["B"] / stats.ttest_1samp(y, 0).confidence_interval().high
        assert least < share < 1.05
        assert ("beyond_prior" in codes(fit)) == (count < 11)


def test_checks_and_slopes_have_the_fits_own_limits():
    arms = simulated(3, ["AB", "AB", "AC", "BC", "AC"], n=300)
    fit = ea.nma(arms, reference="A")
    split, league = fit.node_split().set_index(["treatment", "versus"]), fit.league().set_index(["treatment", "versus"])
    np.testing.assert_allclose(split.network_upper, league.upper[split.index])
    alone = ea.nma(arms[arms.study.isin(["S0", "S1"])], reference="A").effects()
    assert fit.pairwise().upper[0] == pytest.approx(alone.upper[0])

    regressed = simulated(3, ["AB"] * 6, n=300).assign(age=lambda arms: arms.study.str[1:].astype(int))
    slopes = [verb(regressed, covariates="age").parameters().set_index("parameter") for verb in (ea.nma, ea.bayes)]
    assert slopes[0].upper["slope[age]"] == pytest.approx(slopes[1].upper["slope[age]"], abs=0.02)


def test_the_baseline_of_two_trials_is_about_that_of_bayes():
    ours, theirs = (verb(AGREEING).risks().set_index("treatment").loc["Placebo"] for verb in (ea.nma, ea.bayes))
    assert (ours.lower, ours.upper) == pytest.approx((theirs.lower, theirs.upper), abs=0.02)


def test_quantiles_of_awkward_mixtures():
    rng = np.random.default_rng(0)
    weights, means, sds = rng.dirichlet(np.full(6, 0.3), 200), rng.normal(0, 5, (200, 6)), rng.lognormal(0, 3, (200, 6))
    for limit, share in zip(NormalMixtures(weights, means, sds**2).limits(0.9), (0.05, 0.95)):
        np.testing.assert_allclose((weights * stats.norm.cdf(limit[:, None], means, sds)).sum(axis=1), share, atol=1e-7)


@pytest.mark.parametrize("family", [name for name, one in DISTRIBUTIONS.items() if one.support == "positive"])
def test_a_stretched_prior_is_the_same_shape_further_along(family):
    def log_density(one, x):
        terms = one.log_density
        grown = np.exp(terms.rate * x)
        value = terms.linear * x - terms.square * x**2 - terms.exponential * grown
        value -= terms.logarithmic * np.log1p(terms.inner * grown)
        value -= terms.student * np.log1p(((x - terms.centre) / terms.width) ** 2)
        return np.where((terms.low < x) & (x < terms.high), value - value[0], -99)

    first, x = prior(family, *(0.7, 1.3, 2.1)[: len(DISTRIBUTIONS[family].parameters)]), np.linspace(0, 1, 9)
    np.testing.assert_allclose(log_density(first.times(3), x + np.log(3)), log_density(first, x), atol=1e-9)


def test_a_type_of_outcome_is_used_or_named():
    assert "`outcome_type` was not used" in " ".join(ea.bayes(AGREEING, priors="weak", outcome_type="pain").notes)
    assert "`outcome_type` was not used" in " ".join(ea.nma(AGREEING, effects="common", outcome_type="pain").notes)
    assert "need one τ" in refused(ea.nma, AGREEING, interval="empirical", baseline="fixed")


def test_a_few_scattered_events_cannot_send_tau_to_infinity():
    """Each trial has its events in one arm, so the likelihood does not fall as τ grows."""
    fit = ea.bayes(trials(*[("B", at % 2, 200, 1 - at % 2, 200) for at in range(12)]))
    assert fit.converged and fit.posterior["tau"].max() <= 5
    assert fit.model["prior_distributions"]["tau"].endswith("up to 5")
