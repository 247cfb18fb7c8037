"""Files and tables to curves, each with its own numbers at risk and total."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple

from everyarm.core.errors import InputError, Problems, refusal, refuse_any
from everyarm.core.notes import Caution, Notes
from everyarm.readers.curves.counts import curve_of
from everyarm.readers.curves.curve import Count, Curve, Name, Series
from everyarm.readers.curves.layouts import Contents, contents_of
from everyarm.readers.curves.matching import Entry, Names
from everyarm.readers.curves.pages import Page, pages_of
from everyarm.readers.curves.scales import as_survival
from everyarm.readers.curves.spec import CurvesSpec
from everyarm.readers.sheets import Opened
from everyarm.readers.sources import Source

Sources = Source | Sequence[Source] | Mapping[str, Source]  # a mapping is by treatment
Argument = Literal["points", "at_risk", "totals"]
LAYOUTS: dict[Argument, str] = {
    "points": "Give columns called treatment, time and survival; or only time and survival, with no header.",
    "at_risk": "Give columns called treatment, time and at_risk; or a line of times, with a line for each arm below.",
    "totals": "Give columns called treatment and events, and perhaps study and n.",
}
UNTITLED = Name("Study", "Treatment")


class Curves(NamedTuple):
    curves: list[Curve]
    default_study: str  # for curves that name none
    notes: Notes
    time_headers: tuple[str, ...]


class _Read(NamedTuple):
    contents: Contents
    title: str
    treatment: str  # that the user gave with the source


def read_curves(sources: Mapping[Argument, Sources | None], spec: CurvesSpec) -> Curves:
    read = [one for argument, given in sources.items() for one in _read_all(argument, given, spec)]
    titles = [one.title for one in read for _ in one.contents.survival]
    points = [_given_treatment(series, one.treatment) for one in read for series in one.contents.survival]
    if not points:
        raise refusal("there are no points of a curve", LAYOUTS["points"])
    is_alone = len(points) == 1
    tables = [_labelled(table, one, is_alone) for one in read for table in one.contents.at_risk]
    events = [_labelled(count, one, is_alone) for one in read for count in one.contents.events] + _typed(spec.events)
    sizes = [_labelled(count, one, is_alone) for one in read for count in one.contents.n] + _typed(spec.n)

    points = _named(points, titles, [entry.name for entries in (tables, events, sizes) for entry in entries], spec)
    names = Names(points)
    table_of, events_of = names.assigned(tables, "numbers at risk"), names.assigned(events, "total events")
    size_of = names.assigned(sizes, "patients in the arm")
    points, scale_notes = as_survival(points, spec.scale)
    curves, problems = [], Problems()
    for at, own in enumerate(points):
        with problems.gathered():
            curves.append(curve_of(own, table_of.get(at), events_of.get(at), size_of.get(at)))
    refuse_any(problems)
    notes = dict.fromkeys([*(note for one in read for note in one.contents.notes), *scale_notes])
    headers = dict.fromkeys(header for one in read for header in one.contents.time_headers)
    return Curves(curves, _default_study(sources["points"]), tuple(notes), tuple(headers))


def contents_in(opened: Opened) -> list[Contents]:
    """Of each of its pages that is in a layout of curves."""
    found = []
    for page in pages_of(opened, CurvesSpec()):
        with suppress(InputError):
            found.append(_read(page, "points"))
    return found


def _default_study(points: Sources | None) -> str:
    first = next(_each(points))[1]
    if isinstance(first, Opened) and first.checksum:
        return Path(first.name).stem
    return Path(first).stem if isinstance(first, str | PathLike) and first != "-" else UNTITLED.study


def _each(given: Sources | None) -> Iterator[tuple[str, Source]]:
    if isinstance(given, Mapping):
        yield from ((str(treatment), source) for treatment, source in given.items())
    elif isinstance(given, Sequence) and not isinstance(given, str):
        yield from (("", source) for source in given)
    elif given is not None:
        yield "", given


def _read_all(argument: Argument, given: Sources | None, spec: CurvesSpec) -> Iterator[_Read]:
    for treatment, source in _each(given):
        pages = list(pages_of(source, spec))
        if not pages:
            raise refusal(f"`{argument}` holds no table", LAYOUTS[argument])
        for page in pages:
            yield _Read(_read(page, argument), page.title, treatment)


def _read(page: Page, argument: Argument) -> Contents:
    """Points may come with all the rest. A workbook that is given as anything else gives only that."""
    is_of_risk = bool(re.search(r"(?i)at[\W_]?risk|\bn[\W_]?risk|^risk", page.title))
    expects_table = is_of_risk or (argument == "at_risk" and not page.is_one_of_several)
    contents = None if page.is_hidden else contents_of(page, "at_risk" if expects_table else "survival")
    if contents is None and page.is_one_of_several:
        why = "is hidden" if page.is_hidden else "is in no known layout"
        return Contents(notes=[Caution("sheet_unused", f'The sheet "{page.file}" {why}, and was not used.')])
    if contents is None:
        raise page.refusal("its layout is not known", LAYOUTS[argument])
    if argument == "points":
        return contents
    if not page.is_one_of_several and not (contents.at_risk if argument == "at_risk" else contents.events + contents.n):
        raise page.refusal(f"it is given as `{argument}`, but holds none", LAYOUTS[argument])
    return replace(contents, survival=[])


def _typed(given: float | Mapping[str, float] | None) -> list[Count]:
    if isinstance(given, Mapping):
        return [Count(Name("", arm), value) for arm, value in given.items()]
    return [] if given is None else [Count(Name("", ""), given)]


def _given_treatment(entry: Entry, treatment: str) -> Entry:
    if treatment and entry.name.treatment not in ("", treatment):
        raise InputError(entry.problem(f'the source is given as that of "{treatment}"', "Give it in a list instead."))
    return replace(entry, name=Name(entry.name.study, entry.name.treatment or treatment))


def _labelled(entry: Entry, read: _Read, is_alone: bool) -> Entry:
    """Among several curves, a table with no label goes by the name of its file or sheet."""
    return _given_treatment(entry, read.treatment or ("" if is_alone or any(entry.name) else read.title))


def _named(points: list[Series], titles: list[str], others: list[Name], spec: CurvesSpec) -> list[Series]:
    """What the points leave unsaid comes from an option, or else from the tables and totals if they all agree."""
    for option in Name._fields:
        if getattr(spec, option) and all(getattr(one.name, option) for one in points):
            raise refusal(f"`{option}` is given, but the points name their own", "Leave it out.")
    studies, treatments = (list(dict.fromkeys(filter(None, (name[part] for name in others)))) for part in (0, 1))
    study = spec.study or (studies[0] if len(studies) == 1 and not any(one.name.study for one in points) else "")
    treatment = spec.treatment or (treatments[0] if len(treatments) == len(points) == 1 else "")
    named = [
        replace(one, name=Name(one.name.study or study, one.name.treatment or treatment or title or UNTITLED.treatment))
        for one, title in zip(points, titles)
    ]
    if studies or any(one.name.study for one in named):
        remedy = "Add a column called study, or give `study`."
        refuse_any(one.problem("the points name no study", remedy) for one in named if not one.name.study)
    return named
