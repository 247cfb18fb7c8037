"""Reading a project's data, and showing their cells."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from everyarm.app.messages import Contents, Entry, Job, Line, Message, Preview, Sections
from everyarm.app.plan import settings_in
from everyarm.app.project import TYPED
from everyarm.core.errors import InputError, Problem
from everyarm.core.notes import Caution
from everyarm.data.dataset import Data
from everyarm.data.ratings import ratings_of
from everyarm.readers import vocabulary as words
from everyarm.readers.corrections import corrected, corrections_in
from everyarm.readers.headers import Header
from everyarm.readers.joining import roles_headed_in
from everyarm.readers.layouts import Layout
from everyarm.readers.locating import Top, likeliest_start, locate
from everyarm.readers.sheets import Opened, Sheet
from everyarm.readers.sources import open_source
from everyarm.readers.spec import ReadSpec
from everyarm.render.blocks import Block, Bullets, Paragraph
from everyarm.render.data_summary import Size
from everyarm.reports.outcome import Outcome
from everyarm.reports.reading import read_outcome, reader_of
from everyarm.reports.settings import Settings, relative_to

LINES_IN_VIEW, COLUMNS_IN_VIEW, SPARE_LINES = 60, 60, 10


def load(job: Job) -> Iterator[Message]:
    """Importing this module is all its work."""
    return iter(())


def outcome_name(job: Job, settings: Settings) -> str:
    return job.place.outcome if job.place.outcome in settings.outcomes else next(iter(settings.outcomes))


def bare_outcome(job: Job, settings: Settings) -> Outcome:
    return read_outcome(outcome_name(job, settings), settings, reader_of())


def _roles_in(layout: Layout) -> dict[int, str]:
    """As `column` names them, so that those of a row's several arms are numbered."""
    roles = {at: role for slot in (layout.declared, layout.shared, layout.contrast) for role, at in slot.items()}
    for number, arm in enumerate(layout.arms, 1):
        roles |= {at: f"{role}{number if len(layout.arms) > 1 else ''}" for role, at in arm.items()}
    return roles | dict.fromkeys(layout.outcome, "outcome")


def _table_in(opened: Opened, spec: ReadSpec) -> tuple[Sheet, int, Header | None, dict[int, str]]:
    """Its sheet, the line of its header, and the roles; or if it cannot be read, the likeliest."""
    with suppress(InputError):
        sheet, line, _, settled = locate(opened, spec, spec.column)
        return sheet, line, settled.header, _roles_in(settled.layout)
    sheets = [sheet for sheet in opened.sheets if sheet.name == spec.sheet] or opened.sheets
    if (start := likeliest_start(Top(sheet, spec, spec.column) for sheet in sheets)) is None:
        return sheets[0], 0, None, {}
    return start.sheet, start.line, start.header, {at: role for role, at in start.header.roles(words.ROLES).items()}


def _as_read(roles: dict[int, str], header: Header, data: Data, file: str) -> dict[int, str]:
    """A role that a header offers may have gone unused."""
    used = {name for origin in data.origins if origin.name == file for name in origin.roles}
    others = dict.fromkeys(data.covariates, "covariate") | dict.fromkeys(data.ratings, "rating")
    return {
        at: roles[at] if name in used and at in roles else others.get(name, "") for at, name in enumerate(header.cells)
    }


def _lines_of(sheet: Sheet) -> dict[int, tuple[str, ...]]:
    """As far as it can be split into cells."""
    lines: dict[int, tuple[str, ...]] = {}
    with suppress(InputError):
        lines.update(sheet.lines())
    return lines


def _preview(job: Job, settings: Settings, data: Data | None, problems: Sequence[Problem]) -> Preview:
    options, place = settings.outcomes[outcome_name(job, settings)], job.place
    spec, paths = ReadSpec.taking(options), {Path(path).name: path for path in options["files"]}
    wanted = (Path(place.file).name, *(one.file for one in problems), *paths)
    name = next(name for name in wanted if name in paths)
    original = opened = open_source(paths[name], spec.encoding)[0]
    with suppress(InputError):
        opened = corrected(original, corrections_in(spec.correct))
    spec = replace(spec, column={role: spec.column[role] for role in roles_headed_in(opened.sheets, spec.column)})
    sheet, header_line, header, roles = _table_in(opened, spec)
    names = [one.name for one in opened.sheets if one.name is not None]
    is_of_results = place.sheet not in names or place.sheet == sheet.name
    if not is_of_results:
        sheet, header_line, header, roles = _table_in(opened, replace(spec, sheet=place.sheet, study_sheet=None))
    if header and data:
        roles = _as_read(roles, header, data, opened.name)

    # Alone, a file goes unnamed in the problems of its results, and is named in those of its sheet of studies.
    of_file = (None if len(paths) == 1 else opened.name) if is_of_results else opened.name
    headers = header.cells if header else ()
    own = [one for one in problems if one.file == of_file and one.column in (None, *headers)]
    own = own if is_of_results or sheet.name == spec.study_sheet else []
    lines = _lines_of(sheet)
    length = max((number for number, cells in lines.items() if any(cells)), default=0)
    first_wrong = min((line for one in own for line in one.lines), default=1)
    start = ((int(place.line) if place.line.isdecimal() else first_wrong) - 1) // LINES_IN_VIEW * LINES_IN_VIEW + 1
    start = min(max(start, 1), length // LINES_IN_VIEW * LINES_IN_VIEW + 1)
    file = relative_to(job.folder, paths[name]) if Path(paths[name]).exists() else paths[name]
    end = length + (SPARE_LINES if file.startswith(f"{TYPED}/") else 1)
    numbers = list(range(start, min(start + LINES_IN_VIEW - 1, end) + 1))
    numbers = [header_line, *numbers] if 0 < header_line < start else numbers
    width = 1 + max([len(headers), *(len(lines.get(number, ())) for number in numbers)])
    was = {
        (cell.line, cell.column): was
        for cell, was, _ in (corrections_in(spec.correct) if opened is not original else ())
        if cell.file in (None, opened.name) and cell.sheet in (None, sheet.name)
    }

    def line_at(number: int) -> Line:
        cells = (*lines.get(number, ()), *[""] * width)[: min(width, COLUMNS_IN_VIEW)]
        here = [one for one in own if number in (one.lines or ([header_line] if one.column else []))]
        wrong = {at for at, text in enumerate(headers) for one in here if one.column == text}
        return Line(
            number, [Entry(text, was.get((number, at), text), at in wrong) for at, text in enumerate(cells)], here
        )

    return Preview(
        file=file,
        sheet=sheet.name or "",
        sheets=names,
        lines=list(map(line_at, numbers)),
        header_line=header_line,
        roles=[(text, roles.get(at, "")) for at, text in enumerate(headers[:COLUMNS_IN_VIEW]) if is_of_results],
        earlier=start - LINES_IN_VIEW if start > 1 else None,
        later=start + LINES_IN_VIEW if start + LINES_IN_VIEW <= end else None,
        length=length,
        unshown_columns=max(width - 1 - COLUMNS_IN_VIEW, 0),
    )


def _described(data: Data) -> Iterator[Block]:
    rated = " Their risk of bias is rated." if ratings_of(data) else ""
    yield Paragraph(f"The data hold {Size.of(data)}.{rated}")
    for title, is_warning in ("Warnings", True), ("How they were read", False):
        if notes := tuple(note for note in data.notes if isinstance(note, Caution) == is_warning):
            yield Bullets(title, notes, is_warning)


def preview(job: Job) -> Iterator[Message]:
    settings = settings_in(job.folder)
    try:
        data = bare_outcome(job, settings).data
    except InputError as refused:
        with suppress(InputError):  # the file itself cannot be opened, as the refusal says
            yield _preview(job, settings, None, refused.problems)
        raise
    yield Contents.of(data)
    yield Sections({"": list(_described(data))})
    yield _preview(job, settings, data, ())
