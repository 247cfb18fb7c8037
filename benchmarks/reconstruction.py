"""Errors of `reconstruct`, over simulated readings of Kaplan-Meier plots whose patients are known.

    python benchmarks/reconstruction.py [FOLDER] [--readings 200] [--given full]

FOLDER has NAME_patients.csv, NAME_at_risk.csv and NAME.json for each real trial, and IPDfromKM's errors in
ipdfromkm.json. Simulated trials of other shapes follow, and then the time taken as an arm grows.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import everyarm as ea
from everyarm.data.patients import Patients
from everyarm.families.survival.cox import fit_cox
from everyarm.families.survival.kaplan_meier import KaplanMeier

WIDTH, HEIGHT, NOISE = 900, 600, 0.8  # pixels
STRETCH, SHIFT = 0.001, 0.0007  # SDs of the errors in each axis's scale, and in the height of survival's
SMALLEST_FALL = {"corners": 3 / HEIGHT, "sparse": 0.03}
STYLES = "trace", "corners", "sparse"
MEASURES = "log_hr", "events", "median", "rmst", "curve"
SHAPES: dict[str, Callable[[np.random.Generator, int, float], np.ndarray]] = {  # of a size and a factor on time
    "exponential": lambda rng, n, factor: rng.exponential(14 * factor, n),
    "rising hazard": lambda rng, n, factor: 20 * factor * rng.weibull(2.5, n),
    "log-normal": lambda rng, n, factor: factor * rng.lognormal(2, 1.3, n),
    "cured": lambda rng, n, factor: np.where(rng.random(n) < 0.3 * factor, np.inf, rng.exponential(5, n)),
    "at visits": lambda rng, n, factor: 2 * np.ceil(rng.exponential(5 * factor, n)) + rng.normal(0, 0.1, n),
    "rare": lambda rng, n, factor: rng.exponential(150 * factor, n),
}


class Trial(NamedTuple):
    arms: dict[str, Patients]
    table_times: np.ndarray
    axis_end: float
    horizon: float
    style: str


def points_on(arm: Patients, style: str, axis_end: float) -> tuple[np.ndarray, np.ndarray]:
    curve = KaplanMeier.of(arm)
    if style == "trace":
        gap = 2 * axis_end / WIDTH
        times = np.arange(0, arm.end + gap * (arm.end in curve.time), gap)
        return times, curve.at(times)
    points = [(0.0, 1.0)]
    for when, above, below in zip(curve.time, curve.before(curve.time), curve.survival):
        if points[-1][1] - below >= SMALLEST_FALL[style]:
            points += [(when, above), (when, below)] if style == "corners" else [(when, below)]
    times, levels = np.transpose([*points, (arm.end, curve.at(np.array([arm.end]))[0])])
    return times, levels


def as_read(shares: np.ndarray, pixels: int, noise: float, rng: np.random.Generator) -> np.ndarray:
    return np.round(shares * pixels + rng.normal(0, noise, len(shares))) / pixels * rng.normal(1, STRETCH)


def reading(trial: Trial, rng: np.random.Generator) -> pd.DataFrame:
    parts = []
    for name, arm in trial.arms.items():
        times, levels = points_on(arm, trial.style, trial.axis_end)
        times = trial.axis_end * as_read(times / trial.axis_end, WIDTH, 0 if trial.style == "trace" else NOISE, rng)
        levels = 1 - as_read(1 - levels, HEIGHT, NOISE, rng) + rng.normal(0, SHIFT)
        parts.append(pd.DataFrame({"treatment": name, "time": times, "survival": levels}))
    return pd.concat(parts)


def inputs(trial: Trial, given: str) -> dict:
    table = pd.concat(
        pd.DataFrame({"treatment": name, "time": trial.table_times, "at_risk": arm.at_risk(trial.table_times)})
        for name, arm in trial.arms.items()
    )
    sizes = {name: len(arm) for name, arm in trial.arms.items()}
    events = {name: int(arm.event.sum()) for name, arm in trial.arms.items()}
    return {
        "full": {"at_risk": table, "events": events},
        "table": {"at_risk": table},
        "events": {"n": sizes, "events": events},
        "sizes": {"n": sizes},
    }[given]


def errors_of(trial: Trial, given: str, rng: np.random.Generator) -> dict[str, float]:
    points, options = reading(trial, rng), inputs(trial, given)
    started = time.process_time()
    try:
        made = [arm.patients for arm in ea.reconstruct(points, **options).arms]
    except ea.InputError:
        return {"failures": 1}
    seconds = time.process_time() - started
    true, grid = list(trial.arms.values()), np.linspace(0, trial.horizon, 1001)
    by_arm = []
    for ours, real in zip(made, true):
        curve, real_curve = KaplanMeier.of(ours), KaplanMeier.of(real)
        by_arm.append(
            {
                "events": ours.event.sum() - real.event.sum(),
                "median": curve.median - real_curve.median,
                "rmst": curve.restricted_mean(trial.horizon)[0] - real_curve.restricted_mean(trial.horizon)[0],
                "curve": np.abs(curve.at(grid) - real_curve.at(grid)).mean(),
                "at_risk": np.abs(ours.at_risk(trial.table_times) - real.at_risk(trial.table_times)).max(),
            }
        )
    cox, real_cox = fit_cox(made), fit_cox(true)
    return {
        "failures": 0,
        "log_hr": abs(cox.log_hazard[1] - real_cox.log_hazard[1]),
        **pd.DataFrame(by_arm).abs().mean(),
        "se": abs(np.sqrt(cox.covariance[1, 1] / real_cox.covariance[1, 1]) - 1),
        "ms": 1000 * seconds,
    }


def mean_errors(trials: list[Trial], given: str, rng: np.random.Generator) -> pd.Series:
    errors = pd.DataFrame([errors_of(trial, given, rng) for trial in trials])
    means = errors.mean()
    means["failures"] = errors["failures"].sum()
    return means


def real_trials(folder: Path) -> Iterator[tuple[str, Trial]]:
    for file in sorted(folder.glob("*_patients.csv")):
        name = file.name.removesuffix("_patients.csv")
        about = json.loads((folder / f"{name}.json").read_text())
        arms = {arm: Patients.of(rows.time, rows.event) for arm, rows in pd.read_csv(file).groupby("treatment")}
        times = np.unique(pd.read_csv(folder / f"{name}_at_risk.csv").time)
        yield name, Trial(arms, times, about["axis_end"], about["tau"], about["style"])


def simulated_trial(shape: str, style: str, size: int, rng: np.random.Generator) -> Trial:
    """Recruited over 24 months and followed for 12 more, with some dropping out."""
    arms = {}
    for name, factor in {"Control": 1.0, "New": 1.4}.items():
        event, censoring = (
            SHAPES[shape](rng, size, factor),
            np.minimum(rng.uniform(12, 36, size), rng.exponential(120, size)),
        )
        arms[name] = Patients.of(np.minimum(event, censoring), event <= censoring)
    return Trial(arms, np.arange(0, 37, 6), 36, min(24, *(arm.end for arm in arms.values())), style)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--readings", type=int, default=200, help="of each real trial; a quarter as many of the others")
    parser.add_argument("--given", choices=["full", "table", "events", "sizes"], default="full")
    asked, rng = parser.parse_args(), np.random.default_rng(2012)

    def show(title: str, rows: dict) -> None:
        print(f"\n{title}\n{pd.DataFrame(rows).T.to_string(float_format='{:.4f}'.format, na_rep='')}")

    if asked.folder:
        peer, rows = json.loads((asked.folder / "ipdfromkm.json").read_text()), {}
        for name, trial in real_trials(asked.folder):
            rows[name, "everyarm"] = mean_errors([trial] * asked.readings, asked.given, rng)
            if asked.given == "full":
                rows[name, "IPDfromKM"] = pd.Series(peer[name]["full_ten_readings"])[list(MEASURES)]
                rows[name, "ratio"] = (rows[name, "everyarm"] / rows[name, "IPDfromKM"])[list(MEASURES)]
        show("Mean absolute errors: real patients, simulated readings", rows)

    rows = {}
    for shape in SHAPES:
        for style in STYLES:
            sizes = rng.integers(50, 500, max(asked.readings // 4, 1))
            rows[shape, style] = mean_errors([simulated_trial(shape, style, n, rng) for n in sizes], asked.given, rng)
    show("Mean absolute errors: simulated trials, of 50 to 500 an arm", rows)
    sizes = 100, 1_000, 10_000, 100_000
    rows = {n: mean_errors([simulated_trial("exponential", "trace", n, rng)] * 3, asked.given, rng) for n in sizes}
    show("By the size of an arm", rows)


if __name__ == "__main__":
    main()
