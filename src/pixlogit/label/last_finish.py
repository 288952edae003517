"""What the last Finish made. It is kept in a hidden file, so that it outlasts a restart."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import write_text


@dataclass(frozen=True)
class LastFinish:
    """Files go by their names alone, as their folder may be moved."""

    labels: Path  # beside which they all lie
    version: str  # of the labels and the photos that it was made from
    model: str
    model_digest: str
    verdict: dict[str, str]
    advice: str | None  # if the audit sample is too small
    yes: str | None
    counts: list[tuple[str, int]] = field(default_factory=list)  # of the pile's photos, by action
    sorted: str | None = None
    not_copied: list[tuple[str, str]] = field(default_factory=list)  # each photo, and why

    @classmethod
    def read(cls, labels: Path) -> "LastFinish | None":
        with suppress(OSError, ValueError, TypeError):
            last = cls(labels, **json.loads(_path(labels).read_bytes()))
            if last.has_its_model():
                return last
        return None

    def write(self) -> None:
        with suppress(PixlogitError):  # without it, a restart costs one more Finish
            write_text(_path(self.labels), json.dumps({k: v for k, v in vars(self).items() if k != "labels"}))

    @property
    def files(self) -> dict[str, Path]:
        model = self.labels.with_name(self.model)
        return {
            "model": model,
            "report": model.with_suffix(".report.html"),
            "predictions": model.with_suffix(".predictions.csv"),
        }

    def has_its_model(self) -> bool:
        """The file may have been deleted, or replaced by `train`."""
        model = self.files["model"]
        return model.is_file() and file_digest(model) == self.model_digest

    def to_json(self) -> dict[str, Any]:
        """With the whole path of each result that is still there."""
        paths = self.files | ({"sorted": self.labels.with_name(self.sorted)} if self.sorted else {})
        return {
            "version": self.version,
            "verdict": self.verdict,
            "advice": self.advice,
            "yes": self.yes,
            "counts": self.counts,
            "not_copied": self.not_copied,
        } | {kind: str(path) for kind, path in paths.items() if path.exists()}


def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _path(labels: Path) -> Path:
    return labels.with_name(f".{labels.name}.finish")
