"""Strips of small pictures."""

from itertools import zip_longest
from typing import Any

from pixlogit.core.evaluation.illustrations import IN_A_FINDING, IN_A_STRIP, PREVIEW
from pixlogit.core.evaluation.result import RunResult
from pixlogit.support.pictures import data_url


def previews_of(result: RunResult, rows: Any, most: int = IN_A_STRIP) -> list[dict[str, Any]]:
    images = [result.illustrations.previews[row] for row in rows[: min(most, IN_A_FINDING)]]
    return [
        {"name": result.data.dataset.title(row), "picture": image and data_url(image, PREVIEW)}
        for row, image in zip_longest(rows[:most], images)
    ]
