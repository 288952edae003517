"""A stretch of a video with one action."""

from typing import NamedTuple

from pixlogit.core.prediction import Prediction, Row


class Event(NamedTuple):
    """The label, the probability and the time are those of its surest frame."""

    item: str
    start: float | None  # in seconds. None for a video that gave no frame
    end: float | None
    label: str | None
    probability: float | None
    time: float | None
    action: str | None
    prediction: Prediction  # all the columns of that frame

    @classmethod
    def of(cls, start: float | None, end: float | None, surest: Prediction) -> "Event":
        return cls(surest.item, start, end, surest.label, surest.probability, surest.time, surest.action, surest)

    @property
    def error(self) -> str | None:
        return self.prediction.error

    def to_dict(self) -> Row:
        """The columns that the command writes."""
        return self.before(self.prediction.to_dict())

    def before(self, frame: Row) -> Row:
        """Its own columns, and then the others of its frame's row, which end with the action."""
        own = {name: getattr(self, name) for name in ("item", "start", "end", "label", "probability", "time")}
        return own | frame
