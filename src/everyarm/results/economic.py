"""Joint draws for the probabilistic analysis of an economic model."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Array, Floats, Ints
from everyarm.core.errors import InputError, refusal
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.tables import ColumnType, Table
from everyarm.families.scales import Scale
from everyarm.results.absolute import CUT_OFF, Baseline, unplaced_notes
from everyarm.results.cut_points import shares_of_categories
from everyarm.results.effects import Effects, about_marks
from everyarm.terms.baseline_arms import Scope


class Outcomes(NamedTuple):
    """Draws of the absolute outcome under each treatment."""

    draws: Floats  # (treatments, draws)
    scale: Scale
    scope: Scope
    notes: Notes = ()
    by_threshold: Floats | None = None  # of an ordered outcome, as (treatments, placed thresholds, draws)


class JointDraws(NamedTuple):
    effects: Floats  # (treatments, draws)
    outcomes: Outcomes | None  # where there is a baseline
    further: Callable[[Ints], tuple[dict[str, Floats], Notes]] | None = None  # columns and notes, of the chosen draws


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
    outcomes = Outcomes(scale.inverse(level + draws), scale, baseline.scope, baseline.notes)
    if effects.cuts is None:
        return outcomes
    below = effects.cuts.below(baseline.anchor)[1][effects.cuts.placed]
    by_threshold = scale.inverse((level + draws)[:, None] - below[:, np.arange(draws.shape[1]) % below.shape[1]])
    return outcomes._replace(by_threshold=by_threshold, notes=(*baseline.notes, *unplaced_notes(effects.cuts)))


def draws_table(effects: Effects, joint: JointDraws, tau: Floats | None, runs: int, seed: int, about: Notes) -> Table:
    """Rows are spaced evenly along every chain, and then shuffled."""
    spaced = np.linspace(0, joint.effects.shape[1] - 1, runs).astype(int)
    chosen = np.random.default_rng([seed, 5]).permutation(spaced)
    outcomes, notes = joint.outcomes, [*about, *_about_columns(effects, joint.outcomes), *effects.estimand.notes]

    columns: dict[str, Array] = {"run": np.arange(1, runs + 1)}
    columns |= _by_treatment(effects, effects.estimand.measure.heading, joint.effects[:, chosen], effects.others)
    if outcomes is not None:
        columns |= _absolute_columns(effects, outcomes, chosen)
        notes += [outcomes.scope.sentence(outcomes.scale.noun), *outcomes.notes]
        if outcomes.scale.is_cut_off and np.isin(outcomes.draws, (0, 1)).any():
            notes.append(CUT_OFF)
    if joint.further:
        further, about_further = joint.further(chosen)
        columns |= further
        notes += [note for note in about_further if note not in notes]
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


def _absolute_columns(effects: Effects, outcomes: Outcomes, chosen: Ints) -> dict[str, Floats]:
    if effects.cuts is None or outcomes.by_threshold is None:
        return _by_treatment(effects, outcomes.scale.noun, outcomes.draws[:, chosen], effects.treatments)
    chances, thresholds = (
        outcomes.by_threshold[..., chosen],
        [effects.cuts.thresholds[at] for at in effects.cuts.placed],
    )
    columns: dict[str, Floats] = {}
    for heading, parts, draws in (
        ("risk", thresholds, chances),
        ("category", effects.cuts.categories, shares_of_categories(chances)),
    ):
        for name in effects.treatments:
            for at, part in enumerate(parts):
                columns |= _by_treatment(effects, heading, draws[:, at], [name], f", {part}")
    return columns


def about_source(model: str, effects: Effects, seed: int) -> Note:
    return Note("draws_source", f'The draws are from {model}, against "{effects.reference}", with seed {seed}.')


def _about_columns(effects: Effects, outcomes: Outcomes | None) -> Iterator[Note]:
    measure = effects.estimand.measure
    scale = f"the natural log of the {measure.words}" if measure.is_ratio else f"the {measure.words}"
    absolute = f", and {outcomes.scale.noun} is the {outcomes.scale.noun} itself" if outcomes else ""
    if outcomes and effects.cuts:
        absolute = ", risk is the chance of reaching a threshold, and each treatment's categories add up to 1"
    yield Note("draws_scale", f"Each row is one joint draw. {measure.heading} is {scale}{absolute}.")
    yield from about_marks(effects.marks)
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


def _by_treatment(
    effects: Effects, heading: str, draws: Floats, wanted: Collection[str], of: str = ""
) -> dict[str, Floats]:
    columns, marks = {}, effects.marks
    for at, name in enumerate(effects.treatments):
        if name in wanted:
            mark = next((mark for mark, flags in marks.items() if flags[at]), "")
            values = np.full_like(draws[at], np.nan) if mark == "not_estimable" else draws[at]
            columns[f"{heading}[{name}{of}] {mark}".strip()] = values
    return columns
