"""Decides who may use the server, which can start agents and show conversations."""

import hashlib
import hmac
import ipaddress
import re
import secrets
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from agentgauge.dashboard.render import render
from agentgauge.model.errors import UserError
from agentgauge.system import atomic_files, file_locks, plain_paths

PAGE = "/visualizer"
METRICS = "/metrics"
# People type these addresses when they mean the page.
_PAGE_ALIASES = ("/", f"{PAGE}/")
PAGE_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}
_SHORTEST_TOKEN = 32


class Tokens(NamedTuple):
    full: str
    # This opens only the metrics, so that a scraper cannot start agents or read conversations.
    metrics: str


def load_tokens(renew: bool) -> Tokens:
    """Keeps them in files, so that open pages and scripts keep working after a restart."""
    return Tokens(_load_token("serve.token", renew), _load_token("metrics.token", renew))


def _load_token(name: str, renew: bool) -> str:
    path = Path(plain_paths.make_folder(), name)
    with file_locks.lock(str(path)):
        if renew or not path.exists():
            atomic_files.replace(path, secrets.token_urlsafe(32).encode() + b"\n")
        path.chmod(0o600)
        token = path.read_text("utf-8-sig", "replace").strip()
    if len(token) < _SHORTEST_TOKEN or not re.fullmatch(r"[\w-]+", token, re.ASCII):
        raise UserError(f"{path} holds no usable token. Use --new-token to write one.")
    return token


def cookie(token: str) -> tuple[str, str]:
    """Returns the cookie's name and value.

    The cookie opens only the empty page, because a browser sends it to every port of the host.
    """
    digest = hashlib.sha256(f"page {token}".encode()).hexdigest()
    return f"agentgauge-{digest[:8]}", digest[8:]


def has_bearer(request: HTTPConnection, token: str) -> bool:
    return _same(_bearer(request) or "", token)


def has_old_link(request: HTTPConnection, token: str) -> bool:
    return not all(_same(given, token) for given in request.query_params.getlist("token"))


def _bearer(request: HTTPConnection) -> str | None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return given.strip() if scheme.lower() == "bearer" else None


class Guard:
    def __init__(
        self, app: ASGIApp, tokens: Tokens, hosts: Collection[str], is_public: bool
    ) -> None:
        self._app, self._is_public = app, is_public
        self._token, self._metrics_token = tokens
        self._hosts = {"localhost", *(re.sub(r":\d+$", "", host.lower()) for host in hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._own_answer(HTTPConnection(scope))
        if answer is None:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await answer(scope, receive, send)

    def _own_answer(self, request: HTTPConnection) -> Response | None:
        """Returns a refusal or a redirect, or None if the request may pass."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._is_ours(host):
            cause = "The Host header does not name this server. Add it with --allow-host."
            return _refusal(request, 403, cause)
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return _refusal(request, 403, "A page from another Origin may not call this server.")
        if request.scope["path"] in _PAGE_ALIASES:
            query = request.scope["query_string"].decode("latin-1")
            return RedirectResponse(f"{PAGE}?{query}" if query else PAGE)
        if self._is_signed_in(request):
            return None
        if (request.scope["type"], request.scope["path"]) != ("http", METRICS):
            cause = (
                "Send the token in serve.token as `Authorization: Bearer TOKEN`, or open the link"
                " that `agentgauge serve` printed."
            )
            return _refusal(request, 401, cause)
        if has_bearer(request, self._metrics_token):
            return None
        cause = "Send the token in metrics.token as `Authorization: Bearer TOKEN`."
        return _refusal(request, 401, cause)

    def _is_ours(self, host: str) -> bool:
        """Checks the Host header against DNS rebinding.

        A page from another site that reaches loopback does so under its own name, never an address.
        """
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname if re.fullmatch(r"[\w.:\[\]-]+", host) else None
            if name in self._hosts:
                return True
            return ipaddress.ip_address(name or "").is_loopback or self._is_public
        return False

    def _is_signed_in(self, request: HTTPConnection) -> bool:
        if has_bearer(request, self._token):
            return True
        # The token may be in the URL, because a browser cannot add a header to a link or a
        # WebSocket.
        is_page = request.scope["path"] == PAGE and request.scope["type"] == "http"
        in_link = _same(request.query_params.get("token", ""), self._token)
        if request.scope["type"] == "websocket":
            return in_link
        # An open page that asks with an old token must be refused. With its cookie it would get the
        # empty page, and show that.
        name, value = cookie(self._token)
        in_cookie = _bearer(request) is None and _same(request.cookies.get(name, ""), value)
        return is_page and (in_link or in_cookie)


def _refusal(request: HTTPConnection, status: int, cause: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if request.scope["path"] in (PAGE, *_PAGE_ALIASES):
        page = render("refused", None, signed_out=status == 401, cause=cause)
        return HTMLResponse(page, status, headers | PAGE_HEADERS)
    return JSONResponse({"detail": cause}, status, headers)


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())
