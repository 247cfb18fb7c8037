"""Arms that were followed for different times. Counts are simulated: they are the expected ones at a known hazard."""

import numpy as np
import pandas as pd
import pytest
from helpers import effects_of, refused
from scipy import integrate, stats

import everyarm as ea
from everyarm.analyses.borrow.paper.marginal import population_average
from everyarm.core.notes import Caution

HAZARD, RATIO = 0.02, 0.6


def followed(*studies, ratio=RATIO, n=4000):
    """Each study as the follow-up of its placebo arm and of its drug arm; None for an arm that it lacks."""
    rows = [
        (f"T{at}", name, round(-n * np.expm1(-hazard * length)), n, length)
        for at, lengths in enumerate(studies)
        for name, hazard, length in zip(["Placebo", "B"], [HAZARD, ratio * HAZARD], lengths)
        if length
    ]
    return pd.DataFrame(rows, columns=["study", "treatment", "events", "n", "follow_up"])


BY_STUDY = followed((6, 6), (12, 12), (12, 12), (40, 40))


@pytest.mark.parametrize("options", [{}, {"likelihood": "poisson"}, {"baseline": "common"}], ids=str)
def test_unequal_follow_up_gives_the_true_hazard_ratio_by_default(options):
    fit = ea.nma(ea.read(followed((5, 15), (10, 25), (8, 8))), **options)
    assert fit.measure.name == "HR"
    assert fit.effects().estimate[0] == pytest.approx(RATIO, rel=0.005)
    assert fit.pairwise().estimate[0] == pytest.approx(RATIO, rel=0.005)


@pytest.mark.parametrize("analysis", [ea.bayes, ea.borrow])
def test_and_so_do_the_bayesian_models(analysis):
    fit = analysis(ea.read(followed((5, 15), (10, 25), (8, 8), (12, 30), (3, None))))
    assert fit.measure.name == "HR"
    assert fit.effects().estimate[0] == pytest.approx(RATIO, rel=0.03)


@pytest.mark.parametrize("analysis", [ea.nma, ea.bayes])
def test_another_measure_of_such_arms_is_given_with_a_warning(analysis):
    fit = analysis(ea.read(followed((5, 15), (8, 8))), measure="OR")
    assert any(isinstance(note, Caution) and '"T0" differ in follow-up' in note for note in fit.notes)


def test_a_follow_up_typed_on_one_row_is_the_studys():
    once = BY_STUDY.assign(follow_up=BY_STUDY.follow_up.where(BY_STUDY.treatment == "B"))
    pd.testing.assert_frame_equal(*(ea.nma(ea.read(arms), measure="HR").risks() for arms in (once, BY_STUDY)))


@pytest.mark.parametrize("measure", ["HR", "OR", "RR"])
@pytest.mark.parametrize("analysis", [ea.nma, ea.bayes])
def test_risks_are_over_the_commonest_follow_up_and_say_so(analysis, measure):
    fit = analysis(ea.read(BY_STUDY), measure=measure)
    risks = fit.risks().set_index("treatment")
    assert risks.estimate["Placebo"] == pytest.approx(-np.expm1(-12 * HAZARD), rel=0.02)
    assert "at a follow-up of 12" in risks.attrs["notes"][0]
    assert fit.to_dict()["risks_for"]["follow_up"] == 12


def test_draws_are_over_that_period_and_say_so(tmp_path):
    fit = ea.bayes(ea.read(BY_STUDY), measure="HR")
    fit.save_draws(tmp_path / "draws.xlsx")
    sheets = pd.read_excel(tmp_path / "draws.xlsx", sheet_name=None, engine="calamine")
    assert sheets["Draws"]["risk[B]"].median() == pytest.approx(-np.expm1(-12 * RATIO * HAZARD), rel=0.03)
    assert set(sheets["Draws"].follow_up) == {12}
    assert "at a follow-up of 12" in " ".join(sheets["Draws notes"].note)


def test_a_study_of_unknown_follow_up_gives_an_effect_but_no_baseline():
    fit = ea.nma(ea.read(BY_STUDY.assign(follow_up=BY_STUDY.follow_up.where(BY_STUDY.study != "T3"))), measure="HR")
    assert len(fit.data.studies) == 4
    assert fit.risks().estimate[1] == pytest.approx(-np.expm1(-12 * HAZARD), rel=0.01)
    assert '"T3", whose follow-up is unknown' in " ".join(fit.risks().attrs["notes"])


def test_the_unit_of_time_does_not_change_a_regression_on_baseline_risk():
    arms = followed(*[(length, length) for length in (5, 10, 20, 30, 45)], n=300)
    options = {"measure": "HR", "covariates": "baseline_risk", "at": {"baseline_risk": 0.25}}
    days, untimed = (
        ea.bayes(ea.read(one), **options) for one in (arms.assign(follow_up=365), arms.drop(columns="follow_up"))
    )
    assert days.risks().estimate[1] == pytest.approx(0.25)
    np.testing.assert_allclose(days.effects()[["lower", "upper"]], untimed.effects()[["lower", "upper"]], rtol=0.03)


def test_short_single_arm_studies_at_the_same_hazard_show_no_effect_and_no_conflict():
    arms = followed((24, 24), (24, 24), (24, 24), (2, None), (3, None), (None, 2), (None, 2), ratio=1)
    data = ea.read(arms.assign(treatment=arms.treatment.mask(arms.study >= "T5", "C")))
    fit = ea.borrow(data, method="bglmm1", prior=["sd=half-normal(0.1)", "single_arm_sd=half-normal(0.1)"])
    assert fit.effects().estimate.tolist() == pytest.approx([1, 1], abs=0.05)
    assert fit.risks().estimate.tolist() == pytest.approx([-np.expm1(-24 * HAZARD)] * 3, abs=0.015)
    assert fit.conflict().estimate[0] == pytest.approx(1, abs=0.06)
    assert (fit.predictive_check().p > 0.5).all()
    assert effects_of(ea.borrow(data, link="probit")).estimate["C"] < -2


def test_borrowing_needs_every_follow_up_once_they_differ():
    arms = followed((24, 24), (12, 12), (2, None))
    assert '"T2"' in refused(ea.borrow, ea.read(arms.assign(follow_up=arms.follow_up.where(arms.study != "T2"))))


@pytest.mark.parametrize(("mean", "sd"), [(-6, 0.3), (-1, 1), (1.5, 0.5), (0, 3)])
def test_the_average_risk_of_a_normal_log_hazard_is_scipys_integral(mean, sd):
    want = integrate.quad(lambda z: -np.expm1(-np.exp(mean + sd * z)) * stats.norm.pdf(z), -10, 10)[0]
    risk, log_hazard = population_average("cloglog", "HR", np.array([mean], dtype=float), np.array([sd**2]))
    assert (risk[0], log_hazard[0]) == pytest.approx((want, np.log(-np.log1p(-want))), rel=1e-4)


@pytest.mark.usefixtures("no_workers")
def test_evidence_is_simulated_with_its_own_follow_up():
    data = ea.read(followed((24, 24), (24, 24), (12, 12), (2, None), (3, None), n=500))
    summary = ea.simulate(like=data, methods="bglmm1", replicates=4, workers=1).summary()
    risk = summary.query("scenario == 'bias 0' and estimand == 'pi1'").iloc[0]
    assert (risk.truth, risk.bias) == pytest.approx((-np.expm1(-24 * HAZARD), 0), abs=0.04)


def test_trials_of_very_different_lengths_are_ranked_by_their_hazards():
    short, long = followed((5, 5), (5, 5), ratio=0.5), followed((90, 90), (90, 90), ratio=0.6)
    data = ea.read(pd.concat([short, long.assign(study="L" + long.study).replace({"treatment": {"B": "C"}})]))
    assert ea.nma(data).ranks("lower").treatment.tolist() == ["B", "C", "Placebo"]
    assert any(isinstance(note, Caution) and "Follow-up" in note for note in ea.nma(data, measure="RD").notes)
    assert ea.nma(ea.read(followed((12, 12), (16, 16)))).measure.name == "OR"
