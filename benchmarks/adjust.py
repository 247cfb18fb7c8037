"""The time that `adjust` takes on simulated patients, from two DataFrames to a finished result."""

import time

import numpy as np
from simulated_populations import COVARIATES, KINDS, tables

import everyarm as ea

BOOTSTRAP_TARGET = 0.3  # seconds, for 1,000 resamples of 1,000 patients
METHODS = {
    "MAIC": {},
    "MAIC, 1,000 resamples": {"interval": "bootstrap"},
    "STC": {"method": "stc"},
    "ML-NMR": {"method": "ml-nmr", "effects": "common", "classes": {"A": "drug", "B": "drug"}},
}


def seconds(patients, measure, options):
    """The median of several runs, if they are short."""
    given = tables(np.random.default_rng(patients), KINDS[measure], True, patients // 2, 0.5)
    taken = []
    while len(taken) < 7 and sum(taken) < 4:
        start = time.perf_counter()
        ea.adjust(*given, covariates=COVARIATES, measure=measure, **options)
        taken.append(time.perf_counter() - start)
    return float(np.median(taken))


if __name__ == "__main__":
    print("| Method | Measure | 1,000 patients, s | 100,000 patients, s | Ratio |\n|---|---|--:|--:|--:|")
    is_met = True
    for name, options in METHODS.items():
        for measure in ("OR", "MD") if name == "ML-NMR" else ("OR", "HR", "RMST"):
            few, many = (seconds(patients, measure, options) for patients in (1000, 100_000))
            print(f"| {name} | {measure} | {few:.3f} | {many:.2f} | {many / few:.0f} |", flush=True)
            is_met &= many < 100 * few and (few < BOOTSTRAP_TARGET or "interval" not in options)
    raise SystemExit(not is_met)
