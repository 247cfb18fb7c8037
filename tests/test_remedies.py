"""Following a refusal's advice gives the right data, and advice that would not is withheld. Data are simulated."""

import re

import pytest
from helpers import choices, read, refused

BUGS_STYLE = "study,t[1],r[1],n[1],time[1],t[2],r[2],n[2],time[2]\nS,A,3,20,41,B,5,30,58"


@pytest.mark.parametrize(
    ("text", "choice", "options", "value", "expected"),
    [
        ("study,treatment,evnts,n\nS,A,1,9\nS,B,2,9", "events", {}, "events", [1, 2]),
        ("study,treatmnt,events,n\nS,A,1,9\nS,B,2,9", "treatment", {}, "events", [1, 2]),
        ("study,treatment,r,n,time\nS,A,1,9,12\nS,B,2,8,12", "follow_up", {}, "follow_up", [12, 12]),
        ("study,treatment,r,n,time\nS,A,1,9,25\nS,B,2,8,21", "exposure", {"measure": "IRR"}, "exposure", [25, 21]),
        (BUGS_STYLE, "exposure", {"measure": "IRR"}, "exposure", [41, 58]),
        (BUGS_STYLE, "follow_up", {}, "follow_up", [41, 58]),
        ("study,t1,y1,se1,t2,y2,se2\nS,A,0,1,B,3,2", "mean", {}, "estimate", [0, 3]),
        ("study,treat1,treat2,HR,se\nS,B,A,1,0.2", "log_se", {}, "se", [0.2 / 2**0.5] * 2),
        ("study,treat1,treat2,effect,lower,upper\nS,B,A,1,0.5,2", "ratio", {}, "estimate", [0, 0]),
    ],
)
def test_following_advice_about_a_column(text, choice, options, value, expected):
    [advice] = [one for one in choices(read, text) if choice in one["column"]]
    assert read(text, **advice, **options)[value].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("header", ["dPain,nPain,dItch,nItch", "r1,n1,r2,n2"])
def test_outcomes_side_by_side_are_not_arms(header):
    text = f"study,arm,{header}\nS,A,1,10,5,11\nS,B,2,20,6,21"
    message = refused(read, text)
    assert "merge" not in message
    assert "`treatments`" not in message
    _, second = choices(read, text)
    data = read(text, **second)
    assert (data.treatments, data["events"].tolist(), data["n"].tolist()) == (("A", "B"), [5, 6], [11, 21])


def test_follow_up_is_not_taken_for_time_at_risk():
    offered = choices(read, "study,treatment,r,n,time\nS,A,1,90,12\nS,B,2,45,12", measure="IRR")
    assert offered == [{"column": {"follow_up": "time"}}]


def test_following_advice_about_a_contradiction():
    text = "study,ai,bi,ci,di,n1i,n2i\nS,5,15,8,12,24,28"
    assert "covariate=HEADER" in refused(read, text)
    assert [read(text, **one)["n"].tolist() for one in choices(read, text)] == [[28, 24], [20, 20]]


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("study,arm,r,n,visit\nS,A,1,9,early\nS,B,2,9,early\nS,A,3,9,late\nS,B,4,9,late", "events", [1, 2]),
        ("study,arm,r,n,follow_up\nS,A,1,9,6\nS,B,2,9,6\nS,B,4,9,12", "events", [1, 2]),
        ("study,weight,ai,bi,ci,di,stage\nS,7,2,8,1,9,I\nS,9,4,6,3,7,II\nT,8,6,4,5,5,I", "events", [1, 2, 5, 6]),
        ("study,treat1,treat2,MD,se,week\nS,B,A,2,1,4\nS,A,B,-6,1,8", "estimate", [-1, 1]),
        (
            """Comparison Number,Outcome Number,Subgroup Number,Name,Data Type,Events 1,Total 1,Events 2,Total 2
            1,1,0,Falls,DIC,6,18,4,18
            1,1,1,At one year,,2,9,1,9
            1,1,1,S,,2,9,1,9
            1,1,2,At two years,,4,9,3,9
            1,1,2,S,,4,9,3,9""",
            "events",
            [1, 2],
        ),
    ],
)
def test_time_points_are_picked_and_not_merged(text, value, expected):
    message = refused(read, text)
    assert "merge" not in message
    assert read(text, where=re.search(r'`where`, as in "(.*?)"', message)[1])[value].tolist() == expected


def test_where_can_leave_out_the_only_rows_with_a_value():
    assert read("study,treat1,treat2,MD,se,week\nS,B,A,2,1,4\nS,B,A,6,1,8", where="week!=4")["estimate"][1] == 3


@pytest.mark.parametrize(
    "rows",
    [
        "S,A,1,9,\nS,B,2,9,\nS,A,3,20,\nS,B,4,20,",  # two trials with one name
        "S,A,1,9,2001\nS,B,2,9,2001\nS,A,3,20,2005\nS,C,4,20,2005",
        "S,A,1,9,\nS,B,2,9,\nS,B,2,9,",  # a copied row
        "S,A,1,9,\nS,B,2,9,\nS,B,3,9,\nT,A,1,9,\nT,B,2,9,\nT,B,2,9,",  # which the merge for S would pool too
    ],
)
def test_a_merge_is_not_advised_for_what_are_not_separate_arms(rows):
    message = refused(read, f"study,arm,r,n,year\n{rows}")
    assert "listed 2 times" in message
    assert "merge" not in message
    assert "`where`" not in message


def test_following_advice_to_merge_two_doses():
    text = "study,arm,r,n,dose\nS,A,1,9,0\nS,B,2,9,10\nS,B,3,8,20"
    name, part = re.search(r"`merge` as (\w+)=(\w+)", refused(read, text)).groups()
    assert read(text, merge={name: part})["n"].tolist() == [9, 17]


@pytest.mark.parametrize("header", ["arm,Pain,Itch", "drug,Pain,Itch"])
def test_following_advice_to_pick_a_column_of_fractions(header):
    text = f"study,{header}\nS,A,1/10,5/11\nS,B,2/20,6/21"
    data = read(text, **choices(read, text)[1])
    assert (data.treatments, data["events"].tolist()) == (("A", "B"), [5, 6])


def test_following_advice_about_a_shared_control():
    text = "study,treatment,r_trt,n_trt,r_ctl,n_ctl\nS,B,1,9,4,9\nS,C,2,9,4,9"
    assert "share a control" in refused(read, text)
    shared, apart = (read(text, **one) for one in choices(read, text))
    assert (shared.studies, shared.treatments, shared["events"].tolist()) == (("S",), ("B", "C", "ctl"), [1, 2, 4])
    assert apart.studies == ("S (B)", "S (C)")
    assert "parts_share_an_arm" in [note.code for note in apart.notes]


def test_following_advice_about_effects_with_no_baseline_row():
    text = "study,treatment,yi,vi\nS,B,2,1\nT,C,4,9"
    own, against_control, pooled = (read(text, **one) for one in choices(read, text))
    assert (own["estimate"].tolist(), own["se"].tolist()) == ([2, 4], [1, 3])
    assert (against_control.treatments, against_control["estimate"].tolist()) == (("B", "C", "control"), [1, -1, 2, -2])
    assert pooled.treatments == ("control", "experimental")


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("study,week,A,B\nS,4,1/9,2/9\nS,8,3/9,4/9", "events", [1, 2]),
        ("study,week,t1,r1,n1,t2,r2,n2,na\nS,4,A,1,9,B,2,9,2\nS,8,A,3,9,B,4,9,2", "events", [1, 2]),
        ("study,week,arm,diff,se\nS,4,A,,\nS,4,B,2,1\nS,8,A,,\nS,8,B,5,1", "estimate", [0, 2]),
        (
            "study,week,t1,r1,n1,t2,r2,n2\nS,4,A,1,9,B,2,9\nS,4,A,1,9,C,3,9\nS,8,A,4,9,B,5,9\nS,8,A,4,9,C,6,9",
            "events",
            [1, 2, 3],
        ),
    ],
)
def test_a_time_point_can_be_picked_in_every_layout(text, value, expected):
    assert '"week=4"' in refused(read, text)
    assert read(text, where="week=4")[value].tolist() == expected
    assert "no study is left" in refused(read, text, where="week>8").casefold()


def test_a_merge_is_not_advised_for_trials_in_two_countries():
    assert "merge" not in refused(read, "study,country,arm,r,n\nS,Peru,A,1,9\nS,Peru,B,2,9\nS,Iran,A,3,8\nS,Iran,C,4,8")
