"""The Shiny app, and the one route beside it, for uploads."""

import mimetypes
import re
import secrets
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any, cast

from shiny import App, Inputs, Outputs, Session, reactive, render, ui
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route

from everyarm.app.bringing import Incoming
from everyarm.app.desk import Desk
from everyarm.app.downloads import download
from everyarm.app.guard import Guard
from everyarm.app.tab import Tab
from everyarm.app.views import failure_of, frame, page_of, status_of
from everyarm.app.working import fault
from everyarm.core.errors import InputError
from everyarm.core.limits import require_within
from everyarm.readers.sheets import TOO_BIG

HERE = Path(__file__).parent
OF_REPORTS = HERE.parent / "render" / "templates"
ASSETS = {
    "/static": HERE / "static",
    **{f"/report/{name}": OF_REPORTS / name for name in ("blocks.css", "tables.js")},
}
POLICY = (
    "default-src 'self'; script-src 'self' {}; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def _trigger() -> tuple[reactive.Value[int], Callable[[], None]]:
    value, numbers = reactive.Value(0), count(1)

    def pull() -> None:
        value.set(next(numbers))

    return value, pull


def _session(desk: Desk, input: Inputs, output: Outputs, session: Session) -> None:
    (painted, paint), (progressed, on_progress) = _trigger(), _trigger()
    desk.tabs.add(tab := Tab(desk, paint, on_progress))
    session.on_ended(tab.close)
    downloads = session.dynamic_route("download", partial(download, tab))  # type: ignore[arg-type]

    @reactive.effect(priority=1)
    def act() -> None:
        for request in input.requests():
            tab.request(request)

    @render.ui
    def screen() -> ui.HTML | None:
        painted()
        try:
            return ui.HTML(page_of(tab, downloads)) if tab.seen else None
        except Exception as error:  # noqa: BLE001 (there must be a way out)
            return ui.HTML(failure_of(tab, fault(error)))

    @render.ui
    def status() -> ui.HTML:
        painted(), progressed()
        if tab.waits_for or desk.is_reporting:
            reactive.invalidate_later(1)
        return ui.HTML(status_of(tab))


async def _upload(desk: Desk, request: Request) -> Response:
    content = bytearray()
    try:
        require_within("bytes in a file", int(request.headers.get("content-length", 0)), TOO_BIG)
        async for chunk in request.stream():
            content += chunk
            require_within("bytes in a file", len(content), TOO_BIG)
    except (InputError, ClientDisconnect) as refused:
        return PlainTextResponse(str(refused), 413)
    desk.uploads[key := secrets.token_hex(8)] = Incoming.named(request.query_params.get("name", ""), bytes(content))
    return PlainTextResponse(key)


def _policy_for(page: str) -> str:
    """Nothing is loaded from elsewhere, and the only scripts in a page that run are those that Shiny put there."""
    digests = (sha256(script.encode()).digest() for script in re.findall(r"(?s)<script>(.*?)</script>", page))
    return POLICY.format(" ".join(f"'sha256-{b64encode(digest).decode()}'" for digest in digests))


def site_of(desk: Desk, token: str, port: int) -> Guard:
    # Windows's registry may call these plain text, which the browser would then refuse to use.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    # The controls are the browser's own, so Bootstrap will do.
    bootstrap = [one for one in ui.page_bootstrap().get_dependencies() if one.name == "bootstrap"]
    page = ui.page_html(frame(desk.project.folder), extra_deps=bootstrap)
    shiny = App(page, partial(_session, desk), static_assets=ASSETS)
    shiny.sanitize_errors = True
    routes = [
        Route("/upload", partial(_upload, desk), methods=["POST"]),
        Route("/session/{rest:path}", Response(status_code=403), methods=["POST"]),  # Shiny's uploads have no limit
        Mount("/", shiny),
    ]
    return Guard(Starlette(routes=routes), token, port, _policy_for(cast(Any, shiny.ui)["html"]))
