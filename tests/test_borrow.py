"""The methods of Singh, Abrams and Bujkiewicz (2021), on two treatments."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_follows, assert_uniform, effects_of, example_frame, read, refused, simulated
from scipy import stats
from scipy.special import expit, ndtr

import everyarm as ea

DESIGNS = ["AB"] * 4 + ["A"] * 4 + ["B"] * 4


@pytest.mark.parametrize(
    ("method", "median", "sd"),
    [
        ("bp", 1.5803, 0.560),
        ("bp-bias", 2.169, 1.307),
        ("bp-random", 1.5084, 1.112),
        ("bglmm1", 1.3033, 1.030),
        ("bglmm2", 1.3211, 1.038),
        ("hpp", 1.4214, 1.159),
    ],
)
def test_spondylitis_log_odds_ratio_against_jags(method, median, sd):
    """The expected figures come from JAGS 4.3, with each model written from the paper's equations."""
    fit = ea.borrow(ea.example("spondylitis"), method=method, priors="weak", draws=10_000)
    got = effects_of(fit).loc["Secukinumab"]
    assert fit.converged
    assert (got.estimate, got.se) == pytest.approx((median, sd), abs=0.06 * sd)


def test_bp_random_reports_the_variance_that_its_model_implies():
    draws = ea.borrow(ea.example("spondylitis"), method="bp-random").draws()
    mean = draws.baseline + draws["contrast[Secukinumab]"]
    np.testing.assert_allclose(
        draws["risk[Secukinumab]"], ndtr(mean / np.sqrt(1 + draws.baseline_sd**2 + draws.tau**2))
    )


def test_the_published_covariance_prior_is_scipys_inverse_wishart():
    """One tiny trial, with vague means, says almost nothing of the covariance."""
    data = read("study,treatment,events,n\nS,A,1,2\nS,B,1,2")
    draws = ea.borrow(data, priors="published", reference="A", draws=20_000).draws()
    sigma = stats.invwishart(2, [[1, 0.005], [0.005, 1]]).rvs(200_000, random_state=1)
    weight = 1 / np.sqrt(np.linalg.det(sigma + 1e5 * np.eye(2)))  # the likelihood, once the means are integrated out
    for name, values in (
        ("correlation", sigma[:, 0, 1] / np.sqrt(sigma[:, 0, 0] * sigma[:, 1, 1])),
        ("sd[B]", sigma[:, 1, 1] ** 0.5),
    ):
        assert_follows(draws[name], lambda x, values=values: np.average(values < x, weights=weight))


@pytest.mark.usefixtures("no_threads")
def test_simulation_based_calibration_of_hcp():
    rng, shares = np.random.default_rng(5), []
    arms = pd.DataFrame([(i, t) for i, design in enumerate(DESIGNS) for t in design], columns=["study", "treatment"])
    arm, single = (arms.treatment == "B").to_numpy(dtype=int), arms.study.to_numpy() >= 4
    while len(shares) < 150:
        mean, (sd, single_sd, gap_sd) = rng.normal(0, 17, 2), np.abs(rng.normal(0, [[1.7], [1.7], [0.85]], (3, 2)))
        rho, gap = rng.uniform(-1, 1), rng.normal(0, gap_sd)
        paired = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], 4).ravel() * sd[arm[:8]]
        events = rng.binomial(15, expit(mean[arm] + np.r_[paired, rng.normal(gap, single_sd, (4, 2)).T.ravel()]))
        if all(0 < events[~single & (arm == t)].sum() < 60 for t in (0, 1)):  # selecting on the data keeps calibration
            draws = ea.borrow(
                ea.read(arms.assign(events=events, n=15)),
                method="hcp",
                priors="weak",
                link="logit",
                reference="A",
                draws=500,
            ).posterior
            truths = {"mean[A]": mean[0], "sd[B]": sd[1], "correlation": rho, "bias[B]": gap[1]}
            shares.append({name: (draws[name] < truth).mean() for name, truth in truths.items()})
    assert_uniform(shares)


def test_a_fixed_power_runs_from_the_rct_only_fit_to_bglmm1():
    data = ea.example("spondylitis")
    full = ea.borrow(data, method="bglmm1")
    pd.testing.assert_frame_equal(ea.borrow(data, method="hpp", alpha=1).effects(), full.effects())
    pd.testing.assert_frame_equal(ea.borrow(data, method="hpp", alpha=0).effects(), full.rct_only().effects())


def test_the_rct_only_fit_is_the_fit_of_the_trials_alone():
    frame = example_frame("spondylitis")
    alone = ea.borrow(ea.read(frame[frame.study == "Baeten 2013"]), method="bp")
    fit = ea.borrow(ea.read(frame), method="bp-bias")
    pd.testing.assert_frame_equal(fit.rct_only().effects(), alone.effects())
    ours, theirs = effects_of(fit).iloc[0], effects_of(alone).iloc[0]
    change = (ours.upper - ours.lower) / (theirs.upper - theirs.lower) - 1
    assert fit.table("beside_rct_only")["length_change"][0] == pytest.approx(change)


def test_an_arm_without_single_arm_studies_has_no_single_arm_parameters():
    names = set(ea.borrow(ea.example("spondylitis"), method="hpp").parameter_summaries)
    assert {"alpha[Placebo]", "single_arm_sd[Placebo]"} <= names
    assert not {"alpha[Secukinumab]", "single_arm_sd[Secukinumab]"} & names


def test_defaults_sample_until_converged():
    diagnostics = ea.borrow(ea.read(simulated(2, DESIGNS, n=12)), method="bglmm1").diagnostics
    assert diagnostics["converged"]
    assert diagnostics["rhat"] < 1.01
    assert diagnostics["ess"] >= 4000


def test_refusals():
    data = ea.read(simulated(designs=DESIGNS))
    assert "Set `reference`" in refused(ea.borrow, data, method="bp-random")
    assert "no meaning" in refused(ea.borrow, data, method="hcp", alpha=0.5)
    assert "no meaning" in refused(ea.borrow, data, method="hcp", effects="common")
    assert "two treatments only" in refused(ea.borrow, ea.read(simulated()), priors="published")
    assert "No study is a randomised" in refused(ea.borrow, ea.read(simulated(designs="AB")))
