"""The table of certainty, and the check that gives it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from everyarm.checks.certainty.overall import OF_NOT_RANDOMISED, THE_RULE, domain_in_words, overall, steps_down
from everyarm.checks.certainty.overruling import Cell, Reviewer, require_known_treatments, unused_notes
from everyarm.checks.certainty.proposing import UNBOUNDED, Proposer
from everyarm.checks.certainty.rules import NOT_RANDOMISED, counted_once
from everyarm.checks.check import Check, Exhibit
from everyarm.checks.margin import Margin, idle_baseline_notes
from everyarm.checks.sources import Sources
from everyarm.core.errors import refusal
from everyarm.core.notes import Caution, Note
from everyarm.core.tables import EFFECT_MARKS, Table, Types, columns_of
from everyarm.core.words import in_words, studies_in_words
from everyarm.data.rating_names import TOPICS, UNRATED
from everyarm.data.ratings import ADD_RATINGS, studies_at
from everyarm.readers.judgements import DOMAINS, NOT_ASSESSED, OVERALL, read_judgements
from everyarm.readers.sources import Source
from everyarm.results.effects import COMPARISON
from everyarm.results.full_fit import FullFit
from everyarm.results.spec import Better, CertaintySpec, GivenBaseline, Rule

TITLE = "Certainty of the evidence"
CELLS = *DOMAINS, OVERALL
LOWERING = NOT_RANDOMISED, *DOMAINS
BY_RULE: dict[Rule, str] = {
    "average": "the average of the studies' levels, weighted by their contributions",
    "majority": "the level that contributes most",
    "highest": "the highest level that contributes at all",
}


def reason_column(cell: str) -> str:
    return f"{cell}_reason"


def steps_column(concern: str) -> str:
    return f"{concern}_steps"


TYPES: Types = {
    **COMPARISON,
    "trials": "count",
    NOT_RANDOMISED: "share",
    **dict.fromkeys((*CELLS, *map(reason_column, CELLS), "overruled", "evidence_changed"), "label"),
    "proposed": "flag",
    **dict.fromkeys(map(steps_column, LOWERING), "count"),
}


def _row(cells: Mapping[str, Cell], steps: Mapping[str, int]) -> dict[str, Any]:
    return {
        **{name: cell.judgement for name, cell in cells.items()},
        "proposed": cells[OVERALL].own is None,
        "overruled": ", ".join(name for name, cell in cells.items() if cell.own),
        "evidence_changed": ", ".join(name for name, cell in cells.items() if cell.earlier is not None),
        **{steps_column(name): steps.get(name, 0) for name in LOWERING},
        **{reason_column(name): cell.reason for name, cell in cells.items()},
    }


def _rows(proposer: Proposer, reviewer: Reviewer) -> Iterator[dict[str, Any]]:
    sources = proposer.sources
    for at, (pair, proposals) in enumerate(proposer.proposals()):
        cells = {name: reviewer.cell(pair, name, proposed) for name, proposed in proposals.items()}
        if proposals["imprecision"] is UNBOUNDED:
            steps, rating = dict[str, int](), UNBOUNDED
        else:
            steps = steps_down(cells, float(sources.not_randomised[at]) if sources.leans[at] else None)
            rating = overall(cells, steps, proposer.estimates[at])
        yield _row({**cells, OVERALL: reviewer.cell(pair, OVERALL, rating)}, counted_once(steps))


def _notes(proposer: Proposer, rows: Sequence[Mapping[str, Any]]) -> Iterator[Note]:
    sources, fit = proposer.sources, proposer.fit
    yield from proposer.margin.notes()
    yield THE_RULE
    if sources.leans.any():
        yield OF_NOT_RANDOMISED
    if topics := in_words(TOPICS[topic] for topic in sources.by_level):
        yield Note("rule", f"The {topics} of an estimate is {BY_RULE[proposer.rule]}.")
    yield from sources.notes if sources.by_level else sources.left_out
    for topic, words in TOPICS.items():
        if unrated := studies_at(fit.data, UNRATED, topic):
            subject = studies_in_words(unrated, "has", "have")
            yield Note("unrated_as_high", f"{subject} no rating of {words}, which is counted as high.", unrated)
    if "rob" not in sources.by_level and any(row[OVERALL] == NOT_ASSESSED for row in rows):
        text = "The data do not rate the studies' risk of bias, without which certainty cannot be rated."
        yield Caution("no_ratings", text).advising(ADD_RATINGS)
    changed = [
        f"{domain_in_words(name)} for {treatment} against {versus}"
        for row, treatment, versus in zip(rows, sources.effects["treatment"], sources.effects["versus"])
        for name in filter(None, row["evidence_changed"].split(", "))
    ]
    if changed:
        text = f"The evidence has changed since the reviewers judged {in_words(changed, most=4)}."
        yield Caution("evidence_changed", text).advising("Review each, and edit its reason to confirm it.")
    yield from fit.estimand.notes


def certainty_table(proposer: Proposer, reviewer: Reviewer) -> Table:
    sources, fit, rows = proposer.sources, proposer.fit, list(_rows(proposer, reviewer))
    effects, (below, above) = sources.effects, proposer.bounds
    columns = dict(effects.only(*COMPARISON, "estimate", "lower", "upper", *EFFECT_MARKS).columns)
    columns |= {"trials": proposer.trials, "unimportant_lower": below, "unimportant_upper": above}
    if sources.has_other_evidence:
        columns[NOT_RANDOMISED] = np.where(sources.leans, sources.not_randomised, np.nan)
    table = fit.relative.table(
        TITLE, columns | columns_of(rows), TYPES, ["estimate", "unimportant"], _notes(proposer, rows)
    )
    return table.marked_unless(fit.converged and proposer.margin.converged)


def certainty(
    fit: FullFit,
    important: float | str | None = None,
    rule: Rule = "average",
    judgements: Source | None = None,
    baseline_risk: GivenBaseline = None,
) -> Table:
    """The certainty of each comparison: CINeMA's six domains with their reasons, and a proposed overall rating.

    Args:
        important: The smallest effect that matters: a ratio, a difference, or a text such as "20 per 1000".
        rule: How the studies' ratings become an estimate's: "average", "majority" or "highest".
        judgements: A file or table of your own, which replace the proposed ones. See docs/certainty.md.
        baseline_risk: The reference's, where `important` is per 1,000. By default it comes from the data.

    Returns:
        A row for each pair of treatments. A domain is "no", "some", "major" or "not assessed".

    Example:
        >>> rated = ea.nma("example:diabetes").certainty(important=1.2)
        >>> rated.loc[0, ["treatment", "versus", "imprecision", "certainty"]].tolist()
        ['ACE inhibitor', 'Placebo', 'some', 'moderate']
    """
    spec = CertaintySpec(important=important, rule=rule)
    if spec.important is None:
        remedy = 'Give `important`: a ratio such as 1.2, a difference, or "20 per 1000".'
        raise refusal("certainty needs the smallest effect that matters", remedy)
    own = () if judgements is None else read_judgements(judgements)
    require_known_treatments(own, fit.source.treatments)
    outcomes = {one.outcome.casefold() for one in own} - {""}
    if named := {origin.outcome.casefold() for origin in fit.source.origins if origin.outcome}:
        outcomes &= named
    elif len(outcomes) > 1:
        raise refusal("the judgements are of several outcomes, and the data name none", "Give this one's rows.")
    margin = Margin(fit, spec.important, baseline_risk)
    reviewer = Reviewer([one for one in own if one.outcome.casefold() in ("", *outcomes)])
    table = certainty_table(Proposer(Sources.of(fit), margin, spec.rule, None), reviewer)
    return table.noting(*unused_notes(own, reviewer.used), *idle_baseline_notes(baseline_risk, margin))


def domains_table(table: Table) -> Table:
    """As it is printed. A star marks a judgement of the reviewers' own, and two that its evidence has changed."""
    rows = table.rows()

    def marked(name: str) -> list[str]:
        return [
            row[name] + "*" * sum(name in row[column].split(", ") for column in ("overruled", "evidence_changed"))
            for row in rows
        ]

    shown = table.only(*COMPARISON, "estimate", "lower", "upper", *EFFECT_MARKS, NOT_RANDOMISED, "not_converged")
    headers = {name: domain_in_words(name).capitalize() for name in LOWERING}
    headers[OVERALL] = "Certainty (proposed)" if any(table["proposed"]) else "Certainty"
    shown = replace(shown, columns={**shown.columns, **{name: marked(name) for name in CELLS}}, headers=headers)
    key = "* The reviewers' own judgement." + (
        " ** Its evidence has since changed." if any(table["evidence_changed"]) else ""
    )
    return shown.noting(Note("own_judgement", key)) if any(table["overruled"]) else shown


def reasons_table(table: Table) -> Table:
    """A row for each domain of each comparison, and for its overall rating."""
    rows = [
        {name: row[name] for name in COMPARISON}
        | {"domain": domain_in_words(name).capitalize(), "judgement": row[name], "reason": row[reason_column(name)]}
        for row in table.rows()
        for name in CELLS
    ]
    columns = columns_of(rows)
    return Table("The reason for each judgement", columns, dict.fromkeys(columns, "label"))


def _exhibits(fit: FullFit, table: Table, better: Better | None) -> list[Exhibit]:
    main = table.take(np.flatnonzero(table["versus"] == fit.reference))
    rest = [Note("rows_left_out", "These are against the reference. The JSON has those of every comparison.")]
    return [domains_table(table), reasons_table(main).noting(*rest if len(main) < len(table) else ())]


def _method(fit: FullFit, table: Table) -> str:
    return (
        "Certainty was assessed in the six domains of CINeMA (Nikolakopoulou et al. 2020), and worded after "
        "Santesso et al. 2020. The overall ratings are proposed by a rule that the table of domains states, unless "
        "they are marked as the reviewers' own."
    )


CERTAINTY = tuple(
    Check(
        name="certainty",
        under_structure="none",
        over_time=("HR",),
        analysis=analysis,
        title=TITLE,
        run=certainty,
        needs_arguments=True,
        exhibits=_exhibits,
        method=_method,
        citations={
            "Nikolakopoulou et al. 2020": (
                "Nikolakopoulou A, Higgins JPT, Papakonstantinou T, Chaimani A, Del Giovane C, Egger M, Salanti G. "
                "CINeMA: an approach for assessing confidence in the results of a network meta-analysis. PLoS Medicine "
                "2020;17:e1003082."
            ),
            "Santesso et al. 2020": (
                "Santesso N, Glenton C, Dahm P, et al. GRADE guidelines 26: informative statements to communicate the "
                "findings of systematic reviews of interventions. Journal of Clinical Epidemiology 2020;119:126."
            ),
        },
    )
    for analysis in ("nma", "bayes", "borrow")
)
