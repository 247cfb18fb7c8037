"""ML-NMR, against closed forms, the regression on all the patients, and JAGS."""

import pickle
from functools import cache

import mlnmr_jags
import numpy as np
import pandas as pd
import pytest
from helpers import choices, codes, example_frame, refused
from mlnmr_coverage import against_regression
from scipy.special import ndtr
from simulated_network import World

import everyarm as ea
from everyarm.analyses.adjust.network.fitting import plan_network
from everyarm.analyses.adjust.spec import AdjustSpec
from everyarm.analyses.adjust.verb import studies_for
from everyarm.engines.copula import from_ranks, normal_scores
from everyarm.engines.multilevel import points, sampling
from everyarm.engines.multilevel.responses import RESPONSES

PATIENTS, ARMS = (example_frame(f"simulated-network-{part}") for part in ("patients", "summaries"))
ONE_CLASS = dict.fromkeys(("Drug A", "Drug B", "Drug C"), "drug")
CLINIC = pd.DataFrame(
    [{"study": "Clinic", "treatment": "all", "n": 500, "age_mean": 66, "age_sd": 8, "severe_mean": 0.7}]
)
USUAL = {"method": "ml-nmr", "target": "Trial 3", "effects": "common", "classes": ONE_CLASS, "draws": 400}
VALUES = World(is_binary=False, shift=1)


def fitted(patients=PATIENTS, arms=ARMS, **options):
    return ea.adjust(patients, arms, **USUAL | options)


def planned(patients=PATIENTS, arms=ARMS, **options):
    spec = AdjustSpec.taking(USUAL | options)
    return plan_network(studies_for(spec, patients, arms, None), spec)


@cache
def usual_fit():
    return fitted(target="Trial 1", draws=None)


@cache
def value_tables():
    return VALUES.tables(VALUES.trials(np.random.default_rng(0))[0])


def test_few_points_average_a_probit_as_its_closed_form_does():
    """Over normal covariates, E Φ(a + b′x) = Φ((a + b′m) / √(1 + b′Σb))."""
    correlation, mean, line = np.array([[1, 0.5], [0.5, 1]]), np.array([0.3, -1]), np.array([-1, 0.6, 0.3])
    cloud = points.Cloud(mean + normal_scores(correlation, 8192), mean)
    exact = ndtr((line[0] + line[1:] @ mean) / np.sqrt(1 + line[1:] @ correlation @ line[1:]))
    assert RESPONSES["probit"].average(line, cloud.thinned(512)) == pytest.approx(exact, rel=0.003)
    assert ndtr(line[0] + line[1:] @ mean) < 0.8 * exact  # the mean patient would not do


def test_the_copula_recovers_the_correlation_behind_skewed_and_binary_covariates():
    hidden = normal_scores(np.full((3, 3), 0.4) + 0.6 * np.eye(3), 6000)
    seen = np.column_stack([np.exp(hidden[:, 0]), hidden[:, 1], hidden[:, 2] > 0])
    found = from_ranks([seen[:4000], seen[4000:], np.ones((50, 3))], np.array([False, False, True]))
    assert found[np.triu_indices(3, 1)] == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize("close_enough", [0, 2], ids=["together", "in blocks"])
def test_both_samplers_agree_with_jags_where_events_are_few(close_enough, monkeypatch):
    """The 5th, 50th and 95th centiles of 250,000 draws, from benchmarks/mlnmr_jags.py."""
    theirs = (
        [-0.928, 0.255, 1.427],
        [-0.195, 0.918, 1.985],
        [-2.137, -0.47, 1.052],
        [-1.908, -0.53, 0.84],
        [0.059, 0.565, 1.523],
    )
    monkeypatch.setattr(sampling, "CLOSE_ENOUGH", close_enough)
    monkeypatch.setattr(sampling, "TUNING", 10)
    monkeypatch.setattr(sampling, "PILOT", 50)
    draws = fitted(*mlnmr_jags.sparse_tables(), **mlnmr_jags.OPTIONS, effects="random", chains=32, draws=250).posterior
    for name, centiles in zip(mlnmr_jags.NAMES, theirs):
        below = (draws[name].reshape(-1, 1) < centiles).mean(axis=0)
        assert (np.abs(below - mlnmr_jags.SHARES) < [0.02, 0.04, 0.02]).all(), name


@pytest.mark.parametrize("is_binary", [True, False])
def test_with_patients_in_every_study_it_is_the_regression_on_them(is_binary):
    estimates, errors = against_regression(World(is_binary, arm=150), np.random.default_rng(0))
    assert estimates < 0.15
    assert errors < 0.05


def test_a_mean_difference_is_carried_along_the_patients_lines():
    """With one trial of each kind, Drug B's effect in its own trial is what it published, and Drug A's is the gap
    between two least-squares lines at that trial's mean age."""
    patients, arms = value_tables()
    patients, arms = patients[patients["study"] == "Trial 1"], arms[arms["study"] == "Trial 3"].assign(age_mean=64)
    fit = fitted(patients, arms, covariates=["age"], classes={}, draws=None)
    own = {name: np.polyval(np.polyfit(arm["age"], arm["y"], 1), 64) for name, arm in patients.groupby("treatment")}
    drug_a, drug_b = fit.table("effects").rows()
    assert drug_a["estimate"] == pytest.approx(own["Drug A"] - own["Placebo"], abs=0.06 * drug_a["se"])
    assert drug_b["estimate"] == pytest.approx(np.diff(arms["mean"])[0], abs=0.06 * drug_b["se"])
    assert drug_b["se"] == pytest.approx(np.sqrt((arms["sd"] ** 2 / arms["n"]).sum()), rel=0.04)
    assert drug_a["unadjusted"] == pytest.approx(-np.diff(patients.groupby("treatment")["y"].mean())[0], abs=0.02)
    assert "classes_assumed" in codes(fit)


def test_units_change_nothing():
    patients, arms = value_tables()
    in_others = fitted(
        patients.assign(age=12 * patients["age"], y=1000 * patients["y"] + 1e6),
        arms.assign(
            age_mean=12 * arms["age_mean"],
            age_sd=12 * arms["age_sd"],
            mean=1000 * arms["mean"] + 1e6,
            sd=1000 * arms["sd"],
        ),
        effects="random",
    )
    effects = fitted(patients, arms, effects="random").table("effects")
    assert in_others.table("effects")["estimate"] / 1000 == pytest.approx(effects["estimate"], abs=0.02)


def test_a_population_without_results_takes_its_baseline_from_the_user():
    arms = pd.concat([ARMS, CLINIC])
    assert "`baseline_risk`" in refused(fitted, arms=arms, target="Clinic")
    fit = fitted(arms=arms, target="Clinic", baseline_risk=(0.2, 0.15, 0.26), measure="RD", link="cloglog", draws=1000)
    assert fit.risks().iloc[-1][["estimate", "lower", "upper"]].tolist() == pytest.approx([0.2, 0.15, 0.26], abs=0.006)
    assert "as far apart as those given" in " ".join(fit.table("risks").notes)
    draws = fit.posterior
    assert draws["effect[Drug B]"] == pytest.approx(draws["risk[Drug B]"] - draws["risk[Placebo]"])


def test_a_mean_difference_needs_no_baseline():
    patients, arms = value_tables()
    fit = fitted(patients, pd.concat([arms, CLINIC]), target="Clinic")
    assert fit.table("effects")["estimate"] == pytest.approx(fit.table("conditional")["estimate"])
    assert "equal the averages" in fit.table("conditional").notes[0]
    assert "`baseline_risk`" in refused(fit.risks)


def test_what_rests_on_a_class_is_marked_and_the_steps_end_at_the_result():
    fit = usual_fit()
    effects, steps = fit.table("effects"), fit.table("steps")
    assert fit.converged
    assert effects["by_structure"].tolist() == [False, True, True]
    assert steps["by_structure"].tolist() == [False] * 3 + [False, True, True] * 2
    assert steps["estimate"][[0, -3]].tolist() == [effects["unadjusted"][0], effects["estimate"][0]]
    assert fit.effects(reference="Drug A")["estimate"].iloc[-1] == pytest.approx(1 / fit.effects()["estimate"][0])
    assert {"interactions_from_class", "modifiers_assumed", "anchored_assumption"} <= set(codes(fit))


def test_marginal_risks_are_the_mean_of_the_target_patients_own():
    fit, patients = usual_fit(), PATIENTS[PATIENTS["study"] == "Trial 1"]
    draws = {name: one[0, :200, None] for name, one in fit.posterior.items()}
    logit = draws["baseline[Trial 1]"] + draws["treatment[Drug C]"]
    for name, centre in fit.model["centre"].items():
        logit = logit + (draws[f"slope[{name}]"] + draws[f"interaction[{name}, drug]"]) * (
            patients[name].to_numpy() - centre
        )
    assert draws["risk[Drug C]"][:, 0] == pytest.approx((1 / (1 + np.exp(-logit))).mean(axis=1), abs=0.004)


def test_it_is_saved_whole_and_holds_nothing_by_patient(tmp_path):
    fit = usual_fit()
    fit.save(tmp_path / "fit.everyarm", patients=True)
    loaded = ea.load(tmp_path / "fit.everyarm")
    assert loaded.to_dict() == fit.to_dict()
    assert loaded.ranks("higher").equals(fit.ranks("higher"))
    assert not any(name in pickle.dumps(fit) for name in (b"PatientArm", b"Studies", b"Cloud", b"multilevel"))


def test_a_seed_repeats_and_the_work_can_be_cancelled():
    def cancel(progress):
        if progress.task == "Sampling":
            raise ea.Cancelled

    first, second = (fitted(*value_tables(), seed=5).to_dict() for _ in range(2))
    assert first == second
    with pytest.raises(ea.Cancelled):
        fitted(*value_tables(), progress=cancel)


def test_too_few_points_or_draws_are_reported(monkeypatch):
    monkeypatch.setattr(points, "MOST", 0)
    monkeypatch.setattr(sampling, "REFITS", 0)
    monkeypatch.setattr(sampling, "TUNING", 2)
    fit = fitted(arms=ARMS.assign(n=1000 * ARMS["n"], events=1000 * ARMS["events"]), draws=20)
    assert {"integration_error", "not_converged"} <= set(codes(fit))
    assert fit.league()["not_converged"].all()


def test_an_interaction_that_the_data_hardly_inform_is_named():
    patients, arms = value_tables()
    apart = arms.assign(age_mean=arms["age_mean"] + 15 * (arms["study"] == "Trial 4"))
    options = {"modifiers": ["age"], "classes": {"Drug C": "Drug A"}}
    assert "their means too alike" in refused(planned, patients, arms, **options)
    fit = fitted(patients, apart, **options, prior={"interaction": "normal(0, 0.01)"})
    assert fit.interactions()["rests_on"].tolist()[1:3] == ["published summaries", "its class"]
    assert {"interactions_from_summaries", "rests_on_prior"} <= set(codes(fit))


def test_classes_are_asked_for_where_there_is_a_choice():
    patients = PATIENTS.assign(treatment=PATIENTS["treatment"].mask(PATIENTS.index >= 240, "Drug D"))
    offered = choices(fitted, patients, classes={})
    assert [sorted(one["classes"]) for one in offered] == [
        ["Drug A", "Drug B", "Drug C"],
        ["Drug B", "Drug C", "Drug D"],
    ]


def test_like_means_give_no_treatment_its_own_interactions():
    patients, arms = value_tables()
    interactions = planned(
        patients, arms.assign(n=100 * arms["n"]), classes={}, modifiers=["age"]
    ).regression.interactions
    assert interactions.resting_on("its class") == ["Drug B", "Drug C"]


def test_a_control_is_never_put_in_a_class_of_drugs():
    assert "Take the control out" in refused(planned, classes=ONE_CLASS | {"Placebo": "drug"})
    head_to_head = PATIENTS.replace("Placebo", "Drug C")
    assert '`exclude` "Trial 3" and "Trial 4"' in refused(planned, head_to_head)
    assert "is in one class" in refused(
        planned, head_to_head, None, target="Trial 1", covariates=["age"], classes={"Drug C": "Drug A"}
    )
    unlabelled = ARMS.replace("Placebo", "Dummy")
    assert not choices(planned, head_to_head, unlabelled)
    two_names = ARMS.assign(treatment=["Placebo", "Drug B", "PBO", "Drug B", "Drug C"])
    [offer] = choices(planned, arms=two_names)
    assert offer["classes"]["PBO"] == offer["classes"]["Placebo"] != "drug"
    assert "treatments_alike" in codes(planned(arms=two_names, **offer).regression.evidence.studies)


def test_risks_and_their_marks_do_not_depend_on_the_reference():
    """Neither reference is in the target, whose own arms then give the baseline."""
    patients, arms = value_tables()
    moved = arms[1:].assign(study=["Trial 3", "Trial 4", "Trial 4", "Trial 3"])
    for name in "Placebo", "Drug A":
        risks = fitted(patients, moved, effects="random", reference=name).table("risks")
        assert risks["se"][1] == pytest.approx(arms["sd"][1] / np.sqrt(arms["n"][1]), rel=0.15)
    assert fitted(patients, arms, reference="Drug C").table("risks")["by_structure"].tolist() == [0, 0, 1, 0]


def test_nobody_counts_twice_under_another_name():
    first = PATIENTS[PATIENTS["study"] == "Trial 1"]
    numbered = PATIENTS.assign(id=PATIENTS.groupby("study").cumcount())
    measured = PATIENTS.assign(age=PATIENTS["age"] + np.linspace(0, 1, len(PATIENTS)))
    for patients, again in (PATIENTS, first), (numbered, numbered[:160:3]), (measured, measured[:160:2]):
        both = pd.concat([patients, again.assign(study="Extension")])
        assert choices(planned, both) == [{"exclude": ["Extension"]}, {"exclude": ["Trial 1"]}]
    planned(numbered)
    its_paper = World(with_patients=0).tables(first)[1].round(1).assign(severe_mean=first["severe"].mean())
    for again in ARMS[:2], ARMS[:2].replace("Drug B", "Drug C"), its_paper:
        assert "count twice" in refused(planned, arms=pd.concat([ARMS, again.assign(study="Smith 2020")]))


def test_patients_without_outcomes_can_be_the_target():
    registry = PATIENTS[:100].assign(study="Registry", treatment="all", age=PATIENTS["age"][:100] + 5, response=None)
    regression = planned(pd.concat([PATIENTS, registry]), target="Registry", baseline_risk=0.2).regression
    assert sorted(regression.populations.of_target[:, 0]) == sorted(registry["age"])
    assert len(regression.evidence.patients) == len(PATIENTS)


def test_arms_that_bound_no_effect_are_left_out_with_a_caution():
    single = ARMS[:1].assign(study="Cohort")
    fit = fitted(arms=pd.concat([ARMS.assign(events=[37, 50, 30, 34, 0]), single]))
    assert fit.effects()["treatment"].tolist() == ["Drug A", "Drug B"]
    assert {"single_arm_unused", "not_estimable"} <= set(codes(fit))


def test_patients_alone_give_what_they_do_beside_an_unused_population():
    patients = PATIENTS.assign(site=np.resize(["north", "east", "west"], len(PATIENTS)))
    clinic = CLINIC.assign(site_east_pct=20, site_north_pct=30, site_west_pct=50)
    options = {"target": "Trial 1", "classes": {}, "covariates": ["age", "severe", "site"]}
    beside = fitted(patients, clinic, **options)
    for nothing in None, ARMS[:0], pd.DataFrame():
        alone = fitted(patients, nothing, **options)
        assert alone.model["covariates"] == ("age", "severe", "site_north", "site_west")
        pd.testing.assert_frame_equal(alone.effects(), beside.effects())
    assert "in `covariates`" in refused(fitted, arms=None)
    assert '"ml-nmr"' in refused(ea.adjust, PATIENTS, target="Trial 1")
    stray = patients.assign(site=["secret", *patients["site"][1:]])
    assert "secret" not in refused(fitted, stray, None, **options)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"target": None}, "target='Trial 4'"),
        ({"link": "identity"}, '"logit", "probit" or "cloglog"'),
        ({"arms": ARMS.replace("Placebo", "Drug E")}, "unanchored"),
        ({"classes": {"Drug Z": "drug"}}, 'no treatment for `classes` called "Drug Z"'),
        ({"prior": {"tau": "half-normal(1)"}}, 'no parameter for a `prior` called "tau"'),
        ({"patients": PATIENTS.assign(severe=1 * (PATIENTS["study"] == "Trial 1"))}, "out of `covariates`"),
        ({"exclude": ["Trial 3"]}, "take it out of `exclude`"),
        ({"baseline_risk": 30}, "between 0 and 1"),
        (
            {
                "patients": PATIENTS.rename(columns={"response": "events"}).assign(exposure=1.0),
                "arms": ARMS.assign(exposure=80),
            },
            '"maic" or "stc"',
        ),
    ],
)
def test_a_refusal_names_its_remedy(options, remedy):
    assert remedy in refused(fitted, **options)
