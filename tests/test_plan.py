"""A report follows its plan: the primary model, the focus, scenarios, pins and updates. The data are simulated."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import contrasts, effects_of, league_of, refused, simulated, trials
from scipy.special import expit, logit

import everyarm as ea
from everyarm.reports.cautions import warnings_of
from everyarm.reports.concluding import findings_of
from everyarm.reports.findings import Comparison, Tally
from everyarm.reports.wording import sentences_of

ARMS = simulated(2, ["AB", "AB", "AB", "AC", "AC", "BC"]).replace({"treatment": {"A": "Placebo"}})
WITH_A_SINGLE_ARM = pd.concat([ARMS, pd.DataFrame([{"study": "Solo", "treatment": "New", "events": 9, "n": 90}])])
RARE = [("B", 3, 100, 1, 100), ("B", 2, 120, 0, 110), ("B", 4, 90, 2, 95)]
COMMON = [("B", 60, 400, 40, 410), ("B", 80, 500, 55, 490), ("B", 90, 600, 60, 600), ("B", 120, 700, 75, 700)]
DISCORDANT = contrasts(*(("B", "Placebo", effect, 0.1) for effect in (-1.2, 0.3, -0.6)))


def outcome_of(*sources, **options):
    [outcome] = ea.analyze(*sources, **options).outcomes.values()
    return outcome


def said(outcome):
    return " ".join(sentences_of(outcome))


def comparisons_of(outcome):
    found = findings_of(outcome)
    tallied = [one for tally in found if isinstance(tally, Tally) for one in tally.comparisons]
    return {(one.treatment, one.versus): one for one in (*found, *tallied) if isinstance(one, Comparison)}


def sheets_of(folder):
    return pd.read_excel(folder / "results.xlsx", sheet_name=None, engine="calamine")


@pytest.mark.parametrize("effects", ["common", "random"])
@pytest.mark.parametrize(("framework", "analysis"), [("frequentist", ea.nma), ("bayesian", ea.bayes)])
def test_the_primary_model_gives_the_findings_and_the_draws(framework, analysis, effects):
    outcome = outcome_of(DISCORDANT, primary=f"{framework}-{effects}", runs=4000)
    alone = effects_of(analysis(DISCORDANT, effects=effects)).loc["B"]
    found = comparisons_of(outcome)["B", "Placebo"].effect
    assert (found.estimate, found.lower, found.upper) == pytest.approx((alone.estimate, alone.lower, alone.upper))
    beyond = (outcome.draws["MD[B]"] < alone.lower).mean(), (outcome.draws["MD[B]"] > alone.upper).mean()
    assert beyond == pytest.approx((0.025, 0.025), abs=0.008)
    assert f"which is the {framework} {effects}-effect" in said(outcome).lower()


def test_the_findings_say_where_the_other_models_disagree():
    """The common effect is the mean, -0.5, with a standard error of 0.1 / √3."""
    text = said(outcome_of(DISCORDANT, better="lower"))
    assert "B is not clearly different from Placebo" in text
    assert (
        "frequentist common-effect model, B does better than Placebo (mean difference -0.500, -0.613 to -0.387)" in text
    )


def test_the_rule_falls_back_on_what_can_be_fitted():
    assert outcome_of(ARMS).primary.analysis == "nma"
    assert outcome_of(ARMS, covariates="baseline_risk").primary.analysis == "bayes"
    assert outcome_of(DISCORDANT[:1], primary="random").primary.analysis == "bayes"
    stand_in = outcome_of(ARMS, covariates="baseline_risk", primary="frequentist")
    assert "primary_unusable" in [note.code for note in warnings_of(stand_in)]


def test_a_plan_that_contradicts_itself_or_the_data_is_refused():
    assert "Give one" in refused(ea.analyze, ARMS, primary="bayesian-common", effects="random")
    assert '"frequentist" or "bayesian"' in refused(ea.analyze, ARMS, primary="best")
    assert 'Did you mean "Placebo"' in refused(ea.analyze, ARMS, focus="Placbo")


def test_the_focus_is_given_against_each_comparator_with_its_size():
    rows = [(name, "Placebo", effect, 0.1) for name, effect in zip("BCDEFG", [-1, -2, -1.1, 1, 0, 0.5])]
    outcome = outcome_of(contrasts(*rows), better="lower", focus="B")
    found = comparisons_of(outcome)
    assert {versus: one.effect.estimate for (_, versus), one in found.items()} == pytest.approx(
        {"Placebo": -1, "C": 1, "D": 0.1, "E": -2, "F": -1, "G": -1.5}
    )
    assert "B does worse than C: mean difference 1.00 (95% CI 0.72 to 1.28)" in said(outcome)
    assert "-2.00 (-2.28 to -1.72) against E" in said(outcome)


def test_differences_per_1000_move_each_comparators_own_risk():
    outcome = outcome_of(ARMS, focus="C", baseline_risk=0.3)
    league = league_of(outcome.primary).estimate
    under_b = expit(logit(0.3) + league["B", "Placebo"])
    found = comparisons_of(outcome)["C", "B"].per_1000
    assert found.under_reference == pytest.approx(1000 * under_b, abs=0.5)
    assert found.change.estimate == pytest.approx(1000 * (expit(logit(under_b) + league["C", "B"]) - under_b), abs=0.5)


def test_a_focus_known_only_from_a_single_arm_is_in_the_findings_and_the_draws_and_marked():
    outcome = outcome_of(WITH_A_SINGLE_ARM, focus="New", better="lower", draws=1000)
    found = comparisons_of(outcome)
    assert {pair: one.unanchored for pair, one in found.items()} == {
        ("New", one): True for one in ("Placebo", "B", "C")
    }
    [column] = [name for name in outcome.draws.columns if name.startswith("log_OR") and "New" in name]
    assert "unanchored" in column
    assert np.median(outcome.draws[column]) == pytest.approx(np.log(found["New", "Placebo"].effect.estimate), abs=0.1)


@pytest.mark.usefixtures("blank_pngs")
def test_each_scenario_has_draws_that_say_what_they_are(tmp_path):
    scenarios = {
        "Risk ratio": {"measure": "RR", "reference": "B", "seed": 5, "runs": 30},
        "Bayesian": {"primary": "bayesian-common", "baseline_risk": 0.1},
    }
    ea.analyze(ARMS.assign(follow_up=12), scenarios=scenarios, out=tmp_path)
    sheets = sheets_of(tmp_path)
    base, ratio, bayesian = (sheets[name] for name in ("draws", "scenario 1 draws", "scenario 2 draws"))
    assert (len(base), len(ratio)) == (2000, 30)
    assert bayesian["risk[Placebo]"].to_numpy() == pytest.approx(0.1)
    for sheet, parts in [
        (base, ["base case", "frequentist random-effects", '"Placebo"', "log of the odds ratio", "of 12", "seed 2021"]),
        (ratio, ['"Risk ratio"', 'against "B"', "log of the risk ratio", "seed 5"]),
        (bayesian, ["Bayesian common-effect"]),
    ]:
        assert [part for part in parts if part not in " ".join(sheet.about.dropna())] == []


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A report of rare events, whose file has since gained trials of common ones."""
    folder = tmp_path_factory.mktemp("update")
    trials(*RARE).to_csv(folder / "trials.csv", index=False)
    ea.analyze(folder / "trials.csv", better="lower", out=folder / "first")
    trials(*RARE, *COMMON).to_csv(folder / "trials.csv", index=False)
    return folder / "first"


def test_saved_settings_hold_the_choices_when_the_data_change_and_say_so(first):
    pinned = tomllib.loads((first / "settings.toml").read_text())["pinned"]["Outcome"]
    assert (pinned["nma"]["likelihood"], pinned["bayes"]["link"]) == ("conditional", "logit")
    assert outcome_of(first.parent / "trials.csv").primary.model["likelihood"] == "normal"
    held = outcome_of(settings=first / "settings.toml")
    assert held.primary.model["likelihood"] == "conditional"
    assert {"data_changed", "pins_held"} <= {note.code for note in warnings_of(held)}
    assert outcome_of(settings=first / "settings.toml", likelihood="normal").primary.model["likelihood"] == "normal"


def test_the_same_studies_in_another_order_are_the_same_data(first):
    again = outcome_of(trials(*RARE)[::-1], settings=first / "settings.toml", previous=first)
    assert "data_changed" not in [note.code for note in warnings_of(again)]
    assert "no study has changed. The method is the same. No conclusion has changed." in said(again)


def test_an_update_parts_the_effect_of_the_data_from_that_of_the_method(first):
    now = trials(*RARE, *COMMON)
    changes = outcome_of(now, better="lower", previous=first).changes
    assert (changes.added, changes.removed, changes.altered) == (("T3", "T4", "T5", "T6"), (), ())
    assert ("likelihood", "conditional", "normal") in changes.methods
    [row] = changes.estimates[0].rows()
    stages = ea.nma(trials(*RARE)), ea.nma(now, likelihood="conditional"), ea.nma(now)
    assert [row[stage] for stage in ("before", "bridge", "now")] == pytest.approx(
        [effects_of(fit).estimate["B"] for fit in stages]
    )
    assert [(one.before, one.now, one.causes) for one in changes.reversals] == [("unclear", "better", ("data",))]


def test_a_conclusion_that_only_the_method_changed_is_put_down_to_it(first):
    corrected = trials(("B", 9, 100, 1, 100), *RARE[1:])
    outcome = outcome_of(corrected, better="lower", effects="common", level=0.5, previous=first)
    assert outcome.changes.altered == ("T0",)
    text = said(outcome_of(trials(*RARE), better="lower", level=0.5, previous=first))
    assert "the level from 0.95 to 0.5" in text
    assert "B now does better than Placebo" in text
    assert "because of the change in the method." in text


def test_a_report_of_release_010_can_be_updated():
    stored = Path(__file__).parent / "stored/0.1.0/results.json"
    changes = outcome_of(
        "example:spondylitis", better="higher", exclude="ATLAS 2005", previous=stored, draws=500
    ).changes
    assert (changes.added, changes.removed, changes.altered) == ((), ("ATLAS 2005",), ())
    assert ("single-arm analysis's method", "hcp", "rbp") in changes.methods


@pytest.mark.usefixtures("blank_pngs")
def test_an_update_reports_a_lost_comparison_and_a_turned_direction(tmp_path):
    rows = [("B", "Placebo", -1, 0.1), ("C", "Placebo", -2, 0.1), ("D", "Placebo", 0, 0.1)]
    ea.analyze(contrasts(*rows), better="lower", out=tmp_path)
    text = said(outcome_of(contrasts(*rows), better="lower", exclude="T1", previous=tmp_path))
    assert 'C against Placebo can no longer be estimated, where the conclusion was "better"' in text
    assert "B now ranks highest, in place of C" in text
    turned = outcome_of(contrasts(*rows), better="higher", previous=tmp_path).changes.reversals
    assert [(one.before, one.now, one.causes) for one in turned] == [("better", "worse", ("method",))] * 2
    bayesian = outcome_of(contrasts(*rows), primary="bayesian", prior="tau=half-normal(0.02)", previous=tmp_path)
    assert {"primary model", "prior"} <= {one.what for one in bayesian.changes.methods}
    beside = outcome_of(contrasts(*rows), better="lower", priors="weak", previous=tmp_path)
    assert beside.changes.methods == (("Bayesian random-effects model's priors", "empirical", "weak"),)


def test_pins_outlast_a_focus_and_reach_a_new_scenario(first):
    scenarios = {"Same": {"runs": 10}, "Normal": {"likelihood": "normal"}}
    held = outcome_of(settings=first / "settings.toml", focus="B", scenarios=scenarios)
    likelihoods = [one.primary.model["likelihood"] for one in (held, *held.cases.values())]
    assert likelihoods == ["conditional", "conditional", "normal"]


def test_a_scenario_says_when_its_method_follows_its_data():
    scenarios = {"Small": {"exclude": ["T3", "T4", "T5", "T6"]}, "Turned": {"better": "higher"}}
    text = said(outcome_of(trials(*RARE, *COMMON), better="lower", scenarios=scenarios))
    assert '"Small", B is not clearly different from Placebo' in text
    assert "the likelihood from normal to conditional" in text
    assert '"Turned", B does worse than Placebo' in text


def test_a_scenario_of_priors_speaks_through_the_model_that_it_changes():
    wide = {"prior": "tau=uniform(2, 5)"}
    outcome = outcome_of(trials(*COMMON), better="lower", scenarios={"Wide": wide, "Seed": {"seed": 1}})
    assert "changes the Bayesian random-effects model, and not the primary one. There, B is not clearly" in said(
        outcome
    )
    assert outcome.cases["Wide"].draws.frame().equals(ea.bayes(trials(*COMMON), **wide).economic_draws())
    assert outcome.cases["Seed"].primary.analysis == "nma"


def test_a_given_baseline_and_the_focus_stay_with_their_treatments():
    scenarios = {"Other": {"reference": "B"}, "Merged": {"merge": {"Usual": ["Placebo", "C"]}}}
    outcome = outcome_of(ARMS, baseline_risk=0.01, focus="C", scenarios=scenarios)
    other, merged = outcome.cases.values()
    assert np.median(other.draws["risk[B]"]) > 0.1
    assert any('baseline is that of "Placebo"' in note for note in warnings_of(outcome))
    assert (merged.primary.reference, merged.options["focus"]) == ("Usual", "Usual")


def test_limits_that_no_ratio_can_have_are_refused():
    assert "not their logs" in refused(ea.analyze, ARMS, figures={"forest": {"limits": [0, 4]}})


def test_an_outcome_never_takes_anothers_rows_in_silence():
    arms = pd.concat([trials(*RARE).assign(outcome="Death"), trials(*COMMON).assign(outcome="Cure")])
    outcomes = {"death": {}, "Cure": {}}
    assert [len(one.data.studies) for one in ea.analyze(arms, outcomes=outcomes).outcomes.values()] == [3, 4]
    assert '"death" is another in the data' in refused(ea.analyze, arms, outcomes=outcomes, outcome="Cure")
    twins = ea.analyze(arms, outcomes={"One": {}, "Two": {}}, outcome="Cure").outcomes["Two"]
    assert "Its data are the same as those of One." in warnings_of(twins)


def test_a_scenario_names_the_comparisons_that_it_lacks_and_whose_conclusions_held():
    rows = contrasts(("B", "Placebo", -1, 0.1), ("C", "Placebo", -2, 0.1), ("D", "Placebo", 0, 0.1))
    scenarios = {"No C": {"exclude": "T1"}, "No B": {"exclude": "T0"}, "Wider": {"level": 0.99}}
    text = said(outcome_of(rows, focus="B", better="lower", scenarios=scenarios))
    assert '"No C" has no estimate of B against C. There, no other conclusion about B changes.' in text
    assert '"No B" has no estimate of B against Placebo, B against C and B against D, and so cannot' in text
    assert 'No conclusion about B changes in the scenario "Wider".' in text


def test_an_extrapolated_finding_is_warned_of():
    outcome = outcome_of(trials(*COMMON, age=[50, 55, 60, 70]), covariates="age", at={"age": 20})
    assert any("outside the studies' range, 50 to 70" in note for note in warnings_of(outcome))
    assert "After adjusting for age, τ" in said(outcome)
