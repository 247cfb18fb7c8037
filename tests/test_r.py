"""everyarm from R. The values are those that reticulate 1.46 was seen to hand over."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import refused, simulated

import everyarm as ea
from everyarm.analyses.bayes.spec import BayesSpec

PAGE = Path(__file__).parents[1] / "docs/r.md"
WITHOUT_RETICULATE = 77


def test_a_whole_number_may_be_a_float():
    spec = BayesSpec(seed=1.0, draws=2000.0)
    assert (repr(spec.seed), repr(spec.draws)) == ("1", "2000")
    for wrong in 1.5, np.nan, np.inf, True, -(2**31):
        assert "Give a whole number" in refused(BayesSpec, seed=wrong)


@pytest.mark.parametrize(("dtype", "missing"), [("int32", -(2**31)), ("Int32", None), ("Float64", None)])
def test_na_is_missing(dtype, missing):
    arms = simulated().assign(year=lambda arms: np.where(arms.study == "S0", np.nan, 2000))
    years = pd.Series([missing if year != year else int(year) for year in arms.year], dtype=dtype)
    from_r = arms.assign(year=years).astype({"study": "category", "treatment": "string"})
    assert ea.read(from_r).to_dict() == ea.read(arms).to_dict()


def test_a_logical_column_that_may_have_lost_its_na_is_refused(monkeypatch):
    patients = pd.DataFrame({"study": "S", "treatment": [*"AABB"], "time": [1, 2, 3, 4], "event": [True, False] * 2})
    expected = ea.read(patients).to_dict()
    monkeypatch.setitem(sys.modules, "rpytools", None)
    assert "reticulate.pandas_use_nullable_dtypes" in refused(ea.read, patients)
    assert ea.read(patients.astype({"event": "boolean"})).to_dict() == expected


def test_tables_have_types_that_become_rs_vectors():
    dtypes = ea.nma(simulated()).compare(ea.nma(simulated(), effects="common")).dtypes.astype(str)
    assert dtypes[["model", "against", "mixture"]].tolist() == ["object", "object", "boolean"]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_the_page_prints_what_it_shows(tmp_path):
    page = PAGE.read_text(encoding="utf-8").replace("~/everyarm/.venv", Path(sys.prefix).as_posix())
    code, shown = ("".join(re.findall(rf"(?s)```{kind}\n(.*?)```", page)) for kind in ("r", "text"))
    check = f'if (!requireNamespace("reticulate", quietly = TRUE)) quit(status = {WITHOUT_RETICULATE})\n'
    (tmp_path / "page.R").write_text(check + code, encoding="utf-8")
    done = subprocess.run(["Rscript", "page.R"], cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)
    if done.returncode == WITHOUT_RETICULATE:
        pytest.skip("R has no reticulate")
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == shown.split()
