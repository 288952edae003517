"""Two models on the same items: as text, as a page, and as a list of the items whose decision changed."""

from pixlogit.evaluation.comparison import Comparison
from pixlogit.model.pictures import data_url
from pixlogit.report.pages import render
from pixlogit.report.records import records_csv
from pixlogit.report.text import columns, wrapped
from pixlogit.report.wording import figure_names, number

_IN_THE_TERMINAL, _ON_THE_PAGE = 10, 300


def _figures(comparison: Comparison) -> list[list[str]]:
    """Each figure's name, A's value, B's, and the p-value of the difference."""
    equal_costs = comparison.options.cost_fp == comparison.options.cost_fn
    tested = {"accuracy" if equal_costs else "cost": "cost", "log_loss": "log_loss"}
    names, values = figure_names(comparison.data, comparison.options), [one.values() for one in comparison.metrics]
    rows = []
    for name in dict.fromkeys(["accuracy", "recall", "precision", "auc", *tested]):
        if name in values[0]:
            p = comparison.differences[tested[name]].p_value if name in tested else None
            p_text = "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
            rows.append([names[name][0], *(number(name, one[name]) for one in values), p_text])
    return rows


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
        item, where = comparison.item(place), comparison.data.dataset.where(int(comparison.b.rows[place]))
        said = (f"{item[f'label_{name}']} ({item[f'probability_{name}']:.2f})" for name in "ab")
        rows.append([item["item"] if comparison.data.dataset.noun == "photo" else where, item["label"], *said])
    return rows


def comparison_text(comparison: Comparison) -> str:
    lines = [*map(wrapped, comparison.notes), "", *columns([["", "A", "B", "p"], *_figures(comparison)]), ""]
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
        figures=_figures(comparison),
        changes=_changes(comparison),
        changed=changed,
    )


def changed_csv(comparison: Comparison) -> str:
    return records_csv(map(comparison.item, comparison.changed.tolist()), list(comparison.item(0)))
