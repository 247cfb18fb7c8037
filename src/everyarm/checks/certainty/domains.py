"""Each domain's proposed judgement of one comparison, with its reason in numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from everyarm.checks.certainty import rules
from everyarm.checks.certainty.rules import Span
from everyarm.core.formats import MOST_DECIMALS, Digits, number_beside, p_in_words, percent
from everyarm.core.words import in_words
from everyarm.data.rating_names import TOPICS, Topic
from everyarm.families.measures import Measure
from everyarm.readers.judgements import CONCERNS, NOT_ASSESSED
from everyarm.results.spec import Rule

SLACK = 0.03  # of an interval's length
AT_EACH_LEVEL: dict[Topic, tuple[str, ...]] = {
    "rob": ("at low risk of bias", "with some concerns about bias", "at high risk of bias"),
    "indirectness": ("of low indirectness", "of moderate indirectness", "of high indirectness"),
}


class Proposed(NamedTuple):
    judgement: str
    reason: str
    most_steps: int = 2  # that it may cost the overall rating
    numbers: tuple[float, ...] = ()  # behind it, the same whichever way round the comparison is
    slack: float = 0.01  # within which they are taken as unchanged, since a sampler's are never the same twice


class Varying(NamedTuple):
    """Under random effects."""

    prediction: Span
    interval: Span


class Split(NamedTuple):
    direct: Span
    indirect: Span
    p: float


@dataclass(frozen=True)
class Estimate:
    """With ratios as their logs."""

    value: float
    interval: Span
    unimportant: Span  # the effects that are too small to matter
    measure: Measure
    kind: str  # of the interval, such as "95% CI"
    usual_digits: Digits
    sign: int  # that turns it so that its treatments are in alphabetical order

    def _as_read(self, values: Iterable[float]) -> list[float]:
        return [float(np.exp(min(one, 700))) if self.measure.is_ratio else one for one in values]

    def digits(self, *spans: Span) -> Digits:
        """Enough to show on which side of each mark every limit lies, and of the range's ends the estimate."""
        marks, limits = self._as_read([*self.unimportant, 0]), self._as_read(end for span in spans for end in span)
        own = self._as_read([self.value] if self.interval in spans else [])
        pairs = [*product(marks, limits), *product(marks[:2], own)]
        near = [(mark, limit) for mark, limit in pairs if mark != limit]
        decimals = self.usual_digits.decimals
        while decimals < MOST_DECIMALS and any(round(a, decimals) == round(b, decimals) for a, b in near):
            decimals += 1
        return replace(self.usual_digits, decimals=decimals)

    def proposing(self, judgement: str, reason: str, *spans: Span) -> Proposed:
        numbers = tuple(end for span in (*spans, self.unimportant) for end in sorted(self.sign * one for one in span))
        return Proposed(judgement, reason, numbers=numbers, slack=SLACK * (self.interval.upper - self.interval.lower))

    def limits(self, span: Span, digits: Digits) -> str:
        return digits.limits(*self._as_read(span))

    @cached_property
    def in_words(self) -> str:
        digits = self.digits(self.interval)
        value = digits.number(*self._as_read([self.value]))
        return f"The {self.measure.words} is {value} ({self.kind} {self.limits(self.interval, digits)})"

    def about_range(self, digits: Digits) -> str:
        return f"effects from {self.limits(self.unimportant, digits)} are too small to matter"

    def allowed_by(self, span: Span) -> str:
        if span.is_within(self.unimportant):
            return "has only effects that are too small to matter"
        if not span.includes_no_effect and not self.interval.is_within(self.unimportant):
            return "lies on one side of no effect"
        if span.ends_reached(self.unimportant) == 2:
            return "includes an important effect in each direction"
        return (
            f"includes both {'no effect' if span.includes_no_effect else 'an unimportant effect'} and an important one"
        )


def unassessed(reason: str) -> Proposed:
    return Proposed(NOT_ASSESSED, reason)


def _share(share: float) -> str:
    return "under 0.1%" if share < 0.0005 else percent(share).replace(".0%", "%")


def from_ratings(topic: Topic, shares: Sequence[float] | None, rule: Rule) -> Proposed:
    """`shares` are at each of LEVELS."""
    if shares is None:
        return unassessed(f"The data do not rate the studies' {TOPICS[topic]}.")
    unrated, low, some, high = shares
    if unrated > 1 - rules.NO_SHARE:
        return unassessed(f"None of the studies behind it has a rating of {TOPICS[topic]}.")
    kinds = zip((low, some, high, unrated), (*AT_EACH_LEVEL[topic], "with no rating, which count as high"))
    parts = [(_share(share), kind) for share, kind in kinds if share > rules.NO_SHARE]
    listed = [
        f"{share} {'from those' if at else 'comes from studies'} {kind}" for at, (share, kind) in enumerate(parts)
    ]
    reason, counted = f"Of its evidence, {in_words(listed)}.", (low, some, high + unrated)
    if rule == "average" and len(parts) > 1:
        average = rules.average_level(counted)
        reason += f" From 1 to 3, their average level is {number_beside(average, 1.5 if average < 2 else 2.5)}."
    return Proposed(CONCERNS[rules.of_shares(counted, rule)], reason, numbers=tuple(shares))


def imprecision(estimate: Estimate) -> Proposed:
    interval = estimate.interval
    reason = (
        f"{estimate.in_words}, and {estimate.about_range(estimate.digits(interval))}. The interval "
        f"{estimate.allowed_by(interval)}."
    )
    return estimate.proposing(CONCERNS[rules.count_of(interval, interval, estimate.unimportant)], reason, interval)


def heterogeneity(estimate: Estimate, varying: Varying | None, *, is_own: bool) -> Proposed:
    """A fit that `is_own` has random effects. Any other must not gain from an interval that leaves them out."""
    if varying is None:
        return unassessed("Too few trials bear on this effect to show how far it varies between them.")
    own, unimportant, prediction = estimate.interval, estimate.unimportant, varying.prediction
    covering = Span(min(prediction.lower, own.lower), max(prediction.upper, own.upper))
    before, after = (rules.count_of(span, own, unimportant) for span in (own, covering))
    digits, steps = estimate.digits(prediction), after - before
    source = "" if is_own else " (by a frequentist model of the trials with random effects)"
    reason = (
        f"In a new trial the {estimate.measure.words} could be from {estimate.limits(prediction, digits)}{source}, and "
        f"{estimate.about_range(digits)}. {'Unlike' if steps else 'Like'} the {estimate.kind}, that "
        f"{estimate.allowed_by(covering)}."
    )
    if not is_own and (widened := rules.count_of(varying.interval, varying.interval, unimportant)) > max(before, steps):
        limits = estimate.limits(varying.interval, estimate.digits(varying.interval))
        reason, steps = f"{reason} That model's interval for the estimate itself is {limits}.", widened
    return estimate.proposing(CONCERNS[steps], reason, prediction, own)


def _p(p: float) -> str:
    return f"p = {number_beside(p, rules.SPLIT_P)}" if round(p, 3) == rules.SPLIT_P else p_in_words(p)


def from_split(estimate: Estimate, split: Split, source: str) -> Proposed:
    digits, steps = estimate.digits(split.direct, split.indirect), rules.of_split(*split, estimate.unimportant)
    direct, indirect = (estimate.limits(span, digits) for span in (split.direct, split.indirect))
    reason = f"Direct evidence gives {direct}, and indirect evidence {indirect}{source}."
    if split.p >= rules.SPLIT_P:
        return estimate.proposing("no", f"{reason} They do not clearly disagree ({_p(split.p)}).", *split[:2])
    extent = "but allow the same conclusions", "and differ in one conclusion", "and lead to different conclusions"
    reason += f" They disagree ({_p(split.p)}), {extent[steps]}, given that {estimate.about_range(digits)}."
    return estimate.proposing(CONCERNS[steps], reason, *split[:2])


def from_global_test(p: float, with_unknown_tau: float, *, is_direct: bool | None) -> Proposed:
    """`p` is NaN where there is no loop. `is_direct` is None where it has both kinds of evidence, but no split."""
    lead = {
        True: "It rests on direct evidence alone",
        False: "It rests on indirect evidence alone",
        None: "Its direct and indirect evidence cannot be set side by side",
    }[is_direct]
    if np.isnan(p):
        return Proposed("major", f"{lead}, and the network has no loop in which to test it.", 0 if is_direct else 1)
    reason = f"{lead}. Over the whole network, the design-by-treatment test of disagreement gives {_p(p)}."
    steps = rules.of_global_test(p)
    if np.isfinite(with_unknown_tau) and rules.of_global_test(with_unknown_tau) < steps:
        reason += f" CINeMA's rule uses that, but allowing for the uncertainty in τ, {_p(with_unknown_tau)}."
    return Proposed(CONCERNS[steps], reason, 0 if is_direct else 2, (p,))
