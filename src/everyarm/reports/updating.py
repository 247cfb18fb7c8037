"""An outcome beside an earlier report's. The earlier method is refitted, to tell data from method."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from everyarm.analyses.bayes.fitting import fit_any_bayes
from everyarm.analyses.borrow.fitting import fit_borrowing
from everyarm.analyses.nma.fit import fit_nma
from everyarm.core.errors import refusal
from everyarm.core.hooks import above
from everyarm.core.notes import Note, once_each, reworded
from everyarm.core.spec import Options, options_of
from everyarm.core.tables import LIMITS, Table, Types, beside, caveat_of, columns_of, marks_of
from everyarm.core.version import __version__
from everyarm.data.identity import study_records
from everyarm.readers.judgements import NOT_ASSESSED, OVERALL
from everyarm.readers.spec import ReadSpec, has_effect_threshold
from everyarm.reports.changes import Cause, Changed, Changes, Reversal
from everyarm.reports.comparing import leading_fit
from everyarm.reports.differing import changed_options, method_changes, method_of
from everyarm.reports.outcome import Outcome, attempt, part_of
from everyarm.reports.pins import PARTS
from everyarm.reports.primary import model_name
from everyarm.reports.scenarios import WITHOUT_HIGH_RISK
from everyarm.reports.settings import Settings
from everyarm.reports.summary_of_findings import SUMMARY, certainty_between, rated_rows
from everyarm.reports.verdicts import Entry, Pair, Verdict, by_pair, in_a_cell, pairs_of, verdict_of
from everyarm.results.effects import COMPARISON
from everyarm.results.fit import Fit
from everyarm.results.full_fit import FullFit
from everyarm.results.spec import CertaintySpec

FITTERS: dict[str, Any] = {"nma": fit_nma, "bayes": fit_any_bayes, "borrow": fit_borrowing}
STAGES = {"before": "Before", "bridge": "Earlier method, present data", "now": "Now"}
Earlier = Any  # a report as `load` gives it, which is from a room above this one


def load_previous(folder: str) -> Earlier:
    if not hasattr(earlier := above("load")(folder), "outcomes"):
        raise refusal(f'"{folder}" holds no report', "Give the folder that `analyze` wrote.")
    return earlier


def _study_changes(outcome: Outcome, stored: Mapping[str, Any]) -> Changes:
    """A report that has no records of its studies has their arms in words."""
    now: Mapping[str, Mapping[str, Any]] = study_records(outcome.data)
    if (before := stored.get("study_records")) is None:
        before, now = (
            {row["study"]: {"design": row["design"], "arms": sorted(row["arms"].split("; "))} for row in rows}
            for rows in (stored["tables"]["studies"], outcome.tables["studies"].records())
        )
    shared = [name for name in now if name in before]
    return Changes(
        added=tuple(name for name in now if name not in before),
        removed=tuple(name for name in before if name not in now),
        altered=tuple(
            name for name in shared if any(before[name].get(key, one) != one for key, one in now[name].items())
        ),
    )


def _entries(fit: Fit | None) -> dict[Pair, Entry]:
    if fit is None:
        return {}
    return by_pair(fit, "league" if isinstance(fit, FullFit) or "league" in vars(fit)["tables"] else "effects")


def _causes(verdicts: Mapping[str, Verdict], of_data: Cause) -> tuple[Cause, ...]:
    if verdicts["before"] == verdicts["now"]:
        return ()
    if "bridge" not in verdicts:
        return ("unknown",)
    steps: dict[Cause, tuple[str, str]] = {of_data: ("before", "bridge"), "method": ("bridge", "now")}
    return tuple(cause for cause, (start, end) in steps.items() if verdicts[start] != verdicts[end])


def _with_estimates(changes: Changes, outcome: Outcome, before: Fit, now: FullFit, settings: Options) -> Changes:
    """The `settings` are the earlier ones."""
    is_primary, omitted = now is outcome.primary, dict[str, Note]()
    lead = "" if is_primary else "single-arm analysis's "
    methods = tuple(one._replace(what=lead + one.what) for one in method_changes(before, now))
    spec = PARTS[before.analysis].taking(method_of(before))
    bridge = attempt(omitted, "bridge", partial(FITTERS[before.analysis], outcome.data, spec)) if methods else now
    fits = {stage: fit for stage, fit in zip(STAGES, (before, bridge, now)) if fit}
    entries, rows, reversals = {stage: _entries(fit) for stage, fit in fits.items()}, [], []
    directions = dict.fromkeys(STAGES, outcome.better and settings.get("better", outcome.better))
    directions["now"] = outcome.better
    earlier_pairs = pairs_of(before, settings.get("focus") if is_primary else None)
    lost = [pair for pair in earlier_pairs if pair in entries["before"] and pair not in entries["now"]]
    for pair in *pairs_of(now, outcome.options.get("focus") if is_primary else None), *lost:
        row: dict[str, Any] = {"treatment": pair[0], "versus": pair[1]}
        for stage in (stage for stage in fits if methods or stage != "bridge"):
            entry = entries[stage].get(pair, {})
            row |= {stage: entry.get("estimate", np.nan)} | {
                beside(stage, end): entry.get(end, np.nan) for end in LIMITS
            }
        verdicts = {stage: verdict_of(own.get(pair), directions[stage]) for stage, own in entries.items()}
        marks = marks_of(entries["now"].get(pair, {}))
        if causes := _causes(verdicts, "data" if changes.of_data or changes.reading else "version"):
            reversals.append(
                Reversal(
                    *pair,
                    verdicts["before"],
                    verdicts["now"],
                    causes,
                    marks["unanchored"],
                    not is_primary,
                    marks["by_structure"],
                    marks["extrapolated"],
                )
            )
        was = f"was {in_a_cell(verdicts['before'])}; now " if causes else ""
        rows.append(row | {"conclusion": was + in_a_cell(verdicts["now"]) + caveat_of(marks)})
    types: Types = {stage: "ratio" if fit.measure.is_ratio else "estimate" for stage, fit in fits.items()}
    notes = [
        reworded(why, f"The earlier method cannot be fitted to the present data. {why}") for why in omitted.values()
    ]
    notes += once_each({"before": before.estimand.bias_notes, "now": now.estimand.bias_notes}).values()
    table = Table(
        f"Estimates before and now{'' if is_primary else ', with single-arm studies'}",
        columns_of(rows),
        {**COMPARISON, **types, "conclusion": "label"},
        tuple(notes),
        interval="",
        headers={
            stage: f"{STAGES[stage]}: {fit.measure.label} ({fit.relative.interval})" for stage, fit in fits.items()
        },
    )
    return replace(
        changes,
        methods=(*changes.methods, *methods),
        reversals=(*changes.reversals, *reversals),
        estimates=(*changes.estimates, table.marked_unless(all(fit.converged for fit in fits.values()))),
    )


def _ranked_first(earlier: list[dict[str, Any]] | None, outcome: Outcome) -> tuple[str, str] | None:
    ranks = outcome.primary and outcome.tables.get(part_of(outcome.primary, "ranks"))
    if not (earlier and ranks and outcome.primary and len(ranks) > 2):
        return None
    before, now = earlier[0]["treatment"], ranks["treatment"][0]
    return None if before in outcome.primary.relative.equal_to(now) else (before, now)


def _regraded(earlier: list[dict[str, Any]], outcome: Outcome) -> Iterator[Changed]:
    """Of the comparisons in the earlier summary of findings."""
    rated = rated_rows(outcome, leading_fit(outcome)) if outcome.primary else {}
    for row in earlier:
        now = certainty_between(rated, row["treatment"], row["versus"]) or NOT_ASSESSED
        if now != row[OVERALL]:
            yield Changed(f"{row['treatment']} against {row['versus']}", row[OVERALL], now)


def _as_planned(options: Options, version: str, scenarios: Iterable[str]) -> dict[str, Any]:
    """The ready-made scenario comes and goes with the ratings, which are data."""
    planned = sorted(set(scenarios) - {WITHOUT_HIGH_RISK})
    return {"rule": CertaintySpec().rule, **options, "version": version, "scenarios": planned}


def changes_since(earlier: Earlier, outcome: Outcome, names: list[str]) -> Changes:
    """Outcomes go by their `names`, unless each report has only one."""
    name = next(iter(earlier.outcomes)) if len(earlier.outcomes) == len(names) == 1 else outcome.name
    gone = [one for one in earlier.outcomes if one not in (*names, name)]
    notes = tuple(Note("outcome_removed", f'The earlier report also had the outcome "{one}".') for one in gone)
    if name not in earlier.outcomes:
        return Changes(is_new=True, notes=notes)
    stored, fits = earlier.document["outcomes"][name], earlier.outcomes[name].fits
    settings = Settings(earlier.settings).outcomes.get(name, {})
    was = _as_planned(settings, earlier.document["version"], stored["scenarios"])
    is_now = _as_planned(outcome.options, __version__, outcome.cases)
    was.setdefault("outcome", is_now.get("outcome"))  # which an outcome's name may have picked
    of_methods = {"measure"} | ({"threshold"} if any(map(has_effect_threshold, (was, is_now))) else set())
    of_reading = [name for name in options_of(ReadSpec) if name not in of_methods]
    changes = replace(
        _study_changes(outcome, stored),
        reading=tuple(changed_options(was, is_now, of_reading).values()),
        methods=tuple(
            changed_options(
                was, is_now, ["version", "better", "baseline_risk", "scenarios", "important", "rule"]
            ).values()
        ),
        regraded=tuple(_regraded(stored["tables"].get(SUMMARY, []), outcome)),
        notes=notes,
    )
    before, now = fits.get(stored.get("primary") or next(iter(fits), "")), outcome.primary
    if before and now:
        changes = _with_estimates(changes, outcome, before, now, settings)
        changes = replace(changes, ranked_first=_ranked_first(stored["tables"].get(part_of(before, "ranks")), outcome))
    for fit in outcome.network_fits.values():
        if fit is not now and (old := fits.get(fit.analysis)):
            own = [one for one in method_changes(old, fit) if one not in changes.methods]
            lead = f"{model_name(fit)} model's "
            changes = replace(changes, methods=(*changes.methods, *(one._replace(what=lead + one.what) for one in own)))
    if (borrowing := outcome.borrowing_fit) and borrowing is not now and "borrow" in fits:
        changes = _with_estimates(changes, outcome, fits["borrow"], borrowing, settings)
    return changes
