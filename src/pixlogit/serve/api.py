"""What a server takes and answers for one kind of data. FastAPI makes the OpenAPI document from these types."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from fastapi import Request
from pydantic import BaseModel, Field, create_model

from pixlogit.core.drift import DriftMonitor
from pixlogit.core.model import Model
from pixlogit.core.options import PredictOptions
from pixlogit.core.prediction import Row


class Fault(BaseModel):
    error: str


class Term(BaseModel):
    name: str
    value: float


class Explained(BaseModel):
    intercept: float
    terms: list[Term]
    score: float = Field(description="The intercept plus the terms, in log-odds")
    probability: float | None = Field(description="Null for a model of good parts alone, whose score is no log-odds")
    label: str
    heat_map: str | None = Field(None, description="A data URL, if it was asked for")


class ExplainedTargets(BaseModel):
    targets: dict[str, Explained]


class Question(BaseModel):
    target: str | None = None
    classes: list[str] = []
    positive: str | None = None
    threshold: float | None = None


class Health(Question):
    fingerprint: str
    takes: str
    columns: list[str] = []
    levels: dict[str, list[str]] = Field({}, description="Of each category, the commonest first")
    targets: list[Question] = Field([], description="Of a model of several targets, which has no classes of its own")
    seconds: int
    counts: dict[str, int]
    actions: dict[str, int]
    drift: list[dict[str, str]] = Field(description="How the latest items differ from training")
    problem: str | None = Field(description="Why a new model file is not in use")


class Answer(BaseModel):
    item: str
    unfamiliar: bool | None = Field(description="Unlike anything seen in training")
    error: str | None = Field(description="Why there is no probability")


def answer_type(model: Model, base: type[Answer]) -> type[BaseModel]:
    """With the fields that depend on the model's classes."""
    of_what = f"Of '{model.positive}'" if model.positive else "Of the label"
    if not model.task.gives_probabilities:
        of_what = "Always null, as the model has seen too few defects"
    by_class = model.task.class_columns(np.empty((0, len(model.classes))))
    fields: dict[str, Any] = {
        "probability": (float | None, Field(description=of_what)),
        "label": Literal[*model.classes, None],
        **{f"p_{number}": (float | None, Field(alias=name)) for number, name in enumerate(by_class)},
    }
    return create_model("Prediction", __base__=base, **fields)


class Api(ABC):
    """A request holds only bytes and values, never a path or a URL."""

    @abstractmethod
    async def read(self, request: Request) -> Any:
        """Its items."""

    @abstractmethod
    def for_model(self, model: Any, items: Any) -> Any:
        """The items as the model's `read` takes them."""

    @abstractmethod
    def rows(self, model: Any, loaded: Any, options: PredictOptions, monitor: DriftMonitor) -> Iterator[Row]: ...

    @abstractmethod
    def answer(self, rows: list[Row]) -> tuple[Any, int]:
        """The body and the status of the response."""

    @abstractmethod
    def inputs(self, model: Any) -> dict[str, Any]:
        """The fields of `Health` that say what the model takes."""

    @abstractmethod
    def schemas(self, model: Any) -> tuple[dict[str, Any], type[BaseModel]]:
        """The schema of a request for each media type, and the type of an answer."""
