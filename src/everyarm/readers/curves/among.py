"""Which of the sources that `read` is given are digitised curves, with their numbers at risk and totals."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import islice

from everyarm.core.errors import InputError
from everyarm.readers.curves.headers import columns_by_role
from everyarm.readers.curves.layouts import MOST_TITLE_LINES
from everyarm.readers.curves.pages import is_number
from everyarm.readers.curves.reading import contents_in
from everyarm.readers.patients.columns import CENSORING
from everyarm.readers.sheets import Opened, Row
from everyarm.readers.vocabulary import key_of, names_a_value


def _heads_points(row: Row, below: list[Row]) -> bool:
    """A time and a survival above numbers, with no other result beside them, as an arm's row would have."""
    roles = columns_by_role(row)
    if not {"time", "survival"} <= roles.keys() or any(CENSORING.fullmatch(key_of(cell)) for cell in row):
        return False
    own = {at for role in ("study", "treatment", "time", "survival", "at_risk") for at in roles.get(role, ())}
    others = (key_of(cell) for at, cell in enumerate(row) if at not in own)
    columns = roles["time"][0], roles["survival"][0]
    has_numbers = any(len(one) > max(columns) and all(is_number(one[at]) for at in columns) for one in below)
    return has_numbers and not any(map(names_a_value, others))


def _has_points(opened: Opened, *, may_lack_header: bool) -> bool:
    tops = [[row for _, row in islice(sheet.filled_lines(), MOST_TITLE_LINES)] for sheet in opened.sheets]
    is_bare = any(rows and len(rows[0]) == 2 and all(map(is_number, rows[0])) for rows in tops)
    return (is_bare and may_lack_header) or any(
        _heads_points(row, rows[at + 1 :]) for rows in tops for at, row in enumerate(rows)
    )


def of_curves(sources: Mapping[int, Opened], unread: Collection[int]) -> list[int]:
    """A workbook's sheet of totals could pass for trials, so one that was read is looked at too."""
    with_points = []
    for at, opened in sources.items():
        if at in unread or len(opened.sheets) > 1:
            with suppress(InputError):  # from the wrong separator
                with_points += [at] if _has_points(opened, may_lack_header=len(unread) > 1) else []
    others = (at for at in unread if with_points and at not in with_points)
    return sorted([*with_points, *(at for at in others if contents_in(sources[at]))])
