"""Whether a file that is given as published is plainly so. Patients may be given in its place by mistake."""

import re

import numpy as np

from everyarm.core.errors import InputError
from everyarm.readers.curves.curve import Series
from everyarm.readers.curves.layouts import MOST_TITLE_LINES, contents_of
from everyarm.readers.curves.pages import Page, pages_of
from everyarm.readers.curves.spec import CurvesSpec
from everyarm.readers.headers import Header
from everyarm.readers.inputs import is_confidential, is_marked_reconstructed
from everyarm.readers.patients.columns import most_in_an_arm
from everyarm.readers.populations.recognising import LABELS, OF_GROUPS, ROWS_OF_AN_ARM
from everyarm.readers.sheets import Row
from everyarm.readers.sources import open_content

MOST_ARMS = 100  # with more, what is headed as the study may tell patients apart
MOST_WANDERING = 4  # times its range, which a curve travels only once unless it was digitised unsteadily
STATISTIC = re.compile(r".+(mean|median|sd|pct)|(total)?events")
CODE = re.compile(r"[^\d]*([0-4](\.0)?[^\d]*)?")  # such as a flag, or the N of a tumour's stage


def _heads_summaries(header: Header, below: list[Row], every: list[Row]) -> bool:
    of_groups = [at for at, key in enumerate(header.keys) if key in OF_GROUPS or STATISTIC.fullmatch(key)]
    has_statistics = any(not CODE.fullmatch(row[at]) for at in of_groups for row in below)
    return has_statistics and most_in_an_arm(header.roles(LABELS), every) < ROWS_OF_AN_ARM


def _is_steady(series: Series) -> bool:
    values = series.value[np.argsort(series.time, kind="stable")]
    return bool(np.abs(np.diff(values)).sum() <= MOST_WANDERING * np.ptp(values))


def _has_curves(page: Page) -> bool:
    """Almost any columns beside a time can be read as curves, so their numbers must behave as a curve's do."""
    if (contents := contents_of(page, "survival")) is None:
        return False
    every = [*contents.survival, *contents.at_risk]
    return (
        len(every) <= MOST_ARMS
        and any(len(set(one.value)) > 2 for one in every)
        and all(map(_is_steady, contents.survival))
        and all((np.diff(one.value[np.argsort(one.time, kind="stable")]) <= 0).all() for one in contents.at_risk)
    )


def _is_published(page: Page) -> bool:
    rows = [row for _, row in page.lines]
    if len(rows) < ROWS_OF_AN_ARM:
        return True
    for at, row in enumerate(rows[:MOST_TITLE_LINES]):
        header, below = Header(row, {}), rows[at + 1 :]
        if is_marked_reconstructed(header, below) or (len(rows) <= MOST_ARMS and _heads_summaries(header, below, rows)):
            return True
    return _has_curves(page)


def _is_plainly_published(content: bytes, name: str) -> bool:
    """Each of its sheets has a few rows to an arm, or curves, or patients who are marked as reconstructed."""
    try:
        pages = [page for opened in open_content(content, name) for page in pages_of(opened, CurvesSpec())]
        return all(map(_is_published, pages)) and not is_confidential(content, name)
    except InputError:
        return False


def may_hold_patients(role: str, content: bytes, name: str) -> bool:
    """Of a table that `adjust` is given in this role. The patients are taken to be real, whatever their headers."""
    return role == "patients" or not _is_plainly_published(content, name)
