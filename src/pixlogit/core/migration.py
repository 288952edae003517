"""Brings the contents of a file in an earlier format up to the present one. Its probabilities stay as they were."""

from typing import Any

import numpy as np

from pixlogit.support.arrays import Arrays

# Format 1 kept a workbook's times of day as moments of the day that this names, in days since 1970.
_DAY_ZERO = -25_568


def migrate(document: dict[str, Any], arrays: Arrays, fingerprint: str) -> tuple[dict[str, Any], Arrays]:
    """`fingerprint` is the one by which the file has been known, in exports and reports."""
    if document["format"] == 1:
        document, arrays = _to_format_2(document, arrays, fingerprint)
    return _to_format_3(document, arrays, fingerprint)


def _to_format_3(document: dict[str, Any], arrays: Arrays, fingerprint: str) -> tuple[dict[str, Any], Arrays]:
    for column in document["features"].get("columns", []):
        if "notation" not in column:
            continue
        # Where it met words, `$ -` or `yes` may have been among them, and has the weight of a blank.
        is_clean = not column["has_strays"]
        is_yes_no = column["kind"] == "number" and column["whole"] and (column["low"], column["high"]) == (-0.25, 1.25)
        column["notation"] |= {
            "dash_is_zero": is_clean,
            "yes_no": is_clean and is_yes_no,
            "provisional": document["first_fingerprint"] is not None,
        }
    for number, head in enumerate(document["heads"]):
        if head["kind"] == "spot":
            arrays[f"heads.{number}.coef"] = arrays.pop("features.lens")
    if document["features"]["name"] != "columns":
        document["fast_path"] = None
    document["gives_probabilities"] = True
    arrays["shades"] = np.empty((0, 16), np.float16)
    return document | {"format": 3, "first_fingerprint": document["first_fingerprint"] or fingerprint}, arrays


def _to_format_2(document: dict[str, Any], arrays: Arrays, fingerprint: str) -> tuple[dict[str, Any], Arrays]:
    features = document["features"]
    if features["name"] == "columns":
        decimal = features.pop("decimal")
        date_order = features.pop("date_order")
        features |= {"pairs": [], "texts": []}
        for column in features["columns"]:
            if column["kind"] in ("number", "date"):
                _migrate_amount(column, decimal if column["kind"] == "number" else date_order)
    else:
        features |= {"tiles": 1, "depths": 3, "blank_below": 0.5}
    arrays["heads.0.coef"] = arrays.pop("coef")[:, None]  # its slope was folded in
    arrays |= {"contents": np.empty((0, 5), np.uint64), "usual": np.empty((0, 0))}
    heads = [{"kind": "linear", "slope": 1.0}]
    return document | {"format": 2, "heads": heads, "first_fingerprint": fingerprint}, arrays


def _migrate_amount(column: dict[str, Any], convention: str | None) -> None:
    # Where it met words, `<0.2` was among them, and the weight for a blank has learned what that means.
    notation = {"convention": convention, "unit": column.pop("unit"), "bounds": not column["has_strays"]}
    notation["seconds"] = column["kind"] == "number"  # it kept durations as plain numbers
    notation["delimiter"] = ";" if convention == "," else None
    column |= {"notation": notation, "clipped": False, "apart": [], "apart_shares": []}
    if column["kind"] == "date" and _DAY_ZERO <= column["mean"] < _DAY_ZERO + 1:
        column |= {key: (column[key] - _DAY_ZERO) * 86_400 for key in ("mean", "low", "high")}
        column |= {"kind": "time", "scale": column["scale"] * 86_400, "notation": {"convention": "h:m"}}
