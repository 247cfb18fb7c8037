"""The indirect comparison that a method's result makes with the published one, as tables and sentences."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from everyarm.analyses.adjust.pair.methods import Adjusted, Method
from everyarm.analyses.adjust.pair.unadjusted import NOTHING, Known
from everyarm.core.formats import Digits
from everyarm.core.notes import Caution, Note
from everyarm.core.summaries import Summary, side_of
from everyarm.core.tables import LIMITS, Table, Types, columns_of
from everyarm.core.words import quoted
from everyarm.engines.adjusting.variances import Variance
from everyarm.results.effects import COMPARISON, Comparisons
from everyarm.results.estimand import Estimand
from everyarm.results.uncertainty import Widening
from everyarm.terms.baseline_arms import Scope

LABELS: Types = {**COMPARISON, **dict.fromkeys(("estimand", "anchoring", "added", "study", "result"), "label")}


@dataclass(frozen=True, eq=False)
class Indirect:
    method: Method

    @cached_property
    def labels(self) -> Comparisons:
        pair, measure = self.method.pair, self.method.unadjusted.measure
        period = f"up to time {measure.horizon:g}" if measure.horizon else "over the studies' own follow-up"
        scope = Scope(f'patients like those in "{pair.target}"', period, measure.horizon)
        return Comparisons(
            treatments=(pair.treatment, pair.comparator),
            reference=pair.comparator,
            estimand=Estimand(measure, "marginal", scope=scope),
            level=self.method.spec.level,
            is_posterior=False,
        )

    @property
    def anchoring(self) -> str:
        return "anchored" if self.method.pair.is_anchored else "unanchored"

    def _less(self, own: Adjusted | Known, published: Known) -> tuple[Summary, float]:
        """With its p-value."""
        variance = own.variance if isinstance(own, Adjusted) else Variance(own.variance)
        sides = own.sides if isinstance(own, Adjusted) and own.sides else (variance, variance)
        estimate, limits, p_values = np.array(own.estimate - published.estimate), [], []
        for side in (one.plus(published.variance) for one in sides):
            widening, se = Widening(side.freedom), np.array(side.value**0.5)
            limits.append(widening.summary(estimate, se, self.labels.level))
            p_values.append(float(widening.p_value(estimate, se)))
        found = estimate, (variance.value + published.variance) ** 0.5, limits[0].lower, limits[1].upper
        return Summary(*map(float, found)), p_values[int(estimate < 0)]

    def _indirect(self, own: Adjusted | Known) -> Summary:
        return self._less(own, self.method.unadjusted.published)[0]

    @cached_property
    def effect(self) -> Summary:
        return self._indirect(self.method.result)

    @cached_property
    def unadjusted(self) -> Summary:
        return self._indirect(self.method.unadjusted.own)

    def _table(self, title: str, rows: list[dict[str, Any]], *notes: Note) -> Table:
        return self.labels.table(title, columns_of(rows), {**LABELS, "p": "p"}, ["estimate", "unadjusted"], notes)

    def effects(self) -> Table:
        pair = self.method.pair
        row = {"treatment": pair.treatment, "versus": pair.comparator, **self.effect.columns()}
        row |= {"p": self._less(self.method.result, self.method.unadjusted.published)[1]}
        row |= {"unanchored": not pair.is_anchored, **self.unadjusted.columns("unadjusted")}
        row |= {"estimand": "marginal", "anchoring": self.anchoring}
        title = f'Marginal {self.labels.estimand.measure.words} in the population of "{pair.target}"'
        return self._table(f"{title}, {pair.anchoring_in_words}", [row])

    def _own_results(self) -> list[tuple[dict[str, Any], Summary]]:
        """Of each study, with their labels."""
        pair, unadjusted = self.method.pair, self.method.unadjusted
        results: dict[str, Adjusted | Known] = {"unadjusted": unadjusted.own, "adjusted": self.method.result}
        results |= {} if pair.comparator == pair.anchor else {"published": unadjusted.published}
        arms = (pair.own[0].study, pair.treatment), (pair.own[0].study, pair.treatment), (pair.target, pair.comparator)
        return [
            ({"study": study, "treatment": treatment, "result": name}, self._less(one, NOTHING)[0])
            for (study, treatment), (name, one) in zip(arms, results.items())
        ]

    def parts(self) -> dict[str, Table]:
        pair, scale = self.method.pair, self.labels.estimand.measure.absolute
        if self.method.unadjusted.is_one_model or scale is None:
            return {}
        if pair.is_anchored:
            rows = [labels | one.columns() for labels, one in self._own_results()]
            return {"parts": self._table(f'Each trial\'s own marginal effect, against "{pair.anchor}"', rows)}
        rows = [
            labels | dict(zip(("estimate", *LIMITS), scale.inverse(np.array([one.estimate, one.lower, one.upper]))))
            for labels, one in self._own_results()
        ]
        table = self.labels.table(f"Each arm's own {scale.noun}", columns_of(rows), {**LABELS, "estimate": "absolute"})
        return {"parts": replace(table, measure=scale.noun.capitalize())}

    def steps(self) -> Table:
        method, names = self.method, self.method.pair.studies.covariates
        between = [self._indirect(method.adjusted_for(method.used[:count])) for count in range(1, len(method.used))]
        added = ["nothing", *(names[at] for at in method.used)]
        comparison = {"treatment": method.pair.treatment, "versus": method.pair.comparator}
        rows = [
            {"added": name, **comparison, **one.columns(), "unanchored": not method.pair.is_anchored}
            for name, one in zip(added, [self.unadjusted, *between, self.effect])
        ]
        text = "Each row adjusts for its own covariate and for those above it."
        if between and method.spec.interval == "bootstrap":
            text += " Only the last is resampled: those between have the jackknife's intervals."
        return self._table("Adding the covariates one at a time", rows, Note("about_steps", text))

    def _in_words(self, effect: Summary) -> str:
        measure = self.labels.estimand.measure
        both = np.array([[one.estimate, one.lower, one.upper] for one in (self.effect, self.unadjusted, effect)])
        with np.errstate(over="ignore"):
            both = np.exp(both) if measure.is_ratio else both
        digits = Digits.of_intervals(*both.T, is_ratio=measure.is_ratio).telling_apart(measure.no_effect, *both[2, 1:])
        estimate, lower, upper = both[2]
        return digits.interval(estimate, lower, upper, self.labels.interval)

    def findings(self) -> Iterator[str]:
        pair, measure = self.method.pair, self.labels.estimand.measure
        how = f"{self.method.spec.method.upper()}, {pair.anchoring_in_words}"
        before, after = (side_of(float(one.lower), float(one.upper)) for one in (self.unadjusted, self.effect))
        yield (
            f'In the population of "{pair.target}", the marginal {measure.words} of "{pair.treatment}" against '
            f'"{pair.comparator}" is {self._in_words(self.effect)}, by {how}. '
            f"That interval {'includes' if after == 'includes' else 'excludes'} no effect."
        )
        changed = "" if before == after else ", so the adjustment changes the conclusion"
        yield f"Without adjustment it is {self._in_words(self.unadjusted)}{changed}."

    def assumptions(self) -> Iterator[Note]:
        pair, spec = self.method.pair, self.method.spec
        if pair.is_anchored:
            text = (
                f'The comparison assumes that "{pair.anchor}" is the same in both trials, and that nothing which '
                f"differs between them changes the {self.labels.estimand.measure.noun} but "
                f"{quoted(pair.studies.modifiers)}."
            )
            yield Note("anchored_assumption", text)
            yield from spec.modifier_notes()
        else:
            yield Caution(
                "unanchored",
                "The comparison is unanchored: nothing randomised links the treatments. It assumes that nothing but "
                f"{quoted(pair.studies.covariates)} both differs between the studies and affects the outcome, which "
                "no data can confirm. The interval leaves out any bias from that.",
                [pair.own[0].study, pair.target],
            )
        text = f'The result holds for patients like those in "{pair.target}", whose summaries are taken as exact.'
        yield Note("population", text, [pair.target])
