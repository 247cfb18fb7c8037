"""`report` describes the fits that it is given, and no others. Data are simulated, or the published examples."""

import json
import shlex
from functools import partial

import docx
import pytest
from helpers import command, refused, simulated

import everyarm as ea
from everyarm.reports.cautions import warnings_of
from everyarm.reports.wording import sentences_of

pytestmark = pytest.mark.usefixtures("shared_work")


def outcome_of(*fits, **options):
    return ea.report(*fits, **options).outcomes["Outcome"]


@pytest.mark.usefixtures("short_runs")
def test_the_fits_of_analyze_give_its_findings_and_tables():
    data = ea.example("spondylitis")
    fits = ea.nma(data), ea.bayes(data), ea.borrow(data, method="all"), ea.tipping(data)
    ours, theirs = outcome_of(*fits, better="higher"), ea.analyze(data, better="higher").outcomes["Outcome"]
    assert (sentences_of(ours), warnings_of(ours)) == (sentences_of(theirs), warnings_of(theirs))
    assert {name: one.records() for name, one in ours.tables.items()} == {
        name: one.records() for name, one in theirs.tables.items()
    }


def test_it_reports_the_very_fit_and_can_be_made_again_from_its_folder(tmp_path):
    fit = ea.bayes(simulated(designs=["AB"] * 4), effects="common", seed=7, measure="RD")
    report = ea.report(fit, out=tmp_path / "first", better="lower", baseline_risk=(0.3, 0.2, 0.4), title="Mine's")
    outcome = report.outcomes["Outcome"]
    assert outcome.fits == {"bayes": fit}
    assert "the primary model, which is the Bayesian common-effect one" in " ".join(sentences_of(outcome))
    assert not report.failed and not warnings_of(outcome)
    [line] = [
        one.text for one in docx.Document(tmp_path / "first/report.docx").paragraphs if one.style.name == "Listing"
    ]
    assert command(*shlex.split(line)[1:-1], tmp_path / "second", cwd=tmp_path / "first").returncode == 0
    for name in "report.html", "results.json":
        assert (tmp_path / "second" / name).read_bytes() == (tmp_path / "first" / name).read_bytes()


def test_a_fit_that_answers_another_question_is_a_scenario():
    arms = simulated().assign(age=lambda arms: arms.study.str[1].astype(int))
    base = ea.nma(arms, reference="A")
    others = {
        "Effects: common": ea.nma(arms, reference="A", effects="common"),
        "Other data": ea.bayes(arms, reference="A", exclude="S0"),
        "Level: 0.5": ea.bayes(arms, reference="A", level=0.5),
        "Covariates: baseline_risk": ea.bayes(arms, reference="A", covariates="baseline_risk"),
        "Reference: B": ea.bayes(arms, reference="B"),
        "Covariates: age": ea.bayes(arms, reference="A", covariates="age"),
    }
    outcome = outcome_of(base, *others.values())
    assert outcome.fits == {"nma": base}
    assert {title: list(fits.values()) for title, fits in outcome.scenarios.items()} == {
        title: [fit] for title, fit in others.items()
    }


def test_fits_on_different_measures_each_name_their_own():
    arms = simulated(designs=["AB"] * 3)
    headers = outcome_of(ea.nma(arms), ea.bayes(arms, measure="RD")).tables["sensitivity"].headers
    assert [header.partition(": ")[2] for header in headers.values()] == [*["OR (95% CI)"] * 2, *["RD (95% CrI)"] * 2]


def test_a_borrowing_fit_alone_is_reported_beside_its_trials(tmp_path):
    fit = ea.borrow("example:spondylitis", method="bp-random")
    report = ea.report(fit, out=tmp_path)
    [found] = [
        one
        for one in json.loads((tmp_path / "results.json").read_bytes())["outcomes"]["Outcome"]["findings"]
        if one["kind"] == "Borrowed"
    ]
    assert found["effect"]["estimate"] == pytest.approx(fit.effects().estimate[0])
    assert found["trials_alone"]["upper"] == pytest.approx(fit.rct_only().effects().upper[0])
    assert "added by BPrandom" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not report.failed


def test_an_unconverged_fit_says_so_first():
    report = ea.report(ea.borrow("example:spondylitis", draws=20))
    assert not report.converged
    assert str(report).startswith("WARNING: RBP: The sampler did not converge")


def test_a_model_that_uses_single_arm_studies_is_not_called_randomised():
    outcome = outcome_of(ea.nma(simulated(designs=["AB", "AB", "AB", "A", "A"]), baseline="random", reference="A"))
    assert "It includes the single-arm studies" in " ".join(sentences_of(outcome))
    assert [note.code for note in warnings_of(outcome)] == ["across_studies"]


@pytest.mark.usefixtures("short_runs")
def test_what_does_not_go_together_is_refused():
    data = ea.example("spondylitis")
    points = ea.tipping(data, draws=20)
    assert "use `analyze`" in refused(ea.report, data)
    assert "nothing to report" in refused(ea.report)
    assert "there is none" in refused(ea.report, ea.nma(data), points)
    assert "in `measure`" in refused(ea.report, ea.borrow(data, measure="RD"), points)


@pytest.mark.parametrize("option", [{"level": 0.5}, {"link": "logit"}, {"priors": "published"}, {"alpha": 0.1}])
@pytest.mark.usefixtures("short_runs")
def test_methods_and_tipping_points_that_assume_otherwise_are_not_spoken_of_as_one_analysis(option):
    borrow = partial(ea.borrow, "example:spondylitis", draws=20)
    for other in borrow(method="all"), ea.tipping("example:spondylitis", method="hpp", draws=20):
        assert f"in `{next(iter(option))}`" in refused(ea.report, borrow(method="hpp", **option), other)


def test_scenarios_at_another_level_say_so():
    table = ea.analyze(simulated(designs=["AB"] * 3), scenarios={"Narrow": {"level": 0.8}}).outcomes["Outcome"].tables
    assert table["scenarios"]["level"].tolist() == [0.95, 0.95, 0.8, 0.8]


def test_the_draws_are_those_of_the_bayesian_fit_that_was_given():
    common = ea.bayes("example:antiplatelet", effects="common")
    outcome = outcome_of([ea.nma("example:antiplatelet"), common], primary="bayesian")
    assert outcome.draws.frame().equals(common.economic_draws())
    assert "economic model, are from the primary model, which is the Bayesian common-effect" in " ".join(
        sentences_of(outcome)
    )


def test_a_later_report_loses_no_saved_fit(tmp_path):
    fits = [ea.nma(simulated(seed, ["AB"] * 2)) for seed in (0, 1)]
    for fit in fits:
        ea.report(fit, out=tmp_path)
    assert {str(ea.load(path)) for path in (tmp_path / "fits").iterdir()} == set(map(str, fits))


@pytest.mark.parametrize(
    ("options", "difference"),
    [
        ({"heterogeneity": "per-comparison"}, "has one τ for the whole network"),
        ({"baseline": "common"}, "only within trials"),
        ({"likelihood": "conditional", "effects": "common"}, "with a common effect"),
    ],
)
def test_a_check_says_how_its_model_differs_from_the_fit(options, difference):
    outcome = outcome_of(ea.nma("example:antiplatelet", **options))
    assert difference in outcome.tables["nma node_split"].notes[-1]
    assert (f"I² is {outcome.primary.statistics['I2']:.0%}" in " ".join(sentences_of(outcome))) == (
        "effects" not in options
    )


@pytest.mark.usefixtures("short_runs")
def test_a_scenarios_alpha_is_used_or_named():
    scenarios = {"Idle": {"alpha": 0.2, "method": "hcp"}, "Used": {"alpha": 0.2, "method": "hpp"}}
    outcome = ea.analyze("example:spondylitis", scenarios=scenarios, draws=20).outcomes["Outcome"]
    assert outcome.scenarios["Used"]["borrow"].model["alpha"] == 0.2
    assert [note for note in outcome.notes if "alpha" in note] == [
        '`alpha` went unused in the scenario "Idle", whose `method` is neither "rbp" nor "hpp".'
    ]
