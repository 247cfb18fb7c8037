"""Time every feature on simulated data: python benchmarks/speed.py [--seed N] [WORD...]

Each case runs in a process of its own, through Python and, where it has one, through the command. Growth is the
Python time with ten times the studies, over the time shown. Words choose the cases whose names contain them.
"""

import argparse
import multiprocessing
import resource
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from inputs import network, structured

import everyarm as ea
from everyarm.checks.catalogue import applicable


class Case(NamedTuple):
    shape: dict
    work: Callable
    command: str | None = None
    grows: bool = False


def nma(**options):
    return lambda path: ea.nma(ea.read(path), **options).to_dict()


def all_checks(path):
    fit = ea.nma(ea.read(path))
    return [
        fit.ranks("lower"),
        *(fit.table(name) for name in ("league", "risks", *(check.name for check in applicable(fit)))),
    ]


def rated(verb):
    """With invented ratings."""

    def work(path):
        arms = pd.read_csv(path)
        level = 1 + arms.study.str[1:].astype(int) % 3
        fit = verb(arms.assign(rob=level, indirectness=4 - level))
        return fit.certainty(1.2), fit.thresholds("lower"), fit.thresholds("lower", by="study")

    return work


def tied(verb, **options):
    def work(path):
        fit = verb(structured(pd.read_csv(path)), **options)
        return fit.to_dict(), [fit.table(name) for name in fit.structure_tables]

    return work


def borrow(**options):
    return lambda path: ea.borrow(ea.read(path), **options).rct_only().to_dict()


def bayes(**options):
    return lambda path: ea.bayes(ea.read(path), **options).to_dict()


def fresh(path):
    return Path(tempfile.mkdtemp(dir=path.parent))


def analyze(path):
    return ea.analyze(path, better="lower", out=fresh(path))


def shape(studies, treatments, **rest):
    return {"studies": studies, "treatments": treatments, **rest}


SMALL, MEDIUM, PAIRWISE = shape(25, 4), shape(200, 30), shape(15, 2, single_arm=15)
ORDERED, TIMES = {"kind": "ordered"}, {"kind": "times"}
CASES = {
    "read, 10,000 rows": Case(shape(4546, 100, kind="continuous"), ea.read, "check", grows=True),
    "read, 100,000 rows": Case(shape(45_455, 100, kind="continuous"), ea.read, "check"),
    "read, 100,000 contrasts": Case(shape(71_430, 100, kind="contrast"), ea.read, "check"),
    "nma, 25 studies of 4": Case(SMALL, nma(), "nma", grows=True),
    "nma, 1,000 of 300": Case(shape(1000, 300), nma(), "nma", grows=True),
    "nma, 10,000 of 300": Case(shape(10_000, 300), nma(), "nma"),
    "nma, one trial": Case(shape(1, 2), nma(), "nma"),
    "nma, star of 40": Case(shape(80, 40, star=True), nma(), "nma", grows=True),
    "nma, 12-arm trials": Case(shape(20, 14, arms=12), nma(), "nma", grows=True),
    "nma, rare events, 100 of 8": Case(shape(100, 8, risk=0.01), nma(), "nma", grows=True),
    "nma, rare events, five 50-arm trials": Case(shape(5, 50, arms=50, risk=0.01), nma(), "nma"),
    "nma, rare events, 6-arm trials": Case(shape(10, 7, arms=6, risk=0.02), nma(), "nma"),
    "nma, conditional": Case(shape(31, 3), nma(likelihood="conditional"), "nma --likelihood conditional"),
    "nma, unconditional": Case(shape(31, 3), nma(likelihood="unconditional"), "nma --likelihood unconditional"),
    "nma, Mantel-Haenszel, 200 of 30": Case(MEDIUM, nma(effects="common", likelihood="mantel-haenszel"), grows=True),
    "nma, Model 2": Case(SMALL, nma(heterogeneity="unstructured"), "nma --heterogeneity unstructured", grows=True),
    "nma, Model 3": Case(SMALL, nma(heterogeneity="per-comparison"), grows=True),
    "nma, random baseline": Case(SMALL, nma(baseline="random"), grows=True),
    "nma, meta-regression, 200 of 30": Case(MEDIUM, nma(covariates="age"), "nma --covariate age", grows=True),
    "nma, all checks, 200 of 30": Case(MEDIUM, all_checks, "nma --show all --better lower", grows=True),
    "nma, certainty and thresholds, 200 of 30": Case(
        MEDIUM, rated(ea.nma), "nma --important 1.2 --better lower --by study", grows=True
    ),
    "bayes, certainty and thresholds, 200 of 30": Case(MEDIUM, rated(ea.bayes), grows=True),
    "bayes, 25 studies of 4": Case(SMALL, bayes(), "bayes", grows=True),
    "bayes, 1,000 of 100": Case(shape(1000, 100), bayes(), "bayes"),
    "bayes, one trial": Case(shape(1, 2), bayes(), "bayes"),
    "bayes, star of 40": Case(shape(80, 40, star=True), bayes(), grows=True),
    "bayes, 12-arm trials": Case(shape(20, 14, arms=12), bayes(), grows=True),
    "bayes, rare events, 100 of 8": Case(shape(100, 8, risk=0.01), bayes(), grows=True),
    "bayes, means, 200 of 30": Case(MEDIUM | {"kind": "continuous"}, bayes(), grows=True),
    "nma, ordered, 25 of 4": Case(SMALL | ORDERED, nma(), "nma", grows=True),
    "nma, ordered, 200 of 30": Case(MEDIUM | ORDERED, nma(), "nma"),
    "bayes, ordered, 25 of 4": Case(SMALL | ORDERED, bayes(), "bayes", grows=True),
    "bayes, ordered, 200 of 30": Case(MEDIUM | ORDERED, bayes(), "bayes"),
    "borrow, ordered, 30 studies": Case(PAIRWISE | ORDERED, borrow(), "borrow", grows=True),
    "read, times, 200 of 30": Case(MEDIUM | TIMES, ea.read, "check"),
    "nma, times, 25 of 4": Case(SMALL | TIMES, nma(), "nma", grows=True),
    "bayes, times, 25 of 4": Case(SMALL | TIMES, bayes(), "bayes", grows=True),
    "bayes, times, 200 of 30": Case(MEDIUM | TIMES, bayes(), "bayes"),
    "bayes, times, all powers, 25 of 4": Case(SMALL | TIMES, bayes(hazards="fractional"), grows=True),
    "borrow, times, 30 studies": Case(PAIRWISE | TIMES, borrow(), "borrow", grows=True),
    "extrapolate, times, 25 of 4": Case(
        SMALL | TIMES, lambda path: ea.extrapolate(path).to_dict(), "extrapolate", grows=True
    ),
    "nma, components, 200 of 30": Case(MEDIUM, tied(ea.nma, components="+", inactive="Control"), grows=True),
    "bayes, classes, 200 of 30": Case(MEDIUM, tied(ea.bayes, classes="agent"), grows=True),
    "bayes, Emax, 200 of 30": Case(MEDIUM, tied(ea.bayes, dose="emax"), grows=True),
    "bayes, baseline risk": Case(SMALL, bayes(covariates="baseline_risk"), grows=True),
    "bayes, node-splitting, 25 of 4": Case(SMALL, lambda path: ea.bayes(ea.read(path)).node_split(), grows=True),
    "bayes, draws to xlsx": Case(SMALL, lambda path: ea.bayes(ea.read(path)).save_draws(fresh(path) / "a.xlsx")),
    "borrow, 30 studies": Case(PAIRWISE, borrow(), "borrow", grows=True),
    "borrow, 100 of 10": Case(shape(70, 10, single_arm=30), borrow(), "borrow"),
    "borrow, rare events": Case(PAIRWISE | {"risk": 0.01}, borrow(), grows=True),
    "borrow, hcp": Case(PAIRWISE, borrow(method="hcp"), grows=True),
    "borrow, all methods, 30 studies": Case(
        PAIRWISE, lambda path: ea.borrow(ea.read(path), method="all").to_dict(), "borrow --method all", grows=True
    ),
    "historical, 15 studies": Case(
        PAIRWISE, lambda path: ea.historical(path, treatment="Control").to_dict(), grows=True
    ),
    "tipping, 30 studies": Case(PAIRWISE, lambda path: ea.tipping(ea.read(path)), "tipping"),
    "simulate, like 30 studies": Case(PAIRWISE, lambda path: ea.simulate(like=ea.read(path))),
    "analyze, 31 studies of 3": Case(shape(31, 3), analyze, "analyze --better lower --out report"),
    "analyze, 30 with single-arm": Case(PAIRWISE, analyze, "analyze --better lower --out report"),
    "analyze, times, 25 of 4": Case(SMALL | TIMES, analyze),
    "analyze, 200 of 30": Case(MEDIUM, analyze),
}


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_time(work):
    """Short work is repeated, since the machine is noisy and the first run pays for imports."""
    first = timed(work)
    return first if first > 3 else min(first, *(timed(work) for _ in range(3 if first < 0.5 else 1)))


def measure(name, seed):
    case = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "simulated.csv")
        network(seed, **case.shape).to_csv(path, index=False)
        python = best_time(lambda: case.work(path))
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        command = growth = ""
        if case.command:
            line = [sys.executable, "-m", "everyarm", *case.command.split(), path]
            command = f"{best_time(lambda: subprocess.run(line, cwd=folder, check=True, capture_output=True)):.2f}"
        if case.grows:
            larger = {key: 10 * case.shape.get(key, 0) for key in ("studies", "single_arm")}
            network(seed, **case.shape | larger).to_csv(path, index=False)
            growth = f"{best_time(lambda: case.work(path)) / python:.1f}x"
    return f"| {name} | {python:.3f} | {command} | {megabytes:.0f} | {growth} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}\n\n| Case | Python, s | Command, s | Peak MB | Growth |\n|---|--:|--:|--:|--:|")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in (name for name in CASES if any(word in name for word in arguments.words)):
            print(pool.submit(measure, name, arguments.seed).result(), flush=True)
