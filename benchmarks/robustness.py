"""Analyse random data sets, and list what goes wrong: python benchmarks/robustness.py [--sets FIRST STOP] [WORD...]

Each data set gets every analysis that suits it, through Python. A result must be finite or marked not estimable, hold
its invariants, and come back the same from a file. Every fourth is also fitted under another seed and another order of
rows, and the two must agree. Some go through the command, a report and the browser too. Words choose the analyses
whose names contain them.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import argparse
import signal
import tempfile
import time
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import interfaces
import invariants
import pandas as pd
from random_jobs import jobs_of

import everyarm as ea

PATIENCE, SLOW = 300, 20  # seconds
NO_FAULT = "ok", "refused", "not converged"
TWICE_EVERY = 4


def through_python(job, folder, *, twice):
    analysis = getattr(ea, job.verb)
    try:
        result = analysis(**job.tables, **job.options)
    except ea.InputError:
        yield "refused"
        return
    if not result.converged:
        yield "not converged"
        return
    yield from invariants.of_result(result, job.asks, folder)
    if twice and job.verb != "reconstruct":  # whose points have an order
        is_sampled = job.verb in ("bayes", "borrow", "historical") or job.options.get("method") == "ml-nmr"
        is_drawn = is_sampled or job.options.get("interval") == "bootstrap"
        turned = {name: table[::-1] for name, table in job.tables.items()}
        other = analysis(**turned, **job.options, **({"seed": 1} if is_drawn else {}))
        if other.converged and invariants.disagreement(result, other) > (0.5 if is_drawn else 1e-3):
            yield "disagrees with itself"


# Each takes one job of every so many data sets.
OTHER_WAYS = {
    "command": (interfaces.through_the_command, 11),
    "report": (interfaces.through_a_report, 53),
    "app": (interfaces.through_the_app, 101),
}


def give_up(*_):
    raise TimeoutError(f"unfinished after {PATIENCE} seconds")


def attempt(work, job):
    """What went wrong, and the seconds that it took."""
    start = time.perf_counter()
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PATIENCE)
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="error", category=RuntimeWarning):
            verdict = "; ".join(work(job, Path(folder))) or "ok"
    except Exception:  # noqa: BLE001 (a crash is what is being looked for)
        verdict = "crashed: " + " ".join(traceback.format_exc(limit=-2).split())[-400:]
    signal.alarm(0)
    return verdict, time.perf_counter() - start


def examine(number, words, ways):
    jobs = [job for job in jobs_of(number) if any(word in job.name for word in words)]
    work = [("Python", partial(through_python, twice=number % TWICE_EVERY == 0), job) for job in jobs]
    for way, (through, every) in OTHER_WAYS.items():
        if jobs and number % every == 0:
            work.append((way, through, jobs[number // every % len(jobs)]))
    return [(number, job.name, way, *attempt(through, job)) for way, through, job in work if way in ways]


def print_summary(results):
    table = pd.DataFrame(results, columns=["number", "analysis", "way", "verdict", "seconds"])
    table["verdict"] = table.verdict.where(table.verdict.isin(NO_FAULT), "fault")
    table["analysis"] = table.analysis.where(table.way == "Python", "through the " + table.way)
    counts = pd.crosstab(table.analysis, table.verdict).reindex(columns=[*NO_FAULT, "fault"], fill_value=0)
    seconds = table.groupby("analysis").seconds.agg(seconds="sum", slowest="max").round(1)
    print(counts.join(seconds).to_string())


def main():
    ways = ["Python", *OTHER_WAYS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--sets", type=int, nargs=2, default=[0, 2000], metavar=("FIRST", "STOP"))
    parser.add_argument("--through", nargs="+", choices=ways, default=ways)
    parser.add_argument("--workers", type=int)
    arguments, results = parser.parse_args(), []
    work = partial(examine, words=arguments.words, ways=arguments.through)
    with ProcessPoolExecutor(arguments.workers) as pool:
        for found in pool.map(work, range(*arguments.sets)):
            results += found
            for number, name, way, verdict, seconds in found:
                if verdict not in ("ok", "refused") or (way == "Python" and seconds > SLOW):
                    print(f"{number} {name}, through {way}: {verdict} ({seconds:.1f} s)", flush=True)
    print_summary(results)
    return any(verdict not in NO_FAULT for *_, verdict, _ in results)


if __name__ == "__main__":
    raise SystemExit(main())
