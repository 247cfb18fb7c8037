"""Where a study that was adjusted to another's population came from."""

from collections.abc import Mapping
from dataclasses import dataclass

from everyarm.core.notes import Notes

# A study's results by treatment: the one that was compared, and then any anchor. If there are two, they also have the
# `estimate` and `se` that a study of contrasts would.
Totals = Mapping[str, Mapping[str, float]]
UNNAMED_TARGET = "Published study"  # stands in where the summaries name none


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """It holds totals and no patient's row. They tell the same patients again, under whatever name."""

    study: str
    target: str
    method: str
    kind: str  # the family of its arms as they were observed
    measure: str  # on whose scale the study has the adjustment's variance
    horizon: float | None
    covariates: tuple[str, ...]  # those that were adjusted for
    unadjusted: Totals
    published: Totals  # the target's, which are none if it gave only its population
    brings_target: bool  # the data have the adjustment's copy of it, which gives way to any other
    notes: Notes

    @property
    def label(self) -> str:
        return f'the {self.method} of "{self.study}" to "{self.target}"'
