"""The option `bias`. Data are simulated, and each expected value is that of an equivalent fit with the same seed."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import codes, effects_of, note_of, refused, simulated

import everyarm as ea
from everyarm.reports.document.methods import methods
from everyarm.reports.wording import sentences_of

pytestmark = pytest.mark.usefixtures("short_runs")
DESIGNS = ["AB", "AB", "AB", "AB", "A", "A", "B", "C"]
SHORT = {"draws": 50, "chains": 1, "reference": "A"}
ARMS = simulated(2, DESIGNS)
IS_SINGLE = ARMS.groupby("study").study.transform("size") == 1
PARTS = ["estimate", "lower", "upper"]


@pytest.mark.parametrize("method", ["rbp", "bglmm2"])
@pytest.mark.parametrize("kind", ["continuous", "count"])
def test_a_bias_is_the_same_as_correcting_the_data(kind, method):
    """By its definition. The mean's is so large that priors or notes from the uncorrected data would show."""
    arms, options = simulated(2, DESIGNS, kind=kind), SHORT | {"method": method}
    if kind == "continuous":
        bias = {"A": 30, "C": -1}
        biased = arms.assign(mean=arms["mean"] + IS_SINGLE * arms.treatment.map(bias).fillna(0))
    else:
        bias, biased = 4, arms.assign(exposure=arms.exposure / np.where(IS_SINGLE, 4, 1))
    ours, theirs = ea.borrow(biased, bias=bias, **options), ea.borrow(arms, **options)
    for table in "effects", "risks", "conflict":
        pd.testing.assert_frame_equal(getattr(ours, table)(), getattr(theirs, table)(), rtol=1e-4)
    assert ours.predictive_check().p.tolist() == pytest.approx(theirs.predictive_check().p.tolist(), abs=0.01)
    assert [code for code in codes(ours) if code != "assumed_bias"] == codes(theirs)


@pytest.mark.parametrize("method", ["rbp", "bglmm1"])
def test_tipping_replaces_the_bias_of_one_group_and_holds_the_rest(method):
    options = SHORT | {"method": method}
    points = ea.tipping(ARMS, bias={"A": 2, "C": 3}, **options)  # without its only study, C has none to correct
    row = points.curve("bias").query("biased == 'A' and bias > 1")
    expected = ea.borrow(ARMS, bias={"A": row.bias.iloc[0], "C": 3}, **options).effects()
    assert row[PARTS].values.tolist() == expected[PARTS].values.tolist()
    without = ea.borrow(ARMS[ARMS.treatment != "C"], bias={"A": 2}, **options).effects()
    assert points.curve("omitted").query("omitted == 'S7'")[PARTS].values.tolist() == without[PARTS].values.tolist()
    assert all("with the assumed bias" in sentence for sentence in points.conclusions)
    assert "in place of the bias assumed under A" in " ".join(points.conclusions)


def test_a_bias_needs_odds_unless_it_is_neutral():
    plain, neutral, biased = (ea.borrow(ARMS, method="hcp", bias=bias, **SHORT) for bias in (None, 1, {"C": 4}))
    assert effects_of(neutral).equals(effects_of(plain))
    assert (neutral.link, neutral.notes, neutral.biased) == ("probit", plain.notes, "odds")
    assert (biased.link, "logit_for_bias" in codes(biased)) == ("logit", True)
    assert 'overstate the odds under "C" by a factor of 4.' in note_of(biased, "assumed_bias")
    assert effects_of(biased).estimate["C"] < effects_of(plain).estimate["C"]
    assert "assumed_bias" not in codes(biased.rct_only())


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"bias": 2, "link": "probit"}, 'set it to "logit"'),
        ({"bias": {"Z": 2}}, 'no treatment for `bias` called "Z"'),
        ({"bias": {"B": 2}, "exclude": "S6"}, '"B", which has no single-arm studies'),
        ({"bias": {"A": 0}}, "above zero"),
    ],
)
def test_a_bias_that_cannot_apply_is_refused(options, said):
    assert said in refused(ea.borrow, ARMS, **options)


def test_a_stored_result_keeps_its_bias(tmp_path):
    fit = ea.borrow(ARMS, bias={"A": 2}, **SHORT)
    fit.save(tmp_path / "fit.everyarm")
    (tmp_path / "fit.json").write_text(json.dumps(fit.to_dict()))
    for name in "fit.everyarm", "fit.json":
        assert ea.load(tmp_path / name).estimand == fit.estimand
    assert "`bias`" in refused(ea.report, fit, ea.tipping(ARMS, **SHORT))


def test_a_report_says_what_it_corrected_and_a_scenario_can_lose_the_biased_study():
    scenarios = {"Without C": {"exclude": "S7"}, "Worse": {"bias": 5}}
    report = ea.analyze(ARMS, bias={"A": 2, "C": 2}, scenarios=scenarios, **SHORT)
    outcome = report.outcomes["Outcome"]
    note = note_of(outcome.fits["borrow"], "assumed_bias")
    assert note in sentences_of(outcome)
    assert any(note in paragraph.text for paragraph in methods([outcome]))
    for table in "borrow beside_rct_only", "borrow methods", "borrow conflict", "borrow borrowed":
        assert note in outcome.tables[table].notes
    biases = [case.fits["borrow"].estimand.bias.by_treatment for case in outcome.cases.values()]
    assert biases == [{"A": 2}, dict.fromkeys("ABC", 5)]
