"""Ratings of risk of bias, as reviewers keep them. The data are simulated, and the ratings invented."""

import numpy as np
import pandas as pd
import pytest
from helpers import choices, codes, note_of, refused, trials
from matplotlib.colors import to_hex

import everyarm as ea
from everyarm.data.ratings import ratings_of
from everyarm.plots.bias import FILLS

ARMS = trials(("B", 30, 100, 20, 100), ("B", 25, 100, 20, 100), ("B", 35, 100, 20, 100), ("C", 30, 100, 25, 100))
STUDIES, LEVELS = ["T0", "T1", "T2", "T3"], [1, 2, 3, 1]
WORDS, LOW = ["Low", "Some concerns", "High", "Low"], ["Low"] * 4
RISKS = ["Low risk", "Unclear risk", "High risk", "Low risk"]
ROB2 = ["Randomization process", "Deviations from intended interventions", "Mising outcome data"]
SECOND_TABLES = {
    "CINeMA": {"id": STUDIES, "rob": list("LUHL"), "indirectness": [1, 1, 1, 1]},
    "robvis": {"Study": STUDIES, "D1": LOW, "D2": LOW, "D3": LOW, "Overall": WORDS, "Weight": [1, 2, 3, 4]},
    "robvis, RoB 1": {
        "Study": STUDIES,
        "Random.sequence.generation.": LOW,
        "Allocation.concealment.": RISKS,
        "Selective.reporting.": LOW,
    },
    "in numbers": {"Study": STUDIES, **{f"D{at}": [1] * 4 for at in range(1, 5)}, "D5": LEVELS},
    "cluster trials": {"Study": STUDIES, "D1": LOW, "D1b": ["Low", "NA", "NA", ""], "D2": WORDS},
    "RoB 2's summary": {"Unique ID": STUDIES, "Study ID": "", **dict.fromkeys(ROB2, LOW), "Overall Bias": WORDS},
    "RevMan": {
        "Study": STUDIES,
        "Domain (judgement): Blinding (performance bias)": RISKS,
        "Domain (support): Blinding (performance bias)": ["Low", "High", "Quote: open", ""],
        "Domain (judgement): Other bias": ["Low risk"] * 4,
    },
}


def levels(data, topic="rob"):
    return ratings_of(data, topic).overall.tolist()


def by_study(**columns):
    return ARMS.assign(**{name: np.repeat(values, 2) for name, values in columns.items()})


@pytest.mark.parametrize(
    "columns",
    [
        {"rob": LEVELS},
        {"Risk of bias": RISKS},
        {"RoB": ["low", "MODERATE", "critical.", "l"]},
        {"rob.blinding": LEVELS, "rob.attrition": [1] * 4},
        {"Overall": WORDS},
    ],
    ids=str,
)
def test_as_columns_of_the_results(columns, tmp_path):
    data = ea.read(by_study(**columns))
    assert levels(data) == LEVELS and "covariates_unused" not in codes(ea.nma(data))
    data.to_csv(tmp_path / "again.csv")
    assert levels(ea.read(tmp_path / "again.csv")) == LEVELS
    assert levels(ea.read(data, exclude="T0")) == LEVELS[1:]


@pytest.mark.parametrize("layout", SECOND_TABLES)
def test_as_a_second_table(layout):
    data = ea.read(ARMS, pd.DataFrame(SECOND_TABLES[layout])[::-1])
    assert levels(data) == LEVELS and set(data.covariates) == set(data.ratings)


def test_rob_2s_workbook_gives_the_assessors_judgement_of_the_outcome(tmp_path):
    names = {
        "Unique ID": [f"A{at}" for at in range(8)],
        "Study ID": STUDIES * 2,
        "Outcome": np.repeat(["Pain", "Death"], 4),
    }
    judged = {
        "1.1": "PY",
        "1.0 Algorithm result": "High",
        "1.0 Assessor's Judgement": "Low",
        "Algorithm's overall Judgement": "High",
        "Assessor's overall Judgement": LOW + WORDS,
    }
    with pd.ExcelWriter(path := tmp_path / "rob.xlsx") as book:
        pd.DataFrame(names | {"D1": "+", "D2": "!", "D3": "-"}).to_excel(book, sheet_name="Figure", index=False)
        pd.DataFrame(names | judged).to_excel(book, sheet_name="Results", index=False, startrow=1)
    assert choices(ea.read, ARMS, path) == [{"rated_outcome": "Pain"}, {"rated_outcome": "Death"}]
    assert levels(ea.read(ARMS, path, rated_outcome="Pain")) == [1] * 4
    data = ea.read(ARMS.assign(outcome="death"), path)
    assert levels(data) == LEVELS and list(ratings_of(data).domains) == ["Randomisation"]
    other = ea.read(ARMS.assign(outcome="Stroke"), path)
    assert ratings_of(other) is None and "outcome_unrated" in codes(other)


def test_each_outcome_takes_its_own_column_or_its_own_row():
    both = pd.concat([ARMS.assign(outcome="death"), ARMS.assign(outcome="pain")])
    columns = pd.DataFrame({"study": STUDIES, "rob_death": LEVELS, "rob_pain": [3] * 4})
    assert levels(ea.read(both, columns, outcome="death")) == LEVELS
    rows = pd.DataFrame({"study": [*STUDIES, "T0"], "outcome": [""] * 4 + ["pain"], "rob": [*LEVELS, 3]})
    assert [levels(ea.read(both, rows, outcome=name))[0] for name in ("death", "pain")] == [1, 3]


def test_a_study_with_no_rating_or_a_blank_domain_is_named_and_not_low():
    ratings = pd.DataFrame({"study": STUDIES[:3], "rob.a": ["low", "low", "high"], "rob.b": ["low", "", "NI"]})
    data = ea.read(ARMS, ratings)
    assert levels(data) == [1, 0, 3, 0] and note_of(data, "study_unrated").studies == ("T1", "T3")


def test_an_unknown_word_is_refused_where_it_stands():
    wrong = ["low", "lwo", "high", "low"]
    assert (
        'study "t1", column "rob", lines 4 and 5: "lwo" is no rating' in refused(ea.read, by_study(rob=wrong)).lower()
    )
    assert 'line 3: "lwo"' in refused(ea.read, ARMS, pd.DataFrame({"study": STUDIES, "rob": wrong}))
    assert '"serious" is no rating' in refused(ea.read, by_study(indirectness=["low", "low", "serious", "low"]))
    assert 'both "low" and "high"' in refused(ea.read, by_study(rob=LEVELS, Overall=["Low risk"] * 4))


def test_a_column_that_is_something_else_stays_a_covariate(tmp_path):
    scores = ea.read(by_study(rob=[10, 20, 35, 2]))
    assert ratings_of(scores) is None and "not_ratings" in codes(scores)
    assert ratings_of(ea.read(by_study(dose=["low", "high", "low", "high"], D1=LEVELS, blinding=LOW))) is None
    aside = ea.read(by_study(rob=LEVELS), column={"covariate": "rob"})
    aside.to_csv(tmp_path / "again.csv")
    assert [one.ratings for one in (aside, ea.read(aside, exclude="T0"), ea.read(tmp_path / "again.csv"))] == [()] * 3
    assert levels(ea.read(by_study(Judged=WORDS), column={"rob": "Judged"})) == LEVELS


def test_the_plots_show_the_ratings():
    data = ea.read(ARMS, pd.DataFrame({"Study": STUDIES, "D1": LOW, "D2": WORDS, "D3": LOW}))
    discs = [line for line in data.plot_traffic_lights().axes[0].lines if line.get_marker() == "o"]
    lights = {(x, y): FILLS.index(line.get_color()) for line in discs for x, y in line.get_xydata().tolist()}
    assert [[lights[column, row] for row in range(4)] for column in range(4)] == [[1] * 4, LEVELS, [1] * 4, LEVELS]
    assert [bars[-1].get_width() for bars in data.plot_bias_summary().axes[0].containers] == [50, 25, 25, 0]
    lengths = {
        to_hex(lines.get_color()[0]).upper(): sum(np.linalg.norm(np.diff(one, axis=0)) for one in lines.get_segments())
        for lines in data.plot_network().axes[0].collections[1:4]
    }
    assert [lengths[fill] / lengths[FILLS[3]] for fill in FILLS[1:]] == pytest.approx([4, 1, 1])
    assert "Add a column `rob`" in refused(ea.read(ARMS).plot_traffic_lights)


@pytest.mark.parametrize("header", ["Attrition", "Other", "Overall risk", "Funding"])
def test_no_column_that_could_be_the_worst_domain_is_passed_over(header):
    data = ea.read(ARMS, pd.DataFrame({"Study": STUDIES, "D1": LOW, "D2": LOW, "D3": LOW, header: WORDS}))
    assert levels(data) == LEVELS and ("domain_assumed" in codes(data)) == (header == "Funding")


@pytest.mark.parametrize("cells", [["Probably high"] * 4, ["+", "-", "+", "?"]])
def test_a_domain_in_unknown_words_or_symbols_is_refused(cells):
    ratings = pd.DataFrame({"Study": STUDIES, "D1": LOW, "D2": LOW, "D3": LOW, "D4": cells})
    assert f'"{cells[0]}" is no rating' in refused(ea.read, ARMS, ratings)


def test_another_outcomes_rating_is_never_taken_for_a_domain():
    assert levels(ea.read(by_study(rob_death=LOW).assign(outcome="Pain"))) == [0] * 4
    named = by_study(**{"Risk of bias (All-cause death)": LOW, "Risk of bias (Pain)": WORDS})
    assert levels(ea.read(named.assign(outcome="All-cause death"))) == [1] * 4
    assert levels(ea.read(by_study(rob=LEVELS, rob_pain=["high", "", "", ""]).assign(outcome="pain"))) == [3, 2, 3, 1]


def test_a_condition_on_a_rating_takes_every_spelling():
    assert ea.read(by_study(rob=["High risk", "3", "high", "low"]), where="rob != high").studies == ("T3",)


def test_of_several_assessments_of_one_outcome_the_worst_is_taken():
    ratings = pd.DataFrame({"Unique ID": list("abcde"), "Study ID": [*STUDIES, "T0"], "Overall Bias": [*WORDS, "High"]})
    data = ea.read(ARMS, ratings)
    assert levels(data) == [3, 2, 3, 1] and note_of(data, "worst_assessment").studies == ("T0",)
    hidden = {"Unique ID": list("abcd"), "Study ID": ["T0", "T0", "T1", "T1"], "D1": ["High", "Low", "Low", ""]}
    ratings = pd.DataFrame(hidden | {"D2": LOW, "D3": LOW, "Overall Bias": ["Low", "Some concerns", "Low", ""]})
    assert levels(ea.read(ARMS, ratings)) == [2, 0, 0, 0]


DOMAINS = {"D1": LOW, "D2": LOW, "D3": LOW}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (DOMAINS | {"D4": LEVELS}, LEVELS),
        (DOMAINS | {"Overall": LEVELS}, LEVELS),
        (DOMAINS | {"Bias in support of the sponsor": WORDS}, LEVELS),
        (DOMAINS | {"Overall": [*WORDS[:2], "", "Low"], "Funding": WORDS}, LEVELS),
        (DOMAINS | {"sex": list("MMMF"), "severity": ["mild", *["moderate"] * 3]}, [1] * 4),
        (DOMAINS | {"Algorithm's overall Judgement": WORDS}, [1] * 4),
        (DOMAINS | {"D4": ["-"] * 4}, [0] * 4),
        ({"rob_OS": LOW}, [0] * 4),
        ({"rob_self-reported nausea": LOW}, [0] * 4),
        ({"rob_blinding": LOW}, [0] * 4),
        ({"rob": LOW, "Pain RoB": WORDS}, LEVELS),
        *(
            ({header: WORDS}, LEVELS)
            for header in ("RoB 2", "RoB 2.0", "rob_rating", "Risk of bias (Cochrane)", "ROBINS-I")
        ),
    ],
    ids=lambda one: "".join(map(str, one)),
)
def test_what_counts_towards_the_overall_rating(columns, expected):
    assert levels(ea.read(by_study(**columns).assign(outcome="Pain", dose=["low", "high"] * 4))) == expected


@pytest.mark.parametrize(
    "column",
    [
        {"D4": "Serious (no adjustment)"},
        {"Overall": "poor"},
        {"Blinding": "No"},
        {"Attrition": "High: " + "many left, " * 9},
    ],
    ids=str,
)
def test_a_tools_column_is_read_or_refused(column):
    assert "is no rating" in refused(ea.read, by_study(**DOMAINS).assign(**column))


def test_the_patients_traits_are_no_ratings():
    traits = dict.fromkeys(["missing", "attrition", "performance status", "selection"], ["low", "high"] * 2)
    assert not ea.read(by_study(**traits)).ratings
    assert not ea.read(by_study(**{"overall risk": ["low risk", "high risk"] * 2})).ratings
    table = pd.DataFrame({"Unique ID": list("abcd"), "Study": STUDIES, "rob": WORDS, "weight": [70, 80, 75, 72]})
    assert list(ea.read(ARMS, table).covariates) == ["rob", "weight"]


def test_a_rating_whose_name_is_like_the_outcomes_is_not_passed_over_in_silence():
    later = {"outcome": "Pain at 6 months"}
    assert "like_the_outcome" in codes(ea.read(by_study(rob=LOW, rob_pain=WORDS).assign(**later)))
    assert "like_the_outcome" not in codes(ea.read(by_study(rob=LOW, rob_death=WORDS).assign(**later)))
    rows = pd.DataFrame({"study": STUDIES * 2, "outcome": [""] * 4 + ["Pain"] * 4, "rob": LOW + WORDS})
    assert "names differ" in note_of(ea.read(ARMS.assign(**later), rows), "outcome_unrated")
