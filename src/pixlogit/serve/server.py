"""`serve`: the model over HTTP."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.security import HTTPBearer
from fastapi.telemetry import TelemetryConfig
from starlette.exceptions import HTTPException

from pixlogit.serve.api import Explained, ExplainedTargets, Fault, Health
from pixlogit.serve.service import Service
from pixlogit.support.errors import PixlogitError, Unreadable
from pixlogit.support.parallel import cores
from pixlogit.support.version import __version__
from pixlogit.web.server import MAX_BYTES, Access, as_json, guarded_by, is_loopback, page

KEY_VARIABLE = "PIXLOGIT_KEY"
_MIN_KEY_LENGTH = 16
_SECONDS_TO_SEND = 30
_NO_TELEMETRY = TelemetryConfig(tracing=False, metrics=False, logs=False, auto_configure=False)
_FAULTS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Fault, "description": f"Bad input, a wrong key, or over {MAX_BYTES / 1e6:.0f} MB"},
    503: {"model": Fault, "description": "Overloaded: try again"},
}


def access_for(host: str) -> Access:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if (key or not is_loopback(host)) and not (len(key) >= _MIN_KEY_LENGTH and key.isascii()):
        need = f"Others can reach {host}, so the server needs a key." if not key else "That key will not do."
        raise PixlogitError(f"{need} Set {KEY_VARIABLE} to at least {_MIN_KEY_LENGTH} random letters and digits.")

    def key_of(request: Request) -> str:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return given.strip() if scheme.lower() == "bearer" else ""

    refusal = "The key is missing or wrong. Send it in the header 'Authorization: Bearer KEY'."
    return Access(key or None, key_of, refusal, is_loopback(host), ("/", "/openapi.json"))


class ModelServer:
    def __init__(self, service: Service, access: Access) -> None:
        self._service = service
        self._access = access
        self._workers = ThreadPoolExecutor(cores() + 1)  # one decodes while the others are in the network
        self._under_way = 0
        self.max_under_way = max(32, 4 * cores())

    def app(self) -> FastAPI:
        """Its types describe the model that is loaded now. So `/openapi.json` makes it anew, to follow the file."""
        app = FastAPI(
            title="pixlogit", version=__version__, openapi_url=None, telemetry=_NO_TELEMETRY, **guarded_by(self._access)
        )
        schemas, prediction = self._service.api.schemas(self._service.current().model)
        content = {media_type: {"schema": schema} for media_type, schema in schemas.items()}
        body = {"requestBody": {"required": True, "content": content}}
        key = [Depends(HTTPBearer(auto_error=False))] if self._access.key else []  # the guard checks it
        post = partial(app.post, responses=_FAULTS, dependencies=key, openapi_extra=body)

        @post("/predict", operation_id="predict", response_model=prediction)
        async def predict(request: Request) -> Response:
            """A probability and a decision."""
            return await self._admit(request, self._predict)

        @post("/explain", operation_id="explain", response_model=Explained | ExplainedTargets)
        async def explain(request: Request, heat_map: str | None = None) -> Response:
            """The sum behind the probability of one item. With `heat_map`, a photo's terms are also drawn."""
            return await self._admit(request, partial(self._explain, heat_map is not None))

        @app.get("/health", operation_id="health", response_model=Health, dependencies=key)
        def health() -> Response:
            """The model's fingerprint, the counts, and how the latest items differ from training."""
            return as_json(self._service.health().model_dump())

        app.add_route("/", lambda _: page("pixlogit.serve", "serve"))
        app.add_route("/openapi.json", lambda _: as_json(self.app().openapi()))
        return app

    async def _admit(self, request: Request, handler: Callable[[Any], Response]) -> Response:
        """A request is counted before its body is read, so that memory is bounded too."""
        self._service.count(requests=1)
        if self._under_way >= self.max_under_way:
            self._service.count(overloaded=1)
            raise HTTPException(503, "The server is overloaded. Try again in a moment.", {"retry-after": "1"})
        self._under_way += 1
        try:
            async with asyncio.timeout(_SECONDS_TO_SEND):
                items = await self._service.api.read(request)
            return await asyncio.get_running_loop().run_in_executor(self._workers, handler, items)
        except TimeoutError:
            raise HTTPException(408, f"The request did not arrive within {_SECONDS_TO_SEND} seconds.") from None
        except Unreadable as error:
            raise HTTPException(422, str(error)) from error
        finally:
            self._under_way -= 1

    def _predict(self, items: Any) -> Response:
        fingerprint, rows = self._service.predict(items, alone=self._under_way == 1)
        body, status = self._service.api.answer(rows)
        return as_json(body, status, {"pixlogit-model": fingerprint})

    def _explain(self, with_picture: bool, items: Any) -> Response:
        fingerprint, trace = self._service.explain(items, with_picture)
        return as_json(trace, 200, {"pixlogit-model": fingerprint})
