"""CINeMA's rules, and ours for the overall rating. Each gives a number of steps: 0 for no concerns, to 2 for major."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from everyarm.results.spec import Rule

NO_SHARE = 1e-9
SPLIT_P, SOME_P, MAJOR_P = 0.10, 0.10, 0.05
NOT_RANDOMISED = "not_randomised"
MOSTLY = 0.5  # of an estimate, from which it starts as non-randomised evidence does in GRADE
RELATED = (  # of each group, only the worst counts
    (NOT_RANDOMISED, "within_study_bias"),
    ("reporting_bias",),
    ("indirectness",),
    ("imprecision", "heterogeneity", "incoherence"),
)


class Span(NamedTuple):
    lower: float
    upper: float

    def is_within(self, other: "Span") -> bool:
        return other.lower < self.lower and self.upper < other.upper

    @property
    def includes_no_effect(self) -> bool:
        return self.lower <= 0 <= self.upper

    def ends_reached(self, unimportant: "Span") -> int:
        return int(self.lower <= unimportant.lower) + int(self.upper >= unimportant.upper)

    def areas_entered(self, unimportant: "Span") -> tuple[bool, bool, bool]:
        """Below the range of effects that are too small to matter, within it, and above it."""
        within = self.lower < unimportant.upper and self.upper > unimportant.lower
        return self.lower < unimportant.lower, within, self.upper > unimportant.upper


def average_level(shares: Sequence[float]) -> float:
    return sum(level * share for level, share in enumerate(shares, 1))


def of_shares(shares: Sequence[float], rule: Rule) -> int:
    """From the shares at the three levels."""
    if rule == "average":
        return int(average_level(shares) + 0.5 + NO_SHARE) - 1
    if rule == "majority":
        return next(level for level, share in enumerate(shares) if share >= max(shares) - NO_SHARE)
    return max(level for level, share in enumerate(shares) if share > NO_SHARE)


def count_of(interval: Span, confidence: Span, unimportant: Span) -> int:
    """How many other conclusions an interval allows: the `confidence` interval itself, or that of a prediction."""
    if not interval.includes_no_effect and not confidence.is_within(unimportant):
        return 0
    return interval.ends_reached(unimportant)


def of_split(direct: Span, indirect: Span, p: float, unimportant: Span) -> int:
    if p >= SPLIT_P:
        return 0
    areas = zip(direct.areas_entered(unimportant), indirect.areas_entered(unimportant))
    return min(sum(ours != theirs for ours, theirs in areas), 2)


def of_global_test(p: float) -> int:
    return int(p <= SOME_P) + int(p <= MAJOR_P)


def counted_once(steps: Mapping[str, int]) -> dict[str, int]:
    """The steps down that count: for each group of related concerns, those of its worst."""
    worst = (max(group, key=lambda name: steps.get(name, 0)) for group in RELATED)
    return {name: steps[name] for name in worst if steps.get(name)}
