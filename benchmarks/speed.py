"""Time every feature on simulated data: python benchmarks/speed.py [--seed N] [WORD...]

Each case runs in a process of its own, through Python and, where it has one, through the command. Growth is the
Python time with ten times the studies or patients, over the time shown. The peak is that of the Python run, with
any processes that it starts. Words choose the cases whose names contain them.
"""

import argparse
import multiprocessing
import resource
import secrets
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from inputs import as_printed, network, rated, structured
from simulated_inputs import curves, populations, two_studies

import everyarm as ea
from everyarm.checks.catalogue import applicable


class Case(NamedTuple):
    shape: dict
    work: Callable  # of the files' paths
    command: str | None = None
    grows: bool = False
    inputs: Callable = network  # from a seed and the shape, to a table or a fit, or a tuple of tables


def changed(change):
    return lambda seed, **shape: change(network(seed, **shape))


RATED, STRUCTURED, PRINTED = changed(rated), changed(structured), changed(as_printed)


def fitted(seed, **shape):
    return ea.bayes(network(seed, **shape))


def nma(**options):
    return lambda path: ea.nma(ea.read(path), **options).to_dict()


def all_checks(path):
    fit = ea.nma(ea.read(path))
    return [
        fit.ranks("lower"),
        *(fit.table(name) for name in ("league", "risks", *(check.name for check in applicable(fit)))),
    ]


def judged(verb):
    def work(path):
        fit = getattr(ea, verb)(path)
        return fit.certainty(1.2), fit.thresholds("lower"), fit.thresholds("lower", by="study")

    return work


def tied(verb, **options):
    def work(path):
        fit = getattr(ea, verb)(path, **options)
        return fit.to_dict(), [fit.table(name) for name in fit.structure_tables]

    return work


def borrow(**options):
    return lambda path: ea.borrow(ea.read(path), **options).rct_only().to_dict()


def bayes(**options):
    return lambda path: ea.bayes(ea.read(path), **options).to_dict()


def adjust(**options):
    return lambda *paths: ea.adjust(*paths, **options).to_dict()


def historical(path):
    return ea.historical(path, treatment="Control").design(n=(50, 100), difference=0.2)


def fresh(path):
    return Path(tempfile.mkdtemp(dir=path.parent))


def analyze(path):
    return ea.analyze(path, better="lower", out=fresh(path))


def shape(studies, treatments, **rest):
    return {"studies": studies, "treatments": treatments, **rest}


SMALL, MEDIUM, PAIRWISE = shape(25, 4), shape(200, 30), shape(15, 2, single_arm=15)
ORDERED, TIMES = {"kind": "ordered"}, {"kind": "times"}
RESPONSES, SURVIVAL = {"patients": 1000, "kind": "binary"}, {"patients": 1000, "kind": "time"}
JUDGED, REPORTED = "--important 1.2 --better lower --by study", "--better lower --out report"
CASES = {
    "read, 10,000 rows": Case(shape(4546, 100, kind="continuous"), ea.read, "check", grows=True),
    "read, 100,000 rows": Case(shape(45_455, 100, kind="continuous"), ea.read, "check"),
    "read, 100,000 contrasts": Case(shape(71_430, 100, kind="contrast"), ea.read, "check"),
    "read, conversions of means, 10,000 rows": Case(
        shape(4546, 100, kind="continuous"),
        lambda path: ea.read(path, impute_sd=True),
        "check --impute-sd",
        inputs=PRINTED,
    ),
    "read, conversions of events, 10,000 rows": Case(
        shape(4546, 100), lambda path: ea.read(path, missing="non-events"), "check --missing non-events", inputs=PRINTED
    ),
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
    "nma, certainty and thresholds, 200 of 30": Case(MEDIUM, judged("nma"), f"nma {JUDGED}", grows=True, inputs=RATED),
    "bayes, certainty and thresholds, 200 of 30": Case(MEDIUM, judged("bayes"), f"bayes {JUDGED}", inputs=RATED),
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
    "bayes, times, 200 of 30": Case(MEDIUM | TIMES, bayes()),
    "bayes, times, all powers, 25 of 4": Case(SMALL | TIMES, bayes(hazards="fractional"), "bayes --hazards fractional"),
    "borrow, times, 30 studies": Case(PAIRWISE | TIMES, borrow(), "borrow", grows=True),
    "reconstruct, 4 studies of 3": Case(
        shape(4, 3), lambda path: ea.reconstruct(path).to_dict(), "reconstruct", grows=True, inputs=curves
    ),
    "extrapolate, 4 studies of 3": Case(
        shape(4, 3) | TIMES, lambda path: ea.extrapolate(path).to_dict(), "extrapolate", grows=True
    ),
    "nma, components, 200 of 30": Case(
        MEDIUM,
        tied("nma", components="+", inactive="Control"),
        "nma --components + --inactive Control",
        grows=True,
        inputs=STRUCTURED,
    ),
    "bayes, classes, 200 of 30": Case(
        MEDIUM, tied("bayes", classes="agent"), "bayes --classes agent", inputs=STRUCTURED
    ),
    "bayes, Emax, 200 of 30": Case(MEDIUM, tied("bayes", dose="emax"), "bayes --dose emax", inputs=STRUCTURED),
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
    "historical, with a design, 15 studies": Case(
        PAIRWISE, historical, "historical --treatment Control --n 50,100 --difference 0.2", grows=True
    ),
    "adjust, MAIC, 1,000 patients": Case(RESPONSES, adjust(), "adjust", grows=True, inputs=two_studies),
    "adjust, MAIC, times, bootstrap": Case(
        SURVIVAL, adjust(interval="bootstrap"), "adjust --interval bootstrap", inputs=two_studies
    ),
    "adjust, STC, times": Case(SURVIVAL, adjust(method="stc"), "adjust --method stc", grows=True, inputs=two_studies),
    "adjust, ML-NMR, 4 studies": Case(
        {"patients": 500},
        adjust(method="ml-nmr", target="Trial 3"),
        "adjust --method ml-nmr --target 'Trial 3'",
        inputs=populations,
    ),
    "bayes and save, 200 of 30": Case(
        MEDIUM, lambda path: ea.bayes(path).save(fresh(path) / "fit.everyarm"), "bayes --save fit.everyarm"
    ),
    "load, 200 of 30": Case(MEDIUM, lambda path: ea.load(path).to_dict(), inputs=fitted),
    "load and report, 25 of 4": Case(
        SMALL,
        lambda path: ea.report(ea.load(path), better="lower", out=fresh(path)),
        f"report {REPORTED}",
        inputs=fitted,
    ),
    "tipping, 30 studies": Case(PAIRWISE, lambda path: ea.tipping(ea.read(path)), "tipping"),
    "simulate, 20 replicates like 30 studies": Case(
        PAIRWISE, lambda path: ea.simulate(like=ea.read(path), replicates=20)
    ),
    "analyze, 31 studies of 3": Case(shape(31, 3), analyze, f"analyze {REPORTED}"),
    "analyze, 30 with single-arm": Case(PAIRWISE, analyze),
    "analyze, times, 8 of 3": Case(shape(8, 3) | TIMES, analyze),
    "analyze, 1,000 of 60": Case(shape(1000, 60), analyze),
}


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_time(work, first=None):
    """Short work is repeated, since the machine is noisy and the first run pays for imports."""
    first = first or timed(work)
    return first if first > 3 else min(first, *(timed(work) for _ in range(3 if first < 0.3 else 1)))


def resident_bytes():
    """Of this process and all that it has started. Libraries that they share count in each."""
    total = 0
    for process in psutil.Process(), *psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def time_and_megabytes(work):
    """The system keeps this process's own peak. That of several together can only be sampled."""
    sizes, is_done = [], threading.Event()

    def watch():
        while not is_done.wait(0.2):
            sizes.append(resident_bytes())

    threading.Thread(target=watch, daemon=True).start()
    seconds = timed(work)
    is_done.set()
    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 2**10)
    return seconds, max([own, *sizes]) / 2**20


def written(made, folder):
    folder.mkdir()
    if isinstance(made, ea.Fit):
        made.save(path := folder / "simulated.everyarm")
        return [path]
    tables = made if isinstance(made, tuple) else [made]
    paths = [folder / f"simulated-{at}.csv" for at in range(len(tables))]
    for table, path in zip(tables, paths):
        table.to_csv(path, index=False)
    return paths


def measure(name, seed):
    case = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        paths = written(case.inputs(seed, **case.shape), Path(folder, "usual"))
        first, megabytes = time_and_megabytes(lambda: case.work(*paths))
        python, command, growth = best_time(lambda: case.work(*paths), first), "", ""
        if case.command:
            line = [sys.executable, "-m", "everyarm", *shlex.split(case.command), *paths]
            seconds = best_time(lambda: subprocess.run(line, cwd=fresh(paths[0]), check=True, capture_output=True))
            command = f"{seconds:.2f}"
        if case.grows:
            larger = {
                key: 10 * size for key, size in case.shape.items() if key in ("studies", "single_arm", "patients")
            }
            paths = written(case.inputs(seed, **case.shape | larger), Path(folder, "larger"))
            growth = f"{best_time(lambda: case.work(*paths)) / python:.1f}x"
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
