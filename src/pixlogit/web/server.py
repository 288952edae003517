"""What both servers share: who is let in, how faults are told, and how they start."""

import base64
import hashlib
import ipaddress
import json
import secrets
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from typing import Any

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pixlogit.support.errors import PixlogitError

LOOPBACK = "127.0.0.1"
MAX_BYTES = 64_000_000  # of a request

_HEADERS = {"x-content-type-options": "nosniff", "referrer-policy": "same-origin", "cache-control": "no-store"}
_FAULT_PAGE = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>pixlogit</title>
<body style="font: 1rem/1.55 system-ui, sans-serif; max-width: 40rem; margin: 3rem auto; padding: 0 1rem">
<h1>pixlogit cannot show this page</h1>
<p>{}</p>
"""


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class Access:
    key: str | None
    key_of: Callable[[Request], str]
    refusal: str
    loopback: bool = True
    open_paths: Sequence[str] = ()

    def check(self, request: Request) -> None:
        host = request.headers.get("host", "")
        origin = request.headers.get("origin")
        name, _, port = host.rpartition(":")
        # Another site can point its own name at this computer, or have a browser send a request here.
        if self.loopback and not is_loopback(name if port.isdecimal() else host):
            raise HTTPException(403, "This server answers only as localhost or 127.0.0.1.")
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "Pages of other sites may not use this server.")
        if self.key and request.scope["path"] not in self.open_paths:  # noqa: SIM102 (too long for one line)
            if not secrets.compare_digest(self.key_of(request).encode(errors="replace"), self.key.encode()):
                raise HTTPException(401, self.refusal)
        length = request.headers.get("content-length", "")
        if length.isdecimal() and int(length) > MAX_BYTES:
            raise HTTPException(
                413, f"The request has {int(length) / 1e6:,.0f} MB, and the limit is {MAX_BYTES / 1e6:.0f}."
            )


@dataclass(frozen=True)
class _Guard:
    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self.app
        try:
            self.access.check(request := Request(scope))
        except HTTPException as refusal:
            app = _fault(request, refusal)
        await app(scope, receive, with_headers)


def as_json(content: Any, status: int = 200, headers: Any = None) -> Response:
    """In ASCII, in which even a lone surrogate from a request can be written."""
    return Response(json.dumps(content, allow_nan=False), status, headers, "application/json")


def _fault(request: Request, error: Exception) -> Response:
    """A page for a person who has opened the address, and JSON for a program."""
    if isinstance(error, ValidationError):
        error = HTTPException(400, f"The request is not valid ({first_fault(error)}).")
    if not isinstance(error, HTTPException):
        error = HTTPException(400, str(error))
    is_opened = request.scope["path"] == "/" or "text/html" in request.headers.get("accept", "")
    if is_opened and request.method == "GET":
        return HTMLResponse(_FAULT_PAGE.format(escape(error.detail)), error.status_code, error.headers)
    return as_json({"error": error.detail}, error.status_code, error.headers)


def guarded_by(access: Access) -> dict[str, Any]:
    """The arguments that put an application behind the guard, and have it tell its faults in our way."""
    return {
        "middleware": [Middleware(_Guard, access), Middleware(RequestBodyLimitMiddleware, MAX_BYTES)],
        "exception_handlers": dict.fromkeys((HTTPException, PixlogitError, ValidationError, ClientDisconnect), _fault),
    }


def first_fault(error: ValidationError) -> str:
    """Where a request is wrong, and how."""
    fault = error.errors()[0]
    return ": ".join([*(repr(step)[:60] for step in fault["loc"][:2]), fault["msg"]])


def page(package: str, name: str, *more_scripts: str) -> Response:
    """One file, which may run its own script and reach its own server, and nothing else."""
    shared = files("pixlogit.web") / "assets"
    assets = files(package) / "assets"
    sheets = [files("pixlogit.report") / "templates" / "base.css", shared / "app.css"]
    scripts = [shared / "common.js", *(assets / f"{script}.js" for script in (name, *more_scripts))]
    style = "\n".join(sheet.read_text("utf-8") for sheet in sheets)
    script = "\n".join(script.read_text("utf-8") for script in scripts)
    html = (assets / f"{name}.html").read_text("utf-8").replace("/* style */", style).replace("/* script */", script)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src 'self' data: blob:; "
        "connect-src 'self'; frame-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    )
    return HTMLResponse(html, headers={"content-security-policy": policy})


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """The socket, on which requests wait until the server runs, and its address."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise PixlogitError(f"Cannot listen on {host}, port {port}: {cause}. --port 0 takes a free port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an acknowledgement
    return listener, f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"


def make_server(app: Starlette) -> uvicorn.Server:
    """Without an access log, which would hold the key."""
    options: dict[str, Any] = {"lifespan": "off", "ws": "none", "proxy_headers": False, "server_header": False}
    config = uvicorn.Config(app, log_level="error", access_log=False, timeout_graceful_shutdown=10, **options)
    return uvicorn.Server(config)
