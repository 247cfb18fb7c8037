"""`read`: from files and tables to `Data`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from everyarm.core.errors import Problem, refusal, refuse_any, unknown
from everyarm.core.kinds import Text
from everyarm.core.notes import Note
from everyarm.core.spec import checked, options_of, with_keywords
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.dataset import Data
from everyarm.families.catalogue import measure_named
from everyarm.readers import validation
from everyarm.readers.assembly import assemble
from everyarm.readers.bundled import example_path
from everyarm.readers.conditions import condition_problems
from everyarm.readers.conversions import missing_participants
from everyarm.readers.conversions.converting import converted
from everyarm.readers.conversions.imputed_sds import with_imputed_sds
from everyarm.readers.corrections import correction_notes, corrections_in
from everyarm.readers.headers import require_known_roles
from everyarm.readers.joining import Input, as_source, read_each
from everyarm.readers.one_file import File
from everyarm.readers.ordered.joining import with_shared_thresholds, without_unreported_thresholds
from everyarm.readers.ratings import with_ratings
from everyarm.readers.repeats import repeated_arm_problems
from everyarm.readers.reshaping import (
    one_group,
    select,
)
from everyarm.readers.rows import Rows, texts
from everyarm.readers.spec import ReadSpec
from everyarm.readers.stated_measure import with_measure
from everyarm.readers.vocabulary import RATIOS, key_of

# These would choose among, or convert, what is no longer there.
OF_TABLES = (
    *("sheet", "study_sheet", "column", "correct", "outcome", "treatments", "ci_level", "distinct", "counts"),
    *("contrast_correlation", "crossover_correlation", "icc", "impute_sd", "missing", "n_counts", "event_codes"),
)
OF_TEXT = "decimal", "encoding"  # and these could change nothing


@with_keywords(options_of(ReadSpec).values())
def read(*sources: Input, **options: Any) -> Data:
    """Read and check files or tables in any known layout, and join them. See docs/data.md.

    `exclude`, `where`, `distinct`, `group` and `merge` reshape the data, in that order. One `InputError` lists
    every problem, and its `choices` are the options that would settle what is ambiguous.

    Args:
        sources: Each is the path of a file, "-" for standard input, "example:NAME", a pandas, polars or Arrow table,
            `Data` that were read already, or a MAIC or STC from `adjust`, which may be in a saved file.
        **options

    Returns:
        `Data`, whose `notes` say what was assumed or left out.

    Example:
        >>> data = ea.read("example:antiplatelet", exclude=["Trial 6"])
        >>> len(data.studies), data.notes[0].code
        (30, 'study_excluded')
    """
    return read_by(ReadSpec(**checked(options, options_of(ReadSpec))), sources)


def read_by(spec: ReadSpec, given: Sequence[Input]) -> Data:
    if not (sources := list(map(as_source, given))):
        raise refusal("there is nothing to read", "Give the path of a file, or a DataFrame.")
    require_known_roles(spec.column)
    idle: list[Note] = []
    if all(isinstance(source, Data) for source in sources):
        refuse_any(_problems_without_a_table(spec))
        for name in filter(spec.changed().__contains__, OF_TEXT):
            idle.append(Note("option_unused", f"`{name}` was not used, since the data were read already."))
    spec = replace(spec, measure=_given_measure(spec, sources))
    files = read_each(sources, spec)
    parts = [rows for file in files for rows in file.parts]

    pooled = [name for name, labels in spec.merge.items() if labels == (name,)]
    relabelled = [file._replace(parts=[_relabelled(rows, spec.merge) for rows in file.parts]) for file in files]
    merged = [rows for file in relabelled for rows in file.parts]
    settled = None
    if any(file.adjusted for file in files):
        from everyarm.readers.adjusted import settling  # which other data need not wait for

        merged = (settled := settling.counted_once(relabelled, spec)).parts
    repeats = [problem for rows in parts for problem in repeated_arm_problems(rows, pooled, spec.keep_apart)]
    refuse_any(
        _option_problems(spec, files),
        [] if spec.where else repeats,
        *(file.problems for file in files),
        validation.spelling_problems(merged),
        validation.shared_study_problems(merged),
    )
    notes = [*(note for file in files for note in file.notes), *_option_notes(spec, parts), *idle]
    if not merged:
        raise refusal("no study is left to analyse", " ".join(notes))
    merged, threshold_notes = with_shared_thresholds(merged, spec)
    merged, filling_notes = with_imputed_sds(merged) if spec.impute_sd else (merged, [])
    data = assemble(merged, (*notes, *threshold_notes, *filling_notes))
    data = replace(data, origins=tuple(origin for file in files for origin in file.origins))
    data = select(data, spec.where)
    if repeats:
        still_repeated = set(data.study_names(data.is_repeat))
        refuse_any(problem for problem in repeats if problem.study in still_repeated)
    data = with_measure(data if spec.group is None else one_group(data, spec.group), merged, spec.measure)
    data = without_unreported_thresholds(with_ratings(data, merged, spec))
    wholes = {part: whole for file in files for part, whole in file.wholes.items()}
    data = converted(data, merged, spec, [*spec.reverse, *(part for part in wholes if wholes[part] in spec.reverse)])
    return settling.with_provenance(data, settled) if settled else data


def _problems_without_a_table(spec: ReadSpec) -> Iterator[Problem]:
    for name in filter(spec.changed().__contains__, OF_TABLES):
        yield Problem(f"`{name}` cannot apply to data that were read already", "Give it where the file is read.")


def _given_measure(spec: ReadSpec, sources: Sequence[Input]) -> str | None:
    """`column` can give one too, as in HR=HEADER. One `Data` alone keeps its own."""
    if spec.measure:
        return measure_named(spec.measure).name
    if len(sources) == 1 and isinstance(sources[0], Data):
        return sources[0].measure
    return next((RATIOS[key] for key in map(key_of, spec.column) if key in RATIOS), None)


def _option_problems(spec: ReadSpec, files: list[File]) -> Iterator[Problem]:
    studies = set().union(*(file.studies for file in files))
    yield from (
        unknown("study", name, sorted(studies)) for name in (*spec.exclude, *spec.reverse) if name not in studies
    )
    treatments = set().union(*(file.treatments for file in files))
    yield from validation.merge_problems(treatments, spec.merge)
    yield from (unknown("treatment", name, sorted(treatments)) for name in spec.keep_apart if name not in treatments)
    after_merging = treatments.difference(*spec.merge.values()) | spec.merge.keys()
    yield from missing_participants.option_problems(
        spec, [rows for file in files for rows in file.parts], after_merging
    )
    selectable = [columns for file in files for columns in file.selectable]
    covariates = list(dict.fromkeys(name for columns in selectable for name in columns))
    yield from (unknown("covariate", name, covariates) for name in spec.distinct if name not in covariates)
    yield from condition_problems(spec.where, selectable)


def _option_notes(spec: ReadSpec, parts: list[Rows]) -> Iterator[Note]:
    if spec.exclude:
        text = f"{studies_in_words(list(spec.exclude), 'was', 'were')} excluded on request."
        yield Note("study_excluded", text, spec.exclude)
    if spec.event_codes and all(rows.patients is None for rows in parts):
        yield Note("option_unused", "`event_codes` was not used, since no table has patients' times.")
    yield from correction_notes(corrections_in(spec.correct))
    for name, labels in spec.merge.items():
        yield _merge_note(parts, name, labels)


def _merge_note(parts: list[Rows], name: str, labels: Sequence[str]) -> Note:
    text = f'{quoted(labels)} {"were merged" if len(labels) > 1 else "was taken"} as "{name}".'
    studies = [study for rows in parts for study in rows.studies(np.isin(rows.text("treatment"), labels))]
    return Note("treatments_merged", text, studies, [*labels, name])


def _relabelled(rows: Rows, merges: Mapping[str, Sequence[str]]) -> Rows:
    if not merges:
        return rows
    target = {part: name for name, parts in merges.items() for part in parts}
    return rows.having(
        as_typed=rows.cells["treatment"],
        treatment=replace(
            rows.cells["treatment"], text=texts([target.get(label, label) for label in rows.text("treatment")])
        ),
    )


def example(name: str) -> Data:
    """A data set that comes with the package.

    Args:
        name: "antiplatelet", 31 trials of three treatments; "diabetes", 22 trials of six, with their risk of bias;
            "depression", 93 trials of drugs, psychotherapies and their combinations;
            "spondylitis", a trial and eight single-arm studies; "psoriasis", 16 trials with an ordered outcome;
            "triptans", 70 trials of seven agents at several doses; "simulated-survival", patients' times; or
            "simulated-curves", the same as digitised curves.

    Returns:
        Its `Data`, as from `read("example:NAME")`.

    Example:
        >>> ea.example("spondylitis")
        <Data: 9 studies, 10 arms, 2 treatments>
    """
    return read(example_path(Text().read("name", name)))
