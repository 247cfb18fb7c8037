"""The reviewer's conversions, against meta 8.2-1, metafor 4.8-0, scipy and closed forms. Data are simulated."""

import numpy as np
import pytest
from helpers import arms_of, choices, codes, note_of, read, refused
from scipy import stats
from scipy.special import expit, logit

import everyarm as ea

MEANS = "study,arm,mean,sd,n"


def effect(data, treatment="B", versus="A", **options):
    """The estimate and its variance."""
    fit = ea.nma(data, effects="common", likelihood="normal", reference=versus, **options)
    [row] = [row for row in fit.to_dict()["effects"] if row["treatment"] == treatment]
    return row["estimate"], row["se"] ** 2


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [  # metamean(n = 240, median = 11, ..., method.mean = "Luo", method.sd = "Wan")
        ("median,q1,q3", "11,8,15", (11.3508125, 5.22074689)),
        ("median,iqr", "11,8-15", (11.3508125, 5.22074689)),
        ("Median (IQR)", "11 (8 to 15)", (11.3508125, 5.22074689)),
        ("median,iqr", "11,7", (11, 5.22074689)),
        ("median,min,max", "11,3,30", (11.3385869, 4.83144564)),
        ("Median (range)", "11 [3-30]", (11.3385869, 4.83144564)),
        ("min,q1,median,q3,max", "3,8,11,15,30", (11.5238607, 5.02609626)),
    ],
)
def test_medians_in_every_layout(header, cells, expected):
    blanks = "," * cells.count(",")
    alone = f"study,arm,n,{header}\nS,A,240,{cells}\nS,B,240,{cells}"
    beside_means = f"{MEANS},{header}\nS,A,,,240,{cells}\nS,B,9,2,50,{blanks}"
    of_control = ",".join(f"{name}.c" for name in header.split(","))
    two_groups = f"study,mean.e,sd.e,n.e,mean.c,sd.c,n.c,{of_control}\nT,9,2,50,8,2,50,{blanks}\nS,9,2,50,,,240,{cells}"
    for text, arm in (alone, "A"), (beside_means, "A"), (two_groups, "control"):
        data = read(text)
        assert arms_of(data, "mean", "sd")["S", arm] == pytest.approx(expected)
        assert note_of(data, "mean_from_median").studies == note_of(data, "sd_from_quantiles").studies == ("S",)


@pytest.mark.parametrize(
    ("symmetric", "skewed"),
    [(",8,11,18,", ",8,11,19,"), ("3,,11,,26", "3,,11,,28"), ("3,8,11,14,26", "3,8,11,14,30")],
)
def test_skew_is_where_conv_fivenum_finds_it(symmetric, skewed):
    data = read(f"study,arm,n,min,q1,median,q3,max\nS,A,40,{symmetric}\nT,A,40,{skewed}")
    assert note_of(data, "skewed").studies == ("T",)


def test_only_what_is_missing_is_converted_and_only_from_what_can_be_its_source():
    assert arms_of(read(f"{MEANS},median,q1,q3\nS,A,9,2,40,11,8,15"), "mean", "sd") == {("S", "A"): (9, 2)}
    of_scale = read(f"{MEANS},range\nS,A,9,2,40,0-63\nT,A,9,,40,0-63")
    assert of_scale.studies == ("S",)
    assert "out of order" in refused(read, "study,arm,n,median,q1,q3\nS,A,40,18,8,15")


T, P = stats.ttest_ind_from_stats(7, 3, 25, 5, 3, 30)
SE, QUANTILE = 2 / T, stats.t.ppf(0.975, 53)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("p", f"{P}"),
        ("P value", f"p = {P}"),
        ("t_value", f"{-T}"),
        ("se_diff", f"{SE}"),
        ("diff_lower,diff_upper", f"{2 - QUANTILE * SE},{2 + QUANTILE * SE}"),
    ],
)
def test_an_sd_from_the_test_of_a_difference(header, cells):
    blanks = "," * cells.count(",")
    for text in (
        f"{MEANS},{header}\nS,A,5,,30,{blanks}\nS,B,7,,25,{cells}\nT,A,1,3,9,{cells}\nT,B,2,3,9,{cells}",
        f"{MEANS},{header}\nS,A,5,3,30,{cells}\nS,B,7,,25,{blanks}",
        f"study,m1i,sd1i,n1i,m2i,sd2i,n2i,{header}\nS,7,,25,5,,30,{cells}",
        f"study,mean1,n1,mean2,n2,{header}\nS,7,25,5,30,{cells}",
    ):
        data = read(text)
        assert data["sd"].tolist() == pytest.approx([3] * len(data.study))
        assert note_of(data, "sd_from_test").studies == ("S",)


def test_p_values_that_give_less():
    rows = "S,A,5,,30,\nS,B,7,,25,<0.05\nT,A,5,,30,NS\nT,B,7,,25,NS"
    data = read(f"{MEANS},p\n{rows}")
    assert data.studies == note_of(data, "p_value_is_bound").studies == ("S",)
    assert stats.ttest_ind_from_stats(7, data["sd"][0], 25, 5, data["sd"][0], 30).pvalue == pytest.approx(0.05)


def test_a_standard_error_from_a_p_value():
    data = read("study,treat1,treat2,HR,p\nS,B,A,0.7,0.03")
    assert effect(data) == pytest.approx((-0.3566749, 0.0270140), rel=1e-5)  # conv.wald
    assert effect(read(f"study,treat1,treat2,MD,p,n1,n2\nS,B,A,2,{P},25,30")) == pytest.approx((2, SE**2))


def test_limits_at_the_level_given():
    assert effect(read("study,treat1,treat2,MD,lower,upper\nS,B,A,2,1,3", ci_level=85))[1] == pytest.approx(
        stats.norm.ppf(0.925) ** -2
    )


def test_a_missing_sd_comes_from_the_arms_most_like_it():
    rows = "S,A,1,2,11,x\nS,B,1,4,31,x\nT,A,1,9,20,y\nT,B,1,,20,y\nU,A,1,,20,x\nU,B,1,,20,x"
    assert read(f"{MEANS},scale\n{rows}").studies == ("S",)
    data = read(f"{MEANS},scale\n{rows}", impute_sd=True, measure="SMD")
    assert data["sd"].tolist() == pytest.approx([2, 4, 9, 9, 13**0.5, 13**0.5])  # (10 * 4 + 30 * 16) / 40
    assert "same scale" in refused(ea.nma, read(f"{MEANS},other\n{rows}", impute_sd=True), measure="SMD")


SCORES = f"""{MEANS},type
    S,A,20,4,50,final
    S,B,18,4,50,final
    T,A,21,4,50,final
    T,B,19,4,50,final
    U,A,19,2,50,change
    U,B,15,2,50,change"""


def test_change_scores_are_pooled_for_md_and_kept_apart_otherwise():
    data = read(SCORES)
    assert effect(data) == pytest.approx(((2 * -2 + 4 * -4) / 6, 0.64 / 6))
    fit = ea.nma(data, reference="A", effects="common")
    assert fit.risks().set_index("treatment")["estimate"]["A"] == pytest.approx(20.5)
    assert [ea.nma(data, measure="SMD", **one).data.studies for one in choices(ea.nma, data, measure="SMD")] == [
        ("S", "T"),
        ("U",),
    ]
    assert ea.nma(read(SCORES, where="score_type=change"), measure="SMD").data.studies == ("U",)
    for work, options in (
        (ea.borrow, {}),
        (ea.historical, {"treatment": "A", "arms": "all"}),
        (ea.nma, {"baseline": "random"}),
        (ea.bayes, {"covariates": "baseline_risk", "reference": "A"}),
    ):
        assert "compares means across studies" in refused(work, data, **options)


@pytest.mark.parametrize(
    "text",
    [f"{MEANS}\nS,A,5,2,20\nS,B,7,2,20", "study,arm,r,n\nS,A,5,20\nS,B,9,20", "study,treat1,treat2,MD,se\nS,B,A,2,1"],
)
def test_a_reversed_scale_turns_the_effect_once(tmp_path, text):
    estimate, variance = effect(read(text))
    header, *rows = text.splitlines()
    declared = read("\n".join([f"{header},reverse", *(f"{row},yes" for row in rows)]))
    declared.to_csv(tmp_path / "out.csv")
    for data in declared, read(text, reverse="S"), ea.read(tmp_path / "out.csv"), ea.read(declared, group="A"):
        assert effect(data) == pytest.approx((-estimate, variance))


def test_a_column_of_directions_warns_and_changes_nothing():
    data = read(f"{MEANS},higher_is_better\nS,A,5,2,20,yes\nT,A,6,2,20,no\nU,A,7,2,20,yes")
    assert note_of(data, "scales_run_both_ways").studies == ("T",)
    assert data["mean"].tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    ("text", "measure", "expected", "tolerance"),
    [  # escalc's MC, SMCRP (whose small-sample correction differs) and MPORM
        (f"{MEANS},design\nS,B,5,2,20,crossover\nS,A,3.5,2.4,20,crossover", None, (1.5, 0.2), 1e-9),
        (f"{MEANS},design\nS,B,5,2,200,Cross-over\nS,A,3.5,2.4,200,", "SMD", (0.6772762, 0.0047798), 2e-3),
        ("study,arm,r,n,crossover,corr\nS,B,20,50,yes,0.4\nS,A,10,50,yes,0.4", None, (0.9808293, 0.1266837), 1e-6),
    ],
)
def test_crossover_trials(text, measure, expected, tolerance):
    assert effect(read(text, measure=measure, crossover_correlation=0.6)) == pytest.approx(expected, rel=tolerance)


def test_a_correlation_that_the_arms_of_a_crossover_trial_cannot_share_is_refused():
    """A matrix of k variables with one correlation r has the eigenvalue 1 + (k - 1) r."""
    text = f"{MEANS},crossover\nS,A,1,0.1,20,yes\nS,B,2,2,20,yes\nS,C,2,2,20,yes\nS,D,3,2,20,yes"
    assert 'The correlation for "S" is too far below zero' in refused(read, text, crossover_correlation=-0.34)
    assert effect(read(text, crossover_correlation=-0.33), "D", "B") == pytest.approx((1, 8 * 1.33 / 20))


def test_a_crossover_trial_of_three_treatments_and_one_without_a_correlation():
    text = f"{MEANS},crossover\nS,A,1,2,20,yes\nS,B,2,3,20,yes\nS,C,4,4,20,yes"
    assert effect(read(text, crossover_correlation=0.5), "C", "B") == pytest.approx((2, (9 + 16 - 12) / 20))
    assert note_of(read(text), "crossover_as_parallel").severity == "warning"
    assert effect(read(text), "C", "B") == pytest.approx((2, 25 / 20))


@pytest.mark.parametrize(
    ("header", "first", "second", "options"),
    [
        ("icc,cluster_size", "0.02,29.761904762", ",", {}),
        ("icc,clusters", "0.02,10", "0.02,11", {}),
        ("total_clusters", "21", "21", {"icc": 0.02}),
    ],
)
def test_a_design_effect_from_an_icc(tmp_path, header, first, second, options):
    """The example of the Cochrane Handbook (23.1.4.2): 63/295 and 84/330 become 40/187 and 53/209."""
    data = read(f"study,arm,r,n,{header}\nS,A,63,295,{first}\nS,B,84,330,{second}", **options)
    data.to_csv(tmp_path / "out.csv")
    for one in data, ea.read(tmp_path / "out.csv"):
        assert (one["events"].tolist(), one["n"].tolist()) == ([40, 53], [187, 209])


def test_clusters_that_are_unclear():
    text = "study,arm,r,n,icc,clusters\nS,A,60,300,0.1,10\nS,B,90,300,0.1,10"
    assert [read(text, **one)["n"][0] for one in choices(read, text)] == [
        round(300 / 3.9),
        pytest.approx(300 / 6.9, abs=2),
    ]
    assert "clustering_ignored" in [
        note.code for note in read("study,arm,r,n,icc\nS,A,60,300,0.1\nS,B,90,300,0.1").notes
    ]


MISSING = "study,arm,events,n,missing\nS,Drug,30,80,20\nS,Placebo,20,90,10"


@pytest.mark.parametrize(
    ("options", "events"),
    [
        ({"missing": "events"}, [50, 30]),
        ({"missing": "non-events"}, [30, 20]),
        ({"missing": "best-case", "event_is": "good"}, [50, 20]),
        ({"missing": "best-case", "event_is": "bad"}, [30, 30]),
        ({"missing": "worst-case", "event_is": "good"}, [30, 30]),
        ({"missing": "worst-case", "event_is": "bad"}, [50, 20]),
        ({"missing": "best-case", "event_is": "good", "favour": "Placebo"}, [30, 30]),
    ],
)
def test_imputed_participants(options, events):
    randomised = "study,arm,events,n_randomised,missing\nS,Drug,30,100,20\nS,Placebo,20,100,10"
    wide = "study,r_Drug,n_Drug,missing_Drug,r_Placebo,n_Placebo,missing_Placebo\nS,30,80,20,20,90,10"
    for text in MISSING, randomised, wide:
        data = read(text, **options)
        assert (data["events"].tolist(), data["n"].tolist()) == (events, [100, 100])
    assert read(MISSING)["n"].tolist() == [80, 90]


def test_informative_missingness_of_events_against_simulation():
    rng, draws = np.random.default_rng(1), 400_000

    def log_odds(events, n, missing, ratio):
        risk, share = (
            rng.binomial(n, events / n, draws) / n,
            rng.binomial(n + missing, missing / (n + missing), draws) / (n + missing),
        )
        return logit((1 - share) * risk + share * expit(logit(risk) + rng.normal(np.log(ratio), 0.3, draws)))

    simulated = log_odds(300, 800, 200, 2) - log_odds(200, 900, 100, 0.5)
    text = "study,arm,events,n,missing\nS,B,300,800,200\nS,A,200,900,100"
    data = read(text, missing="informative", missing_effect={"B": 2, "A": 0.5}, missing_sd=0.3)
    assert effect(data) == pytest.approx((simulated.mean(), simulated.var()), rel=0.015)
    assert effect(read(text, missing="informative", missing_effect=1)) == pytest.approx(effect(read(text)))


def test_informative_missingness_of_means():
    """The variance of a product of independent variables: the share missing, and their difference."""
    data = read(
        f"{MEANS},missing\nS,B,5,2,80,20\nS,A,3,2,100,0", missing="informative", missing_effect=-3, missing_sd=2
    )
    of_share = 0.2 * 0.8 / 100
    assert effect(data) == pytest.approx((2 - 0.6, 4 / 80 + 4 / 100 + of_share * 9 + of_share * 4 + 0.04 * 4))


def test_an_assumption_that_is_incomplete_or_idle_is_refused():
    assert choices(read, MISSING, missing="worst-case") == [{"event_is": "good"}, {"event_is": "bad"}]
    assert "does nothing" in refused(read, MISSING, missing_sd=1)
    assert "No column gives" in refused(read, "study,arm,r,n\nS,A,1,9\nS,B,2,9", missing="events")


@pytest.mark.parametrize(
    "text",
    [
        "study,treat1,treat2,MD,se,n1,n2\nS,B,A,1,0.2,60,100\nS,A,C,-3,0.25,100,40",
        "study,arm,diff,se,n\nS,B,1,0.2,60\nS,A,,,100\nS,C,3,0.25,40",
    ],
)
def test_effects_against_one_arm(text):
    of_sizes = 0.01636634  # vcalc
    assert effect(read(text, measure="MD"), "C", "B") == pytest.approx((2, 0.1025 - 2 * of_sizes))
    assert effect(read(text, measure="MD"), "C", "A") == pytest.approx((3, 0.0625))
    unsized = text.replace(",n1,n2", ",a,b").replace("se,n", "se,a")
    assert choices(read, unsized) == [{"contrast_correlation": 0.5}]
    data = read(unsized, measure="MD", contrast_correlation=0.3)
    assert effect(data, "C", "B") == pytest.approx((2, 0.1025 - 2 * 0.3 * 0.05))


def test_a_gap_is_judged_against_the_standard_errors():
    def triangle(third):
        return f"study,treat1,treat2,MD,se\nS,B,A,1.000,0.3\nS,C,A,0.950,0.3\nS,B,C,{third:.3f},0.3"

    data = read(triangle(0.17))
    assert effect(data)[0] == pytest.approx(1.04)
    assert "0.4 of a standard error" in note_of(data, "effects_reconciled")
    assert "effects_reconciled" not in codes(ea.nma(read(triangle(0.05))))
    assert 'sign, above all that of "B" against "C"' in refused(read, triangle(-0.05))
    assert "sign" not in refused(read, triangle(0.6))


def test_a_precise_effect_takes_little_of_a_gap():
    data = read("study,treat1,treat2,MD,se\nS,B,A,2.00,0.1\nS,C,A,1.00,1\nS,B,C,1.35,1")
    assert effect(data)[0] == pytest.approx(2 + 0.35 * 0.01 / 2.01)


@pytest.mark.parametrize("correlation", [None, 0.7])
def test_a_paired_test_is_not_paired_again(correlation):
    data = read(
        f"{MEANS},p,design\nS,A,10,,20,0.01,crossover\nS,B,12,,20,,crossover", crossover_correlation=correlation
    )
    assert effect(data) == pytest.approx((2, (2 / stats.t.ppf(0.995, 19)) ** 2))


@pytest.mark.parametrize("design", ["not crossover", "crossover: first period only", "parallel with crossover"])
def test_what_is_no_crossover_trial(design):
    data = read(f"{MEANS},design\nS,A,1,2,20,{design}\nS,B,2,2,20,{design}", crossover_correlation=0.5)
    assert effect(data) == pytest.approx((1, 0.4))


def test_merged_arms_are_pooled_before_anything_is_assumed_of_the_missing():
    text, merge = "study,arm,events,n,missing\nS,B1,2,40,1\nS,B2,30,40,2\nS,A,20,40,5", {"B": ["B1", "B2"]}
    assert effect(read(text, merge=merge, missing="informative", missing_effect=1)) == pytest.approx(
        effect(read(text, merge=merge))
    )
    best = {"merge": merge, "missing": "best-case", "event_is": "good"}
    assert arms_of(read(text, favour="B", **best), "events", "n")["S", "B"] == (35, 83)
    assert 'no treatment "B1"' in refused(read, text, favour="B1", **best)


def test_the_missing_are_subtracted_before_an_sd_is_worked_out():
    data = read("study,arm,mean,se,n,missing\nS,A,1,1,100,36\nS,B,2,1,100,36", n_counts="randomised")
    assert (data["n"].tolist(), data["sd"].tolist()) == ([64, 64], [8, 8])


def test_a_design_effect_leaves_the_assumptions_own_variance_alone():
    text = f"{MEANS},missing,design_effect\nS,A,1,4,400,100,5\nS,B,2,4,400,100,5"
    of_arm = 5 * (16 / 400 + 9 * 0.16 / 500) + 0.04 * 9
    assert effect(read(text, missing="informative", missing_sd=3))[1] == pytest.approx(2 * of_arm)


def test_reversing_a_study_reverses_its_parts():
    text = f"{MEANS},sex\nS,A,1,2,20,M\nS,B,2,2,20,M\nS,A,3,2,20,F\nS,B,4,2,20,F"
    assert read(text, distinct="sex", reverse="S")["mean"].tolist() == [-1, -2, -3, -4]


def test_where_takes_score_types_as_they_were_understood():
    text = f"{MEANS},score_type\nS,A,1,2,20,CFB\nS,A,9,2,20,Endpoint\nT,A,2,2,20,Change\nU,A,8,2,20,"
    assert [read(text, where=f"score_type={kind}")["mean"].tolist() for kind in ("change", "final")] == [[1, 2], [9, 8]]


def test_a_total_of_clusters_needs_every_arm():
    text = "study,arm,r,n,dose,total_clusters\nS,A,40,400,0,30\nS,B,80,400,1,30\nS,C,80,400,2,30"
    assert "clusters of 40." in note_of(read(text, icc=0.05), "design_effect_from_icc")
    assert "cluster_size" in refused(read, text, icc=0.05, where="dose<2")


def test_columns_that_other_rows_show_to_be_something_else():
    ages = read(f"{MEANS},median,range\nS,A,9,2,40,61,18-80\nT,A,,,40,58,20-79")
    assert (ages.studies, note_of(ages, "medians_of_other").severity) == (("S",), "warning")
    own = read(f"{MEANS},p\nS,A,5,3,30,<0.001\nS,B,7,3,25,0.01\nT,A,5,,30,<0.001\nT,B,6,,25,<0.001")
    assert own.studies == note_of(own, "test_of_each_arm").studies == ("S",)
    multipliers = f"{MEANS},reverse\nS,A,5,3,30,1\nT,A,5,3,30,-1"
    assert choices(read, multipliers, where="reverse=1") == [{"column": {"covariate": "reverse"}}]
