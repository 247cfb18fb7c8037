"""What users have stored at format 1 must open in every later release. These, and the files
in tests/stored, must never be edited.
"""

import json
from functools import partial
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import refused, simulated

import everyarm as ea

STORED = Path(__file__).with_name("stored")
SETTINGS = """format = 1
seed = 2021
better = "lower"
files = ["example:antiplatelet"]
[scenarios.Class.merge]
Antiplatelet = ["Aspirin", "Aspirin + dipyridamole"]
"""
SIMULATION = {
    "format": 1,
    "seed": 2021,
    "priors": "weak",
    "level": 0.95,
    "ess": 1000,
    "methods": ["bp"],
    "scenarios": {
        "S6": {
            "studies": 30,
            "design": "bf5c86d427dfa8fb1e2a71d08f8dee0d23a5c5fb7c9e5df65258d24dcb5613c8",
            "reference": 0,
            "mean": [0.4, 1.1],
            "covariance": [[0.36, 0.252], [0.252, 0.48999999999999994]],
            "single_arm_sd": [0.8, 1.0],
            "bias": [0.0, 0.0],
        }
    },
}
FIT = {"converged": True, "estimate": [0.6, 0.8, 1.0], "lower": [0.5, 0.7, 0.5], "upper": [0.62, 0.9, 1.5]}
BATCH = {"format": 1, "scenario": "S6", "first": 0, "replicates": [{"bp": FIT, "rct-bp": FIT}]}
RECORD = """{"format": 1, "files": {
 "report.html": ["ae0bec9e9d33c56354bd612c8a6010840324fc5b9786ce0a18b696b304b09397"],
 "figures/old.svg": ["ae0bec9e9d33c56354bd612c8a6010840324fc5b9786ce0a18b696b304b09397"]
}}"""  # of files that hold "ours"


def test_report_settings(tmp_path):
    (tmp_path / "settings.toml").write_text(SETTINGS)
    outcome = ea.analyze(settings=tmp_path / "settings.toml").outcomes["Outcome"]
    assert outcome.scenarios["Class"]["nma"].treatments == ("Antiplatelet", "Control")
    (tmp_path / "settings.toml").write_text(SETTINGS.replace("format = 1", "format = 3"))
    assert "newer format" in refused(ea.analyze, settings=tmp_path / "settings.toml")


def test_a_simulation_folder(tmp_path):
    (tmp_path / "replicates").mkdir()
    (tmp_path / "settings.json").write_text(json.dumps(SIMULATION))
    (tmp_path / "replicates/01-000000.json").write_text(json.dumps(BATCH))
    summary = ea.simulate("S6", methods="bp", replicates=1, out=tmp_path).summary()
    assert (summary.bias + summary.truth)[:3].tolist() == pytest.approx(FIT["estimate"])


@pytest.mark.usefixtures("no_workers")
def test_a_simulation_folder_without_a_record_extends_and_keeps_what_may_be_edited(tmp_path):
    (tmp_path / "replicates").mkdir()
    (tmp_path / "settings.json").write_text(json.dumps(SIMULATION))
    (tmp_path / "replicates/01-000000.json").write_text(json.dumps(BATCH))
    for name in "summary.csv", "performance.svg":
        (tmp_path / name).write_text(f"my {name}")
    result = ea.simulate("S6", methods="bp", replicates=2, workers=1, out=tmp_path)
    assert set(pd.read_csv(tmp_path / "summary.csv").replicates) == {2}
    copies = list((tmp_path / "earlier").iterdir())
    assert {copy.read_text() for copy in copies} == {"my summary.csv", "my performance.svg"}
    assert all(str(copy) in result.notes[-1] for copy in copies)
    (tmp_path / "replicates/01-000000.json").write_text(json.dumps(BATCH | {"format": 2}))
    assert "newer format" in refused(ea.simulate, "S6", methods="bp", replicates=2, out=tmp_path)


@pytest.mark.parametrize("name", [".everyarm.json", ".everyarm-simulation.json"])
@pytest.mark.usefixtures("blank_figures", "no_workers")
def test_a_folders_record(tmp_path, name):
    (tmp_path / "figures").mkdir()
    (tmp_path / name).write_text(RECORD)
    for file in "report.html", "figures/old.svg":
        (tmp_path / file).write_text("ours")
    if name == ".everyarm.json":
        ea.analyze(simulated(designs=["AB"] * 2), out=tmp_path)
    else:
        (tmp_path / "settings.json").write_text(json.dumps(SIMULATION))
        ea.simulate("S6", methods="bp", replicates=1, workers=1, out=tmp_path)
    assert not (tmp_path / "figures/old.svg").exists()


def from_first_release(name):
    """As commit 7984040 wrote it, and as it is loaded."""
    path = STORED / "0.1.0" / f"{name}.json"
    return json.loads(path.read_text(encoding="utf-8")), ea.load(path)


def assert_holds(loaded, stored):
    """All that was stored, and perhaps more."""
    if isinstance(stored, dict):
        for key, item in stored.items():
            assert_holds(loaded[key], item)
    elif isinstance(stored, list):
        for ours, theirs in zip(loaded, stored, strict=True):
            assert_holds(ours, theirs)
    else:
        assert loaded == stored


@pytest.mark.parametrize("name", ["nma", "bayes", "borrow-not-converged", "results", "simulate"])
def test_json_opens_whole(name):
    stored, loaded = from_first_release(name)
    assert_holds(loaded.to_dict(), stored)


def test_a_fit_from_json_has_its_tables_with_ratios_as_ratios():
    stored, fit = from_first_release("nma")
    assert isinstance(fit, ea.Fit)
    assert fit.effects().estimate.round(3).tolist() == [0.493, 0.555]  # as that release's tutorial gives them
    assert fit.effects("Aspirin").set_index("treatment").estimate["Control"] == pytest.approx(1 / 0.493, abs=0.005)
    assert fit.node_split().direct_upper[0] == pytest.approx(np.exp(stored["tables"]["node_split"][0]["direct_upper"]))
    assert fit.egger().bias[0] == stored["tables"]["egger"][0]["bias"]
    assert fit.risks().estimate.tolist() == [row["estimate"] for row in stored["risks"]]
    assert fit.table("given_risks")["estimate"][-1] == pytest.approx(0.3)
    assert fit.ranks("lower").treatment[0] == "Aspirin"
    assert "0.49 (0.37 to 0.66)" in str(fit)
    assert "0.49 (0.37 to 0.66)" in [text.get_text() for text in fit.plot_forest("lower").axes[0].texts]


def test_the_splits_of_a_risk_difference_are_still_odds_ratios():
    stored, fit = from_first_release("bayes")
    assert fit.effects().estimate[0] == stored["effects"][0]["estimate"] < 0
    assert fit.node_split().direct[0] == pytest.approx(np.exp(stored["tables"]["node_split"][0]["direct"]))
    assert fit.node_split().attrs["notes"] == ["The effects are odds ratios."]


def test_risks_from_hazards_warn_of_their_period():
    stored, fit = from_first_release("bayes-hazards")
    assert fit.risks().estimate[0] == stored["risks"][0]["estimate"]
    assert "over one unit of it" in " ".join(fit.risks().attrs["notes"])


def test_a_fit_from_json_still_says_that_it_did_not_converge():
    _, fit = from_first_release("borrow-not-converged")
    assert str(fit).startswith("WARNING")
    assert fit.conflict().not_converged.all()
    assert fit.rct_only().model["label"] == "BGLMM*"


def test_what_needs_the_data_or_the_draws_says_so():
    (_, nma), (_, bayes) = from_first_release("nma"), from_first_release("bayes")
    for work in (
        *(nma.influence, nma.plot_studies, nma.plot_funnel, lambda: nma.data),
        *(partial(nma.ranks, "higher"), partial(nma.risks, 0.1), partial(nma.egger, ["Control", "Aspirin"])),
        *(bayes.draws, bayes.economic_draws, bayes.league, bayes.plot_traces, partial(bayes.export_jags, "folder")),
        partial(ea.report, nma),
    ):
        assert "loaded from JSON" in refused(work)


def test_a_reports_json_holds_its_fits():
    stored, report = from_first_release("results")
    stored, outcome = stored["outcomes"]["Outcome"], report.outcomes["Outcome"]
    assert list(outcome.fits) == ["nma", "bayes", "borrow"]
    for name, fit in outcome.fits.items():
        assert fit.effects().estimate[0] == pytest.approx(np.exp(stored[name]["effects"][0]["estimate"]))
    assert {name: table.records() for name, table in outcome.tables.items()} == stored["tables"]
    assert len(outcome.fits["borrow"].predictive_check()) == 8
    assert outcome.fits["borrow"].rct_only().model["trials_only"]
    assert_holds(outcome.methods.to_dict(), stored["methods"])
    assert_holds(outcome.tipping.to_dict(), stored["tipping"])
    assert outcome.tipping.curve("bias").estimate[0] == pytest.approx(
        np.exp(stored["tipping"]["ranges"]["bias"][0]["estimate"])
    )


@pytest.mark.parametrize("analysis", ["nma", "bayes", "borrow", "tipping", "hazards"])
def test_a_saved_result(analysis):
    """Beside each is the JSON that was printed when it was saved."""
    result = ea.load(STORED / "saved-1" / f"{analysis}.everyarm")
    printed = json.loads((STORED / "saved-1" / f"{analysis}.json").read_text(encoding="utf-8"))
    loaded = result.to_dict()
    for key in ("conclusions", "findings") if analysis == "tipping" else ("model", "notes", "statistics"):
        assert_holds(loaded[key], printed[key])
    for key in () if analysis == "tipping" else ("effects", "risks"):
        pd.testing.assert_frame_equal(pd.DataFrame(loaded[key]), pd.DataFrame(printed[key]))


@pytest.mark.parametrize(("analysis", "key"), [("extrapolate", "arms"), ("reconstruct", "curves")])
def test_saved_curves(analysis, key):
    printed = json.loads((STORED / "saved-1" / f"{analysis}.json").read_text(encoding="utf-8"))
    for kind in "everyarm", "json":
        assert_holds(ea.load(STORED / "saved-1" / f"{analysis}.{kind}").to_dict()[key], printed[key])


@pytest.mark.parametrize("method", ["maic", "stc", "ml-nmr"])
def test_a_saved_adjustment(method):
    printed = json.loads((STORED / "saved-1" / f"{method}.json").read_text(encoding="utf-8"))
    for kind in "everyarm", "json":
        loaded = ea.load(STORED / "saved-1" / f"{method}.{kind}").to_dict()
        for key in "model", "conclusions", "notes", "tables":
            assert_holds(loaded[key], printed[key])


def test_a_saved_adjustment_still_joins_a_network():
    [provenance] = ea.read(STORED / "saved-1" / "maic.everyarm").adjusted
    assert (provenance.method, provenance.target) == ("MAIC", "Simulated cohort")


def test_a_link_to_patients(tmp_path):
    rows = b"study,treatment,time,event\nS,A,1,1\nS,A,2,0\nS,B,3,1\nS,B,4,1\n"
    (tmp_path / "rows.csv").write_bytes(rows)
    link = {"format": 1, "path": str(tmp_path / "rows.csv"), "sha256": sha256(rows).hexdigest()}
    opening = "# The patients' rows are confidential, so everyarm keeps only this link to them.\n"
    (tmp_path / "link.csv").write_bytes((opening + json.dumps(link)).encode())
    assert ea.read(tmp_path / "link.csv")["events"].tolist() == [1, 2]


def test_settings_of_format_1_keep_the_defaults_of_their_release(tmp_path):
    stored, _ = from_first_release("results")
    stored = stored["outcomes"]["Outcome"]
    (tmp_path / "old.toml").write_text('format = 1\nseed = 2021\nfiles = ["example:spondylitis"]\n')
    report = ea.analyze(settings=tmp_path / "old.toml")
    outcome = report.outcomes["Outcome"]
    for analysis, fit in outcome.fits.items():
        ours, theirs = fit.to_dict()["effects"][0], stored[analysis]["effects"][0]
        assert (ours["estimate"], ours["lower"]) == pytest.approx((theirs["estimate"], theirs["lower"]), abs=0.15)
        assert fit.model.get("prior_distributions") == stored[analysis]["model"].get("prior_distributions")
    assert 'priors = "weak", method = "hcp" and interval = "hartung-knapp"' in outcome.notes[0]
    assert report.settings.as_toml().startswith("format = 1")


def test_few_trials_under_settings_of_each_format(tmp_path):
    simulated(designs=["AB"] * 3).to_csv(tmp_path / "arms.csv", index=False)
    found = {}
    for first_line in "format = 1", "format = 2", "":
        (tmp_path / "settings.toml").write_text(f'{first_line}\nfiles = ["arms.csv"]\npriors = "published"')
        outcome = ea.analyze(settings=tmp_path / "settings.toml").outcomes["Outcome"]
        assert outcome.fits["bayes"].model["priors"] == "published"
        found[first_line] = outcome.fits["nma"].model["interval"], [note.code for note in outcome.notes]
    assert found.pop("format = 1") == ("hartung-knapp", ["earlier_defaults"])
    assert list(found.values()) == [("empirical", [])] * 2


@pytest.mark.usefixtures("no_workers")
def test_a_simulation_folder_of_format_1_goes_on_under_its_own_defaults(tmp_path):
    papers = ["hcp", "hpp", "bglmm1", "bglmm2", "bp", "bp-bias", "bp-random"]
    (tmp_path / "settings.json").write_text(json.dumps(SIMULATION | {"methods": papers}))
    resumed = ea.simulate("S6", replicates=1, workers=1, out=tmp_path)
    named = ea.simulate("S6", replicates=1, workers=1, priors="weak", methods=papers)
    pd.testing.assert_frame_equal(resumed.summary(), named.summary())
    assert "priors weak; methods hcp, hpp" in resumed.notes[0]
    assert "other settings" in refused(ea.simulate, "S6", replicates=1, priors="empirical", out=tmp_path)
