"""The summary of a run, as plain text."""

from pixlogit.evaluation.outcome import Outcome
from pixlogit.report.text import columns, wrapped
from pixlogit.report.wording import class_rows, confusion_sentences, figure_rows, threshold_sentence

_HEADLINE = ("accuracy", "recall", "precision", "auc", "log_loss")
_MOST_CLASSES = 20
_MAX_LISTED = 700  # characters


def summary_text(outcome: Outcome) -> str:
    options, rows = outcome.assessment.options, figure_rows(outcome)
    shown = _HEADLINE if options.cost_fp == options.cost_fn else (*_HEADLINE, "cost")
    table = [["", "model", "95% interval", *(baseline.name for baseline in outcome.assessment.baselines)]]
    table += [[rows[name].label, *rows[name].cells] for name in shown if name in rows]
    lines = [
        *map(wrapped, [*outcome.notes, *_features(outcome), *outcome.model.method()]),
        "",
        *columns(table),
        "",
    ]
    lines += [wrapped(threshold_sentence(outcome))] if outcome.model.is_binary else _classes(outcome)
    if options.prevalence:
        lines.append(f"The figures are weighted for {100 * options.prevalence:g}% {outcome.data.quoted(1)}.")
    lines += ["", "Findings:" if outcome.findings else "Findings: none."]
    lines += [wrapped(f"{f.message} {f.advice}", f"  {f.severity}: ", "    ") for f in outcome.findings]
    return "\n".join([*lines, "", wrapped(f"Verdict: {outcome.verdict.level}. {outcome.verdict.message}")])


def _features(outcome: Outcome) -> list[str]:
    """Long lists of columns would push the result off the screen."""
    lines = outcome.model.encoder.describe()
    if sum(map(len, lines)) <= _MAX_LISTED:
        return lines
    return ["The report and pixlogit info say how each column was read."]


def _classes(outcome: Outcome) -> list[str]:
    rows, recalls = class_rows(outcome), [figures["recall"] for figures in outcome.assessment.metrics.by_class]
    hardest = sorted(range(len(rows)), key=lambda label: recall.value if (recall := recalls[label]) else 2)
    heading = ["Class", "scored", "recall", "95% interval", "precision", "95% interval"]
    lines = columns([heading, *(rows[label] for label in sorted(hardest[:_MOST_CLASSES]))])
    if rows[_MOST_CLASSES:]:
        lines.append(f"These are the {_MOST_CLASSES} hardest. The report has all {len(rows)} classes.")
    if confusions := confusion_sentences(outcome):
        lines += ["", wrapped(f"Commonest mistakes: {'; '.join(confusions[:3])}.")]
    return lines
