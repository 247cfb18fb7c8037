"""Only the page that the command opened may use the server: no other site, and no other user of this computer."""

from hmac import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK = "127.0.0.1"
FORBIDDEN = "This is not the address of everyarm. Use the one that `everyarm app` printed."
HEADERS = {
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """The token is in the path and not in a cookie, which a browser would send to every other port too."""

    def __init__(self, inner: ASGIApp, token: str, port: int, policy: str) -> None:
        self.inner, self.root = inner, f"/{token}"
        self.hosts = f"{LOOPBACK}:{port}", f"localhost:{port}"
        self.headers = {"Content-Security-Policy": policy, **HEADERS}

    def _allows(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        has_token = compare_digest(scope["path"][: len(self.root) + 1].encode(), f"{self.root}/".encode())
        own = f"http://{headers.get('host')}"
        only_reads = scope["type"] == "http" and scope["method"] == "GET"  # for which a browser may name no origin
        return has_token and headers.get("host") in self.hosts and headers.get("origin", only_reads and own) == own

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in self.headers.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        if self._allows(scope):
            await self.inner({**scope, "root_path": self.root}, receive, send_with_headers)
        else:
            denial = WebSocketClose() if scope["type"] == "websocket" else PlainTextResponse(FORBIDDEN, 403)
            await denial(scope, receive, send_with_headers)
