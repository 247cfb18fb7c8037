"""The numbers of a summary of findings (Yepes-Nuñez et al. 2019), and what its certainty allows it to claim."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from everyarm.checks.certainty.rules import NOT_RANDOMISED, Span
from everyarm.checks.certainty.table import TYPES
from everyarm.core.errors import InputError, as_note, refusal
from everyarm.core.notes import Caution, Note
from everyarm.core.tables import EFFECT_MARKS, LIMITS, Table, Types, beside, columns_of
from everyarm.data.selection import NO_TRIALS, direct_trials
from everyarm.families.catalogue import absolute_scale
from everyarm.readers.judgements import OVERALL, RATINGS
from everyarm.reports.comparing import PARTS, PER_1000, leading_fit, per_1000
from everyarm.reports.findings import Claim, Extent
from everyarm.reports.outcome import Outcome, part_of
from everyarm.reports.primary import model_name
from everyarm.reports.verdicts import Entry, Pair, pairs_of
from everyarm.results.absolute import at_first_threshold
from everyarm.results.full_fit import FullFit
from everyarm.results.spec import GivenBaseline

SUMMARY = "summary of findings"
RANK = "median_rank", *(beside("median_rank", limit) for limit in LIMITS)
KEPT = *EFFECT_MARKS, NOT_RANDOMISED, OVERALL, "proposed"  # of the table of certainty


def rated_fits(outcome: Outcome) -> list[FullFit]:
    """The one that leads the findings first."""
    fits = (leading_fit(outcome), outcome.primary, outcome.borrowing_fit) if outcome.primary else ()
    return list(dict.fromkeys(filter(None, fits)))


def summary_key(outcome: Outcome, fit: FullFit) -> str:
    if fit is leading_fit(outcome):
        return SUMMARY
    return "summary, trials alone" if fit is outcome.primary else "summary, single arms"


def rated_rows(outcome: Outcome, fit: FullFit) -> dict[Pair, Entry]:
    table = outcome.tables.get(part_of(fit, "certainty"))
    return {(row["treatment"], row["versus"]): row for row in (table.rows() if table else ())}


def certainty_between(rated: Mapping[Pair, Entry], first: str, second: str) -> str | None:
    row = rated.get((first, second)) or rated.get((second, first))
    return row[OVERALL] if row else None


def _extent(row: Entry) -> Extent:
    interval, unimportant = Span(row["lower"], row["upper"]), Span(row["unimportant_lower"], row["unimportant_upper"])
    if interval.is_within(unimportant):
        return "unimportant"
    if unimportant.lower < row["estimate"] < unimportant.upper:
        return "perhaps important" if interval.includes_no_effect else "slight"
    if not interval.includes_no_effect:
        return "perhaps slight" if interval.areas_entered(unimportant)[1] else "important"
    return "perhaps opposite" if interval.ends_reached(unimportant) == 2 else "perhaps none"


def claim_of(outcome: Outcome, row: Entry | None) -> Claim | None:
    """From a row of certainty, if it has an estimate and a rating."""
    if row is None or row[OVERALL] not in RATINGS or np.isnan([row["estimate"], row["unimportant_lower"]]).any():
        return None
    share = float(row.get(NOT_RANDOMISED, np.nan))
    return Claim(
        certainty=row[OVERALL],
        is_proposed=bool(row["proposed"]),
        extent=_extent(row),
        reduces=bool(row["estimate"] < 0),
        outcome=outcome.title or "the outcome",
        not_randomised=None if np.isnan(share) else share,
    )


def further_baselines(outcome: Outcome) -> list[float]:
    return np.atleast_1d(outcome.options.get("baselines", ())).tolist()


def at_baseline(column: str, number: int) -> str:
    """The name of an absolute effect's column at the first baseline, or at a further one."""
    return f"baseline_{number}_{column}" if number > 1 else column


def _absolute(fit: FullFit, pairs: Sequence[Pair], rows: Sequence[Entry], given: GivenBaseline) -> Table:
    risks = at_first_threshold(fit.table("risks", baseline_risk=given))
    if not risks.converged and fit.converged:
        raise refusal("the model of the baseline did not converge", "Give one with `baseline_risk`.")
    notes = tuple(note for note in risks.notes if note.code not in ("per_1000", "table_not_converged"))
    if not absolute_scale(fit.data, fit.measure).counts_events:
        means = dict(zip(risks["treatment"].tolist(), risks["estimate"].tolist()))
        under = np.array([means[versus] for _, versus in pairs])
        columns = {"comparator_mean": under, "treatment_mean": under + [row["estimate"] for row in rows]}
        return Table("", columns, dict.fromkeys(columns, "number"), notes)
    found = columns_of(per_1000(fit, risks, pairs, is_given=given is not None))
    under, change = np.array(found["comparator_risk"]), {name: found[name] for name in PER_1000}
    columns = {"comparator_risk": under, "treatment_risk": under + change["per_1000"], **change}
    return Table("", columns, dict.fromkeys(("comparator_risk", "treatment_risk", "per_1000"), "per_1000"), notes)


def _at_each_baseline(outcome: Outcome, fit: FullFit, pairs: Sequence[Pair], rows: Sequence[Entry]) -> Iterator[Table]:
    for number, given in enumerate([outcome.options.get("baseline_risk"), *further_baselines(outcome)], 1):
        try:
            table = _absolute(fit, pairs, rows, given)
        except InputError as refused:
            why = as_note(refused, "no_baseline", "There are no absolute effects. ")
            unused = Caution("option_unused", f"The further baseline {given} could not be used.").advising(why.advice)
            yield Table("", {}, {}, (why if number == 1 else unused,))
            continue
        columns = {at_baseline(name, number): column for name, column in table.columns.items()}
        types = {at_baseline(name, number): kind for name, kind in table.types.items()}
        yield Table("", columns, types, tuple(note for note in table.notes if number == 1 or isinstance(note, Caution)))


def _ranks(outcome: Outcome, fit: FullFit) -> dict[str, dict[str, float]]:
    table = outcome.tables.get(part_of(fit, "ranks")) if len(fit.treatments) > 2 else None
    return {row["treatment"]: {name: float(row[name]) for name in RANK} for row in (table.rows() if table else ())}


def summary_table(outcome: Outcome, fit: FullFit) -> Table:
    """Beside a primary fit of the trials, one with single-arm studies has only the estimates that lean on those."""
    rated, focus = rated_rows(outcome, fit), outcome.options.get("focus")
    pairs = pairs_of(fit, focus)
    if fit not in (outcome.primary, outcome.appraising):
        pairs = [pair for pair in pairs if np.isfinite(rated[pair].get(NOT_RANDOMISED, np.nan))]
    title = f"Summary of findings{f' for {outcome.title}' if outcome.title else ''}, from the {model_name(fit)} model"
    if not pairs:
        return Table(title, {}, {}, (Note("nothing_leans", "No estimate leans on the single-arm studies."),))
    direct, ranks, side = direct_trials(fit.data), _ranks(outcome, fit), int(focus in fit.treatments)
    rows: list[dict[str, Any]] = [
        {"treatment": pair[0], "versus": pair[1], **direct.get(frozenset(pair), NO_TRIALS)._asdict()}
        | {name: value for name, value in rated[pair].items() if name in (*PARTS, *KEPT)}
        | ({"ranked": pair[side], **ranks.get(pair[side], dict.fromkeys(RANK, np.nan))} if ranks else {})
        for pair in pairs
    ]
    columns, notes = columns_of(rows), [*fit.estimand.notes]
    types: Types = {**TYPES, "patients": "count", "ranked": "label", "median_rank": "estimate"}
    for table in _at_each_baseline(outcome, fit, pairs, rows):
        columns, types, notes = columns | dict(table.columns), {**types, **table.types}, [*notes, *table.notes]
    if side and len(pairs) > 1 and len(columns) > len(rows[0]):
        text = f"Each row starts from its comparator's estimate, so that of {focus} can differ a little between them."
        notes.append(Note("from_comparator", text))
    if shared := ranks.get(name := pairs[0][1 - side]):
        rank, lower, upper = shared.values()
        notes.append(Note("rank", f"{name} ranks {rank:g} ({lower:g} to {upper:g}) of {len(ranks)}, where 1 is best."))
    table = fit.relative.table(title, columns, types, ["estimate"], dict.fromkeys(notes))
    return table.marked_unless(outcome.tables[part_of(fit, "certainty")].converged)
