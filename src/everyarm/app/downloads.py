"""The files that a page offers. One that is no longer of the project as it stands is refused."""

import asyncio
import io
from collections.abc import Mapping
from contextlib import aclosing
from hashlib import sha256
from mimetypes import guess_type
from pathlib import Path
from urllib.parse import quote
from zipfile import ZIP_DEFLATED, ZipFile

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from everyarm.app.messages import Refused
from everyarm.app.project import OWN_FOLDER, REPORT, REPORT_FILES
from everyarm.app.tab import Tab
from everyarm.app.workers import Stopped
from everyarm.core.errors import InputError, Problem
from everyarm.core.files import as_csv, content_of
from everyarm.core.folder import Folder
from everyarm.render.blocks import Grid, Picture
from everyarm.render.html import PAGE_POLICY
from everyarm.render.sheets import Sheet
from everyarm.render.spreadsheets import workbook_of
from everyarm.reports.settings import JUDGEMENTS_FILE, REPORT_RECORD, SETTINGS_FILE, evidence_record

GONE = Problem("the project has changed since that was offered", "Go back, and choose it again.")


def key_of(grid: Grid) -> str:
    return sha256(repr((grid.title, grid.header, grid.rows)).encode()).hexdigest()[:12]


def _of_table(tab: Tab, key: str, kind: str) -> bytes:
    """As it is shown, under its title and over its notes."""
    for grid in tab.screen.blocks:
        if isinstance(grid, Grid) and key_of(grid) == key:
            remarks = [(text,) for text in (f"{grid.title}.", grid.guide, *grid.notes) if text]
            rows = [grid.header, *grid.rows, (), *remarks]
            return as_csv(rows) if kind == "csv" else workbook_of([Sheet("table", "", grid.title, rows)])
    raise InputError(GONE)


async def _from_worker(tab: Tab, verb: str, *wanted: str) -> bytes:
    async with aclosing(tab.desk.thorough.run(tab.job(verb)._replace(wanted=wanted))) as messages:
        async for message in messages:
            if isinstance(message, Refused):
                raise InputError(*message.problems)
            assert isinstance(message, bytes)
            return message
    raise InputError(GONE)


def _zipped(tab: Tab) -> bytes:
    """The project without its history, and with its report if that is current."""
    folder, buffer = tab.desk.project.folder, io.BytesIO()
    of_report = Folder(folder / REPORT, REPORT_RECORD).recorded() if tab.desk.has_report else {}
    names = [*tab.desk.project.files, evidence_record(Path(JUDGEMENTS_FILE)).name]
    names += [f"{REPORT}/{name}" for name in (*of_report, *([REPORT_RECORD] if of_report else []))]
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.mkdir(OWN_FOLDER)  # by which the app knows a project
        for name in names:
            if (content := content_of(folder / name)) is not None:
                archive.writestr(name, content)
    return buffer.getvalue()


async def _file(tab: Tab, asked: Mapping[str, str]) -> tuple[str, bytes | None]:
    what, key, kind = (asked.get(name, "") for name in ("what", "key", "kind"))
    folder = tab.desk.project.folder
    if asked.get("revision") != str(tab.desk.revision):
        raise InputError(GONE)
    match what, kind:
        case "table", "csv" | "xlsx":
            return f"table.{kind}", _of_table(tab, key, kind)
        case "figure", "svg":
            pictures = (one for one in tab.screen.blocks if isinstance(one, Picture) and one.name == key)
            return f"{key}.svg", next((one.files["svg"] for one in pictures), None)
        case "figure", "png" | "pdf" if tab.jobs:
            return f"{key}.{kind}", await _from_worker(tab, f"{tab.jobs}:figure", key, kind)
        case "draws", "csv" | "xlsx":
            return f"{key}.{kind}", await _from_worker(tab, "results:draws", key, kind)
        case "report", _ if key in REPORT_FILES and tab.desk.has_report:
            return key, content_of(folder / REPORT / key)
        case "settings", _:
            return SETTINGS_FILE, content_of(folder / SETTINGS_FILE)
        case "project", _:
            return f"{folder.resolve().name}.zip", await asyncio.to_thread(_zipped, tab)
    raise InputError(GONE)


async def download(tab: Tab, request: Request) -> Response:
    try:
        name, content = await _file(tab, request.query_params)
        if content is None:
            raise InputError(GONE)
    except (InputError, Stopped) as refused:
        return PlainTextResponse(str(refused if isinstance(refused, InputError) else GONE), 409)
    if name == "report.html" and request.query_params.get("kind") == "view":
        return Response(content, media_type="text/html", headers={"Content-Security-Policy": PAGE_POLICY})
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return Response(content, media_type=guess_type(name)[0] or "application/octet-stream", headers=headers)
