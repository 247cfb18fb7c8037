"""The report, in every format."""

import json
import zipfile

import docx
import numpy as np
import pandas as pd
import pytest
from helpers import AWKWARD_LABELS, DESIGNS, command, refused, simulated

import everyarm as ea


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    arms = simulated(1, [*DESIGNS, "A", "A", "B"]).replace({"treatment": AWKWARD_LABELS})
    arms.assign(age=arms.study.str[1:]).to_csv(folder / "trials.csv", index=False)
    result = command("analyze", "trials.csv", "--better", "lower", "--out", "out", "--pdf", cwd=folder)
    assert result.returncode == 0, result.stdout + result.stderr
    return folder / "out"


@pytest.fixture(scope="module")
def results(folder):
    return json.loads((folder / "results.json").read_text(encoding="utf-8"))["outcomes"]["Outcome"]


def test_the_report_holds_the_same_fits_as_the_separate_calls(folder, results):
    data = ea.read(folder.parent / "trials.csv")
    assert results["omitted"] == {}
    assert [results[kind] for kind in ("nma", "bayes", "borrow")] == [
        fit(data).to_dict() for fit in (ea.nma, ea.bayes, ea.borrow)
    ]
    assert (folder / "figures/forest.pdf").read_bytes().startswith(b"%PDF")


def test_the_word_file_has_real_tables_headings_and_captions(folder, results):
    document = docx.Document(folder / "report.docx")
    styles = [paragraph.style.name for paragraph in document.paragraphs]
    assert styles.count("Caption") == len(document.tables) + len(document.inline_shapes)
    assert "Heading 1" in styles
    assert AWKWARD_LABELS["B"] in [cell.text for cell in document.tables[0].columns[0].cells]
    assert results["data"]["files"][0]["sha256"] in " ".join(paragraph.text for paragraph in document.paragraphs)


def test_the_workbook_has_numbers_and_no_formulas(folder, results):
    sheets = pd.read_excel(folder / "results.xlsx", sheet_name=None, engine="calamine")
    np.testing.assert_allclose(
        sheets["nma effects"].estimate, np.exp([row["estimate"] for row in results["nma"]["effects"]])
    )
    assert AWKWARD_LABELS["C"] in sheets["nma effects"].treatment.tolist()
    assert len(sheets["draws"]) == 2000
    with zipfile.ZipFile(folder / "results.xlsx") as archive:
        assert not any(b"<f>" in archive.read(name) for name in archive.namelist())


def test_the_settings_reproduce_the_report(folder, results):
    again = ea.analyze(settings=folder / "settings.toml").to_dict()["outcomes"]["Outcome"]
    assert [again[part] for part in ("nma", "bayes", "methods", "tipping")] == [
        results[part] for part in ("nma", "bayes", "methods", "tipping")
    ]


@pytest.mark.usefixtures("blank_figures")
def test_only_unchanged_files_of_ours_are_replaced(tmp_path):
    data = simulated(designs=["AB", "AC"])
    ea.analyze(data, better="lower", out=tmp_path)
    assert (tmp_path / "figures/ranks.svg").exists()
    (tmp_path / "mine.txt").write_text("mine")
    ea.analyze(data, out=tmp_path)
    assert not (tmp_path / "figures/ranks.svg").exists()
    assert (tmp_path / "mine.txt").exists()
    (tmp_path / "report.docx").write_text("my edits")
    assert "report.docx" in refused(ea.analyze, data, out=tmp_path)
    assert (tmp_path / "report.docx").read_text() == "my edits"


@pytest.mark.usefixtures("blank_pngs")
def test_outcomes_and_scenarios(tmp_path):
    pd.concat(
        [simulated(seed, DESIGNS[:5]).assign(outcome=name) for seed, name in enumerate(["death", "cure"])]
    ).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "plan.toml").write_text("""
        files = "a.csv"
        outcomes.Death = { outcome = "death", better = "lower" }
        outcomes.Cure = { outcome = "cure", better = "higher" }
        scenarios."Without S0" = { exclude = "S0", prior = "tau=half-normal(0.2)" }
        scenarios.Impossible = { exclude = "S99" }""")
    cure = ea.analyze(settings=tmp_path / "plan.toml", out=tmp_path / "out").outcomes["Cure"]
    alone = ea.nma(ea.read(tmp_path / "a.csv", outcome="cure", exclude="S0"), reference="A")
    pd.testing.assert_frame_equal(cure.scenarios["Without S0"]["nma"].effects(), alone.effects())
    assert cure.tables["nma ranks"]["treatment"][0] == "A"
    assert "S99" in cure.omitted_scenarios["Impossible"]
    assert 'Did you mean "better"?' in refused(ea.analyze, tmp_path / "a.csv", beter="lower")


@pytest.mark.usefixtures("blank_pngs")
def test_a_part_that_fails_does_not_lose_the_others(tmp_path, monkeypatch):
    monkeypatch.setattr("everyarm.reports.fitting.fit_any_bayes", lambda *data, **options: 1 / 0)
    report = ea.analyze(ea.read(simulated(designs=["AB"] * 3, kind="continuous")), out=tmp_path)
    assert report.failed == ["bayes"]
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "ZeroDivisionError" in html
    assert "Mean differences against A, from the frequentist random-effects model" in html


def test_no_option_is_silently_ignored(tmp_path):
    (tmp_path / "plan.toml").write_text('files = "example:antiplatelet"\noutcomes.One = { better = "lower" }')
    assert "one place" in refused(ea.analyze, settings=tmp_path / "plan.toml", better="higher")
    assert 'Did you mean "tau"?' in repr(ea.analyze("example:antiplatelet", prior="Tau=half-normal(1)")).replace(
        "\n   ", ""
    )


def test_a_scenario_keeps_whatever_can_be_fitted():
    scenarios = {"Common": {"effects": "common"}, "By risk": {"covariates": "baseline_risk"}}
    report = ea.analyze("example:antiplatelet", prior="tau=half-normal(0.5)", scenarios=scenarios)
    fitted = {name: list(fits) for name, fits in report.outcomes["Outcome"].scenarios.items()}
    assert fitted == {"Common": ["nma", "bayes"], "By risk": ["bayes"]}
    assert 'The scenario "By risk" lacks the frequentist analysis.' in repr(report)
