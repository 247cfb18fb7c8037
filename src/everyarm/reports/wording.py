"""Each kind of finding, in plain words."""

from collections.abc import Sequence
from dataclasses import replace
from functools import singledispatch

import numpy as np

from everyarm.analyses.tipping.wording import tipping_sentence
from everyarm.checks.check import SIGNIFICANT
from everyarm.core.formats import Digits, p_in_words
from everyarm.core.notes import Note
from everyarm.core.summaries import Side
from everyarm.core.words import counted, in_words, quoted
from everyarm.reports.changes import Cause, Changed, Reversal
from everyarm.reports.claims import claim_in_words, grounds_of
from everyarm.reports.concluding import MOST_SPELT_OUT, findings_of
from everyarm.reports.findings import (
    Borrowed,
    Claims,
    Comparison,
    Consistency,
    Disagreement,
    EvidenceBase,
    Focus,
    Heterogeneity,
    Interval,
    MethodsAgreement,
    Models,
    NoTipping,
    Pooled,
    Ranking,
    Reach,
    Scenario,
    Scenarios,
    Subgroups,
    Tally,
    Tipping,
    Update,
)
from everyarm.reports.outcome import Outcome
from everyarm.reports.verdicts import Verdict, in_a_cell

VERBS: dict[Verdict, str] = {
    "better": "does better than",
    "worse": "does worse than",
    "higher": "gives a higher outcome than",
    "lower": "gives a lower outcome than",
    "unclear": "is not clearly different from",
}
PLURAL_VERBS: dict[Verdict, str] = {
    "better": "do better than",
    "worse": "do worse than",
    "higher": "give a higher outcome than",
    "lower": "give a lower outcome than",
    "unclear": "are not clearly different from",
}
INTERVALS: dict[Verdict, str] = {
    "better": "shows a benefit",
    "worse": "shows a harm",
    "higher": "shows a higher outcome",
    "lower": "shows a lower outcome",
    "unclear": "shows no clear difference",
}
CAUSES: dict[Cause, str] = {
    "data": "the change in the data",
    "method": "the change in the method",
    "version": "a change in the software",
    "unknown": "the data or the method, which cannot be told apart",
}
EFFECTIVE_SIZES = "Cluster trials count at their effective sizes, which are less than the numbers randomised."
MOST_SIZES, MOST_DISAGREEMENTS = 12, 4
MANY_TESTS = 20  # of which one is expected to be significant
CONCLUSIONS: dict[Side, str] = {
    "above": "a higher outcome",
    "below": "a lower outcome",
    "includes": "no clear difference",
    "not estimable": "no estimate",
}


@singledispatch
def worded(finding: object) -> str:
    raise TypeError(f"{type(finding).__name__} has no wording")


def sentences_of(outcome: Outcome) -> tuple[str, ...]:
    return tuple(map(worded, findings_of(outcome)))


@worded.register
def _note(note: Note) -> str:
    return str(note)


@worded.register
def _evidence_base(found: EvidenceBase) -> str:
    sentences = [f"The evidence is {found.whole}."]
    if found.has_effective_sizes:
        sentences.append(EFFECTIVE_SIZES)
    if found.adjusted:
        sentences.append(f"That counts {in_words(found.adjusted)} at an effective size, after population adjustment.")
    if found.not_randomised:
        sentences.append(f"{counted(found.not_randomised, 'study is', 'studies are')} single-arm or not randomised.")
    if found.used:
        subject = "The randomised comparisons" if found.only_trials_used else "The primary results"
        without = f", without {quoted(found.left_out, 'or', most=8)}" if found.left_out else ""
        sentences.append(f"{subject} rest on {found.used}{without}.")
    return " ".join(sentences)


def change_in_words(events: float, digits: Digits) -> str:
    size = digits.number(abs(events))
    if events and not float(size):
        size = f"under {digits.number(10.0**-digits.decimals)}"
    return f"{size} {'more' if events > 0 else 'fewer'}" if events else "no more or fewer"


def _with_limits(interval: Interval, no_effect: float | None = None, kind: str = "") -> str:
    """A limit that would round to no effect gets the digits that show its side."""
    digits = interval.digits
    if no_effect is not None:
        digits = digits.telling_apart(no_effect, interval.lower, interval.upper)
    return digits.interval(interval.estimate, interval.lower, interval.upper, kind)


def _caveat(found: Comparison | Disagreement | Reversal) -> str:
    if found.by_structure:
        return " by the model's structure alone"
    if found.extrapolated:
        return " by extrapolation beyond the curves"
    return " in an unanchored comparison" if found.unanchored else ""


def _when(period: str | None) -> str:
    return f" {period}" if period else ""


@worded.register
def _comparison(found: Comparison) -> str:
    if found.verdict == "not estimable":
        return f"The effect of {found.treatment} against {found.versus} cannot be estimated from these studies."
    lead = f"{found.treatment} {VERBS[found.verdict]} {found.versus}{_caveat(found)}"
    if claim := found.claim:
        lead = f"{claim_in_words(claim, found.treatment, found.versus + _caveat(found))} ({grounds_of(claim)})"
    sentence = f"{lead}: {found.measure} {_with_limits(found.effect, found.no_effect, found.interval)}."
    if (absolute := found.per_1000) is None or not np.isfinite(absolute.change.estimate):
        return sentence
    change = absolute.change
    middle, lower, upper = (
        change_in_words(events, change.digits) for events in (change.estimate, change.lower, change.upper)
    )
    event = f"reach {absolute.threshold}" if absolute.threshold else "have the event"
    link = "the curves, whose hazard ratio varies, give" if absolute.is_from_curves else "that is"
    return (
        f"{sentence} In 1,000 patients, of whom {absolute.digits.number(absolute.under_reference)} would {event} "
        f"under {found.versus}{_when(absolute.period)}, {link} {middle} ({lower} to {upper})."
    )


def _names(found: Tally | Claims) -> list[str]:
    return [
        (one.versus if found.of_focus else one.treatment)
        + (" (unanchored)" if one.unanchored else "")
        + (" (by structure)" if one.by_structure else "")
        + (" (extrapolated)" if one.extrapolated else "")
        for one in found.comparisons
    ]


def _sizes(found: Tally | Claims) -> str:
    first = found.comparisons[0]
    sizes = [
        f"{_with_limits(one.effect, one.no_effect, one.interval if one is first else '')} "
        f"{'against' if found.of_focus else 'for'} {name}"
        for one, name in zip(found.comparisons, _names(found))
    ]
    return f"The {first.measure} is {in_words(sizes, most=None if found.of_focus else MOST_SIZES)}."


@worded.register
def _tally(found: Tally) -> str:
    first, count, names = found.comparisons[0], len(found.comparisons), in_words(_names(found))
    if found.verdict == "not estimable":
        pair = f"{first.treatment} against {names}" if found.of_focus else f"{names} against {first.versus}"
        return f"The effect of {pair} cannot be estimated from these studies."
    if count == 1:
        return _comparison(replace(first, per_1000=None))
    lead = f"{first.treatment} {VERBS[found.verdict]} {count} comparators"
    if not found.of_focus:
        lead = f"{count} treatments {PLURAL_VERBS[found.verdict]} {first.versus}"
    return f"{lead}. {_sizes(found)}"


@worded.register
def _claims(found: Claims) -> str:
    first, count = found.comparisons[0], len(found.comparisons)
    if count == 1 or first.claim is None:
        return _comparison(replace(first, per_1000=None))
    sides = (first.treatment, f"{count} comparators") if found.of_focus else (f"{count} treatments", first.versus)
    lead = claim_in_words(first.claim, *sides, is_plural=not found.of_focus)
    return f"{lead} ({grounds_of(first.claim)}). {_sizes(found)}"


@worded.register
def _focus(found: Focus) -> str:
    if not found.studies:
        return f"No study of {found.treatment}, the treatment under appraisal, has this outcome."
    if found.method is None:
        return f"No model could estimate the effect of {found.treatment}, the treatment under appraisal."
    source = (
        "is known only from "
        f"{counted(found.studies, 'single-arm or non-randomised study', 'single-arm or non-randomised studies')}"
    )
    if found.trials:
        source = "is in trials that share no treatment with the rest"
    return (
        f"{found.treatment}, the treatment under appraisal, {source}. So it is compared across studies (by "
        f"{found.method}), and randomisation does not protect a comparison that is marked unanchored."
    )


def _disagreement(one: Disagreement) -> str:
    if one.verdict == "not estimable":
        return f"{one.treatment} against {one.versus} cannot be estimated"
    size = _with_limits(one.effect, one.no_effect).replace(" (", ", ").removesuffix(")")
    if one.is_bare:
        pair = f"{one.treatment} against {one.versus}{_caveat(one)}"
        return f"the interval for {pair} {INTERVALS[one.verdict]} ({one.measure} {size})"
    return f"{one.treatment} {VERBS[one.verdict]} {one.versus}{_caveat(one)} ({one.measure} {size})"


def _otherwise(differences: Sequence[Disagreement]) -> str:
    rest = len(differences) - MOST_DISAGREEMENTS
    more = [counted(rest, "more conclusion differs", "more conclusions differ")] if rest > 0 else []
    return in_words([*map(_disagreement, differences[:MOST_DISAGREEMENTS]), *more])


def _the_models(names: Sequence[str], one: str, many: str) -> str:
    return f"The {in_words(names)} {f'model {one}' if len(names) == 1 else f'models {many}'}"


@worded.register
def _models(found: Models) -> str:
    also = ", and the draws for an economic model," if found.has_draws else ""
    sentences = [f"These results{also} are from the primary model, which is the {found.primary} one."]
    if found.uses_single_arms:
        sentences.append("It includes the single-arm studies, by comparing arms across studies.")
    if found.lack_focus:
        sentences.append(
            f"The models of the trials alone cannot estimate {found.lack_focus}, so they are compared with it only for "
            "the other treatments, against the reference."
        )
    if found.agreeing:
        scope = " for those" if found.lack_focus else _about(found.about)
        sentences.append(f"{_the_models(found.agreeing, 'reaches', 'reach')} the same conclusions{scope}.")
    for at, (name, differences) in enumerate(found.disagreeing.items()):
        sentences.append(f"{'Under' if at else 'But under'} the {name} model, {_otherwise(differences)}.")
    if found.unconverged:
        sentences.append(f"{_the_models(found.unconverged, 'did', 'did')} not converge, and cannot be compared.")
    return " ".join(sentences)


def changes_in_words(changes: Sequence[Changed]) -> str:
    return in_words((f"the {one.what} from {one.before} to {one.now}" for one in changes), most=4)


def _about(focus: str | None) -> str:
    return f" about {focus}" if focus else ""


def _scenario(found: Scenario, about: str | None) -> str:
    subject = f'The scenario "{found.title}"'
    if not found.converged:
        return f"{subject} did not converge, and cannot be compared."
    lost = in_words((f"{treatment} against {versus}" for treatment, versus in found.lost), most=4)
    if not found.shared:
        return f"{subject} has no estimate of {lost}, and so cannot be compared."
    what = _otherwise(found.differences) or f"no {'other ' if lost else ''}conclusion{_about(about)} changes"
    sentences = [f"{subject} changes the {found.model} model, and not the primary one."] if found.model else []
    sentences += [f"{'It' if sentences else subject} has no estimate of {lost}."] if lost else []
    sentences.append(f"There, {what}." if sentences else f'In the scenario "{found.title}", {what}.')
    if found.switches and found.differences:
        sentences.append(
            f"That may be because its method follows suit, and changes {changes_in_words(found.switches)}."
        )
    return " ".join(sentences)


@worded.register
def _scenarios(found: Scenarios) -> str:
    agreeing = [one.title for one in found.each if one.converged and not (one.differences or one.model or one.lost)]
    sentences = [_scenario(one, found.about) for one in found.each if one.title not in agreeing]
    if agreeing:
        sentences.append(f"No conclusion{_about(found.about)} changes in the scenario {quoted(agreeing, 'or')}.")
    return " ".join(sentences)


def _reversal(one: Reversal) -> str:
    now = f"{one.treatment} against {one.versus} can no longer be estimated"
    if one.now != "not estimable":
        now = f"{one.treatment} now {VERBS[one.now]} {one.versus}{_caveat(one)}".replace(" now is ", " is now ")
    before = (
        "there was no estimate"
        if one.before == "not estimable"
        else f"the conclusion was {quoted([in_a_cell(one.before)])}"
    )
    lead = "With the single-arm studies, " if one.with_single_arms else ""
    return f"{lead}{now}, where {before}. That is because of {in_words(CAUSES[cause] for cause in one.causes)}."


@worded.register
def _update(found: Update) -> str:
    if found.is_new:
        return "The earlier report did not have this outcome."
    kinds = {"added": found.added, "removed": found.removed, "altered": found.altered}
    studies = [f"{counted(len(names), 'study was', 'studies were')} {verb}" for verb, names in kinds.items() if names]
    sentences = [
        f"Since the earlier report, {in_words(studies) or 'no study has changed'}.",
        f"The method has changed: {changes_in_words(found.methods)}." if found.methods else "The method is the same.",
        *map(_reversal, found.reversals[:MOST_SIZES]),
    ]
    if len(found.reversals) > MOST_SIZES:
        sentences.append(
            f"{counted(len(found.reversals) - MOST_SIZES, 'other conclusion has', 'other conclusions have')} changed."
        )
    if found.regraded:
        changes = (f"from {one.before} to {one.now} for {one.what}" for one in found.regraded)
        sentences.append(f"Certainty has changed {in_words(changes, most=MOST_SIZES)}.")
    if found.ranked_first:
        sentences.append(f"{found.ranked_first[1]} now ranks highest, in place of {found.ranked_first[0]}.")
    elif found.is_compared and not (found.reversals or found.regraded):
        sentences.append("No conclusion has changed.")
    return " ".join(sentences)


@worded.register
def _subgroups(found: Subgroups) -> str:
    subject = f'the subgroups of "{found.column}"'
    if not found.tested:
        return f"No comparison has trials in two of {subject}, so they cannot be compared."
    if found.differing:
        clashes = (f"{one.treatment} against {one.versus} ({p_in_words(one.p)})" for one in found.differing)
        return f"The effect differs between {subject} for {in_words(clashes, most=5)}."
    tests = p_in_words(found.tested[0].p) if len(found.tested) == 1 else f"{len(found.tested)} comparisons tested"
    return f"The effect does not clearly differ between {subject} ({tests})."


def _chance(share: float) -> str:
    if share > 0.99:
        return "over 99%"
    return "under 1%" if share < 0.01 else f"{share:.0%}"


@worded.register
def _ranking(found: Ranking) -> str:
    best = "the best of those ranked" if found.unranked or found.unanchored else "the best"
    of_highest, of_likeliest = _chance(found.chance_of_highest), _chance(found.chance_of_likeliest)
    if found.tied[1:]:
        sentence = f"{in_words(found.tied, most=8)} rank highest, and the model takes them to be equal."
    elif of_highest == of_likeliest:
        sentence = f"{found.highest} ranks highest, with a probability of {of_highest} of being {best}."
    else:
        sentence = (
            f"{found.highest} has the highest {found.score}, but {found.likeliest} is likeliest to be {best} "
            f"({of_likeliest}, against {of_highest})."
        )
    if found.by_structure:
        sentence += f" The place of {in_words(found.by_structure)} rests on the model's structure alone."
    if found.extrapolated:
        sentence += f" The place of {in_words(found.extrapolated)} rests on extrapolation beyond the curves."
    if found.certainty:
        sentence += f" The certainty of {found.highest} against {found.second}, which ranks next, is {found.certainty}."
    if found.unranked:
        sentence += f" {in_words(found.unranked, most=8)} could not be estimated from the trials, nor ranked."
    if found.unanchored:
        verb = "is" if len(found.unanchored) == 1 else "are"
        sentence = f"{in_words(found.unanchored, most=8)} {verb} unanchored, and so not ranked. {sentence}"
    return sentence


@worded.register
def _heterogeneity(found: Heterogeneity) -> str:
    spread = "" if found.i2 is None else f", and I² is {found.i2:.0%}"
    size = _with_limits(found.tau) if found.tau else "estimated for each comparison"
    lead = f"After adjusting for {in_words(found.adjusted_for)}, " if found.adjusted_for else ""
    return " ".join([f"{lead}τ, {found.meaning}, is {size}{spread}.", *found.notes])


@worded.register
def _consistency(found: Consistency) -> str:
    overall = f"(design-by-treatment test, {p_in_words(found.p)})"
    clashes = [f"{one.treatment} against {one.versus} ({p_in_words(one.p)})" for one in found.clashes]
    where = f"{len(clashes)} of {counted(found.tested, 'comparison')} tested: {in_words(clashes, most=5)}"
    by_chance = round(SIGNIFICANT * found.tested)
    chance = f" By chance alone, about {by_chance} would seem to." if found.tested >= MANY_TESTS else ""
    where += ", where the plan's own prior counts as indirect evidence" if found.with_prior else ""
    if found.disagrees:
        located = f", most clearly in {where}.{chance}" if clashes else "."
        is_unreplicated = np.isnan(found.p_with_unknown_tau)
        doubt = " No design has two studies, so heterogeneity could be the cause." if is_unreplicated else ""
        return f"Direct and indirect evidence disagree {overall}{located}{doubt}"
    if found.p < SIGNIFICANT:
        return (
            f"Direct and indirect evidence may disagree {overall}, but heterogeneity could be the cause: allowing for "
            f"the uncertainty in τ, {p_in_words(found.p_with_unknown_tau)}."
        ) + (f" They differ in {where}.{chance}" if clashes else "")
    if clashes:
        whole = f"The network as a whole does not show it {overall}."
        return f"Direct and indirect evidence disagree in {where}.{chance} {whole}"
    return f"Direct and indirect evidence show no clear disagreement {overall}."


@worded.register
def _borrowed(found: Borrowed) -> str:
    if not np.isfinite(found.effect.estimate):
        return f"With single-arm studies added ({found.method}), the effect of {found.treatment} is not estimable."
    if found.unanchored:
        against = f"and is unanchored: no trial links it to {found.versus}"
    elif not found.informs_trials:
        return f"Under {found.method}, the single-arm studies say nothing of {found.treatment} against {found.versus}."
    elif np.isfinite(found.trials_alone.estimate):
        against = f"against {_with_limits(found.trials_alone)} from the trials alone"
    else:
        against = "where the trials' events alone give no estimate"
    return (
        f"With single-arm studies added as a sensitivity analysis ({found.method}), the {found.measure} for "
        f"{found.treatment} against {found.versus}{_when(found.period)} is {_with_limits(found.effect)}, {against}."
    )


@worded.register
def _reach(found: Reach) -> str:
    change = "gives or moves" if found.is_affected else "makes no clear difference to"
    return (
        f"Adding the single-arm studies ({found.method}) {change} the result against {found.versus} for "
        f"{in_words(found.treatments, most=8)}."
    )


@worded.register
def _methods_agreement(found: MethodsAgreement) -> str:
    if not found.dissent:
        ways, reach = (f"{len(found.others)} other ways", "reach") if found.others[1:] else ("other way", "reaches")
        return f"The {ways} of adding single-arm studies {reach} the same conclusions as {found.method}."
    if len(found.dissent) > MOST_SPELT_OUT:
        treatments = in_words((one.treatment for one in found.dissent), most=8)
        return (
            f"Other ways of adding single-arm studies reach another conclusion against {found.versus} for {treatments}."
        )
    sentences = [f"Other ways of adding single-arm studies reach another conclusion against {found.versus}."]
    for one in found.dissent:
        theirs = in_words(f"{CONCLUSIONS[side]} under {in_words(labels)}" for side, labels in one.others.items())
        name = one.treatment + (" (unanchored)" if one.unanchored else "")
        sentences.append(f"For {name}, {found.method} gives {CONCLUSIONS[one.side]}, but there is {theirs}.")
    return " ".join(sentences)


@worded.register
def _tipping(found: Tipping) -> str:
    return tipping_sentence(found.point, found.threshold, found.biased, found.versus)


@worded.register
def _no_tipping(found: NoTipping) -> str:
    return (
        f"Under {found.method}, the conclusion for {in_words(found.treatments, most=8)} against {found.versus} held "
        "under every assumption about the single-arm studies that was tried."
    )


@worded.register
def _pooled(found: Pooled) -> str:
    typical, new = found.typical, found.new_study
    return (
        f"From {counted(found.studies, 'study', 'studies')} of {found.treatment}, the pooled {found.noun} is "
        f"{_with_limits(typical, kind=found.interval)}. In a new study it "
        f"could be from {new.digits.limits(new.lower, new.upper)}."
    )
