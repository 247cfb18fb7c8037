"""Inconsistency, contributions, influence, meta-regression and absolute risks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import PLAIN, effects_of, refused, simulated
from scipy import stats
from scipy.special import expit, logit

import everyarm as ea
from everyarm.core.notes import Failure
from everyarm.engines.sampler.posterior import Posterior


def with_covariates(arms):
    number = arms.study.str[1:].astype(int)
    return arms.assign(age=40 + number * 7 % 23, region=np.array(["east", "west"])[number % 2])


def test_a_star_network_says_that_it_has_no_loop():
    fit = ea.nma(ea.read(simulated(designs=["AB", "AB", "AC", "ADE"])))
    assert "no loop" in " ".join(fit.notes)
    assert fit.node_split().indirect.isna().all()
    assert np.isnan(fit.inconsistency().p[2])


def test_one_loop_gives_buchers_indirect_comparison():
    arms = simulated(designs=["AB", "AC", "BC"], kind="estimate")
    fit = ea.nma(ea.read(arms), effects="common", reference="A")
    y, split = arms.estimate.to_numpy(), fit.node_split().set_index(["treatment", "versus"]).loc["B", "A"]
    assert (split.direct, split.indirect) == pytest.approx((y[1] - y[0], y[3] - y[2] - y[5] + y[4]))
    assert split.p == pytest.approx(2 * stats.norm.sf(abs(split.difference) / np.linalg.norm(arms.se)))
    assert fit.inconsistency().p[2] == pytest.approx(split.p)


def test_node_splitting_keeps_its_size_with_multi_arm_studies():
    arms, rng = simulated(designs=["ABC", "ABC", "AB", "ABCD", "CD"], kind="estimate"), np.random.default_rng(0)
    fits = (ea.nma(ea.read(arms.assign(estimate=rng.normal(0, arms.se))), effects="common") for _ in range(400))
    p = np.array([fit.table("node_split")["p"] for fit in fits])
    assert min(stats.kstest(column, "uniform").pvalue for column in p.T) > 0.001


def test_contributions_of_a_triangle_in_closed_form():
    fit = ea.nma(
        ea.read(simulated(designs=["AB", "AC", "BC"], kind="estimate").assign(se=1)), effects="common", reference="A"
    )
    for by in "comparison", "study":
        shares = fit.contributions(by).query("treatment == 'B' and versus == 'A'").share
        assert shares.tolist() == pytest.approx([2 / 3, 1 / 6, 1 / 6])


def test_small_contributions_are_added_up_in_one_row():
    arms = simulated(designs=["AB", "AC", "BC"], kind="estimate").assign(se=1)
    fit = ea.nma(ea.read(arms), effects="common", reference="A")
    for by, source in ("comparison", "direct_versus"), ("study", "study"):
        shares = fit.contributions(by, least=0.2).query("treatment == 'B' and versus == 'A'")
        assert shares.share.tolist() == pytest.approx([2 / 3, 1 / 6 + 1 / 6])
        assert shares[source].tolist()[-1] == "(all others)"


def test_contributions_add_to_one_and_do_not_depend_on_labels():
    arms = simulated(3)
    tables = [ea.nma(ea.read(one)).contributions("study") for one in (arms, arms.replace({"treatment": {"A": "Z"}}))]
    np.testing.assert_allclose(tables[0].groupby(["treatment", "versus"]).share.sum(), 1)
    np.testing.assert_allclose(*(table.groupby("study").share.sum() for table in tables))


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({"effects": "common"}, 1e-3),
        ({"interval": "hartung-knapp"}, 1e-3),
        ({"interval": "empirical"}, 3e-3),  # a refit scales its prior by its own studies
    ],
)
def test_leaving_one_out_equals_a_refit(options, tolerance):
    arms = simulated(2, kind="estimate", designs=["AB", "AB", "AC", "ABC", "BC", "AC", "AD"])
    fit = ea.nma(ea.read(arms), reference="A", **options)
    table = fit.leave_one_out()
    for study in "S0", "S3":
        refit = ea.nma(ea.read(arms[arms.study != study]), reference="A", **options).effects()
        rows = table[table.study == study]
        np.testing.assert_allclose(rows[["estimate", "se"]], refit[["estimate", "se"]], atol=1e-3)
        np.testing.assert_allclose(rows.upper, refit.upper, atol=tolerance)
    assert fit.influence().essential.tolist() == [False] * 6 + [True]


@pytest.mark.parametrize("kind", ["binary", "count", "continuous"])
def test_a_pairwise_result_is_the_analysis_of_that_comparison_alone(kind):
    arms = simulated(1, kind=kind)
    row = ea.nma(ea.read(arms), reference="A", **PLAIN).pairwise().set_index(["treatment", "versus"]).loc["B", "A"]
    alone = ea.nma(ea.read(arms[arms.treatment <= "B"]), reference="A", **PLAIN)
    assert (row.studies, row.estimate, row.I2) == pytest.approx(
        (4, alone.effects().estimate[0], alone.statistics["I2"])
    )


def test_pairwise_smds_of_one_three_arm_study_are_the_networks():
    fit = ea.nma(ea.read(simulated(designs=["ABC"], kind="continuous")), measure="SMD", reference="A")
    np.testing.assert_allclose(fit.pairwise()[["estimate", "se"]][:2], fit.effects()[["estimate", "se"]])


def test_meta_regression_is_weighted_least_squares():
    arms = with_covariates(simulated(designs=["AB"] * 9, kind="estimate"))
    a, b = (arms[arms.treatment == name].reset_index() for name in "AB")
    (slope, at_50), covariance = np.polyfit(
        a.age - 50, b.estimate - a.estimate, 1, w=1 / np.hypot(a.se, b.se), cov="unscaled"
    )
    fit = ea.nma(ea.read(arms), effects="common", covariates="age", at={"age": 50}, reference="A")
    assert effects_of(fit).estimate["B"] == pytest.approx(at_50)
    assert fit.parameter_summaries["slope[age]"][:2] == pytest.approx((slope, covariance[0, 0] ** 0.5))


@pytest.mark.parametrize("likelihood", ["normal", "conditional"])
def test_subgroups_with_separate_slopes_are_separate_networks(likelihood):
    arms, options = (
        with_covariates(simulated(designs=["AB", "AC", "BC"] * 4)),
        {"effects": "common", "reference": "A", "likelihood": likelihood},
    )
    table = ea.nma(ea.read(arms), covariates="region", slopes="separate", **options).subgroups()
    for level in "east", "west":
        alone = ea.nma(ea.read(arms[arms.region == level]), **options).effects()
        np.testing.assert_allclose(
            table[table.level == level][["estimate", "upper"]], alone[["estimate", "upper"]], rtol=1e-5
        )


def test_meta_regression_refuses_what_it_cannot_identify():
    arms = with_covariates(simulated(designs=["AB", "AB", "AC"]))
    assert "slope[age, C]" in refused(ea.nma, ea.read(arms), covariates="age", slopes="separate", reference="A")
    assert '"S1"' in refused(
        ea.nma, ea.read(arms.assign(age=arms.age.mask(arms.study == "S1"))), covariates="age", reference="A"
    )
    assert 'Did you mean "age"?' in refused(ea.nma, ea.read(arms), covariates="aeg", reference="A")


def test_absolute_risks_from_a_given_baseline():
    fit = ea.nma(ea.example("antiplatelet"))
    effect, row = effects_of(fit).loc["Aspirin"], fit.risks(0.3).set_index("treatment").loc["Aspirin"]
    risks = expit(logit(0.3) + effect[["estimate", "lower", "upper"]].to_numpy(dtype=float))
    np.testing.assert_allclose(row[["estimate", "lower", "upper"]].astype(float), risks)
    np.testing.assert_allclose(
        row[["per_1000", "per_1000_lower", "per_1000_upper"]].astype(float), 1000 * (risks - 0.3)
    )
    assert fit.risks((0.3, 0.2, 0.42)).upper[0] > row.upper
    assert "between 0 and 1" in refused(fit.risks, 30)


def test_rank_probabilities_give_the_p_scores():
    ranks = ea.nma(ea.read(simulated(6))).ranks("lower")
    pd.testing.assert_series_equal(
        ranks.filter(regex=r"^rank_") @ np.linspace(1, 0, 4), ranks.score, atol=0.01, check_names=False
    )


@pytest.mark.parametrize("analysis", [ea.nma, ea.bayes])
def test_a_subgroup_without_events_is_refused(analysis):
    arms = with_covariates(simulated(designs=["AB"] * 8, risk=0.05))
    arms.loc[(arms.treatment == "B") & (arms.region == "west"), "events"] = 0
    assert "slope is unbounded" in refused(analysis, ea.read(arms), covariates="region")


def test_bayesian_subgroups_are_the_effect_plus_the_slope():
    fit = ea.bayes(
        ea.read(with_covariates(simulated(designs=["AB"] * 8))), covariates="region", prior="effect=normal(-1, 0.1)"
    )
    west = fit.posterior["effect[B]"] + fit.posterior["slope[region=west]"]
    assert fit.subgroups().estimate.tolist() == pytest.approx(
        np.exp([np.median(fit.posterior["effect[B]"]), np.median(west)])
    )


def test_covariates_with_single_arm_studies_and_options_that_would_do_nothing():
    data = ea.read(with_covariates(simulated(designs=["BC"] * 5 + ["A", "B"])))
    assert "slope[age]" in ea.nma(data, baseline="random", covariates="age", reference="B").parameter_summaries
    assert "no randomised trial" in refused(ea.nma, data, baseline="random", reference="A")
    assert '"age"' in refused(ea.nma, data, at={"age": 50})


def test_a_comparison_is_marked_if_any_of_its_fits_did_not_converge():
    arms = simulated()
    random, common = ea.nma(arms), ea.nma(arms, effects="common")
    assert "not_converged" not in common.compare(random)
    assert common.compare(replace(random, diagnostics={"converged": False})).not_converged.all()


def test_a_split_that_did_not_converge_marks_its_table(monkeypatch):
    fit = ea.bayes(simulated(designs=["AB", "AC", "BC"]), effects="common")
    monkeypatch.setattr(Posterior, "notes", lambda posterior: (Failure("not_converged", "It did not converge."),))
    assert fit.converged and fit.node_split().not_converged.all()
