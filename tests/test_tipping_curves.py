"""What is said of a range in which some refits give no estimate."""

from types import SimpleNamespace

import pytest

from everyarm.analyses.tipping.curves import Curve, Point
from everyarm.analyses.tipping.wording import tipping_sentence
from everyarm.reports.concluding import _tipping
from everyarm.reports.findings import NoTipping, Tipping

FACTORS = 0.25, 0.5, 1.0, 2.0, 4.0


def finding_of(range, of, lower_limits):
    points = [Point(factor, lower, 9.0, False) for factor, lower in zip(FACTORS, lower_limits) if lower is not None]
    return Curve(range, "B", "RBP", of, FACTORS, points).by_degree(0.0, logged=True)


@pytest.mark.parametrize(
    ("range", "of", "lower_limits", "ending"),
    [
        ("prior", "tau", [1, 1, 1, 1, 1], "even if the prior on τ is 4 times smaller or larger."),
        ("prior", "tau", [1, 1, 1, None, None], "at every size of the prior on τ that gives an estimate."),
        ("bias", "A", [1, None, 1, 1, 1], "at every bias in the odds under A that gives an estimate."),
        ("bias", "A", [None, None, 1, -1, -2], "a factor of 1.4 or more. Part of that range gives no estimate."),
    ],
)
def test_a_conclusion_is_not_said_to_hold_where_there_is_no_estimate(range, of, lower_limits, ending):
    assert tipping_sentence(finding_of(range, of, lower_limits), 1, "odds").endswith(ending)


def test_there_is_no_conclusion_to_tip_without_an_estimate_from_the_model_as_it_is():
    assert finding_of("prior", "tau", [1, 1, None, None, None]) is None


@pytest.mark.parametrize(("lower_limits", "kind"), [([1, 1, 1, 1, 1], NoTipping), ([1, 1, 1, 1, None], Tipping)])
def test_a_report_calls_a_conclusion_firm_only_if_every_refit_bears_it_out(lower_limits, kind):
    fit = SimpleNamespace(reference="A", label="RBP")
    points = SimpleNamespace(findings=[finding_of("prior", "tau", lower_limits)], threshold=1, biased="odds")
    assert [type(found) for found in _tipping(fit, points, ["B"])] == [kind]


@pytest.mark.parametrize(
    ("lower_limits", "is_close"),
    [
        ([1, 1, 1, 0.5, 0.05], True),
        ([1, 1, 1, 0.5, 0.2], False),
        ([1, 1, 1, 0.05, -1], False),
        ([1, 1, 0.05, -1, -1], True),
    ],
)
def test_a_sentence_that_monte_carlo_error_could_reverse_says_so(lower_limits, is_close):
    points = [Point(factor, lower, 9.0, False, margin=0.1) for factor, lower in zip(FACTORS, lower_limits)]
    finding = Curve("prior", "B", "RBP", "tau", FACTORS, points).by_degree(0.0, logged=True)
    assert ("more draws could change" in tipping_sentence(finding, 1, "odds")) == is_close
    fit, found = (
        SimpleNamespace(reference="A", label="RBP"),
        SimpleNamespace(findings=[finding], threshold=1, biased="odds"),
    )
    is_firm = [type(one) for one in _tipping(fit, found, ["B"])] == [NoTipping]
    assert is_firm == (min(lower_limits) > 0.1)
