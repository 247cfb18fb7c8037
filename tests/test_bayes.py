"""Bayesian network meta-analysis."""

import numpy as np
import pandas as pd
import pytest
from helpers import DESIGNS, as_contrasts, assert_follows, assert_uniform, command_here, effects_of, refused, simulated
from scipy import stats
from scipy.special import expit, logit, ndtr

import everyarm as ea
from everyarm.analyses.bayes.prior_sensitivity import prior_sensitivity
from everyarm.engines.sampler.posterior import Drawn

RISK = {"logit": expit, "probit": ndtr, "cloglog": lambda eta: -np.expm1(-np.exp(eta))}


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "log", "identity", "contrast"])
@pytest.mark.usefixtures("no_threads")
def test_simulation_based_calibration(link):
    """Baselines have a flat prior, which a wide range of them stands in for."""
    rng, arms, shares = (
        np.random.default_rng(3),
        simulated(designs=["AB", "AC", "ABC", "BC"] * 3)[["study", "treatment"]],
        [],
    )
    study, treatment = pd.factorize(arms.study)[0], pd.factorize(arms.treatment)[0]
    options = {"prior": {"tau": "half-normal(0.4)", "effect": "normal(0, 0.5)"}, "reference": "A", "draws": 600}
    for _ in range(120):
        effect, tau = np.r_[0, rng.normal(0, 0.5, 2)], abs(rng.normal(0, 0.4))
        eta = rng.uniform(-1.2, 0.2, 12)[study] + effect[treatment] + rng.normal(0, tau / 2**0.5, len(arms))
        if link in RISK:
            fit = ea.bayes(ea.read(arms.assign(events=rng.binomial(60, RISK[link](eta)), n=60)), link=link, **options)
        elif link == "log":
            fit = ea.bayes(ea.read(arms.assign(events=rng.poisson(25 * np.exp(eta)), exposure=25)), **options)
        else:
            rows = arms.assign(estimate=rng.normal(eta, 0.3), se=0.3)
            fit = ea.bayes(ea.read(as_contrasts(rows) if link == "contrast" else rows), measure="MD", **options)
        shares.append(
            {name: (fit.posterior[name] < truth).mean() for name, truth in (("effect[C]", effect[2]), ("tau", tau))}
        )
    assert_uniform(shares)


@pytest.mark.parametrize("form", ["arms", "contrasts"])
def test_a_normal_common_effect_is_the_least_squares_fit(form):
    arms = simulated(kind="estimate", tau=0)
    data = ea.read(arms if form == "arms" else as_contrasts(arms))
    fit, classical = (run(data, measure="MD", effects="common", reference="A") for run in (ea.bayes, ea.nma))
    for name, row in effects_of(classical).iterrows():
        assert_follows(fit.posterior[f"effect[{name}]"], stats.norm(row.estimate, row.se).cdf)
    parameters = 3 + len(DESIGNS) * (form == "arms")
    assert fit.statistics["pD"] == pytest.approx(parameters, abs=0.7)
    assert fit.statistics["residual_deviance"] == pytest.approx(classical.statistics["Q"] + parameters, abs=0.7)
    assert fit.deviance().residual_deviance.sum() == pytest.approx(fit.statistics["residual_deviance"])


def test_checks_of_a_normal_triangle_match_the_frequentist_ones():
    data = ea.read(simulated(designs=["AB", "AC", "BC"] * 2 + ["CD"], kind="estimate"))
    fit, classical = (run(data, effects="common", reference="A") for run in (ea.bayes, ea.nma))
    split, want = fit.node_split(), classical.node_split().dropna()
    np.testing.assert_allclose(
        split[["direct", "indirect", "difference_se"]], want[["direct", "indirect", "difference_se"]], atol=0.03
    )
    assert -np.diff(fit.inconsistency().dic)[0] == pytest.approx(classical.inconsistency().Q[2] - 2, abs=1.5)
    assert fit.unrelated_means().estimate[0] == pytest.approx(want.direct[0], abs=0.03)
    np.testing.assert_allclose(fit.ranks("lower").score, classical.ranks("lower").score, atol=0.02)


def test_units_and_origin_change_nothing():
    arms = simulated(kind="continuous")
    moved = ea.bayes(ea.read(arms.assign(mean=1e6 + 1000 * arms["mean"], sd=1000 * arms.sd)))
    fit = ea.bayes(ea.read(arms))
    np.testing.assert_allclose(effects_of(moved).upper / 1000, effects_of(fit).upper, atol=0.03)
    np.testing.assert_allclose((moved.risks().estimate - 1e6) / 1000, fit.risks().estimate, atol=0.03)


def test_regression_on_baseline_risk_finds_no_slope_where_there_is_none():
    """Small arms make the observed control risk a poor guide: regressing on it gives a slope near -0.5."""
    fit = ea.bayes(
        ea.read(simulated(0, ["AB"] * 300, n=30, risk=0.5, tau=0.1)), covariates="baseline_risk", reference="A"
    )
    slope = fit.parameter_summaries["slope[baseline_risk]"]
    assert -0.45 < slope.lower < 0 < slope.upper


def test_effects_can_be_reported_at_another_baseline_risk():
    data = ea.read(simulated(0, ["AB"] * 12))
    mean, low = (
        ea.bayes(data, covariates="baseline_risk", reference="A", at=at, draws=3000)
        for at in (None, {"baseline_risk": 0.1})
    )
    draws = mean.posterior
    want = draws["effect[B]"] + draws["slope[baseline_risk]"] * (logit(0.1) - draws["baseline"])
    np.testing.assert_allclose(low.posterior["effect[B]"], want)
    assert low.risks().estimate[0] == pytest.approx(0.1)


def test_a_treatment_with_no_events_converges_and_is_not_ranked():
    arms = simulated(5, ["AB", "AB", "ABD", "AC", "BC", "AD"], risk=0.05)
    arms.loc[arms.treatment == "D", "events"] = 0
    fit = ea.bayes(ea.read(arms), reference="A")
    assert fit.converged
    assert effects_of(fit).not_estimable["D"]
    assert "D" not in fit.ranks("lower").treatment.tolist()
    assert fit.economic_draws()["log_OR[D] not_estimable"].isna().all()


def test_few_studies_bring_a_note_on_the_prior():
    assert "so the prior matters" in " ".join(ea.bayes(ea.read(simulated(designs=["AB"] * 3))).notes)
    assert "prior matters" not in " ".join(ea.bayes(ea.example("antiplatelet")).notes)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ("half-normal(1)", "names no parameter"),
        ("tua=half-normal(1)", 'Did you mean "tau"?'),
        ("tau=halfnormal(1)", 'Did you mean "half-normal"?'),
        ("tau=normal(0, 1)", "does not suit"),
        ("tau=uniform(2, 1)", "out of range"),
        ("tau=log-normal(1)", "log-normal(mean, sd)"),
        (["tau=half-normal(1)", "tau2=half-normal(1)"], "two priors"),
    ],
)
def test_a_faulty_prior_is_refused(prior, message):
    assert message in refused(ea.bayes, ea.example("antiplatelet"), prior=prior)


def test_economic_draws_are_joint_and_well_mixed():
    fit = ea.bayes(ea.example("antiplatelet"))
    draws, new = (
        fit.economic_draws(6000, predictive, baseline_risk=(0.3, 0.25, 0.3553)) for predictive in (False, True)
    )
    np.testing.assert_allclose(logit(draws["risk[Aspirin]"]) - logit(draws["risk[Control]"]), draws["log_OR[Aspirin]"])
    assert_follows(logit(draws["risk[Control]"]), stats.norm(logit(0.3), 0.1283).cdf)
    assert draws["log_OR[Aspirin]"].nunique() > 5900
    assert new["log_OR[Aspirin]"].var() == pytest.approx(
        draws["log_OR[Aspirin]"].var() + (draws.tau**2).mean(), rel=0.1
    )


def test_a_risk_ratio_comes_from_the_risks():
    draws = ea.bayes(ea.example("antiplatelet"), measure="RR").draws()
    np.testing.assert_allclose(np.exp(draws["effect[Aspirin]"]), draws["risk[Aspirin]"] / draws["risk[Control]"])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_the_command_saves_draws(suffix, tmp_path):
    path = tmp_path / f"draws.{suffix}"
    assert (
        command_here("bayes", "example:antiplatelet", "--save-draws", path, "--runs", 50, "--show", "all").returncode
        == 0
    )
    saved = pd.read_csv(path) if suffix == "csv" else pd.read_excel(path, engine="calamine")
    pd.testing.assert_frame_equal(saved, ea.bayes(ea.example("antiplatelet")).economic_draws(50))


def test_reaching_the_cap_is_reported_and_yields_no_draws(monkeypatch):
    monkeypatch.setattr("everyarm.engines.sampler.running.MOST_ITERATIONS", 800)
    fit = ea.bayes(ea.example("antiplatelet"))
    assert repr(fit).startswith("WARNING")
    assert "did not converge" in refused(fit.economic_draws)


def test_arviz_gets_the_chains():
    fit = ea.bayes(ea.example("antiplatelet"))
    np.testing.assert_array_equal(fit.to_arviz().posterior["tau"], fit.posterior["tau"])


@pytest.mark.parametrize("converged", [True, False])
def test_the_effect_of_another_prior_on_tau_is_marked_if_its_refit_did_not_converge(converged):
    fit = ea.bayes(ea.read(simulated(designs=["AB"] * 3)))
    refit = Drawn(fit.posterior, {}, ("tau",), converged)
    [note] = prior_sensitivity(fit.plan.network, refit, lambda priors: refit, 0.95)
    assert ("did not converge" in note) != converged
