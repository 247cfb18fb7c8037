"""What has changed since an earlier report, as values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from everyarm.core.notes import Notes
from everyarm.core.tables import Table
from everyarm.reports.verdicts import Verdict

Cause = Literal["data", "method", "version", "unknown"]


class Changed(NamedTuple):
    what: str
    before: str
    now: str


@dataclass(frozen=True)
class Reversal:
    """A conclusion that has changed."""

    treatment: str
    versus: str
    before: Verdict
    now: Verdict
    causes: tuple[Cause, ...]
    unanchored: bool
    with_single_arms: bool  # it is of the sensitivity analysis that adds them
    by_structure: bool = False
    extrapolated: bool = False


@dataclass(frozen=True, kw_only=True)
class Changes:
    is_new: bool = False  # the earlier report lacks this outcome
    added: tuple[str, ...] = ()  # studies
    removed: tuple[str, ...] = ()
    altered: tuple[str, ...] = ()
    reading: tuple[Changed, ...] = ()  # the options with which the data are read
    methods: tuple[Changed, ...] = ()
    reversals: tuple[Reversal, ...] = ()
    ranked_first: tuple[str, str] | None = None  # before and now, if they differ
    regraded: tuple[Changed, ...] = ()  # the comparisons whose certainty differs
    estimates: tuple[Table, ...] = ()
    notes: Notes = ()

    @property
    def of_data(self) -> bool:
        return bool(self.added or self.removed or self.altered)


def shown(value: Any) -> str:
    """An option's value."""
    if isinstance(value, Mapping):
        return ", ".join(f"{name} = {shown(item)}" for name, item in value.items()) or "none"
    if isinstance(value, tuple | list):
        return ", ".join(map(shown, value)) or "none"
    if isinstance(value, float):
        return f"{value:g}"
    return "none" if value is None else str(value)
