"""Simulated times to an event, whose true hazards are known. Run it to write the bundled example again."""

from pathlib import Path

import numpy as np
import pandas as pd

GRID = np.linspace(0, 120, 2401)  # months
MIDDLES = (GRID[1:] + GRID[:-1]) / 2


def weibull_hazard(median, shape):
    return np.log(2) * shape / median * (MIDDLES / median) ** (shape - 1)


def cumulative(hazard):
    return np.r_[0, np.cumsum(hazard * np.diff(GRID))]


def arm(rng, hazard, patients, follow_up):
    """Patients enter over the first third of the follow-up, and a few are lost."""
    time = np.interp(rng.exponential(size=patients), cumulative(hazard), GRID)
    seen = np.minimum(rng.uniform(2 * follow_up / 3, follow_up, patients), rng.exponential(200, patients))
    return pd.DataFrame({"time": np.minimum(time, seen), "event": (time < seen).astype(int)})


def study(rng, name, baseline, log_hazard_ratios, patients, follow_up):
    arms = {
        treatment: arm(rng, baseline * np.exp(log), patients, follow_up) for treatment, log in log_hazard_ratios.items()
    }
    table = pd.concat(arms, names=["treatment", None]).reset_index("treatment")
    return table.assign(study=name)[["study", "treatment", "time", "event"]]


def example():
    """Drug A's hazard ratio is 0.75 throughout. Drug B does nothing for four months, and then has one of 0.45."""
    rng = np.random.default_rng(2027)
    effects = {"Control": 0, "Drug A": np.log(0.75), "Drug B": np.log(0.45) * (MIDDLES > 4)}
    designs = {
        "Simulated 1": (("Control", "Drug A"), 11, 1.1, 150, 48),
        "Simulated 2": (("Control", "Drug A"), 14, 0.9, 110, 36),
        "Simulated 3": (("Control", "Drug B"), 10, 1.0, 170, 30),
        "Simulated 4": (("Drug A", "Drug B"), 12, 1.2, 130, 27),
        "Simulated 5": (("Drug B",), 13, 1.0, 80, 40),
    }
    table = pd.concat(
        study(rng, name, weibull_hazard(median, shape), {one: effects[one] for one in arms}, patients, follow_up)
        for name, (arms, median, shape, patients, follow_up) in designs.items()
    )
    return table.assign(time=table.time.round(2).clip(lower=0.01)).sort_values(["study", "treatment", "time"])


if __name__ == "__main__":
    example().to_csv(Path(__file__).parents[1] / "src/everyarm/readers/examples/simulated-survival.csv", index=False)
