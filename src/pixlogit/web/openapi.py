"""The OpenAPI document of `serve`, for the model that is loaded."""

from typing import Any

from pixlogit.model.prediction import REASONS
from pixlogit.support.version import __version__
from pixlogit.web.server import MOST_BYTES

Schema = dict[str, Any]


def _of(kind: str, about: str = "", null: bool = False) -> Schema:
    return {"type": [kind, "null"] if null else kind} | ({"description": about} if about else {})


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties}


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _json(about: str, schema: Schema) -> Schema:
    return {"description": about, "content": {"application/json": {"schema": schema}}}


def _prediction(health: dict[str, Any]) -> Schema:
    fields = {
        "item": _of("string"),
        "probability": _of("number", f"Of '{health['positive']}'" if health["positive"] else "Of the label", True),
        "label": {"enum": [*health["classes"], None]},
        "unfamiliar": _of("boolean", "Unlike anything seen in training", True),
        "error": _of("string", "Why there is no probability", True),
    }
    if not health["positive"]:
        fields |= {f"p_{name}": _of("number", null=True) for name in health["classes"]}
    if health["takes"] == "rows":
        fields["unfamiliar_columns"] = _array(_of("string"))
        return _object(predictions=_array(_object(**fields, **dict.fromkeys(REASONS, _of("string")))))
    spot = _of("integer", "The most telling spot, if the model looks for one")
    action = _of("string", "What to do: the label, or 'review' for a photo that is unfamiliar, unreadable or in doubt")
    return _object(**fields, action=action, spot_x=spot, spot_y=spot)


def _body(health: dict[str, Any]) -> Schema:
    if health["takes"] == "rows":
        cell = {"type": ["number", "string", "boolean", "null"]}
        row = {"type": "object", "properties": dict.fromkeys(health["columns"], cell), "required": health["columns"]}
        content = {"application/json": {"schema": {"anyOf": [_array(row), row, _object(rows=_array(row))]}}}
    else:
        photo = {"type": "string", "format": "binary"}
        content = {
            "application/octet-stream": {"schema": photo},
            "multipart/form-data": {"schema": _object(file=photo)},
        }
    return {"required": True, "content": content}


def describe(health: dict[str, Any], has_key: bool) -> Schema:
    fault = _object(error=_of("string"))
    faults = {
        "4XX": _json(f"Bad input, a wrong key, or over {MOST_BYTES / 1e6:.0f} MB. `error` gives the reason", fault),
        "503": _json("Overloaded: try again", fault),
    }

    def post(name: str, about: str, answer: Schema, **more: Any) -> Schema:
        responses = {"200": _json(about, answer), **faults}
        return {
            "post": {"operationId": name, "summary": about, "requestBody": _body(health), "responses": responses} | more
        }

    number, text, counts = _of("number"), _of("string"), {"type": "object", "additionalProperties": _of("integer")}
    trace = _object(
        intercept=number,
        terms=_array(_object(name=text, value=number)),
        score=_of("number", "The intercept plus the terms, in log-odds"),
        probability=number,
        label=text,
        heat_map=_of("string", "A data URL, if it was asked for"),
    )
    state = _object(
        fingerprint=text,
        classes=_array(text),
        levels={"type": "object", "additionalProperties": _array(text)},
        counts=counts,
        actions=counts,
        drift=_array(_object(name=text, message=text)),
        problem=_of("string", "Why a new model file is not in use", True),
    )
    picture = {"name": "heat_map", "in": "query", "description": "Also draw a photo's terms", "schema": text}
    about = "The model's fingerprint, the counts, and how the latest items differ from training"
    document = {
        "openapi": "3.1.0",
        "info": {"title": "pixlogit", "version": __version__},
        "paths": {
            "/predict": post("predict", "A probability and a decision", _prediction(health)),
            "/explain": post("explain", "The sum behind the probability of one item", trace, parameters=[picture]),
            "/health": {"get": {"operationId": "health", "summary": about, "responses": {"200": _json(about, state)}}},
        },
    }
    key = {"components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}, "security": [{"key": []}]}
    return document | key if has_key else document
