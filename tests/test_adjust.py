"""MAIC and STC, on simulated patients. Figures from R are by R 4.5.3 and survival 3.8-12, on the same rows."""

import json
import pickle
from copy import copy as shallow_copy
from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import choices, command_here, note_of, refused
from scipy.special import expit, logit, ndtri
from simulated_populations import COVARIATES, KINDS, MODIFIERS, tables

import everyarm as ea
from everyarm.analyses.adjust.pair.unmeasured import e_value
from everyarm.engines.adjusting.contrasts import contrast_of
from everyarm.engines.adjusting.regressions import LOGISTIC, POISSON, CoxRegression, Generalised
from everyarm.engines.adjusting.standardising import of_means, of_times
from everyarm.engines.adjusting.variances import wilson_variances
from everyarm.engines.adjusting.weights import Matching
from everyarm.families.measures import HR, IRR, OR, RMST
from everyarm.families.scales import RISK

EXAMPLE = "example:simulated-patients", "example:simulated-summaries"


@cache
def given(kind, is_anchored=True, size=120):
    """Times are in whole months, so that many tie."""
    patients, arms, times = tables(np.random.default_rng(7), kind, is_anchored, size, 0.4, 150)
    if times is None:
        return patients, arms, None
    return patients.assign(time=np.ceil(patients.time)), arms, times.assign(time=np.ceil(times.time))


def adjusted(measure="OR", is_anchored=True, *, patients=None, arms=None, **options):
    usual = given(KINDS[measure], is_anchored)
    options = {"covariates": COVARIATES, "modifiers": MODIFIERS, "horizon": 20 if measure == "RMST" else None} | options
    own = (one if one is not None else other for one, other in zip((patients, arms, None), usual))
    return ea.adjust(*own, measure=measure, **options)


def effect(fit):
    return fit.table("effects").rows()[0]


def codes(fit):
    return {note.code for note in fit.notes}


@pytest.mark.parametrize(
    ("measure", "size", "estimate", "se"),
    [  # weights from optim; then a weighted glm with a sandwich, coxph with robust=TRUE, or survfit
        ("OR", 151.25282, -0.37795758, 0.32762527),
        ("RR", 151.25282, -0.20180783, 0.17355597),
        ("RD", 151.25282, -0.09377631, 0.08095326),
        ("MD", 158.27526, -2.61365380, 0.52756458),
        ("IRR", 159.57305, -0.92278642, 0.23808096),
        ("HR", 148.57434, -0.46142877, 0.15384516),
        ("RMST", 148.57434, 2.039855, None),
    ],
)
def test_maic_agrees_with_r(measure, size, estimate, se):
    fit = adjusted(measure, interval="robust")
    _, own, published = fit.table("parts").rows()
    assert fit.table("sizes")["effective_size"][-1] == pytest.approx(size, rel=1e-6)
    assert (own["estimate"], own["se"]) == pytest.approx((estimate, se or own["se"]), rel=1e-5)
    assert effect(fit)["estimate"] == pytest.approx(own["estimate"] - published["estimate"])
    assert effect(fit)["se"] == pytest.approx(np.hypot(own["se"], published["se"]))


@pytest.mark.parametrize(
    ("measure", "burden", "interaction"),
    [  # glm, lm and coxph, with quasipoisson for counts: each coefficient and its SE
        ("OR", (0.083554422, 0.130144098), (0.088940787, 0.038201546)),
        ("MD", (0.427139352, 0.163113027), (0.060552379, 0.043589067)),
        ("IRR", (0.196572058, 0.051417023), (0.028623639, 0.021425297)),
        ("HR", (0.21643085, 0.066963819), (0.04334452, 0.018857608)),
    ],
)
def test_the_model_of_an_stc_agrees_with_r(measure, burden, interaction):
    found = adjusted(measure, method="stc").parameters().set_index("parameter")[["estimate", "se"]]
    assert found.loc[["burden", "A × age"]].to_numpy() == pytest.approx(np.array([burden, interaction]), rel=1e-4)


@pytest.mark.parametrize("method", ["maic", "stc"])
def test_one_binary_covariate_gives_direct_standardisation(method):
    patients, arms, _ = given("binary")
    risks = patients.groupby(["treatment", "male"]).response.mean().unstack()
    share = arms.male_mean.mean()
    if method == "stc":
        standard = risks @ [1 - share, share]
    else:  # one set of weights for both arms
        weights = np.where(patients.male, share / patients.male.mean(), (1 - share) / (1 - patients.male.mean()))
        standard = pd.Series(
            {
                name: np.average(rows.response, weights=weights[rows.index])
                for name, rows in patients.groupby("treatment")
            }
        )
    published = np.subtract(*logit(arms.events / arms.n))
    fit = adjusted(method=method, covariates=["male"], modifiers=["male"])
    assert effect(fit)["estimate"] == pytest.approx(logit(standard.A) - logit(standard.C) - published, abs=2e-4)


@pytest.mark.parametrize("shares", [(0.1, 0.45, 0.45), (0, 0.3, 0.7)])
@pytest.mark.parametrize("is_nested", [False, True])
def test_no_simulated_patient_is_in_two_categories(shares, is_nested):
    """A model with a term for each category gives direct standardisation."""
    risks, rows = np.array([0.8, 0.4, 0.1]), np.arange(300)
    ecog = np.repeat([0, 1, 2], [180, 70, 50])
    patients = pd.DataFrame({"treatment": "A", "first": (ecog > 0) if is_nested else (ecog == 1), "second": ecog == 2})
    patients["response"] = rows % 10 < 10 * risks[ecog]
    arms = {
        "treatment": "B",
        "n": 200,
        "events": 50,
        "first_prop": shares[1] + is_nested * shares[2],
        "second_prop": shares[2],
    }
    fit = ea.adjust(patients, pd.DataFrame([arms]), method="stc")
    assert fit.table("parts")["estimate"][1] == pytest.approx(risks @ shares, abs=1e-3)


def test_stc_is_marginal():
    fit = adjusted(is_anchored=False, method="stc", covariates=["age"], modifiers=[], margins={"age": "normal"})
    intercept, slope = fit.parameters()["estimate"]
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    risk = np.average(expit(intercept + slope * given("binary", False)[1].age_sd[0] * nodes), weights=weights)
    assert fit.table("parts")["estimate"][1] == pytest.approx(risk, abs=1e-4)
    assert abs(risk - expit(intercept)) > 1e-3


def test_the_unadjusted_result_is_buchers():
    patients, arms, _ = given("binary")
    events = np.r_[patients.groupby("treatment").response.sum(), arms.events]
    cells = np.array([events, np.array([120, 120, 150, 150]) - events])
    found = effect(adjusted())
    assert found["unadjusted"] == pytest.approx(np.log(cells[0] / cells[1]) @ [1, -1, -1, 1])
    assert found["unadjusted_se"] == pytest.approx(np.sqrt((1 / cells).sum()))


@pytest.mark.parametrize("is_anchored", [True, False])
@pytest.mark.parametrize("measure", KINDS)
def test_with_no_imbalance_maic_changes_nothing(measure, is_anchored):
    patients, arms, _ = given(KINDS[measure], is_anchored)
    same = arms.drop(columns=["age_sd", "burden_sd"]).assign(**patients[COVARIATES].mean().add_suffix("_mean"))
    fit = adjusted(measure, is_anchored, arms=same)
    assert fit.weights()["weight"].to_numpy() == pytest.approx(1)
    assert effect(fit)["estimate"] == pytest.approx(effect(fit)["unadjusted"], abs=1e-6)


@pytest.mark.parametrize("measure", [OR, IRR, HR, RMST.up_to(20)], ids=lambda measure: measure.name)
def test_a_patients_influence_on_an_stc_is_what_they_move_it_by(measure):
    """By a central difference, between having the patient twice and not at all. The influence leaves out the
    little that a hazard ratio owes to the pattern of censoring."""
    patients = tables(np.random.default_rng(3), KINDS[measure.name], True, 1000, 0)[0]
    outcome, time = patients.filter(["response", "count", "event"]).iloc[:, 0], patients.filter(["exposure", "time"])
    outcome, time = outcome.to_numpy(float), time.to_numpy().prod(axis=1).astype(float)
    age, is_treated = (patients.age.to_numpy() - 58) / 9, (patients.treatment == "A").to_numpy()

    def design(age, is_treated):
        return np.column_stack([age, is_treated * np.ones(len(age)), age * is_treated, np.ones(len(age))])

    def standardised(rows):
        own, targets = design(age[rows], is_treated[rows]), [design(np.linspace(-1, 2, 128), arm) for arm in (1, 0)]
        if measure in (OR, IRR):
            model = Generalised(own, outcome[rows], time[rows], LOGISTIC if measure == OR else POISSON)
            return of_means(model, measure, targets).result
        contrast = contrast_of(measure, np.array([is_treated[rows], ~is_treated[rows]]), outcome[rows], time[rows])
        model = CoxRegression(own[:, :3], outcome[rows], time[rows])
        return of_times(model, contrast, [one[:, :3] for one in targets]).result

    everyone, some = np.arange(2000), np.arange(0, 2000, 250)
    moved = [
        standardised(np.r_[everyone, one]).estimate - standardised(np.delete(everyone, one)).estimate for one in some
    ]
    influence = standardised(everyone).influence
    assert influence[some] == pytest.approx(np.array(moved) / 2, rel=0.04, abs=0.01 * influence.std())


def test_the_jackknife_of_a_maic_is_near_that_of_refitting():
    patients, arms, _ = given("continuous", False)
    moments = (patients[COVARIATES] - arms.filter(like="_mean").rename(columns=lambda name: name[:-5]).iloc[0])[
        COVARIATES
    ]
    without_each = Matching.to(moments.to_numpy()).refitted(1 - np.eye(120))
    means = without_each @ patients.y.to_numpy() / without_each.sum(axis=1)
    fit = adjusted("MD", False, arms=arms.drop(columns=["age_sd", "burden_sd"]))
    assert (effect(fit)["se"] ** 2 - arms.sd[0] ** 2 / 150) ** 0.5 == pytest.approx(means.std() * 120**0.5, rel=0.02)


@pytest.mark.parametrize(("measure", "is_anchored"), [("MD", False), ("HR", True), ("HR", False), ("RMST", True)])
def test_the_bootstrap_agrees_with_the_sandwich_in_a_large_study(measure, is_anchored):
    patients = given(KINDS[measure], is_anchored, 500)[0]
    fits = [adjusted(measure, is_anchored, patients=patients, interval=name) for name in ("bootstrap", "stacked")]
    resampled, sandwich = (fit.table("parts").rows()[1] if is_anchored else effect(fit) for fit in fits)
    assert resampled["se"] == pytest.approx(sandwich["se"], rel=0.08)


def test_the_weights_match_every_summary_and_keep_the_files_order():
    patients, arms, _ = given("binary", False)
    shuffled = patients.sample(frac=1, random_state=1)
    fit = adjusted(is_anchored=False, patients=shuffled, arms=arms.assign(age_median=62))
    weights, age = fit.weights()["weight"].to_numpy(), shuffled.age.to_numpy()
    assert fit.weights()["line"].tolist() == list(range(2, 122))
    assert np.average(age, weights=weights) == pytest.approx(arms.age_mean[0])
    assert np.cov(age, aweights=weights, ddof=0) ** 0.5 == pytest.approx(arms.age_sd[0])
    assert np.average(age > 62, weights=weights) == pytest.approx(0.5)
    assert fit.balance()["after"].tolist() == pytest.approx(fit.balance()["target"].tolist())
    assert fit.balance()["before"][0] == pytest.approx(age.mean())


def test_an_anchored_maic_matches_only_the_modifiers():
    balance = adjusted().balance().query("statistic != 'SD'").set_index("covariate")
    assert balance["role"].tolist() == ["matched", "not matched", "matched"]
    assert (balance["gap_after"].abs() > 0.05).tolist() == [False, True, False]


@pytest.mark.parametrize("method", ["maic", "stc"])
def test_each_step_is_the_fit_with_those_covariates(method):
    fit = adjusted("MD", False, method=method)
    first = effect(adjusted("MD", False, method=method, covariates=["age"], modifiers=[]))
    assert fit.steps()["added"].tolist() == ["nothing", *COVARIATES]
    expected = first["unadjusted"], first["estimate"], effect(fit)["estimate"]
    assert fit.steps()["estimate"][[0, 1, 3]].tolist() == pytest.approx(expected, abs=0.003)


def test_where_no_weights_exist_the_covariate_is_named():
    patients, arms, _ = given("binary", False)
    message = refused(adjusted, is_anchored=False, patients=patients[patients.age < 58])
    assert message.startswith('Column "age": no weights can give the patients the mean') and "above every" in message
    assert 'Column "burden": no weights can give the patients the SD' in refused(
        adjusted,
        is_anchored=False,
        patients=patients[patients.burden.between(3, 5.5)],
        arms=arms.assign(burden_mean=4.2),
    )
    only_men_are_old = patients.assign(old=patients.male * (patients.age > 55))
    options = {
        "covariates": ["male", "burden", "old"],
        "modifiers": [],
        "arms": arms.assign(male_mean=0.4, old_mean=0.5),
    }
    message = refused(adjusted, is_anchored=False, patients=only_men_are_old, **options)
    assert message.startswith('Column "old": no weights can match it to "Theirs" together with "male".')
    assert "extrapolation" in codes(adjusted(is_anchored=False, patients=only_men_are_old, method="stc", **options))


def test_a_target_that_has_none_of_a_kind_gives_them_no_weight():
    patients, arms, _ = given("binary", False)
    fit = adjusted(is_anchored=False, arms=arms.assign(male_mean=1.0), covariates=["male"], modifiers=[])
    assert fit.table("parts")["estimate"][1] == pytest.approx(patients.response[patients.male == 1].mean())
    assert f"{(patients.male == 0).sum()} patients" in note_of(fit, "zero_weights")


def test_a_small_effective_size_is_warned_of():
    few = adjusted(is_anchored=False, patients=given("binary", False)[0][:40], covariates=["age", "male"])
    assert (
        few.table("sizes")["effective_size"][0] < 30 < adjusted(is_anchored=False).table("sizes")["effective_size"][0]
    )
    assert note_of(few, "small_effective_size").severity == "warning"
    assert "small_effective_size" not in codes(adjusted(is_anchored=False))


def test_a_kind_of_patient_who_always_responds_leaves_stc_finite():
    patients = given("binary", False)[0]
    fit = adjusted(
        is_anchored=False, method="stc", patients=patients.assign(response=patients.response | patients.male)
    )
    assert "separation" in codes(fit) and 0.1 < effect(fit)["se"] < 1


def test_an_arm_without_events_still_adds_to_the_variance_of_a_risk_difference():
    patients, arms, _ = given("binary")
    patients = patients.assign(response=patients.response * (patients.treatment == "A"))
    _, own, published = adjusted("RD", patients=patients, arms=arms.assign(events=[30, 0])).table("parts").rows()
    assert published["estimate"] == pytest.approx(0.2)
    assert published["se"] ** 2 == pytest.approx(0.2 * 0.8 / 150 + (0.5 / 151) * (150.5 / 151) / 151)
    assert choices(adjusted, patients=patients) == [{"measure": "RD"}]
    assert own["estimate"] > 0


def test_a_risk_difference_has_wilsons_limits():
    """Newcombe (1998), Statistics in Medicine 17:857, Table II: 15 of 148 gives 0.0624 to 0.1605."""
    found = 15 / 148 + np.array([-1, 1]) * ndtri(0.975) * wilson_variances(15 / 148, 148, 0.95, RISK) ** 0.5
    assert found == pytest.approx([0.0624, 0.1605], abs=5e-5)
    patients = given("binary", False)[0]
    rare = effect(adjusted("RD", False, patients=patients.assign(response=1 * (patients.index % 15 == 0))))
    assert rare["upper"] - rare["estimate"] > 1.1 * (rare["estimate"] - rare["lower"])


def test_a_median_that_many_patients_share_makes_no_imbalance():
    patients, arms, _ = given("binary", False)
    staged = patients.assign(stage=np.resize([1, 2, 3, 3, 3, 3, 3, 3, 3, 4], 120))
    options = {"is_anchored": False, "patients": staged, "covariates": ["stage"], "modifiers": []}
    assert adjusted(arms=arms.assign(stage_median=3), **options).weights()["weight"].tolist() == [1] * 120
    options["patients"] = staged.assign(stage=np.resize([1, 1, 1, 1, 1, 1, 1, 2, 2, 3], 120))
    assert adjusted(arms=arms.assign(stage_median=2), **options).balance()["after"][0] == pytest.approx(0.5)


def test_an_unanchored_comparison_matches_its_own_comparator_if_the_published_arms_differ():
    arms = given("binary", False)[1]
    fit = adjusted(is_anchored=False, arms=pd.concat([arms, arms.assign(treatment="D", age_mean=52)]), reference="B")
    assert effect(fit) == effect(adjusted(is_anchored=False))
    assert note_of(fit, "arms_differ").severity == "warning" and "arms_differ" not in codes(adjusted())


def test_a_skewed_covariate_overlaps_with_its_own_summaries():
    patients, arms, _ = given("binary", False)
    nodes = 1 + np.random.default_rng(1).negative_binomial(0.6, 0.17, 120)
    own = {"patients": patients.assign(nodes=nodes), "covariates": ["nodes"], "modifiers": [], "is_anchored": False}
    assert "poor_overlap" not in codes(adjusted(arms=arms.assign(nodes_mean=nodes.mean(), nodes_sd=nodes.std()), **own))
    assert "poor_overlap" in codes(adjusted(is_anchored=False, patients=patients[patients.age < 63], method="stc"))


def test_the_comparison_is_anchored_if_it_can_be():
    anchored, unanchored = adjusted(), adjusted(anchor="none")
    assert (effect(anchored)["anchoring"], effect(anchored)["unanchored"]) == ("anchored", False)
    assert (effect(unanchored)["anchoring"], effect(unanchored)["unanchored"]) == ("unanchored", True)
    assert {"anchor_unused", "unanchored", "arms_unused"} <= codes(unanchored) - codes(anchored)
    assert "Only an unanchored" in refused(anchored.tipping)
    assert effect(adjusted(reference="C"))["estimate"] == anchored.table("parts")["estimate"][1]
    assert choices(adjusted, patients=given("binary", False)[0]) == [{"reference": "B"}, {"reference": "C"}]


def test_a_published_hazard_ratio_serves_in_place_of_curves():
    patients, arms, _ = given("time")
    with_curves = adjusted("HR")
    published = with_curves.table("parts").readable_rows()[2]
    ratio = {
        name: [published[part], None] for name, part in {"hr": "estimate", "lower": "lower", "upper": "upper"}.items()
    }
    fit = ea.adjust(patients, arms.assign(**ratio), modifiers=MODIFIERS)
    assert (effect(fit)["estimate"], effect(fit)["se"]) == pytest.approx(
        (effect(with_curves)["estimate"], effect(with_curves)["se"])
    )
    assert "needs the curve" in refused(ea.adjust, patients, arms.assign(**ratio), measure="RMST")


def test_a_factor_at_the_tipping_point_moves_the_limit_to_no_effect():
    """A linear outcome makes the approximation exact: the factor is added to the outcome, and then adjusted for."""
    patients, arms, _ = given("continuous", False)
    fit = adjusted("MD", False, method="stc", arms=arms.assign(mean=arms["mean"] + 2))
    tipping, measured = fit.tipping().set_index("gap"), fit.table("measured")
    assert effect(fit)["upper"] < 0
    assert tipping.to_change_conclusion[0.5] * 0.5 == pytest.approx(-effect(fit)["upper"])
    assert tipping.to_cancel[0.2] * 0.2 == pytest.approx(-effect(fit)["estimate"])
    assert measured["strength"] == pytest.approx(
        fit.parameters()["estimate"][1:] * [patients.age.std(ddof=0), patients.burden.std(ddof=0), 1]
    )
    assert measured["bias"].sum() == pytest.approx(effect(fit)["unadjusted"] - effect(fit)["estimate"], abs=0.005)
    assert f"mean difference of {tipping.to_change_conclusion[0.5]:.3g}," in fit.conclusions[2]


def test_e_values():
    """VanderWeele and Ding (2017), Ann Intern Med 167:268: RR + √(RR (RR − 1)), for their 3.9 and 1.8."""
    assert [e_value(np.log(ratio)) for ratio in (3.9, 1.8, 1 / 1.8)] == pytest.approx([7.26, 3, 3], abs=0.005)
    for measure, power in ("RR", 1), ("OR", 0.5):
        fit = ea.adjust(*EXAMPLE, measure=measure)
        expected = [e_value(power * effect(fit)[part]) for part in ("estimate", "lower")]
        assert effect(fit)["lower"] > 0 and fit.table("e_values")["e_value"] == pytest.approx(expected)
    assert adjusted(is_anchored=False).table("e_values")["e_value"][1] == 1


def test_the_sentences_give_the_tables_numbers():
    fit = ea.adjust(*EXAMPLE)
    row = fit.effects().iloc[0]
    assert (
        f'"New drug" against "Standard care" is {row.estimate:.2f} (95% CI {row.lower:.2f} to {row.upper:.2f})'
        in fit.conclusions[0]
    )
    assert "unanchored. That interval excludes" in fit.conclusions[0]
    assert fit.conclusions[1].endswith(
        f"{row.unadjusted:.2f} (95% CI {row.unadjusted_lower:.2f} to {row.unadjusted_upper:.2f})."
    )


def test_the_figures_show_the_tables():
    fit = ea.adjust(*EXAMPLE)
    before, after = (points.get_offsets()[:, 0].tolist() for points in fit.plot_balance().axes[0].collections)
    assert (before, after) == (fit.balance()["gap_before"].dropna().tolist(), [0, 0, 0])
    assert fit.plot_weights().axes[0].patches[0].get_data().values.sum() == 220
    gaps, strengths = fit.plot_tipping().axes[0].lines[0].get_data()
    assert gaps * strengths == pytest.approx(effect(fit)["lower"])


def test_an_option_of_another_method_is_refused():
    assert '`link` is for the `method` "ml-nmr"' in refused(adjusted, link="probit")
    assert "`horizon` ends a restricted mean" in refused(adjusted, horizon=12)
    assert "same outcome up to time 0.5" in refused(adjusted, "RMST", horizon=0.5)
    assert "followed only to time" in refused(adjusted, "RMST", horizon=500)


@pytest.mark.parametrize("method", ["maic", "stc"])
def test_a_stored_result_is_whole_but_holds_no_patient(method, tmp_path):
    patients = given("time", False)[0]
    secrets = {"age": 97.123456789, "time": 0.123456789}  # the greatest and the least
    fit = adjusted("HR", False, patients=pd.concat([patients, patients[:1].assign(**secrets, event=1)]), method=method)
    fit.save(tmp_path / "fit.everyarm")
    (tmp_path / "fit.json").write_text(json.dumps(fit.to_dict()))
    copies = [pickle.loads(pickle.dumps(fit)), *map(ea.load, tmp_path.iterdir())]
    assert {str(copy) for copy in copies} == {str(fit)}
    for content in map(pickle.dumps, copies):
        assert not any(
            np.float64(secret).astype(order).tobytes() in content
            for secret in secrets.values()
            for order in ("<f8", ">f8")
        )
    if method == "maic":
        assert all("confidential" in refused(copy.weights) for copy in copies if hasattr(copy, "weights"))
        assert all(copied(fit).weights().equals(fit.weights()) for copied in (shallow_copy, deepcopy))
        fit.save(tmp_path / "asked.everyarm", patients=True)
        pd.testing.assert_frame_equal(ea.load(tmp_path / "asked.everyarm").weights(), fit.weights())


def test_the_command(tmp_path):
    weights = tmp_path / "weights.csv"
    done = command_here("adjust", *EXAMPLE, "--covariate", "age", "--json", "--save-weights", str(weights))
    fit = ea.adjust(*EXAMPLE, covariates=["age"])
    assert json.loads(done.stdout)["effects"] == fit.to_dict()["effects"]
    assert pd.read_csv(weights)["weight"].tolist() == pytest.approx(fit.weights()["weight"].tolist())
