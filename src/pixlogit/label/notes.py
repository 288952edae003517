"""What the page remembers about the answers, and the labels file has no place for."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from pixlogit.core.classes import same_class
from pixlogit.support.files import write_text


@dataclass(frozen=True)
class Notes:
    classes: list[str] = field(default_factory=list)  # in the order of their keys, and also those without a photo
    renamed: dict[str, str] = field(default_factory=dict)  # what each former class is now; empty if it was removed
    confirmed: frozenset[str] = frozenset()  # the photos whose labels need no review
    crop: str | None = None

    @classmethod
    def read(cls, path: Path) -> "Notes":
        """A missing or damaged file holds none."""
        try:
            saved = json.loads(path.read_bytes())
            if isinstance(saved, list):  # as pixlogit 0.2 wrote it
                return cls([*map(str, saved)])
            renamed = {old: str(new) for old, new in saved["renamed"].items()}
            crop = saved.get("crop") and str(saved["crop"])
            return cls([*map(str, saved["classes"])], renamed, frozenset(map(str, saved["confirmed"])), crop)
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            return cls()

    def write(self, path: Path) -> None:
        write_text(path, json.dumps(vars(self) | {"confirmed": sorted(self.confirmed)}))

    @property
    def all_names(self) -> list[str]:
        """Of the classes, now and before."""
        return list(dict.fromkeys([*self.classes, *self.renamed]))

    def present_name(self, name: str) -> str:
        former = list(self.renamed)
        return next((self.renamed[former[position]] for position in same_class(name, former)), name)

    def with_classes(self, names: Iterable[str]) -> "Notes":
        return replace(self, classes=list(filter(None, dict.fromkeys([*self.classes, *names]))))

    def with_renamed(self, old: str, new: str) -> "Notes":
        """A class that is merged into another, or removed by an empty name, gives up its place."""
        classes = [name for name in self.classes if name != old]
        if new and new not in classes:
            classes.insert(self.classes.index(old), new)
        earlier = {former: new if present == old else present for former, present in self.renamed.items()}
        return replace(self, classes=classes, renamed={old: new} | earlier)

    def with_confirmed(self, confirmed: Iterable[str], among: Iterable[str]) -> "Notes":
        """Of the photos `among`, just these are confirmed."""
        return replace(self, confirmed=self.confirmed.difference(among).union(confirmed))
