"""Borrowing in networks and for other outcomes; conflict, the amount borrowed, and tipping points."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import DESIGNS, assert_uniform, command_here, effects_of, refused, simulated
from scipy.special import expit, logit, ndtr

import everyarm as ea
from everyarm.analyses.borrow.methods import METHODS

PAIRS = ["AB"] * 5 + ["A"] * 8


@pytest.mark.parametrize("method", ["hcp", "bglmm1", "bp", "bp-bias", "bp-random"])
@pytest.mark.usefixtures("no_threads")
def test_simulation_based_calibration_on_three_treatments(method):
    rng, about, shares = np.random.default_rng(1), METHODS[method], []
    arms = simulated(designs=["AB", "AC", "ABC", "BC", *"AABBCC"])[["study", "treatment"]]
    study, arm = pd.factorize(arms.study)[0], pd.factorize(arms.treatment)[0]
    location, sd = "normal(0, 0.5)", "half-normal(0.4)"
    prior = (
        {"mean": location, "sd": sd, "single_arm_sd": sd}
        if about.arm_based
        else {"baseline": location, "contrast": location, "baseline_sd": sd}
    )
    prior |= {"bp-bias": {"bias": location}, "bp-random": {"tau": sd}}.get(method, {})
    for _ in range(120):
        mean, spread, single_spread = (
            rng.normal(0, 0.5, 3),
            np.abs(rng.normal(0, 0.4, 3)),
            np.abs(rng.normal(0, 0.4, 3)),
        )
        if about.arm_based:
            rho = rng.uniform(-0.5, 1)
            covariance = np.outer(spread, spread) * (rho + (1 - rho) * np.eye(3))
        else:
            mean[1:] += mean[0]
            covariance = spread[0] ** 2 + about.random_contrasts * spread[1] ** 2 * np.array(
                [[0, 0, 0], [0, 1, 0.5], [0, 0.5, 1]]
            )
        bias = rng.normal(0, {"hcp": np.abs(rng.normal(0, 0.5, 3)), "bp-bias": 0.5}.get(method, 0), 3)
        effects = rng.multivariate_normal(np.zeros(3), covariance, 10)
        effects[4:] = bias + (rng.normal(0, single_spread, (6, 3)) if about.arm_based else effects[4:])
        data = ea.read(arms.assign(events=rng.binomial(15, ndtr(mean[arm] + effects[study, arm])), n=15))
        draws = ea.borrow(data, method=method, reference="A", priors="weak", prior=prior, draws=600).posterior
        risk = ndtr(mean / np.sqrt(1 + np.diag(covariance)))
        truths = {"risk[A]": risk[0], "effect[C]": logit(risk[2]) - logit(risk[0])}
        truths |= {"correlation": rho} if about.arm_based else {"baseline_sd": spread[0]}
        shares.append({name: (draws[name] < truth).mean() for name, truth in truths.items()})
    assert_uniform(shares)


@pytest.mark.parametrize("method", ["rbp", "hcp", "hpp", "bglmm2", "bp", "bp-random"])
def test_unanchored_treatments_are_marked_and_unranked(method):
    fit = ea.borrow(ea.read(simulated(designs=[*PAIRS, "C", "C", "DE", "DE"])), method=method, reference="A")
    assert effects_of(fit).unanchored.to_dict() == {"B": False, "C": True, "D": True, "E": True}
    assert not fit.league().set_index(["treatment", "versus"]).unanchored["D", "E"]
    assert fit.rct_only().treatments == ("A", "B")
    assert (len(fit.ranks("lower")), len(fit.ranks("lower", unanchored=True))) == (2, 5)
    assert ", unanchored" in repr(fit)


def test_a_vague_prior_never_passes_for_an_answer():
    data = ea.read(simulated(designs=[*PAIRS, "C"]))
    assert '"hcp"' in refused(ea.borrow, data, method="bp-bias")
    assert not effects_of(ea.borrow(data, method="bp-bias", prior="bias[C]=normal(0, 0.2)")).estimate.isna().any()
    assert effects_of(ea.borrow(data, method="hpp", alpha=1e-4)).not_estimable["C"]
    arms = simulated(designs=PAIRS)
    assert effects_of(ea.borrow(ea.read(arms.assign(events=arms.events * (arms.treatment == "A"))))).not_estimable["B"]


def test_studies_that_were_not_randomised_are_single_arm_evidence():
    arms = simulated(designs=["AB"] * 5)
    observed = arms.study == "S4"
    marked = ea.read(arms.assign(randomised=np.where(observed, "no", "yes")))
    split = ea.read(arms.assign(study=arms.study.mask(observed, arms.study + arms.treatment)))
    pd.testing.assert_frame_equal(ea.borrow(marked).effects(), ea.borrow(split).effects())
    for fit in ea.nma(marked), ea.bayes(marked), ea.borrow(marked).rct_only():
        assert len(fit.data.studies) == 4
        assert '"S4" was not randomised, and left out' in " ".join(fit.notes)


def test_units_and_origin_change_nothing():
    arms = simulated(designs=PAIRS, kind="continuous")
    moved = ea.borrow(ea.read(arms.assign(mean=5e4 + 100 * arms["mean"], sd=100 * arms.sd)))
    np.testing.assert_allclose(effects_of(moved).upper / 100, effects_of(ea.borrow(ea.read(arms))).upper, atol=0.05)
    assert "Fix `alpha`" in refused(ea.borrow, ea.read(arms), method="hpp")


def biased(shift):
    arms = simulated(2, PAIRS, n=400, risk=0.4, tau=0.1)
    moved = (arms.n * expit(logit(arms.events / arms.n) + shift)).round()
    return ea.read(arms.assign(events=arms.events.where(arms.study.duplicated(keep=False), moved)))


@pytest.mark.parametrize("method", ["rbp", "hcp"])
def test_conflict_finds_a_planted_bias(method):
    calm, clashing = (ea.borrow(biased(shift), method=method, reference="A", draws=20_000) for shift in (0, 2.5))
    assert calm.conflict().lower[0] < 1 < calm.conflict().upper[0]
    assert 1 < clashing.conflict().lower[0] < np.exp(2.5) < clashing.conflict().upper[0]
    assert calm.predictive_check().p.median() > 0.2 > 0.05 > clashing.predictive_check().p.median()
    assert calm.borrowed().borrowed_patients[0] > clashing.borrowed().borrowed_patients[0]


def test_identical_studies_are_borrowed_in_full():
    arms = simulated(designs=["AB"] * 20 + ["A"] * 20).assign(events=30, n=100)
    fit = ea.borrow(ea.read(arms), method="bp", reference="A", prior="baseline_sd=half-normal(0.001)", draws=20_000)
    assert fit.borrowed().borrowed_patients.tolist() == pytest.approx([2000, 0], abs=150)


def test_a_known_bias_is_undone():
    fits = [
        ea.borrow(biased(shift), method="bglmm1", link="logit", reference="A", prior=f"bias=normal({shift}, 0)")
        for shift in (0, 1)
    ]
    assert effects_of(fits[0]).estimate["B"] == pytest.approx(effects_of(fits[1]).estimate["B"], abs=0.02)


def test_all_methods_are_the_single_fits_side_by_side():
    data = ea.example("spondylitis")
    table = ea.borrow(data, method="all").effects().set_index("method")
    assert table.index.tolist() == [
        *(method.label for method in METHODS.values()),
        "RBP*",
        "BGLMM*",
        "BP*",
        "BPrandom*",
        "FEMA",
        "REMA",
    ]
    assert table.estimate["HPP"] == ea.borrow(data, method="hpp").effects().estimate[0]
    assert table.estimand["REMA"] == "conditional"
    printed = json.loads(command_here("borrow", "example:spondylitis", "--method", "all", "--json").stdout)
    assert len(printed["table"]) == 14


def test_all_methods_name_those_that_do_not_apply():
    notes = " ".join(ea.borrow(ea.read(simulated(designs=[*DESIGNS, "E"], kind="count")), method="all").notes)
    assert all(f"{label} was not fitted" in notes for label in ("HPP", "BPbias", "BPrandom"))


def test_the_tipping_bias_puts_the_limit_on_the_threshold():
    data = biased(0)
    base = ea.borrow(data, method="bglmm1", link="logit", reference="A").effects().upper[0]
    result = ea.tipping(data, method="hcp", reference="A", threshold=1.3 * base)
    [factor, *_] = next(finding for finding in result.findings if finding.range == "bias").changes_at[::-1]
    refit = ea.borrow(data, method="bglmm1", link="logit", reference="A", prior=f"bias=normal({np.log(factor)}, 0)")
    assert refit.effects().upper[0] == pytest.approx(1.3 * base, rel=0.05)
    assert "overstate" in result.conclusions[-1]
    weights, full = result.curve("weight"), ea.borrow(data, method="bglmm1", reference="A")
    assert (weights.upper.iloc[0], weights.upper.iloc[-1]) == (
        full.rct_only().effects().upper[0],
        full.effects().upper[0],
    )
    assert len(result.curve("omitted")) == 9


@pytest.mark.parametrize("method", ["rbp", "hcp"])
def test_trial_arms_without_events_give_no_measure_of_conflict_or_of_borrowing(method):
    arms = simulated(designs=["AB", "A", "A", "C"], n=16)
    arms.loc[[0, 2, 3, 4], "events"] = 0, 2, 1, 0
    fit = ea.borrow(ea.read(arms), method=method, reference="A")
    assert fit.conflict().empty
    assert fit.predictive_check().empty
    assert np.isnan(fit.borrowed().borrowed_patients[0])
    assert fit.risks().estimate.isna().tolist() == [False, False, True]
