"""A table's curves and pairs, laid out for the report."""

from typing import Any

import numpy as np

from pixlogit.core.evaluation.findings import Curve, Grid

_FACTORS = (1.2, 1.5, 2, 3, 5, 10, 30, 100, 1000, 100_000)


def curve_chart(curve: Curve) -> dict[str, Any]:
    """A skewed column has its knots evenly spaced, or most of its rows would lie on one edge."""
    knots = curve.knots
    places = (knots - knots[0]) / np.ptp(knots)
    is_skewed = not 0.15 < places[len(knots) // 2] < 0.85
    places = np.linspace(0, 1, len(knots)) if is_skewed else places
    reach = next((factor for factor in _FACTORS if np.log(factor) >= np.abs(curve.log_odds).max()), _FACTORS[-1])
    heights = np.clip(0.5 + curve.log_odds / np.log(reach) / 2, 0, 1)
    edges = np.r_[0, (places[1:] + places[:-1]) / 2, 1]
    density = curve.shares / np.diff(edges)
    return {
        "curve": curve,
        "is_skewed": is_skewed,
        "points": list(zip(places.tolist(), heights.tolist(), strict=True)),
        "spread": list(zip(edges[:-1].tolist(), edges[1:].tolist(), (density / density.max()).tolist(), strict=True)),
        "x_ticks": [curve.text(value) for value in np.interp([0, 0.5, 1], places, knots)],
        "y_ticks": [f"÷{reach:g}", "1", f"×{reach:g}"],
    }


def grid_cells(grid: Grid) -> list[list[tuple[str, float] | None]]:
    """Each cell's factor, and its strength from -1 to 1. None where there were hardly any rows."""
    seen = grid.shares > 0.0005
    limit = max(np.abs(grid.log_odds[seen]).max(initial=0), 1e-9)

    def cell(log_odds: float) -> tuple[str, float]:
        size = float(np.exp(min(abs(log_odds), 20)))
        return "÷×"[int(log_odds >= 0)] + (f"{size:.1f}" if size < 10 else f"{size:.0f}"), log_odds / limit

    return [
        [cell(value) if there else None for value, there in zip(*row, strict=True)]
        for row in zip(grid.log_odds, seen, strict=True)
    ]
