"""`historical`. Figures for spondylitis are from the vignette of RBesT 1.8-2; the other data are simulated."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import codes, command, grid_cdf, refused, simulated
from scipy import integrate, stats
from scipy.special import expit

import everyarm as ea
from everyarm.analyses.historical.design import Trial, chance_of_success
from everyarm.analyses.historical.mixture import Mixture, fit_mixture
from everyarm.reports.wording import sentences_of

AS_PUBLISHED = {"tau": "half-normal(1)", "mean": "normal(0, 2)"}


def mixture(family, *components, sd=np.nan):
    return Mixture(family, *np.array(components, dtype=float).T, sd)


def test_spondylitis_against_rbest():
    found = ea.historical("example:spondylitis", prior=AS_PUBLISHED).to_dict()
    predictive = found["predictive"]
    assert [predictive[part] for part in ("lower", "estimate", "upper")] == pytest.approx(
        [0.112, 0.251, 0.459], abs=0.015
    )
    assert found["tau"]["estimate"] == pytest.approx(0.346, abs=0.015)
    assert (found["ess"], found["robust"]["ess"]) == pytest.approx((37, 26), abs=1.5)
    assert "Baeten 2013" not in found["studies"]


def test_effective_sizes():
    """Of one component they are closed forms, and of RBesT's printed mixture its own figures."""
    assert mixture("beta", (1, 4, 9)).effective_size == pytest.approx(13)
    assert mixture("gamma", (1, 4, 9)).effective_size == pytest.approx(9)
    assert mixture("normal", (1, 4, 0.5), sd=3).effective_size == pytest.approx(36)
    printed = mixture("beta", (0.6167463, 19.1916387, 57.7779318), (0.3832537, 3.5278745, 9.373598))
    assert (round(printed.effective_size), round(printed.robust(0.2).effective_size)) == (37, 26)


def test_the_effective_size_of_gammas_by_differencing_their_density():
    rate = np.linspace(1e-3, 12, 60_001)
    density = 0.7 * stats.gamma.pdf(rate, 20, scale=1 / 10) + 0.3 * stats.gamma.pdf(rate, 4, scale=1 / 2)
    curvature = -np.gradient(np.gradient(np.log(density), rate), rate)
    want = integrate.trapezoid(density * curvature * rate, rate)
    assert mixture("gamma", (0.7, 20, 10), (0.3, 4, 2)).effective_size == pytest.approx(want, rel=0.002)


def test_means_with_a_known_sd_in_closed_form():
    arms = simulated(designs="AAAAA", kind="continuous")
    found = ea.historical(arms, prior={"tau": f"log-normal({np.log(0.5)}, 0.001)", "mean": "normal(0, 1000)"})
    weight = 1 / (arms.sd**2 / arms.n + 0.25)
    mean, variance = np.average(arms["mean"], weights=weight), 1 / weight.sum()
    assert found.pooled.upper == pytest.approx(mean + 1.96 * variance**0.5, abs=0.01)
    assert found.predictive.lower == pytest.approx(mean - 1.96 * (variance + 0.25) ** 0.5, abs=0.01)
    assert len(found.mixture.weights) == 1
    assert found.mixture.effective_size == pytest.approx(found.mixture.sd**2 / (variance + 0.25), rel=0.02)


@pytest.mark.parametrize(
    ("kind", "risk"), [("binary", 0.3), ("binary", 0.004), ("binary", 0.97), ("count", 0.2), ("continuous", 0)]
)
@pytest.mark.parametrize("studies", [3, 30])
def test_the_mixture_stands_for_the_prediction(kind, risk, studies):
    found = ea.historical(simulated(1, "A" * studies, kind=kind, risk=risk or 0.3, n=400))
    scale = found.mixture.conjugate.scale.forward
    ours, theirs = (scale(np.array(one)[[0, 2, 3]]) for one in (found.mixture.summary(0.95), found.predictive))
    np.testing.assert_allclose(ours, theirs, atol=0.03 * np.ptp(theirs))


def test_a_wide_prediction_of_a_rare_risk_is_followed():
    """The log odds are normal, so the limits are known. No one beta with a bounded density is as wide."""
    log_odds = stats.norm(-5, 2)
    found = fit_mixture("beta", log_odds.ppf((np.arange(5000) + 0.5) / 5000), np.nan).summary(0.9)
    assert [found.estimate, found.lower, found.upper] == pytest.approx(expit(log_odds.ppf([0.5, 0.05, 0.95])), rel=0.1)


def test_a_mixture_that_cannot_follow_its_prediction_says_so():
    arms = simulated(1, "AAA", kind="count", n=400)
    assert "mixture_inexact" in codes(ea.historical(arms, prior={"tau": "uniform(6, 7)"}, draws=1000))
    assert "mixture_inexact" not in codes(ea.historical(arms, draws=1000))


def test_a_rates_standard_error_is_not_that_of_its_wildest_draw():
    found = ea.historical(simulated(1, "A", kind="count", n=400), draws=1000)
    for one in found.pooled, found.predictive:
        assert one.se == pytest.approx((one.upper - one.lower) / 3.92, rel=1e-3)


def test_a_known_mixture_is_recovered():
    rng = np.random.default_rng(0)
    risks = np.r_[rng.beta(40, 120, 140_000), rng.beta(3, 7, 60_000)]
    found = fit_mixture("beta", np.log(risks / (1 - risks)), np.nan)
    np.testing.assert_allclose([found.weights, found.first, found.second], [[0.7, 0.3], [40, 3], [120, 7]], rtol=0.08)


def test_a_binary_design_by_enumeration():
    prior, vague = mixture("beta", (0.8, 12, 36), (0.2, 1, 1)), mixture("beta", (1, 1, 1))
    risk, succeeds = np.linspace(0, 1, 4001), np.zeros((9, 13))
    for controls in range(9):
        density = (0.8 * stats.beta.pdf(risk, 12, 36) + 0.2) * stats.binom.pmf(controls, 8, risk)
        below = grid_cdf(risk, density)(risk)
        for treated in range(13):
            succeeds[controls, treated] = np.average(below, weights=stats.binom.pmf(treated, 12, risk)) > 0.95
    control, treated = np.array([0.1, 0.25, 0.25, 0.6]), np.array([0.1, 0.25, 0.7, 0.6])
    want = [
        stats.binom.pmf(range(9), 8, a) @ succeeds @ stats.binom.pmf(range(13), 12, b) for a, b in zip(control, treated)
    ]
    assert chance_of_success(prior, vague, Trial(8, 12, 0.95, True), control, treated) == pytest.approx(want)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_normal_design_in_closed_form(direction):
    """The posterior difference is linear in the two sample means."""
    prior, flat = mixture("normal", (1, 5, 0.4), sd=2), mixture("normal", (1, 0, 200), sd=2)
    control = np.array([4.0, 5.0, 6.0])
    treated, kept = control + 0.9 * direction, 5 / (5 + 0.4**-2)  # 20 controls have a precision of 5, and 40 treated 10
    needed = stats.norm.ppf(0.975) * np.sqrt(kept / 5 + 1 / 10)
    want = stats.norm.sf(needed, direction * (treated - kept * control - (1 - kept) * 5), np.sqrt(kept**2 / 5 + 1 / 10))
    assert chance_of_success(prior, flat, Trial(20, 40, 0.975, direction > 0), control, treated) == pytest.approx(
        want, abs=0.002
    )


def test_a_design_of_rates_by_simulation():
    rng, prior, vague = np.random.default_rng(0), mixture("gamma", (1, 30, 20)), mixture("gamma", (1, 1, 0.7))
    a, b = 30 + rng.poisson(1.5 * 15, 40_000), 1 + rng.poisson(0.9 * 30, 40_000)
    treated_is_lower = stats.beta.cdf(30.7 / (30.7 + 35), b, a)
    got = chance_of_success(prior, vague, Trial(15, 30, 0.975, False), np.array([1.5]), np.array([0.9]))
    assert got[0] == pytest.approx((treated_is_lower > 0.975).mean(), abs=0.008)


def test_the_vague_part_limits_the_type_1_error_under_conflict():
    plain, robust = (
        ea.historical("example:spondylitis", prior=AS_PUBLISHED, robust=weight).design(n=(6, 24), difference=0.3)
        for weight in (0, 0.2)
    )
    assert robust.type_1_error_without.max() < 0.03 < robust.type_1_error.max() < 0.7 * plain.type_1_error.max()
    worst = robust.loc[robust.type_1_error.idxmax()]
    assert f"{worst.type_1_error:.1%}, at a true control risk of {worst.control:g}" in robust.attrs["notes"][-1]


def test_risks_are_brought_to_one_follow_up():
    follow_up = np.array([6, 6, 12, 24, 3])
    arms = pd.DataFrame({"study": [*"VWXYZ"], "treatment": "A", "n": 5000, "follow_up": follow_up})
    found = ea.historical(arms.assign(events=(5000 * (1 - 0.8 ** (follow_up / 6))).round()))
    assert found.pooled.estimate == pytest.approx(0.2, abs=0.005)
    assert "at a follow-up of 6" in " ".join(found.notes)


def test_which_arms_are_pooled():
    arms = simulated(designs=["AB", "AB", "A", "C"])
    assert "Set `treatment`" in refused(ea.historical, arms)
    assert '`arms` to "all"' in refused(ea.historical, arms, treatment="B")
    assert ea.historical(arms, treatment="A", arms="all").studies == ("S0", "S1", "S2")
    assert "decides the prediction" in " ".join(ea.historical(arms, treatment="A").notes)
    assert "unbounded" in refused(ea.historical, simulated(designs="AAA").assign(events=0))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"n": 30, "difference": 0.3}, "as in 6,24"),
        ({"n": (6, 24)}, "`difference`"),
        ({"n": (6, 24), "difference": 30}, "between 0 and 1"),
        ({"n": (6, 24), "difference": 0.3, "control": 25}, "no risk"),
    ],
)
def test_a_design_is_refused_with_its_remedy(options, said):
    assert said in refused(ea.historical("example:spondylitis", draws=200).design, **options)


def test_the_command_and_both_stored_forms_give_the_same_design(tmp_path):
    design = {"n": (6, 24), "difference": 0.3}
    result = command(
        "historical", "example:spondylitis", "--n", "6,24", "--difference", 0.3, "--json", "--save", tmp_path / "a"
    )
    (tmp_path / "b").write_text(result.stdout, encoding="utf-8")
    printed = pd.DataFrame(json.loads(result.stdout)["tables"]["design"])
    for prior in ea.load(tmp_path / "a"), ea.load(tmp_path / "b"), ea.historical("example:spondylitis"):
        pd.testing.assert_frame_equal(prior.design(**design), printed)


@pytest.mark.usefixtures("blank_pngs")
def test_a_report_of_single_arm_studies_alone_pools_each_treatment(tmp_path):
    arms = simulated(designs="AAAABBB", n=2000).assign(
        events=lambda arms: (arms.n * expit(1.0 * (arms.treatment == "B"))).round()
    )
    report = ea.analyze(arms, better="lower", out=tmp_path)
    said = " ".join(sentences_of(report.outcomes["Outcome"]))
    assert "From 4 studies of A, the pooled risk is 0.500" in said
    assert "From 3 studies of B, the pooled risk is 0.73" in said
    assert "not compared" in said
    assert "`better` went unused" in " ".join(str(report).split())
    assert not report.failed
    assert ea.load(tmp_path).outcomes["Outcome"].pooled["B"].pooled == report.outcomes["Outcome"].pooled["B"].pooled
