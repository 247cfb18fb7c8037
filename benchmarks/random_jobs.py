"""Random data sets, from tame to barely usable, and the analyses that each one is given."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import reconstruction
import simulated_populations
from inputs import as_printed, network, rated, structured
from simulated_network import COVARIATES, World

ARM_KINDS = "binary", "count", "continuous", "estimate"
SHARES = {  # of the data sets, in hundredths
    **{"binary": 27, "count": 9, "continuous": 10, "estimate": 8, "contrast": 8, "ordered": 9, "times": 7},
    **{"curves": 7, "two studies": 11, "populations": 4},
}
STRUCTURES = (
    ("nma", {"components": "+", "inactive": "Control"}),
    ("nma", {"components": "+"}),
    ("bayes", {"components": "+", "inactive": "Control"}),
    ("bayes", {"classes": "agent"}),
    ("bayes", {"classes": "agent", "class_effects": "equal"}),
    *(("bayes", {"dose": shape}) for shape in ("linear", "emax", "emax-shared", "spline")),
)
MISSING = (
    {},
    {"missing": "non-events"},
    {"missing": "worst-case", "event_is": "bad"},
    {"missing": "informative", "missing_effect": 2, "missing_sd": 0.5},
)


class Job(NamedTuple):
    name: str
    verb: str
    tables: dict[str, pd.DataFrame]  # by the verb's own name for each
    options: dict
    asks: dict = {}  # noqa: RUF012 (it is a tuple's) further methods of the result, each with its options


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def one_of(rng, choices):
    return list(choices)[rng.integers(len(choices))]


def random_table(number, kind, rng):
    most_studies, largest = (12, 300) if kind == "times" else (150 if number % 20 == 0 else 30, 3000)
    treatments, smallest = int(log_uniform(rng, 2, 9)), int(log_uniform(rng, 4, largest))
    risk = log_uniform(rng, 0.003, 0.5)
    table = network(
        number,
        treatments - 2 + int(log_uniform(rng, 1, most_studies)),
        treatments,
        kind=kind,
        risk=1 - risk if kind in ("binary", "ordered") and rng.random() < 0.2 else risk,
        arms=int(rng.integers(3, 6)) if rng.random() < 0.1 else None,
        star=rng.random() < 0.2,
        single_arm=int(log_uniform(rng, 1, most_studies / 2)) if rng.random() < 0.4 else 0,
        size=(smallest, 4 * smallest),
        tau=rng.choice([0, 0.1, 0.3, 0.6, 1.5]),
    )
    if kind == "times":  # cut short, and perhaps seen only at visits
        end, visits = log_uniform(rng, 1, 60), one_of(rng, [0.001, 0.001, 0.1, 1])
        table["event"] *= table.time < end
        table["time"] = np.ceil(table.time.clip(upper=end) / visits) * visits
    if kind == "ordered" and rng.random() < 0.4:  # some studies leave a threshold out
        unreported = dict(zip(table.study, rng.choice(["ACR20", "ACR50", "ACR70", "", "", ""], len(table))))
        for name in "ACR20", "ACR50", "ACR70":
            table[name] = table[name].mask(table.study.map(unreported) == name)
    unit, origin = log_uniform(rng, 1e-3, 1e4), rng.choice([0, 100])
    for name in {"mean", "estimate", "sd", "se", "effect", "exposure", "time"} & set(table):
        table[name] = unit * (table[name] + origin * (name in ("mean", "estimate")))
    return table.reset_index(drop=True)


def of_times(table, rng):
    data, end = {"data": table}, float(table.time.max())
    times = {"times": [end / 4, end, 2 * end]}
    yield Job("nma, restricted means", "nma", data, {"measure": "RMST"})
    hazards = one_of(rng, ["proportional", "fractional", "cox"])
    yield Job(f"bayes, hazards {hazards}", "bayes", data, {"hazards": hazards})
    effect = one_of(rng, [{}, {"treatment_effect": "lasts"}, {"treatment_effect": "wanes", "waning": [end, 2 * end]}])
    some = table[table.study.isin(rng.permutation(table.study.unique())[:3])]
    yield Job("extrapolate", "extrapolate", {"data": some}, effect, {"survival": times, "hazard": times})


def of_a_network(number, kind, rng):
    table = random_table(number, kind, rng)
    data, options = {"data": table}, {"measure": "MD"} if kind == "contrast" else {}
    has_single_arms = "treatment" in table and (table.groupby("study").treatment.nunique() == 1).any()
    verbs = ["nma", "bayes", "borrow"] if has_single_arms else ["nma", "bayes"]
    for verb in verbs:
        yield Job(f"{verb}, {kind}" if kind in ("ordered", "times") else verb, verb, data, options)
    if kind == "times":
        yield from of_times(table, rng)
    if has_single_arms and kind in ARM_KINDS:
        sizes = rng.integers(5, 200, 2).tolist()
        difference = float(table.get("sd", table.get("se", pd.Series(0.1 / table.get("exposure", 1)))).median())
        design = {"design": {"n": sizes, "difference": difference}}
        yield Job("historical", "historical", data, {"arms": one_of(rng, ["single-arm", "all"])}, design)
    if kind != "contrast" and rng.random() < 0.3:
        verb, tied = one_of(rng, STRUCTURES)
        yield Job(f"{verb}, {next(iter(tied))}", verb, {"data": structured(table)}, tied)
    if rng.random() < 0.25:
        verb, is_ratio = one_of(rng, verbs), kind in ("binary", "count", "ordered", "times")
        asks = {"certainty": {"important": 1.25 if is_ratio else float(table.get("sd", table.get("se")).median())}}
        if verb != "borrow":
            asks["thresholds"] = {"better": "lower", "by": one_of(rng, ["comparison", "study"])}
        yield Job("certainty and thresholds", verb, {"data": rated(table)}, options, asks)
    if kind in ("binary", "continuous") and rng.random() < 0.3:
        assumed = one_of(rng, MISSING) if kind == "binary" else {"impute_sd": True}
        yield Job("conversions", one_of(rng, verbs), {"data": as_printed(table)}, assumed)


def of_curves(rng):
    shape, style = one_of(rng, reconstruction.SHAPES), one_of(rng, reconstruction.STYLES)
    trial = reconstruction.simulated_trial(shape, style, int(log_uniform(rng, 5, 5000)), rng)
    options = reconstruction.inputs(trial, one_of(rng, ["full", "full", "table", "events", "sizes"]))
    tables, unit = {"points": reconstruction.reading(trial, rng)}, one_of(rng, [1, 1 / 12, 30])
    if "at_risk" in options:
        tables["at_risk"] = options.pop("at_risk")
    tables = {name: table.assign(time=unit * table.time) for name, table in tables.items()}
    yield Job("reconstruct", "reconstruct", tables, options)


def of_two_studies(rng):
    measure = one_of(rng, simulated_populations.KINDS)
    own, theirs = (int(log_uniform(rng, 6, 1500)) for _ in range(2))
    made = simulated_populations.tables(
        rng, simulated_populations.KINDS[measure], rng.random() < 0.5, own, rng.uniform(-0.5, 1.2), theirs
    )
    tables = {name: table for name, table in zip(("patients", "arms", "times"), made) if table is not None}
    covariates = rng.permutation(simulated_populations.COVARIATES)[: rng.integers(1, 4)].tolist()
    options = {"measure": measure, "covariates": covariates}
    interval = one_of(rng, ["jackknife", "jackknife", "bootstrap", "stacked", "robust"])
    yield Job("adjust, MAIC", "adjust", tables, options | {"interval": interval})
    yield Job("adjust, STC", "adjust", tables, options | {"method": "stc"})


def of_populations(rng):
    drugs = list(World().effects)
    others = [tuple(rng.choice(["Placebo", *drugs], 2 + (rng.random() < 0.2), replace=False)) for _ in range(5)]
    designs = (*(("Placebo", drug) for drug in drugs), *others[: rng.integers(6)])
    world = World(
        is_binary=rng.random() < 0.6,
        designs=designs,
        with_patients=int(rng.integers(1, len(designs))),
        shift=rng.uniform(0, 1.2),
        tau=rng.choice([0, 0.1, 0.3, 0.6]),
        arm=int(log_uniform(rng, 15, 500)),
        baseline=rng.uniform(-2.5, 1),
    )
    options = {
        "method": "ml-nmr",
        "covariates": COVARIATES,
        "classes": dict.fromkeys(drugs, "drug"),
        "target": f"Trial {1 + rng.integers(len(designs))}",
        "effects": one_of(rng, ["random", "common"]),
    }
    yield Job("adjust, ML-NMR", "adjust", dict(zip(("patients", "arms"), world.tables(world.trials(rng)[0]))), options)


def jobs_of(number):
    rng = np.random.default_rng(number)
    kind = str(rng.choice(list(SHARES), p=np.array(list(SHARES.values())) / 100))
    others = {"curves": of_curves, "two studies": of_two_studies, "populations": of_populations}
    return list(others[kind](rng) if kind in others else of_a_network(number, kind, rng))
