"""A run of several targets: a line for each in the terminal, an overview with their reports, and one list of items."""

from dataclasses import replace
from typing import Any

import numpy as np
from markupsafe import Markup

from pixlogit.core.by_target import THE_REST
from pixlogit.core.evaluation.result import RunResult
from pixlogit.core.evaluation.targets import MultiTargetResult
from pixlogit.core.options import SETTING_THE_THRESHOLD
from pixlogit.core.splitting.split import NESTED
from pixlogit.report.commands import Commands, quoted
from pixlogit.report.items import items_table
from pixlogit.report.pages import render
from pixlogit.report.text import columns, wrapped
from pixlogit.report.training import report_html
from pixlogit.report.wording import metric_rows
from pixlogit.support.spreadsheet import as_text

_METRICS = {"recall": "recall", "precision": "precision", "auc": "AUC", "log_loss": "log loss"}
_HEADING = ["Target", "verdict", "scored", "accuracy", "95% interval", *_METRICS.values()]


def _row(name: str, result: RunResult) -> list[str]:
    rows = metric_rows(result)
    others = [rows[metric].cells[0] if metric in rows else "" for metric in _METRICS]
    return [name, result.verdict.level, f"{result.counts['scored']:,}", *rows["accuracy"].cells[:2], *others]


def _notes(result: MultiTargetResult) -> list[str]:
    splits = [one.split for one in result.targets.values()]
    trained = len(np.unique(np.concatenate([split.train for split in splits])))
    tested = len(np.unique(np.concatenate([split.test for split in splits])))
    how = f"Trained on {trained:,} photos, and scored on {tested:,} others that were set aside first."
    if splits[0].method == NESTED:
        how = f"Trained on all {trained:,} photos and scored by {NESTED}, as a test split would be too small."
    elif not trained:
        how = f"Scored on {tested:,} photos that were not recognised from training."
    left_out = (f"Left out '{name}'. {reason}" for name, reason in result.left_out.items())
    return [*result.first.data.dataset.notes, how, *left_out]


def targets_text(result: MultiTargetResult) -> str:
    table = columns([_HEADING, *(_row(name, one) for name, one in result.targets.items())], left=2)
    doubts = [
        wrapped(one.verdict.message, f"  {name}: ", "    ")
        for name, one in result.targets.items()
        if one.verdict.level != "use"
    ]
    verdict = wrapped(f"Verdict: {result.verdict.level}. {result.verdict.message}")
    return "\n".join([*map(wrapped, _notes(result)), "", *table, "", verdict, *doubts])


class _TargetCommands(Commands):
    """They run all the targets again, and change the threshold of one."""

    def __init__(self, result: RunResult, target: str) -> None:
        super().__init__(result)
        self._target = target

    @property
    def threshold_option(self) -> str:
        return f"--threshold {quoted(self._target)}="

    def _options_at(self, threshold: float) -> dict[str, Any]:
        options = dict(self._run.options)
        for option in options.keys() & SETTING_THE_THRESHOLD:
            values = options[option] if isinstance(options[option], dict) else {THE_REST: options[option]}
            options[option] = {name: value for name, value in values.items() if name != self._target}
        return options | {"threshold": options.get("threshold", {}) | {self._target: threshold}}


def targets_html(result: MultiTargetResult) -> str:
    sections = []
    for number, (name, one) in enumerate(result.targets.items(), 1):
        commands = _TargetCommands(replace(one, invocation=result.invocation), name)
        html = Markup(report_html(one, commands, layout="section.html", prefix=f"target-{number}-"))
        sections.append({"name": name, "verdict": one.verdict, "cells": _row(name, one)[2:], "html": html})
    return render("targets.html", result=result, heading=_HEADING[2:], notes=_notes(result), sections=sections)


def targets_csv(result: MultiTargetResult) -> str:
    import polars as pl

    tables = {name: items_table(one) for name, one in result.targets.items()}
    splits = [table["split"].replace("skipped", None) for table in tables.values()]
    shared = next(iter(tables.values())).select(
        "item",
        split=pl.coalesce(*splits, pl.lit("skipped")),
        group=pl.coalesce(table["group"] for table in tables.values()),
    )
    own = (
        table[column].alias(as_text(f"{name}_{column}"))
        for name, table in tables.items()
        for column in table.columns
        if column not in shared.columns
    )
    return shared.with_columns(own).write_csv(float_precision=6)
