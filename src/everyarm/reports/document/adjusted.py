"""The sections on one population-adjusted comparison."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from everyarm.analyses.adjust.result import Adjustment
from everyarm.checks.check import Plot
from everyarm.core.notes import failures
from everyarm.core.tables import Table, columns_of
from everyarm.core.words import quoted
from everyarm.data.populations import OUTCOMES_IN_WORDS
from everyarm.plots.adjustment import figures_of
from everyarm.plots.catalogue import FIGURES
from everyarm.render.blocks import Bullets, Paragraph
from everyarm.render.grids import estimates_as_text, with_comparisons
from everyarm.reports.adjusted import Adjustments, NamedAdjustment
from everyarm.reports.document.adjusted_methods import adjusted_for, anchoring, methods
from everyarm.reports.document.appendices import convergence_table, priors_table
from everyarm.reports.document.parts import Part, shown

COMPARISON, METHODS, COVARIATES = "What was compared", "How it was adjusted", "Covariates and overlap"
WEIGHTS, MODEL, EFFECTS = "The weights", "The model of the outcome", "Adjusted and unadjusted effects"
STEPS, UNMEASURED = "One covariate at a time", "Unmeasured differences"
ASSUMPTIONS = (
    "anchored_assumption",
    "unanchored",
    "modifiers_assumed",
    "population",
    "classes_assumed",
)  # the codes of notes
IN_THE_METHODS = "interval", "outcome_model"
GUIDES = {
    "balance": "How far the studies' patients differ in each covariate. An imbalance biases the unadjusted result.",
    "overlap": "Adjustment can rely on data only where some patients resemble the target.",
    "sizes": "The patients with complete data, who were analysed.",
    "weights": "A few large weights mean that a few patients decide the result.",
    "parameters": "How the outcome depends on the covariates, and how they change the treatments' effects.",
    "interactions": "How each covariate changes a treatment's effect, and the evidence for that.",
    "integration": "Whether more points would have changed the averages over the published populations.",
    "effects": "The adjusted effect is for the target population. The unadjusted one ignores how the patients differ.",
    "parts": "The results from which the comparison is made.",
    "risks": "The average outcome that the target population would have under each treatment.",
    "conditional": "Each is the effect for one patient with the target's average covariates, and is not marginal.",
    "steps": "A large step shows a covariate that is both unbalanced and influential.",
    "tipping": "The weaker the factor that would do, the more fragile is the conclusion.",
    "measured": "An unmeasured factor may well be as strong, and as unbalanced, as these.",
    "e_values": "The nearer to 1, the less confounding it takes.",
}

UNDER_IDENTITY = GUIDES | {"conditional": "Under the identity link, these are the same as the marginal effects."}


class Figure(NamedTuple):
    name: str
    title: str
    guide: str


AFTER_TABLES = {
    "balance": Figure("balance", "Each covariate's gap from the target", "A mark on the line is balanced."),
    "weights": Figure("weights", "The weights", "A long tail to the right lowers the effective sample size."),
    "effects": Figure("adjusted", "Adjusted and unadjusted effects", "Their distance is what the adjustment did."),
    "steps": Figure("steps", "The effect as each covariate is added", "The last row is the adjusted result."),
    "measured": Figure(
        "unmeasured",
        "The unmeasured factors that would change the conclusion",
        "Any factor in the shaded part could. The dots are the covariates that were measured, for comparison.",
    ),
}


def _exhibits(fit: Adjustment, *names: str) -> Iterator[Part]:
    """Those of these tables that it has, with their figures."""
    guides = UNDER_IDENTITY if fit.model.get("link") == "identity" else GUIDES
    for name in (name for name in names if name in fit.tables):
        yield from shown(fit.table(name).without("estimand", "anchoring"), guides[name])
        if (figure := AFTER_TABLES.get(name)) and figure.name in figures_of(fit):
            yield Plot(figure.name, figure.title, partial(FIGURES[figure.name], fit), figure.guide)


def _comparison(one: NamedAdjustment) -> Iterator[Part]:
    fit, model = one.fit, one.fit.model
    measure, level = fit.estimand.measure, fit.tables["effects"].interval
    own = f', with the patients of "{model["index_study"]}"' if model.get("index_study") else ""
    scale = f"the log {measure.noun}" if measure.is_ratio else f"the {measure.noun}"
    scale = f"the {model['link']} link" if model.get("link") else scale
    facts = [
        f"Method: {fit.title[0].lower()}{fit.title[1:]}{own}. It is {anchoring(fit)}.",
        f'Target population: patients like those in "{model["target"]}".',
        f'Outcome: {OUTCOMES_IN_WORDS[model["kind"]]}, "{model["outcome"]}".',
        f"Effects: marginal {measure.plural}, each with its {level}.",
        f"Scale: the studies' results were combined on that of {scale}.",
        f"Adjusted for: {quoted(adjusted_for(fit))}.",
    ]
    if model["is_anchored"]:
        facts.append(f"Taken as effect modifiers: {quoted(model['modifiers']) or 'none'}.")
    if one.joins:
        facts.append("The adjusted comparison also enters the network, as a study.")
    yield Bullets("", tuple(facts))
    if assumed := tuple(note for note in fit.notes if note.code in ASSUMPTIONS):
        yield Bullets("What it assumes", assumed)


def _weights(one: NamedAdjustment) -> Iterable[Part]:
    return _exhibits(one.fit, "sizes", "weights") if "weights" in one.fit.tables else ()


def _model(one: NamedAdjustment) -> Iterable[Part]:
    return (
        () if "weights" in one.fit.tables else _exhibits(one.fit, "sizes", "interactions", "parameters", "integration")
    )


def _methods(one: NamedAdjustment) -> Iterator[Part]:
    yield from (Paragraph(" ".join(sentences)) for sentences in methods(one.fit) if sentences)
    if priors := one.fit.model.get("prior_distributions"):
        yield from priors_table({one.heading: priors})
        yield from convergence_table({one.heading: one.fit})


def _notes(one: NamedAdjustment) -> Iterator[Part]:
    if notes := tuple(
        note for note in one.fit.notes if note.code not in (*ASSUMPTIONS, *IN_THE_METHODS) and not failures([note])
    ):
        yield Bullets("", notes)


SECTIONS: Mapping[str, Callable[[NamedAdjustment], Iterable[Part]]] = {
    COMPARISON: _comparison,
    EFFECTS: lambda one: _exhibits(one.fit, "effects", "parts", "risks", "conditional"),
    COVARIATES: lambda one: _exhibits(one.fit, "balance", "overlap"),
    WEIGHTS: _weights,
    MODEL: _model,
    STEPS: lambda one: _exhibits(one.fit, "steps"),
    UNMEASURED: lambda one: _exhibits(one.fit, "tipping", "measured", "e_values"),
    METHODS: _methods,
    "Notes on the adjustment": _notes,
}


def effects_in_words(fit: Adjustment, column: str = "estimate") -> dict[str, str]:
    """By comparison."""
    table = with_comparisons(fit.table("effects"))
    texts = (f"{table.measure} {text}" for text in estimates_as_text(table, column))
    return dict(zip(table.columns["comparison"], texts))


def across_adjustments(adjustments: Adjustments) -> Table | None:
    """In words, since their measures and levels may differ."""
    if len(adjustments.each) < 2:
        return None
    rows = []
    for one in adjustments.each:
        unadjusted, model = effects_in_words(one.fit, "unadjusted"), one.fit.model
        method = model["method"].upper()
        name = one.heading if method in one.heading.upper() else f"{one.heading} ({method})"
        rows += [
            {"analysis": name, "comparison": pair, "target": model["target"], "adjusted": text}
            | {"unadjusted": unadjusted[pair], "interval": one.fit.tables["effects"].interval}
            for pair, text in effects_in_words(one.fit).items()
        ]
    table = Table("Marginal effects under each adjustment", columns_of(rows), dict.fromkeys(rows[0], "label"))
    return table.marked_unless(not adjustments.unconverged)
