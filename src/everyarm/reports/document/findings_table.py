"""A summary of findings as it is printed, with a footnote for each step down."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, product
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from everyarm.checks.certainty.overall import STEPS, domain_in_words
from everyarm.checks.certainty.rules import NOT_RANDOMISED
from everyarm.checks.certainty.table import LOWERING, reason_column, steps_column
from everyarm.core.formats import UNDEFINED, Digits, digits_of
from everyarm.core.notes import Note, once_each
from everyarm.core.tables import Table, caveat_of
from everyarm.core.words import counted, in_words
from everyarm.families.catalogue import absolute_scale
from everyarm.readers.judgements import DOMAINS, NOT_ASSESSED, OVERALL
from everyarm.render.blocks import Grid
from everyarm.reports.claims import claim_in_words, share_in_words
from everyarm.reports.comparing import PER_1000, capitalised, leading_fit
from everyarm.reports.outcome import Outcome, part_of
from everyarm.reports.primary import model_name
from everyarm.reports.summary_of_findings import (
    RANK,
    SUMMARY,
    at_baseline,
    claim_of,
    further_baselines,
    rated_rows,
    summary_key,
)
from everyarm.reports.verdicts import Entry
from everyarm.reports.wording import change_in_words
from everyarm.results.full_fit import FullFit

GUIDE = (
    "Each row gives the trials that compare the two treatments, the effect from all the evidence, and what it means. "
    "An absolute effect is the outcome with the treatment against that with its comparator, each rounded by itself. A "
    "letter leads to the reason for a rating."
)
HEADERS = {
    "comparison": "Comparison",
    "outcome": "Outcome",
    "direct": "Direct trials",
    "effect": "Relative effect",
    "absolute": "Absolute effect",
    "certainty": "Certainty",
    "rank": "Rank",
    "meaning": "What it means",
}
PROPOSED = Note("certainty_proposed", "A rating is proposed by a rule, unless it is marked as the reviewers' own.")
BESIDE_TRIALS = "It leans on single-arm or non-randomised studies, or on the plan's own prior on the effects."


class Line(NamedTuple):
    cells: Mapping[str, str]
    further: Mapping[str, str]  # the absolute effects at other baselines, by their headers
    footnotes: Sequence[str]


def _direct(row: Entry) -> str:
    if not row["trials"]:
        return "None: across studies" if row.get("unanchored") else "Indirect only"
    patients = f", {counted(int(row['patients']), 'patient')}" if np.isfinite(row["patients"]) else ""
    return counted(row["trials"], "trial") + patients


def _effects(table: Table, fit: FullFit) -> Iterator[str]:
    usual = digits_of(table)
    for row in table.readable_rows():
        digits = usual.telling_apart(fit.measure.no_effect, row["lower"], row["upper"])
        text = digits.interval(row["estimate"], row["lower"], row["upper"], table.interval)
        marked = f"{fit.measure.name} {text}{caveat_of(row)}"
        yield "Not estimable" if np.isnan(row["estimate"]) else marked


def _absolute(table: Table, fit: FullFit, number: int) -> list[str] | None:
    def column(name: str) -> list[float]:
        return table[at_baseline(name, number)].tolist()

    if at_baseline("treatment_mean", number) in table.columns:
        show, means = digits_of(table).number, zip(column("treatment_mean"), column("comparator_mean"))
        return [UNDEFINED if np.isnan(own) else f"Mean {show(own)} against {show(under)}" for own, under in means]
    if at_baseline("treatment_risk", number) not in table.columns:
        return None
    unit = "per 1,000" + (" units of exposure" if absolute_scale(fit.data, fit.measure).noun == "rate" else "")
    digits, texts = Digits.of_events([column(name) for name in PER_1000]), []
    for own, under, *changes in zip(*map(column, ("treatment_risk", "comparator_risk", *PER_1000))):
        if np.isnan([under, *changes]).any():
            texts.append(UNDEFINED)
            continue
        middle, lower, upper = (change_in_words(events, digits) for events in changes)
        texts.append(f"{digits.number(own)} against {digits.number(under)} {unit}: {middle} ({lower} to {upper})")
    return texts


def _footnotes(row: Entry) -> Iterator[str]:
    if not row["proposed"] or np.isnan(row["estimate"]):
        yield row[reason_column(OVERALL)]
        return
    for name in (name for name in LOWERING if row[steps_column(name)]):
        lead = f"Down {STEPS[row[steps_column(name)]]} for {domain_in_words(name)}."
        yield f"{lead} {BESIDE_TRIALS if name == NOT_RANDOMISED else row[reason_column(name)]}"
    for name in filter(None, row["overruled"].split(", ")):
        if not row[steps_column(name)]:
            yield f"No step of its own for {domain_in_words(name)}. {row[reason_column(name)]}"
    if unassessed := [domain_in_words(name) for name in DOMAINS if row[name] == NOT_ASSESSED]:
        yield f"Not assessed, and so could lower it further: {in_words(unassessed)}."


def _certainty(row: Entry) -> str:
    parts = [capitalised(row[OVERALL])]
    parts += [] if row["proposed"] else ["the reviewers' own"]
    parts += ["evidence changed since it was judged"] if row["evidence_changed"] else []
    parts += [share_in_words(share)] if np.isfinite(share := row.get(NOT_RANDOMISED, np.nan)) else []
    return "; ".join(parts)


def _rank(row: Entry) -> str:
    rank, lower, upper = (row[name] for name in RANK)
    if np.isnan(rank):
        return UNDEFINED
    return f"{rank:g} ({lower:g} to {upper:g})" + (f" for {row['versus']}" if row["ranked"] == row["versus"] else "")


def _at(fit: FullFit, baseline: float) -> str:
    is_mean = not absolute_scale(fit.data, fit.measure).counts_events
    return f"At {f'a mean of {baseline:g}' if is_mean else f'{1000 * baseline:,g} per 1,000'} under {fit.reference}"


def _lines(outcome: Outcome, fit: FullFit, table: Table) -> Iterator[Line]:
    rated, first = rated_rows(outcome, fit), _absolute(table, fit, 1)
    further = {
        _at(fit, baseline): texts
        for number, baseline in enumerate(further_baselines(outcome), 2)
        if (texts := _absolute(table, fit, number))
    }
    for at, (row, effect) in enumerate(zip(table.rows(), _effects(table, fit))):
        own = rated[pair := (row["treatment"], row["versus"])]
        claim = claim_of(outcome, own)
        cells = {
            "comparison": " vs ".join(pair),
            "direct": _direct(row),
            "effect": effect,
            "certainty": _certainty(own),
        }
        cells["meaning"] = f"{claim_in_words(claim, *pair)}." if claim else "Its certainty is not rated."
        cells |= {"absolute": first[at]} if first else {}
        cells |= {"rank": _rank(row)} if "ranked" in row else {}
        yield Line(cells, {header: texts[at] for header, texts in further.items()}, list(_footnotes(own)))


def _grid(title: str, lines: Sequence[Line], notes: Sequence[str]) -> Grid:
    letters = map("".join, (marks for size in count(1) for marks in product(ascii_lowercase, repeat=size)))
    marks = dict(zip(dict.fromkeys(text for line in lines for text in line.footnotes), letters))
    further = dict.fromkeys(header for line in lines for header in line.further)
    names = [name for header in HEADERS for name in (header, *(further if header == "absolute" else ()))]
    rows = []
    for line in lines:
        cited = ", ".join(sorted((marks[text] for text in line.footnotes), key=lambda mark: (len(mark), mark)))
        certainty = line.cells["certainty"] + (f" [{cited}]" if cited else "")
        rows.append({**line.cells, **line.further, "certainty": certainty})
    names = [name for name in names if any(name in row for row in rows)]
    return Grid(
        title,
        tuple(HEADERS.get(name, name) for name in names),
        tuple(tuple(row.get(name, UNDEFINED) for name in names) for row in rows),
        (False,) * len(names),
        (*notes, PROPOSED, *(f"[{mark}] {text}" for text, mark in marks.items())),
        guide=GUIDE,
        is_wide=True,
    )


def _notes(outcome: Outcome, fit: FullFit, table: Table) -> list[Note]:
    margin = (note for note in outcome.tables[part_of(fit, "certainty")].notes if note.code == "important")
    direction = [Note("direction", f"A {outcome.better} outcome is better.")] if outcome.better else []
    return [*table.notes, *margin, *direction]


def findings_table(outcome: Outcome, fit: FullFit) -> Grid | None:
    if not (table := outcome.tables.get(summary_key(outcome, fit))):
        return None
    return _grid(table.title, list(_lines(outcome, fit, table)), _notes(outcome, fit, table))


def findings_across(every: Sequence[Outcome]) -> Grid | None:
    """Each comparison's outcomes stand together."""
    outcomes = [outcome for outcome in every if outcome.tables.get(SUMMARY)]
    if len(outcomes) < 2:
        return None
    by_comparison: dict[str, list[Line]] = {}
    notes = {}
    for outcome in outcomes:
        fit, table = leading_fit(outcome), outcome.tables[SUMMARY]
        notes[outcome.heading] = [Note("model", f"The model is {model_name(fit)}."), *_notes(outcome, fit, table)]
        for line in _lines(outcome, fit, table):
            joined = " ".join(f"{header}, {text}." for header, text in line.further.items())
            named = Line(
                {**line.cells, "outcome": outcome.heading},
                {"At other baselines": joined} if joined else {},
                line.footnotes,
            )
            by_comparison.setdefault(line.cells["comparison"], []).append(named)
    unrated = [f"{one.heading} was not rated, and so has no row." for one in every if one not in outcomes]
    lines = [line for own in by_comparison.values() for line in own]
    return _grid("Summary of findings for every outcome", lines, [*once_each(notes).values(), *unrated])
