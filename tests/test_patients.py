"""Reading patients' times, describing them, and keeping them confidential. All the patients are simulated."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import choices, codes, command_here, example_frame, files_holding, note_of, read, refused

import everyarm as ea
from everyarm.app.bringing import Incoming, start_afresh
from everyarm.app.drafts import Draft, Form
from everyarm.app.edits import EDITS
from everyarm.app.opening import opened
from everyarm.app.plan import Plan

ROWS = pd.DataFrame(
    {"study": "S", "treatment": [*"AAAABBBB"], "time": [1.5, 3, 4, 9, 2, 5, 6, 8], "event": [1, 1, 0, 1, 1, 0, 0, 1]}
)
SECRET = 7.654321  # one patient's time
TRIALS = (
    example_frame("simulated-survival").query("study in ['Simulated 2', 'Simulated 3']")[::3].reset_index(drop=True)
)
TRIALS.loc[20, ["time", "event"]] = SECRET, 1


def rows_of(data):
    return [(one.time.tolist(), one.event.tolist()) for one in data.patients]


def with_status(header, event, censored):
    return ROWS.drop(columns="event").assign(**{header: np.where(ROWS.event, event, censored)})


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (ROWS[::-1], {}),
        (with_status("Status", "Dead", "Alive"), {}),
        (with_status("status", 2, 1), {"event_codes": 2}),
        (with_status("Death", "yes", "no"), {}),
        (with_status("censored", 0, 1), {}),
        (with_status("Is censored", False, True), {}),
        (with_status("censor", "event", "censored"), {}),
        (with_status("cens", 1, 0), {"column": {"event": "cens"}}),
        (with_status("cens", 0, 1), {"column": {"censored": "cens"}}),
        (with_status("CNSR", 0, 1).rename(columns={"time": "AVAL", "treatment": "TRTP", "study": "STUDYID"}), {}),
        (ROWS.assign(censored=1 - ROWS.event), {}),
        (ROWS.rename(columns={"time": "Time (months)"}).assign(id=range(8)), {}),
        (ROWS.rename(columns={"time": "wait", "event": "seen"}), {"column": {"time": "wait", "event": "seen"}}),
        (ROWS.drop(columns="study").assign(id=range(8)), {}),
        (pd.concat([ROWS.assign(outcome="OS"), ROWS.assign(outcome="PFS", time=1)]), {"outcome": "OS"}),
        (pd.concat([ROWS.assign(sex="F"), ROWS.assign(sex="M", time=1)]), {"where": "sex=F"}),
    ],
)
def test_the_same_patients_however_they_are_coded(frame, options):
    data = ea.read(frame, **options)
    assert rows_of(data) == [([1.5, 3, 4, 9], [1, 1, 0, 1]), ([2, 5, 6, 8], [1, 0, 0, 1])]
    assert (data["events"].tolist(), data["exposure"].tolist(), data.randomised.all()) == ([3, 2], [17.5, 21], True)


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (ROWS.assign(time=ROWS.time - 1.75), {}, 'Column "time", line 2: the time is negative'),
        (ROWS.assign(time=ROWS.time.mask(ROWS.time == 3)), {}, "line 3: the time is blank"),
        (ROWS.assign(time=ROWS.time.astype(str).replace("4.0", "4+")), {}, "line 4: the time is not a number"),
        (with_status("event", 2, 1), {}, 'its codes are unclear: "1" and "2"'),
        (with_status("event", "1", ""), {}, "lines 4, 7 and 8: it is blank"),
        (with_status("status", 2, 1), {"event_codes": 3}, 'never holds "3"'),
        (with_status("censor", 0, 1), {}, "1 means censored in some data and an event in others"),
        (with_status("censored", 0, 1), {"column": {"event": "censored"}}, "it marks censoring, not events"),
        (with_status("censored", 0, 1), {"column": {"events": "censored"}}, "it marks censoring, not events"),
        (ROWS.assign(censored=ROWS.event), {}, 'it disagrees with "event"'),
        (ROWS.assign(pfs_time=1), {}, "could each be the patients' time"),
        (ROWS.assign(patient=[1, 2, 3, 3, 5, 6, 7, 8]), {}, "line 5: a patient is listed again"),
        (ROWS.assign(start=[0, 1] * 4), {}, "late entry"),
        (ROWS.assign(weights=0.5), {}, "weighted rows"),
        (ROWS.assign(design_effect=2), {}, "A design effect cannot be applied"),
        (ROWS, {"reverse": "S"}, "cannot be reversed"),
        (ROWS.drop(columns="treatment"), {}, "No column was found for the patients' treatment"),
    ],
)
def test_what_is_unclear_is_refused(frame, options, cause):
    assert cause in refused(ea.read, frame, **options)


def test_each_offered_meaning_of_a_code_can_be_read():
    for frame in with_status("status", 2, 1), with_status("cens", 1, 0):
        found = {ea.read(frame, **choice)["events"].sum() for choice in choices(ea.read, frame)}
        assert found == {3, 5}


def test_an_arms_count_over_a_time_is_no_patient():
    assert read("study,treatment,event,time\nS,A,1,30\nS,B,0,40\nT,A,1,20\nT,B,1,25").kinds == {"count"}


def test_merging_pools_the_patients_and_only_shared_columns_are_kept():
    frame = pd.concat([ROWS, ROWS[:4].assign(treatment="C")]).assign(year=2020, age=range(40, 52))
    data = ea.read(frame, merge={"B": ["B", "C"]})
    assert data.patients[1].time.tolist() == [1.5, 2, 3, 4, 5, 6, 8, 9]
    assert list(data.covariates) == ["year"]
    assert '"age"' in note_of(data, "columns_unused")


def test_a_single_arm_joins_trials_and_comes_back_from_a_file(tmp_path):
    alone = ea.read(ROWS[:4][["time", "event"]].assign(reconstructed="yes"), treatments=["Drug A"])
    data = ea.read(TRIALS, alone)
    data.to_csv(tmp_path / "all.csv")
    again = ea.read(tmp_path / "all.csv")
    assert rows_of(again) == rows_of(data)
    assert [one.is_reconstructed for one in again.patients] == [False] * 4 + [True]
    assert again.randomised.tolist() == [True] * 4 + [False]


def test_a_study_in_days_among_months_is_named():
    in_days = ROWS.assign(study="In days", time=30 * ROWS.time)
    assert note_of(ea.read(pd.concat([ROWS, ROWS.assign(study="T"), in_days])), "other_unit_of_time").studies == (
        "In days",
    )


def test_check_gives_the_curves_and_draws_them(tmp_path):
    """By hand: A's survival is 3/4 after 1.5 and 1/2 after 3, where its median is."""
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    result = command_here("check", "rows.csv", "--json", "--plots", "plots", cwd=tmp_path)
    tables = json.loads(result.stdout)["tables"]
    of_a = {row["time"]: (row["survival"], row["at_risk"]) for row in tables["kaplan_meier"] if row["treatment"] == "A"}
    assert (of_a[0], of_a[2], of_a[4]) == ((1, 4), (0.75, 3), (0.5, 2))
    assert tables["times"][0]["median"] == 3
    assert len(list((tmp_path / "plots").glob("*.png"))) == 2


def test_the_plots_draw_the_curves_over_the_numbers_at_risk():
    data = ea.read(ROWS)
    [axes] = data.plot_survival().axes
    assert axes.lines[0].get_xydata().tolist() == [[0, 1], [1.5, 0.75], [3, 0.5], [9, 0], [9, 0]]
    assert [text.get_text() for text in axes.texts][:5] == ["4", "3", "2", "1", "1"]
    assert data.plot_cumulative_hazards().axes[0].lines[0].get_ydata() == pytest.approx(-np.log([0.75, 0.5]))


@pytest.mark.usefixtures("short_runs")
@pytest.mark.parametrize("verb", [ea.nma, ea.bayes])
def test_a_saved_fit_holds_real_patients_only_on_request(verb, tmp_path):
    fit = verb(TRIALS)
    fit.save(tmp_path / "plain.everyarm")
    fit.save(tmp_path / "asked.everyarm", patients=True)
    verb(TRIALS.assign(reconstructed="yes")).save(tmp_path / "reconstructed.everyarm")
    assert sorted(files_holding(SECRET, tmp_path)) == ["asked.everyarm", "reconstructed.everyarm"]
    loaded = ea.load(tmp_path / "plain.everyarm")
    assert str(loaded) == str(fit)
    assert "confidential and were not saved" in refused(loaded.source.plot_survival)
    assert rows_of(ea.load(tmp_path / "asked.everyarm").source) == rows_of(fit.source)


@pytest.mark.usefixtures("short_runs", "blank_figures")
def test_a_report_holds_a_link_in_place_of_real_patients(tmp_path):
    ea.analyze(TRIALS, out=tmp_path, runs=10)
    assert not files_holding(SECRET, tmp_path)
    assert "confidential rows of patients" in refused(ea.analyze, tmp_path)
    TRIALS.to_csv(tmp_path / "data-1.csv", index=False)
    assert rows_of(ea.read(tmp_path / "data-1.csv")) == rows_of(ea.read(TRIALS))


def change(project, edit):
    before, draft = Plan.in_folder(project.folder), Draft(project, Plan.in_folder(project.folder))
    project.change(edit(draft), draft.changes(before))


def test_a_project_links_to_real_patients_until_it_is_asked_to_keep_them(tmp_path):
    TRIALS.to_csv(file := tmp_path / "trials.csv", index=False)
    with opened(str(file), None) as (project, *_):
        linked = project.folder / "data" / "trials.csv"
        assert not files_holding(SECRET, project.folder)
        assert rows_of(ea.read(linked)) == rows_of(ea.read(TRIALS))
        TRIALS[1:].to_csv(file, index=False)
        assert "is gone or has changed" in refused(ea.read, linked)
    with opened(str(file), None) as (project, *_):
        change(project, lambda draft: EDITS["set_option"](draft, Form({"name": ["patients"], "value": ["yes"]})))
    file.unlink()
    assert ea.read(linked)["n"].sum() == len(TRIALS) - 1


def test_uploaded_patients_last_only_while_the_app_runs(tmp_path):
    upload = Incoming("trials.csv", TRIALS.to_csv(index=False).encode())
    with opened(None, str(tmp_path)) as (project, *_):
        change(project, lambda draft: start_afresh(draft, upload, Form({})))
        assert ea.read(tmp_path / "data" / "trials.csv")["n"].sum() == len(TRIALS)
    assert not files_holding(SECRET, tmp_path)
    assert "Bring their file again" in refused(ea.read, tmp_path / "data" / "trials.csv")


def test_alive_marks_censoring_and_rows_pasted_twice_are_noticed():
    alive = TRIALS.assign(alive=1 - TRIALS.event).drop(columns="event")
    assert rows_of(ea.read(alive)) == rows_of(ea.read(TRIALS))
    assert "patients_repeated" in codes(ea.read(pd.concat([TRIALS, TRIALS])))
    assert "patients_repeated" not in codes(ea.read(TRIALS))


@pytest.mark.usefixtures("short_runs")
def test_a_model_of_hazards_holds_no_patients_time():
    curves = ea.bayes(TRIALS).curves
    held = np.r_[curves.cuts, curves.shape.clock.knots]
    assert np.isin(held, TRIALS.time[TRIALS.time < TRIALS.time.max()]).sum() == 0


def test_the_ids_of_an_authors_patients_do_not_make_each_a_study():
    rows = ROWS.rename(columns={"study": "author"}).assign(treatment="A", id=[f"P{number}" for number in range(8)])
    data = ea.read(rows)
    assert data.studies == ("S",)
    assert data["n"].tolist() == [8]


def test_a_patient_whom_a_slip_leaves_alone_in_an_arm_is_pointed_out():
    rows = ROWS.assign(study=["Typo", *"S" * 7])
    assert note_of(ea.read(rows), "patient_alone").startswith("Line 2 had")
    assert "patient_alone" not in codes(ea.read(ROWS))
