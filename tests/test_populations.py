"""An effect meets the baseline of its own population. Data are simulated, and expected values are their own totals."""

import numpy as np
import pandas as pd
import pytest
from helpers import league_of, refused, simulated, trials
from scipy.special import expit, logit

import everyarm as ea

MILD = [("B", 30, 2000, 27, 2000), ("B", 32, 2000, 30, 2000), ("B", 31, 2000, 29, 2000)]
SEVERE = [("B", 1000, 2000, 700, 2000), ("B", 1010, 2000, 690, 2000)]
BOTH = [ea.nma, ea.bayes]


def by_severity(mild="mild", severe="severe"):
    return ea.read(trials(*MILD, *SEVERE, severity=[mild] * 3 + [severe] * 2))


@pytest.mark.parametrize("levels", [("mild", "severe"), (1, 0), ("mild", 0)], ids=str)
@pytest.mark.parametrize("analysis", BOTH)
def test_a_subgroups_risks_are_its_own(analysis, levels):
    fit = analysis(by_severity(*levels), covariates="severity", at={"severity": levels[1]}, effects="common")
    assert fit.risks().estimate.tolist() == pytest.approx([1390 / 4000, 2010 / 4000], abs=0.01)
    assert f"with severity = {levels[1]}" in fit.risks().attrs["notes"][0]


def test_each_subgroups_risk_difference_is_at_its_own_baseline():
    table = ea.bayes(by_severity(), measure="RD", covariates="severity", effects="common", priors="weak").subgroups()
    assert table.estimate.tolist() == pytest.approx([(86 - 93) / 6000, (1390 - 2010) / 4000], abs=0.005)


def test_draws_are_the_subgroups_and_say_so():
    draws = ea.bayes(by_severity(), covariates="severity", at={"severity": "severe"}, effects="common").economic_draws()
    assert draws["risk[Placebo]"].median() == pytest.approx(2010 / 4000, abs=0.01)
    assert set(draws["at[severity]"]) == {"severe"}


@pytest.mark.parametrize("analysis", BOTH)
def test_the_baseline_follows_a_numeric_covariate(analysis):
    ages = np.arange(40, 80, 5)
    rows = [
        ("B", *np.ravel([(round(3000 * expit((age - 80) / 12 + shift)), 3000) for shift in (0, -0.5)])) for age in ages
    ]
    fit = analysis(ea.read(trials(*rows, age=ages)), covariates="age", at={"age": 72})
    assert fit.risks().estimate.tolist() == pytest.approx(expit([-8 / 12 - 0.5, -8 / 12]), abs=0.005)


@pytest.mark.parametrize("analysis", BOTH)
def test_a_subgroup_that_gives_only_contrasts_borrows_no_other_subgroups_baseline(analysis):
    ratios = pd.DataFrame({"study": ["X", "Y"], "treatment1": "B", "treatment2": "Placebo", "log_OR": -0.6, "se": 0.1})
    data = ea.read(trials(*MILD, severity=["mild"] * 3), ratios.assign(severity="severe"))
    fit = analysis(data, covariates="severity", at={"severity": "severe"}, effects="common")
    assert "severity = severe" in refused(fit.risks)
    assert fit.risks(0.5).estimate[0] == pytest.approx(expit(-0.6), abs=0.005)


def means(*placebo, **columns):
    rows = [
        (f"T{at}", name, mean + shift, 4, 80)
        for at, mean in enumerate(placebo)
        for name, shift in (("Placebo", 0), ("B", -2))
    ]
    return ea.read(pd.DataFrame(rows, columns=["study", "treatment", "mean", "sd", "n"]).assign(**columns))


@pytest.mark.parametrize("analysis", BOTH)
def test_changes_and_final_values_are_not_pooled_into_one_baseline(analysis):
    risks = analysis(means(21, -3, 22, 23, -4)).risks()
    assert risks.estimate.tolist() == pytest.approx([20, 22], abs=0.15)
    assert '"T1" and "T4"' in " ".join(risks.attrs["notes"])
    assert "change from baseline" in refused(analysis(means(21, -3, 22, -4)).risks)
    assert analysis(means(14, 18, 22, 26)).risks().estimate[1] == pytest.approx(20, abs=0.3)


def test_spelling_does_not_choose_the_baseline_of_a_risk_difference():
    arms = simulated(3, ["AB", "AC", "BC"] * 2)
    arms.loc[arms.treatment == "A", "events"] *= 2
    usual, renamed = (
        league_of(ea.bayes(ea.read(arms.replace({"treatment": {"A": name, "C": other}})), measure="RD"))
        for name, other in (("A", "C"), ("Z", "AA"))
    )
    assert renamed.estimate["AA", "B"] == pytest.approx(usual.estimate["C", "B"], abs=0.1 * usual.se["C", "B"])


def test_spelling_does_not_change_eggers_test():
    arms = simulated(3, ["AB", "AC", "BC", "AD", "BD", "CD"] * 2)
    usual, renamed = (
        ea.nma(ea.read(one), reference="A").egger() for one in (arms, arms.replace({"treatment": {"B": "Z"}}))
    )
    pd.testing.assert_frame_equal(usual, renamed)


def test_predictive_draws_carry_the_spread_of_the_baselines():
    """The log odds of a new trial's baseline vary by about as much as those of the trials that there are."""
    levels = np.linspace(-2.5, 0.5, 30)
    fit = ea.bayes(ea.read(trials(*[("B", round(900 * expit(level)), 900, 200, 900) for level in levels])))
    mean, new = (logit(fit.economic_draws(predictive=flag)["risk[Placebo]"]).std() for flag in (False, True))
    assert mean == pytest.approx(levels.std(ddof=1) / 30**0.5, rel=0.15)
    assert new == pytest.approx(levels.std(ddof=1) * (1 + 1 / 30) ** 0.5, rel=0.1)


def test_under_regression_on_baseline_risk_a_subgroup_is_still_at_its_own():
    fit = ea.bayes(
        by_severity(),
        measure="RD",
        covariates=["severity", "baseline_risk"],
        at={"severity": "severe"},
        effects="common",
        draws=20_000,
    )
    assert fit.risks().estimate.tolist() == pytest.approx([1390 / 4000, 2010 / 4000], abs=0.01)
    assert fit.economic_draws()["risk[Placebo]"].std() > (0.25 / 4000) ** 0.5
    assert fit.subgroups().estimate.tolist() == pytest.approx([(86 - 93) / 6000, (1390 - 2010) / 4000], abs=0.005)


def test_a_given_baseline_takes_the_reported_risk_ratio_in_every_table_and_draw():
    outcome = ea.analyze(trials(*SEVERE), measure="RR", baseline_risk=0.1, effects="common").outcomes["Outcome"]
    risks = [outcome.tables[f"{kind} risks"]["estimate"][0] for kind in ("nma", "bayes")]
    assert [*risks, np.median(outcome.draws["risk[B]"])] == pytest.approx([0.1 * 1390 / 2010] * 3, rel=0.01)


def test_a_covariate_hides_no_mixture_of_changes_and_final_values_but_may_explain_a_gap():
    def baseline(ages):
        data = means(-3, -2, -4, -3, 30, 36, age=np.repeat(ages, 2))
        return ea.nma(data, covariates="age", at={"age": 55}).risks().estimate[1]

    assert baseline([40, 50, 60, 70, 45, 65]) == pytest.approx(-3, abs=0.1)
    assert baseline([40, 41, 39, 40, 73, 79]) == pytest.approx(12, abs=0.1)
