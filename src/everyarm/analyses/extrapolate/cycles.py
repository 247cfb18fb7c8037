"""Draws of survival at each cycle, for the probabilistic analysis of an economic model."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from everyarm.analyses.extrapolate.arms import FittedArm
from everyarm.analyses.extrapolate.model import Model
from everyarm.analyses.extrapolate.spec import CyclesSpec
from everyarm.analyses.extrapolate.wording import assumptions
from everyarm.core.arrays import Floats
from everyarm.core.errors import refusal
from everyarm.core.limits import require_within
from everyarm.core.notes import Note
from everyarm.core.tables import ColumnType, Table

RUNS_AT_ONCE = 5000  # which bounds the memory
MOST_CYCLES = 16_000  # so that they fit across one sheet


def _cycle_times(model: Model, spec: CyclesSpec, arms: int) -> Floats:
    """From zero to the first that reaches the horizon."""
    if spec.cycle is None:
        raise refusal("the draws need the length of a `cycle`", "Give it in the data's unit.")
    cycles = math.ceil(model.until / spec.cycle * (1 - 1e-9))
    if spec.cycle > model.until or cycles > MOST_CYCLES:
        found = f"`cycle` is {spec.cycle:g}, and the curves run to {model.until:g}"
        raise refusal(
            found, f"Give a `cycle` and an `until`, in the data's unit, that make 1 to {MOST_CYCLES:,} cycles."
        )
    remedy = "Give fewer `runs`, a longer `cycle`, an earlier `until`, or one study at a time."
    require_within("cells in a sheet", arms * (spec.runs + 1) * (cycles + 1), remedy)
    return spec.cycle * np.arange(cycles + 1)


def _about_arm(model: Model, arm: FittedArm) -> dict[str, Any]:
    """A CSV file has no place for notes, so the assumptions go in columns."""
    effect, spec = model.effect_on(arm), model.spec
    if effect == "wanes" and spec.waning:
        effect = f"wanes from {spec.waning[0]:g} to {spec.waning[1]:g}"
    floor = "none" if model.life_table is None else f"{model.life_table.name}, from age {spec.age:g}"
    return arm.labels | {"family": model.family(arm), "effect": effect, "life_table": floor, "follow_up": arm.end}


def _curves(model: Model, arm: FittedArm, times: Floats, runs: int) -> Iterator[Floats]:
    yield model.estimate(arm).survival(times)
    for done in range(0, runs, RUNS_AT_ONCE):
        yield model.drawn(arm, min(done + RUNS_AT_ONCE, runs), done).survival(times)


def draws_table(model: Model, spec: CyclesSpec, study: str | None = None) -> Table:
    arms = model.arms_of(study)
    times = _cycle_times(model, spec, len(arms))
    survival = np.vstack([curves for arm in arms for curves in _curves(model, arm, times, spec.runs)])
    about = [_about_arm(model, arm) for arm in arms]
    columns: dict[str, Any] = {name: [one[name] for one in about for _ in range(spec.runs + 1)] for name in about[0]}
    columns |= {"kind": ["estimate", *["draw"] * spec.runs] * len(arms), "run": [*range(spec.runs + 1)] * len(arms)}
    types: dict[str, ColumnType] = dict.fromkeys(columns, "label")
    curves = {f"S({time:.10g})": values for time, values in zip(times, survival.T)}
    types |= {"follow_up": "number", "run": "count"}
    types |= dict.fromkeys(curves, "number")
    text = (
        f"S(t) is survival at time t, which is extrapolated after the arm's follow_up. Run 0 is the estimate, and the "
        f"rest are draws with seed {model.spec.seed}. Take the same run for all of a study's arms."
    )
    return Table("Draws", columns | curves, types, (Note("about_draws", text), *assumptions(model)))
