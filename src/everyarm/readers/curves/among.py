"""Which of the sources that `read` is given are digitised curves, with their numbers at risk and totals."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import islice

from everyarm.core.errors import InputError
from everyarm.readers.curves.headers import columns_by_role, heads_points
from everyarm.readers.curves.layouts import MOST_TITLE_LINES
from everyarm.readers.curves.pages import is_number
from everyarm.readers.curves.reading import contents_in
from everyarm.readers.sheets import Opened, Row


def _is_over_points(row: Row, below: list[Row]) -> bool:
    if not heads_points(row):
        return False
    roles = columns_by_role(row)
    columns = roles["time"][0], roles["survival"][0]
    return any(len(one) > max(columns) and all(is_number(one[at]) for at in columns) for one in below)


def _has_points(opened: Opened, *, may_lack_header: bool) -> bool:
    tops = [[row for _, row in islice(sheet.filled_lines(), MOST_TITLE_LINES)] for sheet in opened.sheets]
    is_bare = any(rows and len(rows[0]) == 2 and all(map(is_number, rows[0])) for rows in tops)
    return (is_bare and may_lack_header) or any(
        _is_over_points(row, rows[at + 1 :]) for rows in tops for at, row in enumerate(rows)
    )


def of_curves(sources: Mapping[int, Opened], unread: Collection[int]) -> list[int]:
    """`unread` are those that could not be read as any other table."""
    with_points = []
    for at, opened in sources.items():
        with suppress(InputError):  # from the wrong separator
            if _has_points(opened, may_lack_header=len(unread) > 1):
                with_points.append(at)
    others = (at for at in unread if with_points and at not in with_points)
    return sorted([*with_points, *(at for at in others if contents_in(sources[at]))])
