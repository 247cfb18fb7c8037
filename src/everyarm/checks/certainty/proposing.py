"""From a fit to the proposed judgements of each of its comparisons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np

from everyarm.checks.certainty import domains
from everyarm.checks.certainty.domains import Estimate, Proposed, Split, Varying, unassessed
from everyarm.checks.certainty.rules import Span
from everyarm.checks.inconsistency import p_with_unknown_tau
from everyarm.checks.margin import Margin, between_measures
from everyarm.checks.small_studies import LEAST_FREEDOM, OF_ONE_SIZE
from everyarm.checks.sources import Sources
from everyarm.checks.stand_in import stand_in, with_prediction
from everyarm.core.arrays import Floats
from everyarm.core.formats import digits_of, p_in_words
from everyarm.core.notes import has_note, studies_noted
from everyarm.core.tables import LIMITS
from everyarm.core.words import counted, quoted
from everyarm.data.selection import NO_TRIALS, direct_trials
from everyarm.readers.judgements import DOMAINS, NOT_ASSESSED
from everyarm.results.full_fit import FullFit
from everyarm.results.spec import Rule

WHOLLY = 1 - 1e-7
OF_MISSING_RESULTS = "study_without_values", "arm_incomplete"  # the codes of notes
UNBOUNDED = unassessed("The events give no estimate.")
ONE_COMPARISON = Proposed("no", "With two treatments, there is no indirect evidence to disagree with.")
UNANCHORED = Proposed("major", "No trial links the two, so nothing can test the comparison across studies.", 1)


@dataclass(frozen=True, eq=False)
class Proposer:
    sources: Sources
    margin: Margin
    rule: Rule
    order: Sequence[str] | None  # of the treatments, for Egger's test

    @property
    def fit(self) -> FullFit:
        return self.sources.fit

    @cached_property
    def bounds(self) -> Floats:
        return self.margin.bounds(self.sources.second)

    @cached_property
    def trials(self) -> list[int]:
        """That make each comparison directly."""
        direct, effects = direct_trials(self.fit.data), self.sources.effects
        pairs = map(frozenset, zip(effects["treatment"], effects["versus"]))
        return [direct.get(pair, NO_TRIALS).trials for pair in pairs]

    @cached_property
    def estimates(self) -> list[Estimate]:
        effects, measure = self.sources.effects, self.fit.measure
        digits = digits_of(effects)
        values = np.c_[effects["estimate"], effects["lower"], effects["upper"], self.bounds.T].tolist()
        signs = np.where(effects["treatment"] < effects["versus"], 1, -1).tolist()
        return [
            Estimate(value, Span(lower, upper), Span(below, above), measure, effects.interval, digits, sign)
            for (value, lower, upper, below, above), sign in zip(values, signs)
        ]

    @cached_property
    def _varying(self) -> list[Varying | None]:
        sources, other = self.sources, with_prediction(self.fit)
        limits = np.full((4, len(sources.first)), np.nan)
        if other is not None:
            rows, first, second = sources.among(other.treatments)
            table = sources.effects if other is self.fit else other.relative.between(first, second)
            limits[:, rows] = [table[f"{kind}{limit}"] for kind in ("prediction_", "") for limit in LIMITS]
            limits = between_measures(self.fit, limits, sources.second, other.measure, self.fit.measure)
        return [None if np.isnan(ends[0]) else Varying(Span(*ends[:2]), Span(*ends[2:])) for ends in limits.T.tolist()]

    @cached_property
    def _splits(self) -> dict[tuple[str, str], Split | bool]:
        """For each direct comparison, both ways round: its split, or else whether it rests on its own trials alone."""
        splits: dict[tuple[str, str], Split | bool] = {}
        if (checked := stand_in(self.fit)) is None:
            return splits
        table, place = checked.table("node_split"), {name: at for at, name in enumerate(self.fit.treatments)}
        limits = np.array([table[f"{kind}_{limit}"] for kind in ("direct", "indirect") for limit in LIMITS])
        ways = (
            (table["treatment"], table["versus"], limits),
            (table["versus"], table["treatment"], -limits[[1, 0, 3, 2]]),
        )
        for names, versus, own in ways:
            comparators = np.array([place.get(name, 0) for name in versus])
            rescaled = between_measures(self.fit, own, comparators, checked.measure, self.fit.measure).T.tolist()
            for pair, ends, p, share in zip(zip(names, versus), rescaled, table["p"], table["direct_share"]):
                splits[pair] = (
                    bool(share > WHOLLY) if np.isnan(p) else Split(Span(*ends[:2]), Span(*ends[2:]), float(p))
                )
        return splits

    @cached_property
    def _global_test(self) -> tuple[float, float]:
        """Its p, with τ taken as known and as unknown."""
        if not (checked := stand_in(self.fit)):
            return np.nan, np.nan
        tests = checked.table("inconsistency")
        return float(tests["p"][-1]), p_with_unknown_tau(tests)

    def _incoherence(self, at: int, pair: tuple[str, str]) -> Proposed:
        group = self.fit.data.group
        if group[self.sources.first[at]] != group[self.sources.second[at]]:
            return UNANCHORED
        if len(self.fit.treatments) == 2:
            return ONE_COMPARISON
        if isinstance(split := self._splits.get(pair), Split):
            source = ", in the frequentist model of the trials" if self.fit.relative.is_posterior else ""
            return domains.from_split(self.estimates[at], split, source)
        p, with_unknown_tau = self._global_test
        is_alone = split or np.isnan(p)  # without a loop, only its own multi-arm trials can add to it
        return domains.from_global_test(
            p, with_unknown_tau, is_direct=(True if is_alone else None) if self.trials[at] else False
        )

    @cached_property
    def _about_reporting(self) -> tuple[str, tuple[float, ...]]:
        """What bears on every comparison: in words, and the numbers that do not depend on the treatments' order."""
        checked, sentences = stand_in(self.fit), list[str]()
        order = [name for name in self.order or () if checked and name in checked.treatments]
        test = checked and checked.table("egger", order=order or None)
        if not test or np.isnan(test["p"][0]) or has_note(test.notes, OF_ONE_SIZE.code):
            sentences.append("The trials are too few, or too alike in size, for a test of small-study effects.")
        else:
            power = ", with little power" if test["df"][0] < LEAST_FREEDOM else ""
            sentences.append(f"Over all the trials, Egger's test gives {p_in_words(test['p'][0])}{power}.")
        if lacking := sorted(set().union(*(studies_noted(self.fit.data.notes, code) for code in OF_MISSING_RESULTS))):
            sentences.append(f"Results are missing from {quoted(lacking, most=4)}.")
        names = crc32("\n".join(sorted(self.fit.data.studies)).encode())
        return " ".join(sentences), (len(lacking), float(np.nansum(self.fit.data["n"])), names)

    def _reporting(self, at: int) -> Proposed:
        studies = counted(len(self.fit.data.studies), "study", "studies")
        direct = f"{self.trials[at] or 'none'} {'compares' if self.trials[at] < 2 else 'compare'} the two in a trial"
        numbers = len(self.fit.data.studies), self.trials[at], *self._about_reporting[1]
        return Proposed(NOT_ASSESSED, f"Of {studies}, {direct}. {self._about_reporting[0]}", numbers=numbers)

    def _of(self, at: int, pair: tuple[str, str]) -> dict[str, Proposed]:
        estimate, by_level = self.estimates[at], self.sources.by_level
        if np.isnan([estimate.value, *estimate.unimportant]).any():
            return dict.fromkeys(DOMAINS, UNBOUNDED)
        shares = {topic: matrix[at].tolist() for topic, matrix in by_level.items()}
        return {
            "within_study_bias": domains.from_ratings("rob", shares.get("rob"), self.rule),
            "reporting_bias": self._reporting(at),
            "indirectness": domains.from_ratings("indirectness", shares.get("indirectness"), self.rule),
            "imprecision": domains.imprecision(estimate),
            "heterogeneity": domains.heterogeneity(estimate, self._varying[at], is_own=self.fit.is_random),
            "incoherence": self._incoherence(at, pair),
        }

    def proposals(self) -> Iterator[tuple[tuple[str, str], dict[str, Proposed]]]:
        effects = self.sources.effects
        for at, pair in enumerate(zip(effects["treatment"].tolist(), effects["versus"].tolist())):
            yield pair, self._of(at, pair)
