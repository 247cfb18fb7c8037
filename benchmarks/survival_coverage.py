"""How often the default model's 95% intervals hold the truth, in simulated networks: [REPLICATES] [SEED]."""

import sys

import numpy as np
import pandas as pd
from simulated_survival import GRID, MIDDLES, cumulative, study, weibull_hazard

import everyarm as ea

TIMES, HORIZON = np.array([1.5, 3, 6, 9, 12, 18, 24, 30]), 30
DESIGNS = ("Control", "A"), ("Control", "A"), ("Control", "B"), ("A", "B"), ("Control", "B", "C"), ("B", "C")
TRUTHS = {  # log hazard ratios against Control
    "proportional": {"A": -0.3 + 0 * MIDDLES, "B": -0.6 + 0 * MIDDLES, "C": 0 * MIDDLES},
    "delayed": {"A": -0.7 * (MIDDLES > 4), "B": -0.5 * (MIDDLES > 8), "C": -0.3 + 0 * MIDDLES},
    "crossing": {
        "A": 1.3 * np.exp(-MIDDLES / 6) - 0.7,
        "B": np.minimum(MIDDLES / 30, 1) - 0.6,
        "C": 0.5 - MIDDLES / 25,
    },
}


def held(rng, truth, tau):
    effects = {"Control": 0 * MIDDLES, **truth}
    baselines = [weibull_hazard(rng.uniform(9, 18), rng.uniform(0.8, 1.4)) for _ in DESIGNS]
    own = [{name: rng.normal(0, tau / 2**0.5) for name in arms} for arms in DESIGNS]
    studies = [
        study(
            rng,
            f"S{at}",
            baseline,
            {name: effects[name] + shift for name, shift in shifts.items()},
            rng.integers(100, 350),
            rng.uniform(34, 60),
        )
        for at, (baseline, shifts) in enumerate(zip(baselines, own))
    ]
    fit = ea.bayes(pd.concat(studies), population="S0", horizon=HORIZON, seed=int(rng.integers(2**31)))
    control = baselines[0] * np.exp(own[0]["Control"])
    is_early = GRID <= HORIZON
    areas = {
        name: np.trapezoid(np.exp(-cumulative(control * np.exp(log)))[is_early], GRID[is_early])
        for name, log in effects.items()
    }
    ratios, means = fit.hazard_ratios(times=TIMES), fit.rmst()
    true_ratio = np.exp([np.interp(time, MIDDLES, effects[name]) for name, time in zip(ratios.treatment, ratios.time)])
    true_mean, others = means.treatment.map(areas), means.treatment != "Control"
    return {
        "hazard ratios": ((ratios.lower <= true_ratio) & (true_ratio <= ratios.upper)).mean(),
        "restricted means": true_mean.between(means.lower, means.upper).mean(),
        "their differences": (true_mean - areas["Control"])
        .between(means.difference_lower, means.difference_upper)[others]
        .mean(),
        "converged": float(fit.converged),
    }


def main(replicates=200, seed=1):
    rng = np.random.default_rng(seed)
    for name, truth in TRUTHS.items():
        for tau in 0, 0.15:
            found = pd.DataFrame([held(rng, truth, tau) for _ in range(replicates)])
            print(
                f"{name}, τ = {tau}:",
                ", ".join(f"{what} {share:.1%}" for what, share in found.mean().items()),
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
