"""The measure that joined files state, or that `read` was given."""

from collections.abc import Iterator
from dataclasses import replace

from everyarm.core.errors import InputError, Problem, refusal
from everyarm.core.notes import Caution, Note
from everyarm.core.words import in_words, quoted
from everyarm.data.dataset import Data
from everyarm.families.catalogue import MEASURES, measures_for
from everyarm.families.estimates import CONTRAST
from everyarm.families.measures import HR, RMST
from everyarm.families.survival.family import has_times
from everyarm.readers.rows import Rows
from everyarm.readers.vocabulary import key_of, measure_in

MEASURE_KEYS = "measure", "effectmeasure", "sm"


def _column_of_measures(data: Data | Rows) -> str | None:
    """Headed "measure", it could also name rating scales."""
    for name, column in data.covariates.items():
        if key_of(name) in MEASURE_KEYS and (given := set(column.tolist()) - {""}) and all(map(measure_in, given)):
            return name
    return None


def sole_measure_in_column(rows: Rows) -> str | None:
    name = _column_of_measures(rows)
    measures = {measure_in(text) for text in set(rows.covariates[name].tolist())} if name else set()
    return measures.pop() if len(measures) == 1 else None


def _in_column(data: Data, name: str | None, *, of_contrasts: bool) -> set[str]:
    cells = data.covariates[name][CONTRAST.arms(data) == of_contrasts].tolist() if name else []
    return {measure for text in set(cells) if (measure := measure_in(text))}


def with_measure(data: Data, files: list[Rows], given: str | None) -> Data:
    """Contrasts can be of one measure only. Arms can give several, so theirs is only the default."""
    column, kept = _column_of_measures(data), set(data.studies)
    files = [rows for rows in files if not kept.isdisjoint(rows.text("study").tolist())]
    of_contrasts = {rows.measure for rows in files if rows.family is CONTRAST and rows.measure}
    of_arms = {rows.measure for rows in files if rows.family is not CONTRAST and rows.measure}
    in_column = _in_column(data, column, of_contrasts=True)
    of_arms |= _in_column(data, column, of_contrasts=False)
    if len(of_contrasts | in_column) > 1:
        found = f"the effects are on different measures: {in_words(sorted(of_contrasts | in_column))}"
        remedy = "Analyse each measure by itself"
        if in_column:
            remedy += f', as with `where` "{column}={min(filter(None, data.covariates[column or ""]))}"'
        if given and in_column:
            found = f"the effects are {in_words(sorted(in_column))}, and `measure` is {given}"
        raise InputError(Problem(found, f"{remedy}.", column=column if in_column else None))
    if column and len(of_arms | in_column) == 1:
        data = replace(data, covariates={name: cells for name, cells in data.covariates.items() if name != column})
    if data.has_contrasts:
        measure = min(of_contrasts | in_column, default=None)
        if given == RMST.name and measure == HR.name and not has_times(data):
            raise refusal("the effects are HR, not RMST", "Leave `measure` out.")
        return replace(data, measure=measure).noting(*_assumptions(data, files, measure, of_arms, in_column))
    if given is None and len(of_arms) > 1:
        raise refusal(f"the data state different measures: {in_words(sorted(of_arms))}", "Choose one with `measure`.")
    measure = given or min(of_arms, default=None)
    if measure and MEASURES[measure] not in measures_for(data.kinds):
        text = f"The measure {measure} is not the default, since {in_words(sorted(data.kinds))} data cannot give it."
        return data.noting(Note("measure_not_default", text))
    return replace(data, measure=measure)


def _assumptions(
    data: Data, files: list[Rows], measure: str | None, of_arms: set[str], in_column: set[str]
) -> Iterator[Note]:
    unstated = [rows for rows in files if rows.family is CONTRAST and rows.measure is None and rows.file]
    if measure and unstated and not in_column:
        names = quoted(rows.file or "" for rows in unstated)
        within = {study for rows in unstated for study in rows.text("study").tolist()}
        text = f"The effects in {names} state no measure, and were taken as {measure} like the others."
        yield Caution("measure_assumed", text, filter(within.__contains__, data.studies))
    if measure and (others := sorted(of_arms - {measure})):
        text = f"The arms state {in_words(others)}, but only {measure} can be pooled with the published effects."
        yield Note("measure_overruled", text)
