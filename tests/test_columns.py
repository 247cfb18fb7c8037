"""Every column is used, refused or named, and each study is read from the columns that it has. Data are simulated.

Expected values are closed forms: Woolf's log odds ratio, limits over their quantile, and inverse-variance means.
"""

import numpy as np
import pandas as pd
import pytest
from helpers import PLAIN, as_contrasts, effects_of, read, refused, simulated, table
from scipy import stats

import everyarm as ea
from everyarm.core.notes import Caution

Z = stats.norm.ppf(0.975)


def woolf(a, b, c, d):
    return np.log(a * d / (b * c)), (1 / a + 1 / b + 1 / c + 1 / d) ** 0.5


def printed(ratio, lower, upper, quantile=Z):
    return np.log(ratio), np.log(upper / lower) / (2 * quantile)


def assert_pools(data, *studies, **options):
    effect, se = np.array(studies).T
    fit = effects_of(ea.nma(data, reference="A", effects="common", **PLAIN, **options))
    assert [fit.estimate["B"], fit.se["B"]] == pytest.approx(
        [np.average(effect, weights=se**-2), (se**-2).sum() ** -0.5]
    )


def cautions(data):
    return " ".join(note for note in data.notes if isinstance(note, Caution))


@pytest.mark.parametrize(
    "text",
    [
        "study,treat1,treat2,ai,bi,ci,di,OR,lower,upper\nS,B,A,12,48,21,39,,,\nT,B,A,,,,,1.5,0.9,2.5",
        "study,treat1,treat2,event.e,n.e,event.c,n.c,OR (95% CI)\nS,B,A,12,60,21,60,NR\nT,B,A,,,,,1.5 (0.9 to 2.5)",
        "id,t1,r1,n1,t2,r2,n2,OR,95% CI\nS,B,12,60,A,21,60,,\nT,B,,70,A,,70,1.5,0.9-2.5",
        "id,arm1,r1,n1,arm2,r2,n2,OR,lower,upper\nS,A,21,60,B,12,60,,,\nT,B,,,A,,,1.5,0.9,2.5",
        "study,treatment,events,n,OR,lower,upper\nS,B,12,60,,,\nS,A,21,60,,,\nT,A,,,1,,\nT,B,,,1.5,0.9,2.5",
    ],
)
def test_counts_for_one_study_and_a_ratio_for_another(text):
    data = read(text)
    assert data.measure == "OR"
    assert_pools(data, woolf(12, 48, 21, 39), printed(1.5, 0.9, 2.5))
    assert read(text, measure="RD").studies == ("S",)
    assert '"T"' in cautions(read(text, measure="RD"))


def test_the_arms_show_what_an_effect_beside_them_measures():
    text = "studlab,treat1,treat2,event1,n1,event2,n2,TE,seTE\nS,B,A,30,200,60,200,{},0.2\nT,B,A,,,,,0.2,0.3"
    data = read(text.format(-0.693))
    assert data.measure == "RR"
    assert_pools(data, (np.log(0.5), (1 / 30 + 1 / 60 - 2 / 200) ** 0.5), (0.2, 0.3))
    assert "it is RR, not OR" in refused(read, text.format(-0.693), measure="OR")
    assert "first treatment minus the second" in refused(read, text.format(0.693))
    assert_pools(read(text.format(0.693), column={"effect": "TE"}), (0.693, 0.2), (0.2, 0.3), measure="RR")


def test_log_odds_ratios_from_the_counts_are_not_taken_for_another_measure():
    text = "ai,bi,ci,di,yi,vi\n10,10,5,15,1.0986,0.4667"
    assert read(text, measure="HR").kinds == read(text, measure="MD").kinds == {"binary"}
    assert read(text.replace("1.0986", "0.61"), measure="HR").kinds == {"contrast"}


def test_each_contrast_has_its_own_form():
    data = read("""study,treat1,treat2,logHR,se,variance,HR,lower,upper
        S,B,A,-0.3,0.2,,,,
        T,B,A,0.1,,0.09,,,
        U,B,A,,,,0.8,0.5,1.28
        V,B,A,-0.5,,,,-0.9,-0.1
        W,B,A,-0.22,,,,0.5,1.28""")
    wide = printed(0.8, 0.5, 1.28)
    assert_pools(data, (-0.3, 0.2), (0.1, 0.3), wide, (-0.5, 0.4 / Z), (-0.22, wide[1]))


def test_each_mean_has_its_own_spread():
    text = """study,treatment,mean,sd,se,lower,upper,n
        S,A,5,4,,,,16
        S,B,7,,1.5,,,25
        T,A,6,,,4,8,10
        T,B,9,3,,,,9
        U,A,4,,0.6,,,
        U,B,5,,0.8,,,"""
    assert_pools(read(text), (2, np.hypot(1, 1.5)), (3, np.hypot(2 / stats.t.ppf(0.975, 9), 1)), (1, 1))
    assert "not from" not in " ".join(read(text).notes)
    assert read(text, measure="SMD").studies == ("S", "T")


def test_means_for_one_study_and_differences_for_another():
    text = "study,treatment,mean,sd,n,diff,se\nS,A,5,3,9,,\nS,B,7,4,16,2,1.41\nT,A,,,,NA,\nT,B,,,,0.5,0.7"
    assert_pools(read(text), (2, 2**0.5), (0.5, 0.7), measure="MD")


def test_each_arm_has_its_own_form_of_counts():
    data = read("study,treatment,events,non_events,n,events/n\nS,A,3,7,,\nS,B,4,,12,\nT,A,,,,5/20\nT,B,6,,,6/30")
    assert (data["events"].tolist(), data["n"].tolist()) == ([3, 4, 5, 6], [10, 12, 20, 30])


@pytest.mark.parametrize("baseline", ["1,,", "Ref,,", "1.00 (reference),,", ",,"])
def test_ratios_against_a_baseline_row(baseline):
    data = read(f"study,arm,HR,lower,upper\nS,A,{baseline}\nS,B,0.5,0.25,1\nT,A,1.25,0.8,1.95\nT,B,{baseline}")
    assert_pools(data, printed(0.5, 0.25, 1), printed(1 / 1.25, 0.8, 1.95))


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("study,ai,bi,ci,di,n1i,n2i\nS,5,15,8,12,20,28", ("n2i", "di")),
        ("study,ai,bi,ci,di,n1i\nS,5,15,8,12,25", ("n1i", "bi")),
        ("study,treatment,events,non_events,n\nS,A,5,15,15\nS,B,5,15,20", ("n", "non_events")),
        ("study,treatment,r/n,total\nS,A,5/20,25\nS,B,5/20,20", ("total", "r/n")),
        ("study,treatment,mean,sd,se,n\nS,A,1,8.0,1.0,25\nS,B,1,5.0,1.0,25", ("sd", "se")),
        ("study,treatment,mean,sd,lower,upper,n\nS,A,5,2.0,1.1,8.9,99\nS,B,5,2.0,4.6,5.4,99", ("sd", "lower")),
        ("yi,vi,sei\n0.3,0.20,0.20", ("sei", "vi")),
        ("study,treat1,treat2,MD,se,lower,upper\nS,B,A,1,0.25,0.02,1.98", ("se", "lower")),
        ("study,treat1,treat2,logOR,se,OR\nS,B,A,0.69,0.2,0.50", ("logOR", "OR")),
        ("study,treat1,treat2,HR,lower,upper,95% CI\nS,B,A,1,0.50,2.0,0.80 to 1.25", ("lower", "95% CI")),
    ],
)
def test_columns_that_contradict_each_other_are_refused(text, columns):
    message = refused(read, text)
    assert all(f'"{column}"' in message for column in columns)


def test_columns_that_agree_but_for_rounding_are_read():
    assert read("study,treatment,mean,sd,se,lower,upper,n\nS,A,5,2.2,0.3,4.3,5.7,45")["sd"].tolist() == [2.2]
    text = "study,treat1,treat2,logHR,se,variance,HR,lower,upper\nS,B,A,-0.36,0.12,0.01,0.7,0.55,0.89"
    assert_pools(read(text), (-0.36, 0.12))


@pytest.mark.parametrize(
    ("text", "column", "options"),
    [
        ("study,treatment,events,n,se\nS,A,1,9,1\nS,B,2,9,1", "se", {}),
        ("study,treatment,events,n,py\nS,A,1,9,5\nS,B,2,9,6", "py", {"measure": "OR"}),
        ("study,treatment,events,n,py\nS,A,1,9,5\nS,B,2,9,6", "n", {"measure": "IRR"}),
        ("study,treatment,events,n,dead\nS,A,1,9,5\nS,B,2,9,6", "events", {"column": {"events": "dead"}}),
        ("study,treatment,events,n,HR,lower,upper\nS,A,1,9,,,\nS,B,2,9,2,1,4", "HR", {}),
        ("study,treatment,mean,sd,n,variance\nS,A,1,2,9,4\nS,B,2,2,9,4", "variance", {}),
        ("study,treatment,mean,sd,n,estimate\nS,A,1,2,9,4\nS,B,2,2,9,4", "estimate", {}),
        ("study,treatment,estimate,se,sd\nS,A,1,2,9\nS,B,2,2,9", "sd", {}),
        ("study,treat1,treat2,MD,se,n\nS,B,A,1,2,50", "n", {}),
        ("study,treat1,treat2,MD,se,OR,lower,upper\nS,B,A,1,2,2,1,4", "OR", {"measure": "MD"}),
        ("study,treat1,treat2,MD,se,OR,lower,upper\nS,B,A,1,2,2,1,4", "MD", {"measure": "OR"}),
        ("study,treat1,treat2,HR,lower,upper,se\nS,B,A,2,1,4,0.7", "se", {}),
        ("study,ai,bi,ci,di,yi,vi\nS,1,9,2,8,0.1,0.2", "yi", {}),
        ("study,ai,bi,ci,di,m1i,m2i\nS,1,9,2,8,5,6", "m1i", {}),
        ("study,t1,y1,se1,t2,y2,se2,V,na\nS,A,1,2,B,2,2,4,2", "V", {}),
        ("study,t1,r1,n1,deff1,t2,r2,n2,deff2\nS,A,4,40,2,B,8,40,2", "deff1", {}),
        ("study,drug,treatment,ai,bi,ci,di\nS,x,B,1,9,2,8\nT,y,C,3,9,2,8", "treatment", {}),
    ],
)
def test_a_column_that_has_a_role_and_goes_unused_is_named(text, column, options):
    data = read(text, **options)
    assert column not in data.origins[0].roles
    assert any(f'"{column}"' in note.rpartition("and not from")[2] for note in data.notes)


def test_a_file_whose_columns_are_all_used_has_no_note():
    assert read("study,treatment,events,n,follow_up,randomised,age\nS,A,1,9,2,yes,50\nS,B,2,9,2,yes,50").notes == ()


@pytest.mark.parametrize(
    ("columns", "cells", "level"),
    [
        ("HR,90% CI lower,90% CI upper", "0.5,0.25,1", 90),
        ("HR,Lower 99% CI,Upper 99% CI", "0.5,0.25,1", 99),
        ("HR,lower80,upper80", "0.5,0.25,1", 80),
        ("HR,97.5% CI", "0.5,0.25 to 1", 97.5),
        ("HR (90% CI)", "0.5 (0.25 to 1)", 90),
        ("HR", "0.5 (99% CI 0.25 to 1)", 99),
        ("HR,lower,upper,ci_level", "0.5,0.25,1,0.9", 90),
        ("HR,lower,upper,level", "0.5,0.25,1,3", 95),
    ],
)
def test_limits_are_at_the_level_that_the_file_states(columns, cells, level):
    data = read(f"study,treat1,treat2,{columns}\nS,B,A,{cells}")
    assert_pools(data, printed(0.5, 0.25, 1, stats.norm.ppf(0.5 + level / 200)))
    assert f"{level}% limits" in " ".join(data.notes)


@pytest.mark.parametrize(("lower", "upper", "level"), [("from (80%)", "to (80%)", 0.8), ("q5", "q95", 0.9)])
def test_the_level_of_a_means_limits_under_other_headers(lower, upper, level):
    data = read(f"study,arm,mean,{lower},{upper},n\nS,A,5,3,7,16", column={"lower": lower, "upper": upper})
    assert data["sd"][0] == pytest.approx(4 * 2 / stats.t.ppf(0.5 + level / 2, 15))


def test_limits_of_two_levels_are_refused():
    assert "90% and 99%" in refused(read, "study,treat1,treat2,HR,lower 90%,upper 99%\nS,B,A,0.5,0.25,1")


@pytest.mark.parametrize(
    ("text", "measure"),
    [
        ("yi,sei\n0.62,0.14\n0.81,0.1\n0.74,0.2", "HR"),
        ("yi,vi\n1.6,0.04\n2.1,0.09\n1.3,0.05", "OR"),
        ("yi,vi\n1.6,0.04\n2.1,0.09\n1.3,0.05", None),
        ("study,treat1,treat2,logRR,se\nS,B,A,0.7,0.1\nT,B,A,0.9,0.2", None),
        ("study,treatment,diff,se\nS,A,NA,\nS,B,0.7,0.1\nT,A,NA,\nT,B,0.9,0.2", "HR"),
        ("study,treat1,treat2,TE,seTE,HR,lower,upper\nS,B,A,0.7,0.1,,,\nT,B,A,,,0.5,0.25,1", None),
        # Only the loop shows these: 0.3 against A and 0.36 against A are 0.83 apart as ratios.
        ("study,treat1,treat2,TE,seTE\nS,B,A,0.3,0.15\nT,C,A,0.36,0.15\nU,B,C,0.83,0.15", "OR"),
    ],
)
def test_ratios_in_place_of_their_logs_are_warned_of(text, measure):
    assert "enter their logs" in cautions(read(text, measure=measure))


@pytest.mark.parametrize(
    ("text", "measure"),
    [
        ("yi,sei\n0.62,0.14\n-0.1,0.1\n0.74,0.2", "HR"),
        ("yi,sei\n0.2,0.05\n0.35,0.1\n0.3,0.08", "RR"),
        ("yi,sei\n0.7,0.4\n0.5,0.3\n1.1,0.5", "OR"),
        ("yi,sei\n0.62,0.14\n0.81,0.1\n0.74,0.2", "MD"),
        ("yi,sei\n6.2,1.4\n8.1,1\n7.4,2", None),
        ("logOR,se\n0.5,0.14\n0.6,0.1\n0.7,0.2", None),
        ("study,treat1,treat2,TE,seTE\nS,B,A,1.5,0.15\nT,C,A,0.7,0.15\nU,B,C,0.83,0.15", "OR"),
        ("study,treat1,treat2,logOR,lower,upper\nS,B,A,0.9,0.6,1.2\nT,B,A,0.8,0.4,1.2", None),
    ],
)
def test_ordinary_log_ratios_are_not(text, measure):
    assert cautions(read(text, measure=measure)) == ""


def test_simulated_networks_of_log_ratios_raise_no_alarm_and_their_ratios_do():
    for seed in range(20):
        logs = as_contrasts(simulated(seed, ["AB", "AC", "BC", "AD", "BD", "CD"] * 2, kind="estimate", n=400, tau=0.1))
        assert "logs" not in cautions(ea.read(logs.assign(effect=-logs.effect), measure="OR"))
        assert "logs" in cautions(ea.read(logs.assign(effect=np.exp(logs.effect)), measure="OR"))


def test_a_column_of_measures_is_used():
    text = "study,treat1,treat2,effect,se,measure\nS,B,A,-0.2,0.1,HR\nT,B,A,-0.5,0.2,{}"
    assert read(text.format("HR")).measure == "HR"
    assert "different measures: HR and OR" in refused(read, text.format("OR"))
    assert read(text.format("OR"), where="measure=OR").measure == "OR"
    assert "measure" in read("study,arm,mean,sd,n,measure\nS,A,1,2,9,HAM-D\nS,B,1,2,9,HAM-D").covariates


def test_the_measure_given_to_read_is_the_default():
    text = "study,treatment,events,n\nS,A,10,50\nS,B,20,50"
    assert_pools(read(text, measure="RR"), (np.log(2), (1 / 10 + 1 / 20 - 2 / 50) ** 0.5))
    assert_pools(read(text, measure="RR"), woolf(20, 30, 10, 40), measure="OR")
    assert "binary data cannot give it" in read(text, measure="MD").notes[0]


@pytest.mark.parametrize("header", ["author,year,treatment,events,n", "Authors,Publication year,treat,r,n"])
def test_years_tell_apart_the_trials_of_one_author(header):
    text = f"{header}\nNg,2001,A,5,20\nNg,2001,B,9,20\nNg,2007,A,6,30\nNg,2007,B,8,30\nOrr,2003,A,4,9\nOrr,2003,B,3,9"
    assert read(text).studies == ("Ng 2001", "Ng 2007", "Orr")
    assert read(text, exclude="Ng 2007").studies == ("Ng 2001", "Orr")
    assert read(text, exclude="Ng").studies == ("Orr",)


def test_a_mistyped_year_does_not_split_a_trial():
    assert '"2001" and "2010"' in refused(read, "author,year,treatment,events,n\nNg,2001,A,5,20\nNg,2010,B,9,20")


def test_the_canonical_file_keeps_follow_up_and_covariates_named_like_roles(tmp_path):
    sources = (
        table("study,treatment,mean,sd,n,variance,follow_up\nS,A,1,2,9,7,6\nS,B,2,2,9,8,6"),
        table("study,treat1,treat2,MD,se,n,follow_up\nT,B,A,1,2,50,12"),
    )
    data = ea.read(*sources)
    data.to_csv(tmp_path / "out.csv")
    again = ea.read(*sorted(tmp_path.iterdir()))
    assert again["follow_up"].tolist() == [6, 6, 12, 12]
    pd.testing.assert_frame_equal(pd.DataFrame(dict(again.covariates)), pd.DataFrame(dict(data.covariates)))
    assert again.notes == ()


@pytest.mark.parametrize(
    ("header", "counts", "blanks"),
    [
        ("events1,total1,events2,total2", "6,40,13,45", ",,,"),
        ("r_new,n_new,r_ctl,n_ctl", "6,40,13,45", ",,,"),
        ("Drug,Placebo", "6/40,13/45", ","),
    ],
)
def test_counts_mix_with_ratios_in_any_layout_of_two_groups(header, counts, blanks):
    data = read(f"study,{header},OR,lower,upper\nS,{blanks},0.7,0.4,1.22\nT,{counts},,,", treatments=["B", "A"])
    assert_pools(data, woolf(6, 34, 13, 32), printed(0.7, 0.4, 1.22))


def test_effects_that_run_against_their_arms_are_refused():
    text = "study,t1,r1,n1,t2,r2,n2,OR (95% CI)\nS,A,30,90,B,15,90,0.40 (0.20 to 0.81)"
    assert "second group against the first" in refused(read, text)
    assert_pools(read(text, column={"covariate": "OR (95% CI)"}), woolf(15, 75, 30, 60))
    assert_pools(read(text, column={"ratio": "OR (95% CI)"}), printed(1 / 0.4, 0.2, 0.81))


def test_effects_are_not_taken_to_be_of_the_control_against_the_drug():
    text = "study,Placebo,Drug,OR,lower,upper\nS,13/45,6/40,,,\nT,,,0.7,0.4,1.22"
    assert 'unlikely to be of "Placebo" against "Drug"' in refused(read, text)


def test_the_measure_that_effects_were_worked_out_on_is_named():
    text = f"ai,n1i,ci,n2i,yi,vi\n6,40,15,50,{np.log(0.5)},{1 / 6 - 1 / 40 + 1 / 15 - 1 / 50}"
    assert any("are the arms' RR" in note for note in read(text).notes)
    assert not any("are the arms'" in note for note in read(text, measure="RR").notes)


@pytest.mark.parametrize("counts", [("", ""), ("event1,n1,event2,n2,", "9,60,17,60,")])
def test_v_beside_o_e_is_its_variance(counts):
    assert_pools(read("study,treat1,treat2,{}O-E,V\nS,B,A,{}-3,16".format(*counts), measure="HR"), (-3 / 16, 1 / 4))


def test_a_column_of_measures_settles_that_effects_are_differences():
    data = read("study,treat1,treat2,effect,lower,upper,measure\nS,B,A,2.0,1.5,2.6,MD")
    assert_pools(data, (2, 1.1 / (2 * Z)))


@pytest.mark.parametrize(
    ("title", "header", "cell", "column"),
    [
        ("Survival, with 90% confidence intervals\n", "lower,upper", "", {}),
        (",,,,90% CI,\n", "lower,upper", "", {}),
        ("", "lower,upper,CI", ",90%", {}),
        ("", "lower,upper,confidence", ",0.9", {}),
        ("", "lower,upper,remark", ",90% CI", {}),
        ("", "lo_0.90,hi_0.90", "", {"lower": "lo_0.90", "upper": "hi_0.90"}),
        ("", "lo alpha=0.1,hi alpha=0.1", "", {"lower": "lo alpha=0.1", "upper": "hi alpha=0.1"}),
    ],
)
def test_a_level_is_found_wherever_it_is_stated(tmp_path, title, header, cell, column):
    (path := tmp_path / "a.csv").write_text(f"{title}study,treat1,treat2,HR,{header}\nS,B,A,0.7,0.5,0.98{cell}\n")
    data = ea.read(path, column=column)
    assert_pools(data, printed(0.7, 0.5, 0.98, stats.norm.ppf(0.95)))
    assert cautions(data) == ""


@pytest.mark.parametrize(("above", "below"), [("", "\nS gave a 90% CI\n"), ("90% CIs were converted\n", "")])
def test_a_remark_about_a_level_only_warns(tmp_path, above, below):
    (path := tmp_path / "a.csv").write_text(f"{above}study,treat1,treat2,HR,lower,upper\nS,B,A,0.7,0.5,0.98\n{below}")
    assert_pools(ea.read(path), printed(0.7, 0.5, 0.98))
    assert "ci_level" in cautions(ea.read(path))


def test_limits_at_an_unstated_level_do_not_contradict_their_standard_errors():
    studies, z = [(-0.4, 0.2), (0.1, 0.3)], stats.norm.ppf(0.95)
    rows = "".join(f"\n{se},B,A,{te},{se:.5f},{te - z * se},{te + z * se}" for te, se in studies)
    assert_pools(read(f"studlab,treat1,treat2,TE,seTE,lower,upper{rows}", measure="OR"), *studies)


@pytest.mark.parametrize("baseline", ["1,1,1", "1.00,Ref,Ref", "ref,ref,ref"])
def test_a_baseline_row_may_fill_its_limits(baseline):
    assert_pools(read(f"study,arm,HR,lower,upper\nS,A,{baseline}\nS,B,0.7,0.5,0.98"), printed(0.7, 0.5, 0.98))


def test_a_baseline_row_may_have_a_standard_error_of_zero():
    assert_pools(read("study,arm,logHR,se\nS,A,0,0\nS,B,-0.3,0.2"), (-0.3, 0.2))


def test_a_baseline_of_one_may_have_its_own_standard_error():
    data = read("study,arm,HR,log_se\nS,A,1,0.1\nS,B,0.7,0.2\nS,C,0.5,0.3")
    assert data["se"] ** 2 == pytest.approx([0.01, 0.04 - 0.01, 0.09 - 0.01])
    assert_pools(data, (np.log(0.7), 0.2))


def test_several_imprecise_ratios_that_were_not_logged_are_suspected():
    assert "before they are logged" in cautions(read("TE,seTE\n0.7,0.31\n0.9,0.4\n0.6,0.28", measure="RR"))


@pytest.mark.parametrize(("header", "year"), [("study", "{}"), ("First author", "{}"), ("author", "")])
def test_years_tell_apart_the_trials_of_one_surname(header, year):
    rows = f"Ng,1998,A,9,30\nNg,{year.format(1998)},B,4,30\nNg,2004,A,20,70\nNg,{year.format(2004)},B,11,70"
    assert_pools(read(f"{header},year,arm,r,n\n{rows}"), woolf(4, 26, 9, 21), woolf(11, 59, 20, 50))


@pytest.mark.parametrize(("name", "n"), [("HEART", 28), ("Ng", 30)])
def test_later_reports_of_a_trial_are_not_further_trials(name, n):
    assert "more than one row" in refused(
        read, f"study,year,ai,n1i,ci,n2i\n{name},1998,4,30,9,30\n{name},2004,7,{n},12,30"
    )


def test_two_trials_under_one_name_are_suspected():
    assert 'differ in "id"' in cautions(read("author,id,arm,r,n\nNg,1,A,1,9\nNg,1,B,2,9\nNg,2,C,3,9\nNg,2,D,4,9"))
    assert cautions(read("author,id,arm,r,n\nNg,1,A,1,9\nNg,2,B,2,9\nNg,3,C,3,9\nNg,4,D,4,9")) == ""


def test_different_drugs_are_not_pooled_in_silence():
    assert read("study,arm1,arm2,MD,se\nS,B,A,1,1\nT,C,A,2,1").treatments == ("A", "B", "C")
    assert '"drug" ("B" and "C")' in cautions(read("study,drug,MD,se\nS,B,1,1\nT,C,2,1"))


def test_joined_files_share_their_typography():
    files = (table(f"study,arm,r,n\n{study},5 {mu}g,1,9\n{study},X,2,9") for study, mu in ("S\u00b5", "T\u03bc"))
    assert ea.read(*files).treatments == ("5 \u00b5g", "X")


def test_totals_beside_positives_and_negatives_must_agree():
    assert "n1i" in refused(read, "tpos,tneg,cpos,cneg,n1i,n2i\n5,15,8,12,24,20")


def test_a_formula_that_fails_at_a_zero_cell_gives_way_to_the_counts():
    text = "study,ai,bi,ci,di,OR,lower,upper\nS,3,27,{},30,#DIV/0!,#NUM!,#NUM!"
    assert read(text.format(0))["events"].tolist() == [0, 3]
    assert "#DIV/0!" in refused(read, text.format(1))


def test_an_error_in_a_header_is_named():
    assert "column 5 is the error #REF!" in cautions(read("study,arm,r,n,#REF!\nS,A,1,9,2\nS,B,2,9,2"))


def test_a_relative_risk_is_a_risk_ratio():
    data = read(
        "study,ai,bi,ci,di,Relative risk,lower,upper\nS,6,34,15,35,,,\nT,,,,,0.7,0.5,0.98", treatments=["B", "A"]
    )
    assert_pools(data, (np.log(0.5), (1 / 6 - 1 / 40 + 1 / 15 - 1 / 50) ** 0.5), printed(0.7, 0.5, 0.98))
