"""`reconstruct`. Expected values are from Kaplan and Meier's formula by hand, or are those of simulated patients."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import command_here, refused

import everyarm as ea
from everyarm.core.notes import has_note
from everyarm.data.patients import Patients
from everyarm.families.survival.cox import fit_cox
from everyarm.families.survival.kaplan_meier import KaplanMeier
from everyarm.render.sheets import Sheet
from everyarm.render.spreadsheets import workbook_of

# Ten patients each. In A, two are censored between the deaths at 2 and 6, so survival is 8/10, then 8/10 × 5/6.
# In B nobody is censored before the end.
A = [(0, 1), (1, 0.9), (2, 0.8), (6, 0.6667), (7.5, 0.5333), (11, 0.5333)]
B = [(0, 1), (0.5, 0.9), (1.5, 0.8), (3, 0.7), (3.5, 0.6), (5, 0.5), (9, 0.4), (11, 0.4)]
DEATHS = {"A": [1, 2, 6, 7.5], "B": [0.5, 1.5, 3, 3.5, 5, 9]}
POINTS = pd.DataFrame(
    [("A", *one) for one in A] + [("B", *one) for one in B], columns=["treatment", "time", "survival"]
)
AT_RISK = pd.DataFrame({"treatment": [*"AAABBB"], "time": [0, 4, 8] * 2, "at_risk": [10, 6, 4, 10, 6, 5]})
PRINTED = "Months,0,4,8\nA,10,6,4\nB,10,6,5\n"
TABLE_TIMES = np.arange(0, 37, 6)


def deaths_of(result):
    return {arm.treatment: arm.patients.event_times.tolist() for arm in result.arms}


def written(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def lines_of(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def simulated_arm(rng, size, scale=15.0):
    event = scale * rng.weibull(rng.uniform(0.8, 2), size)
    censoring = np.minimum(rng.uniform(12, 36, size), rng.exponential(100, size))
    return Patients.of(np.minimum(event, censoring), event <= censoring)


def simulated_reading(arm, style, rng):
    """With about a pixel of noise, in no order."""
    curve = KaplanMeier.of(arm)
    time = {"trace": np.arange(0, arm.end, 0.08), "corners": curve.time, "sparse": curve.time[::3]}[style]
    time = np.r_[0, time, arm.end]
    level = curve.at(time)
    if style == "corners":
        time, level = np.r_[time, curve.time], np.r_[level, curve.before(curve.time)]
    time = time + (0 if style == "trace" else rng.normal(0, 0.03, len(time)))
    points = pd.DataFrame({"time": time, "survival": level + rng.normal(0, 0.0013, len(time))})
    return points.iloc[rng.permutation(len(points))]


def table_of(arm, times=TABLE_TIMES):
    return pd.DataFrame({"time": times, "at_risk": arm.at_risk(times)})


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(5)
    arm = simulated_arm(rng, 300, 25)
    return arm, simulated_reading(arm, "trace", rng)


def test_exact_points_give_back_the_deaths():
    result = ea.reconstruct(POINTS, AT_RISK, events={"A": 4, "B": 6})
    assert deaths_of(result) == DEATHS
    assert result.arms[0].curve.survival == pytest.approx([0.9, 0.8, 0.8 * 5 / 6, 0.8 * 4 / 6])
    assert list(result.patients()) == ["treatment", "time", "event"]
    assert result.misses()[["n", "at_risk_miss", "events_miss"]].values.tolist() == [[10, 0, 0]] * 2
    assert not result.notes


@pytest.mark.parametrize("style", ["trace", "corners", "sparse"])
def test_simulated_trials_meet_their_tables_and_totals_and_keep_their_hazard_ratios(style):
    rng, errors = np.random.default_rng(1), []
    for size in rng.integers(40, 400, 5):
        true, made = [simulated_arm(rng, size, scale) for scale in (14, 20)], []
        for arm in true:
            (own,) = ea.reconstruct(simulated_reading(arm, style, rng), table_of(arm), events=arm.event.sum()).arms
            assert own.patients.at_risk(TABLE_TIMES).tolist() == arm.at_risk(TABLE_TIMES).tolist()
            assert own.events == arm.event.sum()
            assert own.patients.time[0] > 0
            grid = np.linspace(0, 20, 200)
            assert np.abs(own.curve.at(grid) - KaplanMeier.of(arm).at(grid)).mean() < 0.015
            made.append(own.patients)
        errors.append(fit_cox(made).log_hazard[1] - fit_cox(true).log_hazard[1])
    assert np.abs(errors).mean() < 0.015


@pytest.mark.parametrize("size", [3, 7, 30, 20_000])
def test_any_size_is_reconstructed_from_a_total_alone(size):
    rng = np.random.default_rng(size)
    arm = simulated_arm(rng, size)
    result = ea.reconstruct(simulated_reading(arm, "trace", rng), n=size, events=arm.event.sum())
    assert (len(result.arms[0].patients), result.arms[0].events) == (size, arm.event.sum())
    assert has_note(result.notes, "no_numbers_at_risk")


@pytest.mark.parametrize("events", [None, 1000, 1020])
def test_noise_on_a_flat_tail_is_no_deaths(events):
    time = np.arange(0, 36, 0.08)
    level = np.maximum(1 - time / 20, 0.5) + np.random.default_rng(2).normal(0, 0.0013, len(time))
    (arm,) = ea.reconstruct(pd.DataFrame({"time": time, "survival": level}), n=2000, events=events).arms
    assert arm.patients.event_times.max() < 10.3
    assert arm.events == pytest.approx(events or 1000, abs=0 if events else 4)


def test_without_a_table_or_a_total_nobody_is_censored_early():
    result = ea.reconstruct(POINTS[POINTS.treatment == "B"], n=10)
    assert result.patients().time.tolist() == [*DEATHS["B"], 11, 11, 11, 11]
    assert "standard errors will be too small" in result.notes[0]


def test_steps_between_sparse_points_are_spread_unless_the_user_says_otherwise():
    points = pd.DataFrame({"time": [0, 4, 6, 13, 16], "survival": [1, 0.8, 0.6, 0.4, 0.2]})
    assert ea.reconstruct(points, n=10).arms[0].patients.event_times[:2].tolist() == [2, 4]
    assert ea.reconstruct(points, n=10, falls="at-points").arms[0].patients.event_times[:2].tolist() == [4, 4]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda s: 100 * s, "points_in_percent"),
        (lambda s: 1 - s, "points_of_incidence"),
        (lambda s: 100 - 100 * s, "points_of_incidence"),
    ],
)
def test_percentages_and_cumulative_incidence(change, code):
    result = ea.reconstruct(POINTS.assign(survival=change(POINTS.survival)), AT_RISK)
    assert deaths_of(result) == DEATHS
    assert has_note(result.notes, code)


SIDE_BY_SIDE = lines_of([*one, *other] for one, other in zip([*A, ("", ""), ("", "")], B))


@pytest.mark.parametrize(
    ("points", "at_risk"),
    [
        ("A,,B,\nX,Y,X,Y\n" + SIDE_BY_SIDE, PRINTED),
        (
            POINTS.to_csv(index=False, sep=";", decimal=","),
            "No. at risk\n\t0\t4\t8\nb\t10 (0)\t6 (0)\t5 (0)\na\t10 (0)\t6 (2)\t4 (2)",
        ),
        (
            "Figure 2\n\nArm,Time (months),Overall survival\n" + POINTS.to_csv(index=False, header=False),
            "Month,B,A\n0,10,10\n4,6,6\n8,5,4",
        ),
        (
            POINTS.pivot(index="time", columns="treatment", values="survival").to_csv(),
            "Arm,Month 0,Month 4,Month 8\nA,10,6,4\nB,10,6,5",
        ),
    ],
)
def test_layouts(tmp_path, points, at_risk):
    result = ea.reconstruct(written(tmp_path, "points.csv", points), written(tmp_path, "table.csv", at_risk))
    assert deaths_of(result) == DEATHS
    assert [arm.at_risk.tolist() for arm in result.arms] == [[10, 6, 4], [10, 6, 5]]


def test_files_with_no_header_go_by_their_names(tmp_path):
    first, second = written(tmp_path, "B.csv", lines_of(B, ", ")), written(tmp_path, "A.txt", lines_of(A, "\t"))
    assert deaths_of(ea.reconstruct([first, second], AT_RISK)) == DEATHS
    assert "no curve of that name" in refused(ea.reconstruct, {"C": first, "A": second}, AT_RISK)
    table = written(tmp_path, "table.csv", "0,10\n4,6\n8,5\n")
    assert deaths_of(ea.reconstruct(first, table, events={"Drug": 6})) == {"Drug": DEATHS["B"]}


@pytest.fixture
def review(tmp_path):
    """The second study's arms have each other's curves."""
    points = [["Study", "Treatment", "Time", "Survival"]]
    for study, arm, curve in ("One", "A", A), ("", "B", B), ("=Two $x$", "A", B), ("", "B", A):
        points += [[study, arm, *curve[0]], *(["", "", *one] for one in curve[1:])]
    table = [["=Two $x$", 0, 4, 8], ["B", 10, 6, 4], ["A", 10, 6, 5], ["One", 0, 8], ["A", 10, 4], ["B", 10, 5]]
    totals = [["Study", "Treatment", "Events"], ["One", "A", 4], ["=Two $x$", "A", 6]]
    sheets = {"Read me": [["Digitised from the papers"]], "Totals": totals, "Points": points, "At risk": table}
    (tmp_path / "review.xlsx").write_bytes(workbook_of(Sheet(name, "", "", rows) for name, rows in sheets.items()))
    return tmp_path / "review.xlsx"


def test_a_review_in_one_workbook(review):
    result = ea.reconstruct(review, events={"One/B": 6})
    events = result.patients().groupby(["study", "treatment"], sort=False).event.sum()
    assert events.to_dict() == {("One", "A"): 4, ("One", "B"): 6, ("=Two $x$", "A"): 6, ("=Two $x$", "B"): 4}
    assert [note.code for note in result.notes] == ["sheet_unused", "no_total_events"]
    assert b"'=Two $x$,A,0.5,1,yes" in result.csv()
    assert 'could be of "One/B" or "=Two $x$/B"' in refused(ea.reconstruct, review, events={"B": 6})


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (PRINTED.replace("6,4", "6,7"), {}, 'File "table.csv", line 2: for "A", the number at risk rises from 6 to 7'),
        (PRINTED.replace("B,10,6", "B,10,9"), {}, 'line 3: for "B", 9 of the 10 at risk at time 0 remain at 4'),
        (PRINTED.replace("6,5", "6,0"), {}, "nobody is at risk at time 8, but the curve falls until 9"),
        (PRINTED.replace("6,5", "six,5"), {}, 'line 3: "six" is not a number'),
        (PRINTED.replace("6,5", "5.5,5"), {}, "5.5 are at risk"),
        (PRINTED.replace("B,", "B2,"), {}, 'Did you mean "B"?'),
        (PRINTED + "A,10,6,3\n", {}, "given twice"),
        (PRINTED.replace("B,10,6,5\n", ""), {}, 'for "B", nothing says how many patients there were'),
        (PRINTED, {"events": {"A": 11}}, "11 events among 10 patients"),
        (PRINTED, {"events": {"A": 0.4}}, "not a percentage"),
        (PRINTED, {"events": 4}, 'could be of "A" or "B"'),
        (PRINTED, {"n": {"A": 12}}, "the size is 12, but 10 are at risk"),
        (PRINTED, {"treatment": "C"}, "the points name their own"),
    ],
)
def test_refusals_say_where_and_why(tmp_path, table, options, words):
    assert words in refused(ea.reconstruct, POINTS, written(tmp_path, "table.csv", table), **options)


@pytest.mark.parametrize("factor", [1 / 12, 4.35, 30.4])
def test_another_unit_of_time_is_refused(large, factor):
    arm, points = large
    table = table_of(arm, TABLE_TIMES[:-1])
    assert "one unit of time" in refused(ea.reconstruct, points, table.assign(time=table.time * factor))


def test_points_that_are_not_one_curve_of_survival_are_refused(large):
    arm, points = large
    mixed = pd.concat([points, points.assign(survival=points.survival**2)])
    assert "do not lie along one curve" in refused(ea.reconstruct, mixed, n=300)
    assert "outside 0 to 100%" in refused(ea.reconstruct, points.assign(survival=points.survival * 1.2), n=300)
    assert "show about" in refused(ea.reconstruct, points, table_of(arm), events=40)


def test_what_cannot_be_met_is_reported(large):
    arm, points = large
    total = int(arm.event.sum())
    slip = pd.concat([points, pd.DataFrame({"time": [5], "survival": [0.3]})])
    result = ea.reconstruct(slip, table_of(arm), events=total + 35)
    assert [note.code for note in result.notes] == ["stray_points", "events_missed"]
    assert result.misses().events_miss[0] == pytest.approx(-35, abs=3)

    cut_short = ea.reconstruct(points[points.time < 13], table_of(arm))
    assert cut_short.arms[0].patients.end < 13
    assert cut_short.misses().at_risk_miss[0] == arm.at_risk(TABLE_TIMES)[3]
    assert has_note(cut_short.notes, "at_risk_missed")


def test_a_total_is_not_met_by_bending_the_curve():
    """Of 100, ten die and then most are censored, so the one later step of a tenth is one death."""
    points = pd.DataFrame({"time": [0, 1, 1, 19, 19, 23], "survival": [1, 1, 0.9, 0.9, 0.81, 0.81]})
    table = pd.DataFrame({"time": [0, 6, 18, 24], "at_risk": [100, 90, 10, 0]})
    assert ea.reconstruct(points, table, events=11).arms[0].curve.survival == pytest.approx([0.9, 0.81])
    result = ea.reconstruct(points, table, events=15)
    assert (result.arms[0].events, result.notes[0].code) == (11, "events_missed")


def test_a_flat_tail_that_was_not_read_is_added():
    result = ea.reconstruct(POINTS[POINTS.time < 11], pd.concat([AT_RISK, AT_RISK[2:3].assign(time=12, at_risk=3)]))
    assert deaths_of(result) == DEATHS
    assert result.arms[0].patients.at_risk(np.array([12.0])) == 3
    assert has_note(result.notes, "tail_added")


def test_the_command_writes_patients_a_plot_and_results_that_load(tmp_path):
    written(tmp_path, "Smith 2020.csv", POINTS.to_csv(index=False))
    written(tmp_path, "table.csv", PRINTED)
    options = "--at-risk table.csv --events A=4 --out patients.csv --plot curves.svg --save all.everyarm --json"
    done = command_here("reconstruct", "Smith 2020.csv", *options.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    rows = (tmp_path / "patients.csv").read_text().splitlines()
    assert rows[:2] == ["study,treatment,time,event,reconstructed", "Smith 2020,A,1.0,1,yes"]
    assert "A: 4 events" in (tmp_path / "curves.svg").read_text(encoding="utf-8")
    for stored in tmp_path / "all.everyarm", written(tmp_path, "results.json", done.stdout):
        assert ea.load(stored).to_dict() == json.loads(done.stdout)
    assert command_here("reconstruct", "Smith 2020.csv", cwd=tmp_path).returncode == 2


def test_an_analysis_takes_curves_in_place_of_patients(review):
    data, patients = ea.read(review), ea.reconstruct(review).patients()
    assert ea.nma(data).effects().equals(ea.nma(patients).effects())
    assert all(one.is_reconstructed for one in data.patients)
    dots = data.plot_survival().axes[0].lines[1]
    assert dots.get_xydata() == pytest.approx(np.array(A))
    apart = ea.read(POINTS, AT_RISK)
    assert apart.patients[1].event_times.tolist() == DEATHS["B"]


def test_arms_with_a_time_and_an_estimate_are_no_curve():
    arms = pd.DataFrame({"study": "S", "treatment": ["A", "B"], "time": 6, "estimate": [0.4, 0.5], "se": 0.1})
    assert ea.read(arms).kinds == {"estimate"}
