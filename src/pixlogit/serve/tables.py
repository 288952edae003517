"""Serving a model of a table: rows as JSON."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Annotated, Any

import numpy as np
from fastapi import Request
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, create_model
from pydantic_core import from_json
from starlette.exceptions import HTTPException

from pixlogit.core.drift import DriftMonitor
from pixlogit.core.options import PredictOptions
from pixlogit.core.prediction import Prediction, Row
from pixlogit.serve.api import Answer, Api, answer_type
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.tables.encode.category import Category
from pixlogit.tables.encode.items import LoadedRows
from pixlogit.tables.model import TableModel
from pixlogit.tables.read.spelling import name_key
from pixlogit.web.server import first_fault

_MAX_ROWS = 10_000
_MAX_BYTES = 16_000_000
_MAX_LEVELS = 200  # that are listed of a category
_Cell = bool | int | float | str | None
_ROWS = TypeAdapter(Annotated[list[Annotated[dict[str, _Cell], Field(min_length=1)]], Field(min_length=1)])
_ADVICE = 'This model is for tables. Send rows as JSON: [{"age": 41, "plan": "gold"}].'


class _RowAnswer(Answer):
    reason_1: str | None = None
    reason_2: str | None = None
    reason_3: str | None = None
    unfamiliar_columns: list[str] | None = None


class TableApi(Api):
    async def read(self, request: Request) -> list[Row]:
        """A list of rows, a single row, or `{"rows": [...]}`."""
        body = await _limited_body(request)
        try:
            given = from_json(body)
        except ValueError as error:
            raise PixlogitError(f"The request is not valid JSON: {error}.") from error
        if isinstance(given, dict):
            given = given["rows"] if isinstance(given.get("rows"), list) else [given]
        try:
            rows = _ROWS.validate_python(given, strict=True)
        except ValidationError as error:
            raise PixlogitError(
                f"{_ADVICE} A value is a number, text, true, false or null ({first_fault(error)})."
            ) from error
        if len(rows) > _MAX_ROWS:
            raise HTTPException(413, f"There are {len(rows):,} rows, and the limit is {_MAX_ROWS:,}.")
        return rows

    def for_model(self, model: TableModel, items: list[Row]) -> list[Row]:
        """Each row with the model's columns, so that none is read by what its neighbours have."""
        key = cache(name_key)
        needed = _columns(model)
        rows = []
        for number, row in enumerate(items, 1):
            spellings = {key(name): name for name in row}
            found = {name: name if name in row else spellings.get(key(name)) for name in needed}
            if missing := [name for name, given in found.items() if given is None]:
                raise PixlogitError(f"Row {number} lacks {some_of(missing, 12)}. For a blank, send null.")
            rows.append({name: row[str(given)] for name, given in found.items()} or row)
        return rows

    def rows(
        self, model: TableModel, loaded: LoadedRows, options: PredictOptions, monitor: DriftMonitor
    ) -> Iterator[Row]:
        encoder = model.scorer.encoder
        every = np.arange(len(loaded.names))
        unfamiliar = {
            column.name: column.unfamiliar(encoder.values(column, loaded, every)) for column in encoder.columns
        }
        columns = model.predict_columns(loaded, replace(options, reasons=True), monitor)
        for index, prediction in enumerate(Prediction.of_each(columns)):
            row = prediction.to_dict()
            if prediction.unfamiliar:
                row["unfamiliar_columns"] = [name for name, marked in unfamiliar.items() if marked[index]]
            yield row

    def answer(self, rows: list[Row]) -> tuple[Any, int]:
        return {"predictions": rows}, 200

    def inputs(self, model: TableModel) -> dict[str, Any]:
        categories = [column for column in model.scorer.encoder.columns if isinstance(column, Category)]
        return {
            "takes": "rows",
            "columns": _columns(model),
            "levels": {column.name: _commonest_levels(column) for column in categories if column.kind == "category"},
            "target": model.metadata.settings.get("target"),
        }

    def schemas(self, model: TableModel) -> tuple[dict[str, Any], type[BaseModel]]:
        cells: dict[str, Any] = {
            f"column_{number}": (_Cell, Field(alias=name)) for number, name in enumerate(_columns(model))
        }
        row = create_model("Row", **cells).model_json_schema()
        prediction: Any = answer_type(model, _RowAnswer)
        request = {"anyOf": [{"type": "array", "items": row}, row]}
        return {"application/json": request}, create_model("Predictions", predictions=list[prediction])


async def _limited_body(request: Request) -> bytes:
    body = bytearray()
    declared = int(request.headers.get("content-length", 0))
    async for piece in request.stream():
        body += piece
        if max(len(body), declared) > _MAX_BYTES:
            raise HTTPException(413, f"The limit for rows is {_MAX_BYTES / 1e6:.0f} MB. Send fewer at a time.")
    return bytes(body)


def _columns(model: TableModel) -> list[str]:
    return [term.name for term in model.scorer.encoder.inputs if term.width]


def _commonest_levels(category: Category) -> list[str]:
    order = np.argsort(-category.average, kind="stable")[:_MAX_LEVELS]
    return [category.levels[index] for index in order if category.levels[index]]
