"""The certainty of each comparison. But for the diabetes example, the data are simulated and the ratings invented."""

import numpy as np
import pandas as pd
import pytest
from helpers import PLAIN, contrasts, note_of, refused, simulated, table, trials
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit

import everyarm as ea
from everyarm.checks.certainty import rules
from everyarm.checks.certainty.rules import Span

DOMAINS = ["within_study_bias", "reporting_bias", "indirectness", "imprecision", "heterogeneity", "incoherence"]
# Papakonstantinou et al. (2020), at an odds ratio of 1.2: the average risk of bias, imprecision, heterogeneity and
# incoherence.
PUBLISHED = {
    ("Beta blocker", "ACE inhibitor"): "some no no some",
    ("CCB", "ACE inhibitor"): "no no some no",
    ("Diuretic", "ACE inhibitor"): "no no no no",
    ("ACE inhibitor", "Placebo"): "no some no no",
    ("Beta blocker", "ARB"): "no no no no",
    ("CCB", "ARB"): "some no some no",
    ("Diuretic", "ARB"): "no no no no",
    ("ARB", "Placebo"): "no no some no",
    ("CCB", "Beta blocker"): "no no some no",
    ("Diuretic", "Beta blocker"): "no some some no",
    ("Beta blocker", "Placebo"): "no no some some",
    ("Diuretic", "CCB"): "no no some no",
    ("CCB", "Placebo"): "no some some no",
    ("Diuretic", "Placebo"): "no no some no",
    ("ARB", "ACE inhibitor"): "no some some no",
}
JUDGED = "treatment,versus,domain,judgement,reason\n"


def rated(fit, important=1.2, **options):
    return fit.certainty(important, **options).set_index(["treatment", "versus"])


def one_comparison(*rows, important=0.5, rob="low", **options):
    """Of trials of B, each as its difference and standard error."""
    fit = ea.nma(contrasts(*(("B", "Placebo", *row) for row in rows)).assign(rob=rob), effects="common")
    return fit.certainty(important, **options).iloc[0]


def with_ratings(arms):
    return arms.assign(rob=1 + arms.study.str[1:].astype(int) % 3)


def test_it_gives_the_judgements_that_cinemas_authors_publish():
    found = rated(ea.nma("example:diabetes", estimator="dl", **PLAIN))
    judged = found[["within_study_bias", "imprecision", "heterogeneity", "incoherence"]].agg(" ".join, axis=1)
    assert judged.to_dict() == PUBLISHED
    assert set(found.reporting_bias) == set(found.indirectness) == {"not assessed"}


@settings(max_examples=200, derandomize=True)
@given(st.floats(-2, 2), st.floats(0.01, 1.5), st.floats(0, 1.5), st.floats(0.05, 1))
def test_the_counts_are_those_of_cinemas_one_sided_rule(estimate, half, wider, margin):
    def count(reach):
        lower, upper = abs(estimate) - reach, abs(estimate) + reach
        if abs(estimate) + half < margin:
            return (lower <= -margin) + (upper >= margin)
        return 0 if lower > 0 else 1 + (lower <= -margin)

    own, new = (Span(estimate - reach, estimate + reach) for reach in (half, half + wider))
    assert [rules.count_of(span, own, Span(-margin, margin)) for span in (own, new)] == [
        count(half),
        count(half + wider),
    ]


@pytest.mark.parametrize(
    ("rob", "rule", "expected"),
    [
        (["low", "low", "high"], "average", "some"),  # 1.67
        (["low", "low", "high"], "majority", "no"),
        (["low", "low", "some concerns"], "highest", "some"),
        (["low", "some concerns"], "average", "some"),  # a half is rounded up
        (["low", "high"], "majority", "no"),  # a tie goes to the lower
        (["low", "", ""], "majority", "major"),
    ],
)
def test_equal_trials_have_equal_shares_under_each_rule(rob, rule, expected):
    assert one_comparison(*[(2, 0.2)] * len(rob), rob=rob, rule=rule).within_study_bias == expected


def test_an_indirect_estimate_rests_half_on_each_link_and_an_unrated_study_is_never_low():
    rows = contrasts(("B", "Placebo", 2, 0.1), ("B", "Placebo", 2, 0.2), ("C", "Placebo", -2, 0.3))
    fit = ea.nma(rows.assign(rob=["low", "high", ""]), effects="common")
    shares = fit.bias_contributions().set_index(["treatment", "versus"])
    assert shares.loc["C", "B"].tolist() == pytest.approx([0.4, 0, 0.1, 0.5])
    found = rated(fit, 0.5)
    assert found.loc["C", "Placebo"][["within_study_bias", "certainty"]].tolist() == ["not assessed"] * 2
    assert "50% from those with no rating" in found.within_study_bias_reason["C", "B"]
    assert note_of(fit.table("certainty", 0.5), "unrated_as_high").studies == ("T2",)
    bars = fit.plot_bias_contributions(order=["C", "B"]).axes[0].containers
    assert [level[0].get_width() for level in bars] == pytest.approx([40, 0, 10, 50])


def test_without_ratings_nothing_is_called_certain():
    found = rated(ea.nma(contrasts(*[("B", "Placebo", 2, 0.2)] * 3)), 0.5).iloc[0]
    assert found.certainty == "not assessed" and "at best high" in found.certainty_reason


def test_related_concerns_count_once_and_others_add():
    rows = contrasts(*(("B", "Placebo", effect, 0.1) for effect in (-0.3, 0.9) * 3)).assign(rob="some concerns")
    wide = ea.nma(rows).certainty(0.5).iloc[0]
    assert wide[["within_study_bias", "imprecision", "heterogeneity"]].tolist() == ["some"] * 3
    assert wide.certainty == "low" and wide.heterogeneity_steps == 0
    assert one_comparison((0, 1), rob="high").certainty == "very low"


def test_a_common_effect_does_not_hide_heterogeneity():
    scattered = one_comparison(*((effect, 0.1) for effect in (-2, 0, 2, 4, 6)))
    assert (scattered.imprecision, scattered.heterogeneity, scattered.certainty) == ("no", "major", "low")


def test_a_star_cannot_be_tested_which_lowers_only_its_indirect_estimates():
    rows = contrasts(*[("B", "Placebo", 3, 0.1), ("C", "Placebo", -3, 0.1)] * 8).assign(rob="low")
    found = rated(ea.nma(rows), 0.5)
    assert set(found.incoherence) == {"major"}
    assert found.certainty.to_dict() == {("B", "Placebo"): "high", ("C", "Placebo"): "high", ("C", "B"): "moderate"}


def test_a_split_shows_each_side_the_way_round_that_its_row_is():
    rows = contrasts(("B", "A", 2, 0.1), ("C", "A", 1, 0.1), ("C", "B", 1, 0.1)).assign(rob=1)
    found = rated(ea.nma(rows, effects="common", reference="C"), 0.5).loc["B", "C"]
    assert found.incoherence == "major"
    assert "Direct evidence gives -1.196 to -0.804, and indirect evidence 0.723 to 1.277" in found.incoherence_reason


def test_events_per_1000_become_a_range_at_each_comparators_risk():
    fit = ea.nma(trials(("B", 300, 1000, 200, 1000), ("C", 300, 1000, 210, 1000), rob=[1, 1]))
    found, under_b = rated(fit, "30 per 1,000", baseline_risk=0.3), 0.2
    for pair, risk in (("B", "Placebo"), 0.3), (("C", "B"), under_b):
        ends = found.loc[pair, ["unimportant_lower", "unimportant_upper"]].tolist()
        assert ends == pytest.approx(np.exp(logit([risk - 0.03, risk + 0.03]) - logit(risk)))
    assert rated(fit, 0.8)[DOMAINS].equals(rated(fit, 1.25)[DOMAINS])


@pytest.mark.parametrize("important", [None, 0.05, 1, 0, -1, "20%", "2000 per 1000", True])
def test_an_important_effect_that_cannot_be_meant_is_refused(important):
    assert "important" in refused(ea.nma(simulated()).certainty, important)


@pytest.mark.parametrize("options", [{}, {"measure": "RR"}])
def test_a_bayesian_fit_is_judged_by_its_own_intervals_and_on_its_own_measure(options):
    arms = with_ratings(simulated(1, ["AB", "AC", "BC"] * 6, n=600, tau=0.2))
    fit = ea.bayes(arms, reference="A", **options)
    found, league = rated(fit), fit.league().set_index(["treatment", "versus"])
    assert found[["lower", "upper"]].equals(league.loc[found.index, ["lower", "upper"]])
    alike = rated(ea.nma(arms, reference="A", **options))
    for column in "heterogeneity_reason", "incoherence_reason":
        ours, theirs = (one[column].str.extract(r"([\d.]+) to ([\d.]+\d)").astype(float) for one in (found, alike))
        assert ours.to_numpy() == pytest.approx(theirs.to_numpy(), rel=0.08)


def test_single_arm_evidence_is_marked_with_its_share():
    arms = simulated(2, ["AB"] * 4 + ["C"]).assign(rob=lambda arms: np.where(arms.treatment == "C", "high", "low"))
    fit = ea.borrow(arms, reference="A")
    found = rated(fit)
    assert np.isnan(found.not_randomised["B", "A"])
    assert found.loc["C", "A"][["not_randomised", "not_randomised_steps", "certainty"]].tolist() == [1, 2, "very low"]
    assert fit.bias_contributions().high.tolist() == pytest.approx([0, 0.5, 0.5])

    fit = ea.borrow("example:spondylitis")
    lengths = [np.log(one.effects().upper / one.effects().lower)[0] for one in (fit, fit.rct_only())]
    assert fit.certainty(1.2).not_randomised[0] == pytest.approx(1 - (lengths[0] / lengths[1]) ** 2)


def test_an_effect_that_cannot_be_estimated_is_not_rated():
    found = rated(ea.nma(trials(("B", 30, 100, 20, 100), ("C", 9, 100, 0, 100), rob=[1, 1])))
    assert set(found.loc["C", "Placebo"][[*DOMAINS, "certainty"]]) == {"not assessed"}


def test_the_judgement_that_names_most_wins_and_counts_towards_the_rating():
    rows = contrasts(*[("B", "Placebo", 3, 0.1), ("C", "Placebo", -3, 0.1)] * 8).assign(rob="low")
    own = table(
        f"""{JUDGED},,Reporting bias,Some concerns,Few were registered
        Placebo,C,reporting_bias,no,All were
        B,C,overall,Very low,The panel's view"""
    )
    found = rated(ea.nma(rows), 0.5, judgements=own)
    assert found.reporting_bias.tolist() == ["some", "no", "some"]
    assert found.certainty.tolist() == ["moderate", "high", "very low"]
    assert found.proposed.tolist() == [True, True, False]
    assert 'The panel\'s view. The rule gave "low"' in found.certainty_reason["C", "B"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("Z,,imprecision,no,x", 'no treatment "Z"'),
        (",,imprecison,no,x", 'Did you mean "imprecision"'),
        (",,imprecision,low,x", '"no", "some" or "major"'),
        (",,imprecision,,x", "no judgement"),
        ("B,,imprecision,no,x\nC,,imprecision,major,x", "judged otherwise on line"),
    ],
)
def test_a_judgement_that_is_unclear_is_refused_with_its_line(rows, cause):
    message = refused(ea.nma(simulated()).certainty, 1.2, judgements=table(JUDGED + rows))
    assert cause in message and "line" in message


def test_a_table_of_judgements_without_its_treatments_is_refused():
    own = pd.DataFrame({"comparison": ["B vs A"], "domain": "imprecision", "judgement": "no", "reason": "x"})
    assert 'no column headed "treatment"' in refused(ea.nma(simulated()).certainty, 1.2, judgements=own)


def test_another_outcomes_judgement_is_not_applied_and_is_named():
    own = table(f"outcome,{JUDGED}Death,B,A,certainty,very low,Ours\npain,C,A,certainty,very low,Ours")
    found = ea.nma(with_ratings(simulated()).assign(outcome="Pain"), reference="A").table(
        "certainty", 1.2, judgements=own
    )
    assert found["proposed"].tolist()[:2] == [True, False] and "Line 2 " in note_of(found, "option_unused")


def test_multi_arm_trials_alone_are_direct_evidence():
    found = ea.nma(with_ratings(simulated(1, ["ABC"] * 4, n=2000))).certainty(1.2)
    assert not found.incoherence_steps.any()


@pytest.mark.parametrize("seed", range(8))
def test_a_common_effect_is_never_more_precise_in_its_rating_than_random_effects(seed):
    arms = simulated(seed, ["AB"] * 4 + ["AC"] * 3 + ["BC"] * 2, n=300).assign(rob=1)
    common, random = (ea.nma(arms, effects=kind).certainty(1.2) for kind in ("common", "random"))
    worst = common[["imprecision", "heterogeneity"]].map(["no", "some", "major"].index).max(axis=1)
    assert (worst >= random.imprecision.map(["no", "some", "major"].index)).all()


def test_a_prior_of_the_users_own_is_not_credited_to_the_trials():
    """Its precision is 100, and the trial's 4."""
    fit = ea.bayes(contrasts(("B", "Placebo", -2, 0.5)).assign(rob=1), effects="common", prior="effect=normal(-2, 0.1)")
    found = fit.certainty(0.5).iloc[0]
    assert (found.not_randomised, found.certainty) == (pytest.approx(100 / 104, abs=0.01), "low")
