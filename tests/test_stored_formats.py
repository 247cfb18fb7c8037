"""What users have stored at format 1 must open in every later release. These texts must never be edited."""

import json

import pandas as pd
import pytest
from helpers import refused, simulated

import everyarm as ea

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
    (tmp_path / "settings.toml").write_text(SETTINGS.replace("format = 1", "format = 2"))
    assert "newer format" in refused(ea.analyze, settings=tmp_path / "settings.toml")


def test_a_simulation_folder(tmp_path):
    (tmp_path / "replicates").mkdir()
    (tmp_path / "settings.json").write_text(json.dumps(SIMULATION))
    (tmp_path / "replicates/01-000000.json").write_text(json.dumps(BATCH))
    summary = ea.simulate("S6", methods="bp", replicates=1, out=tmp_path).summary()
    assert (summary.bias + summary.truth)[:3].tolist() == pytest.approx(FIT["estimate"])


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
