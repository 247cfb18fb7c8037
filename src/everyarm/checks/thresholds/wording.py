"""What a table of thresholds says, in sentences."""

import numpy as np

from everyarm.checks.margin import Margin
from everyarm.core.formats import digits_of, number, number_beside
from everyarm.core.notes import Note
from everyarm.core.tables import Table
from everyarm.families.measures import Measure
from everyarm.results.full_fit import FullFit


def about_decision(gap: Table, fit: FullFit, margin: Margin | None) -> Note:
    """`gap` is the best treatment against the next."""
    [row] = gap.readable_rows()
    values = row["estimate"], row["lower"], row["upper"]
    size = digits_of(gap).telling_apart(fit.measure.no_effect, *values).interval(*values, gap.interval)
    text = f"{row['treatment']} has the best estimate, ahead of {row['versus']}: {fit.measure.words} {size}."
    if margin is None:
        return Note("decision", f"{text} The decision changes as soon as another treatment has a better one.")
    return Note("decision", f"{text} The decision changes only when another becomes better by {margin.in_words}.")


def _change(shift: float, measure: Measure) -> str:
    if measure.is_ratio:
        return f"multiplied by {number_beside(float(np.exp(min(shift, 700))), 1)}"
    return f"{'raised' if shift > 0 else 'lowered'} by {number(abs(shift))}"


def most_sensitive(table: Table, measure: Measure) -> Note:
    """The table has its smallest shift first."""
    [row], is_study = table.take([0]).rows(), "study" in table.columns
    piece = "study" if is_study else "comparison"
    if np.isnan(row["shift_down"]) and np.isnan(row["shift_up"]):
        return Note("most_sensitive", f"No change in any one {piece} would change the decision.")
    side = "down" if np.isnan(row["shift_up"]) or -row["shift_down"] < row["shift_up"] else "up"
    pair = f"{row['treatment']} against {row['versus']}"
    subject = f'the study "{row["study"]}", for {pair}' if is_study else f"the direct evidence on {pair}"
    pieces = table["study"].tolist() if is_study else range(len(table))
    within, every = len({one for one, flag in zip(pieces, table["within_interval"]) if flag}), len(set(pieces))
    interval = f"its own {table.interval}"
    extent = f"No {piece} could change the decision by a shift within {interval}."
    if within and every > 1:
        kind = "studies" if is_study else "direct comparisons"
        extent = f"For {within} of the {every} {kind}, a shift within {interval} could change the decision."
    elif every == 1:
        extent = f"That is {'within' if within else 'beyond'} its {table.interval}."
    return Note(
        "most_sensitive",
        f"The decision is most sensitive to {subject}: if that {measure.words} were "
        f"{_change(row[f'shift_{side}'], measure)}, {row[f'best_{side}']} would be recommended. {extent}",
    )


def about_shifts(table: Table, measure: Measure, *, is_random: bool) -> Note:
    moved = "one arm of one study" if "study" in table.columns else "all the direct evidence on one comparison"
    held = ", and τ held" if is_random else ""
    return Note(
        "about_shifts",
        f"Each shift is in the {measure.analysis_scale}, and moves {moved}, with the rest as it is{held}. Two smaller "
        "shifts together can do what neither does alone.",
    )
