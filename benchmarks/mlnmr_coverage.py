"""How ML-NMR does in simulated networks of four trials, two of them with patients: [REPLICATES] [SEED]."""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit
from simulated_network import COVARIATES, World

import everyarm as ea

TARGET = 2  # a published trial of Drug B, to which the other drugs must be carried
SHIFTS = {"good": 0.4, "poor": 1.5}
TAU = 0.3
DRAWS = 500  # of each chain. Fewer than by default, which only adds noise to the limits


def fitted(world, everyone, **options):
    options = {"target": f"Trial {TARGET + 1}", "classes": dict.fromkeys(world.effects, "drug")} | options
    patients, arms = world.tables(everyone)
    if arms.empty:  # they then only describe a population
        arms = replace(world, with_patients=0).tables(everyone)[1].iloc[:1, :6].assign(study="Other", treatment="all")
    return ea.adjust(patients, arms, method="ml-nmr", **options)


def replicates(world, count, rng):
    """A row for each drug in each."""
    for _ in range(count):
        everyone, levels = world.trials(rng)
        fit = fitted(
            world, everyone, effects="random" if world.tau else "common", draws=DRAWS, seed=int(rng.integers(2**31))
        )
        truth = world.truth(TARGET, levels[TARGET])
        yield from (
            row | {"truth": truth[row["treatment"]], "rhat": fit.diagnostics["rhat"]}
            for row in fit.table("effects").rows()
        )


def regression_on(everyone):
    """The maximum likelihood estimates and their SEs, by Newton's method. Each arm has its own residual SD."""
    arms = pd.get_dummies(everyone["treatment"]).drop(columns="Placebo")
    covariates = everyone[COVARIATES] - everyone[COVARIATES].mean()
    parts = [
        arms.rename(columns="treatment[{}]".format),
        covariates.rename(columns="slope[{}]".format),
        covariates.mul(arms.sum(axis=1), axis=0).rename(columns="interaction[{}, drug]".format),
        pd.get_dummies(everyone["study"]).rename(columns="baseline[{}]".format),
    ]
    design = pd.concat(parts, axis=1).astype(float)
    x, coefficients = design.to_numpy(), np.zeros(design.shape[1])
    for _ in range(12):
        if "response" in everyone:
            risk = expit(x @ coefficients)
            weights, scores = risk * (1 - risk), everyone["response"].to_numpy() - risk
        else:
            residuals = everyone["y"] - x @ coefficients
            weights = (
                1 / (residuals**2).groupby([everyone["study"], everyone["treatment"]]).transform("mean").to_numpy()
            )
            scores = weights * residuals.to_numpy()
        covariance = np.linalg.inv((x.T * weights) @ x)
        coefficients = coefficients + covariance @ x.T @ scores
    return pd.DataFrame({"estimate": coefficients, "se": np.sqrt(covariance.diagonal())}, index=design.columns)


def against_regression(world, rng):
    """With patients in every trial: the largest difference in estimates, in SEs, and in SEs, as a share."""
    world = replace(world, with_patients=len(world.designs))
    everyone = world.trials(rng)[0]
    wanted = regression_on(everyone)
    found = fitted(world, everyone, effects="common").parameters().set_index("parameter").loc[wanted.index]
    return ((found[["estimate", "se"]] - wanted).abs().div(wanted["se"], axis=0)).max()


def main(count=300, seed=1):
    rng, kinds = np.random.default_rng(seed), {"binary": True, "continuous": False}
    print("Coverage of 95% intervals for Drugs A, B and C; then that of A unadjusted, and the bias for A")
    for kind, overlap, tau in product(kinds, SHIFTS, (0, TAU)):
        rows = pd.DataFrame(replicates(World(kinds[kind], shift=SHIFTS[overlap], tau=tau), count, rng))
        held = rows["truth"].between(rows["lower"], rows["upper"]).groupby(rows["treatment"]).mean()
        own = rows[rows["treatment"] == "Drug A"]
        crude = own["truth"].between(own["unadjusted_lower"], own["unadjusted_upper"]).mean()
        print(
            f"{kind:10} {overlap} overlap, τ = {tau:<3}  {' '.join(f'{one:.1%}' for one in held)}  {crude:.1%}  "
            f"{(own['estimate'] - own['truth']).mean():+.3f}  (R-hat over 1.05 in {(own['rhat'] > 1.05).sum()})",
            flush=True,
        )
    for kind, is_binary in kinds.items():
        rows = pd.DataFrame(replicates(World(is_binary, shift=0), count // 3, rng))
        apart = (rows["estimate"] - rows["unadjusted"]).groupby(rows["treatment"]).agg(["mean", "sem"])
        print(f"{kind}, no imbalance: adjusted less unadjusted", *(f"{a:+.3f} ± {b:.3f}" for a, b in apart.to_numpy()))
        estimate, se = against_regression(World(is_binary, arm=400), rng)
        print(f"{kind}, patients in every trial: within {estimate:.2f} SE of the regression, and SEs within {se:.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
