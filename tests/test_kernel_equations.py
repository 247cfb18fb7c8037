"""The equations in the kernel's docstrings, written out with dense matrices, against its routines run as Python."""

from types import SimpleNamespace

import numpy as np
import pytest
from helpers import read
from numba import njit
from numba.extending import is_jitted
from scipy import stats
from scipy.linalg import block_diag
from scipy.special import expit, log_expit

from everyarm.core.arrays import Design
from everyarm.engines.sampler.distributions import prior
from everyarm.engines.sampler.kernel import collapse, hyperparameters, lanes, mixing, ordered, residuals, whitening
from everyarm.engines.sampler.kernel import structures as at
from everyarm.engines.sampler.likelihoods import Observations, normal_rows, observe_arms
from everyarm.engines.sampler.model import AroundBaseline, Coefficient, Correlated, Model, Role, Saturation
from everyarm.engines.sampler.planning import lay_out, new_workspace

S, TAU, G, RHO = 0.7, 0.4, 1.1 + 0.3 * 0.5, -0.3
ROLES = (
    Role(AroundBaseline(S, TAU, 1.1, 0.3, 0.5, is_reference=True)),
    Role(AroundBaseline(S, TAU, 1.1, 0.3, 0.5), power=0.8),
    Role(Correlated(S, RHO), power=0.6),
)
ROWS = 3 * at.LANES
SIGMA = np.array([2.0, 0.5, 1.3])
L2 = G**2 * S**2 + TAU**2 / 2
AROUND = np.array([[S**2, G * S**2, G * S**2], [G * S**2, L2 + TAU**2 / 2, L2], [G * S**2, L2, L2 + TAU**2 / 2]])
STUDIES = [([0, 1, 1], AROUND)] * 2 + [([2, 2], S**2 * np.array([[1, RHO], [RHO, 1]])), ([2], np.array([[S**2]]))]


@pytest.fixture(autouse=True)
def uncompiled(monkeypatch):
    for module in collapse, hyperparameters, mixing, ordered, residuals, whitening:
        for name, value in vars(module).items():
            if is_jitted(value):
                monkeypatch.setattr(module, name, value.py_func)


@pytest.fixture
def small(uncompiled):
    """Four studies in one bundle, collapsed under arbitrary sites. `rows` are the kernel's, of the model's."""
    rng = np.random.default_rng(1)
    role = np.concatenate([roles for roles, _ in STUDIES])
    study = np.repeat(np.arange(len(STUDIES)), [len(roles) for roles, _ in STUDIES])
    x = rng.normal(size=(6, 3))[[0, 1, 2, 0, 1, 2, 3, 4, 5]]
    events, size, offset, nothing = np.arange(9.0), np.full(9, 12.0), rng.normal(size=9), np.full(9, np.nan)
    observations = Observations("logit", np.isfinite(events), events, size, nothing, nothing, offset)
    coefficients = tuple(Coefficient(f"b{k}", sd) for k, sd in enumerate(SIGMA))
    layout = lay_out(Model(observations, study, Design.of_columns(list(x.T)), coefficients, ROLES, role))
    plan, rows = layout.plan, layout.row_at
    sites = np.stack([rng.uniform(0.5, 3, ROWS), *rng.normal(size=(2, ROWS))])
    work = new_workspace(plan)
    work.values[0] = plan.values
    ordered.set_sites(plan, sites, work, 0, at.NOW)
    collapse.collapse(plan, sites, work, 0)
    power = np.array([one.power for one in ROLES])[role]
    w, h, k = power * sites[:, rows]
    return SimpleNamespace(
        plan=plan, sites=sites, work=work, rng=rng, x=x, study=study, seen=observations, rows=rows,
        power=power, w=w, h=h, k=k, covariance=block_diag(*(matrix for _, matrix in STUDIES)),
    )  # fmt: skip


def test_the_marginal(small):
    of_eta = small.covariance + small.x * SIGMA**2 @ small.x.T
    explained = small.h @ np.linalg.solve(np.linalg.inv(of_eta) + np.diag(small.w), small.h)
    log_det = np.linalg.slogdet(np.eye(9) + of_eta * small.w).logabsdet
    assert small.work.log_marginal[0] == pytest.approx(small.k.sum() + (explained - log_det) / 2)


def test_a_studys_terms(small):
    for study in 0, 1:
        w, h = (part[small.study == study] for part in (small.w, small.h))
        loading, v, c, _ = small.work.roles[[0, 1, 1]].T
        assert np.diag(v) + c * np.outer(loading, loading) == pytest.approx(AROUND)
        r = 1 / (1 + w * v)
        a, b, u = w * r @ loading**2, h * r @ loading, w * r * loading
        precision = np.diag(w * r) - np.outer(u, u) / (1 + a)
        expected = np.r_[precision[np.tril_indices(3)], h * r - b * u / (1 + a)]
        assert small.work.terms[small.rows[3 * study] :: at.LANES] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_the_marginal_of_a_sparse_network_with_a_curve(seed):
    """Studies of many sizes share bundles, and elimination is reordered and fills cells in."""
    rng = np.random.default_rng(seed)
    study = np.repeat(np.arange(11), rng.choice([1, 2, 2, 3], 11))
    count, sigma = len(study), rng.uniform(0.5, 2, 14)
    x = np.eye(16)[rng.integers(16, size=count)] * rng.normal(size=(count, 1))
    curves = Saturation(3, 2.0, 1.0), Saturation(3, 1.0, 3.0)
    seen = normal_rows("identity", rng.normal(size=count), rng.uniform(0.3, 1, count))
    coefficients = tuple(Coefficient(f"b{k}", sd) for k, sd in enumerate(sigma))
    roles = (Role(Correlated(S, 0.4)),)
    layout = lay_out(Model(seen, study, Design.of_columns(list(x.T)), coefficients, roles, 0 * study, curves=curves))
    work, padded = new_workspace(layout.plan), layout.seen
    work.values[0] = layout.plan.values
    sites = np.array([1 + 0 * padded.estimate, padded.estimate, -(padded.estimate**2) / 2]) / padded.variance
    collapse.collapse(layout.plan, sites, work, 0)

    x[:, 2 + 3] += x[:, :2] @ [2 / 3, 1 / 4]
    between = S**2 * (0.4 * (study[:, None] == study) + 0.6 * np.eye(count))
    covariance = x[:, 2:] * sigma**2 @ x[:, 2:].T + between + np.diag(seen.variance)
    constant = np.log(2 * np.pi * seen.variance).sum() / 2
    assert work.log_marginal[0] - constant == pytest.approx(
        stats.multivariate_normal.logpdf(seen.estimate, cov=covariance)
    )


def test_compiled_lanes_do_as_numpy_does():
    def mixture(x, table, out):
        a, b = x[lanes.lanes_at(0)], x[lanes.lanes_at(1)]
        first, second, third, fourth = lanes.look_up(table, lanes.floor(3 * a))
        value = lanes.where(a > b, first / second, lanes.root(third)) - 2 * lanes.exp(fourth) + lanes.filled(0.5)
        value *= lanes.where(a < 0.5, 1.0, lanes.log(b))
        out[lanes.lanes_at(1)] = 1 / value
        return lanes.total(value), lanes.product(value)

    rng = np.random.default_rng(3)
    x, table, (plain, compiled) = rng.random(8), rng.random((3, 4)), np.zeros((2, 8))
    assert njit(mixture)(x, table, compiled) == pytest.approx(mixture(x, table, plain))
    assert compiled == pytest.approx(plain)


def test_the_map_to_the_coefficients(small):
    weight = np.linalg.inv(small.covariance + np.diag(1 / small.w))
    precision = small.x.T @ weight @ small.x + np.diag(SIGMA**-2)
    mean = np.linalg.solve(precision, small.x.T @ weight @ (small.h / small.w))
    zeta, beta, back = small.rng.normal(size=(3, 3))
    whitening.map_coefficients(small.work.factor[0], zeta, beta, False)
    assert np.linalg.cholesky(precision).T @ (beta - mean) == pytest.approx(zeta)
    whitening.map_coefficients(small.work.factor[0], back, beta, True)
    assert back == pytest.approx(zeta)


def test_the_map_to_the_predictors(small):
    beta = small.rng.normal(size=3)
    variance = np.linalg.inv(np.linalg.inv(small.covariance) + np.diag(small.w))
    mean = small.x @ beta + variance @ (small.h - small.w * (small.x @ beta))
    z, eta, back = small.rng.normal(size=(3, ROWS))
    whitening.condition(small.plan, small.sites, small.work, 0, beta)
    whitening.map_predictors(small.plan, small.work, z, eta, False)
    assert eta[small.rows] == pytest.approx(mean + np.linalg.cholesky(variance) @ z[small.rows])
    whitening.map_predictors(small.plan, small.work, back, eta, True)
    assert back[small.rows] == pytest.approx(z[small.rows])


def test_the_residuals_and_the_tally(small):
    padded, by_study, tally = small.rng.normal(size=ROWS), np.zeros(4), np.zeros((8, ROWS))
    eta = padded[small.rows]
    events, size, whole = small.seen.events, small.seen.size, eta + small.seen.offset
    loglik = events * log_expit(whole) + (size - events) * log_expit(-whole)
    residual = small.power * loglik - (small.k + small.h * eta - small.w * eta**2 / 2)
    assert residuals.sum_residuals(small.plan, small.work, at.NOW, padded, by_study) == pytest.approx(residual.sum())
    assert by_study == pytest.approx(np.bincount(small.rows % at.LANES, residual))
    risk = expit(whole)
    slope, curvature = events - size * risk, -size * risk * (1 - risk)
    small.work.eta[at.NOW] = padded
    residuals.add_to_tally(small.plan, small.work, tally)
    expected = np.array([np.ones(9), eta, eta**2, loglik, slope, eta * slope, curvature, risk])
    assert tally[:, small.rows] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("link", "latent"), [("logit", stats.logistic), ("probit", stats.norm)])
@pytest.mark.parametrize("eta", [-9.0, 0.3, 12.0])
def test_an_ordered_row_with_a_blank_against_scipy(link, latent, eta):
    seen = observe_arms(read("study,treatment,n,ACR20,ACR50,ACR70,ACR90\nS,A,20,12,,5,2\nS,B,20,9,6,3,1"), link)
    model = Model(
        seen, np.zeros(2, int), Design.of_columns([np.ones(2)]), (Coefficient("b", 1),), ROLES, np.zeros(2, int)
    )
    cuts = np.array([-ordered.NO_CUT, 0, 0.5, 1.2, 2.0, ordered.NO_CUT])
    tail, sign = (latent.sf, -1) if eta > 1 else (latent.cdf, 1)
    chances = sign * -np.diff(tail(eta - cuts[[0, 1, 3, 4, 5]]))
    found = ordered.ordered_loglik(lay_out(model).plan, cuts[:, None], lanes.lanes_at(0), lanes.filled(eta))[0]
    assert found == pytest.approx(np.array([8, 7, 3, 2]) @ np.log(chances), rel=1e-7)


@pytest.mark.parametrize("share", [0.01, 0.3, 0.9, 0.98])
def test_the_sparsity_is_the_slope_of_the_quantile(share):
    knots = np.r_[0.4, np.sort(np.random.default_rng(1).normal(size=at.BINS - 1)), 0.9]
    (below, _), (here, slope), (above, _) = (hyperparameters._quantile(knots, share + by) for by in (-1e-7, 0, 1e-7))
    assert slope == pytest.approx((above - below) / (2e-7 * at.BINS))
    assert hyperparameters._sparsity(knots, here) == pytest.approx(slope)


def test_the_prior_ratio_includes_the_jacobian():
    for stated, log_density in [
        (prior("half-t", 3, 0.5), lambda x: stats.t.logpdf(np.exp(x), 3, scale=0.5) + x),
        (prior("inverse-gamma", 2, 3), lambda x: stats.invgamma.logpdf(np.exp(x), 2, scale=3) + x),
        (prior("beta", 2, 5), lambda x: stats.beta.logpdf(expit(x), 2, 5) + log_expit(x) + log_expit(-x)),
        (prior("normal", 1, 2), stats.norm(1, 2).logpdf),
    ]:
        new, old = (hyperparameters.log_prior(np.array(stated.log_density), x) for x in (0.3, -1.2))
        assert new - old == pytest.approx(log_density(0.3) - log_density(-1.2))


def test_the_effective_size():
    noise = np.random.default_rng(1).normal(size=(4, 104))
    halves = sum(noise[:, lag : lag + 100] for lag in range(5))
    expected = halves.var(axis=1, ddof=1).mean(), halves.mean(axis=1).var(ddof=1)
    within, between = mixing._centre(halves)
    assert (within, between) == pytest.approx(expected)
    gamma = np.array([(halves[:, : 100 - lag] * halves[:, lag:]).sum() / 400 for lag in range(100)])
    rho = np.r_[1, 1 - (within - gamma[1:]) / (within * 99 / 100 + between)]
    pairs = rho[::2] + rho[1::2]
    last = np.flatnonzero(pairs <= 0)[0]
    time = -1 + 2 * np.minimum.accumulate(pairs[:last]).sum() + max(rho[2 * last], 0)
    assert mixing._effective_size(halves, within, between) == pytest.approx(400 / time)
