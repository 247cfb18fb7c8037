"""Decision thresholds. The data are simulated, but for the thrombolytic trials."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import PLAIN, command_here, contrasts, note_of, refused, simulated, trials, words_of
from matplotlib.text import Text
from scipy.special import expit, logit

import everyarm as ea

# Deaths after myocardial infarction: Caldwell et al. (2005), BMJ 331:897.
THROMBOLYTICS = [
    {"SK": (1472, 20251), "Acc t-PA": (652, 10396), "SK + t-PA": (723, 10374)},
    {"SK": (9, 130), "t-PA": (6, 123)},
    {"SK": (5, 63), "t-PA": (2, 59)},
    {"SK": (3, 65), "t-PA": (3, 64)},
    {"SK": (887, 10396), "t-PA": (929, 10372)},
    {"SK": (1455, 13780), "t-PA": (1418, 13746)},
    {"SK": (7, 85), "t-PA": (4, 86)},
    {"SK": (12, 159), "t-PA": (7, 157)},
    {"SK": (10, 135), "t-PA": (5, 135)},
    {"SK": (4, 107), "SK + t-PA": (6, 109)},
    {"SK": (285, 3004), "r-PA": (270, 3006)},
    {"Acc t-PA": (522, 8488), "TNK": (523, 8461)},
    {"Acc t-PA": (356, 4921), "r-PA": (757, 10138)},
    {"Acc t-PA": (13, 155), "r-PA": (7, 169)},
]
NEAR = {0.999: False, 1.001: True}  # whether so much of a threshold changes the decision


def thrombolytics():
    arms = [(f"S{at}", name, *counts) for at, study in enumerate(THROMBOLYTICS, 1) for name, counts in study.items()]
    return pd.DataFrame(arms, columns=["study", "treatment", "events", "n"])


def gains(fit, better):
    effects = fit.effects().set_index("treatment").estimate
    return pd.Series({**effects, fit.reference: 0.0}) * (1 if better == "higher" else -1)


def sides(row):
    return [(row.shift_down, row.best_down), (row.shift_up, row.best_up)]


def test_the_studies_thresholds_are_those_of_nmathresh():
    found = (
        ea.nma(thrombolytics(), effects="common", **PLAIN)
        .thresholds("lower", by="study")
        .set_index(["study", "treatment"])
    )
    assert set(found.best) == {"Acc t-PA"}
    assert sides(found.loc["S11", "r-PA"]) == [
        (pytest.approx(-0.143038, 1e-5), "r-PA"),
        (pytest.approx(0.88024), "t-PA"),
    ]
    down, up = sides(found.loc["S1", "Acc t-PA"])
    assert np.isnan(down[0]) and pd.isna(down[1]) and up == (pytest.approx(0.119097, 1e-5), "SK + t-PA")
    assert found.index[0] == ("S12", "TNK")


def test_a_bayesian_fit_is_within_a_tenth_of_phillippo_et_al():
    """nmathresh 0.1.6, on the paper's own posterior."""
    fit = ea.bayes(thrombolytics(), effects="common", priors="published")
    found = fit.thresholds("lower").set_index(["treatment", "versus"])
    assert sides(found.loc["r-PA", "SK"]) == [
        (pytest.approx(-0.1448, 0.1), "r-PA"),
        (pytest.approx(0.8807, 0.1), "t-PA"),
    ]
    assert sides(found.loc["Acc t-PA", "SK"])[1] == (pytest.approx(0.1931, 0.1), "r-PA")


@pytest.mark.parametrize(
    ("seed", "better", "important", "options"),
    [(1, "lower", None, {}), (2, "higher", 0.3, {}), (3, "lower", None, {"covariates": "age", "at": {"age": 45}})],
)
def test_a_study_changes_the_decision_just_past_its_threshold_and_not_before(seed, better, important, options):
    """τ is held by adding its share to each arm's variance, under a common effect."""
    arms = simulated(seed, kind="estimate", tau=0.6)
    arms["age"] = 40 + arms.study.str[1:].astype(int) * 7 % 23
    fit = ea.nma(arms, reference="A", **options)
    tau = fit.parameters().set_index("parameter").estimate["tau"]
    assert tau > 0.1
    held, found = arms.assign(se=np.hypot(arms.se, tau / 2**0.5)), fit.thresholds(better, "study", important)
    assert len(found) == 8 + 3 + 4
    for row in found.itertuples():
        moved = (arms.study == row.study) & (arms.treatment == row.treatment)
        for side, (shift, rival) in zip((-1, 1), sides(row)):
            for share, changes in NEAR.items() if np.isfinite(shift) else [(1, False)]:
                shifted = held.assign(estimate=held.estimate + moved * share * np.nan_to_num(shift, nan=side * 1e3))
                gain = gains(ea.nma(shifted, effects="common", reference="A", **options), better)
                assert (gain.max() - gain[row.best] > (important or 0) + 1e-9) == changes
                assert not changes or gain.idxmax() == rival


def test_a_comparison_changes_the_decision_when_all_its_trials_move_together():
    pairs = [("B", "A", -0.5, 0.2), ("B", "A", -0.3, 0.3), ("C", "A", -0.2, 0.2), ("C", "B", 0.3, 0.25)]
    rows = contrasts(*pairs, ("D", "C", 0.4, 0.3))
    refit = partial(ea.nma, effects="common", reference="A")
    for row in refit(rows).thresholds("lower").itertuples():
        moved = (rows.treatment1 == row.treatment) & (rows.treatment2 == row.versus)
        for shift, rival in (side for side in sides(row) if np.isfinite(side[0])):
            chosen = [gains(refit(rows.assign(MD=rows.MD + moved * share * shift)), "lower").idxmax() for share in NEAR]
            assert chosen == ["B", rival]


def test_a_prior_makes_the_evidence_move_further():
    """The posterior mean of one normal trial is its result times w/(w + the prior's precision): here a half."""
    rows = contrasts(("B", "Placebo", -2, 0.5))
    fit = ea.bayes(rows, effects="common", prior="effect=normal(-1, 0.5)")
    assert fit.thresholds("lower").shift_up[0] == pytest.approx(3, abs=0.05)


def test_events_per_1000_are_taken_from_the_best_treatments_risk():
    fit = ea.nma(trials(("B", 300, 1000, 200, 1000)))
    log_or = logit(0.2) - logit(0.3)
    risk = expit(logit(0.1) + log_or)
    found = fit.thresholds("lower", important="20 per 1000", baseline_risk=0.1)
    assert found.shift_up[0] == pytest.approx(-log_or + logit(risk) - logit(risk - 0.02))
    unreachable = fit.table("thresholds", "lower", important="90 per 1000", baseline_risk=0.1)
    assert note_of(unreachable, "most_sensitive") == "No change in any one comparison would change the decision."


def test_the_sentences_and_the_plot_give_the_nearest_threshold():
    fit = ea.nma(contrasts(("B", "Placebo", -2, 0.5), ("C", "Placebo", -1.5, 0.2)))
    table = fit.table("thresholds", "lower")
    assert "B has the best estimate, ahead of C: mean difference -0.50 (95% CI -1.56 to 0.56)" in table.notes[0]
    assert "B against Placebo: if that mean difference were raised by 0.500, C would be" in table.notes[1]
    assert "For 1 of the 2 direct comparisons" in table.notes[1]
    figure = fit.plot_thresholds("lower", limits=(-4, 1))
    bands = [segment[:, 0].tolist() for segment in figure.axes[0].collections[0].get_segments()]
    assert bands == [pytest.approx([-4, -1.5]), pytest.approx([-2, 1])]
    assert {"-1.50: C", "-2.00: C"} <= set(map(words_of, figure.findobj(Text)))


def test_a_treatment_that_no_event_places_is_left_out_and_named():
    table = ea.nma(trials(("B", 30, 100, 20, 100), ("C", 9, 100, 0, 100))).table("thresholds", "lower")
    assert set(table["best"]) == {"B"} and '"C"' in note_of(table, "treatment_not_checked")


def test_the_command_and_the_refusals():
    printed = command_here("nma", "example:diabetes", "--better", "lower", "--by", "study", "--important", "1.2").stdout
    assert "Thresholds for each study" in printed and "Certainty (proposed)" in printed
    fit = ea.nma(simulated())
    assert "`better`" in refused(fit.thresholds)
    assert '"study"' in refused(fit.thresholds, "lower", by="studies")


def test_a_comparison_of_one_trial_is_that_trial_with_its_own_interval():
    fit = ea.nma(
        contrasts(("B", "A", -0.4, 0.1), ("C", "A", -0.28, 0.1), ("C", "B", 0.12, 0.1)), effects="common", reference="A"
    )
    by_study, by_comparison = (fit.thresholds("lower", by).set_index("shift_up") for by in ("study", "comparison"))
    assert by_study.within_interval.tolist() == by_comparison.within_interval.tolist() == [True, False, False]


def test_a_vague_prior_makes_no_threshold_of_its_own():
    rows = contrasts(*[("B", "Placebo", -1, 0.1), ("C", "Placebo", -0.5, 0.1)] * 2, ("D", "C", 0.4, 0.1))
    found = [fit(rows, effects="common").thresholds("lower").set_index("treatment") for fit in (ea.nma, ea.bayes)]
    assert np.isnan([one.shift_up["D"] for one in found]).all()
    assert found[1].shift_down["D"] == pytest.approx(found[0].shift_down["D"], abs=0.02)


def test_a_comparison_that_its_events_do_not_bound_can_still_be_one_that_chance_could_turn():
    """Its interval is Woolf's, with a half in each cell."""
    rows = [("1", "A", 20), ("1", "B", 10), ("2", "A", 20), ("2", "C", 11), ("3", "B", 0), ("3", "C", 1)]
    arms = pd.DataFrame(rows, columns=["study", "treatment", "events"]).assign(n=100)
    found = ea.nma(arms, effects="common", reference="A").thresholds(better="lower").set_index(["treatment", "versus"])
    row = found.loc["C", "B"]
    assert row.not_estimable and found.not_estimable.sum() == 1
    assert row.within_interval == (-row.shift_down < 1.96 * np.sqrt(1 / 0.5 + 1 / 100.5 + 1 / 1.5 + 1 / 99.5))
    assert row.within_interval
