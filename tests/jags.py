"""Runs an exported model in real JAGS."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from arviz_stats.base import array_stats

needs_jags = pytest.mark.skipif(shutil.which("jags") is None, reason="JAGS is not installed")


def run_jags(folder, iterations):
    """Draws as (chains, draws), under everyarm's names."""
    script = folder / "run.cmd"
    text = script.read_text().replace("adapt 1000", "adapt 300").replace("update 4000", "update 200")
    script.write_text(text.replace("update 20000", f"update {iterations}"))
    result = subprocess.run(["jags", "run.cmd"], cwd=folder, capture_output=True, text=True, check=False)
    assert (folder / "CODAindex.txt").exists(), result.stdout[-1000:] + result.stderr
    chains = np.array([np.loadtxt(path, usecols=1) for path in sorted(folder.glob("CODAchain*.txt"))])
    names = json.loads((folder / "names.json").read_text())
    index = (line.split() for line in (folder / "CODAindex.txt").read_text().splitlines())
    return {
        names.get(node) or names[f"{node}[1]"]: chains[:, int(first) - 1 : int(last)] for node, first, last in index
    }


def assert_agrees_with_jags(fit, folder, iterations=4000):
    """The share of JAGS's draws below each of our quantiles, within 4.5 Monte Carlo errors of both samples."""
    fit.export_jags(folder)
    theirs = run_jags(folder, iterations)
    gaps = [name for name in theirs if name.startswith("gap[")]
    theirs |= dict(zip((name.replace("gap", "cut", 1) for name in gaps), np.cumsum([theirs[name] for name in gaps], 0)))
    compared = [
        name
        for name in theirs
        if name.startswith(("effect", "risk", "tau", "slope", "alpha", "bias", "commensurate", "cut", "class", "ed50"))
        and name in fit.posterior
    ]
    assert compared
    for name in compared:
        for share in 0.05, 0.5, 0.95:
            point = np.quantile(fit.posterior[name], share)
            sizes = [
                array_stats.ess(1.0 * (draws < point), method="mean") for draws in (theirs[name], fit.posterior[name])
            ]
            assert sizes[0] > 100, f"JAGS mixed too poorly to check {name}"
            error = np.sqrt(share * (1 - share) * (1 / sizes[0] + 1 / sizes[1]))
            assert (theirs[name] < point).mean() == pytest.approx(share, abs=4.5 * error), name
