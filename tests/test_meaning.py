"""What sentences, plots and summaries mean. Data are simulated."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import contrasts, effects_of, points_of, simulated, trials, words_of
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.text import Text
from scipy import stats

import everyarm as ea
from everyarm.analyses.borrow.beside_trials import with_affected
from everyarm.checks.inconsistency import p_with_unknown_tau
from everyarm.core.notes import Caution
from everyarm.core.tables import Table
from everyarm.reports.cautions import warnings_of
from everyarm.reports.wording import sentences_of

pytestmark = pytest.mark.usefixtures("shared_work")
HALVES = [("B", 200, 1000, 100, 1000), ("B", 200, 1000, 101, 1000), ("B", 200, 1000, 99, 1000)]


def outcome_of(arms, **options):
    return ea.analyze(arms, **options).outcomes["Outcome"]


def said(arms, **options):
    return " ".join(sentences_of(outcome_of(arms, **options)))


def with_single_arms(arms, *rows):
    single = pd.DataFrame(rows, columns=["treatment", "events", "n"])
    return pd.concat([arms, single.assign(study=[f"Solo {at + 1}" for at in range(len(rows))])])


@pytest.mark.parametrize(
    ("better", "verb"),
    [("lower", "does better than"), ("higher", "does worse than"), (None, "gives a lower outcome than")],
)
def test_halving_the_events_is_better_or_worse_as_the_user_says_and_always_fewer(better, verb):
    text = said(trials(*HALVES), better=better)
    assert f"B {verb} Placebo" in text
    assert "of whom 200 would have the event under Placebo, that is 100 fewer" in text
    assert "under B, that is 100 more" in said(trials(*HALVES), better=better, reference="B")


def test_a_large_network_sorts_its_treatments_the_same_way():
    rows = [(name, "Placebo", effect, 0.1) for name, effect in zip("BCDEFG", [-1, -1, 1, 0, 0, 0])]
    text = said(contrasts(*rows), better="lower")
    assert (
        "2 treatments do better than Placebo. The mean difference is -1.000 (95% CI -1.196 to -0.804) for B and" in text
    )
    assert "D does worse than Placebo: mean difference 1.000 (95% CI 0.804 to 1.196)" in text
    assert re.search(
        r"3 treatments are not clearly different from Placebo[^:]+ for E, [^:]+ for F and [^:]+ for G", text
    )


def test_a_limit_is_never_rounded_on_to_the_wrong_side_of_no_effect():
    ratios = contrasts(("B", "Placebo", -0.19602, 0.1)).rename(columns={"MD": "log_HR"})
    assert "B does better than Placebo: hazard ratio 0.82200 (95% CI 0.67569 to 0.99998)" in said(
        ratios, better="lower"
    )


def test_equal_events_differ_by_nothing():
    text = said(trials(("B", 5, 70, 7, 70), ("B", 7, 70, 5, 70)), better="lower")
    assert "that is no more or fewer" in text
    assert not re.search(r"\de-\d", text)


@pytest.mark.parametrize(("better", "left", "right"), [("lower", "B", "Placebo"), ("higher", "Placebo", "B")])
def test_a_forest_plot_says_whom_each_side_favours(better, left, right):
    figure = ea.nma(ea.read(trials(*HALVES))).plot_forest(better)
    figure.draw_without_rendering()
    null = figure.axes[0].transData.transform((1, 0))[0]
    boxes = {words_of(text): text.get_window_extent() for text in figure.findobj(Text)}
    assert boxes[f"← Favours {left}"].x1 < null < boxes[f"Favours {right} →"].x0
    assert (points_of(figure) < 1).all()


def test_a_subgroups_findings_and_plots_name_it():
    arms = trials(
        *HALVES, ("B", 600, 1000, 300, 1000), ("B", 600, 1000, 300, 1000), ward=["general"] * 3 + ["acute"] * 2
    )
    outcome = outcome_of(arms, covariates="ward", at={"ward": "acute"}, effects="common")
    text, fit = " ".join(sentences_of(outcome)), outcome.primary
    assert "of whom 600 would have the event under Placebo, that is 300 fewer" in text
    assert text.index("ward = acute") < text.index("odds ratio")
    for figure in fit.plot_forest(), fit.plot_league(), fit.plot_ranks("lower"):
        assert any("ward = acute" in words_of(text) for text in figure.findobj(Text))


def test_the_findings_count_what_was_used():
    text = said(trials(*HALVES, ("B", 0, 40, 0, 45)))
    assert "The evidence is 4 studies, 8 arms, 6,085 patients" in text
    assert 'rest on 3 studies, 6 arms, 6,000 patients and 2 treatments, without "T3"' in text


def triangles(gap):
    return contrasts(*[("B", "Placebo", gap, 0.1), ("C", "Placebo", 0, 0.1), ("B", "C", 0, 0.1)] * 2)


def test_the_verdict_on_inconsistency_follows_the_evidence():
    """Bucher's z is the gap over √(3 × 0.01 / 2)."""
    assert "evidence disagree (design-by-treatment test, p < 0.001)" in said(triangles(1.0))
    assert f"no clear disagreement (design-by-treatment test, p = {2 * stats.norm.sf(0.1 / 0.015**0.5):.3f})" in said(
        triangles(0.1)
    )


def test_a_disagreement_that_an_uncertain_tau_could_explain_is_not_asserted():
    """One design has two studies, which agree. The test is then Bucher's z², and F on 1 and 1 is a Cauchy's square."""
    data = contrasts(*[("B", "Placebo", 0.5, 0.1)] * 2, ("C", "Placebo", 0, 0.1), ("B", "C", 0, 0.1))
    z = 0.5 / (0.005 + 0.02) ** 0.5
    known, unknown = 2 * stats.norm.sf(z), 2 * stats.cauchy.sf(z)
    assert known < 0.05 < unknown
    text = said(data)
    assert f"may disagree (design-by-treatment test, p = {known:.3f})" in text
    assert f"allowing for the uncertainty in τ, p = {unknown:.3f}" in text
    assert f"gives p = {unknown:.3f}" in " ".join(ea.nma(data).table("inconsistency").notes)


def test_consistent_networks_are_seldom_said_to_disagree():
    """Of 200 with few repeated designs, a test at 5% should reject about 10. With τ taken as known, far more are."""
    rng, pairs = np.random.default_rng(5), [*combinations("BCDEP", 2), ("B", "P"), ("C", "P"), ("D", "P")]
    tables = [
        ea.nma(contrasts(*[(*pair, rng.normal(0, 0.3), 0.15) for pair in pairs]), interval="wald").table(
            "inconsistency"
        )
        for _ in range(200)
    ]
    assert sum(one["p"][-1] < 0.05 for one in tables) > 30
    assert sum(p_with_unknown_tau(one) < 0.05 for one in tables) < 17


def test_a_conclusion_that_borrowing_turns_is_flagged_however_little_the_limit_moves():
    columns = {"estimate": [-0.35, -0.35], "lower": [-0.69, -0.69], "upper": [0.01, -0.02], "rct_only": [-0.36, -0.36]}
    columns |= {"rct_only_se": [0.18] * 2, "rct_only_lower": [-0.7] * 2, "rct_only_upper": [-0.01] * 2}
    columns |= {"length_change": [0.01, -0.02], "monte_carlo_error": [0.02] * 2}
    table = Table("Simulated", columns, dict.fromkeys(columns, "number"))
    assert with_affected(table, informs_trials=True)["affected"].tolist() == [True, False]


def test_one_stark_disagreement_is_not_hidden_by_the_test_of_the_whole():
    names = ["B", "C", "D", "E", "F", "Placebo"]
    rows = [(a, b, 0.4 * ((a, b) == ("C", "E")), 0.1) for at, a in enumerate(names) for b in names[at + 1 :]]
    text = said(contrasts(*rows), effects="common")
    assert "disagree in 1 of 15 comparisons tested: E against C (p = 0.001)" in text
    assert "no clear disagreement" not in text


def test_a_ranking_names_what_it_leaves_out():
    arms = trials(*HALVES[:2], ("C", 200, 1000, 190, 1000), ("D", 20, 100, 0, 100))
    assert "of being the best of those ranked. D could not be estimated" in said(arms, better="lower")


def test_the_highest_score_and_the_likeliest_best_are_kept_apart():
    """C beats B with chance Φ(0.2 / √(1.5² + 0.1²)) = 55%."""
    rows = ("B", "Placebo", -1, 0.1), ("C", "Placebo", -1.2, 1.5), ("D", "Placebo", -0.5, 0.1)
    assert re.search(
        r"B has the highest P-score, but C is likeliest to be the best \(5[56]%, against 4[45]%",
        said(contrasts(*rows), better="lower"),
    )


def test_ranks_follow_students_t_where_the_interval_does():
    """With equal variances Hartung-Knapp is the one-sample t test. C is far behind, and adds no degree of freedom."""
    effects = [-0.1, -1.3, -0.6, -0.9]
    chance = stats.ttest_1samp(effects, 0, alternative="greater").pvalue
    rows = [("B", "Placebo", effect, 0.05) for effect in effects]
    for more in [], [("C", "Placebo", 500, 0.05)]:
        ranks = ea.nma(ea.read(contrasts(*rows, *more)), interval="hartung-knapp").ranks("lower").set_index("treatment")
        assert ranks.rank_1["B"] == pytest.approx(chance, abs=0.004)
    assert ranks.score["B"] == pytest.approx((chance + 1) / 2)
    assert "A lower outcome is taken as better" in ranks.attrs["notes"][0]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.3, 1.0]), st.integers(1, 3))
def test_samples_have_the_limits_of_the_intervals(seed, tau, copies):
    fit = ea.nma(ea.read(simulated(seed, ["AB", "AC", "BC"] * copies, kind="estimate", tau=tau)), reference="A")
    samples, effects = fit.relative.joint.sample(np.arange(3))[1:], effects_of(fit)
    np.testing.assert_allclose((samples > effects.upper.to_numpy()[:, None]).mean(axis=1), 0.025, atol=0.005)


def test_prediction_intervals_add_the_spread_between_trials():
    """With equal variances v, τ² is the effects' variance less v, and the mean's variance is theirs over k."""
    effects = np.linspace(-2, 1, 40)
    variance = effects.var(ddof=1)
    margin = stats.t.ppf(0.975, 39) * np.sqrt(variance / 40 + variance - 0.01)
    data = ea.read(contrasts(*[("B", "Placebo", effect, 0.1) for effect in effects]))
    for analysis, tolerance in (ea.nma, 1e-6), (ea.bayes, 0.12):
        row = effects_of(analysis(data)).loc["B"]
        assert (row.prediction_lower, row.prediction_upper) == pytest.approx(
            (-0.5 - margin, -0.5 + margin), abs=tolerance
        )


def test_with_one_trial_of_each_comparison_the_draws_are_those_of_the_findings():
    ratios = contrasts(("B", "Placebo", -0.4, 0.1), ("C", "Placebo", -0.2, 0.15)).rename(columns={"MD": "log_HR"})
    outcome = outcome_of(ratios)
    assert (outcome.draws["log_HR[B]"].mean(), outcome.draws["log_HR[B]"].std()) == pytest.approx(
        (-0.4, 0.1), abs=0.008
    )
    assert "common-effect model" in outcome.draws.notes[0]
    assert "common effects" in repr(outcome.primary)
    assert "REML" not in repr(outcome.primary)


@pytest.mark.parametrize(
    ("analysis", "measure", "scale"),
    [(ea.nma, "RR", "log risk ratio"), (ea.nma, "RD", "risk difference"), (ea.bayes, "RD", "log odds ratio")],
)
def test_tau_states_its_scale(analysis, measure, scale):
    fit = analysis(ea.read(simulated()), measure=measure)
    assert f"τ is the SD between trials of the {scale}." in fit.parameters().attrs["notes"]


def test_tau_outside_its_interval_is_explained():
    rows = [("B", "Placebo", effect, 0.02) for effect in (-0.2, 0.2)] + [("B", "Placebo", 0, 1)] * 12
    fit = ea.nma(ea.read(contrasts(*rows)))
    tau = fit.parameter_summaries["tau"]
    assert tau.estimate > tau.upper
    assert "outside its interval" in " ".join(fit.to_dict()["notes"])
    assert "outside its interval" not in " ".join(ea.nma(ea.example("antiplatelet")).to_dict()["notes"])


@pytest.mark.parametrize(
    ("threshold", "claim"),
    [(0.45, "includes 0.45"), (20, "excludes 20, lying below it,"), (0.01, "excludes 0.01, lying above it,")],
)
def test_tipping_sentences_say_where_the_interval_lies_and_under_which_model(threshold, claim):
    data = ea.read(with_single_arms(trials(*HALVES), ("Placebo", 40, 200), ("Placebo", 42, 200)))
    sentences = ea.tipping(data, threshold=threshold, method="bglmm2").conclusions
    assert [text.partition(f", the interval for B {claim} ")[0] for text in sentences] == [
        "Under HPP",
        "Under BGLMM II",
        "Under BGLMM I",
    ]


def test_leaving_out_a_treatments_only_study_leaves_no_estimate():
    result = ea.tipping(ea.read(with_single_arms(trials(*HALVES), ("C", 30, 150))), draws=1000)
    [sentence] = [
        text for text, one in zip(result.conclusions, result.findings) if (one.treatment, one.range) == ("C", "omitted")
    ]
    assert sentence.endswith('but has no estimate without "Solo 1".')
    assert "unless" not in sentence


def test_the_findings_name_the_methods_that_disagree():
    outcome = outcome_of("example:spondylitis", better="higher", method="hcp", priors="weak")
    clear = [
        label
        for label in ("RBP", "HCP", "HPP", "BP", "BPbias")
        if effects_of(outcome.methods.fits[label]).lower.iloc[0] > 0
    ]
    assert clear == ["BP", "BPbias"]
    assert "HCP gives no clear difference, but there is a higher outcome under BP and BPbias" in " ".join(
        sentences_of(outcome)
    )


def test_trials_without_events_are_still_trials():
    text = said(with_single_arms(trials(("B", 14, 90, 0, 90), ("B", 11, 80, 0, 80)), ("B", 9, 200)), draws=500)
    assert "the trials' events alone give no estimate" in text
    assert "unanchored" not in text


@pytest.mark.parametrize("method", ["bp", "bp-bias"])
def test_a_common_effect_warns_where_the_trials_show_that_effects_vary(method):
    for last, warns in (103, False), (260, True):
        arms = with_single_arms(trials(*HALVES, ("B", 200, 1000, last, 1000)), ("Placebo", 40, 200))
        assert any(isinstance(note, Caution) for note in ea.borrow(ea.read(arms), method=method).notes) == warns
    assert "BP and BPbias: This method assumes one common effect, but" in " ".join(warnings_of(outcome_of(arms)))


def test_nothing_is_borrowed_from_a_study_of_another_treatment():
    fit = ea.borrow(ea.read(with_single_arms(trials(*HALVES), ("C", 30, 150))))
    assert fit.borrowed().borrowed_patients.dropna().tolist() == [0, 0]
    assert fit.table("beside_rct_only")["length_change"][0] == 0


def test_the_monte_carlo_error_of_the_patients_borrowed_is_their_spread_over_seeds():
    rows = pd.DataFrame(ea.borrow(ea.example("spondylitis"), seed=seed).borrowed().iloc[0] for seed in range(30))
    assert rows.monte_carlo_error.mean() == pytest.approx(rows.borrowed_patients.std(), rel=0.4)


def test_an_unconverged_fit_is_marked_in_every_table_and_plot():
    data = ea.example("spondylitis")
    for draws, marked in (20, True), (None, False):
        fit, methods, tipping = (
            ea.borrow(data, draws=draws),
            ea.borrow(data, method="all", draws=draws),
            ea.tipping(data, draws=draws),
        )
        frames = [fit.effects(), fit.league(), fit.risks(), fit.ranks("higher"), fit.parameters(), fit.borrowed()]
        for frame in *frames, fit.draws(), methods.effects(), tipping.curve("weight"):
            assert ("not_converged" in frame) == marked
            assert "".join(frame.attrs["notes"]).startswith("Not converged") == marked
        figures = [
            fit.plot_forest(),
            fit.plot_studies(),
            fit.plot_league(),
            fit.plot_ranks("higher"),
            fit.plot_traces(),
        ]
        for figure in *figures, methods.plot(), tipping.plot():
            assert ("NOT CONVERGED" in [text.get_text() for text in figure.findobj(Text)]) == marked
        assert tipping.conclusions[0].startswith("Not converged") == marked


def test_only_studies_that_differ_in_size_can_show_a_small_study_effect():
    alike = trials(*[("B", 190, 200, events, 20) for events in (20, 19, 18, 20, 19, 19, 17, 20, 19, 19)])
    assert "Small studies" not in " ".join(warnings_of(outcome_of(alike, measure="RR")))
    assert "Small studies" in " ".join(warnings_of(outcome_of("example:antiplatelet")))
