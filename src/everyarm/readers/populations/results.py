"""The published arms' sizes and results, which are checked as those of any table of arms are."""

from collections.abc import Iterator

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import InputError, refuse_any
from everyarm.core.notes import Note
from everyarm.data.populations import OutcomeKind
from everyarm.families.family import PATIENTS, STANDARD_ERROR
from everyarm.readers import validation
from everyarm.readers import vocabulary as words
from everyarm.readers.headers import Roles
from everyarm.readers.numerals import decimal_mark, with_numbers
from everyarm.readers.packed_cells import split_cells, split_count
from everyarm.readers.populations.labels import is_whole_study
from everyarm.readers.populations.recognising import EXPOSURES
from everyarm.readers.populations.shares import require_percentages_of
from everyarm.readers.populations.tables import Table
from everyarm.readers.rows import Cells, Rows, texts
from everyarm.readers.spreadsheet_faults import merged_value_problems

Results = dict[str, Floats]  # by the field of `PublishedArm`, and then by row. A row with none has NaN in them all
HAZARD_RATIOS = [key for key, measure in words.RATIOS.items() if measure == "HR"]
HEADERS = {
    "n_baseline": ("nbaseline", "baselinen", "nrandomised", "nrandomized"),
    **{role: words.OF_ARM[role] for role in ("n", "fraction", "non_events")},
    "exposure": tuple(dict.fromkeys((*words.OF_ARM["exposure"], *EXPOSURES))),
    "mean_and_sd": ("meansd",),
    "mean_and_se": ("meanse",),
    "ratio": (*HAZARD_RATIOS, *(f"{key}95%ci" for key in HAZARD_RATIOS), "ratio"),
    "effect": tuple(log + key for key in HAZARD_RATIOS for log in ("log", "ln")),
    **{role: words.OF_CONTRAST[role] for role in ("log_se", "lower", "upper", "interval")},
}
OF_KIND: dict[OutcomeKind, tuple[str, ...]] = {
    "binary": ("events", "fraction", "non_events"),
    "continuous": ("mean", "mean_and_sd", "mean_and_se", "sd", "se"),
    "count": ("events", "exposure"),
    "survival": ("ratio", "effect", "log_se", "se", "lower", "upper", "interval"),
}
SIZES = "n_baseline", "n"


def result_roles(summaries: Table, outcome: str | None) -> Roles:
    """Results may bear the outcome's name, as a covariate's summaries do: "hba1c_mean", or "PASI 75, n (%)"."""
    named = [words.key_of(outcome)] if outcome else []
    stems, counts = ("", "y", "outcome", *named), ("events", "responders", "response", "responses", "count", *named)
    events = [*words.OF_ARM["events"], *(stem + end for stem in counts for end in ("", "n", "n%", "nn", "events"))]
    moments = {role: [stem + key for stem in stems for key in words.OF_ARM[role]] for role in ("mean", "sd", "se")}
    header = summaries.found.header
    header.clashes = []
    roles = header.roles(HEADERS | moments | {"events": [key for key in events if key not in HEADERS["fraction"]]})
    for first, second in (pair for pair in header.clashes if pair[0] != pair[1]):
        found = f'it has the same role as "{summaries.headers[first]}"'
        raise InputError(summaries.problem(found, "Remove or rename one, or pick one with `column`.", second))
    return {role: at for role, at in roles.items() if summaries.found.is_filled(at).any()}


def kinds_published(roles: Roles, *, has_times: bool) -> list[OutcomeKind]:
    signs: dict[OutcomeKind, bool] = {
        "binary": "fraction" in roles or ("events" in roles and ("exposure" not in roles or "n" in roles)),
        "continuous": not roles.keys().isdisjoint(OF_KIND["continuous"][:3]),
        "count": "events" in roles,
        "survival": has_times or "ratio" in roles or "effect" in roles,
    }
    return [kind for kind, is_there in signs.items() if is_there]


def as_rows(summaries: Table, roles: Roles, kind: OutcomeKind) -> Rows:
    """With the sizes, and with the results of this kind."""
    wanted = {role: at for role, at in roles.items() if role in (*SIZES, *OF_KIND[kind])}
    refuse_any(merged_value_problems(summaries.found, [summaries.labels | wanted]))
    nothing = np.full(len(summaries), np.nan)
    cells = {
        role: Cells(summaries[at], texts([summaries.headers[at]] * len(summaries)), nothing)
        for role, at in (summaries.labels | wanted).items()
    }
    rows = split_cells(Rows(kind, cells, summaries.found.lines, summaries.name))
    rows = split_count(rows, "events", "n") if "events" in rows else rows
    mark = decimal_mark([rows], summaries.found, summaries.decimal) or summaries.decimal_mark(summaries.found.cells)
    rows, problems = with_numbers(rows, mark)
    of_sizes = (validation.rule_problems(rows, role, PATIENTS) for role in SIZES if role in rows)
    refuse_any(problems, validation.size_problems(rows), *of_sizes)
    if "non_events" in rows and "events" in rows:
        rows = rows.filling("n", rows["events"] + rows["non_events"], "non_events")
    if kind == "binary" and "events" in wanted:
        require_percentages_of(summaries, wanted["events"], rows["events"], analysed_sizes(rows))
    return rows


def baseline_sizes(rows: Rows) -> Floats:
    return np.where(np.isnan(rows.given("n_baseline")), rows.given("n"), rows.given("n_baseline"))


def analysed_sizes(rows: Rows) -> Floats:
    return np.where(np.isnan(rows.given("n")), rows.given("n_baseline"), rows.given("n"))


def arms_with(summaries: Table, is_given: Flags) -> Flags:
    """A whole study's results are its arms' total. If it has no arm's, its row must be an arm that lacks its name."""
    is_arm = is_given & ~is_whole_study(summaries)
    is_lost = is_given & ~np.isin(summaries.studies, summaries.studies[is_arm])
    remedy = "Give each arm's results in a row with its treatment, even if there is only one."
    summaries.require(is_lost, "results are given for no treatment", remedy, None)
    return is_arm


def _require_filled(summaries: Table, rows: Rows, has_results: Flags, *roles: str) -> None:
    for role in roles:
        remedy = f"Add it under {role}, or name its column with `column`. Or leave all of the arm's results blank."
        summaries.require(
            has_results & np.isnan(rows.given(role)), f'an arm has results, but no "{role}"', remedy, None
        )


def arm_results(summaries: Table, rows: Rows) -> tuple[Results, list[Note]]:
    """Of a response, a value or a count."""
    values = [role for role in ("events", "exposure", "mean", "sd", "se") if role in rows]
    if not values:
        return {}, []
    has_results = arms_with(summaries, np.any([~np.isnan(rows[role]) for role in values], axis=0))
    notes = list(_total_notes(summaries, ~has_results & ~np.isnan(rows[values[0]])))
    if "n" not in rows and "n_baseline" in rows and "exposure" not in rows:
        rows = rows.having(n=rows.cells["n_baseline"])
        notes.append(Note("n_from_baseline", "The published results were taken to be of all the patients at baseline."))
    _require_filled(summaries, rows, has_results, "exposure" if "exposure" in rows else "n")
    if rows.kind == "count" and "exposure" not in rows:
        rows = rows.having(exposure=rows.cells["n"])
    if "se" in rows:
        refuse_any(validation.rule_problems(rows, "se", STANDARD_ERROR))
        if (np.isnan(rows.given("sd")) & ~np.isnan(rows["se"])).any():
            notes.append(Note("sd_from_se", "The SD of the published outcome was worked out from its standard error."))
        rows = rows.filling("sd", rows["se"] * np.sqrt(rows["n"]), "se").without("se")
    needed = {"binary": ("events",), "continuous": ("mean", "sd"), "count": ("events", "exposure")}[rows.kind]
    _require_filled(summaries, rows, has_results, *needed)
    refuse_any(validation.value_problems(rows.take(has_results)))
    return {role: np.where(has_results, rows.given(role), np.nan) for role in (*needed, "n")}, notes


def _total_notes(summaries: Table, is_total: Flags) -> Iterator[Note]:
    if studies := summaries.found.studies_of(is_total):
        yield Note("totals_unread", "The results of a whole study went unused, since its arms have their own.", studies)
