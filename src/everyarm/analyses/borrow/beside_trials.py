"""A borrowing fit beside its RCT-only counterpart."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from everyarm.analyses.borrow.notes import NOTHING_BORROWED
from everyarm.core.arrays import Array, Floats
from everyarm.core.notes import Note, failures, without_failures
from everyarm.core.summaries import Summary, quantiles_of_sorted, side_of
from everyarm.core.tables import MARKS, Table, Types, beside
from everyarm.core.words import in_words

BATCHES = 20
NOTABLE_CHANGE = 0.03  # in the length of an interval
NOTABLE_SHIFT = 0.1  # of an estimate, in posterior SDs
SHOWN = "treatment", *Summary._fields, *MARKS
CHANGE_TYPES: Types = {"length_change": "change", "monte_carlo_error": "share"}
ABOUT_ERROR = Note(
    "monte_carlo_error", "A change in length within twice its Monte Carlo error cannot be told from none."
)


def log_length(draws: Floats, level: float) -> tuple[float, float]:
    """The log of the length of an interval, and its Monte Carlo error by a jackknife over stretches of the chains."""
    order = np.argsort(draws.ravel())
    ordered, batch = draws.ravel()[order], (order * BATCHES // draws.size).astype(np.int8)
    tails = (1 - level) / 2, (1 + level) / 2
    limits = [quantiles_of_sorted(ordered[batch != left_out], *tails) for left_out in range(-1, BATCHES)]
    whole, *partial = np.log([max(float(upper - lower), 1e-300) for lower, upper in limits])
    return float(whole), float(np.std(partial) * np.sqrt(BATCHES - 1))


def beside_trials(table: Table, alone: Table, error_of: Callable[[str], float] | None) -> Table:
    """Effects or risks, with those of the trials `alone` and the change in the length of each interval.

    `error_of` gives the Monte Carlo error of a treatment's change. It is None where the trials borrow nothing.
    """
    rows = {name: row for row, name in enumerate(alone["treatment"])}
    at = np.array([rows.get(name, -1) for name in table["treatment"]])
    matched = Summary(*(np.append(alone[part], np.nan)[at] for part in Summary._fields))
    change = (table["upper"] - table["lower"]) / (matched.upper - matched.lower) - 1
    notes = [Note("log_lengths", "The lengths of the intervals are compared on the log scale.")] if table.ratios else []
    is_compared = np.isfinite(change)
    if error_of is None:
        change = error = np.where(is_compared, 0.0, np.nan)
        notes.append(NOTHING_BORROWED)
    else:
        error = (1 + change) * [
            error_of(name) if both else np.nan for name, both in zip(table["treatment"], is_compared)
        ]
        notes.append(ABOUT_ERROR)
    columns = {**table.only(*SHOWN).columns, **matched.columns("rct_only")}
    columns |= {"length_change": change, "monte_carlo_error": error}
    types: Types = {**table.types, "rct_only": table.types["estimate"], **CHANGE_TYPES}
    kept = tuple(note for note in table.notes if note.code != "per_1000")
    return replace(table, columns=columns, types=types, notes=(*kept, *notes)).marked_unless(alone.converged)


def _sides(effects: Table, column: str) -> Array:
    return np.array(list(map(side_of, effects[beside(column, "lower")], effects[beside(column, "upper")])))


def with_affected(effects: Table, *, informs_trials: bool) -> Table:
    """Beside those of the trials alone, with a flag for each that borrowing gives, moves or turns."""
    is_new = np.isfinite(effects["estimate"]) & np.isnan(effects["rct_only"])
    is_moved = np.abs(effects["estimate"] - effects["rct_only"]) > NOTABLE_SHIFT * effects["rct_only_se"]
    is_resized = np.abs(effects["length_change"]) > np.maximum(2 * effects["monte_carlo_error"], NOTABLE_CHANGE)
    is_turned = (_sides(effects, "estimate") != _sides(effects, "rct_only")) & np.isfinite(effects["estimate"])
    affected = is_new | ((is_moved | is_resized | is_turned) & informs_trials)
    return replace(
        effects, columns={**effects.columns, "affected": affected}, types={**effects.types, "affected": "flag"}
    )


def affected_first(effects: Table) -> Table:
    """As it is shown: the comparisons that borrowing affects, if any are, and one line for the rest."""
    affected, shown = effects["affected"] | np.isnan(effects["rct_only"]), effects.without("affected")
    if affected.all():
        return shown
    rest = effects["treatment"][~affected].tolist()
    line = Note(
        "unaffected", f"Borrowing makes no clear difference to the trials' result for {in_words(rest, most=12)}."
    )
    if affected.any():
        shown = shown.take(np.flatnonzero(affected))
    return replace(shown, notes=(*failures(shown.notes), line, *without_failures(shown.notes)))
