"""An adjusted comparison among other studies. Expected values are the adjustment's own, or are pooled here by hand."""

import pickle
from dataclasses import replace
from functools import cache
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from helpers import arms_of, codes, command_here, effects_of, note_of, refused, table
from simulated_populations import COVARIATES, KINDS, study, summaries, tables

import everyarm as ea

OTHERS = table("""
    study,treatment,events,n
    First,B,40,100
    First,C,52,100
    Second,B,61,150
    Second,C,70,150
    Third,D,30,90
    Third,C,45,90
""")


@cache
def inputs(kind="binary", is_anchored=True):
    return tables(np.random.default_rng(3), kind, is_anchored, size=150, shift=0.4, published_size=200)


@cache
def adjusted(measure="OR", method="maic", is_anchored=True):
    horizon = {"horizon": 12} if measure == "RMST" else {}
    given = inputs(KINDS[measure], is_anchored)
    return ea.adjust(*given, method=method, measure=measure, covariates=COVARIATES, **horizon)


def observed(is_anchored=True):
    """Both studies as a review would list them."""
    patients, published, _ = inputs("binary", is_anchored)
    return pd.concat([summaries(patients), published])[["study", "treatment", "events", "n"]]


def network(is_anchored=True):
    return pd.concat([OTHERS, observed(is_anchored)], ignore_index=True).astype(str)


def renamed(frame, old, new):
    return frame.assign(study=frame.study.replace(old, new))


def a_against_b(*sources, **options):
    return effects_of(ea.nma(list(sources), effects="common", reference="B", **options)).loc["A"]


@pytest.mark.parametrize(
    ("measure", "method"), [*((measure, "maic") for measure in KINDS), ("OR", "stc"), ("HR", "stc")]
)
def test_by_itself_it_gives_the_adjusted_result(measure, method):
    fit = adjusted(measure, method)
    expected, found = effects_of(fit).loc["A"], a_against_b(fit)
    slack = 0.02 if KINDS[measure] in ("binary", "count") else 1e-9  # since counts must be whole
    assert found.estimate == pytest.approx(expected.estimate, abs=slack * expected.se)
    assert found.se == pytest.approx(expected.se, rel=slack)


def test_in_a_network_it_replaces_its_trial_and_the_target_counts_once():
    counts = network().set_index(["study", "treatment"]).astype(float)
    log_odds, variance = (
        np.log(counts.events / (counts.n - counts.events)),
        1 / counts.events + 1 / (counts.n - counts.events),
    )
    b_against_c = (log_odds[:, "B"] - log_odds[:, "C"]).dropna()
    weights = 1 / (variance[:, "B"] + variance[:, "C"]).dropna()
    own = next(row for row in adjusted().table("parts").records() if row["result"] == "adjusted")
    found = a_against_b(network(), adjusted())
    assert found.estimate == pytest.approx(own["estimate"] - np.average(b_against_c, weights=weights), abs=0.005)
    assert found.se == pytest.approx(np.sqrt(own["se"] ** 2 + 1 / weights.sum()), rel=0.02)


def test_the_order_and_the_spelling_of_the_sources_change_nothing():
    fit, whole = adjusted(), network()
    expected = arms_of(ea.read(whole, fit), "events", "n")
    assert len(expected) == len(whole) and expected["Ours", "A"][1] < 150
    for sources in (
        (fit, whole),
        (OTHERS, fit),
        (fit.as_study(), ea.read(whole)),
        (ea.read(OTHERS, fit), observed()),
        (ea.read(ea.read(whole, fit)),),
        (renamed(whole, "Ours", "OU RS"), fit),
        (pickle.loads(pickle.dumps(fit)), whole),
    ):
        data = ea.read(*sources)
        assert arms_of(data, "events", "n") == expected
        assert note_of(data, "adjusted_study").studies == ("Ours",)
    assert "adjusted_target_added" not in codes(ea.read(ea.read(OTHERS, fit), observed()))


def test_the_same_patients_under_another_name_are_refused():
    for name in "Ours", "Theirs":
        message = refused(ea.read, renamed(network(), name, "Lee 2020"), adjusted())
        assert "Lee 2020" in message and f'those of "{name}"' in message
    controls = renamed(observed().query("study == 'Ours' and treatment == 'C'"), "Ours", "Cohort")
    assert "counted twice" in refused(ea.read, ea.read(network(), adjusted()), controls)
    own = next(row for row in adjusted().table("parts").records() if row["result"] == "unadjusted")
    effect = {"study": "Lee 2020", "treatment1": "C", "treatment2": "A", "log_OR": -own["estimate"], "se": own["se"]}
    assert "counted twice" in refused(ea.read, pd.DataFrame([effect]).round(2), adjusted())


def test_a_study_that_may_be_the_same_is_pointed_out():
    other = network().assign(n=lambda rows: rows.n.where(rows.study != "Ours", "153"))
    assert note_of(ea.read(other, adjusted()), "adjusted_copy_differs").studies == ("Ours",)
    assert "nearly those" in refused(ea.read, renamed(other, "Ours", "Lee"), adjusted())
    other = renamed(other.replace("153", "170"), "Ours", "Lee")
    assert "Lee" in note_of(ea.read(other, adjusted()), "adjusted_beside_others").studies


def test_a_renamed_target_that_counts_one_more_patient_is_refused():
    rows = renamed(observed(), "Theirs", "Jones").reset_index(drop=True)
    rows.loc[3, "n"] += 1
    assert 'nearly those of "Theirs"' in refused(ea.read, rows, adjusted())
    rows.loc[3, "events"] += 5
    assert {"Jones", "Theirs"} <= set(ea.read(rows, adjusted()).studies)


def test_studies_with_no_name_are_not_taken_for_one():
    patients, published, _ = inputs()
    others = study(np.random.default_rng(4), "Other", "AC", 120, 0, "binary")
    first = ea.adjust(patients.drop(columns="study"), published.drop(columns="study"), covariates=["age"])
    second = ea.adjust(others.drop(columns="study"), published.drop(columns="study"), covariates=["age"])
    assert "different trials, name each" in refused(ea.read, first, second)
    third = ea.adjust(others, published.drop(columns="study").assign(events=[70, 50]), covariates=["age"])
    assert "given no name" in refused(ea.read, first, third)


def test_two_adjustments_may_share_a_target_but_no_patients():
    patients, published, _ = inputs()
    again = ea.adjust(renamed(patients, "Ours", "Mine"), published, covariates=["age"])
    for second in adjusted(method="stc"), again, adjusted():
        assert "use the same patients" in refused(ea.read, ea.read(network(), adjusted()), second)
    others = study(np.random.default_rng(4), "Other", "AC", 120, 0, "binary")
    data = ea.read(adjusted(), ea.adjust(others, published, covariates=COVARIATES))
    assert sorted(data.studies) == ["Other", "Ours", "Theirs"] and data.sizes.tolist() == [2, 2, 2]


def test_it_keeps_its_ratings_takes_the_targets_age_and_names_the_arms_that_it_loses():
    whole = pd.concat([network(), table("study,treatment,events,n\nOurs,E,50,150")])
    described = pd.DataFrame(
        {
            "study": ["First", "Second", "Third", "Ours", "Theirs"],
            "rob": ["low", "low", "low", "high", "low"],
            "year": [2001, 2002, 2003, 2024, 2010],
            "mean age": [50, 52, 54, 58, 62],
        }
    )
    for sources in (whole.merge(described),), (whole, described), (ea.read(whole, described),):
        data = ea.read(*sources, adjusted())
        ours = data.study == data.studies.index("Ours")
        assert {name: set(column[ours]) for name, column in data.covariates.items()} == {
            "rob": {"high"},
            "year": {"2024"},
            "mean age": {"62"},
        }
        assert data.ratings == ("rob",) and note_of(data, "adjusted_replaces").treatments == ("E",)
    for option in {"where": ["rob != high"]}, {"exclude": ["Ours"]}:
        data = ea.read(whole.merge(described), adjusted(), **option)
        assert "Ours" not in data.studies and not data.adjusted and "adjusted_study" not in codes(data)


def test_treatments_must_be_named_alike_or_merged():
    whole = network().replace({"A": "Drug A"})
    assert "`merge`" in refused(ea.read, whole, adjusted())
    data = ea.read(whole, adjusted(), merge={"New": ["A", "Drug A"]})
    assert arms_of(data, "n")["Ours", "New"] == arms_of(adjusted().as_study(), "n")["Ours", "A"]


def test_another_outcome_or_measure_is_refused():
    assert "continuous data" in refused(ea.read, OTHERS, adjusted("MD"))
    assert "is of the OR" in refused(ea.nma, [OTHERS, adjusted()], measure="RR")
    assert "is of the OR" in refused(ea.nma, adjusted().as_study(), measure="RD")
    assert ea.nma([OTHERS, adjusted("RR")]).measure.name == "RR"


def test_a_whole_network_is_no_study():
    assert "twice" in refused(ea.read, OTHERS, replace(adjusted(), model={"method": "ml-nmr"}))


def test_an_unanchored_arm_is_only_borrowed():
    fit = adjusted(is_anchored=False)
    data = ea.read(network(is_anchored=False), fit)
    assert data.study_names(~data.randomised) == ["Theirs", "Ours"]
    [(events, n)] = [arm for (name, _), arm in arms_of(data, "events", "n").items() if name == "Ours"]
    patients = inputs(is_anchored=False)[0]
    assert events / n == pytest.approx(np.average(patients.response, weights=fit.weights().weight), abs=0.002)
    trials = ea.nma(data)
    assert "A" not in trials.treatments and "`borrow`" in note_of(trials, "adjusted_study").advice
    assert "`borrow`" in refused(ea.nma, fit)
    borrowed = ea.borrow(data, draws=200, chains=2)
    assert effects_of(borrowed).unanchored.to_dict() == {"A": True, "B": False, "D": False}
    assert "adjusted_study" in codes(borrowed)


def test_times_join_as_effects_with_one_horizon_and_no_rows():
    patients, _, published = inputs("time")
    curves = pd.concat([patients[published.columns], published])
    data = ea.read(curves, adjusted("RMST"))
    assert [data.studies[at] for at, one in zip(data.study, data.patients) if one] == ["Theirs", "Theirs"]
    assert a_against_b(data).estimate == pytest.approx(effects_of(adjusted("RMST")).estimate["A"])
    assert "end at time 12" in refused(ea.nma, data, horizon=10)
    assert "counted twice" in refused(ea.read, renamed(curves, "Ours", "Lee"), adjusted("HR"))
    effect = table("study,treatment1,treatment2,RMST,se,follow_up\nLee,D,C,1.5,0.6,24")
    assert "follow-up is not 12" in refused(ea.read, effect, adjusted("RMST"))
    assert "adjusted_horizon_assumed" in codes(ea.read(effect.drop(columns="follow_up"), adjusted("RMST")))
    assert not adjusted("HR").as_study().patients
    assert "takes no weights" in refused(adjusted("HR", is_anchored=False).as_study)


def test_provenance_survives_every_file(tmp_path):
    adjusted().save(saved := tmp_path / "maic.everyarm")
    network().to_csv(tmp_path / "trials.csv", index=False)
    printed = " ".join(command_here("nma", "trials.csv", "maic.everyarm", cwd=tmp_path).stdout.split())
    assert 'adjusted by MAIC, anchored by "C"' in printed and 'population of "Theirs"' in printed

    data = ea.read(OTHERS, saved)
    assert {one.name: one.sha256 for one in data.origins}["maic.everyarm"] == sha256(saved.read_bytes()).hexdigest()
    ea.nma(data).save(tmp_path / "nma.everyarm")
    data.to_csv(tmp_path / "joined.csv")
    for again in ea.load(tmp_path / "nma.everyarm").source, ea.read(tmp_path / "joined.csv"):
        assert again.adjusted == data.adjusted and not again.covariates
        assert arms_of(ea.read(again, observed()), "events", "n") == arms_of(data, "events", "n")
    assert "only those of `adjust`" in refused(ea.read, tmp_path / "nma.everyarm")


@pytest.mark.parametrize("measure", ["IRR", "RMST"])
def test_rates_and_effects_are_read_back_from_csv(measure, tmp_path):
    (data := adjusted(measure).as_study()).to_csv(tmp_path / "study.csv")
    again = ea.read(tmp_path / "study.csv")
    assert again.adjusted == data.adjusted and ea.nma(again).measure.name == measure
