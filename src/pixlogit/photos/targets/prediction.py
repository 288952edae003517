"""All the answers for one photo, and their traces."""

from collections.abc import Iterator, Mapping

from pixlogit.core.prediction import Prediction, Row
from pixlogit.core.trace import Trace
from pixlogit.support import notebook

_SHARED = ("item", "unfamiliar", "error", "time", "action")


def prefixed(target: str, row: Row) -> Row:
    return {f"{target}_{name}": value for name, value in row.items() if name not in _SHARED}


class MultiTargetPrediction(Prediction):
    """Its `label` joins the labels that apply, and it has no `probability` of its own."""

    def to_dict(self, *, spot: bool = False) -> Row:
        row: Row = {"item": self.item}
        for target, prediction in self.targets.items():
            row |= prefixed(target, prediction.to_dict(spot=spot))
        shared = super().to_dict()
        return row | {name: shared[name] for name in _SHARED if name in shared}

    def spot_columns(self) -> Row:
        each = (prefixed(target, prediction.spot_columns()) for target, prediction in self.targets.items())
        return {name: value for columns in each for name, value in columns.items()}


class Traces(Mapping[str, Trace]):
    """By target."""

    def __init__(self, traces: dict[str, Trace]) -> None:
        self._traces = traces

    def __getitem__(self, target: str) -> Trace:
        return self._traces[target]

    def __iter__(self) -> Iterator[str]:
        return iter(self._traces)

    def __len__(self) -> int:
        return len(self._traces)

    def to_json(self) -> Row:
        return {"targets": {target: trace.to_json() for target, trace in self.items()}}

    def __repr__(self) -> str:
        return repr(self._traces)

    def _repr_html_(self) -> str:
        return "".join(notebook.paragraphs([target]) + trace._repr_html_() for target, trace in self.items())
