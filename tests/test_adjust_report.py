"""Population adjustment in a report, a plan and a project. All the patients are simulated."""

import json
import re
import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from helpers import command_here, example_frame, files_holding, refused, simulated

import everyarm as ea
from everyarm.app.adjustments import bring_table
from everyarm.app.bringing import Incoming, replace_file, start_afresh
from everyarm.app.drafts import Draft, Form
from everyarm.app.edits import EDITS
from everyarm.app.jobs import adjusting
from everyarm.app.messages import Job
from everyarm.app.opening import opened
from everyarm.app.pages import Place
from everyarm.app.plan import Plan
from everyarm.app.stopping import HANG_UPS, unwinding_on_signals
from everyarm.readers.populations.withholding import may_hold_patients
from everyarm.reports.adjusted import NamedAdjustment
from everyarm.reports.document import adjusted
from everyarm.reports.document.adjusted_methods import methods
from everyarm.reports.held_tables import HeldTables

pytestmark = pytest.mark.usefixtures("blank_figures")
SECRET = 57.654321  # one patient's age
PATIENTS = example_frame("simulated-patients").astype({"age": float})
PATIENTS.loc[20, "age"] = SECRET
ARMS = example_frame("simulated-summaries")
TABLES = {"patients": PATIENTS, "arms": ARMS}
WITH_CONTROLS = {
    "patients": PATIENTS.assign(treatment=["New drug", "A"] * (len(PATIENTS) // 2)),
    "arms": pd.concat([ARMS.assign(treatment="B"), ARMS.assign(treatment="A", events=70)]),
}


def text_of(folder):
    return " ".join(BeautifulSoup((folder / "report.html").read_bytes(), "html.parser").get_text(" ").split())


def headings_of(folder):
    page = BeautifulSoup((folder / "report.html").read_bytes(), "html.parser")
    return {re.sub(r"^[\d.]+\s*", "", one.get_text()) for one in page.select("h2, h3, h4")}


def warnings_of(report):
    return {one["code"]: one["text"] for one in report.to_dict()["adjustment_warnings"]}


def test_several_adjustments_are_reported_in_every_format_and_load_again(tmp_path):
    fits = ea.adjust(**TABLES), ea.adjust(**TABLES, method="stc")
    report = ea.report(*fits, out=tmp_path, figures={"weights": {"title": "Ours"}, "ranks": {}}, runs=10)
    assert not report.failed
    text, sheets = text_of(tmp_path), pd.read_excel(tmp_path / "results.xlsx", None, engine="calamine")
    for at, (name, fit) in enumerate(zip(["MAIC", "STC"], fits), 1):
        assert all(finding in text for finding in fit.conclusions)
        assert sheets[f"adjusted {at} effects"].estimate[0] == pytest.approx(fit.effects().estimate[0])
        pd.testing.assert_frame_equal(ea.load(tmp_path).adjustments[name].balance(), fit.balance())
    for cited in "PharmacoEconomics 2010", "Parametric G-computation", "introducing the E-value", "Support Document 18":
        assert cited in text
    assert "figures={'weights': {'title': 'Ours'}" in text  # which the command to make it again cannot give
    assert "Bucher" not in text  # since nothing is anchored
    assert text.index("nothing randomised links") < text.index("Target population: ")  # it is in the summary
    assert len(list(tmp_path.glob("figures/*.svg"))) == 5 + 4
    unused = " ".join(note for note in report.adjusted.warnings if note.code == "option_unused")
    assert ("`runs`" in unused, '"ranks"' in unused, '"weights"' in unused) == (True, True, False)
    assert not files_holding(SECRET, tmp_path)
    again = command_here("report", *map(str, tmp_path.glob("fits/*")), "--json")
    assert json.loads(again.stdout)["adjustments"]["MAIC"]["effects"] == fits[0].to_dict()["effects"]


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        (
            {"modifiers": "age", "interval": "bootstrap", "resamples": 100},
            ['the mean and SD of "age".', "100 bootstrap resamples", 'Adjusted for: "age".', "Bucher"],
            ["jackknife", "E-value"],
        ),
        ({"method": "stc", "modifiers": "ecog1"}, ['its interaction with "ecog1".', "logistic"], ["weights"]),
        ({"method": "ml-nmr", "effects": "common", "draws": 100}, ["common effects", "logit"], ["weights", "Bucher"]),
    ],
)
def test_the_methods_are_those_fitted_and_the_checklist_names_sections_that_exist(options, said, unsaid, tmp_path):
    assert not ea.report(ea.adjust(**WITH_CONTROLS, **options), out=tmp_path).failed
    text = text_of(tmp_path)
    assert [phrase for phrase in said if phrase not in text] == []
    assert [phrase for phrase in unsaid if phrase in text] == []
    checklist = text[text.rindex("Reporting checklist") : text.rindex("References")]
    assert set() < set(re.findall(r'"(.*?)"', checklist)) <= headings_of(tmp_path)


@pytest.mark.parametrize("measure", ["OR", "RR", "RD"])
@pytest.mark.parametrize("options", [{}, {"interval": "robust"}, {"method": "stc"}])
def test_the_methods_name_wilsons_limits_just_where_the_interval_is_lopsided(measure, options):
    fit = ea.adjust(**TABLES, measure=measure, **options)
    limits = fit.effects()[["lower", "estimate", "upper"]].to_numpy(float)[0]
    below, above = np.diff(limits if measure == "RD" else np.log(limits))
    assert any("Wilson" in text for part in methods(fit) for text in part) == (below != pytest.approx(above))


@pytest.mark.parametrize("stages", [[1, 1, 1, 1, 1, 1, 1, 2, 2, 3], [1, 2, 2, 3, 3, 3, 3, 3, 3, 3]])
def test_the_methods_call_a_tied_median_a_median(stages):
    staged = PATIENTS.assign(stage=np.resize(stages, len(PATIENTS)))
    fit = ea.adjust(staged, ARMS.assign(stage_median=2), covariates=["stage"])
    assert next(methods(fit))[0].endswith('the median of "stage".')


def test_tables_from_python_leave_a_checksum_and_the_settings_make_the_report_again(tmp_path):
    unusual = {"patients": PATIENTS.rename(columns={"response": "z"}), "arms": ARMS, "outcome": "z"}
    first = ea.analyze(adjustments={"Ours": unusual}, level=0.9, out=tmp_path)
    expected = ea.adjust(**TABLES, level=0.9).effects()
    pd.testing.assert_frame_equal(first.adjustments["Ours"].effects(), expected)
    assert not files_holding(SECRET, tmp_path)
    assert "confidential rows of patients" in refused(ea.analyze, tmp_path)
    unusual["patients"].to_csv(next(tmp_path.glob("patients-*.csv")), index=False)
    again = ea.analyze(tmp_path)
    pd.testing.assert_frame_equal(again.adjustments["Ours"].effects(), expected)
    assert "data_changed" not in warnings_of(again)
    unusual["patients"][1:].to_csv(next(tmp_path.glob("patients-*.csv")), index=False)
    assert "data_changed" in warnings_of(ea.analyze(tmp_path))


def test_patients_are_copied_on_request(tmp_path):
    ea.analyze(adjustments={"Ours": TABLES}, patients=True, out=tmp_path)
    assert [name.partition("-")[0] for name in files_holding(SECRET, tmp_path)] == ["patients"]
    assert "data_changed" not in warnings_of(ea.analyze(tmp_path))


def test_a_rerun_keeps_the_pinned_covariates_and_an_update_says_what_changed(tmp_path):
    files = {"patients": tmp_path / "ours.csv", "arms": tmp_path / "theirs.csv"}
    PATIENTS.drop(columns="refractory").to_csv(files["patients"], index=False)
    ARMS.drop(columns="refractory_pct").to_csv(files["arms"], index=False)
    before = ea.analyze(adjustments={"Ours": files}, out=tmp_path / "first").adjustments["Ours"]
    for name, path in files.items():
        TABLES[name].to_csv(path, index=False)
    held = ea.analyze(tmp_path / "first")
    assert held.adjustments["Ours"].effects().estimate[0] == pytest.approx(before.effects().estimate[0])
    assert {"data_changed", "pins_held"} <= warnings_of(held).keys()
    update = ea.analyze(adjustments={"Ours": files}, previous=tmp_path / "first")
    changes = " ".join(update.to_dict()["adjustments"]["Ours"]["changes"])
    old, new = (f"OR {fit.effects().estimate[0]:.2f}" for fit in (before, update.adjustments["Ours"]))
    assert re.search(f'"ours.csv".*is now age, ecog1, refractory.*was {old}.*is now {new}', changes)


def test_an_adjustment_that_cannot_be_fitted_is_named_and_alone_is_refused():
    beyond = {**TABLES, "arms": ARMS.assign(age_mean=PATIENTS.age.max() + 1)}
    report = ea.analyze(adjustments={"MAIC": beyond, "STC": {**beyond, "method": "stc"}})
    assert list(report.adjustments) == ["STC"]
    assert re.search('"MAIC" is missing.*age', warnings_of(report)["part_missing"])
    assert 'in the adjustment "MAIC"' in refused(ea.analyze, adjustments={"MAIC": beyond})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"patients": PATIENTS}, "Give it as `arms`"),
        ({**TABLES, "metod": "stc"}, 'Did you mean "method"'),
        ({**TABLES, "join": True}, "no network to join"),
        ({**TABLES, "arms": pd.concat([ARMS, ARMS.assign(study="Other", events=90)])}, 'target = "Other"'),
    ],
)
def test_a_faulty_plan_is_refused(options, cause):
    assert cause in refused(ea.analyze, adjustments={"Ours": options})


def test_the_options_of_its_figures_are_checked():
    fit = ea.adjust(**TABLES)
    assert 'Did you mean "age"' in refused(ea.report, fit, figures={"labels": {"aeg": "Age"}})
    assert "not above zero" in refused(ea.report, fit, figures={"adjusted": {"limits": [-1, 1]}})


@pytest.mark.usefixtures("short_runs")
def test_an_adjustment_enters_the_network_only_if_it_joins():
    trials, options = simulated(1, ["AB", "AB", "AC"]), {"draws": 50, "runs": 10}
    beside, joined = (
        ea.analyze(trials, adjustments={"Ours": {**WITH_CONTROLS, "join": join}}, **options) for join in (False, True)
    )
    assert "New drug" not in beside.outcomes["Outcome"].primary.treatments
    assert ["size, after population adjustment" in " ".join(str(one).split()) for one in (beside, joined)] == [
        False,
        True,
    ]
    direct = ea.nma([trials, joined.adjustments["Ours"]])
    pd.testing.assert_frame_equal(joined.outcomes["Outcome"].fits["nma"].effects(), direct.effects())


def change(project, edit, *given, **fields):
    before, draft = Plan.in_folder(project.folder), Draft(project, Plan.in_folder(project.folder))
    project.change(edit(draft, *given, Form({name: [one] for name, one in fields.items()})), draft.changes(before))
    return Plan.in_folder(project.folder)


def bring(project, role, frame, **fields):
    return change(
        project, bring_table, Incoming(f"{role}.csv", frame.to_csv(index=False).encode()), role=role, **fields
    )


def test_a_project_never_holds_or_shows_the_patients_and_takes_them_again_after_a_restart(tmp_path):
    unknown = PATIENTS.rename(columns={"response": "z", "treatment": "y"})  # so that no header marks it as patients
    with opened(None, str(tmp_path)) as (project, *_):
        bring(project, "patients", unknown)
        for role, frame in TABLES.items():
            bring(project, role, frame, adjustment="Adjustment")
        change(project, EDITS["copy_adjustment"], adjustment="Adjustment")
        change(project, EDITS["set_option"], adjustment="Adjustment (2)", name="method", value="stc")
        messages = list(adjusting.look(Job("", tmp_path, place=Place("adjust", adjustment="Adjustment"))))
        assert list(messages[0].columns) == ["age", "ecog1", "refractory"]
        assert str(SECRET) not in repr(messages)
    assert not files_holding(SECRET, tmp_path)
    assert "Bring their file again" in refused(ea.analyze, tmp_path)
    with opened(None, str(tmp_path)) as (project, *_):
        bring(project, "patients", PATIENTS, adjustment="Adjustment")
        assert [fit.model["method"] for fit in ea.analyze(tmp_path).adjustments.values()] == ["maic", "stc"]
        plan = change(project, start_afresh, Incoming("trials.csv", simulated().to_csv(index=False).encode()))
        assert (len(plan.outcomes), len(plan.adjustments)) == (1, 2)
        assert not files_holding(SECRET, tmp_path)
        change(project, EDITS["set_option"], name="patients", value="yes")
    assert "patients.csv" in files_holding(SECRET, tmp_path)


def test_patients_that_are_brought_as_something_else_are_not_copied(tmp_path):
    PATIENTS.to_csv(file := tmp_path / "ours.csv", index=False)
    with opened(str(file), None) as (project, *_):
        plan = bring(project, "arms", PATIENTS.set_axis(list("abcdef")[: PATIENTS.shape[1]], axis=1))
    assert (plan.outcomes, plan.roles_of("data/ours.csv")) == ({}, {"patients"})
    assert not files_holding(SECRET, project.folder)


MISTAKEN = {
    "a stage called n": PATIENTS[:30].assign(n=1),
    "a large n": PATIENTS[:30].assign(n=12),
    "a study for each": PATIENTS[:30].assign(study=range(30), n="N1"),
    "a time": PATIENTS[["age", "ecog1"]].assign(time=range(len(PATIENTS))),
    "two bare columns": PATIENTS[["age", "response"]].set_axis([60, 1], axis=1),
}


@pytest.mark.parametrize(("role", "case"), list(zip(["arms"] * 3 + ["times"] * 2, MISTAKEN)))
def test_patients_in_place_of_what_was_published_are_never_stored(role, case, tmp_path):
    with opened(None, str(tmp_path)) as (project, *_):
        bring(project, role, frame := MISTAKEN[case])
        change(project, replace_file, Incoming("new.csv", frame.to_csv().encode()), file=f"data/{role}.csv")
    assert not files_holding(SECRET, tmp_path)
    (tables := HeldTables()).named_in({"adjustments": {"Ours": {role: frame}}})
    assert tables.confidential == tables.copies.keys()


def test_what_was_published_is_stored():
    curve = pd.DataFrame({"time": range(8), "survival": [1, 0.9, 0.8, 0.81, 0.6, 0.5, 0.5, 0.4]})
    at_risk = pd.DataFrame({"treatment": "B", "time": range(8), "at_risk": range(80, 0, -10)})
    rebuilt = pd.DataFrame({"time": range(8), "event": 1, "reconstructed": "yes"})
    for frame in example_frame("simulated-network-summaries"), curve, at_risk, rebuilt:
        assert not may_hold_patients("times", frame.to_csv(index=False).encode(), "published.csv")


@pytest.mark.parametrize("number", [signal.SIGTERM, *HANG_UPS])
def test_a_signal_removes_the_temporary_copy_of_the_patients(number, tmp_path):
    before = signal.signal(number, signal.SIG_DFL)  # it is ignored under nohup
    with pytest.raises(SystemExit), unwinding_on_signals(), opened(None, str(tmp_path)) as (project, *_):
        copy = project.aside(b"rows")
        signal.raise_signal(number)
    assert signal.signal(number, before) == signal.SIG_DFL
    assert not copy.parent.exists()


def test_several_classes_can_be_typed_at_once(tmp_path):
    def add(text):
        return change(project, EDITS["add_item"], adjustment="Adjustment", name="classes", value=text)

    with opened(None, str(tmp_path)) as (project, *_):
        bring(project, "arms", ARMS)
        add("A=d, B=d")
        assert add("C, low=e").adjustments["Adjustment"]["classes"] == {"A": "d", "B": "d", "C, low": "e"}
        assert "one TREATMENT=CLASS at a time" in refused(add, "A=d; B=d")


@pytest.mark.parametrize("link", ["identity", "logit"])
def test_conditional_effects_are_marginal_too_under_the_identity_link(link):
    fit = ea.adjust(**TABLES)
    fit = replace(fit, model={**fit.model, "link": link}, tables={"conditional": fit.tables["effects"]})
    parts = adjusted.SECTIONS[adjusted.EFFECTS](NamedAdjustment(heading="", fit=fit, options={}))
    assert ("not marginal" in repr(list(parts))) == (link == "logit")


def test_a_project_that_starts_from_settings_links_to_their_patients(tmp_path):
    for name, frame in TABLES.items():
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "plan.toml").write_text('[adjustments.Ours]\npatients = "patients.csv"\narms = "arms.csv"')
    for _ in range(2):
        with opened(str(tmp_path / "plan.toml"), None) as (project, notice, _):
            assert not notice
    assert not files_holding(SECRET, project.folder)
    assert list(ea.analyze(project.folder).adjustments) == ["Ours"]
