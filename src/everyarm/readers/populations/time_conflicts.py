"""The published times beside what the summaries say of the same arms."""

from collections.abc import Iterator, Mapping

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.errors import InputError
from everyarm.core.notes import Caution, Note
from everyarm.core.numbers import parse_numbers
from everyarm.core.words import in_words
from everyarm.data.patients import Patients
from everyarm.families.survival.cox import comparable, fit_cox
from everyarm.readers.populations.hazard_ratios import log_ratios
from everyarm.readers.populations.tables import Table
from everyarm.readers.rows import Rows, texts

SLACK = {"patients": 0.05, "events": 0.1}  # a reconstruction finds the events only roughly
# In standard errors. Stratifying a hazard ratio, or digitising its curves, moves it by a fraction of one.
ODD_GAP, IMPOSSIBLE_GAP = 1, 3
CHECK = "Check that both are of the same outcome and patients, and that no arms are swapped."


def _count_notes(
    summaries: Table, study: str, arms: Mapping[int, Patients], given: dict[str, Floats]
) -> Iterator[Note]:
    differences = [
        f'{count:,} {what} on "{summaries.treatments[row]}" against {given[what][row]:,.0f}'
        for row, arm in arms.items()
        for what, count in (("patients", len(arm)), ("events", int(arm.event.sum())))
        if abs(count - given[what][row]) > max(SLACK[what] * given[what][row], 2)
    ]
    if differences:
        text = f'In "{study}", `times` disagrees with the summaries, and was used: it has {in_words(differences)}.'
        yield Caution("times_conflict", text, [study]).advising(CHECK)


def _ratio_notes(summaries: Table, study: str, arms: Mapping[int, Patients], log: Floats) -> Iterator[Note]:
    against = [row for row in arms if log[row] == 0] or [row for row in arms if np.isnan(log[row])]
    for row in (row for row in arms if len(against) == 1 and abs(log[row]) > 0):
        if not comparable(pair := [arms[against[0]], arms[row]]).all():
            continue
        cox = fit_cox(pair)
        gap = abs(cox.log_hazard[1] - log[row]) / np.sqrt(cox.covariance[1, 1])
        found = (
            f'`times` gives "{summaries.treatments[row]}" a hazard ratio of {np.exp(cox.log_hazard[1]):.2f}, and the '
            f"summaries {np.exp(log[row]):.2f}"
        )
        if gap > IMPOSSIBLE_GAP:
            raise InputError(summaries.problem(found, f"{CHECK} Or give only one of them.", None, np.array([row])))
        if gap > ODD_GAP:
            yield Caution("times_conflict", f'In "{study}", {found}. The times were used.', [study]).advising(CHECK)


def conflict_notes(
    summaries: Table, rows: Rows, sizes: Floats, events: int | None, times: Mapping[str, Mapping[str, Patients]]
) -> Iterator[Note]:
    """`events` is the summaries' column of them."""
    cells = [""] * len(summaries) if events is None else summaries[events]
    counts = texts([text.partition("(")[0].partition("/")[0].strip() for text in cells])
    given = {"patients": sizes, "events": parse_numbers(counts, None)[0]}
    for study, curves in times.items():
        own = np.flatnonzero(summaries.studies == study).tolist()
        arms = {row: curves[summaries.treatments[row]] for row in own if summaries.treatments[row] in curves}
        yield from _count_notes(summaries, study, arms, given)
        yield from _ratio_notes(summaries, study, arms, log_ratios(rows))
