"""Joint draws for the probabilistic analysis of an economic model."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Array, Floats
from everyarm.core.errors import InputError, refusal
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.tables import ColumnType, Table
from everyarm.families.scales import Scale
from everyarm.results.absolute import CUT_OFF, Baseline
from everyarm.results.effects import Effects
from everyarm.terms.baseline_arms import Scope


class Outcomes(NamedTuple):
    """Draws of the absolute outcome under each treatment."""

    draws: Floats  # (treatments, draws)
    scale: Scale
    scope: Scope
    notes: Notes = ()


class JointDraws(NamedTuple):
    effects: Floats  # (treatments, draws)
    outcomes: Outcomes | None  # where there is a baseline


def outcomes_from(
    effects: Effects,
    draws: Floats,
    scale: Scale,
    baseline: Baseline,
    rng: np.random.Generator,
    *,
    predictive: bool = False,
) -> Outcomes:
    """`draws` are of these effects, perhaps in a new setting."""
    level = baseline.level_for(effects)
    if predictive and baseline.new_setting is not None:
        level = baseline.new_setting
    elif baseline.draws is None:
        level = rng.normal(baseline.mean, baseline.se, size=draws[0].shape)
    return Outcomes(scale.inverse(level + draws), scale, baseline.scope, baseline.notes)


def draws_table(effects: Effects, joint: JointDraws, tau: Floats | None, runs: int, seed: int, about: Notes) -> Table:
    """Rows are spaced evenly along every chain, and then shuffled."""
    spaced = np.linspace(0, joint.effects.shape[1] - 1, runs).astype(int)
    chosen = np.random.default_rng([seed, 5]).permutation(spaced)
    outcomes, notes = joint.outcomes, [*about, *_about_columns(effects, joint.outcomes), *effects.estimand.notes]

    columns: dict[str, Array] = {"run": np.arange(1, runs + 1)}
    columns |= _by_treatment(effects, effects.estimand.measure.heading, joint.effects[:, chosen], effects.others)
    if outcomes is not None:
        columns |= _by_treatment(effects, outcomes.scale.noun, outcomes.draws[:, chosen], effects.treatments)
        notes += [outcomes.scope.sentence(outcomes.scale.noun), *outcomes.notes]
        if outcomes.scale.is_cut_off and np.isin(outcomes.draws, (0, 1)).any():
            notes.append(CUT_OFF)
    if tau is not None:
        columns["tau"] = tau.ravel()[chosen]
    # A CSV file has no place for notes, so what the draws are for goes in columns.
    if outcomes is not None and outcomes.scope.follow_up is not None:
        columns["follow_up"] = np.full(runs, outcomes.scope.follow_up)
    types: dict[str, ColumnType] = dict.fromkeys(columns, "number")
    for name, value in effects.estimand.at.items():
        columns[f"at[{name}]"] = np.full(runs, value)
        types[f"at[{name}]"] = "label" if isinstance(value, str) else "number"
    return Table("Draws", columns, types | {"run": "count"}, tuple(notes))


def about_source(model: str, effects: Effects, seed: int) -> Note:
    return Note("draws_source", f'The draws are from {model}, against "{effects.reference}", with seed {seed}.')


def _about_columns(effects: Effects, outcomes: Outcomes | None) -> Iterator[Note]:
    measure = effects.estimand.measure
    scale = f"the natural log of the {measure.words}" if measure.is_ratio else f"the {measure.words}"
    absolute = f", and {outcomes.scale.noun} is the {outcomes.scale.noun} itself" if outcomes else ""
    yield Note("draws_scale", f"Each row is one joint draw. {measure.heading} is {scale}{absolute}.")
    if outcomes is None and effects.estimand.scope is None:
        yield Note("period", "The effects are over the trials' own follow-up.")
    if "unanchored" in effects.marks:
        text = (
            "No randomised trial links a treatment marked unanchored to the reference: it is compared across studies."
        )
        yield Caution("unanchored", text)


def nothing_to_draw(effects: Effects) -> InputError:
    return refusal(
        f'the events bound no effect against "{effects.reference}", so there is nothing to draw',
        "Choose another `reference`, if the others can be compared.",
    )


def _by_treatment(effects: Effects, heading: str, draws: Floats, wanted: Collection[str]) -> dict[str, Floats]:
    columns, marks = {}, effects.marks
    for at, name in enumerate(effects.treatments):
        if name in wanted:
            mark = next((mark for mark, flags in marks.items() if flags[at]), "")
            values = np.full_like(draws[at], np.nan) if mark == "not_estimable" else draws[at]
            columns[f"{heading}[{name}] {mark}".strip()] = values
    return columns
