"""ML-NMR beside the same model in JAGS, for small trials with few events. tests/test_mlnmr.py keeps these numbers."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from simulated_network import World

import everyarm as ea

MODEL = """model {
  for (i in 1:length(y)) { y[i] ~ dbern(ilogit(level[arm[i]] + slope[arm[i]] * (x[i] - centre))) }
  for (a in 1:length(study)) {
    level[a] <- mu[study[a]] + d[drug[a]] + tau * sqrt(0.5) * (own[a] + common[study[a]]) * (drug[a] > 1)
    slope[a] <- beta + gamma * (drug[a] > 1)
    own[a] ~ dnorm(0, 1)
  }
  for (a in 1:length(r)) {
    r[a] ~ dbin(share[a] * ilogit(level[4 + a] + slope[4 + a] * (1 - centre))
                + (1 - share[a]) * ilogit(level[4 + a] - slope[4 + a] * centre), n[a])
  }
  for (j in 1:4) { mu[j] ~ dnorm(-1, 1 / 9); common[j] ~ dnorm(0, 1) }
  d[1] <- 0
  for (k in 2:4) { d[k] ~ dnorm(0, 1 / 9) }
  beta ~ dnorm(0, 1 / 4); gamma ~ dnorm(0, 1 / 4); tau ~ dnorm(0, 1) T(0, )
  for (k in 1:4) {
    risk[k] <- target * ilogit(mu[3] + d[k] + (beta + gamma * (k > 1)) * (1 - centre))
               + (1 - target) * ilogit(mu[3] + d[k] - (beta + gamma * (k > 1)) * centre)
  }
  for (k in 2:4) { out[k - 1] <- logit(risk[k]) - logit(risk[1]) }
  out[4] <- gamma; out[5] <- tau
}"""
NAMES = "effect[Drug A]", "effect[Drug B]", "effect[Drug C]", "interaction[severe, drug]", "tau"
WORLD = World(arm=30, baseline=-2, shift=0.8)
OPTIONS = {
    "method": "ml-nmr",
    "target": "Trial 3",
    "covariates": ["severe"],  # which is binary, so that JAGS can average over it exactly
    "classes": dict.fromkeys(WORLD.effects, "drug"),
    "prior": {"tau": "half-normal(1)", "baseline": "normal(-1, 3)", "treatment": "normal(0, 3)"}
    | dict.fromkeys(("slope", "interaction"), "normal(0, 2)"),
}
SHARES = 0.05, 0.5, 0.95


def sparse_tables():
    return WORLD.tables(WORLD.trials(np.random.default_rng(3))[0])


def in_jags(patients, arms, iterations=250_000):
    data = {
        "y": patients["response"],
        "x": patients["severe"],
        "arm": np.repeat([1, 2, 3, 4], WORLD.arm),
        "study": [1, 1, 2, 2, 3, 3, 4, 4, 4],
        "drug": [1, 2, 1, 2, 1, 3, 1, 3, 4],
        "r": arms["events"],
        "n": arms["n"],
        "share": arms["severe_mean"],
        "target": [arms["severe_mean"][:2].mean()],
        "centre": [(patients["severe"].sum() + arms["severe_mean"] @ arms["n"]) / (9 * WORLD.arm)],
    }
    script = "model in m.bug", "data in d.R", "compile", "initialize", "update 5000", "monitor out"
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "m.bug").write_text(MODEL)
        (folder / "d.R").write_text("\n".join(f"{key} <- c({', '.join(map(str, one))})" for key, one in data.items()))
        (folder / "run").write_text("\n".join([*script, f"update {iterations}", "coda *", "exit\n"]))
        subprocess.run(["jags", "run"], cwd=folder, check=True, capture_output=True)
        return np.loadtxt(folder / "CODAchain1.txt", usecols=1).reshape(len(NAMES), -1)


if __name__ == "__main__":
    fit = ea.adjust(*sparse_tables(), **OPTIONS, draws=10_000)
    for name, theirs in zip(NAMES, in_jags(*sparse_tables())):
        print(
            name,
            "JAGS",
            np.quantile(theirs, SHARES).round(3),
            "everyarm",
            np.quantile(fit.posterior[name], SHARES).round(3),
        )
