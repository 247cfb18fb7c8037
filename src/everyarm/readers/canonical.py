"""From the values that a file gives to the canonical ones."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import Problem, each_of, refusal
from everyarm.core.notes import Note
from everyarm.core.words import quoted
from everyarm.families.binary import BINARY
from everyarm.families.catalogue import MEASURES
from everyarm.families.continuous import CONTINUOUS
from everyarm.families.estimates import CONTRAST, ESTIMATE
from everyarm.families.measures import HR, OR, RMST, SMD
from everyarm.readers import vocabulary as words
from everyarm.readers.conversions import medians
from everyarm.readers.conversions.significance import sd_from_tests, se_from_tests
from everyarm.readers.intervals import Limits, from_limits, log_of
from everyarm.readers.meanings import ambiguous, as_risks_and_rates, disambiguated, family_of, unclear_se_of_ratio
from everyarm.readers.redundancy import Agreed, Source, agreed
from everyarm.readers.rows import Rows, in_every_row_of_study
from everyarm.readers.stated_measure import sole_measure_in_column
from everyarm.readers.unlogged import limits_look_unlogged, unlogged_notes

ALIKE_SPREADS = 0.05  # as a share of either, beyond rounding


class Converted(NamedTuple):
    rows: Rows
    used: set[str]  # the roles that the canonical values came from
    problems: list[Problem]
    notes: list[Note]
    headers: frozenset[str] = frozenset()  # of all the columns that were used


def _has_limits(rows: Rows) -> bool:
    return "lower" in rows and "upper" in rows


def _spread(rows: Rows, role: str, among: Flags | bool = True) -> Source:
    number = np.where(among, rows[role], np.nan)
    return Source((role,), number, lambda: rows.cells[role].slack() + ALIKE_SPREADS * np.abs(number))


def _root(variance: Source) -> Source:
    """A negative variance stays negative, to be refused as such."""
    root = np.sqrt(np.abs(variance.number))
    return Source(
        variance.roles, np.sign(variance.number) * root, lambda: np.sqrt(root**2 + 2 * variance.slack()) - root
    )


def _times(source: Source, factor: Floats) -> Source:
    return Source(source.roles, source.number * factor, lambda: source.slack() * factor)


def _with_spread(rows: Rows, role: str, sources: list[Source], limits: Limits | None) -> tuple[Converted, Agreed]:
    spread = agreed(rows, "SD" if role == "sd" else "standard error", sources)
    used, problems, notes = {role for source in sources for role in source.roles}, spread.problems, spread.notes
    if limits:
        used, problems = {*used, "level"}, limits.problems or problems
        if studies := rows.studies(spread.taken_from["lower"]):
            notes = [*notes, Note("se_from_limits", limits.wording, studies)]
    return Converted(rows.having(**{role: spread.cells}), used, problems, notes), spread


def _as_given(rows: Rows) -> Converted:
    """For a family that has no form but its own columns."""
    return Converted(rows, set(rows.family.columns), [], [])


def _counts(rows: Rows) -> Converted:
    sources = [Source(("n",), rows["n"])] if "n" in rows else []
    if "non_events" in rows:
        sources.append(Source(("non_events", "events"), rows["events"] + rows["non_events"]))
    n = agreed(rows, "number of patients", sources, can_be_chosen=False)
    return Converted(rows.having(n=n.cells), {"events", "n", "non_events"}, n.problems, [])


def _means(rows: Rows) -> Converted:
    centre = "mean" if "mean" in rows else "estimate"
    is_continuous = rows.family is CONTINUOUS
    sources = [_spread(rows, "se")] if "se" in rows else []
    if "se_squared" in rows:
        sources.append(_root(_spread(rows, "se_squared")))
    limits = None
    if _has_limits(rows) and centre in rows:
        freedom = np.maximum(rows["n"] - 1, 1) if is_continuous else None
        limits = from_limits(rows, centre, rows[centre], np.zeros(len(rows), dtype=bool), sources, freedom)
        sources.append(limits.se)
    if not is_continuous:
        converted, _ = _with_spread(rows, "se", sources, limits)
        rows = converted.rows.having(estimate=rows.cells[centre].holding(rows[centre]))
        return converted._replace(rows=rows, used={*converted.used, centre, "n"})
    sources = [_times(source, np.sqrt(np.abs(rows["n"]))) for source in sources]
    if "sd_squared" in rows:
        sources.append(_root(_spread(rows, "sd_squared")))
    converted = Converted(rows, set(), [], [])
    if sources := [_spread(rows, "sd"), *sources] if "sd" in rows else sources:
        converted, sd = _with_spread(rows, "sd", sources, limits)
        if "sd" in rows and (filled := ~np.isnan(sd.cells.number) & ~sd.taken_from["sd"]).any():
            studies = rows.studies(filled)
            text = f"The SDs of {quoted(studies, most=12)} were worked out from their standard errors."
            converted.notes.append(Note("sd_from_se", text, studies))
    rows, from_tests = sd_from_tests(converted.rows)
    rows, problems, from_quantiles = medians.from_medians(rows)
    return Converted(
        rows if "sd" in rows else rows.having(sd=rows.blank("sd")),
        {*converted.used, "mean", "n", *medians.ROLES, *words.OF_TESTS},
        [*converted.problems, *problems],
        [*converted.notes, *from_tests, *from_quantiles],
    )


def _measure_of_effects(rows: Rows, given: str | None) -> str | None:
    headers = [rows.cells[role].header[0] for role in ("ratio", "effect") if role in rows]
    stated = next(filter(None, map(words.measure_in, headers)), rows.measure)
    # Curves in another file can turn hazard ratios into restricted means.
    if stated and given not in (None, stated) and (stated, given) != (HR.name, RMST.name):
        raise refusal(f"the file's effects are {stated}, not {given}", "Leave `measure` out.")
    measure = stated or given or sole_measure_in_column(rows)
    if "observed_less_expected" in rows and (measure is None or not MEASURES[measure].is_ratio):
        raise refusal(
            "O-E and its variance give a ratio, but do not say which",
            "Set `measure` to HR if they are from log-rank tests, or to OR for Peto's odds ratios.",
            each_of("measure", (HR.name, OR.name)),
        )
    if "ratio" in rows and measure is not None and not MEASURES[measure].is_ratio:
        raise refusal(f"the effects are ratios, which {measure} is not", "Set `measure` to OR, RR, HR or IRR.")
    return measure


def _effect_sources(rows: Rows) -> list[Source]:
    sources = [Source((role,), rows[role], rows.cells[role].slack) for role in ("effect", "difference") if role in rows]
    if "ratio" in rows:
        ratio = np.maximum(rows["ratio"], 1e-12)
        sources.append(Source(("ratio",), log_of(rows["ratio"]), lambda: rows.cells["ratio"].slack() / ratio))
    if {"observed_less_expected", "variance"} <= rows.cells.keys():
        variance = np.where(rows["variance"] > 0, rows["variance"], np.nan)
        effect, cells = rows["observed_less_expected"] / variance, rows.cells["observed_less_expected"]
        # It is only an approximation to the log of a ratio, which therefore comes first.
        sources.append(Source(("observed_less_expected",), effect, lambda: cells.slack() / variance + variance**-0.5))
    return sources


def _limits_of_effects(rows: Rows, centre: str, effect: Floats, beside: list[Source]) -> Limits:
    """Limits beside a ratio are the ratio's, and so are those that can only be, beside its log."""
    lower, upper, has_ratio = rows["lower"], rows["upper"], ~np.isnan(rows.given("ratio"))
    ratio = np.exp(np.minimum(effect, 50))
    hold_log, hold_ratio = (lower <= effect) & (effect <= upper), (lower > 0) & (lower <= ratio) & (ratio <= upper)
    can_be_ratio = rows.measure is None or MEASURES[rows.measure].is_ratio
    of_ratio = np.where(has_ratio, hold_ratio | ~hold_log | (centre == "ratio"), hold_ratio & ~hold_log & can_be_ratio)
    if (
        can_be_ratio
        and centre != "ratio"
        and limits_look_unlogged(effect[~of_ratio], lower[~of_ratio], upper[~of_ratio])
    ):
        found = "the effects could be ratios or their logs, and their limits have the shape of a ratio's"
        advice = "" if rows.measure else "If they are differences, set `measure`."
        raise ambiguous(rows, centre, found, "ratio", advice=advice)
    return from_limits(rows, centre, effect, of_ratio, beside)


def _without_baseline_padding(rows: Rows) -> Rows:
    """A baseline arm's row may repeat its 1 or 0 as its limits, or have 0 for a standard error."""
    is_null = (rows.given("ratio") == 1) | (rows.given("effect") == 0) | (rows.given("difference") == 0)
    has_no_width = rows.given("lower") == rows.given("upper")
    padding = {role: rows.given(role) == 0 for role in ("se", "log_se", "variance")}
    padding |= {"lower": has_no_width, "upper": has_no_width}
    return rows.having(
        **{
            role: rows.cells[role].holding(np.where(is_null & is_padding, np.nan, rows[role]))
            for role, is_padding in padding.items()
            if role in rows
        }
    )


def _baselines(rows: Rows, is_null: Flags, se: Floats) -> Flags:
    """A ratio of 1 that has a standard error is a baseline only if its study has no other."""
    is_baseline = is_null & np.isnan(se)
    could_be = is_null & np.isnan(rows.given("lower"))
    for study in rows.grouped("study") if "ratio" in rows else ():
        if could_be[study].sum() == 1 and not np.isnan(rows["ratio"][study]).any():
            is_baseline[study] = could_be[study]
    return is_baseline


def _effects(rows: Rows, given: str | None) -> Converted:
    rows = replace(rows, measure=_measure_of_effects(rows, given))
    rows = rows if "treatment1" in rows else _without_baseline_padding(rows)
    centres = _effect_sources(rows)
    effect, centre = agreed(rows, "effect", centres, can_be_chosen=False), centres[0].roles[0]
    from_o_e = effect.taken_from.get("observed_less_expected", np.zeros(len(rows), dtype=bool))
    is_on_own_scale = centre in ("effect", "difference")  # so that a plain standard error is the effect's
    sources = [_spread(rows, "log_se")] if "log_se" in rows else []
    if "se" in rows and is_on_own_scale:
        sources.append(_spread(rows, "se"))
    if "observed_less_expected" in effect.taken_from:
        sources.append(Source(("variance",), np.where(from_o_e, rows["variance"], np.nan) ** -0.5))
    elif "variance" in rows and is_on_own_scale:
        sources.append(_root(_spread(rows, "variance")))
    limits = _limits_of_effects(rows, centre, effect.cells.number, sources) if _has_limits(rows) else None
    sources += [limits.se] if limits else []
    if not sources:  # a test may give it
        rows = rows.having(**{"se" if is_on_own_scale else "log_se": rows.blank("standard error")})
        sources = [_spread(rows, "se" if is_on_own_scale else "log_se")]
    converted, se = _with_spread(rows, "se", sources, limits)
    if not is_on_own_scale and (np.isnan(se.cells.number) & ~np.isnan(rows.given("se") + rows.given("ratio"))).any():
        raise unclear_se_of_ratio(rows)

    is_of_means = rows.measure is not None and CONTINUOUS.gives(rows.measure)
    tested, test_notes = se_from_tests(converted.rows, effect.cells.number, is_of_means=is_of_means)
    converted = Converted(
        tested, {*converted.used, "p_value", "t_value"}, converted.problems, converted.notes + test_notes
    )
    cells = effect.cells
    if (from_ratio := effect.taken_from.get("ratio")) is not None:
        cells = replace(cells, rounding=cells.slack() / np.where(from_ratio, np.maximum(rows["ratio"], 1e-12), 1))
    if "treatment1" in rows:
        result = converted.rows.having(effect=cells)
    else:  # a baseline arm's row may hold a ratio of 1, or a difference of 0
        is_baseline = _baselines(rows, cells.number == 0, se.cells.number)
        result = converted.rows.having(difference=cells.holding(np.where(is_baseline, np.nan, cells.number)))
    notes = converted.notes
    if is_on_own_scale and not (rows[centre] < 0).any():
        notes += unlogged_notes(result.take(np.isnan(rows.given("ratio")) & np.isnan(rows.given("lower"))))
    return Converted(
        result,
        {*converted.used, *effect.taken_from},
        [*_sign_problems(rows), *effect.problems, *converted.problems],
        notes,
    )


def _sign_problems(rows: Rows) -> Iterator[Problem]:
    """Values that have no log or root, and would otherwise pass for missing."""
    unlogged = ["ratio"]
    if "ratio" in rows and "effect" not in rows:
        unlogged += ["lower", "upper"]
    for role in filter(rows.__contains__, unlogged):
        yield from rows.problems(
            rows[role] <= 0, role, lambda row: "a ratio is above zero", "Enter the ratio itself, not its log."
        )
    if "observed_less_expected" in rows and "variance" in rows:
        yield from rows.problems(
            rows["variance"] < 0, "variance", lambda row: "a variance cannot be negative", "Enter that of O-E."
        )


def _by_kind(rows: Rows, given: str | None) -> list[Rows]:
    """Means with standard errors give a mean difference even where the number of patients is missing."""
    rows = replace(rows, kind=family_of(rows).name)
    if rows.family is not CONTINUOUS or (given or rows.measure) == SMD.name or not np.isnan(rows["n"]).any():
        return [rows]
    has_error = ~np.isnan(rows.given("se")) | ~np.isnan(rows.given("lower") + rows.given("upper"))
    studies = rows.text("study")
    is_estimate = in_every_row_of_study(studies, has_error) & ~in_every_row_of_study(studies, ~np.isnan(rows["n"]))
    return list(filter(len, [rows.take(~is_estimate), replace(rows.take(is_estimate), kind=ESTIMATE.name)]))


def _less_unused(converted: Converted, typed: Rows, *, as_covariates: bool) -> Converted:
    rows = converted.rows
    used = {*converted.used, *words.LABELS, "follow_up", "design_effect", *words.DECLARED, *words.COUNTED_BY_ARM}
    if "treatment" in rows:
        used.add("arm_count")
    if rows.family is CONTRAST and "difference" in rows:
        used.add("baseline_variance")
    headers = frozenset(header for role in used & typed.cells.keys() for header in typed.cells[role].headers)
    derived = {role for role, cells in rows.cells.items() if cells is not typed.cells.get(role)}
    rows = rows.without(*(rows.cells.keys() - used - derived - set(words.SIZES)))
    if as_covariates:
        spare = {
            cells.header[0]: cells.text
            for role, cells in typed.cells.items()
            if cells.header[0] not in headers and role not in words.SIZES
        }
        rows = rows.with_covariates({**rows.covariates, **spare})
    return converted._replace(rows=rows, headers=headers)


FROM_OTHER_FORMS = {BINARY: _counts, CONTINUOUS: _means, ESTIMATE: _means}


def convert(typed: Rows, given: str | None, *, spare_are_covariates: bool) -> Iterator[Converted]:
    """One for each kind of study among the rows."""
    for rows in (
        rows for one in as_risks_and_rates(disambiguated(typed, given), given) for rows in _by_kind(one, given)
    ):
        if rows.family is CONTRAST:
            converted = _effects(rows, given)
        else:
            converted = FROM_OTHER_FORMS.get(rows.family, _as_given)(rows)
        yield _less_unused(converted, rows, as_covariates=spare_are_covariates)
