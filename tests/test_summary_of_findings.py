"""Certainty in a report. The data are simulated, and the ratings and judgements invented."""

import json
from functools import partial

import docx
import numpy as np
import pandas as pd
import pytest
from helpers import contrasts, refused, simulated, trials
from scipy.special import expit, logit

import everyarm as ea
from everyarm.render.blocks import Paragraph
from everyarm.reports.cautions import warnings_of
from everyarm.reports.document.figures import Illustrator
from everyarm.reports.document.findings_table import findings_across, findings_table
from everyarm.reports.scenarios import WITHOUT_HIGH_RISK
from everyarm.reports.wording import sentences_of

pytestmark = pytest.mark.usefixtures("short_runs")
analyze = partial(ea.analyze, better="lower", draws=400, runs=10)
JUDGED = "outcome,treatment,versus,domain,judgement,reason\n"
TWO_DRUGS = trials(*[("B", 300, 1000, 200, 1000), ("C", 300, 1000, 285, 1000)] * 2, rob=[1, 2, 1, 2])


@pytest.fixture
def no_figures(monkeypatch):
    """For tests of the words and tables of a written report, since drawing takes most of its time."""
    monkeypatch.setattr(Illustrator, "_pictures", lambda illustrator, plot, formats: [Paragraph(plot.title)])


def only(report):
    [outcome] = report.outcomes.values()
    assert not report.failed
    return outcome


def rows_of(grid):
    return [dict(zip(grid.header, row)) for row in grid.rows]


def warned(report, code):
    return [note for outcome in report.outcomes.values() for note in warnings_of(outcome) if note.code == code]


def test_the_table_in_word_and_excel_against_closed_forms(tmp_path):
    options = {"important": 1.2, "baseline_risk": 0.3, "baselines": 0.05, "outcome_name": "=relapse"}
    report = ea.report(ea.nma(TWO_DRUGS, interval="wald"), better="lower", runs=10, out=tmp_path, **options)
    tables = [
        [[cell.text for cell in row.cells] for row in one.rows]
        for one in docx.Document(tmp_path / "report.docx").tables
    ]
    [(header, b, c)] = [rows for rows in tables if "What it means" in rows[0]]
    sheet = pd.read_excel(tmp_path / "results.xlsx", "summary of findings", header=None, engine="calamine")
    assert sheet[:3].to_numpy().tolist() == [header, b, c]

    log_or, se = logit(0.2) - logit(0.3), np.sqrt((1 / 200 + 1 / 800 + 1 / 300 + 1 / 700) / 2)
    limits = log_or + np.array([0, -1.96, 1.96]) * se
    fewer = [(1000 * (risk - expit(logit(risk) + limits))).round().astype(int) for risk in (0.3, 0.05)]
    assert b[:3] == [
        "B vs Placebo",
        "2 trials, 4,000 patients",
        "OR {:.2f} (95% CI {:.2f} to {:.2f})".format(*np.exp(limits)),
    ]
    assert b[3] == "200 against 300 per 1,000: {} fewer ({} fewer to {} fewer)".format(*fewer[0])
    assert b[4] == "30 against 50 per 1,000: {} fewer ({} fewer to {} fewer)".format(*fewer[1])
    assert header[4] == "At 50 per 1,000 under Placebo"
    assert b[5:] == ["High [a]", "1 (1 to 1)", "B reduces =relapse, compared with Placebo."]
    assert c[5] == "Low [a, b, c]" and c[7].startswith("C may make little or no difference to =relapse")
    footnotes = [text for text in sheet[0].dropna() if text.startswith("[")]
    assert [text.partition(".")[0] for text in footnotes[1:]] == [
        "[b] Down one level for within-study bias",
        "[c] Down one level for imprecision",
    ]
    assert {"bias-summary", "traffic-lights", "bias-contributions", "thresholds"} <= {
        path.stem for path in (tmp_path / "figures").iterdir()
    }
    loaded = ea.load(tmp_path / "results.json").outcomes["Outcome"]
    assert (
        loaded.fits["nma"].certainty().certainty.tolist() == only(report).tables["nma certainty"]["certainty"].tolist()
    )


@pytest.mark.parametrize(
    ("effect", "se", "rob", "words"),
    [
        (-2, 0.2, 1, "B reduces the outcome, compared with Placebo (proposed certainty: high)"),
        (2, 0.2, 2, "B probably increases the outcome, compared with Placebo ("),
        (-2, 0.2, 3, "B may reduce the outcome, compared with Placebo ("),
        (0.2, 0.05, 1, "B makes little or no difference to the outcome, compared with Placebo ("),
        (0.45, 0.1, 1, "B slightly increases the outcome, compared with Placebo, though an important effect is not"),
        (0.55, 0.1, 1, "B increases the outcome, compared with Placebo, though perhaps by too little to matter"),
        (-0.6, 0.4, 1, "B probably reduces the outcome, compared with Placebo, though there could be no effect"),
        (
            0.3,
            0.2,
            1,
            "B probably makes little or no difference to the outcome, compared with Placebo, though an important",
        ),
        (-0.6, 1.0, 1, "B may reduce the outcome, compared with Placebo, though the opposite could be true"),
        (-2, 2.0, 2, "The evidence is very uncertain about the effect of B on the outcome, compared with Placebo"),
    ],
)
def test_a_findings_firmness_follows_its_certainty_and_its_interval(effect, se, rob, words):
    outcome = only(ea.report(ea.nma(contrasts(("B", "Placebo", effect, se)).assign(rob=rob)), important=0.5, runs=10))
    assert sentences_of(outcome)[1].startswith(words)


def test_many_treatments_are_grouped_by_what_may_be_claimed():
    effects = dict(zip("BCDEFG", (-2, -3, 2, 0, 0, 0.1)))
    rows = contrasts(*((name, "Placebo", effect, 0.1) for name, effect in effects.items())).assign(
        rob=[1, 1, 1, 2, 2, 2]
    )
    said = sentences_of(only(ea.report(ea.nma(rows), better="lower", important=0.5, runs=10)))
    assert said[1].startswith("2 treatments reduce the outcome") and "for B and" in said[1]
    assert said[2].startswith("D increases the outcome")
    assert said[3].startswith("3 treatments probably make little or no difference")
    assert any("The certainty of C against B, which ranks next, is moderate" in one for one in said)
    assert not any("does better" in one for one in said)


def test_the_focus_faces_each_comparator_and_single_arm_evidence_is_marked():
    arms = simulated(2, ["AB", "AB", "AC", "AC", "D"]).assign(rob="low")
    outcome = only(analyze(arms, focus="D", reference="A", important="50 per 1000"))
    rows = rows_of(findings_table(outcome, outcome.primary))
    assert [row["Comparison"] for row in rows] == ["D vs A", "D vs B", "D vs C"]
    assert all(row["Certainty"].startswith("Very low; 100% non-randomised evidence") for row in rows)
    assert all(row["Relative effect"].endswith("unanchored") for row in rows)


def test_each_outcome_has_its_own_ratings_and_a_row_across_outcomes(tmp_path):
    outcomes = {}
    for name, kind, important in ("Death", "binary", 1.2), ("Pain", "continuous", 0.5):
        simulated(1, ["AB"] * 3, kind=kind).to_csv(tmp_path / f"{name}.csv", index=False)
        outcomes[name] = {"files": [tmp_path / f"{name}.csv", tmp_path / "rob.csv"], "important": important}
    ratings = {"study": ["S0", "S1", "S2"] * 2, "outcome": np.repeat(list(outcomes), 3), "rob": [1] * 3 + [2] * 3}
    pd.DataFrame(ratings).to_csv(tmp_path / "rob.csv", index=False)
    found = list(analyze(outcomes=outcomes, reference="A").outcomes.values())
    assert [one.tables["nma certainty"]["within_study_bias"][0] for one in found] == ["no", "some"]
    for row, outcome in zip(rows_of(findings_across(found)), found, strict=True):
        [own] = rows_of(findings_table(outcome, outcome.primary))
        assert row["Outcome"] == outcome.name
        assert all(row[name] == own[name] for name in ("Relative effect", "Absolute effect", "What it means"))


def test_the_scenario_without_high_risk_keeps_unrated_studies_and_the_references_part():
    arms = simulated(3, ["AB", "AB", "AB", "BC", "CD"])
    arms["rob"] = arms.study.map({"S0": "high", "S1": "", "S2": "low", "S3": "high", "S4": "low"})
    outcome = only(analyze(arms, reference="A"))
    assert outcome.cases[WITHOUT_HIGH_RISK].primary.data.studies == ("S1", "S2")
    assert "has no estimate of C against A and D against A" in sentences_of(outcome)[-1]


@pytest.mark.usefixtures("no_figures")
def test_judgements_survive_reruns_and_are_flagged_until_they_are_confirmed(tmp_path):
    data, first, second = tmp_path / "trials.csv", tmp_path / "first", tmp_path / "second"
    TWO_DRUGS.to_csv(data, index=False)
    run = partial(analyze, data, important=1.2)
    run(out=first)
    table = first / "judgements.csv"
    assert table.read_text().splitlines() == [JUDGED.strip(), ",,,reporting_bias,,"]
    table.write_text(typed := f"{JUDGED},C,Placebo,imprecision,major,Too wide for us\n,B,,rob,some,Open label\n")
    rated = only(run(out=first)).tables["nma certainty"]
    assert (rated["imprecision"][1], rated["within_study_bias"][0]) == ("major", "some")
    assert not warned(run(previous=first, reference="C"), "evidence_changed")

    TWO_DRUGS.replace({"events": {285: 240}}).to_csv(data, index=False)
    for again in (
        partial(ea.analyze, settings=first / "settings.toml", out=second),
        partial(run, previous=second / "results.json"),
    ):
        report = again()
        [warning] = warned(report, "evidence_changed")
        assert "judged imprecision for C against Placebo." in warning
        reason = only(report).tables["nma certainty"]["imprecision_reason"][1]
        assert (
            "Too wide for us" in reason
            and "Then: The odds ratio is 0.93" in reason
            and "Now: The odds ratio is 0.74" in reason
        )
    assert table.read_text() == typed
    table.write_text(typed.replace("for us", "for us even now"))
    assert not warned(run(previous=first), "evidence_changed")

    (other := tmp_path / "other.csv").write_text(f"{JUDGED},B,Placebo,certainty,very low,Ours\n")
    report = run(previous=first, judgements=other)
    assert "was not read" in warned(report, "option_unused")[0]
    assert "to very low for B against Placebo" in (update := sentences_of(only(report))[-1])
    assert "No conclusion has changed" not in update


def test_a_record_of_format_1_is_read_and_a_later_one_refused(tmp_path):
    (table := tmp_path / "mine.csv").write_text(f"{JUDGED},B,Placebo,imprecision,no,Fine\n")
    then = {"judgement": "no", "reason": "It was otherwise.", "numbers": [0.1, 0.2, -0.18, 0.18]}
    record = {"format": 1, "evidence": {"Its old name": {'["B", "Placebo", "imprecision", "no", "Fine"]': then}}}
    (tmp_path / "mine-evidence.json").write_text(json.dumps(record))
    run = partial(ea.report, ea.nma(TWO_DRUGS), important=1.2, judgements=table, runs=10)
    assert warned(run(), "evidence_changed")
    (tmp_path / "mine-evidence.json").write_text(json.dumps(record | {"format": 2}))
    assert "newer format" in refused(run)


def test_no_judgement_or_option_goes_unused_in_silence(tmp_path):
    (table := tmp_path / "mine.csv").write_text(f"{JUDGED},B,,imprecision,no,Fine\n")
    run = partial(ea.report, ea.nma(TWO_DRUGS), runs=10)
    unused = " ".join(warned(run(judgements=table, rule="highest", baselines=0.1), "option_unused"))
    assert all(words in unused for words in ('Line 2 of "mine.csv"', "`rule` and `baselines`"))
    assert "baseline 30" in " ".join(warned(run(important=1.2, baselines=30), "option_unused"))
    assert "Certainty was not rated" in warned(run(important=0.05), "part_missing")[0]
    table.write_text(f"{JUDGED}Deth,B,,imprecision,no,Fine\n")
    assert 'no outcome "Deth"' in refused(run, judgements=table)


@pytest.mark.usefixtures("no_figures")
def test_a_report_of_fits_keeps_its_judgements_and_their_evidence(tmp_path):
    (table := tmp_path / "mine.csv").write_text(f"{JUDGED},B,Placebo,certainty,very low,Ours\n")
    run = partial(ea.report, important=1.2, out=tmp_path / "out", runs=10)
    assert not warned(run(ea.nma(TWO_DRUGS), judgements=table), "evidence_changed")
    report = run(ea.nma(TWO_DRUGS.assign(events=1000 - TWO_DRUGS["events"])))
    assert only(report).tables["nma certainty"]["certainty"][0] == "very low"
    assert warned(report, "evidence_changed")


@pytest.mark.usefixtures("no_figures")
def test_one_table_serves_each_outcomes_report_and_a_copy_finds_its_record(tmp_path):
    both = pd.concat([TWO_DRUGS.assign(outcome="Death"), TWO_DRUGS.assign(outcome="Pain", n=2000)])
    (table := tmp_path / "mine.csv").write_text(f"{JUDGED},,,reporting_bias,no,All\nDeath,B,,rob,major,Open\n")
    run = partial(analyze, important=1.2, judgements=table)
    run(both, outcome="Death", out=tmp_path / "death")
    pain = run(both, outcome="Pain")
    assert not warned(pain, "evidence_changed") and only(pain).tables["nma certainty"]["within_study_bias"][0] == "no"
    (copy := tmp_path / "copy.csv").write_text(table.read_text())
    swapped = both.replace({"study": {"T0": "Another"}, "rob": {2: 3}})
    report = run(swapped, outcome="Death", judgements=copy, previous=tmp_path / "death", rule="average")
    assert "reporting bias" in warned(report, "evidence_changed")[0]
    assert "The method is the same." in sentences_of(only(report))[-1]
