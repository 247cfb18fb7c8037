"""Exported models give the same posterior in JAGS."""

import pytest
from helpers import as_contrasts, simulated, simulated_ordered
from jags import assert_agrees_with_jags, needs_jags

import everyarm as ea
from everyarm.analyses.borrow.methods import METHODS

pytestmark = needs_jags
# The margin depends on both samples' errors, and our draws cost a small part of what JAGS's do. So ours are many, and
# JAGS has more iterations where it mixes more slowly.
DRAWS = 10_000
PAIRS = ["AB"] * 8 + ["A"] * 7 + ["B"] * 7
AWKWARD = {"treatment": {"B": 'x" }\nbeta[1] <- 9 # β'}}


NETWORK = ["AB", "AC", "ABC", "BC"] * 3 + ["A", "B", "C"] * 4


def mixed():
    contrasts = as_contrasts(simulated(2, kind="estimate")).assign(study=lambda rows: "hr " + rows.study)
    return ea.read(simulated(1).assign(follow_up=lambda arms: 1 + arms.index % 3), contrasts)


NETWORKS = {
    "logit": lambda: (ea.read(simulated(n=30).replace(AWKWARD)), {}),
    "probit, common": lambda: (ea.read(simulated()), {"link": "probit", "effects": "common"}),
    "cloglog with contrasts": lambda: (mixed(), {"measure": "HR", "prior": "tau2=log-normal(-2.56, 1.74)"}),
    "counts": lambda: (ea.read(simulated(kind="count", risk=0.1)), {"priors": "published"}),
    "means with a covariate": lambda: (
        ea.read(simulated(kind="continuous").assign(age=lambda arms: arms.study.str[1:])),
        {"covariates": "age"},
    ),
    "SMD": lambda: (ea.read(simulated(kind="continuous")), {"measure": "SMD", "prior": "tau=gamma(2, 10)"}),
    "baseline risk": lambda: (
        ea.read(simulated(designs=["AB", "AC", "ABC", "BC"] * 3)),
        {"covariates": "baseline_risk"},
    ),
}
DOSES = {"A": ("none", 0), "B": ("x", 10), "C": ("x", 40), "D": ("y", 5)}


def dosed(rows):
    return rows.assign(
        agent=[DOSES[name][0] for name in rows.treatment], dose=[DOSES[name][1] for name in rows.treatment]
    )


def test_an_ordered_outcome_with_blanks_and_weighted_single_arms(tmp_path):
    arms = simulated_ordered(2, ["AB", "AB", "AC", "ABC", "A", "D"], n=25)
    arms.loc[arms.study == "S1", "ACR50"] = arms.loc[arms.study == "S5", "ACR20"] = None
    assert_agrees_with_jags(ea.borrow(arms, link="probit", alpha=0.5, reference="A", draws=DRAWS), tmp_path, 3600)


def test_an_emax_curve_through_contrasts_and_counts(tmp_path):
    pairs = as_contrasts(simulated(2, ["BC", "AC"], kind="estimate")).assign(study=lambda rows: "or " + rows.study)
    for side in "12":
        pairs[[f"agent{side}", f"dose{side}"]] = [DOSES[name] for name in pairs[f"treatment{side}"]]
    data = ea.read(dosed(simulated(1, ["AB", "AC", "ABC", "AD"], n=30)), pairs, measure="OR")
    assert_agrees_with_jags(ea.bayes(data, dose="emax", prior="emax=normal(0, 2)", reference="A"), tmp_path, 4000)


def test_exchangeable_classes(tmp_path):
    data = dosed(simulated(1, ["AB", "AC", "ABC", "AD"], kind="continuous", n=30))
    assert_agrees_with_jags(ea.bayes(data, classes="agent", reference="A"), tmp_path, 4000)


@pytest.mark.parametrize("name", NETWORKS)
def test_bayes(name, tmp_path):
    data, options = NETWORKS[name]()
    iterations = 5500 if name in ("probit, common", "SMD") else 8000
    assert_agrees_with_jags(ea.bayes(data, reference="A", draws=DRAWS, **options), tmp_path, iterations)


@pytest.mark.parametrize(
    ("method", "options", "iterations"),
    [("hcp", {"priors": "published"}, 7000), ("bglmm1", {"link": "logit"}, 2500), ("bp", {"measure": "RD"}, 4500)],
)
def test_borrow(method, options, iterations, tmp_path):
    data = ea.read(simulated(3, PAIRS, n=80, tau=1.2))
    assert_agrees_with_jags(ea.borrow(data, method=method, reference="A", draws=DRAWS, **options), tmp_path, iterations)


def test_borrowing_across_unequal_follow_up(tmp_path):
    arms = simulated(3, PAIRS, n=80, tau=1.0).assign(follow_up=lambda arms: 1 + arms.index % 3)
    assert_agrees_with_jags(ea.borrow(ea.read(arms), method="hcp", reference="A"), tmp_path, 4000)


PREDICTIONS = {
    "control groups": lambda: ("example:spondylitis", {}),
    "unanchored, with a covariate": lambda: (
        simulated(5, ["AB", "AB", "AC", "ABC", "DE", "A", "F", "F"], n=30).assign(age=lambda arms: arms.study.str[1:]),
        {"covariates": "age", "reference": "A"},
    ),
    "hazards at half weight": lambda: (
        simulated(3, ["AB"] * 3 + ["A", "B"], n=30).assign(follow_up=lambda arms: 1 + arms.index % 3),
        {"alpha": 0.5, "reference": "A"},
    ),
    "means, common": lambda: (
        simulated(4, ["AB", "AB", "A", "B", "C"], kind="continuous", n=20),
        {"effects": "common"},
    ),
}


@pytest.mark.parametrize(("name", "iterations"), list(zip(PREDICTIONS, [13_000, 20_000, 10_000, 5000], strict=True)))
def test_robust_baseline_prediction(name, iterations, tmp_path):
    data, options = PREDICTIONS[name]()
    assert_agrees_with_jags(ea.borrow(data, draws=2 * DRAWS, **options), tmp_path, iterations)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_on_three_treatments(method, tmp_path):
    data = ea.read(simulated(4, NETWORK, n=60, tau=0.8))
    iterations = {"rbp": 8000, "bp": 4500, "bp-bias": 5200, "bp-random": 6000}.get(method, 3200)
    assert_agrees_with_jags(ea.borrow(data, method=method, reference="A", draws=DRAWS), tmp_path, iterations)


@pytest.mark.parametrize("kind", ["count", "continuous"])
def test_a_fixed_power_on_other_outcomes(kind, tmp_path):
    data = ea.read(simulated(4, [*NETWORK, "D", "D"], kind=kind, tau=0.8))
    fit = ea.borrow(data, method="hpp", alpha=0.3, prior="bias[B]=normal(0.2, 0.1)", reference="A", draws=DRAWS)
    assert_agrees_with_jags(fit, tmp_path, 3300)
