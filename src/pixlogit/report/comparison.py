"""Two models on the same items: as text, as a page, and as a list of the items whose decision changed."""

from pixlogit.core.evaluation.comparison import Comparison
from pixlogit.report.pages import render
from pixlogit.report.records import records_csv
from pixlogit.report.text import columns, wrapped
from pixlogit.report.wording import metric_names, number
from pixlogit.support.pictures import data_url

_IN_THE_TERMINAL = 10
_ON_THE_PAGE = 300


def _metric_rows(comparison: Comparison) -> list[list[str]]:
    """Each figure's name, A's value, B's, and the p-value of the difference."""
    equal_costs = comparison.options.cost_fp == comparison.options.cost_fn
    tested = {"accuracy" if equal_costs else "cost": "cost", "log_loss": "log_loss"}
    names = metric_names(comparison.data, comparison.options)
    values = [one.values() for one in comparison.metrics]
    rows = []
    for name in dict.fromkeys(["accuracy", "recall", "precision", "false_alarms", "auc", *tested]):
        if name in values[0]:
            p_text = _p_text(comparison.differences[tested[name]].p_value) if name in tested else ""
            rows.append([names[name][0], *(number(name, one[name]) for one in values), p_text])
    return rows


def _p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _changes(comparison: Comparison) -> str:
    counts = comparison.counts
    if not counts["changed"]:
        return "No decision changed."
    return (
        f"The decision changed for {comparison.data.count(counts['changed'])}: B gets {counts['mended']:,} right "
        f"that A got wrong, and {counts['broken']:,} wrong that A got right."
    )


def _changed_rows(comparison: Comparison, most: int) -> list[list[str]]:
    rows = []
    for place in comparison.changed[:most]:
        item = comparison.item(place)
        said = (_answer(item[f"label_{name}"], item[f"probability_{name}"]) for name in "ab")
        rows.append([comparison.data.dataset.title(comparison.b.rows[place]), item["label"], *said])
    return rows


def _answer(label: str, probability: float | None) -> str:
    return label if probability is None else f"{label} ({probability:.2f})"


def comparison_text(comparison: Comparison) -> str:
    lines = [*map(wrapped, comparison.notes), "", *columns([["", "A", "B", "p"], *_metric_rows(comparison)]), ""]
    lines.append(wrapped(_changes(comparison)))
    if rows := _changed_rows(comparison, _IN_THE_TERMINAL):
        lines += columns([["", "Item", "Label", "A said", "B said"], *(["", *row] for row in rows)], left=5, gap=2)
    if (rest := len(comparison.changed) - len(rows)) > 0:
        lines.append(f"  and {rest:,} more")
    return "\n".join([*lines, "", wrapped(comparison.message)])


def comparison_html(comparison: Comparison) -> str:
    images = (comparison.previews.get(int(row)) for row in comparison.b.rows[comparison.changed[:_ON_THE_PAGE]])
    right = (comparison.b.predicted == comparison.b.y)[comparison.changed]
    pictures = (image and data_url(image, 400) for image in images)
    changed = list(zip(_changed_rows(comparison, _ON_THE_PAGE), right, pictures, strict=False))
    return render(
        "comparison.html",
        comparison=comparison,
        figures=_metric_rows(comparison),
        changes=_changes(comparison),
        changed=changed,
    )


def changed_csv(comparison: Comparison) -> str:
    return records_csv(map(comparison.item, comparison.changed.tolist()), list(comparison.item(0)))
