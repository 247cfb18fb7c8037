"""Fit random data sets with the defaults, and list what goes wrong: python benchmarks/robustness.py [COUNT [FIRST]]

A result must be finite or marked not estimable. Every fourth data set is also fitted under another seed and another
order of rows, and results that both claim to have converged must agree.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import io
import sys
import time
import traceback
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr

import numpy as np
from inputs import network

import everyarm as ea

KINDS = "binary", "binary", "binary", "count", "continuous", "estimate", "contrast"


def random_table(number):
    rng = np.random.default_rng(number)

    def log_uniform(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    kind, treatments, smallest = str(rng.choice(KINDS)), int(log_uniform(2, 9)), int(log_uniform(4, 3000))
    risk = log_uniform(0.003, 0.5)
    table = network(
        number,
        treatments - 2 + int(log_uniform(1, 150 if number % 20 == 0 else 30)),
        treatments,
        kind=kind,
        risk=1 - risk if kind == "binary" and rng.random() < 0.2 else risk,
        arms=int(rng.integers(3, 6)) if rng.random() < 0.1 else None,
        star=rng.random() < 0.2,
        single_arm=int(log_uniform(1, 15)) * (rng.random() < 0.4),
        size=(smallest, 4 * smallest),
        tau=rng.choice([0, 0.1, 0.3, 0.6, 1.5]),
    )
    unit, origin = log_uniform(1e-3, 1e4), rng.choice([0, 100])
    for name in {"mean", "estimate", "sd", "se", "effect", "exposure"} & set(table):
        table[name] = unit * (table[name] + origin * (name in ("mean", "estimate")))
    return table, {"measure": "MD"} if kind == "contrast" else {}


def disagreement(fit, other):
    """The largest gap between two fits' estimates or limits, in quarters of the interval's length."""
    ours, theirs = (
        np.array(
            [[row[part] for part in ("estimate", "lower", "upper")] for row in one.to_dict()["effects"]], dtype=float
        )
        for one in (fit, other)
    )
    return np.nanmax(np.abs(ours - theirs) / (ours[:, 2:] - ours[:, 1:2]) * 4, initial=0)


def verdict(name, table, options, twice):
    analysis = getattr(ea, name)
    try:
        fit = analysis(ea.read(table), **options)
    except ea.InputError:
        return "refused"
    if not fit.converged:
        return "not converged"
    out = fit.to_dict()
    repr(fit)
    if any(
        row[part] is None and not row.get("not_estimable")
        for row in out["effects"] + out["risks"]
        for part in ("estimate", "lower", "upper")
    ):
        return "NaN"
    if twice:
        other = analysis(ea.read(table[::-1]), **options, **({} if name == "nma" else {"seed": 1}))
        if other.converged and disagreement(fit, other) > (1e-3 if name == "nma" else 0.5):
            return "disagrees with itself"
    return "ok"


def examine(number):
    warnings.simplefilter("error", RuntimeWarning)
    table, options = random_table(number)
    found = []
    for name in ["nma", "bayes", *["borrow"] * ("treatment" in table and not table.study.duplicated(keep=False).all())]:
        start = time.perf_counter()
        try:
            with redirect_stderr(io.StringIO()):
                result = verdict(name, table, options, number % 4 == 0)
        except Exception:  # noqa: BLE001 (a crash is what is being looked for)
            result = "crashed: " + " ".join(traceback.format_exc(limit=-1).split())[-260:]
        found.append((number, name, result, time.perf_counter() - start))
    return found


if __name__ == "__main__":
    count, first = (int(value) for value in [*sys.argv[1:], *["2000", "0"][len(sys.argv) - 1 :]])
    results = []
    with ProcessPoolExecutor() as pool:
        for found in pool.map(examine, range(first, first + count), chunksize=5):
            results += found
            for number, name, result, seconds in found:
                if result not in ("ok", "refused") or seconds > 10:
                    print(f"{number} {name}: {result} ({seconds:.1f} s)", flush=True)
    print(
        *(
            f"{name} {result}: {times}"
            for (name, result), times in sorted(Counter((name, result[:21]) for _, name, result, _ in results).items())
        ),
        sep="\n",
    )
    print(f"slowest: {max(seconds for *_, seconds in results):.1f} s")
