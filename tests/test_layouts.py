"""One simulated data set in every layout that can hold it gives the same estimates."""

import numpy as np
import pandas as pd
import pytest
from helpers import PLAIN, as_contrasts, effects_of, league_of, read, refused, simulated
from scipy import stats

import everyarm as ea

ARMS = {kind: simulated(1, kind=kind) for kind in ("binary", "continuous", "count", "estimate")}
TWO = {kind: simulated(1, ["AB"] * 5, kind=kind) for kind in ARMS}
Z = stats.norm.ppf(0.975)


def same(source, arms, measure=None, tolerance=1e-9, **options):
    got, want = (
        league_of(ea.nma(data, measure=measure, **PLAIN)) for data in (ea.read(source, **options), ea.read(arms))
    )
    pd.testing.assert_frame_equal(got[["estimate", "se"]], want[["estimate", "se"]], atol=tolerance)


def headed(frame, header):
    return frame.set_axis(header.split(","), axis=1)


def wide(arms, pattern, **stubs):
    table = arms.assign(arm=arms.groupby("study").cumcount() + 1).pivot(index="study", columns="arm")
    order = [(name, arm) for arm in table.columns.levels[1] for name in stubs]
    return table[order].set_axis([pattern.format(stubs[name], arm) for name, arm in order], axis=1)


def pairs(arms):
    return arms.merge(arms, on="study", suffixes=("1", "2")).query("treatment1 > treatment2")


def differences(arms):
    first = arms.groupby("study").transform("first")
    is_first = arms.treatment == first.treatment
    return arms.assign(
        estimate=(arms.estimate - first.estimate).mask(is_first), se=np.hypot(arms.se, first.se).mask(is_first, arms.se)
    )


@pytest.mark.parametrize(
    ("kind", "header"),
    [
        ("binary", "study,treatment,responders,sampleSize"),
        ("binary", "studyn,trtc,r,n"),
        ("binary", "s.id,t.id,r,n"),
        ("binary", "Study,Treatment,outcome,N"),
        ("binary", "Study,T,R,N"),
        ("binary", "id,t,r,n"),
        ("continuous", "study,treatment,mean,std.dev,sampleSize"),
        ("continuous", "Study,Treatment,outcome,sd,N"),
        ("continuous", "id,t,y,sd,n"),
        ("count", "study,treatment,responders,exposure"),
        ("count", "study,trt,r,E"),
        ("count", "s.id,t.id,r,py"),
        ("count", "Study,Treatment,outcome,time"),
        ("estimate", "study,treatment,mean,std.err"),
        ("estimate", "study,trt,y,se"),
    ],
)
def test_long(kind, header):
    same(headed(ARMS[kind], header), ARMS[kind])


@pytest.mark.parametrize("pattern", ["{}.{}", "{}{}", "{}..{}."])
def test_wide(pattern):
    same(wide(ARMS["binary"], pattern, treatment="T", events="R", n="N"), ARMS["binary"])
    same(wide(ARMS["continuous"], pattern, treatment="T", mean="Mean", sd="SD", n="N"), ARMS["continuous"])


def bugs_text(table, tmp_path, separator=" "):
    table = table.assign(**{"na[]": table.filter(regex=r"^t\[").notna().sum(axis=1)})
    rows = [
        separator.join([*row.fillna("NA").astype(str), f"# {study}"]) for study, row in table.astype(object).iterrows()
    ]
    path = tmp_path / "data.txt"
    path.write_text("\n".join(["list(ns=10, nt=4)", separator.join([*table.columns, "# ID"]), *rows, "END"]))
    return path


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_bugs(tmp_path, separator):
    path = bugs_text(wide(ARMS["binary"], "{}[,{}]", treatment="t", events="r", n="n"), tmp_path, separator)
    same(path, ARMS["binary"])
    assert ea.read(path).studies[0] == "S0"
    same(bugs_text(wide(ARMS["count"], "{}[,{}]", treatment="t", events="r", exposure="E"), tmp_path), ARMS["count"])
    same(bugs_text(wide(ARMS["estimate"], "{}[,{}]", treatment="t", estimate="y", se="se"), tmp_path), ARMS["estimate"])


def test_differences_from_a_baseline_arm(tmp_path):
    arms = ARMS["estimate"]
    for header in "study,treatment,diff,std.err", "study,trt,y,se", "study,trt,diff,se_diff":
        same(headed(differences(arms), header), arms, "MD")
    table = wide(differences(arms), "{}[,{}]", treatment="t", estimate="y", se="se")
    table["V[]"] = (table.pop("se[,1]") ** 2).where(table["t[,3]"].notna())
    same(bugs_text(table.drop(columns="y[,1]"), tmp_path), arms, "MD")


def test_a_row_for_each_comparison():
    arms = ARMS["binary"]
    same(headed(pairs(arms), "id,t1,r1,n1,t2,r2,n2").assign(rob=1, indirectness="L"), arms)
    same(
        headed(pairs(arms), "studlab,treat1,event1,n1,treat2,event2,n2").assign(TE=9, seTE=1, t1="x", t2="y", incr1=0),
        arms,
    )
    same(
        headed(pairs(ARMS["count"]), "studlab,treat1,event1,time1,treat2,event2,time2").assign(TE=9, seTE=1),
        ARMS["count"],
    )
    for header in "studlab,treat1,treat2,TE,seTE", "id,t1,t2,effect,se":
        same(headed(as_contrasts(ARMS["estimate"]), header), ARMS["estimate"], "MD")


@pytest.mark.parametrize(
    ("kind", "header"),
    [
        ("binary", "study,ai,n1i,ci,n2i"),
        ("binary", "studlab,event.e,n.e,event.c,n.c"),
        ("binary", "Study,Experimental cases,Experimental N,Control cases,Control N"),
        ("continuous", "study,m1i,sd1i,n1i,m2i,sd2i,n2i"),
        ("continuous", "studlab,mean.e,sd.e,n.e,mean.c,sd.c,n.c"),
        ("count", "study,x1i,t1i,x2i,t2i"),
        ("count", "studlab,event.e,time.e,event.c,time.c"),
    ],
)
def test_two_groups_are_first_minus_second(kind, header):
    table = headed(pairs(TWO[kind]).drop(columns=["treatment1", "treatment2"]), header)
    same(table, TWO[kind], treatments=["B", "A"])
    assert effects_of(ea.nma(ea.read(table), **PLAIN)).estimate["experimental"] == pytest.approx(
        effects_of(ea.nma(ea.read(TWO[kind]), reference="A", **PLAIN)).estimate["B"]
    )


def test_metafor_without_study_names():
    two, contrasts = pairs(TWO["binary"]), as_contrasts(TWO["estimate"])
    same(
        pd.DataFrame({"ai": two.events1, "bi": two.n1 - two.events1, "ci": two.events2, "di": two.n2 - two.events2}),
        TWO["binary"],
        treatments=["B", "A"],
    )
    same(pd.DataFrame({"yi": contrasts.effect, "vi": contrasts.se**2}), TWO["estimate"], "MD", treatments=["B", "A"])


def test_treatments_in_the_headers():
    arms = ARMS["binary"]
    stata = arms.pivot(index="study", columns="treatment")
    stata.columns = [{"events": "d", "n": "n"}[role] + name for role, name in stata.columns]
    same(stata.astype(object).fillna("."), arms)
    same(stata.rename(columns=lambda name: name.replace("d", "dead_")), arms, column={"events": "dead"})
    cells = arms.assign(cell=arms.events.astype(str) + "/" + arms.n.astype(str))
    same(cells.pivot(index="study", columns="treatment", values="cell"), arms)
    same(cells[["study", "treatment", "cell"]].rename(columns={"cell": "events/n"}), arms)


def test_revman_5_has_totals_among_its_studies():
    text = """Comparison Number,Outcome Number,Subgroup Number,Name,Data Type,\
        Events 1,Mean 1,SD 1,Total 1,Events 2,Mean 2,SD 2,Total 2
        1,0,0,Review,,,,,,,,,
        1,1,0,Death,DIC,21,,,135,34,,,139
        1,1,1,Adults,,12,,,80,20,,,82
        1,1,1,S1,,12,0,0,80,20,0,0,82
        1,1,2,Children,,9,,,55,14,,,57
        1,1,2,S2,,9,0,0,55,14,0,0,57
        1,2,0,Pain,CON,0,,,80,0,,,82
        1,2,0,S1,,0,3.5,1.2,80,0,4.5,1.1,82"""
    assert '"1.1" (Death) and "1.2" (Pain)' in refused(read, text)
    assert read(text, outcome="Death")["events"].tolist() == [20, 12, 14, 9]
    assert effects_of(ea.nma(read(text, outcome="1.2"))).estimate["experimental"] == pytest.approx(-1)


def test_results_as_papers_print_them():
    arms = ARMS["estimate"]
    rows = as_contrasts(arms)
    ratios = rows.assign(
        HR=np.exp(rows.effect), lower=np.exp(rows.effect - Z * rows.se), upper=np.exp(rows.effect + Z * rows.se)
    ).drop(columns=["effect", "se"])
    printed = ratios.iloc[:, :3].assign(
        **{"HR (95% CI)": [f"{row.HR:.4f} ({row.lower:.4f} to {row.upper:.4f})" for row in ratios.itertuples()]}
    )
    for table in ratios, printed:
        fit = ea.nma(ea.read(table))
        assert fit.measure.name == "HR"
        np.testing.assert_allclose(effects_of(fit).upper, effects_of(ea.nma(ea.read(arms))).upper, atol=1e-3)
    assert "ratios or their logs" in refused(ea.read, ratios.rename(columns={"HR": "effect"}), measure="HR")
    means = ARMS["continuous"]
    se = means.sd / means.n**0.5
    margin = stats.t.ppf(0.975, means.n - 1) * se
    same(means.drop(columns="sd").assign(se=se), means, "SMD")
    same(means.drop(columns="sd").assign(lower=means["mean"] - margin, upper=means["mean"] + margin), means, "SMD")


def test_a_design_effect_as_in_the_cochrane_handbook():
    """Section 23.1.4.1: 63/295 against 84/330, with a design effect of 1.576."""
    data = read("study,treatment,events,n,design_effect\nS,A,63,295,1.576\nS,B,84,330,")
    assert (data["events"].tolist(), data["n"].tolist()) == ([40, 53], [187, 209])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("study,treatment,r,n,time\nS,A,1,9,2\nS,B,1,9,2", "exposure=time or follow_up=time"),
        ("study,treatment,r,n,py\nS,A,1,9,2\nS,B,1,9,2", "both patients and time"),
        ("study,trt,y,se\nS,A,0,1\nS,B,1,2", "mean=y or difference=y"),
        ("study,treatment,mean,variance,n\nS,A,0,1,9\nS,B,1,2,9", "could be sd_squared or se_squared"),
        ("study,d1,n1,d2,n2,d3,n3\nS,1,9,2,9,3,9", "is headed as the treatment"),
        ("study,treatment,diff,std.err\nS,A,NA,NA\nS,B,1,2\nS,C,1,2", "has no variance"),
        ("study,treatment,diff,std.err\nS,A,NA,2\nS,B,1,2\nS,C,1,3", "reaches that of a difference"),
        ("study,treatment,diff,std.err\nS,A,0,1\nS,B,1,2", "one baseline row"),
        ("id,t1,r1,n1,t2,r2,n2\nS,A,1,9,B,2,9\nS,A,2,9,C,2,9", 'disagree about the "A" arm'),
        ("id,t1,r1,n1,t2,r2,n2\nS,A,1,9,B,2,9\nS,A,1,9,B,2,9", "listed 2 times"),
        ("id,t1,r1,n1,t2,r2,n2,na\nS,A,1,9,B,2,9,3", "3 arms, but 2"),
        ("study,t,r,n,rob\nS,A,1,9,1\nS,B,1,9,2", 'column "rob"'),
        ("Study,A,B\nS,12-Aug,3/9\nT,1/9,2/9", "is a date"),
        ("Study,A,B\nS,12,3/9\nT,1/9,2/9", "not a number"),
        ("study,treatment,events,r,n\nS,A,1,2,9\nS,B,1,2,9", "claim the same role"),
        ("study,treatment,evnts,n\nS,A,1,9\nS,B,1,9", '"evnts" could be events'),
        ("study,treatment,events,n,outcome\nS,A,1,9,x\nS,A,1,9,y", "Pick one with `outcome`"),
        ("study,treatment1,treatment2,HR,se\nS,A,B,0.5,0.1", "log_se=se"),
    ],
)
def test_what_is_ambiguous_is_refused(text, message):
    assert message in refused(read, text)


def test_a_file_without_names_cannot_join_a_network():
    unnamed = pd.DataFrame({"study": ["X"], "ai": 1, "bi": 8, "ci": 2, "di": 7})
    assert "names no treatments" in refused(ea.read, ARMS["binary"], unnamed)
    assert "X" in ea.read(ARMS["binary"], unnamed, treatments=["B", "A"]).studies


def test_a_published_ratio_beside_counts_is_used_unless_another_measure_is_wanted():
    text = "study,treat1,treat2,HR,lower,upper,events1,n1,events2,n2\nS,B,A,0.5,0.25,1,10,50,11,50"
    assert ea.nma(read(text), reference="A").effects().estimate[0] == pytest.approx(0.5)
    assert read(text, measure="OR").kinds == {"binary"}
    assert read("study,treatment,comparator,estimate,se\nS,B,A,1,1").kinds == {"contrast"}


@pytest.mark.parametrize(
    "text",
    [
        "study,treatment,events,n,D1,D2,D3\nS,A,1,9,low,low,low\nS,B,2,9,low,low,low",
        "study,treatment,events,n,Follow-up,Randomised\nS,A,1,9,12 weeks,18\nS,B,2,9,12 weeks,18",
        "study,dA,nA,dB,nB,sex,setting\nS,1,9,2,9,f,home",
    ],
)
def test_covariates_whose_headers_resemble_roles(text):
    assert read(text)["events"].tolist() == [1, 2]


def test_a_column_can_be_declared_a_covariate():
    assert read("Study,A,B,M/F\nS,1/9,2/9,8/10", column={"covariate": "M/F"}).treatments == ("A", "B")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Study,A,B\nS,1/9,2/9\nT,3/9,NR", {}),
        ("study,t,r,n,outcome\nS,A,1,9,x\nS,B,2,9,x\nT,A,3,9,x\nT,B,3,9,y", {"outcome": "x"}),
    ],
)
def test_a_trial_with_one_reported_arm_is_not_a_single_arm_study(text, options):
    data = read(text, **options)
    assert data.studies == ("S",)
    assert '"T"' in " ".join(data.notes)


def test_a_single_arm_study_in_a_wide_file_of_two_arms():
    assert read("Study,T.1,R.1,N.1,T.2,R.2,N.2\nS,A,1,9,B,2,9\nT,A,3,9,NA,NA,NA").sizes.tolist() == [2, 1]


def test_a_standard_error_stands_in_for_a_missing_sd_or_when_it_is_chosen():
    text = "study,treatment,mean,sd,n,se\nS,A,1,,9,2\nS,B,2,5,9,1"
    assert read(text)["sd"].tolist() == [6, 5]
    assert read(text, column={"se": "se"})["sd"].tolist() == [6, 3]
