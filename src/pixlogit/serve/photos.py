"""Serving a model of photos: one photo to a request."""

from collections.abc import Iterator
from typing import Any

from fastapi import Request
from pydantic import BaseModel, Field, create_model
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from pixlogit.core.drift import DriftMonitor
from pixlogit.core.options import PredictOptions
from pixlogit.core.prediction import Row
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.model import PhotoModel
from pixlogit.photos.predictor import PhotoPredictor
from pixlogit.photos.read.source import Photo
from pixlogit.photos.targets.model import MultiTargetModel
from pixlogit.serve.api import Answer, Api, answer_type
from pixlogit.support.errors import PixlogitError


class _PhotoAnswer(Answer):
    action: str = Field(description="The label, or 'review' if the photo is unfamiliar, unreadable, odd or in doubt")
    spot_x: int | None = Field(None, description="The most telling spot, if the model looks for one")
    spot_y: int | None = None


class _CheckedAnswer(_PhotoAnswer):
    anomaly_score: float | None = Field(description="How unlike the good parts it is. A typical good part has 1")
    p_value: float | None = Field(description="The share of good parts that look at least this odd")


class PhotoApi(Api):
    async def read(self, request: Request) -> Photo:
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

    def for_model(self, model: PhotoPredictor, items: Photo) -> Photo:
        return items

    def rows(
        self, model: PhotoPredictor, loaded: LoadedPhotos, options: PredictOptions, monitor: DriftMonitor
    ) -> Iterator[Row]:
        for prediction in model.as_predictions(model.predict_columns(loaded, options, monitor)):
            yield prediction.to_dict(spot=True)

    def answer(self, rows: list[Row]) -> tuple[Row, int]:
        return rows[0], 422 if rows[0]["error"] else 200

    def inputs(self, model: PhotoPredictor) -> dict[str, Any]:
        return {"takes": "photos"}

    def schemas(self, model: PhotoPredictor) -> tuple[dict[str, Any], type[BaseModel]]:
        photo = {"type": "string", "format": "binary"}
        form = {"type": "object", "properties": {"file": photo}}
        return {"application/octet-stream": photo, "multipart/form-data": form}, _answer_type(model)


def _answer_type(model: PhotoPredictor) -> type[BaseModel]:
    if isinstance(model, PhotoModel):
        return answer_type(model, _CheckedAnswer if model.good else _PhotoAnswer)
    assert isinstance(model, MultiTargetModel)
    fields: dict[str, Any] = {"action": (str, Field(description="The labels that apply, joined by ';', or 'review'"))}
    for number, (target, own) in enumerate(model.targets.items()):
        for name, field in answer_type(own, _PhotoAnswer).model_fields.items():
            if name not in (*Answer.model_fields, "action"):
                described = Field(field.default, alias=f"{target}_{field.alias or name}", description=field.description)
                fields[f"target_{number}_{name}"] = field.annotation, described
    return create_model("Prediction", __base__=Answer, **fields)
