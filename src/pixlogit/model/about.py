"""What a model is, in words."""

import textwrap

from pixlogit.model.classifier import Classifier


def about_rows(model: Classifier, about: dict) -> list[list[str]]:
    """Titles and lines. `about` is its document, with the counts and the fingerprint."""
    noun = model.encoder.noun
    fit, counts = model.record.fit, about["counts"]
    figures = [f"{name} {value:.3f}" for name, value in model.record.test.items() if value is not None]
    settings = [f"{name}={value}" for name, value in model.record.settings.items() if value is not None]
    decision = {"Classes": textwrap.wrap(", ".join(model.classes), 88)}
    if model.is_binary:
        threshold = f"{model.threshold:.4g} ({fit.get('threshold_reason')})"
        decision = {"Yes": [model.classes[1]], "No": [model.classes[0]], "Threshold": [threshold]}
    features = [*model.encoder.describe(), *model.method()]
    sections = {
        **decision,
        "Features": [part for line in features for part in textwrap.wrap(line, 100, subsequent_indent="  ")],
        "Backbone": [f"SHA-256 {sha256}"] if (sha256 := about["features"].get("backbone_sha256")) else [],
        "Trained on": [f"{counts['train']:,} {noun}s"],
        "Scored by": [f"{fit.get('method')}" + (f", {counts['test']:,} {noun}s" if counts["test"] else "")],
        "In time by": [str(column)] if (column := fit.get("ordered_by")) else [],
        "Figures": [", ".join(figures[start : start + 4]) for start in range(0, len(figures), 4)],
        "Settings": [", ".join(settings[start : start + 5]) for start in range(0, len(settings), 5)],
        "File": [f"format {about['format']}, fingerprint {about['fingerprint']}"],
    }
    return [["" if index else title, line] for title, lines in sections.items() for index, line in enumerate(lines)]
