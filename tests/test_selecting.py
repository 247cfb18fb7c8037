"""A study on several rows, tables of studies, and files of other programs. Data are simulated."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import PLAIN, arms_of, choices, effects_of, note_of, read, refused, simulated, table

import everyarm as ea

SUBGROUPS = """Analysis group,Analysis number,Subgroup,Study,Experimental cases,Experimental N,Control cases,Control N
    1,1,Men,Ash,10,100,18,100
    1,1,Men,Elm,12,90,20,95
    1,1,Women,Ash,22,80,35,85
    1,1,Women,Oak,5,40,9,45"""
TRIALS = "study,treatment,events,n\nAsh,A,4,90\nAsh,B,7,80\nElm,A,11,60\nElm,B,9,70"
COUNTS = arms_of(read(TRIALS), "events", "n")


def test_subgroups_of_distinct_patients_are_studies_with_a_covariate():
    assert choices(read, SUBGROUPS) == [
        {"distinct": ["Subgroup"]},
        {"where": ["Subgroup=Men"]},
        {"where": ["Subgroup=Women"]},
    ]
    data = read(SUBGROUPS, distinct="Subgroup")
    assert data.studies == ("Ash (Men)", "Elm", "Ash (Women)", "Oak")
    within = ea.nma(data, covariates="Subgroup", at={"Subgroup": "Women"}, effects="common", **PLAIN)
    alone = ea.nma(read(SUBGROUPS, where="Subgroup=Women"), effects="common", **PLAIN)
    pd.testing.assert_frame_equal(within.effects()[["estimate", "lower"]], alone.effects()[["estimate", "lower"]])
    assert read(SUBGROUPS, distinct="Subgroup", exclude="Ash (Men)").studies == ("Elm", "Ash (Women)", "Oak")


def test_time_points_are_not_offered_as_distinct_patients_and_arms_are_not_parted():
    text = "study,arm,r,n,week,dose\nS,A,1,9,4,0\nS,B,2,9,4,5\nS,A,3,9,8,0\nS,B,4,9,8,5"
    assert choices(read, text) == [{"where": ["week=4"]}, {"where": ["week=8"]}]
    assert "would part an arm" in refused(read, text, distinct="dose")


@pytest.mark.parametrize(
    "text",
    [
        "study,set,arm,r,n\nS,a,A,1,9\nS,a,B,2,9\nS,b,A,99,9\nS,b,B,oops,9\nT,b,A,-1,9",
        "study,set,A,B\nS,a,1/9,2/9\nS,b,99/9,oops",
        "study,set,t1,r1,n1,t2,r2,n2,na\nS,a,A,1,9,B,2,9,2\nT,b,A,99,9,A,2,9,3",
        "study,set,treat1,treat2,MD,se\nS,a,B,A,1,1\nT,b,B,A,1,0\nT,b,C,A,1,1",
        "study,set,arm,diff,se\nS,a,A,,\nS,a,B,2,1\nT,b,A,1,\nT,b,B,5,-1",
    ],
)
def test_rows_that_are_not_selected_are_not_checked(text):
    refused(read, text)
    assert read(text, where="set=a").studies == ("S",)


def test_an_id_tells_an_authors_trials_apart_unless_they_look_like_the_same_patients():
    header = "id,author,year,ai,n1i,ci,n2i,visit\n1,Ng,2001,3,30,5,31,a\n"
    assert read(header + "2,Ng,2001,4,50,8,52,a").studies == ("Ng (id 1)", "Ng (id 2)")
    for row in "2,Ng,2001,4,50,5,31,a", "2,Ng,2001,4,30,8,31,a", "2,Ng,2001,4,50,8,52,b":
        assert "more than one row" in refused(read, header + row)
    long = "id,author,arm,r,n\n7,Ng,A,1,9\n7,Ng,B,2,9\n8,Ng,C,3,20\n8,Ng,D,4,20"
    assert read(long).sizes.tolist() == [2, 2]


def with_a_repeated_arm():
    trials = simulated(kind="continuous", tau=1)
    trials = trials.assign(estimate=trials.pop("mean"), se=trials.pop("sd") / trials.pop("n") ** 0.5)
    return pd.concat([trials, trials.iloc[[1]].assign(estimate=trials.estimate[1] + 0.3, se=0.25)]), trials.treatment[1]


def test_arms_kept_apart_agree_with_pooled_arms_under_a_common_effect():
    """Pooling by precision loses nothing then, and Q gains the two arms' own disagreement."""
    trials, name = with_a_repeated_arm()
    apart, pooled = (ea.nma(trials, effects="common", **one) for one in choices(ea.read, trials))
    assert len(apart.data.study) == len(pooled.data.study) + 1
    pd.testing.assert_frame_equal(effects_of(apart), effects_of(pooled))
    for check in "node_split", "contributions":
        pd.testing.assert_frame_equal(apart.table(check).frame(), pooled.table(check).frame())
    gain = apart.inconsistency()["Q"] - pooled.inconsistency()["Q"]
    assert gain[:3].tolist() == pytest.approx([*[0.3**2 / (0.25**2 + trials.se.iloc[1] ** 2)] * 2, 0], abs=1e-9)
    assert "`merge`" in refused(ea.nma, trials, keep_apart=name, heterogeneity="unstructured")


def test_arms_kept_apart_each_have_a_random_effect():
    """Generalised least squares at the fitted τ, with τ²/2 on each arm as in NICE's TSD 2."""
    trials, name = with_a_repeated_arm()
    fit = ea.nma(trials, keep_apart=name, reference="A")
    tau = fit.parameter_summaries["tau"].estimate
    design = np.c_[pd.get_dummies(trials.treatment).iloc[:, 1:], pd.get_dummies(trials.study)].astype(float)
    weight = (trials.se.to_numpy() ** 2 + tau**2 / 2) ** -0.5
    expected = np.linalg.lstsq(design * weight[:, None], trials.estimate * weight)[0][:3]
    assert tau > 0
    assert fit.effects()["estimate"].tolist() == pytest.approx(expected)


def test_arms_kept_apart_survive_being_written_and_read_again(tmp_path):
    trials, name = with_a_repeated_arm()
    data = ea.read(trials, keep_apart=name)
    data.to_csv(tmp_path / "out.csv")
    for again in ea.read(tmp_path / "out.csv"), ea.read(data, group="A"):
        assert again["estimate"].tolist() == data["estimate"].tolist()


def test_a_table_of_studies_is_joined_by_name():
    studies = table("Study,age,follow_up,n\nelm,55,12,130\nAsh,61,6,170\nOak,70,3,10")
    for results in table(TRIALS), read(TRIALS):
        data = ea.read(results, studies)
        assert data.covariates["age"].tolist() == ["61", "61", "55", "55"]
        assert arms_of(data, "events", "n") == COUNTS
    assert '"Oak"' in note_of(data, "described_studies_unused")
    assert ea.read(studies, table(TRIALS))["follow_up"].tolist() == [6, 6, 12, 12]
    assert ea.read(table(TRIALS), studies, where="age>60").studies == ("Ash",)
    assert note_of(ea.read(table(TRIALS), table("study,age\nAsh,61")), "study_not_described").studies == ("Elm",)


def test_what_does_not_describe_the_studies_is_not_joined():
    refused(ea.read, table(TRIALS), table("study,p,q\nOak,3,40\nYew,5,50"))
    assert "several rows" in refused(ea.read, table(TRIALS), table("study,age\nAsh,61\nAsh,62"))
    with_ages = table(TRIALS).assign(age="50")
    assert 'it is "50", but "61"' in refused(ea.read, with_ages, table("study,age\nAsh,61"))


def test_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "review.xlsx", engine="xlsxwriter") as book:
        table(TRIALS).assign(events="1").to_excel(book, sheet_name="Old", index=False)
        table(TRIALS).to_excel(book, sheet_name="Results", index=False)
        table("study,age\nAsh,61\nElm,55").to_excel(book, sheet_name="Studies", index=False)
        book.sheets["Results"].activate()
        book.sheets["Old"].hide()
    data = ea.read(path, study_sheet="Studies")
    assert arms_of(data, "events", "n") == COUNTS
    assert data.covariates["age"].tolist() == ["61", "61", "55", "55"]
    assert '"Old"' in note_of(data, "hidden_sheet_unread")


def test_column_applies_to_the_files_that_have_the_header():
    other = table("study,arm,zzz,n\nOak,A,1,9\nOak,B,2,9")
    assert ea.read(table(TRIALS), other, column={"events": "zzz"})["events"].tolist() == [4, 7, 11, 9, 1, 2]
    assert 'no column "yyy"' in refused(ea.read, table(TRIALS), other, column={"events": "yyy"})


@pytest.mark.parametrize(
    "text",
    [
        '"study" "treatment" "r" "n"\n"1" "Ash 1" "A" 4 90\n"2" "Ash 1" "B" 7 80',
        '"study","treatment","r","n"\n"a","Ash 1","A",4,90\n"b","Ash 1","B",7,80',
        "study\ttreatment\tr\tn\n1\tAsh 1\tA\t4\t90\n2\tAsh 1\tB\t7\t80",
        "study\t\ttreatment\tr\tn\nAsh 1\tA\t\t4\t90\nAsh 1\t\tB\t7\t\t80",
        "study    treatment  r   n\nAsh 1    A          4   90\nAsh 1    B          7   80",
        "study treatment note r  n\nAsh 1 A              4 90\nAsh 1 B         late 7 80",
        "study\ttreatment\tr\tn\tnote\nAsh 1\tA\t4\t90\nAsh 1\tB\t7\t80",
    ],
)
def test_text_as_r_writes_it_and_as_people_align_it(tmp_path, text):
    (path := tmp_path / "data.txt").write_text(text)
    assert arms_of(ea.read(path), "events", "n") == {("Ash 1", "A"): (4, 90), ("Ash 1", "B"): (7, 80)}


def test_an_unheaded_last_column_is_not_taken_for_row_names(tmp_path):
    (path := tmp_path / "data.csv").write_text("study,ai,n1i,ci,n2i\n1,3,30,35,40,50\n2,4,30,35,40,50")
    assert "has 6 cells" in refused(ea.read, path)


def test_a_shared_parameter_file_has_arms_and_differences(tmp_path):
    (path := tmp_path / "tsd.txt").write_text(
        "t.a[,1] t.a[,2] y.a[,1] y.a[,2] se.a[,1] se.a[,2] na.a[]\n1 2 -1 -2 0.3 0.4 2\nEND\n\n"
        "t[,1] t[,2] y[,2] se[,2] na[] V[]\n1 2 -3 0.5 2 NA\nEND"
    )
    fit = ea.nma(path, measure="MD", effects="common", reference="1")
    assert fit.data.studies == ("Study 1", "Study 2")
    assert fit.effects()[["estimate", "se"]].iloc[0].tolist() == pytest.approx([-2, 0.5 / 2**0.5])


@pytest.mark.parametrize("suffix", ["dta", "sav", "xpt", "parquet"])
def test_files_of_other_programs(tmp_path, suffix):
    frame = pd.DataFrame(
        {"study": ["Ash", "Ash", "Elm", "Elm"], "trt": [1, 2, 1, 2], "d": [4, 7, 11, 9], "n": [90, 80, 60, 70]}
    )
    path, labels = tmp_path / f"data.{suffix}", {"trt": {1: "A", 2: "B"}, "d": {4: "few"}}
    if suffix in ("dta", "sav"):
        getattr(pyreadstat, f"write_{suffix}")(frame, path, variable_value_labels=labels)
    else:
        frame["trt"] = frame["trt"].map(labels["trt"])
        frame.to_parquet(path) if suffix == "parquet" else pyreadstat.write_xport(frame, path)
    assert arms_of(ea.read(path), "events", "n") == COUNTS
    path.write_bytes(path.read_bytes()[:60])
    assert "file that can be read" in refused(ea.read, path)


def test_pairwise_leftovers_do_not_compete():
    text = "studlab,treat1,treat2,TE,seTE,Treatment1,Treatment2,.seTE\nS,B,A,2,1,A,C,7"
    assert arms_of(read(text), "estimate") == {("S", "A"): (-1,), ("S", "B"): (1,)}


@pytest.mark.parametrize("last", ["Total,,,2,0.1", "Overall,B,A,2,0.1", "Random effects model,,,2,0.1"])
def test_a_pooled_row_under_effects_is_no_study(last):
    assert read(f"study,treat1,treat2,MD,se\nS,B,A,1,1\nT,B,A,3,1\n{last}").studies == ("S", "T")


def test_each_study_gives_what_it_has():
    text = "study,arm,events,n,exposure,HR,lower,upper\nS,A,4,90,,,,\nS,B,7,80,,,,\n"
    text += "T,A,5,,200,,,\nT,B,9,,210,,,\nU,A,,,,1,,\nU,B,,,,2,1,4"
    data = read(text, measure="HR")
    assert dict(zip(data.studies, data.kind[data.first_arm])) == {"S": "binary", "T": "count", "U": "contrast"}
    both = "study,n1i,m1i,sd1i,n2i,m2i,sd2i,ai,bi,ci,di\nS,50,2,3,54,3,4,20,20,28,12"
    assert [read(both, measure=name)["n"].tolist() for name in ("MD", "OR")] == [[54, 50], [40, 40]]


def test_what_was_not_reported_is_said_once_for_each_study():
    data = read(f"{TRIALS}\nOak,A,,50\nOak,B,,50\nYew,A,0,0\nYew,B,0,0\nFir,A,1,9\nFir,B,2,9\nFir,C,NR,9")
    assert data.notes == (
        'Study "Oak" was left out, since "events" was not reported (lines 6 and 7).',
        'Study "Yew" was left out, since the results were not reported (lines 8 and 9).',
        'In study "Fir", the "C" arm was left out, since "events" was not reported (line 12).',
    )
