"""Brings the contents of a file in an earlier format up to the present one. Its probabilities stay as they were."""

from typing import Any

from pixlogit.model.record import Record
from pixlogit.support.arrays import Arrays

Document = dict[str, Any]

# Format 1 kept a workbook's times of day as moments of the day that this names, in days since 1970.
_DAY_ZERO = -25_568


def migrate(document: Document, arrays: Arrays, fingerprint: str) -> tuple[Document, Arrays]:
    """`fingerprint` is the one by which the file has been known, in exports and reports."""
    features = document["features"]
    if features["name"] == "columns":
        decimal, date_order = features.pop("decimal"), features.pop("date_order")
        features |= {"pairs": [], "texts": []}
        for column in features["columns"]:
            if column["kind"] in ("number", "date"):
                _migrate_amount(column, decimal if column["kind"] == "number" else date_order)
    else:
        features |= {"tiles": 1, "depths": 3, "blank_below": 0.5}
    arrays["heads.0.coef"] = arrays.pop("coef")[:, None]  # its slope was folded in
    arrays |= {"contents": Record().contents, "usual": Record().usual}
    heads = [{"kind": "linear", "slope": 1.0}]
    return document | {"format": 2, "heads": heads, "first_fingerprint": fingerprint}, arrays


def _migrate_amount(column: Document, convention: str | None) -> None:
    # Where it met words, `<0.2` was among them, and the weight for a blank has learned what that means.
    notation = {"convention": convention, "unit": column.pop("unit"), "bounds": not column["has_strays"]}
    notation["seconds"] = column["kind"] == "number"  # it kept durations as plain numbers
    notation["delimiter"] = ";" if convention == "," else None
    column |= {"notation": notation, "clipped": False, "apart": [], "apart_shares": []}
    if column["kind"] == "date" and _DAY_ZERO <= column["mean"] < _DAY_ZERO + 1:
        column |= {key: (column[key] - _DAY_ZERO) * 86_400 for key in ("mean", "low", "high")}
        column |= {"kind": "time", "scale": column["scale"] * 86_400, "notation": {"convention": "h:m"}}
