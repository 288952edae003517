"""The labelling page's server. A request names a photo only by its number in the pile."""

import io
import secrets
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, Field
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from pixlogit.label import views
from pixlogit.label.finish import Finisher
from pixlogit.label.session import Session
from pixlogit.support.errors import PixlogitError
from pixlogit.web.server import Access, as_json, guarded_by, page

_SIDES = {"tile": 320, "large": 1000, "full": 8000}
_PATIENCE = 0.08  # seconds that an answer waits for the fit. A slower one steers the photo after next
_MAX_SHOWN = 200


class _Answer(BaseModel, strict=True):
    label: str  # empty for a skip
    photos: list[int]
    audit: list[int]  # those of them that were shown as spot checks


class _Undo(BaseModel, strict=True):
    token: str


class _Classes(BaseModel, strict=True):
    names: list[str] = Field(min_length=1)
    old: str  # the class that gets the first of the names, or empty to add them


class LabelServer:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.finisher = Finisher(session)
        self.key = secrets.token_urlsafe(18)

    def close(self) -> None:
        self.finisher.stop()
        self.session.close()

    def app(self) -> Starlette:
        gets = {"/state": self._state, "/photo/{row:int}": self._photo, "/result/{kind}": self._result}
        posts = {
            "/answer": self._answer,
            "/undo": self._undo,
            "/revisit": self._revisit,
            "/classes": self._classes,
            "/add": self._add,
            "/try": self._try,
            "/finish": self._finish,
            "/sort": self._sort,
        }
        routes = [
            Route("/", lambda _: page("pixlogit.label", "label", "label_dialogs")),
            *(_route(path, handler, "GET") for path, handler in gets.items()),
            *(_route(path, handler, "POST") for path, handler in posts.items()),
        ]
        refusal = (
            "This address lacks the key, or has an old one: every start of pixlogit label makes a new key. "
            "Your earlier answers are saved. Open the address that it printed last."
        )
        access = Access(self.key, lambda request: request.query_params.get("key", ""), refusal)
        return Starlette(routes=routes, **guarded_by(access))

    def _state(self, request: Request, body: bytes, **more: Any) -> Response:
        """With the photos of the view that the request names, if it does."""
        query = request.query_params
        finish = self.finisher.status
        state = views.state(self.session, self.finisher.last) | {"finish": finish} | more
        if view := query.get("view"):
            count = query.get("count", "1")
            start = query.get("start", "0")
            if view not in views.VIEWS or not all(n.isdecimal() and len(n) < 7 for n in (count, start)):
                raise PixlogitError("There is no such view.")
            state["photos"] = views.photos(
                self.session, view, query.get("of", ""), min(int(count), _MAX_SHOWN), int(start)
            )
        return as_json(state)

    def _row(self, row: int) -> int:
        if not 0 <= row < len(self.session.pile.photos):
            raise HTTPException(404, "The pile has no such photo.")
        return row

    def _answer(self, request: Request, body: bytes) -> Response:
        answer = _Answer.model_validate_json(body)
        shown = {self._row(row): row in answer.audit for row in answer.photos}
        query = request.query_params
        kept: list[str] = []
        if answer.label:
            token = self.session.answer(shown, answer.label)
        else:
            removes = query.get("of", "") if query.get("view") == "labelled" else ""
            token, kept = self.session.skip(shown, removes)
        self.session.caught_up(_PATIENCE)
        return self._state(request, body, undo=token, kept=kept)

    def _revisit(self, request: Request, body: bytes) -> Response:
        self.session.put_off.clear()
        return self._state(request, body)

    def _undo(self, request: Request, body: bytes) -> Response:
        rows = self.session.undo(_Undo.model_validate_json(body).token)
        self.session.caught_up(_PATIENCE)
        return self._state(request, body, undone=views.describe(self.session, rows[:_MAX_SHOWN]))

    def _classes(self, request: Request, body: bytes) -> Response:
        given = _Classes.model_validate_json(body)
        renamed = (given.old, given.names[0]) if given.old else None
        return self._state(request, body, undo=self.session.name_classes(given.names, renamed))

    def _add(self, request: Request, body: bytes) -> Response:
        given = (request.query_params.get(name, "") for name in ("name", "burst", "label"))
        return as_json({"undo": self.session.add(body, *given)})

    def _try(self, request: Request, body: bytes) -> Response:
        return as_json(list(views.try_frame(self.session, body).items()))

    def _finish(self, request: Request, body: bytes) -> Response:
        self.finisher.finish(reuse="reuse" in request.query_params)
        return self._state(request, body)

    def _sort(self, request: Request, body: bytes) -> Response:
        self.finisher.sort()
        return self._state(request, body)

    def _photo(self, request: Request, body: bytes) -> Response:
        row = self._row(request.path_params["row"])
        side = _SIDES.get(request.query_params.get("size", ""), 320)
        is_heat = "heat" in request.query_params
        file = io.BytesIO()
        image = (
            views.heat_map(self.session, row, min(side, 1000)) if is_heat else views.picture(self.session, row, side)
        )
        image.save(file, "JPEG", quality=90)
        return Response(
            file.getvalue(), 200, {} if is_heat else {"cache-control": "private, max-age=600"}, "image/jpeg"
        )

    def _result(self, request: Request, body: bytes) -> Response:
        kind = request.path_params["kind"]
        last = self.finisher.last
        path = last.files.get(kind) if last else None
        if path is None or not path.is_file():
            raise HTTPException(404, "There is no such result. Finish first.")
        if kind == "report":
            return FileResponse(path, headers={"content-security-policy": "sandbox allow-scripts"})
        return FileResponse(path, filename=path.name)


def _route(path: str, handler: Callable[[Request, bytes], Response], method: str) -> Route:
    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(handler, request, await request.body())

    return Route(path, endpoint, methods=[method])
