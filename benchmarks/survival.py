"""Time the models of hazards: python benchmarks/survival.py [PATIENTS.csv]. Without one, the trials are simulated."""

import os
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from inputs import network
from speed import best_time

import everyarm as ea
from everyarm.engines.sampler.convergence import measure_mixing

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from jags import run_jags


def worst_ess(draws):
    return min(measure_mixing(one).ess for name, one in draws.items() if name.startswith("effect["))


def against_jags(data):
    """Effective draws per CPU second, warm-up included. Ours includes all of the fit's tables and notes too."""
    powers = ea.bayes(data, hazards="fractional").model["powers"]
    start = time.process_time()
    fit = ea.bayes(data, hazards="fractional", powers=powers)
    seconds = time.process_time() - start
    ours = worst_ess(fit.posterior) / seconds
    with tempfile.TemporaryDirectory() as folder:
        fit.export_jags(folder)
        theirs = worst_ess(run_jags(Path(folder), 5000)) / (os.times().children_user + os.times().children_system)
    return f"Powers {powers}, random effects: everyarm {ours:,.0f}, JAGS {theirs:,.1f}: {ours / theirs:.0f}x"


def seconds_for(table):
    def work():
        assert ea.bayes(table).converged

    return best_time(work)


def ten_times(table):
    """Copies of the patients, in the same studies and in new ones."""
    copies = [table.assign(time=table.time * (1 + copy / 1000)) for copy in range(10)]
    renamed = [one.assign(study=one.study + f", copy {copy}") for copy, one in enumerate(copies)]
    return {"patients": pd.concat(copies), "studies": pd.concat(renamed)}


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1]) if sys.argv[1:] else network(1, 13, 10, kind="times")
    ea.bayes(table, draws=200)
    print(f"The default model, from the table: {(seconds := seconds_for(table)):.2f} s")
    for what, larger in ten_times(table).items():
        print(f"Ten times the {what}: {seconds_for(larger) / seconds:.1f}x")
    print(against_jags(ea.read(table)))
