"""The app without a browser: its project, its changes, and its first look. The data are simulated unless named."""

import json
import random
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import DESIGNS, copy_folder, refused, simulated

import everyarm as ea
from everyarm.analyses.tipping.curves import Point, every_change
from everyarm.app.bringing import USES, Incoming
from everyarm.app.drafts import Draft, Form
from everyarm.app.edits import EDITS
from everyarm.app.forms import FIELDS, field_of
from everyarm.app.jobs import results
from everyarm.app.jobs.sections import sections_of
from everyarm.app.messages import Contents, Drawing, Drawn, Job, Sections
from everyarm.app.opening import opened
from everyarm.app.pages import PAGES, Place
from everyarm.app.plan import Plan, settings_in
from everyarm.app.project import Project
from everyarm.app.reproducing import as_python
from everyarm.app.screen import Screen
from everyarm.render.blocks import Grid, Paragraph
from everyarm.reports.document import composing
from everyarm.reports.spec import OF_SETTINGS

ARMS = simulated(5, [*DESIGNS, "A", "B"]).assign(year=lambda arms: 2000 + arms.study.str[1:].astype(int))
TRIALS = Incoming("trials.csv", ARMS[:-2].to_csv(index=False).encode())


def do(project, verb, incoming=None, **fields):
    before, draft = Plan.in_folder(project.folder), Draft(project, Plan.in_folder(project.folder))
    form = Form({name: one if isinstance(one, list) else [one] for name, one in fields.items()})
    label = USES[verb](draft, incoming, form) if incoming else EDITS[verb](draft, form)
    project.change(label, draft.changes(before))
    return Plan.in_folder(project.folder)


def changed(cell, now, line):
    return json.dumps([{"cell": cell, "now": now, "line": line if line is None else list(map(str, line))}])


def on_disk(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".everyarm-app" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    do(project, "afresh", TRIALS)
    return project


def test_undo_and_redo_bring_back_every_byte_across_restarts(tmp_path):
    rng, folder = random.Random(1), tmp_path / "project"
    states, at = [{}], 0
    for turn in range(60):
        project, move = Project(folder), rng.choice([-1, -1, 1, 0, 0, 0])
        if move:
            at += move * project.step(move)
        else:
            name = rng.choice(["settings.toml", "data/a.csv", "data/b.csv"])
            content = rng.choice([None, str(turn).encode(), b"the same"])
            if project.change("A change", {name: content}):
                states, at = [*states[: at + 1], on_disk(folder)], at + 1
        assert (on_disk(folder) if folder.exists() else {}) == states[at]
    assert len(states) > 8


def test_a_project_of_format_1_opens_with_its_history(tmp_path):
    """tests/stored/project-1 must never be edited."""
    project = Project(copy_folder(Path(__file__).with_name("stored") / "project-1", tmp_path / "project"))
    assert project.to_undo == "Change C2"
    assert ea.analyze(project.folder, draws=20).outcomes["Outcome"].data["events"][0] == 7
    assert project.step(-1)
    assert "correct" not in settings_in(project.folder).given
    record = project.folder / ".everyarm-app" / "history.json"
    record.write_text(json.dumps({"format": 2}))
    assert "newer format" in refused(Project, project.folder)


def test_edits_from_outside_are_kept_and_a_users_own_file_is_never_undone(project):
    settings, own = project.folder / "settings.toml", project.folder / "data" / "mine.csv"
    own.write_text("mine")
    settings.write_text(edited := f'better = "lower"\n{settings.read_text()}')
    assert project.notice_edits()
    assert do(project, "set_option", name="level", value="0.9").outcomes[""]["better"] == "lower"
    project.step(-1)
    assert settings.read_text() == edited
    while project.step(-1):
        assert own.read_text() == "mine"
    assert list(on_disk(project.folder)) == ["data/mine.csv"]


def make_link(path, target):
    """Windows refuses most users, and Wine does nothing."""
    with suppress(OSError):
        path.symlink_to(target, target.is_dir())
    if not path.is_symlink():
        pytest.skip("symbolic links cannot be made here")


@pytest.mark.parametrize("path", ["../secret.csv", "data/link.csv", "unwatched.csv"])
def test_settings_cannot_have_a_file_read_from_elsewhere(project, path):
    (secret := project.folder.with_name("secret.csv")).write_bytes(TRIALS.content)
    if "link" in path:
        make_link(project.folder / path, secret)
    (project.folder / "unwatched.csv").write_bytes(TRIALS.content)
    (project.folder / "settings.toml").write_text(f'files = ["{path}"]')
    assert "not one of the project's own files" in refused(settings_in, project.folder)


@pytest.mark.parametrize("name", ["../../a.csv", "C:\\a.csv", "..", ".hidden", "a" * 400 + ".csv", "a\0b", ""])
def test_an_upload_stays_among_the_copies(project, name):
    [path] = do(project, "afresh", Incoming.named(name, TRIALS.content)).files
    assert (project.folder / path).parent == project.folder / "data"
    assert Project(project.folder).files.keys() == {path, "settings.toml", "judgements.csv"}


@pytest.mark.parametrize("name", ["files", "judgements", "out", "previous", "scenarios"])
def test_no_path_is_taken_from_the_browser(project, name):
    assert "There is no option" in refused(do, project, "set_option", name=name, value="../other.csv")
    assert "There is no option" in refused(do, project, "settle", value=json.dumps({name: "../other.csv"}))


def test_every_other_option_has_a_field_with_its_help():
    assert OF_SETTINGS.keys() - FIELDS.keys() == {
        "files",
        "life_table",
        "judgements",
        "outcomes",
        "scenarios",
        "adjustments",
        "figures",
    }
    assert all(field_of(name, {}, Contents(), ()).about == OF_SETTINGS[name].about for name in FIELDS)


@pytest.mark.parametrize(
    ("name", "text"),
    [("at", "year=2003"), ("prior", "tau=half-normal(0.5)"), ("merge", "X=B,C"), ("where", "year>1"), ("bias", "2.0")],
)
def test_an_item_is_shown_as_it_was_typed_and_can_be_removed(project, name, text):
    options = do(project, "add_item", name=name, value=text).outcomes[""]
    assert field_of(name, options, Contents(), ()).items == [text]
    assert name not in do(project, "remove_item", name=name, value=text).outcomes[""]


def test_a_scenario_made_the_base_case_gives_the_scenarios_numbers(project):
    do(project, "add_item", name="where", value="year>2000")
    do(project, "set_option", name="reference", value="A")
    do(project, "tick_study", scenario="What if", study="S2")
    do(project, "merge", scenario="What if", value=["C", "D"])
    do(project, "filter_studies", scenario="What if", column="year", relation="<", value="2009")
    expected = ea.nma(
        ea.read(ARMS[ARMS.year.between(2001, 2008)], exclude="S2", merge={"C or D": ["C", "D"]}), reference="A"
    )
    case = ea.analyze(project.folder, draws=20).outcomes["Outcome"].cases["What if"]
    assert not do(project, "adopt_scenario", scenario="What if").scenarios
    for fit in case.primary, ea.analyze(project.folder, draws=20).outcomes["Outcome"].primary:
        assert fit.effects().estimate.tolist() == pytest.approx(expected.effects().estimate.tolist())


def test_what_was_said_of_one_outcome_does_not_pass_to_the_next(project):
    do(project, "set_option", name="better", value="lower")
    do(project, "set_option", name="important", value="1.2")
    do(project, "judge", domain="certainty", value="very low", reason="Doubts", for_all="on")
    do(project, "outcome", Incoming("pain.csv", TRIALS.content))
    plan = do(project, "set_option", outcome="pain", name="important", value="1.2")
    assert [one.get("better") for one in plan.outcomes.values()] == ["lower", None]
    rated = ea.analyze(project.folder, draws=20).outcomes
    assert [set(one.tables["nma certainty"]["certainty"]) for one in rated.values()] == [{"very low"}, {"not assessed"}]
    do(project, "remove_outcome", outcome="trials")
    assert list(ea.analyze(project.folder, draws=20).outcomes) == ["pain"]


def test_the_python_code_holds_every_setting(project, monkeypatch):
    do(project, "outcome", Incoming("it's pain.csv", TRIALS.content))
    do(project, "add_item", scenario="a'b\"\\", name="prior", value="tau=half-normal(1)")
    plan = do(project, "correct_cells", file="data/trials.csv", cells=changed("C1", "r", ARMS.columns))
    monkeypatch.setattr(ea, "analyze", dict)
    exec(as_python(plan), names := {})
    assert json.dumps(names["report"], sort_keys=True) == json.dumps(
        {**plan.as_settings().given, "out": "report"}, sort_keys=True
    )


def test_the_same_command_goes_on_unless_the_file_has_changed(tmp_path):
    (path := tmp_path / "trials.csv").write_bytes(TRIALS.content)
    with opened(str(path), None) as (project, notice, _):
        do(project, "set_option", name="better", value="lower")
        assert "open in another" in refused(opened(str(path), None).__enter__)
    with opened(str(path), None) as (project, notice, _):
        assert (notice, project.to_undo) == ("", "Better: lower")
    ARMS.to_csv(path, index=False)
    with opened(str(path), None) as (project, notice, _):
        assert "has changed" in notice
        assert (project.folder / "data" / "trials.csv").read_bytes() == path.read_bytes()
        assert settings_in(project.folder).given["better"] == "lower"


def test_a_folder_of_other_settings_is_copied_and_left_alone(tmp_path):
    (tmp_path / "trials.csv").write_bytes(TRIALS.content)
    (tmp_path / "settings.toml").write_text('format = 1\nfiles = ["trials.csv"]\n[scenarios.Few]\nexclude = ["S1"]')
    before = on_disk(tmp_path)
    with opened(str(tmp_path), None) as (project, *_):
        ours, theirs = (ea.analyze(one, draws=20).outcomes["Outcome"] for one in (project.folder, tmp_path))
    assert ours.tables["scenarios"].records() == theirs.tables["scenarios"].records()
    assert before.items() <= on_disk(tmp_path).items()
    assert "is not a project" in refused(opened(None, str(tmp_path)).__enter__)


def test_each_of_the_reports_sections_is_on_some_page_and_so_is_a_new_one(monkeypatch):
    monkeypatch.setitem(composing.CHECKS, "A new check", lambda outcome: [])
    shown = [section for page in PAGES.values() for section in sections_of(page).values()]
    for chapter in composing.EVIDENCE, composing.RESULTS, composing.CHECKS, composing.APPENDICES:
        assert all(shown.count(section) == 1 for section in chapter.values())


def tables_from(messages):
    sections = [one for one in messages if isinstance(one, Sections)]
    return [
        block for one in sections for own in one.by_title.values() for block in own or () if isinstance(block, Grid)
    ]


@pytest.mark.usefixtures("short_runs")
@pytest.mark.parametrize("options", [{}, {"primary": "bayesian", "focus": "C"}, {"measure": "RD", "effects": "common"}])
def test_every_table_of_a_first_look_is_the_finished_one(options, project, monkeypatch):
    monkeypatch.setattr("everyarm.reports.document.figures.Illustrator._pictures", lambda *given: [Paragraph("")])
    do(project, "afresh", Incoming("all.csv", ARMS.to_csv(index=False).encode()))
    for name, value in {"better": "lower", "draws": "50", **options}.items():
        do(project, "set_option", name=name, value=value)
    do(project, "tick_study", scenario="What if", study="S1")
    for page in (name for name, one in PAGES.items() if one.at_once):
        job = Job("", project.folder, place=Place(page))
        first, finished = tables_from(results.look(job)), tables_from(results.in_full(job))
        assert first, page
        assert set(first) <= set(finished), page


def test_a_screen_calls_current_only_what_it_was_told_since_the_last_change():
    screen, plot, old, new = Screen(), Drawing("forest", "Effects"), Paragraph("old"), Paragraph("new")
    screen.take(Sections({"Effects": [old, plot], "Findings": [old]}))
    screen.take(Drawn(plot, [old]))
    assert screen.blocks == [old] * 3
    screen.outdate()
    assert (screen.blocks, len(screen.sections)) == ([], 2)
    screen.take(Sections({"Effects": [new, plot], "Findings": None}))
    assert screen.blocks == [new]


def test_a_correction_does_not_pass_to_the_study_that_takes_its_line(project):
    same_sizes = ARMS[:8].assign(n=200)
    do(project, "afresh", Incoming("v1.csv", same_sizes[2:].to_csv(index=False).encode()))
    do(project, "correct_cells", file="data/v1.csv", cells=changed("D2", "400", same_sizes.iloc[2]))
    assert 'D2 (S1, A) from "200" to "400"' in ea.analyze(project.folder, draws=20).outcomes["Outcome"].data.notes[0]
    do(project, "replace", Incoming("v2.csv", same_sizes.to_csv(index=False).encode()), file="data/v1.csv")
    assert 'is for a line that begins "S1, A' in refused(ea.analyze, project.folder)
    assert "reach past" in refused(do, project, "correct_cells", file="data/v2.csv", cells=changed("D70", "1", None))


def test_a_judgement_leaves_the_rest_of_the_table_as_it_was_written(project):
    table = project.folder / "judgements.csv"
    table.write_text("By;Treatment;Versus;Domain;Judgement;Reason\nAB;B;A;overall;Low;Old\nCD;;;indirectness;;\n")
    project.notice_edits()
    do(project, "judge", treatment="A", versus="B", domain="certainty", value="high", reason="=New")
    assert table.read_text().splitlines() == [
        "By,Treatment,Versus,Domain,Judgement,Reason,outcome",
        "AB,A,B,certainty,high,'=New,",
        "CD,,,indirectness,,",
    ]


def test_no_second_start_loses_the_work(tmp_path):
    (path := tmp_path / "trials.csv").write_bytes(TRIALS.content)

    def started_again():
        with opened(str(path), None) as again:
            assert 'better = "lower"' in (again.project.folder / "settings.toml").read_text()
            return again

    with opened(str(path), None) as (project, *_):
        do(project, "set_option", name="better", value="lower")
    (project.folder / ".everyarm-app" / "history.json").unlink()
    project, *said = started_again()
    assert said == ["", None]
    do(project, "replace", Incoming("v2.csv", TRIALS.content), file="data/trials.csv")
    ARMS.to_csv(path, index=False)
    assert started_again().incoming.content == path.read_bytes()
    path.unlink()
    assert "was not read again" in started_again().notice
    path.write_bytes(TRIALS.content)
    with (project.folder / "settings.toml").open("a") as settings:
        settings.write("levl = 0.9")
    assert "levl" in started_again().notice


def test_nothing_is_written_through_a_link_or_where_the_project_used_to_be(project, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    make_link(project.folder / "typed", elsewhere)
    assert "outside the project" in refused(do, project, "afresh", Incoming.template("binary"))
    project.folder.rename(tmp_path / "moved")
    assert "moved or removed" in refused(project.notice_edits)
    assert not project.folder.exists()
    assert not list(elsewhere.iterdir())


def test_an_outcome_passes_over_a_name_that_only_another_has(project):
    fewer = ARMS[:8]
    do(project, "outcome", Incoming("pain.csv", fewer.to_csv(index=False).encode()))
    for study in "S1", "S9":
        do(project, "tick_study", scenario="What if", study=study)
    do(project, "merge", scenario="What if", value=["C", "D"])
    case = ea.analyze(project.folder, draws=20).outcomes["pain"].cases["What if"]
    assert (case.data.studies, case.data.treatments) == (("S0", "S2", "S3"), ("A", "B", "C or D"))
    do(project, "tick_study", scenario="What if", study="S99")
    assert '"S99"' in ea.analyze(project.folder, draws=20).outcomes["pain"].omitted_scenarios["What if"]


@pytest.mark.usefixtures("short_runs")
def test_a_scenario_stands_beside_the_base_case_of_its_own_model():
    outcome = ea.analyze(ARMS, draws=50, scenarios={"Fewer": {"exclude": "S10"}}).outcomes["Outcome"]
    [grid] = composing.CHECKS["Scenarios"](outcome)
    assert [header.partition(":")[0] for header in grid.header[1:]] == ["Base case", "Base case, RBP", "Fewer"]
    assert float(grid.rows[0][2].split()[0]) == pytest.approx(outcome.borrowing_fit.effects().estimate[0], abs=0.005)


def test_every_change_of_a_conclusion_is_marked():
    """A lower limit that is linear between the refits crosses zero halfway."""
    points = [Point(setting, lower, 5, False) for setting, lower in zip([1, 4, 16, 64], [1, -1, -1, 1])]
    assert every_change(points, 0, logged=True) == pytest.approx([2, 32])


def test_a_name_that_may_be_spelt_otherwise_is_not_passed_over(project):
    respelt = ARMS[:8].replace({"study": {"S1": "s et al. (1)"}})
    do(project, "outcome", Incoming("pain.csv", respelt.to_csv(index=False).encode()))
    do(project, "tick_study", scenario="What if", study="S1")
    do(project, "adopt_scenario", outcome="trials", scenario="What if")
    assert 'outcome "pain", there is no study "S1"' in refused(ea.analyze, project.folder)
    do(project, "tick_study", outcome="pain", study="s et al. (1)")
    assert ea.analyze(project.folder, draws=20).outcomes["pain"].data.studies == ("S0", "S2", "S3")
