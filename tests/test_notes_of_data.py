"""Every note on the data has a code and its studies. The data are simulated; expected studies are read off them."""

import json
import pickle
import re

import pytest
from helpers import read, refused, simulated, table, trials

import everyarm as ea
from everyarm.core.notes import Caution, Note

ARMS = "study,treatment,events,n\n"
TWO = "S1,A,3,20\nS1,B,5,20\nS2,A,4,30\nS2,B,9,30\n"
MEANS = "study,treatment,mean,sd,n\n"
# The code that is expected, a file, its options, and the studies that the note concerns.
TROUBLES = [
    ("arm_incomplete", ARMS + TWO + "S3,A,,20\nS3,B,5,20", {}, ["S3"]),
    ("one_arm_left", ARMS + TWO + "S3,A,1,20\nS3,C,5,20", {"merge": {"A": ["A", "C"]}}, ["S3"]),
    ("study_excluded", ARMS + TWO, {"exclude": "S2"}, ["S2"]),
    ("lines_unread", ARMS + TWO + "\nSource: simulated", {}, []),
    ("totals_unread", ARMS + TWO + "Total,,21,100", {}, []),
    ("study_like_total", ARMS + TWO + "Total,A,2,10\nTotal,B,3,10", {}, ["Total"]),
    ("label_respelt", ARMS + TWO + "S3,A.,2,10\nS3,B,3,10", {}, ["S3"]),
    ("similar_studies", ARMS + TWO + "S-1,A,2,10\nS-1,B,3,10", {}, ["S1", "S-1"]),
    ("similar_treatments", ARMS + "S1,Aspirin,2,10\nS2,Asprin,3,10\nS3,B,1,9", {}, ["S1", "S2"]),
    ("identical_studies", ARMS + TWO + "S3,A,4,30\nS3,B,9,30", {}, ["S2", "S3"]),
    ("treatments_merged", ARMS + TWO + "S2,C,2,10", {"merge": {"X": ["B", "C"]}}, ["S1", "S2"]),
    ("arms_pooled", ARMS + TWO + "S2,C,2,10", {"merge": {"X": ["B", "C"]}}, ["S2"]),
    ("outside_group", ARMS + TWO + "S3,C,2,10\nS3,D,3,10", {"group": "A"}, ["S3"]),
    ("option_unused", ARMS + TWO, {"sheet": "One", "encoding": "cp1251"}, []),
    ("measure_not_default", ARMS + TWO, {"measure": "MD"}, []),
    ("lines_short", "study,treatment,events,n,age\nS1,A,3,20,50\nS2,B,5,20", {}, ["S2"]),
    ("error_as_blank", "study,treatment,events,n,age\nS1,A,3,20,50\nS2,B,5,20,#REF!", {}, ["S2"]),
    ("error_in_header", "study,treatment,events,n,#REF!\nS1,A,3,20,50", {}, []),
    ("study_not_selected", "study,treatment,events,n,age\nS1,A,3,20,50\nS2,B,5,20,60", {"where": "age<55"}, ["S2"]),
    ("column_as_covariate", "study,treatment,events,n,follow_up\nS1,A,3,20,12 weeks", {}, []),
    ("columns_unused", "study,treatment,events,n,sd\nS1,A,3,20,2", {}, []),
    ("design_effect_inexact", "study,treatment,events,n,deff\nS1,A,1,20,3\nS1,B,2,20,3\nS2,A,9,20,", {}, ["S1"]),
    ("outcome_chosen", "study,treatment,events,n,outcome\nS1,A,3,20,x\nS1,A,4,20,y", {"outcome": "x"}, []),
    ("sd_from_se", "study,treatment,mean,sd,se,n\nS1,A,3,2,,16\nS2,A,4,,0.5,16", {}, ["S2"]),
    ("sd_like_se", MEANS + "S1,A,9,4,100\nS2,A,8,4,90\nS3,A,9.5,0.4,100", {}, ["S3"]),
    ("se_from_limits", "study,treatment,mean,lower,upper,n\nS1,A,3,2,4,16\nS2,A,4,3,5,", {}, ["S1", "S2"]),
    ("groups_unnamed", "study,ai,bi,ci,di\nS1,3,17,5,15", {}, []),
    ("study_without_values", "Study,A,B\nS1,3/20,5/20\nS2,NA,NA", {}, ["S2"]),
    ("effects_like_ratios", "study,treat1,treat2,TE,seTE\nS1,A,B,0.8,0.1\nS2,A,B,0.9,0.1", {}, ["S1", "S2"]),
    (
        "studies_split_by_year",
        "author,year,treatment,events,n\nAsh,2001,A,3,20\nAsh,2004,A,5,30",
        {},
        ["Ash 2001", "Ash 2004"],
    ),
]


@pytest.mark.parametrize(("code", "text", "options", "studies"), TROUBLES, ids=[one[0] for one in TROUBLES])
def test_troublesome_input_gives_coded_notes(tmp_path, code, text, options, studies):
    (path := tmp_path / "data.csv").write_text(text)
    data = ea.read(path, **options)
    assert all(isinstance(note, Note) and re.fullmatch(r"[a-z_]+", note.code) for note in data.notes)
    assert {note.studies for note in data.notes if note.code == code} == {tuple(studies)}
    document = json.loads(json.dumps(data.to_dict()))
    assert [one["text"] for one in document["note_details"]] == document["notes"]


def test_a_note_lists_the_studies_that_its_text_cuts_short():
    rows = "\n".join(f"S{at},A,{at + 4},,0.5,16" for at in range(20))
    [note] = read(f"study,treatment,mean,sd,se,n\nFirst,A,3,2,,16\n{rows}").notes
    assert "8 more" in note
    assert note.studies == tuple(f"S{at}" for at in range(20))


def test_a_missing_reference_is_explained_by_the_notes_on_that_treatment():
    data = pickle.loads(pickle.dumps(read(ARMS + TWO + "S2,C,,10\nC,A,1,10\nC,B,2,10", exclude="C")))
    message = refused(ea.nma, data, reference="C")
    assert 'In study "S2", the "C" arm was left out, since "events" was not reported' in message
    assert "excluded" not in message  # that was a study of the same name
    assert isinstance(data.notes[-1], Caution)


def test_the_notes_that_analyses_take_from_the_data_have_codes():
    frame = trials(("A", 0, 20, 0, 20), ("A", 0, 20, 3, 20), ("A", 4, 20, 5, 20), age=[40, 50, 60])
    data = ea.read(frame, table(ARMS + "Alone,B,3,20"))
    notes = ea.nma(data, likelihood="normal").notes
    studies = {note.code: note.studies for note in notes if isinstance(note, Note)}
    assert studies["study_without_events"] == ("T0",)
    assert studies["zero_cell_corrected"] == ("T1",)
    assert studies["single_arm_unused"] == studies["treatment_lost"] == ("Alone",)
    assert studies["reference_chosen"] == studies["covariates_unused"] == ()


def test_effects_at_a_covariate_say_so_by_a_code():
    frame = simulated().assign(age=lambda arms: 40 + arms.study.str[1:].astype(int))
    notes = ea.nma(ea.read(frame), covariates="age", reference="A").notes
    assert "covariate_values" in [note.code for note in notes if isinstance(note, Note)]
