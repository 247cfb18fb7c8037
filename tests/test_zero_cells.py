"""No default lets a correction of zero cells make or turn an effect. Data are simulated."""

import numpy as np
import pandas as pd
import pytest
from helpers import effects_of, points_of, simulated, trials
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import everyarm as ea
from everyarm.core.notes import Caution

LARGE = [("C", 50, 900, 35, 900), ("C", 61, 950, 44, 940), ("C", 47, 800, 40, 810), ("C", 55, 700, 41, 700)]
NO_EVENTS = [("B", 3, 400, 0, 9), ("B", 2, 350, 0, 11), ("B", 1, 250, 0, 8)]
# With 0.5 added, the one trial that favours placebo outweighs the three that had no events under B.
TURNED = [("B", 9, 100, 0, 100), ("B", 8, 100, 0, 100), ("B", 9, 100, 0, 100), ("B", 13, 100, 27, 100)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"measure": "RR"},
        {"measure": "HR"},
        {"estimator": "ml"},
        {"estimator": "dl"},
        {"heterogeneity": "per-comparison"},
        {"baseline": "random"},
    ],
    ids=str,
)
def test_a_treatment_with_no_events_gets_no_ratio(options):
    fit = ea.nma(ea.read(trials(*LARGE, *NO_EVENTS)), **options)
    assert effects_of(fit).not_estimable.to_dict() == {"B": True, "C": False}
    assert fit.pairwise().not_estimable.tolist() == [True, False]
    assert {*fit.node_split().treatment, *fit.leave_one_out().treatment, *fit.influence().most_moved} == {"C"}


def test_nor_does_it_get_a_rate_ratio():
    arms = trials(*LARGE, *NO_EVENTS).rename(columns={"n": "exposure"})
    assert effects_of(ea.nma(ea.read(arms))).not_estimable["B"]


def test_the_normal_likelihood_keeps_the_corrected_numbers_and_warns():
    """Woolf's inverse-variance estimate with 0.5 added, in closed form."""
    c, m, a, n = np.array([row[1:] for row in NO_EVENTS]).T
    cells = np.array([a, n - a, c, m - c]) + 0.5
    log_odds, weight = np.log(cells[0] * cells[3] / cells[1] / cells[2]), 1 / (1 / cells).sum(axis=0)
    fit = ea.nma(ea.read(trials(*LARGE, *NO_EVENTS)), likelihood="normal", effects="common")
    assert effects_of(fit).estimate["B"] == pytest.approx(np.average(log_odds, weights=weight))
    assert any(isinstance(note, Caution) and 'No events at all were seen under "B"' in note for note in fit.notes)


def test_the_default_is_the_conditional_estimate_where_the_correction_would_turn_it():
    """Against SciPy's noncentral hypergeometric."""
    data = ea.read(trials(*LARGE, *LARGE[:1], *TURNED))
    best = optimize.minimize_scalar(
        lambda x: -sum(stats.nchypergeom_fisher.logpmf(a, m + n, n, a + c, np.exp(x)) for _, c, m, a, n in TURNED),
        bounds=(-3, 3),
    )
    assert effects_of(ea.nma(data, effects="common")).estimate["B"] == pytest.approx(best.x, abs=1e-4)
    assert best.x < 0 < effects_of(ea.nma(data, effects="common", likelihood="normal")).estimate["B"]


@pytest.mark.parametrize("measure", ["RR", "HR"])
def test_other_ratios_keep_their_direction_too(measure):
    data = ea.read(trials(*LARGE, *LARGE[:1], *TURNED))
    default, corrected = (
        effects_of(ea.nma(data, measure=measure, effects="common", likelihood=name)) for name in ("auto", "normal")
    )
    assert default.estimate["B"] < 0 < corrected.estimate["B"]
    np.testing.assert_allclose(
        *(one.loc["C", ["estimate", "se"]].astype(float) for one in (default, corrected)), rtol=0.005
    )


@pytest.mark.parametrize("measure", ["RR", "HR"])
def test_one_trial_has_its_own_estimate_and_variance_under_the_poisson_likelihood(measure):
    """The delta method's closed forms."""
    risk, n = np.array([30 / 50, 9 / 40]), np.array([50, 40])
    hazard = -np.log1p(-risk)
    value, variance = (risk, (1 - risk) / risk / n) if measure == "RR" else (hazard, risk / (1 - risk) / n / hazard**2)
    row = effects_of(ea.nma(ea.read(trials(("B", 30, 50, 9, 40))), measure=measure, likelihood="poisson")).loc["B"]
    assert (row.estimate, row.se) == pytest.approx((np.log(value[1] / value[0]), variance.sum() ** 0.5), abs=1e-5)


def test_very_rare_risks_give_the_mantel_haenszel_rate_ratio():
    """With one allocation ratio throughout, that is the ratio of the totals' rates."""
    data = ea.read(trials(("B", 4, 20000, 0, 10000), ("B", 0, 8000, 1, 4000), ("B", 9, 30000, 2, 15000)))
    fit = ea.nma(data, measure="RR", effects="common")
    assert effects_of(fit).estimate["B"] == pytest.approx(np.log(3 / 13 * 2), abs=1e-3)


def test_an_arm_with_only_events_has_a_risk_ratio_but_no_hazard_ratio():
    data = ea.read(trials(("B", 5, 12, 12, 12), ("B", 6, 11, 10, 10)))
    assert effects_of(ea.nma(data, measure="RR")).estimate["B"] == pytest.approx(np.log(23 / 11), abs=0.1)
    assert effects_of(ea.nma(data, measure="HR")).not_estimable["B"]


def test_a_zero_cell_of_little_weight_keeps_the_normal_likelihood():
    assert ea.nma(ea.read(trials(*LARGE, ("C", 2, 30, 0, 30)))).model["likelihood"] == "normal"


def test_a_trials_own_result_is_not_turned_in_its_plot():
    figure = ea.nma(ea.read(trials(*NO_EVENTS))).plot_studies()
    assert (points_of(figure) < 1).all()


def test_a_side_of_a_split_that_rests_on_the_correction_is_blank():
    arms = simulated(1, ["AB", "AB", "AC", "AC", "BC", "BC"], n=400)
    arms.loc[(arms.study >= "S4") & (arms.treatment == "C"), "events"] = 0
    split = ea.nma(ea.read(arms), reference="A").node_split().set_index(["treatment", "versus"])
    assert split.direct.isna().to_dict() == {("B", "A"): False, ("C", "A"): False, ("C", "B"): True}
    assert split.p.isna().all()


def test_the_pairwise_table_counts_only_what_it_pooled():
    row = ea.nma(ea.read(trials(*LARGE, ("C", 0, 20, 0, 20)))).pairwise().iloc[0]
    assert (row.studies, row.left_out, row.patients) == (4, 1, sum(one[2] + one[4] for one in LARGE))


def test_discounted_single_arm_studies_do_not_bound_a_treatment_that_the_trials_do_not():
    single = pd.DataFrame({"study": ["Solo"], "treatment": ["B"], "events": [4], "n": [120]})
    data = ea.read(pd.concat([trials(*TURNED[:3]), single]))
    assert effects_of(ea.borrow(data, method="hpp", alpha=1e-4)).not_estimable["B"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from(["OR", "RR", "HR"]), st.sampled_from(["reml", "dl"]))
def test_a_treatment_that_does_better_in_every_trial_never_does_worse_overall(seed, measure, estimator):
    rng = np.random.default_rng(seed)
    rows = [
        ("B", rng.integers(1, 4), rng.integers(200, 500), 0, rng.integers(5, 40)) for _ in range(rng.integers(1, 6))
    ]
    data = ea.read(trials(*rows, ("B", 12, 100, rng.integers(1, 12), 100)))
    assert effects_of(ea.nma(data, measure=measure, estimator=estimator)).estimate["B"] < 0


def test_a_category_with_one_level_does_not_trouble_a_fit_with_nothing_to_estimate():
    fit = ea.nma(ea.read(trials(*NO_EVENTS, region=["north"] * 3)), covariates="region")
    assert effects_of(fit).not_estimable["B"]


@pytest.mark.parametrize(("measure", "risk"), [("RR", 0.95), ("RD", 0.05)])
def test_small_arms_at_the_same_extreme_risk_show_no_effect(measure, risk):
    """Inverse-variance weights favour the arms that chance left with no events, or with only events."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        rows = [("B", rng.binomial(200, risk), 200, rng.binomial(20, risk), 20) for _ in range(10)]
        row = effects_of(ea.nma(ea.read(trials(*rows)), measure=measure, effects="common")).loc["B"]
        covered.append(row.lower < 0 < row.upper)
    assert np.mean(covered) >= 0.9


def test_one_small_arm_with_only_events_is_no_proof():
    """Fisher's exact test gives p = 0.6."""
    assert ea.nma(ea.read(trials(("B", 139, 150, 15, 15))), measure="RR").effects().p[0] > 0.2


def test_corrected_contrasts_are_no_sign_of_heterogeneity_or_inconsistency():
    arms = trials(("C", 50, 500, 35, 500), ("C", 52, 500, 36, 500), ("B", 2, 300, 0, 300), ("B", 250, 500, 0, 500))
    loop = pd.DataFrame({"study": "Loop", "treatment": ["B", "C"], "events": [0, 1], "n": 400})
    data = ea.read(pd.concat([arms, loop]))
    fit = ea.nma(data)
    assert fit.statistics["Q"] == pytest.approx(ea.nma(ea.read(arms[:4])).statistics["Q"])
    assert np.isnan(fit.inconsistency().p[3])
    assert ea.bayes(data, priors="weak").model["prior_distributions"]["tau"] == "half-normal(1)"
    assert "beyond_prior" not in [note.code for note in ea.bayes(data).notes]


def test_a_zero_cell_can_matter_to_its_own_comparison_and_not_to_the_network():
    direct = trials(("B", 2, 30, 0, 30), ("B", 11, 30, 12, 30))
    around = simulated(0, ["AC", "BC"] * 3, n=4000).replace({"treatment": {"A": "Placebo"}})
    fit, alone = ea.nma(ea.read(pd.concat([direct, around]))), ea.nma(ea.read(direct))
    assert (fit.model["likelihood"], alone.model["likelihood"]) == ("normal", "conditional")
    row = fit.pairwise().set_index(["treatment", "versus"]).loc["B", "Placebo"]
    assert row.estimate == pytest.approx(alone.effects().estimate[0])


def test_the_proportional_correction_is_the_treatment_arm_one():
    """From R's meta: metabin(0, 9, 3, 400, sm = "OR", incr = "TACC")."""
    points = ea.nma(ea.read(trials(NO_EVENTS[0], ("B", 30, 100, 20, 100)))).funnel()
    assert (np.log(points.estimate[0]), points.log_se[0]) == pytest.approx((-1.410538, 6.768248), abs=1e-6)
