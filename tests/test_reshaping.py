"""Reshaping data without editing the file, and warnings of what looks wrong."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import as_contrasts, command_here, effects_of, read, refused, simulated

import everyarm as ea


def test_a_faulty_study_can_be_excluded():
    text = "study,treatment,events,n\nS,A,1,9\nS,B,2,9\nBad,A,20,9\nBad,B,x,9"
    data = read(text, exclude="Bad")
    assert (data.studies, data.notes) == (("S",), ('Study "Bad" was excluded on request.',))
    assert 'Did you mean "Bad"?' in refused(read, text, exclude="bad")


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"region": "EU"}, "ST"),
        ("year>=2002", "TU"),
        (["region!=EU", "year<2010"], "U"),
        (["year=2001", "year=2003.0"], "SU"),
    ],
)
def test_where(where, kept):
    data = read(
        (
            "study,treatment,events,n,region,year\nS,A,1,9,EU,2001\nS,B,2,9,,\nT,A,1,9,EU,2002\nT,B,3,9,EU,2002\nU,A,1,9,US,2003\nU,B,4,9,US,2003"
        ),
        where=where,
    )
    assert data.studies == tuple(kept)
    assert all(f'"{study}"' in " ".join(data.notes) for study in set("STU") - set(kept))


def test_merged_arms_have_the_mean_and_sd_of_their_patients():
    patients = pd.DataFrame(
        {"treatment": ["A"] * 4 + ["low"] * 3 + ["high"] * 5, "value": np.random.default_rng(0).normal(size=12)}
    )
    arms = patients.groupby("treatment").value.agg(mean="mean", sd="std", n="size").assign(study="S")
    data = ea.read(arms, merge={"B": ["low", "high"]})
    assert [data[name][1] for name in ("mean", "sd", "n")] == pytest.approx(
        [patients.value[4:].mean(), patients.value[4:].std(), 8]
    )


def test_merging_contrasts_equals_merging_their_arms():
    arms = simulated(kind="estimate")
    fits = [ea.nma(ea.read(table, merge={"BC": ["B", "C"]}), measure="MD") for table in (arms, as_contrasts(arms))]
    np.testing.assert_allclose(*(effects_of(fit)[["estimate", "se"]] for fit in fits))


def test_a_trial_merged_to_one_arm_is_set_aside():
    data = ea.read(simulated(designs=["AB", "BC", "C"]), merge={"B": ["C"]})
    assert data.studies == ("S0", "S2")
    assert 'Study "S1" was left with one usable arm' in " ".join(data.notes)


def test_merge_settles_a_repeated_arm_and_a_second_spelling():
    data = read("study,treatment,events,n\nS,A,1,9\nS,B,2,9\nS,B,3,8\nT,a,1,9\nT,B,1,9", merge={"B": "B", "A": "a"})
    assert (data.treatments, data["events"].tolist()) == (("A", "B"), [1, 5, 1, 1])


def test_the_command_reshapes(tmp_path):
    simulated(designs=["AB", "AC", "AB", "DE"]).to_csv(tmp_path / "a.csv", index=False)
    out = json.loads(
        command_here("nma", tmp_path / "a.csv", "--merge", "X=B,C", "--group", "A", "--exclude", "S2", "--json").stdout
    )
    assert ({row["treatment"] for row in out["effects"]}, out["statistics"]["Q_df"]) == ({"X"}, 1)


def warnings_about(arms):
    return " ".join(ea.nma(ea.read(arms)).notes)


def test_suspicious_data_are_named_in_every_fit():
    arms = simulated(designs=["AB"] * 6, kind="continuous")
    third = arms.study == "S2"
    assert "S2" not in warnings_about(arms)
    assert 'study "S2" look like standard errors' in warnings_about(
        arms.assign(sd=arms.sd.mask(third, arms.sd / arms.n**0.5))
    )
    assert '"S2" is far from' in warnings_about(
        arms.assign(mean=arms["mean"].mask(third & (arms.treatment == "B"), 90))
    )
    assert '"S2" and "Copy" have identical' in warnings_about(pd.concat([arms, arms[third].assign(study="Copy")]))


@pytest.mark.parametrize(
    ("one", "other", "similar"),
    [
        ("Metformin", "Metfromin", True),
        ("Anti-TNF", "Anti TNF", True),
        ("Drug B", "Drug C", False),
        ("Dose 1.5", "Dose 15", False),
    ],
)
def test_near_duplicate_labels(one, other, similar):
    assert ("nearly the same" in warnings_about(simulated().replace({"treatment": {"B": one, "C": other}}))) == similar


def test_a_merge_does_not_hide_a_repeated_row():
    assert "listed 2 times" in refused(read, "study,t,r,n\nS,A,1,9\nS,B,2,9\nS,B,2,9", merge={"C": "B"})


def test_where_picks_a_time_point_or_a_dose():
    weeks = "study,t,r,n,week\nS,A,1,9,4\nS,B,2,9,4\nS,A,3,9,12\nS,B,4,9,12\nT,A,5,9,4\nT,A,6,9,12"
    assert read(weeks, where="week=12")["events"].tolist() == [3, 4, 6]
    assert "listed 2 times" in refused(read, weeks, where="week>0")
    assert read("study,t,r,n,dose\nS,A,1,9,\nS,B,2,9,10\nS,C,3,9,20", where="dose<=10").treatments == ("A", "B")


def test_merged_arms_are_pooled_before_a_design_effect_divides_them():
    text = "study,treatment,events,n,deff\nS,A,9,90,3\nS,low,4,100,3\nS,high,2,110,3"
    data = read(text, merge={"B": ["low", "high"]})
    assert (data["events"].tolist(), data["n"].tolist(), len(data.notes)) == ([3, 2], [30, 70], 3)


def test_a_design_effect_keeps_zero_cells_and_risks_and_says_when_it_cannot_be_met():
    rng = np.random.default_rng(0)
    n = rng.integers(40, 400, 2000)
    few = rng.integers(0, 12, len(n))
    arms = pd.DataFrame({"study": np.arange(len(n)) // 2, "treatment": np.tile(["A", "B"], len(n) // 2), "n": n})
    arms = arms.assign(events=np.where(arms.study % 2, few, n - few), deff=1.1 + arms.study % 50 / 10)
    data = ea.read(arms)
    assert (np.r_[data["events"], data["n"]] % 1 == 0).all()
    np.testing.assert_allclose(data["events"] / data["n"], arms.events / n, rtol=0.12)
    np.testing.assert_allclose(1 - data["events"] / data["n"], 1 - arms.events / n, rtol=0.12)
    warned = " ".join(note for note in data.notes if "too small to stay whole" in note)
    assert all(f'"{study}"' in warned for study in arms.study[np.abs(n / data["n"] / arms.deff - 1) > 0.15])


def test_a_design_effect_keeps_a_small_counts_rate_and_inflates_a_contrasts_variance():
    data = read("study,treatment,events,exposure,deff\nS,A,5,100,2\nS,B,40,100,2")
    assert (data["events"] / data["exposure"]).tolist() == pytest.approx([0.05, 0.4])
    contrast = read("study,treat1,treat2,MD,se,deff\nS,B,A,1,0.5,4")
    assert effects_of(ea.nma(contrast, interval="wald")).se.tolist() == pytest.approx([1])


@pytest.mark.parametrize(
    ("last", "measure", "warning"),
    [
        ("V,A,30,1,100\nV,B,24,1,100", None, "look like standard errors"),
        ("V,A,30,1,100\nV,B,24,1,100", "SMD", "look like standard errors"),
        ("V,A,3,1,100\nV,B,2.4,1,100", None, "another scale"),
        ("V,A,3,1,100\nV,B,2.4,1,100", "SMD", None),
        ("V,A,30,1,100\nV,B,29.4,1,100", "SMD", None),
    ],
)
def test_small_sds_are_judged_by_their_means_and_the_measure(last, measure, warning):
    others = "".join(f"{study},A,{31 + at},10,100\n{study},B,{25 + at},10,100\n" for at, study in enumerate("STU"))
    notes = [
        note for note in read(f"study,arm,mean,sd,n\n{others}{last}", measure=measure).notes if "sd values" in note
    ]
    assert [warning in note for note in notes] == ([True] if warning else [])
