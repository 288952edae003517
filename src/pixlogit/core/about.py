"""What a model is, in words."""

import textwrap

from pixlogit.core.model_file import Document
from pixlogit.core.scorer import Description
from pixlogit.core.task import Task


def about_rows(about: Document, task: Task, description: Description, noun: str) -> list[list[str]]:
    """Pairs of a title and a line. `about` is what `info --json` prints."""
    fit = about["fit"]
    counts = about["counts"]
    metrics = [f"{name} {value:.3f}" for name, value in about["test"].items() if value is not None]
    settings = [f"{name}={value}" for name, value in about["settings"].items() if value is not None]
    decision = {"Classes": textwrap.wrap(", ".join(task.classes), 88)}
    if task.positive and task.negative:
        threshold = f"{task.threshold:.4g} ({fit.get('threshold_reason')})"
        decision = {"Yes": [task.positive], "No": [task.negative], "Threshold": [threshold]}
    features = [*description.features, *description.method]
    sha256 = about["features"].get("backbone_sha256")
    sections = {
        **decision,
        "Features": [part for line in features for part in textwrap.wrap(line, 100, subsequent_indent="  ")],
        "Backbone": [f"SHA-256 {sha256}"] if sha256 else [],
        "Trained on": [f"{counts['train']:,} {noun}s"],
        "Scored by": [f"{fit.get('method')}" + (f", {counts['test']:,} {noun}s" if counts["test"] else "")],
        "In time by": [str(fit["ordered_by"])] if fit.get("ordered_by") else [],
        "Figures": [", ".join(metrics[start : start + 4]) for start in range(0, len(metrics), 4)],
        "Settings": [", ".join(settings[start : start + 5]) for start in range(0, len(settings), 5)],
        "File": [f"format {about['format']}, fingerprint {about['fingerprint']}"],
    }
    return [["" if index else title, line] for title, lines in sections.items() for index, line in enumerate(lines)]
