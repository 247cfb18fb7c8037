"""`read_studies`: from a table of patients and a table of published summaries to `Studies`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from everyarm.core.errors import refusal, refuse_any
from everyarm.core.notes import Note, reworded
from everyarm.core.words import quoted
from everyarm.data.populations import Studies
from everyarm.readers.patients.columns import IDENTIFIER
from everyarm.readers.populations import labels, plausibility, results, units
from everyarm.readers.populations.choosing import choose_covariates
from everyarm.readers.populations.covariates import Sides
from everyarm.readers.populations.hazard_ratios import hazard_ratios
from everyarm.readers.populations.matching import Matches
from everyarm.readers.populations.opening import open_tables
from everyarm.readers.populations.outcomes import choose_kind, has_another_outcome, of_one_endpoint, outcome_columns
from everyarm.readers.populations.patients import measure, patient_arms, require_one_row_each, studies_without_outcomes
from everyarm.readers.populations.published import published_studies
from everyarm.readers.populations.repeats import repeat_problems
from everyarm.readers.populations.selecting import select, studies_in
from everyarm.readers.populations.spec import StudiesSpec, TimesInput
from everyarm.readers.populations.tables import Table
from everyarm.readers.populations.time_conflicts import conflict_notes
from everyarm.readers.populations.times import Times, read_times
from everyarm.readers.rows import is_among
from everyarm.readers.sources import Source
from everyarm.readers.spreadsheet_faults import hidden_notes

OPEN_WITH_LINES = "lines_unread", "lines_short", "hidden_rows"  # the codes of notes


def read_studies(
    patients: Source,
    arms: Source | None,
    times: TimesInput | None,
    spec: StudiesSpec,
    *,
    only: str | None = None,
    index_study: str | None = None,
    needs_summaries: bool = True,
) -> Studies:
    """`only` is the one published study to keep, and `index_study` the one with patients."""
    own, summaries = open_tables(patients, arms, spec)
    if needs_summaries and summaries.is_absent:
        remedy = 'Give it as `arms`, after the patients. If every study has patients, set `method` to "ml-nmr".'
        raise refusal("there is no table of published summaries, which MAIC and STC need", remedy)
    labels.require_labels(own, summaries)
    known = studies_in(own) + studies_in(summaries)
    refuse_any(labels.spelling_problems("study", {own.name: studies_in(own), summaries.name: known}))
    own, summaries = select(own, summaries, spec.exclude, only, index_study)
    labels.require_arms_once(summaries)
    own, name = of_one_endpoint(own, spec)

    has_times = times is not None and not (isinstance(times, list | tuple) and not times)
    roles = results.result_roles(summaries, name)
    kinds = results.kinds_published(roles, has_times=has_times)
    outcome = choose_kind(own, kinds, spec, name, has_exposure="exposure" in roles)
    rows = results.as_rows(summaries, roles, outcome.kind)
    curves, sizes, events = Times({}), results.analysed_sizes(rows), roles.get("events")
    if has_another_outcome(own, outcome):  # the published events and n may be that one's, and say nothing of the times
        sizes, events = rows.given("n_baseline"), None
    if times is not None and has_times and outcome.kind == "survival":
        curves = read_times(times, own, summaries, sizes, known, spec)
    elif has_times:
        curves = Times(
            {}, (Note("option_unused", "`times` was not used, since the outcome is not a time to an event."),)
        )
    treatment_notes = _check_treatments(own, summaries, curves)
    own_units = units.stated_for(own, outcome.roles.get("time", outcome.roles.get("exposure")))
    their_units = units.stated_for(summaries, roles.get("exposure")) if outcome.kind == "count" else curves.units
    units.require_one_unit([*own_units, *their_units])
    is_unit_unsure = outcome.kind in ("count", "survival") and not (own_units and their_units)

    if outcome.kind == "survival":
        given, result_notes = hazard_ratios(summaries, rows, ~is_among(summaries.studies, curves.by_study))
        result_notes += conflict_notes(summaries, rows, sizes, events, curves.by_study)
    else:
        given, result_notes = results.arm_results(summaries, rows)
    sides = Sides(own, summaries, results.baseline_sizes(rows))

    identifiers = [at for at in own.names if IDENTIFIER.fullmatch(own.found.header.keys[at])]
    free = [at for at in own.names if at not in (*outcome.roles.values(), *identifiers)]
    matches = Matches(own, free, summaries, [at for at in summaries.names if at not in roles.values()])
    covariates, is_modifier, covariate_notes = choose_covariates(matches, sides, spec, outcome_columns(own))
    used = {at: role for role, at in (own.labels | outcome.roles).items()} | {one.at: "covariate" for one in covariates}
    require_one_row_each(own, outcome, [at for at in own.names if at not in (*used, *outcome_columns(own))])
    measured = measure(own, outcome, spec.event_codes)
    only_described = set() if needs_summaries else studies_without_outcomes(own, measured)
    with_rows, patient_notes = patient_arms(own, covariates, measured, only_described)
    problems, doubts = plausibility.covariate_doubts(summaries, covariates, sides.sizes)
    refuse_any(problems)
    published = published_studies(summaries, covariates, sides.sizes, given, curves.by_study)

    has_results = any(np.isfinite(values).any() for values in given.values())
    read = (*results.SIZES, *(results.OF_KIND[outcome.kind] if has_results else ()))
    described = {at: role for role, at in (summaries.labels | roles).items() if role in (*summaries.labels, *read)}
    described |= {at: "covariate" for one in covariates for at in one.columns}
    studies = Studies(
        kind=outcome.kind,
        outcome=own.found.outcome or own.headers[next(iter(outcome.roles.values()))],
        covariates=tuple(one.name for one in covariates),
        is_binary=np.array([one.level is not None for one in covariates]),
        is_modifier=is_modifier,
        with_patients=tuple(arm for arm in with_rows if arm.study not in only_described),
        without_outcomes=tuple(arm for arm in with_rows if arm.study in only_described),
        published=published.arms,
        populations=published.populations,
        origins=(own.origin(used), *(() if summaries.is_absent else [summaries.origin(described)]), *curves.origins),
    )
    if not needs_summaries:  # MAIC and STC take one study from each table
        refuse_any(repeat_problems(studies, own, identifiers, spec.exclude))
    notes = [
        *(*covariate_notes, *patient_notes, *treatment_notes, *doubts, *result_notes, *published.notes, *curves.notes),
        *(units.pace_notes(studies) if is_unit_unsure else ()),
        *(*plausibility.outcome_notes(studies), *plausibility.copy_notes(studies)),
        *(*_table_notes(own, used, "patients"), *_table_notes(summaries, described, "summaries")),
    ]
    return replace(studies, notes=tuple(dict.fromkeys(notes)))


def _check_treatments(patients: Table, summaries: Table, times: Times) -> list[Note]:
    own = list(dict.fromkeys(patients.treatments.tolist()))
    listed = summaries.treatments[~labels.is_whole_study(summaries)].tolist()
    published = list(dict.fromkeys([*listed, *(treatment for arms in times.by_study.values() for treatment in arms)]))
    refuse_any(labels.spelling_problems("treatment", {patients.name: own, summaries.name: [*own, *published]}))
    arms = {pair for table in (patients, summaries) for pair in zip(table.studies.tolist(), table.treatments.tolist())}
    arms |= {(study, treatment) for study, curves in times.by_study.items() for treatment in curves}
    pairs = list(labels.never_together(own, published, arms))
    refuse_any(labels.slip_problems(pairs))
    return list(labels.likeness_notes(pairs))


def _table_notes(table: Table, used: dict[int, str], whose: str) -> Iterator[Note]:
    """What was passed over. A note that gives lines must say of which table."""
    for note in (*table.found.notes, *hidden_notes(table.found, [table.headers[at] for at in used])):
        yield reworded(note, f"In the {whose}, l{note[1:]}") if note.code in OPEN_WITH_LINES else note
    spare = [at for at in range(len(table.headers)) if at not in (*used, *table.found.layout.outcome)]
    if unused := [table.headers[at] or f"column {at + 1}" for at in spare if any(table[at])]:
        yield Note("columns_unused", f"These columns of the {whose} were not analysed: {quoted(unused, most=60)}.")
