"""The parts of a report that only a model of good parts alone has."""

from typing import Any, cast

import numpy as np

from pixlogit.core.conformal import rate_text
from pixlogit.core.evaluation.inspection import InspectionResult, Oddity
from pixlogit.core.evaluation.result import RunResult
from pixlogit.report.commands import Commands
from pixlogit.report.text import wrapped
from pixlogit.support.pictures import data_url

_BINS = 40
_SIDE = 420  # pixels


def rate_lines(result: RunResult) -> list[str]:
    return [wrapped(_rate_sentence(cast(InspectionResult, result)))]


def _rate_sentence(result: InspectionResult) -> str:
    sentence = (
        f"It says 'defective' from an anomaly score of {result.model.threshold:.3f}, where a typical good part has 1. "
        f"That stops at most {rate_text(result.rate)} of good parts."
    )
    if result.assessment.is_training and not result.has_unseen_good_parts:
        sentence += " The false alarms in the table are among the photos that set this threshold."
    return sentence


def about_the_parts(result: RunResult, _: Commands) -> dict[str, Any]:
    result = cast(InspectionResult, result)
    return {
        "rate_sentence": _rate_sentence(result),
        "histogram": _histogram(result),
        "oddest": [_card(result, one) for one in result.oddest],
        "defects": [_card(result, one) for one in result.defects],
    }


def _card(result: InspectionResult, oddity: Oddity) -> dict[str, Any]:
    title = result.data.dataset.title
    return {
        "name": title(oddity.row),
        "trace": oddity.trace,
        "heat_map": data_url(oddity.trace.terms.heat_map(_SIDE), _SIDE),
        "close_up": data_url(oddity.close_up, _SIDE // 2),
        "nearest": oddity.nearest and data_url(oddity.nearest, _SIDE // 2),
        "nearest_name": None if oddity.nearest_row is None else title(oddity.nearest_row),
    }


def _histogram(result: InspectionResult) -> dict[str, Any]:
    """The scores of the good photos and of the defects, on a logarithmic axis from 0 to 1."""
    known = ~np.isnan(result.anomaly_scores)
    logs = np.log(result.anomaly_scores[known].clip(1e-3))
    threshold = np.log(max(result.model.threshold or 0, 1e-3))
    low = min(logs.min(), threshold) - 0.02
    high = max(logs.max(), threshold) + 0.02
    counts = [np.histogram(logs[result.data.y[known] == label], _BINS, (low, high))[0] for label in (0, 1)]
    return {
        "heights": [(of_class / max(of_class.max(), 1)).tolist() for of_class in counts],
        "totals": [int(of_class.sum()) for of_class in counts],
        "threshold": (threshold - low) / (high - low),
        "ticks": [f"{value:.2f}" for value in np.exp(np.linspace(low, high, 5))],
    }
