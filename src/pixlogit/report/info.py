"""What a model file holds, as plain text."""

from pixlogit.model.model import Model
from pixlogit.report.text import columns


def info_text(model: Model) -> str:
    about, noun = model.to_json(), model.encoder.noun
    fit, counts = model.record.fit, about["counts"]
    figures = [f"{name} {value:.3f}" for name, value in model.record.test.items() if value is not None]
    settings = [f"{name}={value}" for name, value in model.record.settings.items() if value is not None]
    sections = {
        "Yes": [model.positive],
        "No": [model.negative],
        "Threshold": [f"{model.threshold:.4g} ({fit.get('threshold_reason')})"],
        "Features": model.encoder.describe(),
        "Backbone": [f"SHA-256 {sha256}"] if (sha256 := about["features"].get("backbone_sha256")) else [],
        "Trained on": [f"{counts['train']:,} {noun}s"],
        "Scored by": [f"{fit.get('method')}" + (f", {counts['test']:,} {noun}s" if counts["test"] else "")],
        "Figures": [", ".join(figures[start : start + 4]) for start in range(0, len(figures), 4)],
        "Settings": [", ".join(settings[start : start + 5]) for start in range(0, len(settings), 5)],
        "File": [f"format {about['format']}, fingerprint {about['fingerprint']}"],
    }
    rows = [["" if index else title, line] for title, lines in sections.items() for index, line in enumerate(lines)]
    return "\n".join(columns(rows, left=2, gap=2))
