"""The findings in plain words, and the warnings that matter."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from everyarm.data.errors import Caution, counted, in_words
from everyarm.report.outcome import Outcome
from everyarm.reporting.formats import limits, number, p_in_words, with_limits
from everyarm.reporting.overview import size_in_words
from everyarm.results.fit import Fit
from everyarm.results.table import beside

MOST_SPELT_OUT = 5
MOST_TIPPING_SENTENCES = 8


def _direction(row: dict[str, Any], better: str | None) -> str:
    if row["estimate"] is None:
        return "not estimable"
    side = "higher" if row["lower"] > 0 else "lower" if row["upper"] < 0 else None
    return "unclear" if side is None else side if better is None else "better" if side == better else "worse"


def _per_1000(events: float) -> str:
    return f"{events:.0f}" if events >= 10 else f"{events:.2g}"


def _change(events: float) -> str:
    return f"{_per_1000(abs(events))} {'more' if events > 0 else 'fewer'}"


def _effects(outcome: Outcome, fit: Fit) -> Iterator[str]:
    table = fit.table("effects")
    directions, readable = [_direction(row, outcome.better) for row in table.records()], table.readable()
    if len(table) > MOST_SPELT_OUT:
        phrases = {"unclear": "not clearly different", "not estimable": "not estimable"}
        for direction in dict.fromkeys(sorted(directions)):
            names = [name for name, one in zip(table["treatment"], directions) if one == direction]
            yield (
                f"Against {fit.reference}, {counted(len(names), 'treatment is', 'treatments are')} "
                f"{phrases.get(direction, direction)}: {in_words(names, most=8)}."
            )
        return
    risks = outcome.tables.get(f"{fit.model['analysis']} risks")
    absolute = {row["treatment"]: row for row in risks.records()} if risks and risks.title == "Absolute risks" else {}
    for at, (name, direction) in enumerate(zip(table["treatment"], directions)):
        if direction == "not estimable":
            yield f"The effect of {name} against {fit.reference} cannot be estimated from these events."
            continue
        verb = {
            "unclear": "is not clearly different from",
            "better": "does better than",
            "worse": "does worse than",
        }.get(direction, f"gives a {direction} outcome than")
        sentence = (
            f"{name} {verb} {fit.reference}: {fit.measure.words} {number(readable['estimate'][at])} "
            f"({table.interval} {limits(readable['lower'][at], readable['upper'][at])})"
        )
        sentence += ", unanchored." if "unanchored" in readable and readable["unanchored"][at] else "."
        if name in absolute and absolute[name].get("per_1000") is not None:
            change, lower, upper = (
                _change(absolute[name][beside("per_1000", part) if part else "per_1000"])
                for part in ("", "lower", "upper")
            )
            base = _per_1000(1000 * absolute[fit.reference]["estimate"])
            sentence += (
                f" In 1,000 patients, of whom {base} would have the event under {fit.reference}, that is {change} "
                f"({lower} to {upper})."
            )
        yield sentence


def _network(outcome: Outcome, fit: Fit) -> Iterator[str]:
    kind = fit.model["analysis"]
    if kind == "nma" and "bayes" in outcome.fits:
        ours, theirs = (
            {row["treatment"]: _direction(row, None) for row in one.table("effects").records()}
            for one in (fit, outcome.fits["bayes"])
        )
        differing = [name for name in ours if theirs.get(name) != ours[name]]
        verdict = f"another conclusion for {in_words(differing, most=8)}" if differing else "the same conclusions"
        yield f"These are the frequentist results. The Bayesian analysis reaches {verdict}."
    if (ranks := outcome.tables.get(f"{kind} ranks")) and len(ranks) > 2:
        chance = ranks["rank_1"][0]
        yield (
            f"{ranks['treatment'][0]} ranks highest, with a probability of "
            f"{'over 99%' if chance > 0.99 else f'{chance:.0%}'} of being the best."
        )
    tau = fit.parameter_summaries.get("tau")
    if tau and np.isfinite(tau.estimate):
        spread = f", and I² is {fit.statistics['I2']:.0%}" if fit.statistics.get("Q_df") else ""
        yield (
            "The SD of effects between trials, τ, is "
            f"{with_limits(float(tau.estimate), float(tau.lower), float(tau.upper))}{spread}."
        )
    if (tests := outcome.tables.get("nma inconsistency")) and np.isfinite(p := tests["p"][-1]):
        yield (
            f"Direct and indirect evidence {'disagree' if p < 0.05 else 'show no clear disagreement'} "
            f"(design-by-treatment test, {p_in_words(p)})."
        )


def _borrowing(outcome: Outcome) -> Iterator[str]:
    if (table := outcome.tables.get("borrow beside_rct_only")) and len(table) <= MOST_SPELT_OUT:
        fit, columns = outcome.fits["borrow"], table.readable()
        for at, name in enumerate(columns["treatment"]):
            borrowed, alone = (
                with_limits(
                    *(float(columns[name][at]) for name in (stem, beside(stem, "lower"), beside(stem, "upper")))
                )
                for stem in ("estimate", "rct_only")
            )
            if np.isfinite(columns["estimate"][at]):
                against = (
                    f"against {alone} from the trials alone"
                    if np.isfinite(columns["rct_only"][at])
                    else "and is unanchored: no trial supports it"
                )
                yield (
                    f"With single-arm studies added as a sensitivity analysis ({fit.model['label']}), the marginal "
                    f"{fit.measure.words} for {name} is {borrowed}, {against}."
                )
    if outcome.tipping and len(outcome.tipping.findings) <= MOST_TIPPING_SENTENCES:
        yield from outcome.tipping.conclusions


def findings(outcome: Outcome) -> tuple[str, ...]:
    single = int((~outcome.data.randomised[outcome.data.first_arm]).sum())
    size = (
        f"The evidence is {size_in_words(outcome.data)}."
        + f" {counted(single, 'study is', 'studies are')} single-arm or not randomised." * bool(single)
    )
    primary = list(outcome.network_fits.values())[:1]
    randomised = [sentence for fit in primary for sentence in (*_effects(outcome, fit), *_network(outcome, fit))]
    return size, *randomised, *_borrowing(outcome)


def warnings(outcome: Outcome) -> tuple[str, ...]:
    """Apart from those about convergence, which come before the findings."""
    cautions: list[str] = [
        note for fit in outcome.fits.values() for note in fit.notes[not fit.converged :] if isinstance(note, Caution)
    ]
    cautions += [
        f"The {label} analysis is missing. {outcome.omitted[kind]}"
        for kind, label in (("nma", "frequentist"), ("bayes", "Bayesian"))
        if kind in outcome.omitted
    ]
    cautions += [f'The part "{part}" is missing. {outcome.omitted[part]}' for part in outcome.failed]
    if "borrow" in outcome.omitted and not outcome.data.randomised.all():
        cautions.append(f"The single-arm studies could not be used. {outcome.omitted['borrow']}")
    if (conflict := outcome.tables.get("borrow conflict")) and (
        clashing := conflict["treatment"][conflict["p"] < 0.05].tolist()
    ):
        cautions.append(f"The single-arm studies of {in_words(clashing, most=8)} conflict with the randomised arms.")
    if (egger := outcome.tables.get("nma egger")) and egger["p"][0] < 0.05 and egger["df"][0] >= 8:
        cautions.append(
            f"Small studies report different effects from large ones (Egger's test, {p_in_words(egger['p'][0])})."
        )
    return tuple(dict.fromkeys(map(str, cautions)))
