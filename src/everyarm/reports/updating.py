"""An outcome beside an earlier report's. The earlier method is refitted, to tell data from method."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from everyarm.analyses.bayes.fit import fit_bayes
from everyarm.analyses.borrow.fitting import fit_borrowing
from everyarm.analyses.nma.fit import fit_nma
from everyarm.core.errors import refusal
from everyarm.core.hooks import above
from everyarm.core.notes import Note, reworded
from everyarm.core.spec import Options, options_of
from everyarm.core.tables import LIMITS, Table, Types, beside, columns_of, plain
from everyarm.core.version import __version__
from everyarm.data.identity import study_records
from everyarm.readers.spec import ReadSpec
from everyarm.reports.changes import Cause, Changed, Changes, Reversal, shown
from everyarm.reports.outcome import Outcome, attempt
from everyarm.reports.pins import PARTS
from everyarm.reports.settings import Settings
from everyarm.reports.verdicts import Entry, Pair, Verdict, against, by_pair, in_a_cell, pairs_of, verdict_of
from everyarm.results.effects import COMPARISON
from everyarm.results.fit import Fit
from everyarm.results.full_fit import FullFit

FITTERS: dict[str, Any] = {"nma": fit_nma, "bayes": fit_bayes, "borrow": fit_borrowing}
STAGES = {"before": "Before", "bridge": "Earlier method, present data", "now": "Now"}
KINDS = {"nma": "frequentist", "bayes": "Bayesian", "borrow": "Bayesian, with single-arm studies"}
OPTIONS_IN_WORDS = {
    "better": "direction of benefit",
    "effects": "kind of effects",
    "interval": "kind of interval",
    "at": "covariate values",
    "correction": "correction for zero cells",
}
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


def _method_of(fit: Fit) -> dict[str, Any]:
    """The options that make it again. Without a τ, no kind of interval was chosen."""
    known = options_of(PARTS[fit.analysis])
    method = {name: value for name, value in fit.model.items() if name in known and value is not None}
    if fit.analysis == "nma" and (method["effects"] == "common" or not fit.statistics["Q_df"]):
        del method["interval"]
    method |= {"measure": fit.measure.name, "reference": fit.reference}
    return plain({name: one.default for name, one in known.items() if name != "interval"} | method)


def _in_words(option: str) -> str:
    return OPTIONS_IN_WORDS.get(option, option.replace("_", " "))


def _method_changes(before: Fit, now: Fit, lead: str) -> Iterator[Changed]:
    if before.analysis != now.analysis:
        yield Changed("primary model", KINDS[before.analysis], KINDS[now.analysis])
    old, new = _method_of(before), _method_of(now)
    for name in (name for name in new if name in old and shown(old[name] or None) != shown(new[name] or None)):
        yield Changed(lead + _in_words(name), shown(old[name]), shown(new[name]))


def _differing(before: Options, now: Options, names: list[str]) -> tuple[Changed, ...]:
    pairs = {name: (shown(before.get(name)), shown(now.get(name))) for name in names}
    return tuple(Changed(_in_words(name), old, new) for name, (old, new) in pairs.items() if old != new)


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


def _with_estimates(changes: Changes, outcome: Outcome, before: Fit, now: FullFit, pairs: list[Pair]) -> Changes:
    is_primary, omitted = now is outcome.primary, dict[str, Note]()
    methods = tuple(_method_changes(before, now, "" if is_primary else "single-arm analysis's "))
    spec = PARTS[before.analysis].taking(_method_of(before))
    bridge = attempt(omitted, "bridge", partial(FITTERS[before.analysis], outcome.data, spec)) if methods else now
    fits = {stage: fit for stage, fit in zip(STAGES, (before, bridge, now)) if fit}
    entries, rows, reversals = {stage: _entries(fit) for stage, fit in fits.items()}, [], []
    for pair in pairs:
        row: dict[str, Any] = {"treatment": pair[0], "versus": pair[1]}
        for stage in (stage for stage in fits if methods or stage != "bridge"):
            entry = entries[stage].get(pair, {})
            row |= {stage: entry.get("estimate", np.nan)} | {
                beside(stage, end): entry.get(end, np.nan) for end in LIMITS
            }
        verdicts = {stage: verdict_of(own.get(pair), outcome.better) for stage, own in entries.items()}
        if causes := _causes(verdicts, "data" if changes.of_data or changes.reading else "version"):
            reversals.append(Reversal(*pair, verdicts["before"], verdicts["now"], causes, not is_primary))
        was = f"was {in_a_cell(verdicts['before'])}; now " if causes else ""
        rows.append(row | {"conclusion": was + in_a_cell(verdicts["now"])})
    types: Types = {stage: "ratio" if fit.measure.is_ratio else "estimate" for stage, fit in fits.items()}
    table = Table(
        f"Estimates before and now{'' if is_primary else ', with single-arm studies'}",
        columns_of(rows),
        {**COMPARISON, **types, "conclusion": "label"},
        tuple(
            reworded(why, f"The earlier method cannot be fitted to the present data. {why}") for why in omitted.values()
        ),
        interval="",
        headers={
            stage: f"{STAGES[stage]}: {fit.measure.name} ({fit.relative.interval})" for stage, fit in fits.items()
        },
    )
    return replace(
        changes,
        methods=(*changes.methods, *methods),
        reversals=(*changes.reversals, *reversals),
        estimates=(*changes.estimates, table.marked_unless(all(fit.converged for fit in fits.values()))),
    )


def changes_since(earlier: Earlier, outcome: Outcome, names: list[str]) -> Changes:
    """Outcomes go by their `names`, unless each report has only one."""
    name = next(iter(earlier.outcomes)) if len(earlier.outcomes) == len(names) == 1 else outcome.name
    gone = [one for one in earlier.outcomes if one not in (*names, name)]
    notes = tuple(Note("outcome_removed", f'The earlier report also had the outcome "{one}".') for one in gone)
    if name not in earlier.outcomes:
        return Changes(is_new=True, notes=notes)
    stored, fits = earlier.document["outcomes"][name], earlier.outcomes[name].fits
    settings = Settings(earlier.settings).outcomes.get(name, {})
    versions = _differing({"version": earlier.document["version"]}, {"version": __version__}, ["version"])
    changes = replace(
        _study_changes(outcome, stored),
        reading=_differing(settings, outcome.options, [name for name in options_of(ReadSpec) if name != "measure"]),
        methods=(*versions, *_differing(settings, outcome.options, ["better", "baseline_risk"])),
        notes=notes,
    )
    before, now = fits.get(stored.get("primary") or next(iter(fits), "")), outcome.primary
    if before and now:
        changes = _with_estimates(changes, outcome, before, now, pairs_of(now, outcome.options.get("focus")))
    if (borrowing := outcome.borrowing_fit) and borrowing is not now and "borrow" in fits:
        changes = _with_estimates(changes, outcome, fits["borrow"], borrowing, against(borrowing, borrowing.reference))
    return changes
