"""`serve`: the model over HTTP."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from starlette.applications import Starlette
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pixlogit.data.photos.formats import Unreadable
from pixlogit.data.photos.source import Photo
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import cores
from pixlogit.web.openapi import describe
from pixlogit.web.server import Access, as_json, is_loopback, make_app, page, parsed_json
from pixlogit.web.service import Items, Service

KEY_VARIABLE = "PIXLOGIT_KEY"
_SHORTEST_KEY = 16
_MOST_ROWS, _MOST_JSON = 10_000, 16_000_000
_SECONDS_TO_SEND = 30


def access_for(host: str) -> Access:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if (key or not is_loopback(host)) and not (len(key) >= _SHORTEST_KEY and key.isascii()):
        need = f"Others can reach {host}, so the server needs a key." if not key else "That key will not do."
        raise PixlogitError(f"{need} Set {KEY_VARIABLE} to at least {_SHORTEST_KEY} random letters and digits.")

    def key_of(request: Request) -> str:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return given.strip() if scheme.lower() == "bearer" else ""

    refusal = "The key is missing or wrong. Send it in the header 'Authorization: Bearer KEY'."
    return Access(key or None, key_of, refusal, is_loopback(host), ("/", "/openapi.json"))


class ModelServer:
    def __init__(self, service: Service, access: Access) -> None:
        self._service, self._access = service, access
        self._workers = ThreadPoolExecutor(cores() + 1)  # one decodes while the others are in the network
        self._under_way, self.most_under_way = 0, max(32, 4 * cores())

    def app(self) -> Starlette:
        routes = [
            Route("/", lambda _: page("serve", "serve")),
            Route("/health", lambda _: as_json(self._service.health())),
            Route("/openapi.json", lambda _: as_json(describe(self._service.health(), bool(self._access.key)))),
            Route("/predict", self._admitting(self._predict), methods=["POST"]),
            Route("/explain", self._admitting(self._explain), methods=["POST"]),
        ]
        return make_app(routes, self._access)

    def _admitting(self, handler: Callable[[Request, Items], Response]) -> Callable[[Request], Awaitable[Response]]:
        """A request is counted before its body is read, so that memory is bounded too."""

        async def endpoint(request: Request) -> Response:
            self._service.count(requests=1)
            if self._under_way >= self.most_under_way:
                self._service.count(overloaded=1)
                raise HTTPException(503, "The server is overloaded. Try again in a moment.", {"retry-after": "1"})
            self._under_way += 1
            try:
                async with asyncio.timeout(_SECONDS_TO_SEND):
                    items = await (_photo(request) if self._service.noun == "photo" else _rows(request))
                return await asyncio.get_running_loop().run_in_executor(self._workers, handler, request, items)
            except TimeoutError:
                raise HTTPException(408, f"The request did not arrive within {_SECONDS_TO_SEND} seconds.") from None
            except Unreadable as error:
                raise HTTPException(422, str(error)) from error
            finally:
                self._under_way -= 1

        return endpoint

    def _predict(self, request: Request, items: Items) -> Response:
        fingerprint, rows = self._service.predict(items, alone=self._under_way == 1)
        if isinstance(items, Photo):
            return as_json(rows[0], 422 if rows[0]["error"] else 200, {"pixlogit-model": fingerprint})
        return as_json({"predictions": rows}, 200, {"pixlogit-model": fingerprint})

    def _explain(self, request: Request, items: Items) -> Response:
        fingerprint, trace = self._service.explain(items, "heat_map" in request.query_params)
        return as_json(trace, 200, {"pixlogit-model": fingerprint})


async def _photo(request: Request) -> Photo:
    kind = request.headers.get("content-type", "").lower()
    if kind.startswith("application/json"):
        raise HTTPException(415, "This model is for photos. Send a photo's bytes, or upload it in a form.")
    if not kind.startswith("multipart/form-data"):
        return Photo("photo", image=await request.body())
    async with request.form(max_files=8, max_fields=32) as form:
        files = [value for _, value in form.multi_items() if isinstance(value, UploadFile)]
        if len(files) != 1:
            raise PixlogitError(f"The form has {len(files)} files. Upload one photo at a time.")
        return Photo(files[0].filename or "photo", image=await files[0].read())


async def _rows(request: Request) -> Items:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if max(len(body), int(request.headers.get("content-length", 0))) > _MOST_JSON:
            raise HTTPException(413, f"The limit for rows is {_MOST_JSON / 1e6:.0f} MB. Send fewer at a time.")
    given = parsed_json(bytes(body))
    if type(given) is dict:
        given = given["rows"] if type(given.get("rows")) is list else [given]
    if type(given) is not list or not given or not all(type(row) is dict and row for row in given):
        raise PixlogitError('This model is for tables. Send rows as JSON: [{"age": 41, "plan": "gold"}].')
    if len(given) > _MOST_ROWS:
        raise HTTPException(413, f"There are {len(given):,} rows, and the limit is {_MOST_ROWS:,}.")
    for row in given:
        for name, value in row.items():
            text = name + value if type(value) is str else name
            if type(value) in (list, dict) or text.encode(errors="replace").decode() != text:
                raise PixlogitError(f"The value of {name[:60]!r} is no number, text, true, false or null.")
    return given
