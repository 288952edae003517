"""One action from those of several targets."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass

from pixlogit.core.classes import REVIEW, evident_positive
from pixlogit.core.task import Task
from pixlogit.core.yes_no import truth

SEPARATOR = ";"
Tags = dict[str, str]  # of one target: the label that each class gives a photo. A "no" gives none


def tags_of(target: str, task: Task) -> Tags:
    """`rust` for a yes, and `severity=3` or `state=cracked` for a class that has a name of its own."""
    has_a_no = task.positive is not None and evident_positive(task.classes) == 1
    if has_a_no and truth(task.classes[1]) and target.casefold() != REVIEW:
        return {task.classes[1]: target.replace(SEPARATOR, ",")}
    return {name: f"{target}={name}".replace(SEPARATOR, ",") for name in task.classes[has_a_no:]}


@dataclass(frozen=True)
class NearbyActions:
    """Those that the targets could give together, each within its own neighbourhood. They are too many to list."""

    tags: Mapping[str, Tags]
    nearby: Mapping[str, Container[str | None]]
    classes: Mapping[str, Iterable[str]]

    def __contains__(self, action: object) -> bool:
        if action == REVIEW:
            return any(REVIEW in actions for actions in self.nearby.values())
        given = set(str(action).split(SEPARATOR))
        return all(self._can_give(target, given) for target in self.tags)

    def _can_give(self, target: str, given: set[str]) -> bool:
        tags = self.tags[target]
        wanted = next((tag for tag in tags.values() if tag in given), None)
        return any(tags.get(name) == wanted and name in self.nearby[target] for name in self.classes[target])
