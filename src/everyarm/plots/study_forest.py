"""The classic forest plot: each trial's arms, weight and effect, above the diamond that pools them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from everyarm.analyses.bayes.hazards.fit import HazardsFit
from everyarm.analyses.nma.fit import FrequentistFit
from everyarm.core.arrays import Array, Floats, Ints
from everyarm.core.errors import refusal
from everyarm.core.formats import Digits, number, p_in_words
from everyarm.core.summaries import wald
from everyarm.core.words import counted
from everyarm.data.dataset import Data
from everyarm.families.catalogue import FAMILIES, families_of
from everyarm.families.measures import PROBIT
from everyarm.families.normal import arm_estimates
from everyarm.families.survival.summarising import each_trials_own
from everyarm.plots.forest import Forest, Row, heading, remark
from everyarm.plots.forests import of_effects, row_of, sides_of
from everyarm.plots.look import Look
from everyarm.results.full_fit import FullFit
from everyarm.results.spec import Better
from everyarm.terms.covariates import subgroups_of

Entry = Mapping[str, Any]  # one of a table's readable rows
Pair = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Trials:
    """Each pair of arms in the randomised trials, with the reference second. Those that the fit left out are blank."""

    fit: FullFit
    look: Look

    @cached_property
    def data(self) -> Data:
        source = self.fit.source
        is_fitted = np.array([name in self.fit.treatments for name in source.treatments])
        return each_trials_own(source.keep(source.randomised & is_fitted[source.treatment]), self.fit.measure)

    @cached_property
    def arms(self) -> tuple[Ints, Ints]:
        first, second = self.data.arm_pairs
        is_turned = np.array([name == self.fit.reference for name in self.data.treatments])[self.data.treatment[first]]
        return np.where(is_turned, second, first), np.where(is_turned, first, second)

    @cached_property
    def comparisons(self) -> dict[Pair, Ints]:
        """The positions of each one's pairs."""
        which, (first, second) = self.data.direct[2], self.arms
        groups = [np.flatnonzero(which == at) for at in range(which.max() + 1)]
        names = np.array(self.data.treatments, dtype=object)[self.data.treatment]
        return {(names[first[pairs[0]]], names[second[pairs[0]]]): pairs for pairs in groups}

    @cached_property
    def effects(self) -> tuple[Floats, Floats]:
        """With their variances."""
        fit, used = self.fit, set(self.fit.data.studies)
        is_used = np.array([name in used for name in self.data.studies])[self.data.study]
        correction = fit.workings.network.correction if isinstance(fit, FrequentistFit) else None
        effect, variance = np.full((2, len(self.arms[0])), np.nan)
        known = is_used[self.arms[0]]
        effect[known], variance[known] = arm_estimates(self.data.keep(is_used), fit.measure, correction).pairs()
        return effect * np.where(self.arms[0] == self.data.arm_pairs[0], 1, -1), variance

    @cached_property
    def entries(self) -> list[dict[str, Any]]:
        effect, variance = self.effects
        columns = wald(effect, np.sqrt(variance), self.fit.level).columns()
        return self.fit.relative.table("", columns, {}, ["estimate"]).readable_rows()

    @cached_property
    def _digits(self) -> dict[str, Digits]:
        return {name: Digits.of_numbers(column) for name, column in self.data.values.items()}

    def _as_text(self, template: str, arms: Ints) -> str:
        texts = {name: one.number(self.data[name][arms].sum()) for name, one in self._digits.items()}
        return FAMILIES[str(self.data.kind[arms[0]])].filled(template, texts)

    def headers(self, sides: Pair) -> tuple[str, ...]:
        blanks = dict.fromkeys(self.data.values, "")
        header = " or ".join(
            one.filled(one.arm_column.header, blanks) for one in families_of(self.data) if one.arm_column
        )
        return tuple(f"{side}\n{header}" for side in sides) if header else ()

    def totals(self, pairs: Ints) -> tuple[str, ...]:
        [family, *others] = families_of(self.data)
        if others or not family.arm_column:
            return ()
        return tuple(self._as_text(family.arm_column.total, np.unique(side[pairs])) for side in self.arms)

    def weights(self, pairs: Ints, tau: float) -> Floats:
        """For every pair, as a share of these."""
        weights = 1 / (self.effects[1] + np.nan_to_num(tau) ** 2)
        return weights / (np.nansum(weights[pairs]) or np.nan)

    def rows(self, pairs: Ints, weights: Floats | None) -> Iterator[Row]:
        names = {pair: self.data.studies[self.data.study[self.arms[0][pair]]] for pair in pairs.tolist()}
        for pair in self.look.arranged(names, lambda pair: [names[pair]]):
            row = row_of(self.look.name(names[pair]), self.entries[pair])
            if column := FAMILIES[str(self.data.kind[self.arms[0][pair]])].arm_column:
                row = row._replace(details=tuple(self._as_text(column.cell, side[[pair]]) for side in self.arms))
            yield row if weights is None else row._replace(weight=weights[pair])

    def diamond(self, label: str, entry: Entry, pairs: Ints, weights: Floats | None) -> Row:
        weight = np.nan if weights is None or np.isnan(weights[pairs]).all() else float(np.nansum(weights[pairs]))
        return row_of(label, entry, 2)._replace(kind="diamond", details=self.totals(pairs), weight=weight)


def _heterogeneity(tau: float, statistics: Entry) -> Iterator[Row]:
    parts = [f"τ = {Digits.of_numbers(tau).number(tau)}"] if np.isfinite(tau) else []
    if statistics.get("Q_df"):
        freedom = counted(statistics["Q_df"], "degree")
        parts.append(f"Q = {number(statistics['Q'])} on {freedom} of freedom ({p_in_words(statistics['Q_p'])})")
    if np.isfinite(statistics.get("I2", np.nan)):
        parts.append(f"I² = {statistics['I2']:.0%}")
    if parts:
        yield remark(f"Heterogeneity: {'; '.join(parts)}")


def _in_subgroups(
    trials: Trials, pairs: Ints, weights: Floats | None, column: str, pooled: Mapping[str, Entry]
) -> Iterator[Row]:
    groups: Array = subgroups_of(trials.data, column)[trials.arms[0]]
    for group in trials.look.arranged(sorted(set(groups[pairs]))):
        own = pairs[groups[pairs] == group]
        yield heading(f"{trials.look.name(column)}: {trials.look.name(group)}")
        yield from trials.rows(own, weights)
        if entry := pooled.get(group):
            yield trials.diamond("Subtotal", entry, own, weights)
            yield from _heterogeneity(entry.get("tau", np.nan), entry)
    if np.isfinite(p := next(iter(pooled.values()), {}).get("p_difference", np.nan)):
        yield remark(f"Test for differences between subgroups: {p_in_words(p)}")


def _subgroups(fit: FullFit, column: str | None) -> tuple[str | None, dict[Pair, dict[str, Entry]]]:
    """Those of the fit's own covariate, in a meta-analysis of two treatments; or else each pooled by itself."""
    own = [name for name, value in fit.estimand.at.items() if isinstance(value, str) and len(fit.treatments) == 2]
    if own and column in (None, *own):
        column, [other] = column or own[0], fit.relative.others
        entries = [entry for entry in fit.table("subgroups").readable_rows() if entry["covariate"] == column]
        return column, {(other, fit.reference): {entry["level"]: entry for entry in entries}}
    if column is not None and not isinstance(fit, FrequentistFit):
        raise refusal("subgroups are pooled by themselves only in `nma`", "Plot its fit, or use `covariates`.")
    pooled: dict[Pair, dict[str, Entry]] = {}
    for entry in fit.table("pairwise", subgroup=column).readable_rows() if column else ():
        pooled.setdefault((entry["treatment"], entry["versus"]), {})[entry["subgroup"]] = entry
    return column, pooled


def _by_pair(fit: FullFit, table: str) -> dict[Pair, Entry]:
    return {(entry["treatment"], entry["versus"]): entry for entry in fit.table(table).readable_rows()}


def by_study(fit: FullFit, better: Better | None, subgroup: str | None = None, *, look: Look) -> Forest:
    fit = fit.on_link_scale
    if fit.measure == PROBIT and not fit.relative.cuts:
        raise refusal("a study's own probit difference is not computed", "Plot a fit with the logit link.")
    trials, is_network, league = Trials(fit, look), len(fit.treatments) > 2, _by_pair(fit, "league")
    column, subgroups = _subgroups(fit, subgroup)
    levels = [level for pooled in subgroups.values() for level in pooled]
    look.require_among(fit.treatments, fit.source.studies, levels, [column] if column else [])
    direct = _by_pair(fit, "pairwise") if is_network and isinstance(fit, FrequentistFit) else {}
    own_tau = float(found.estimate) if (found := fit.parameter_summaries.get("tau")) else np.nan
    if isinstance(fit, HazardsFit) and not fit.measure.is_ratio:  # its τ is on another scale
        own_tau = np.nan
    rows: list[Row] = []
    for pair in look.arranged(trials.comparisons, lambda pair: pair):
        pairs, pooled = trials.comparisons[pair], direct.get(pair)
        tau = pooled.get("tau", np.nan) if pooled else own_tau
        weights = trials.weights(pairs, tau) if pooled or not is_network else None
        rows += [heading(look.comparison(*pair))] if is_network else []
        if column:
            rows += _in_subgroups(trials, pairs, weights, column, subgroups.get(pair, {}))
        else:
            rows += trials.rows(pairs, weights)
        if pooled and len(pairs) > 1:
            rows += [trials.diamond("Direct estimate", pooled, pairs, weights), *_heterogeneity(tau, pooled)]
        if is_network:
            rows.append(row_of("Network estimate", league[pair], 1)._replace(kind="diamond"))
        else:
            label = "Predicted" if fit.estimand.at else "Random effects" if fit.is_random else "Common effect"
            rows += [] if fit.estimand.has_subgroups else [trials.diamond(label, league[pair], pairs, weights)]
            rows += _heterogeneity(tau, fit.statistics)
    sides = sides_of(fit, None, look)
    forest = of_effects(fit, rows, better, sides)
    return replace(
        forest,
        axis=f"{fit.measure.name} ({100 * fit.level:g}% interval)" if fit.relative.is_posterior else forest.axis,
        details=trials.headers(("Treatment", "Comparator") if is_network else sides),
        caption=" ".join(_captions(fit, rows)),
    )


def _captions(fit: FullFit, rows: list[Row]) -> Iterator[str]:
    if len(fit.treatments) > 2 or not fit.estimand.has_subgroups:
        subject = "Only the network estimates are" if len(fit.treatments) > 2 else "Only the last diamond is"
        yield from (f"{subject} adjusted. {note}" if fit.estimand.at else note for note in fit.estimand.notes[:1])
        yield from fit.estimand.notes[1:]
    if isinstance(fit, HazardsFit) and fit.measure.is_ratio and fit.measure.horizon:
        yield f"Each trial's own is Cox's ratio over all its follow-up, and a diamond is the {fit.measure.words}."
    elif isinstance(fit, HazardsFit) and fit.measure.horizon:
        yield "Each trial's own is from its Kaplan-Meier curves. A trial is not shown unless they reach the horizon."
    is_by_variance = isinstance(fit, FrequentistFit) and fit.resolved.likelihood == "normal" and fit.spec.is_model_1
    if any(np.isfinite(row.weight) for row in rows) and (fit.estimand.at or not is_by_variance):
        yield "Each trial's own effect and weight are by inverse variance, and only approximate what this model uses."
    if any(row.kind == "point" and np.isnan(row.estimate) for row in rows):
        yield "A trial that is not estimable has no events, or only events, and was left out."
