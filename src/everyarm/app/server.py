"""Starting the server, and opening its page."""

import asyncio
import secrets
import socket
import threading
import webbrowser
from contextlib import suppress

from everyarm.app.desk import Desk
from everyarm.app.guard import LOOPBACK
from everyarm.app.opening import opened
from everyarm.app.stopping import unwinding_on_signals
from everyarm.core.errors import refusal


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except OSError as error:
        raise refusal(f"port {port} cannot be used ({error.strerror})", "Leave `port` out.") from error


async def _run(desk: Desk, listener: socket.socket, token: str) -> None:
    desk.open()  # so that the workers start up while Shiny is loaded
    import uvicorn

    from everyarm.app.site import site_of
    from everyarm.app.views import compile_templates

    config = uvicorn.Config(
        site_of(desk, token, listener.getsockname()[1]),
        lifespan="off",
        log_level="error",
        proxy_headers=False,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=2,
    )
    threading.Thread(target=compile_templates, daemon=True).start()
    try:
        await uvicorn.Server(config).serve([listener])
    finally:
        desk.close()


def serve(given: str | None, folder: str | None, port: int | None, *, opens_browser: bool) -> None:
    with unwinding_on_signals(), opened(given, folder) as (project, notice, incoming), _listening(port) as listener:
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        address = f"http://{LOOPBACK}:{port}/{token}/"
        print(f"everyarm is at {address}", f"Your work is saved in {project.folder}", sep="\n")
        print("Keep this window open while you work. Press Ctrl+C to stop.", flush=True)
        if opens_browser:  # it starts while the rest is loaded, and the socket holds its request
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with suppress(KeyboardInterrupt):
            asyncio.run(_run(Desk(project, notice, incoming), listener, token))
