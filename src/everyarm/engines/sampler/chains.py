"""A set of chains, advanced together on threads."""

from collections.abc import Callable
from concurrent.futures import Executor, wait
from dataclasses import dataclass

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.progress import checkpoint
from everyarm.engines.sampler.kernel.moves import advance
from everyarm.engines.sampler.kernel.structures import (
    GLOBAL_ACCEPTED,
    ITERATIONS_DONE,
    STOP,
    SWEEP_ACCEPTED,
    SWEEP_PROPOSED,
    Plan,
    Tuning,
)
from everyarm.engines.sampler.planning import new_chain, new_workspace


@dataclass(frozen=True, eq=False)
class Run:
    draws: Floats  # (chains, quantities, iterations)
    tally: Floats  # summed over chains, as (sums, rows)
    acceptance: float
    sweep_acceptance: float  # of the proposals for hyperparameters


class Chains:
    """Each chain has its own random stream, so its draws do not depend on the threads that run it."""

    def __init__(self, plan: Plan, seeds: list[np.random.SeedSequence], pool: Executor | None) -> None:
        self.plan = plan
        self.pool = pool
        self.generators = [np.random.Generator(np.random.SFC64(seed)) for seed in seeds]
        self.workspaces = [new_workspace(plan) for _ in seeds]
        self.states = [new_chain(plan) for _ in seeds]
        self.quantities = len(plan.coefficient_sd) + 2 * len(plan.transform)

    def run(
        self,
        tuning: Tuning,
        iterations: int,
        *,
        from_mode: bool = False,
        only_first: bool = False,
        report: Callable[[float], None] = lambda iterations_done: checkpoint(),
    ) -> Run:
        states = self.states[:1] if only_first else self.states
        draws = np.empty((len(states), self.quantities, iterations))
        for state in states:
            state.tally[:] = 0
            state.status[:] = 0
        calls = [
            (self.plan, tuning, *chain, from_mode) for chain in zip(states, self.workspaces, self.generators, draws)
        ]
        if self.pool is None or only_first:
            for call in calls:
                advance(*call)
        else:
            futures = [self.pool.submit(advance, *call) for call in calls]
            try:
                while wait(futures, timeout=0.1).not_done:
                    report(float(np.mean([state.status[ITERATIONS_DONE] for state in states])))
            finally:  # on Ctrl-C, the kernel sees this at its next iteration
                for state in states:
                    state.status[STOP] = 1
            for future in futures:
                future.result()
        tally, status = (
            np.add.reduce([state.tally for state in states]),
            np.add.reduce([state.status for state in states]).tolist(),
        )
        sweep_acceptance = status[SWEEP_ACCEPTED] / max(status[SWEEP_PROPOSED], 1)
        return Run(draws, tally, status[GLOBAL_ACCEPTED] / status[ITERATIONS_DONE], sweep_acceptance)
