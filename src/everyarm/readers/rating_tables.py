"""A table of studies that rates them: RoB 2's workbook, robvis's table or RevMan's export."""

from collections.abc import Mapping, Sequence

from everyarm.core.errors import InputError, each_of, refusal, unknown
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.rating_names import HIGH, OF_REVMAN, OF_ROB2_WORKBOOK, SOME, UNRATED, Meaning, level_of
from everyarm.readers import vocabulary as words
from everyarm.readers.headers import Header
from everyarm.readers.rating_columns import rating_columns
from everyarm.readers.sheets import Line

ROB2_NAME = "uniqueid"  # the key of the column that names each assessment


def rated_columns(header: Header, lines: Sequence[Line]) -> dict[int, Meaning]:
    columns = {name: [row[at] for _, row in lines] for at, name in enumerate(header.cells) if header.keys[at]}
    meanings = rating_columns(columns, range(len(lines)))
    return {at: meanings[name] for at, name in enumerate(header.cells) if name in meanings}


def apparatus(header: Header, rated: Mapping[int, Meaning]) -> set[int]:
    """The columns that serve the tool which made the table, and describe no study."""
    is_export = any(OF_ROB2_WORKBOOK.fullmatch(name) or OF_REVMAN.fullmatch(name) for name in header.cells)
    has_domains = any(one.domain for one in rated.values())
    if is_export or (has_domains and ROB2_NAME in header.keys):
        return set(range(len(header.cells))).difference(rated)
    unused = ROB2_NAME, *words.OF_STUDY["outcome"], *(["weight"] if has_domains else [])
    return {at for at, key in enumerate(header.keys) if key in unused}


def _severity(levels: Mapping[Meaning, int]) -> tuple[float, int]:
    """An assessment that is incomplete could be the worst, unless another is high."""
    worst = max(levels.values())
    derived = SOME + 0.5 if UNRATED in levels.values() and worst < HIGH else worst
    return max((level for one, level in levels.items() if one.is_overall_bias), default=0) or derived, worst


def worst_of_each(lines: Sequence[Line], label: int, rated: Mapping[int, Meaning]) -> tuple[list[Line], Notes]:
    """RoB 2 assesses results, of which a multi-arm trial has several for one outcome."""
    by_study: dict[str, dict[tuple[int, ...], Line]] = {}
    for line in lines:
        levels = tuple(level_of(line[1][at], rated[at].topic) or UNRATED for at in rated)
        by_study.setdefault(line[1][label] or f"line {line[0]}", {}).setdefault(levels, line)
    worst = [
        own[max(own, key=lambda levels: _severity(dict(zip(rated.values(), levels))))] for own in by_study.values()
    ]
    if not (differing := [study for study, own in by_study.items() if len(own) > 1]):
        return worst, ()
    text = f"{studies_in_words(differing, 'has', 'have')} assessments that differ, of which the worst was taken."
    return worst, (Caution("worst_assessment", text, differing),)


def of_outcome(
    header: Header, lines: Sequence[Line], label: int, read: Sequence[str], asked: Sequence[str]
) -> tuple[list[Line], Notes]:
    """The rows for the outcome that was `read`, or those `asked` for. A row that names none serves for any other."""
    if (at := header.find(words.OF_STUDY["outcome"], is_label=True)) is None:
        return list(lines), ()
    named = {words.key_of(row[at]): row[at] for _, row in lines if row[at]}
    if missing := [name for name in asked if words.key_of(name) not in named]:
        raise InputError(unknown("rated outcome", missing[0], list(named.values())))
    if not (wanted := set(map(words.key_of, asked or read))):
        if len({(row[label], words.key_of(row[at])) for _, row in lines}) > len({row[label] for _, row in lines}):
            found = f"the ratings are of several outcomes: {quoted(named.values(), most=12)}"
            raise refusal(found, "Pick one with `rated_outcome`.", each_of("rated_outcome", named.values()))
        text = (
            f"The ratings are for {quoted(named.values(), most=4)}, which was taken to be the outcome of the results."
        )
        return list(lines), (Caution("rated_outcome_assumed", text),) if named else ()
    own = [line for line in lines if words.key_of(line[1][at]) in wanted]
    studies = {row[label] for _, row in own}
    kept = [*own, *(line for line in lines if not line[1][at] and line[1][label] not in studies)]
    served = {row[label] for _, row in kept} - studies  # by a row that names no outcome
    if alike := [row[at] for _, row in lines if row[label] in served and words.are_alike(row[at], wanted)]:
        text = (
            f"The ratings for {quoted(dict.fromkeys(alike))} were not taken for this outcome's, since the names differ."
        )
        return kept, (Caution("outcome_unrated", text).advising("If they are, name them all with `rated_outcome`."),)
    if own or not named:
        return kept, ()
    text = f"The ratings for {quoted(named.values(), most=6)} were not used, since the outcome is {quoted(read[:1])}."
    note = (Note if kept else Caution)("outcome_unrated", text)
    return kept, (note.advising("If one of those is this outcome, name it with `rated_outcome`."),)
