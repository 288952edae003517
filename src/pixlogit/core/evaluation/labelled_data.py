"""The inputs of a run, as the checks and the report speak of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pixlogit.core.classes import spoken
from pixlogit.core.dataset import Dataset
from pixlogit.core.task import Task
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import and_more, counted


@dataclass(frozen=True)
class LabelledData:
    dataset: Dataset
    task: Task
    unusable: dict[int, str]  # the items that cannot be read or have no label, and why
    left_out: dict[int, str]  # the usable ones that would have spoiled the score, and why

    @property
    def y(self) -> Indices:
        return self.dataset.y

    @property
    def classes(self) -> tuple[str, ...]:
        return self.task.classes

    @cached_property
    def skipped(self) -> dict[int, str]:
        return self.left_out | self.unusable

    def count(self, n: int, kind: str = "") -> str:
        """As in "3 test photos"."""
        return counted(n, f"{kind} {self.dataset.noun}".strip())

    def some(self, rows: Sequence[int] | Indices, most: int) -> str:
        listed = ", ".join(self.dataset.where(int(row)) for row in rows[:most])
        return listed + and_more(len(rows) - most)

    def spoken(self, label: int) -> str:
        return spoken(self.classes[label], self.dataset.reading.get("target"))

    def quoted(self, label: int) -> str:
        return f"'{self.spoken(label)}'"

    def members(self, label: int, n: int | None = None) -> str:
        """As in "12 'cracked' photos" or "12 rows with Survived = 1"."""
        name = self.spoken(label)
        noun = self.dataset.noun + ("" if n == 1 else "s")
        if name == self.classes[label]:
            text = f"'{name}' {noun}"
        else:
            text = f"{noun} {'with' if 'target' in self.dataset.reading else 'of'} {name}"
        return text if n is None else f"{n:,} {text}"

    @property
    def another(self) -> str:
        return "the opposite" if self.task.positive else "another"
