"""What an interval concludes, and of which comparisons a report speaks."""

from collections.abc import Mapping
from typing import Any, Literal

from everyarm.core.summaries import side_of
from everyarm.results.fit import Fit
from everyarm.results.spec import Better

Verdict = Literal["better", "worse", "higher", "lower", "unclear", "not estimable"]
Pair = tuple[str, str]  # a treatment, and what it is set against
Entry = Mapping[str, Any]  # a row of effects, with ratios as their logs
IN_A_CELL: dict[Verdict, str] = {"unclear": "no clear difference"}


def verdict_of(entry: Entry | None, better: Better | None) -> Verdict:
    side = "not estimable" if entry is None else side_of(entry["lower"], entry["upper"])
    if side == "includes":
        return "unclear"
    if side == "not estimable":
        return "not estimable"
    direction: Better = "higher" if side == "above" else "lower"
    if better is None:
        return direction
    return "better" if direction == better else "worse"


def is_clear(entry: Entry | None) -> bool:
    return verdict_of(entry, None) in ("higher", "lower")


def in_a_cell(verdict: Verdict) -> str:
    return IN_A_CELL.get(verdict, verdict)


def by_pair(fit: Fit, table: str = "league") -> dict[Pair, Entry]:
    return {(row["treatment"], row["versus"]): row for row in fit.table(table).rows()}


def against(fit: Fit, reference: str) -> list[Pair]:
    return [(name, reference) for name in fit.treatments if name != reference]


def pairs_of(fit: Fit, focus: str | None) -> list[Pair]:
    """The focus against each other treatment, from the reference on; or without one, each against the reference."""
    if focus is None or focus not in fit.treatments:
        return against(fit, fit.reference)
    return [(focus, name) for name in dict.fromkeys((fit.reference, *fit.treatments)) if name != focus]
