"""A value that several columns can give: each row takes it from the first that has it, and they must agree."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import Problem, each_of
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted
from everyarm.readers.rows import Cells, Rows


class Source(NamedTuple):
    roles: tuple[str, ...]  # of the columns that it comes from; faults are traced to the first
    number: Floats
    slack: Callable[[], Floats | float] = lambda: 0.0  # how far it may fairly be out; seldom needed, and slow


class Agreed(NamedTuple):
    cells: Cells
    taken_from: dict[str, Flags]  # the rows, by each source's first role
    problems: list[Problem]
    notes: list[Note]


def _headers(rows: Rows, source: Source, but: str | None = None) -> list[str]:
    return list(dict.fromkeys(header for role in source.roles if role != but for header in rows.cells[role].headers))


def agreed(rows: Rows, what: str, sources: list[Source], *, can_be_chosen: bool = True) -> Agreed:
    """A column that the user named with `column` comes first, and then a disagreement is only noted."""
    chosen = rows.chosen if can_be_chosen else frozenset()
    first, *others = sources = sorted(sources, key=lambda source: source.roles[0] not in chosen)
    cells = rows.cells[first.roles[0]].holding(first.number)
    taken_from = {first.roles[0]: ~np.isnan(first.number)}
    for source in others:
        own, fills = rows.cells[source.roles[0]], np.isnan(cells.number) & ~np.isnan(source.number)
        taken_from[source.roles[0]] = fills
        cells = Cells(
            np.where(fills, own.text, cells.text),
            np.where(fills, own.header, cells.header),
            np.where(fills, source.number, cells.number),
        )
    problems, notes = list[Problem](), list[Note]()
    for one, other in combinations(sources, 2):
        gap = np.abs(one.number - other.number)
        if not (gap > 0).any() or not (differ := gap > one.slack() + other.slack()).any():
            continue
        if one.roles[0] in chosen and other.roles[0] not in chosen:
            studies = rows.studies(differ)
            used, unused = quoted(_headers(rows, one)), quoted(_headers(rows, other))
            text = f"In {quoted(studies, most=12)}, the {what} was taken from {used}, which disagrees with {unused}."
            notes.append(Caution("columns_disagree", text, studies))
        else:
            problems += _contradictions(rows, what, differ, one, other)
    return Agreed(cells, taken_from, problems, notes)


def _contradictions(rows: Rows, what: str, differ: Flags, one: Source, other: Source) -> Iterator[Problem]:
    def shown(source: Source, row: int) -> str:
        headers = dict.fromkeys(rows.cells[role].header[row] for role in source.roles)
        return f"{source.number[row]:.6g} by {quoted(headers)}"

    def found(row: int) -> str:
        return f"the {what} is {shown(one, row)}, but {shown(other, row)}"

    remedy = "Correct one. If a column means something else, set it aside with `column`, as covariate=HEADER."
    choices = each_of(
        "column", ({"covariate": ",".join(_headers(rows, source, but="events"))} for source in (other, one))
    )
    return rows.problems(differ, one.roles[0], found, remedy, choices)
