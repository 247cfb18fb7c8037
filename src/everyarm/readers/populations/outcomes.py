"""Which outcome is analysed: the one that the user asks for, or else the only one that both tables have."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from everyarm.core.errors import InputError, each_of, refusal, unknown
from everyarm.core.numbers import PLAIN, parse_numbers
from everyarm.core.words import in_words, quoted
from everyarm.data.populations import OUTCOMES_IN_WORDS, OutcomeKind
from everyarm.readers import vocabulary as words
from everyarm.readers.headers import Header, Roles
from everyarm.readers.outcomes import choose_outcome
from everyarm.readers.patients.columns import CENSORING, EVENT, MOST_CODES, TIME, headed, survival_roles
from everyarm.readers.patients.statuses import SEVERAL
from everyarm.readers.populations.measures import MEASURES, kind_measured_by
from everyarm.readers.populations.recognising import EXPOSURES, is_yes_or_no, kinds_headed
from everyarm.readers.populations.spec import StudiesSpec
from everyarm.readers.populations.tables import Table, refusing_in

ENDPOINTS = "paramcd", "param", "endpoint"  # head a column that names the outcome of each row
OWN_EXPOSURES = *EXPOSURES, "followup"
OF_PATIENTS: dict[OutcomeKind, str] = {
    "binary": "a column headed response, of 1 and 0",
    "continuous": "a column headed y",
    "count": "a column headed count",
    "survival": "columns headed time and event",
}
OF_SUMMARIES: dict[OutcomeKind, str] = {
    "binary": "events and n",
    "continuous": "mean, sd and n",
    "count": "events and exposure",
    "survival": "hr with lower and upper, or give the reconstructed patients as `times`",
}


class Outcome(NamedTuple):
    kind: OutcomeKind
    roles: Roles  # its columns in the patients' table. The first names it


def of_one_endpoint(patients: Table, spec: StudiesSpec) -> tuple[Table, str | None]:
    """An ADaM table has a row for each patient and endpoint. Also gives `outcome`, if it is still to find a column."""
    found, at = patients.found, patients.found.header.find(ENDPOINTS, is_label=True)
    names = Counter(() if at is None else patients[at].tolist())
    # Numbers, or words that few share, are the outcome itself and must not be listed.
    if at is None or is_yes_or_no(set(names)) or min(names.values()) < SEVERAL or any(map(PLAIN.fullmatch, names)):
        return patients, spec.outcome
    is_column = spec.outcome is not None and words.key_of(spec.outcome) in map(words.key_of, patients.headers)
    with refusing_in(patients.name):
        one = choose_outcome(
            replace(found, layout=replace(found.layout, outcome=(at,))), None if is_column else spec.outcome
        )
    return replace(patients, found=one), spec.outcome if is_column else None


def outcome_columns(patients: Table) -> set[int]:
    keys = patients.found.header.keys
    return {
        at for at in patients.names if kinds_headed(keys[at]) or TIME.fullmatch(keys[at]) or keys[at] in OWN_EXPOSURES
    }


def has_another_outcome(patients: Table, outcome: Outcome) -> bool:
    keys = patients.found.header.keys
    others = (keys[at] for at in patients.names if at not in outcome.roles.values())
    return any(kinds_headed(key) and not EVENT.fullmatch(key) for key in others)


def _column_called(patients: Table, name: str) -> int:
    for at, own in patients.names.items():
        if words.key_of(name) in (words.key_of(own), words.key_of(patients.headers[at])):
            return at
    raise InputError(replace(unknown("column for the outcome", name, [*patients.names.values()]), file=patients.name))


def _allowed_by_values(
    patients: Table, at: int, kinds: Collection[OutcomeKind], *, has_codes: bool
) -> list[OutcomeKind]:
    """A stray cell must not change the kind, but be refused later, on its line."""
    cells = patients[at][:: len(patients) // 1000 + 1]
    numbers, is_word = parse_numbers(cells, patients.decimal_mark(cells) or ".")
    known = numbers[~np.isnan(numbers)]
    is_worded = is_word.sum() > len(known)
    is_binary = is_worded or has_codes or np.sum((known != 0) & (known != 1)) <= 0.02 * len(known)
    is_count = not is_worded and np.sum((known < 0) | (known % 1 > 0)) <= 0.02 * len(known)
    fits = {"binary": is_binary, "continuous": not is_binary, "count": is_count}
    # A response that is coded 1 and 2 is best refused as a response.
    is_coded = len(set(known.tolist())) <= MOST_CODES and "count" not in kinds
    return [kind for kind in kinds if fits[kind] or (kind == "binary" and is_coded)]


def _survival(patients: Table, named: int | None) -> Outcome:
    header = patients.found.header
    if named is not None and not CENSORING.fullmatch(header.keys[named]):
        is_event = EVENT.fullmatch(header.keys[named]) or len(set(patients[named].tolist())) <= MOST_CODES
        header = Header(header.cells, {**header.mapping, "event" if is_event else "time": header.cells[named]})
    with refusing_in(patients.name):
        roles = survival_roles(header)
    if "time" not in roles or len(roles) < 2:
        raise _absent(patients, "survival")
    return Outcome("survival", roles)


def _counted(patients: Table, at: int, *, has_exposure: bool) -> Outcome:
    header = patients.found.header
    exposure = header.find(OWN_EXPOSURES, is_label=True)
    if has_exposure and exposure is None:
        times = [one for one in headed(header, TIME) if one != at]
        if len(times) != 1:
            remedy = "Add each patient's, in the same unit, or name its column with `column`, as exposure=HEADER."
            raise InputError(
                patients.problem("the published arms have an exposure, but the patients none", remedy, None)
            )
        exposure = times[0]
    if not has_exposure and exposure is not None:
        remedy = "Add each published arm's total. If everyone was followed equally long, set this aside with `column`."
        aside = [{"column": {"covariate": patients.headers[exposure]}}]
        found = "the patients have an exposure, but the published arms none"
        raise InputError(patients.problem(found, remedy, exposure, choices=aside))
    return Outcome("count", {"count": at} | ({} if exposure is None else {"exposure": exposure}))


def _absent(patients: Table, kind: OutcomeKind | None) -> InputError:
    wanted = OF_PATIENTS[kind] if kind else "a column headed response, y or count, or two headed time and event"
    found = f"no column of the patients was found to hold {OUTCOMES_IN_WORDS[kind] if kind else 'the outcome'}"
    return InputError(patients.problem(found, f"Name it with `outcome`, or give them {wanted}.", None))


def _candidates(
    patients: Table, spec: StudiesSpec, named: int | None, *, has_exposure: bool
) -> dict[int, list[OutcomeKind]]:
    """The columns that could hold the outcome, each with its kinds from the likeliest. A time stands for its event."""
    header, covariates = patients.found.header, set(map(words.key_of, (*spec.covariates, *spec.modifiers)))
    times, marks = headed(header, TIME), headed(header, EVENT, CENSORING)
    timed = [*times, *marks] if times and marks else []
    free = [at for at in patients.names if kinds_headed(header.keys[at]) and header.keys[at] not in covariates]
    if named is None:
        free = [at for at in free if at in header.chosen] or free
    candidates: dict[int, list[OutcomeKind]] = {}
    for at in free if named is None else [named]:
        kinds = kinds_headed(header.keys[at]) if named is None else ("binary", "continuous", "count")
        if at in timed and named is None:  # an event that has its time is a count only if the summaries say so
            kinds = ("count",) if at in marks and (has_exposure or header.keys[at] == "events") else ()
        candidates[at] = _allowed_by_values(patients, at, kinds, has_codes=bool(spec.event_codes))
        if has_exposure and _has_exposure(patients):
            candidates[at].sort(key=lambda kind: kind != "count")
    if named is None and timed:
        candidates.setdefault(marks[0], []).insert(0, "survival")
    elif named is not None and (times or marks):
        candidates[named].insert(0 if named in timed else len(candidates[named]), "survival")
    return {at: kinds for at, kinds in candidates.items() if kinds}


def choose_kind(
    patients: Table, published: Collection[OutcomeKind], spec: StudiesSpec, name: str | None, *, has_exposure: bool
) -> Outcome:
    """`published` are the kinds that the summaries' results could be. If there are none, they are populations alone."""
    named = None if name is None else _column_called(patients, name)
    wanted = kind_measured_by(spec.measure, published) if spec.measure else None
    own = _candidates(patients, spec, named, has_exposure=has_exposure)
    if wanted:
        own = {at: [wanted] for at, kinds in own.items() if wanted in kinds or at == named}
    if not own:
        raise _absent(patients, wanted)
    allowed = published or [kind for kind in MEASURES if kind != "survival"]
    shared = {at: both[0] for at, kinds in own.items() if (both := [kind for kind in kinds if kind in allowed])}
    if not shared:
        kinds = list(dict.fromkeys(kinds[0] for kinds in own.values()))
        found = f"the summaries have no results for {in_words((OUTCOMES_IN_WORDS[kind] for kind in kinds), 'or')}"
        raise refusal(found, f"Give each published arm its {'; or its '.join(OF_SUMMARIES[kind] for kind in kinds)}.")
    if len(shared) > 1:
        found = f"the outcome could be any of {quoted(patients.headers[at] for at in shared)}"
        if len(set(shared.values())) == len(shared):
            measures = each_of("measure", (MEASURES[kind][0].name for kind in shared.values()))
            raise refusal(found, "Pick one with `measure` or `outcome`.", measures)
        raise refusal(found, "Pick one with `outcome`.", each_of("outcome", (patients.headers[at] for at in shared)))
    [(at, kind)] = shared.items()
    if kind == "survival":
        return _survival(patients, named)
    if kind == "count":
        return _counted(patients, at, has_exposure=has_exposure or (not published and _has_exposure(patients)))
    return Outcome(kind, {"response" if kind == "binary" else "y": at})


def _has_exposure(patients: Table) -> bool:
    return patients.found.header.find(OWN_EXPOSURES, is_label=True) is not None
