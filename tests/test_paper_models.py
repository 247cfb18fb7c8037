"""The other models of Chootrakool and Shi (2008), and the comparison of fits."""

import numpy as np
import pytest
from helpers import PLAIN, effects_of, read, refused, simulated
from scipy import optimize, stats

import everyarm as ea

PAPER = {"estimator": "ml", "correction": "always", **PLAIN}
A, B = "Aspirin + dipyridamole", "Aspirin"


def antiplatelet(**options):
    return ea.nma(ea.example("antiplatelet"), **PAPER | options)


@pytest.mark.parametrize(
    ("heterogeneity", "means", "taus"),
    [
        ("unstructured", (-0.599244, -0.663766), (0.333440, 0.318274)),
        ("per-comparison", (-0.590714, -0.653320), (0.335648, 0.212374)),
    ],
)
def test_models_2_and_3_against_table_1(heterogeneity, means, taus):
    fit = antiplatelet(heterogeneity=heterogeneity)
    assert effects_of(fit).estimate[[A, B]].tolist() == pytest.approx(means, abs=0.01)
    assert [fit.parameter_summaries[f"tau[{name} vs Control]"].estimate for name in (A, B)] == pytest.approx(
        taus, abs=0.02
    )
    assert "boundary" in " ".join(fit.notes)


@pytest.mark.parametrize("effects", ["random", "common"])
def test_random_trial_effects_against_direct_maximisation(effects):
    arms = simulated(4, ["AB", "AB", "AC", "BC", "ABC", "AC", "A", "B", "C", "AB"], kind="estimate", tau=0.6)

    def deviance(x):
        total = 0
        for _, study in arms.groupby("study"):
            active = (study.treatment != "A").to_numpy(dtype=float)
            contrasts = x[4] ** 2 / 2 * (np.diag(active) + np.outer(active, active)) * (effects == "random")
            mean = x[0] + study.treatment.map({"A": 0, "B": x[1], "C": x[2]})
            total -= stats.multivariate_normal(mean, x[3] ** 2 + contrasts + np.diag(study.se**2)).logpdf(
                study.estimate
            )
        return total

    best = optimize.minimize(deviance, [10, 0, 0, 0.5, 0.5])
    fit = ea.nma(ea.read(arms), baseline="random", effects=effects, estimator="ml", reference="A")
    np.testing.assert_allclose(effects_of(fit).estimate, best.x[1:3], atol=1e-4)
    assert fit.statistics["loglik"] == pytest.approx(-best.fun)
    assert fit.parameter_summaries["baseline_sd"].estimate == pytest.approx(abs(best.x[3]), abs=1e-4)


@pytest.mark.parametrize(
    "options", [{"heterogeneity": "unstructured"}, {"heterogeneity": "per-comparison"}, {"baseline": "fixed"}]
)
def test_with_two_treatments_and_reml_these_models_are_model_1(options):
    data = ea.read(simulated(1, ["AB"] * 8, tau=0.6))
    fit, model_1 = ea.nma(data, reference="A", **options), ea.nma(data, reference="A", interval="hartung-knapp")
    np.testing.assert_allclose(
        effects_of(fit)[["estimate", "se", "upper"]], effects_of(model_1)[["estimate", "se", "upper"]], atol=1e-5
    )
    assert fit.statistics["loglik"] == pytest.approx(model_1.statistics["loglik"])


def test_free_trial_effects_drive_tau_to_zero_under_ml():
    fit = antiplatelet(baseline="fixed")
    assert fit.parameter_summaries["tau"].estimate == 0
    np.testing.assert_allclose(effects_of(fit).estimate, effects_of(antiplatelet(effects="common")).estimate)


@pytest.mark.parametrize("heterogeneity", ["unstructured", "per-comparison"])
def test_a_variance_that_no_study_informs_is_not_estimable(heterogeneity):
    fit = ea.nma(ea.read(simulated(0, ["AB"] * 5 + ["AC"])), heterogeneity=heterogeneity, reference="A")
    estimates = {name: one["estimate"] for name, one in fit.to_dict()["parameters"].items()}
    assert {name for name, value in estimates.items() if value is None} == {"tau[C vs A]", "tau[B vs C]"}


def test_a_model_that_depends_on_the_reference_asks_for_one():
    assert "Set `reference`" in refused(ea.nma, ea.read(simulated()), heterogeneity="per-comparison")


def test_a_variance_at_zero_is_tested_against_a_mixture():
    common, random = antiplatelet(effects="common"), antiplatelet()
    statistic = 2 * (random.statistics["loglik"] - common.statistics["loglik"])
    row = random.compare(common).iloc[1]
    assert (row.statistic, row.p) == pytest.approx((statistic, stats.chi2.sf(statistic, 1) / 2))
    assert row.aic == pytest.approx(6 - 2 * random.statistics["loglik"])


def test_fits_with_different_fixed_effects_are_compared_by_ml():
    data = ea.read(simulated(2).assign(age=lambda arms: arms.study.str[1:].astype(int)))
    plain, sloped = (ea.nma(data, reference="A", covariates=names) for names in ([], ["age"]))
    assert plain.compare(sloped).loglik[0] == ea.nma(data, estimator="ml").statistics["loglik"]


def test_fits_of_different_data_or_likelihoods_are_not_compared():
    assert "different likelihoods" in refused(antiplatelet().compare, antiplatelet(likelihood="conditional"))
    assert "contrasts" in refused(antiplatelet().compare, antiplatelet(baseline="random"))
    assert "different studies" in refused(antiplatelet().compare, ea.nma(ea.read(simulated()), **PAPER))


def test_an_sd_held_at_zero_by_a_falling_likelihood_has_converged():
    """Simulated. Three arms tie two SDs together, so the slope in one need not vanish at zero."""
    arms = """S0,T1,6009,89926 S0,T0,1727,50476 S0,T3,4857,63326 S1,T3,845,62196 S1,T1,584,45436 S2,T0,1035,57722
        S2,T2,499,55062 S3,T2,398,40926 S3,T0,1221,63326 S4,T3,1782,42323 S4,T1,1988,53429 S4,T2,577,60251
        S5,T1,4393,47746 S5,T2,1566,65905 S6,T0,1245,49500 S6,T3,5424,98299 S7,T2,304,96549 S7,T0,409,65608"""
    data = read("\n".join(["study,treatment,events,n", *arms.split()]))
    assert ea.nma(data, heterogeneity="per-comparison", reference="T0").converged
