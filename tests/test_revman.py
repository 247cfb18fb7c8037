"""RevMan's exports are read as their reviews analysed them. Data are simulated, and expected values closed forms."""

import json

import numpy as np
import pytest
from helpers import PLAIN, command_here, effects_of, read, refused, table

import everyarm as ea

COUNTS = "18,0,0,60,30,0,0,50"  # risks of 0.3 and 0.6
MEANS = "0,12,4,200,0,10,4,200"
NO_ARMS = "0,0,0,0,0,0,0,0"
PETO = (18 - 60 * 48 / 110) / (60 * 50 * 48 * 62 / (110**2 * 109))


def revman_5(data_type, measure, arms, effects="0,0,0,0", labels="Zolan,Sham"):
    return f"""Comparison Number,Outcome Number,Subgroup Number,Name,Data Type,Effect Measure,Group Label 1,\
        Group Label 2,Events 1,Mean 1,SD 1,Total 1,Events 2,Mean 2,SD 2,Total 2,O-E,Var,Effect Estimate,SE
        1,0,0,Review,,,,,,,,,,,,,,,,
        1,1,0,Outcome,{data_type},{measure},{labels},{arms},{effects}
        1,1,0,Ito 2008,,,,,{arms},{effects}"""


def revman_web(arms, displayed, effects="0,0,0,0"):
    return f"""Analysis group,Analysis number,Study,Experimental cases,Experimental mean,Experimental SD,\
        Experimental N,Control cases,Control mean,Control SD,Control N,O-E,Variance,GIV Mean,GIV SE,Mean
        1,1,Ito 2008,{arms},{effects},{displayed}"""


def result(data, **options):
    """The first group against the second."""
    first, second = ("Zolan", "Sham") if "Sham" in data.treatments else ("experimental", "control")
    fit = ea.nma(data, reference=second, **PLAIN, **options)
    return fit.measure.name, pytest.approx(effects_of(fit).estimate[first], abs=1e-3)


@pytest.mark.parametrize(
    ("data_type", "stated", "arms", "displayed", "measure", "effect"),
    [
        ("DIC", "Risk Ratio", COUNTS, 0.5, "RR", np.log(0.5)),
        ("DIC", "RD", COUNTS, -0.3, "RD", -0.3),
        ("DIC", "Odds Ratio", COUNTS, 0.2857, "OR", np.log(2 / 7)),
        ("DIC", "PETO_OR", COUNTS, round(np.exp(PETO), 4), "OR", np.log(2 / 7)),
        ("CON", "Std. Mean Difference", MEANS, 0.4991, "SMD", 0.4991),
        ("CON", "Mean Difference", MEANS, 2, "MD", 2),
    ],
)
def test_the_reviews_measure_is_the_default(data_type, stated, arms, displayed, measure, effect):
    for text in revman_5(data_type, stated, arms), revman_web(arms, displayed):
        assert result(read(text)) == (measure, effect)
        assert ("Peto" in " ".join(read(text).notes)) == (stated == "PETO_OR")


def test_another_measure_of_the_arms_can_be_asked_for():
    text = revman_5("DIC", "RR", COUNTS)
    assert result(read(text), measure="RD") == result(read(text, measure="RD")) == ("RD", -0.3)


def test_displayed_effects_that_the_arms_do_not_give_are_warned_of():
    assert "swapped events" in " ".join(read(revman_web(COUNTS, 1.75)).notes)


def test_the_measure_reaches_every_analysis_and_the_canonical_file(tmp_path):
    table(revman_5("DIC", "RR", COUNTS)).to_csv(tmp_path / "export.csv", index=False)
    checked = command_here("check", tmp_path / "export.csv", "--json", "--out", tmp_path / "out.csv")
    assert json.loads(checked.stdout)["measure"] == "RR"
    data = ea.read(tmp_path / "out.csv")
    assert result(data) == ("RR", np.log(0.5))
    report = ea.analyze(data, merge={"Active": "Zolan"}, effects="common", draws=200)
    assert {kind: fit.measure.name for one in report.outcomes.values() for kind, fit in one.fits.items()} == {
        "nma": "RR",
        "bayes": "RR",
    }


def test_an_exports_measure_is_not_lent_to_another_files_effects():
    export, effects = table(revman_5("DIC", "RR", COUNTS)), table("study,treat1,treat2,TE,seTE\nS,Zolan,Sham,-1,1")
    assert "do not say what they measure" in refused(ea.nma, ea.read(export, effects))
    other = table(revman_5("DIC", "RD", COUNTS).replace("Ito", "Ode"))
    assert "RD and RR" in refused(ea.read, export, other)
    assert ea.read(export, other, measure="OR").measure == "OR"


@pytest.mark.parametrize(("stated", "measure"), [("Hazard Ratio", "HR"), ("Peto Odds Ratio", "OR")])
@pytest.mark.parametrize("arms", [COUNTS, NO_ARMS])
def test_o_e_is_used_and_not_the_counts(stated, measure, arms):
    assert result(read(revman_5("IPD", stated, arms, "-6,12,0.6065,0"))) == (measure, -0.5)
    web = revman_web(arms, 0.6065, "-6,12,0,0")
    assert "Set `measure` to HR" in refused(read, web)
    assert result(read(web, measure=measure)) == (measure, -0.5)


def test_the_counts_beside_o_e_give_what_it_cannot():
    for text in revman_5("IPD", "Hazard Ratio", COUNTS, "-6,12,0,0"), revman_web(COUNTS, 0.6065, "-6,12,0,0"):
        assert result(read(text, measure="RD")) == ("RD", -0.3)
    assert "are OR, not HR" in refused(read, revman_5("IPD", "Peto Odds Ratio", COUNTS, "-6,12,0,0"), measure="HR")


def test_an_inverse_variance_analysis_is_used_and_not_the_counts():
    assert result(read(revman_5("IV", "Rate Ratio", COUNTS, "0,0,0.8,0.2"))) == ("IRR", np.log(0.8))
    web = revman_web(COUNTS, 0.6703, "0,0,-0.4,0.3")
    assert result(read(web, measure="RR")) == ("RR", -0.4)
    assert "as ratios, which MD is not" in refused(read, web, measure="MD")


def test_effects_that_only_repeat_the_counts_leave_them_in_use():
    se = (1 / 18 - 1 / 60 + 1 / 30 - 1 / 50) ** 0.5
    data = read(revman_web(COUNTS, 0.5, f"0,0,{np.log(0.5)},{se}"))
    assert (data.kinds, data.measure) == ({"binary"}, "RR")


def test_a_study_without_an_effect_is_read_from_its_counts():
    text = revman_web(NO_ARMS, 0.5, f"0,0,{np.log(0.5)},0.3") + f"\n1,1,Ode 2010,{COUNTS},0,0,0,0,0"
    data = read(text, measure="RR")
    assert (len(data.studies), result(data)) == (2, ("RR", np.log(0.5)))


def test_group_labels_name_the_treatments_unless_the_user_does():
    text = revman_5("DIC", "RR", COUNTS)
    assert dict(zip(read(text).treatments, read(text)["events"])) == {"Zolan": 18, "Sham": 30}
    assert read(text, treatments=["B", "A"])["events"].tolist() == [30, 18]
    assert read(revman_5("DIC", "RR", COUNTS, labels="Experimental,Control")).treatments == ("control", "experimental")
    unnamed = table("study,ai,bi,ci,di\nS,1,9,2,8")
    assert ea.read(table(text), unnamed, treatments=["New", "Sham"]).treatments == ("New", "Sham", "Zolan")


def test_a_study_of_only_zeros_is_left_out():
    header = "Analysis group,Analysis number,Study,Experimental cases,Experimental N,Control cases,Control N"
    data = read(f"{header}\n1,1,S,0,30,4,31\n1,1,T,0,0,0,0")
    assert (data.studies, data["events"].tolist()) == (("S",), [4, 0])
    assert any('"T"' in note for note in data.notes)
