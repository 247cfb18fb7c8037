"""The kernel is exact: closed forms, grid integration and calibration."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from helpers import assert_follows, assert_uniform, grid_cdf
from scipy import integrate, signal, stats
from scipy.special import expit, log_expit, log_ndtr, ndtr

from everyarm.analyses.borrow.paper.marginal import log_risks
from everyarm.core.arrays import Design
from everyarm.engines.sampler import running, sampling
from everyarm.engines.sampler.chains import Chains
from everyarm.engines.sampler.convergence import measure_mixing
from everyarm.engines.sampler.distributions import prior
from everyarm.engines.sampler.kernel.structures import COUNTED
from everyarm.engines.sampler.likelihoods import TABLE_REACH, TABLE_STEPS, Observations, link_table, normal_rows
from everyarm.engines.sampler.model import AroundBaseline, Coefficient, Correlated, Model, Role, Unknown
from everyarm.engines.sampler.posterior import Reported, Sampling

LONG = Sampling(draws=20_000, seed=1)
EVENTS, SIZE = np.array([0.0, 0, 1, 4]), np.array([5.0, 12, 8, 20])
RISK = {"logit": expit, "probit": ndtr, "cloglog": lambda eta: -np.expm1(-np.exp(np.minimum(eta, 50)))}


def posterior(model):
    return sampling.sample(model, LONG, lambda draws: Reported(draws, tuple(draws), ()))


def normal(estimate, variance):
    return normal_rows("identity", np.array(estimate), np.array(variance))


def one_mean(observations, role):
    rows = np.arange(len(observations.offset))
    return Model(
        observations, rows, Design.indicator(0 * rows, 1), (Coefficient("mean", 2.0, -1.0),), (role,), 0 * rows
    )


def tiny_arms(link):
    seen = Observations(link, SIZE > 0, EVENTS, SIZE, EVENTS * np.nan, EVENTS * np.nan, np.log(SIZE) * (link == "log"))
    return one_mean(seen, Role(Correlated(Unknown("sd", prior("half-normal", 1)))))


def tiny_arms_on_a_grid(link):
    mean, sd, z = np.linspace(-9, 4, 261), np.linspace(0.01, 4.99, 250), np.linspace(-7, 7, 201)
    eta = mean[:, None, None] + sd[:, None] * z
    density = np.outer(stats.norm(-1, 2).pdf(mean), stats.halfnorm.pdf(sd))
    risk = np.exp(eta) if link == "log" else RISK[link](eta)
    for events, size in zip(EVENTS, SIZE):
        density *= (risk**events * (np.exp(-size * risk) if link == "log" else (1 - risk) ** (size - events))) @ np.exp(
            -(z**2) / 2
        )
    return grid_cdf(mean, density.sum(axis=1)), grid_cdf(sd, density.sum(axis=0))


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "log"])
def test_tiny_arms_with_zero_cells_against_grid_integration(link):
    draws = posterior(tiny_arms(link)).draws
    for name, cdf in zip(["mean", "sd"], tiny_arms_on_a_grid(link)):
        assert_follows(draws[name], cdf)


def test_the_grid_would_catch_a_sampler_that_ignored_the_residuals(monkeypatch):
    def trust_the_sites(tuning, chains: Chains, seen, **options):
        tuning = warm_up(tuning, chains, seen, **options)
        chains.plan.rows[COUNTED] = 0
        return tuning._replace(coefficient_steps=0 * tuning.coefficient_steps)

    warm_up = running.warm_up
    monkeypatch.setattr(running, "warm_up", trust_the_sites)
    draws = posterior(tiny_arms("logit")).draws
    with pytest.raises(AssertionError):
        assert_follows(draws["mean"], tiny_arms_on_a_grid("logit")[0])


def calibration_failures(width, shift=0.0, trials=200):
    """How often the check rejects 120 normal posteriors, `width` times as wide as they should be."""
    failures = 0
    for truths in np.random.default_rng(0).normal(size=(trials, 120)):
        try:
            assert_uniform({"effect": ndtr((truths - shift) / width)})
        except AssertionError:
            failures += 1
    return failures / trials


def test_calibration_would_catch_a_posterior_that_is_too_narrow_too_wide_or_shifted():
    assert calibration_failures(width=1) <= 0.01
    assert calibration_failures(width=0.7) >= 0.95
    assert calibration_failures(width=1.5) >= 0.95
    assert calibration_failures(width=1, shift=0.6) >= 0.95


def test_moves_for_rare_events_leave_the_posterior_alone(monkeypatch):
    monkeypatch.setattr("everyarm.engines.sampler.warmup.LOW_ACCEPTANCE", 2)
    draws = posterior(tiny_arms("probit")).draws
    for name, cdf in zip(["mean", "sd"], tiny_arms_on_a_grid("probit")):
        assert_follows(draws[name], cdf)


@pytest.mark.parametrize("structure", ["negative correlation", "baseline and slope"])
def test_normal_rows_with_known_covariance_in_closed_form(structure):
    y, v, x = np.array([0.3, -0.5, 1.2, 0.1, 0.9, 2.0]), np.linspace(0.1, 0.6, 6), np.tile(np.eye(3), (2, 1))
    if structure == "negative correlation":
        sds = np.array([0.5, 1.0, 1.5])
        variations, between = [Correlated(sd, -0.4) for sd in sds], np.outer(sds, sds) * (1.4 * np.eye(3) - 0.4)
    else:
        variations = [AroundBaseline(0.8, 0.6, 1.0, -0.25, 2.0, is_reference=arm == 0) for arm in range(3)]
        gain = np.array([1, 0.5, 0.5])
        between = 0.64 * np.outer(gain, gain) + 0.36 * np.array([[0, 0, 0], [0, 1, 0.5], [0, 0.5, 1]])
    arm, coefficients = np.tile(np.arange(3), 2), tuple(Coefficient(name, 2.0) for name in "abc")
    model = Model(
        normal(y, v),
        np.repeat([0, 1], 3),
        Design.indicator(arm, 3),
        coefficients,
        tuple(map(Role, variations)),
        arm,
    )
    weight = np.linalg.inv(np.kron(np.eye(2), between) + np.diag(v))
    covariance = np.linalg.inv(x.T @ weight @ x + np.eye(3) / 4)
    mean, fitted = covariance @ x.T @ weight @ y, posterior(model)
    for at, name in enumerate("abc"):
        assert_follows(fitted.draws[name], stats.norm(mean[at], covariance[at, at] ** 0.5).cdf)
    prior_of_eta = np.kron(np.eye(2), between) + 4 * x @ x.T
    hat = prior_of_eta @ np.linalg.inv(prior_of_eta + np.diag(v))
    np.testing.assert_allclose(fitted.deviance.leverage, np.diag(hat), atol=0.06)


@pytest.mark.parametrize(
    ("stated", "power", "distribution"),
    [
        (prior("half-normal", 0.5), 1, stats.halfnorm(scale=0.5)),
        (prior("half-cauchy", 0.5), 1, stats.halfcauchy(scale=0.5)),
        (prior("exponential", 2), 1, stats.expon(scale=0.5)),
        (prior("uniform", 0.1, 5), 1, stats.uniform(0.1, 4.9)),
        (prior("log-normal", -2.56, 1.74), 2, stats.lognorm(1.74, scale=np.exp(-2.56))),
        (prior("inverse-gamma", 2, 3), 2, stats.invgamma(2, scale=3)),
        (prior("gamma", 2, 3), -2, stats.gamma(2, scale=1 / 3)),
    ],
)
def test_an_sd_that_no_data_inform_keeps_its_prior(stated, power, distribution):
    model = one_mean(normal([0.0], [1e12]), Role(Correlated(Unknown("sd", stated, power=power))))
    assert_follows(posterior(model).draws["sd"] ** power, distribution.cdf)


def test_an_unknown_power_against_grid_integration():
    seen = Observations("logit", SIZE > 0, EVENTS, SIZE, EVENTS * np.nan, EVENTS * np.nan, 0 * SIZE)
    draws = posterior(one_mean(seen, Role(Correlated(0.0), Unknown("power", prior("beta", 3, 1))))).draws
    mean, power = np.linspace(-9, 5, 701), np.linspace(0.0005, 0.9995, 1000)
    loglik = EVENTS.sum() * log_expit(mean) + (SIZE - EVENTS).sum() * log_expit(-mean)
    density = np.exp(np.outer(loglik, power)) * stats.norm(-1, 2).pdf(mean)[:, None] * power**2
    assert_follows(draws["mean"], grid_cdf(mean, density.sum(axis=1)))
    assert_follows(draws["power"], grid_cdf(power, density.sum(axis=0)))


@pytest.mark.parametrize(("link", "exact"), [("probit", log_ndtr), ("logit", log_expit)])
def test_the_interpolated_table_is_within_1e_10_of_scipy(link, exact):
    eta = np.random.default_rng(0).uniform(-39, 39, 50_000)
    piece, t = np.divmod((eta + TABLE_REACH) * TABLE_STEPS, 1)
    values = (link_table(link).swapaxes(0, 1)[piece.astype(int)] * t[:, None, None] ** np.arange(4)).sum(axis=2)
    np.testing.assert_allclose(values, np.c_[exact(eta), exact(-eta)], atol=1e-10, rtol=0)


@pytest.mark.parametrize(("mean", "sd"), [(0.3, 0.1), (-2, 1), (-9, 0.5), (4, 30), (-18, 1), (-60, 2)])
def test_marginal_logit_risk_against_scipy_quadrature(mean, sd):
    risk = integrate.quad(lambda z: expit(mean + sd * z) * stats.norm.pdf(z), -12, 12, epsabs=0, limit=500)[0]
    assert log_risks("logit", np.array(mean), np.array(sd**2))[0] == pytest.approx(np.log(risk), abs=1e-5)


@pytest.mark.parametrize(("correlation", "length"), [(0, 1000), (0.7, 2501), (0.95, 4000)])
def test_rhat_and_ess_agree_with_arviz(correlation, length):
    rng = np.random.default_rng(length)
    draws = np.exp(signal.lfilter([1], [1, -correlation], rng.normal(size=(4, length))) / 3)
    draws[:, 1::5] = draws[:, :-1:5]  # rejections repeat a draw
    draws[0] *= 1.03
    ours = measure_mixing(draws)
    assert ours.rhat == pytest.approx(array_stats.rhat(draws), abs=1e-4)
    assert ours.bulk == pytest.approx(array_stats.ess(draws, method="bulk"), rel=0.01)
    assert ours.tail == pytest.approx(array_stats.ess(draws, method="tail", prob=(0.05, 0.95)), rel=0.01)
