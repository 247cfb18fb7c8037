"""How often the intervals of MAIC and STC cover the true marginal effect.

    python adjust_coverage.py [REPLICATES] [MEASURE]... [--all]

With --all, MAIC's other intervals are measured too. Replicates whose effective sample size is under 30 are left out,
since they are warned of, and counted.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import logit
from simulated_populations import COVARIATES, KINDS, MODIFIERS, arm, tables

import everyarm as ea
from everyarm.analyses.adjust.pair.fitting import method_for
from everyarm.analyses.adjust.pair.results import Indirect
from everyarm.analyses.adjust.spec import AdjustSpec
from everyarm.data.patients import Patients
from everyarm.engines.adjusting.weights import effective_size
from everyarm.families.survival.cox import fit_cox
from everyarm.families.survival.kaplan_meier import KaplanMeier
from everyarm.readers.populations.reading import read_studies

HORIZON, TARGET = 20, 0.92
OPTIONS = {
    "stc": {"method": "stc"},
    "bootstrap": {"interval": "bootstrap", "resamples": 200},
    "stacked": {"interval": "stacked"},
    "robust": {"interval": "robust"},
}
SETTINGS = {  # the patients in each arm and the gap in SDs, if anchored and if not
    "poor overlap": {True: (150, 1.35), False: (250, 1.05)},
    "few patients": {True: (25, 0.35), False: (55, 0.35)},
    "good overlap": {True: (150, 0.25), False: (200, 0.25)},
}


def truth(measure, is_anchored, shift):
    rng = np.random.default_rng(1)
    arms = {name: arm(rng, 400_000, shift, name, KINDS[measure]) for name in "ABC"}
    if KINDS[measure] == "time":
        times = {name: Patients.of(rows.time, rows.event) for name, rows in arms.items()}
        if measure == "RMST":
            return np.subtract(*(KaplanMeier.of(times[name]).restricted_mean(HORIZON)[0] for name in "AB"))
        against = [fit_cox([times["C" if is_anchored else "B"], times[name]]).log_hazard[1] for name in "AB"]
        return against[0] - against[1]
    level = {
        "OR": lambda rows: logit(rows.response.mean()),
        "RR": lambda rows: np.log(rows.response.mean()),
        "RD": lambda rows: rows.response.mean(),
        "MD": lambda rows: rows.y.mean(),
        "IRR": lambda rows: np.log(rows["count"].sum() / rows.exposure.sum()),
    }[measure]
    return level(arms["A"]) - level(arms["B"])


def measured(setting, is_anchored, measure, replicates, methods):
    size, shift = SETTINGS[setting][is_anchored]
    rng, true, rows = (
        np.random.default_rng([2027, size, list(KINDS).index(measure)]),
        truth(measure, is_anchored, shift),
        [],
    )
    spec = AdjustSpec(
        covariates=COVARIATES, modifiers=MODIFIERS, measure=measure, horizon=HORIZON if measure == "RMST" else None
    )
    tried = 0
    while len(rows) < replicates:
        tried += 1
        given = tables(rng, KINDS[measure], is_anchored, size, shift, published_size=500)
        try:
            studies = read_studies(*given, spec)
            maic = method_for(studies, spec)
            if (effective := effective_size(maic.matching.weights)) < 30:
                continue
            fits = {"jackknife": maic} | {name: method_for(studies, replace(spec, **OPTIONS[name])) for name in methods}
            effects = {name: Indirect(fit).effect for name, fit in fits.items()}
        except ea.InputError:
            continue
        rows.append({"ESS": effective} | {name: one.lower < true < one.upper for name, one in effects.items()})
    labels = {"setting": setting, "anchored": is_anchored, "measure": measure, "left out": 1 - replicates / tried}
    return labels | pd.DataFrame(rows).mean().to_dict()


def change_without_imbalance(measure, is_anchored, replicates=200):
    """The mean of STC's estimate less the unadjusted one, and its Monte Carlo error, in unadjusted SEs."""
    rng, changes = np.random.default_rng(2027), []
    for _ in range(replicates):
        given = tables(rng, KINDS[measure], is_anchored, 200, 0)
        [row] = ea.adjust(*given, method="stc", modifiers=MODIFIERS, measure=measure).table("effects").rows()
        changes.append((row["estimate"] - row["unadjusted"]) / row["unadjusted_se"])
    return np.mean(changes), np.std(changes) / replicates**0.5


if __name__ == "__main__":
    replicates = next((int(word) for word in sys.argv[1:] if word.isdigit()), 1000)
    methods = list(OPTIONS) if "--all" in sys.argv else ["stc"]
    measures = [word for word in sys.argv if word in KINDS] or KINDS
    cases = [(*case, replicates, methods) for case in product(SETTINGS, (True, False), measures)]
    rows = []
    for row in ProcessPoolExecutor().map(measured, *zip(*cases)):
        print({name: round(one, 3) if isinstance(one, float) else one for name, one in row.items()}, flush=True)
        rows.append(row)
    found = pd.DataFrame(rows)
    print(found.groupby("setting")[["ESS", "jackknife", *methods]].agg(["min", "mean", "max"]).round(3).T.to_string())
    for case in product(measures, (True, False)):
        print("STC with no imbalance:", *case, "{:.3f} ± {:.3f} SEs".format(*change_without_imbalance(*case)))
    sys.exit(int(found[["jackknife", "stc"]].min().min() < TARGET))
