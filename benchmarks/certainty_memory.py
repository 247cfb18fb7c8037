"""The memory that certainty and thresholds take, beside that of their tables: python benchmarks/certainty_memory.py

The data are simulated, and their ratings invented.
"""

import time
import tracemalloc

from inputs import network

import everyarm as ea

SIZES = (200, 30), (2000, 30), (20_000, 30), (200, 60), (600, 100), (1000, 300)


def tables(studies, treatments, *, is_traced):
    arms = network(1, studies, treatments)
    level = 1 + arms.study.str[1:].astype(int) % 3
    fit = ea.nma(arms.assign(rob=level, indirectness=4 - level), likelihood="normal")
    if is_traced:
        tracemalloc.start()
    start = time.perf_counter()
    made = [fit.certainty(1.2), fit.thresholds("lower"), fit.thresholds("lower", by="study")]
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6, sum(table.memory_usage(deep=True).sum() for table in made) / 1e6


if __name__ == "__main__":
    tables(10, 3, is_traced=False)  # to load what they need
    print("| Studies | Treatments | Seconds | Peak MB | Tables, MB |\n|--:|--:|--:|--:|--:|")
    for size in SIZES:
        seconds, _, _ = tables(*size, is_traced=False)
        _, peak, own = tables(*size, is_traced=True)
        print(f"| {size[0]:,} | {size[1]} | {seconds:.2f} | {peak:.1f} | {own:.1f} |", flush=True)
