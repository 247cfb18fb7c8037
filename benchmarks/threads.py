"""How much a second core speeds up four chains, and how long `everyarm --help` takes."""

import os
import subprocess
import sys
from functools import partial

from inputs import network
from speed import timed

import everyarm as ea

cores = sorted(os.sched_getaffinity(0))
for name, work in {
    "bayes, 200 studies of 30": partial(ea.bayes, ea.read(network(1, 200, 30))),
    "bayes, 1,000 of 100": partial(ea.bayes, ea.read(network(1, 1000, 100))),
    "borrow, 100 of 10": partial(ea.borrow, ea.read(network(1, 70, 10, single_arm=30))),
    "borrow, 30 of 2": partial(ea.borrow, ea.read(network(1, 15, 2, single_arm=15))),
}.items():
    seconds = []
    for count in 1, 2:
        os.sched_setaffinity(0, cores[:count])
        seconds.append(min(timed(work) for _ in range(3)))
    print(f"{name}: {seconds[0]:.3f} s on one core, {seconds[0] / seconds[1]:.2f}x on two")
help_line = [sys.executable, "-m", "everyarm", "--help"]
print(
    f"--help: {min(timed(lambda: subprocess.run(help_line, capture_output=True, check=True)) for _ in range(5)):.2f} s"
)
