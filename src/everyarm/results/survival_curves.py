"""Draws of every treatment's hazard over time in one population, and what follows from them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.terms.time_shapes import TimeShape

STEPS = 48  # in which a hazard ratio is taken as constant, within the events and again beyond them
LARGEST_LOG = 100.0


def fine_grid(shape: TimeShape, edges: Floats, times: Floats) -> Floats:
    """From 0 to the last of the `times`, with each of those and each of the `edges` before it."""
    last_event, last = shape.clock.knots[-1], times.max()
    beyond = np.linspace(last_event, max(last, last_event), STEPS)
    grid = np.unique(np.r_[0, edges, times, shape.clock.cuts(STEPS), beyond])
    return grid[grid <= last]


def middles(grid: Floats) -> Floats:
    return (grid[1:] + grid[:-1]) / 2


@dataclass(frozen=True, eq=False, kw_only=True)
class SurvivalCurves:
    shape: TimeShape
    coefficients: Floats  # (treatments, terms, draws)
    evidence: Floats  # for each pair of treatments, the time until which trials with curves link them
    population: str  # a study
    anchor: int  # the treatment whose hazard in that study is the baseline
    end: float  # of that arm's follow-up
    cuts: Floats  # of the baseline, whose last interval never ends
    log_baseline: Floats  # (intervals, draws)

    def log_hazard_ratios(self, times: Floats, treatment: int, versus: int) -> Floats:
        """(times, draws)"""
        return self.shape.basis(times) @ (self.coefficients[treatment] - self.coefficients[versus])

    def average_log_hazard_ratios(self, horizon: float, versus: int) -> Floats:
        """(treatments, draws)"""
        return self.shape.average(horizon) @ (self.coefficients - self.coefficients[versus])

    @property
    def longest(self) -> float:
        """That any comparison's evidence lasts."""
        return float(self.evidence[np.isfinite(self.evidence)].max())

    @property
    def curve_ends(self) -> Floats:
        """By treatment: how long the evidence for its curve lasts."""
        return np.minimum(self.evidence[self.anchor], self.end)

    def _steps(self, grid: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each treatment in turn, its cumulative hazard at the grid and its hazard between, with draws last."""
        baseline = self.log_baseline[np.searchsorted(self.cuts, middles(grid))]
        for treatment in range(len(self.coefficients)):
            log_hazard = baseline + self.log_hazard_ratios(middles(grid), treatment, self.anchor)
            hazard = np.exp(log_hazard.clip(-LARGEST_LOG, LARGEST_LOG))
            cumulative = np.zeros((len(grid), hazard.shape[1]))
            np.cumsum(hazard * np.diff(grid)[:, None], axis=0, out=cumulative[1:])
            yield cumulative, hazard

    def survival(self, times: Floats) -> Iterator[Floats]:
        """For each treatment in turn, as (times, draws)."""
        grid = fine_grid(self.shape, self.cuts, times)
        return (np.exp(-cumulative[np.searchsorted(grid, times)]) for cumulative, _ in self._steps(grid))

    def risks(self, horizon: float) -> Floats:
        """Of the event by then, as (treatments, draws)."""
        return 1 - np.concatenate(list(self.survival(np.array([horizon]))))

    def restricted_means(self, horizon: float) -> Floats:
        """(treatments, draws)"""
        grid = fine_grid(self.shape, self.cuts, np.array([horizon]))
        return np.stack(
            [
                (np.exp(-cumulative[:-1]) * -np.expm1(-hazard * np.diff(grid)[:, None]) / hazard).sum(axis=0)
                for cumulative, hazard in self._steps(grid)
            ]
        )

    def medians(self) -> Floats:
        """(treatments, draws). One that is not reached by the `end` is given as that."""
        grid = fine_grid(self.shape, self.cuts, np.array([self.end]))
        return np.stack(
            [
                ((np.log(2) - cumulative[:-1]) / hazard).clip(0, np.diff(grid)[:, None]).sum(axis=0)
                for cumulative, hazard in self._steps(grid)
            ]
        )
