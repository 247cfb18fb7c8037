"""Impossible data are refused, all at once, with their place."""

import pickle

import numpy as np
import pytest
from helpers import PLAIN, as_contrasts, effects_of, read, refused, simulated

import everyarm as ea


def test_every_problem_is_listed_with_its_study_column_and_line():
    with pytest.raises(ea.InputError) as caught:
        read("""study,treatment,events,n
                S1,A,12,10
                S1,B,-1,10
                S2,A,many,10
                S2,A,2.5,10""")
    places = {(problem.study, problem.column, problem.lines) for problem in caught.value.problems}
    assert places == {
        ("S1", "events", (2,)),
        ("S1", "events", (3,)),
        ("S2", "events", (4,)),
        ("S2", "events", (5,)),
        ("S2", "treatment", (4, 5)),
    }
    assert all(problem.remedy for problem in caught.value.problems)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("study,treatment,mean,sd,n\nS,A,1,-2,9\nS,B,1,2,9", 'column "sd", line 2'),
        ("study,treatment,mean,sd,n\nS,A,1,2,9\nS,B,1,2,1", 'column "n", line 3'),
        ("study,treatment,events,exposure\nS,A,1,0\nS,B,1,2", 'column "exposure", line 2'),
        ("study,treatment,estimate,se\nS,A,1,0\nS,B,inf,2", '"inf" is not a number'),
        ("study,treatment,events,n\nS,A,1,9\n,B,1,9", "Fill each study's name"),
        ("study,treatment,events,n\nS,Drug,1,9\nS,B,1,9\nT,drug,1,9\nT,B,1,9", '"Drug" and "drug"'),
        ("study,treatment1,treatment2,effect,se\nS,A,A,1,1", "compared with itself"),
        ("study,treatment1,treatment2,effect,se\nS,A,B,1,1\nS,B,A,-1,1", "more than once"),
        ("study,treatment1,treatment2,effect,se\nS,B,A,1,1\nS,C,A,1,1", '"B" against "C"'),
        ("study,treatment1,treatment2,effect,se\nS,B,A,.9,.3\nS,C,A,.2,.3\nS,C,B,.7,.3", "do not add up"),
        ("study,treatment1,treatment2,effect,se\nS,B,A,.9,.1\nS,C,A,.2,.1\nS,B,C,.7,.3", "standard errors"),
    ],
)
def test_impossible_input_is_refused(text, named):
    assert named in refused(read, text)


def test_an_arm_with_a_missing_value_is_left_out_and_its_partner_is_not_made_a_single_arm_study():
    data = read("study,treatment,mean,sd,n\nS,A,1,2,9\nS,B,2,,9\nT,A,1,2,9\nT,B,2,2,9")
    assert data.studies == ("T",)
    assert data.notes == ('Study "S" was left out, since "sd" was not reported for "B" (line 3).',)


def test_arms_and_contrasts_can_be_joined():
    arms = simulated(kind="estimate")
    early = arms.study < "S5"
    joined = ea.nma(ea.read(arms[early], as_contrasts(arms[~early])), measure="MD", **PLAIN)
    np.testing.assert_allclose(effects_of(joined).estimate, effects_of(ea.nma(ea.read(arms), **PLAIN)).estimate)


def test_a_study_in_two_files_is_refused():
    arms = simulated(kind="estimate")
    assert "Enter each study once" in refused(ea.read, arms, as_contrasts(arms))


def test_data_cannot_be_changed_even_after_pickling():
    data = pickle.loads(pickle.dumps(ea.example("antiplatelet")))
    with pytest.raises(ValueError, match="read-only"):
        data["events"][0] = 0


def test_an_analysis_refuses_a_disconnected_network():
    message = refused(ea.nma, ea.read(simulated(designs=["AB", "CD"])))
    assert '("A" and "B"); ("C" and "D")' in message
