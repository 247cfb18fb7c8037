"""The command, run as users run it."""

import json
import subprocess
import sys

import pytest
from helpers import command

import everyarm as ea


def test_an_example_can_be_written_out_and_analysed(tmp_path):
    path = tmp_path / "trials.csv"
    assert "spondylitis" in command("example").stdout
    assert command("example", "antiplatelet", "--out", path).returncode == 0
    assert json.loads(command("nma", path, "--json").stdout) == ea.nma(ea.example("antiplatelet")).to_dict()


def test_an_existing_file_is_not_overwritten(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("mine")
    assert command("example", "antiplatelet", "--out", path).returncode == 2
    assert path.read_text() == "mine"


def test_borrow_adds_the_rct_only_fit_to_its_json():
    fit = ea.borrow(ea.example("spondylitis"))
    printed = json.loads(command("borrow", "example:spondylitis", "--json").stdout)
    assert printed == fit.to_dict() | {"rct_only": fit.rct_only().to_dict()}


def test_a_refusal_exits_2_without_a_traceback(tmp_path):
    path = tmp_path / "bad.csv"
    path.write_text("study,treatment,events,n\nS,A,11,10\nS,B,1,10\n")
    result = command("nma", path)
    assert (result.returncode, result.stdout) == (2, "")
    assert "11 events among 10" in result.stderr
    assert "Traceback" not in result.stderr


def test_an_unconverged_fit_exits_3_and_says_so_first():
    result = command("borrow", "example:spondylitis", "--draws", 20)
    assert result.returncode == 3
    assert result.stdout.startswith("WARNING")


def test_nma_loads_no_heavy_library():
    line = [sys.executable, "-X", "importtime", "-m", "everyarm", "nma", "example:antiplatelet"]
    imported = subprocess.run(line, capture_output=True, encoding="utf-8", check=True).stderr
    heavy = {"numba", "matplotlib", "pandas", "scipy.optimize", "scipy.linalg", "numpy.f2py.crackfortran", "unittest"}
    assert not heavy & {row.split("|")[-1].strip() for row in imported.splitlines()}


def test_risks_from_contrasts_need_only_a_baseline(tmp_path):
    (tmp_path / "a.csv").write_text("study,treatment1,treatment2,log_OR,se\nS,B,Placebo,0,0.2\n")
    assert "`baseline_risk`" in command("nma", tmp_path / "a.csv", "--show", "risks").stderr
    printed = command("nma", tmp_path / "a.csv", "--show", "risks", "--baseline-risk", 0.2, "--json").stdout
    assert json.loads(printed)["tables"]["risks"][0]["estimate"] == pytest.approx(0.2)


def test_saving_is_refused_before_the_work_and_outlives_a_refused_table(tmp_path):
    (tmp_path / "mine.csv").write_text("mine")
    result = command("nma", "example:antiplatelet", "--save", tmp_path / "mine.csv")
    assert (result.returncode, result.stdout, (tmp_path / "mine.csv").read_text()) == (2, "", "mine")
    assert command("nma", "example:antiplatelet", "--show", "typo", "--save", tmp_path / "fit").returncode == 2
    assert ea.load(tmp_path / "fit").to_dict() == ea.nma("example:antiplatelet").to_dict()


def test_a_check_whose_own_refit_did_not_converge_exits_3():
    result = command(
        "bayes",
        "example:antiplatelet",
        "--effects",
        "common",
        "--priors",
        "weak",
        "--draws",
        130,
        "--show",
        "models",
        "--json",
    )
    printed = json.loads(result.stdout)
    assert (printed["diagnostics"]["converged"], result.returncode) == (True, 3)
    assert printed["tables"]["models"][1]["model"] == "Random effects, not converged"
