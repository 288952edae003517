"""What `train` and `evaluate` hand back."""

import dataclasses
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pixlogit.core.dataset import several
from pixlogit.core.evaluation.findings import Finding
from pixlogit.core.evaluation.result import RunResult
from pixlogit.core.evaluation.targets import MultiTargetResult
from pixlogit.core.evaluation.verdict import Verdict
from pixlogit.core.model import Model
from pixlogit.core.predictor import Predictor
from pixlogit.report.items import items_csv
from pixlogit.report.targets import targets_csv, targets_html, targets_text
from pixlogit.report.terminal import summary_text
from pixlogit.report.training import report_html
from pixlogit.support import notebook
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import AlreadyExists, PathLike, numbered, write_text
from pixlogit.workflows.outputs import check_output

R = TypeVar("R", RunResult, MultiTargetResult)


@dataclass(frozen=True, repr=False)
class _Run(ABC, Generic[R]):
    result: R
    inputs: Sequence[Path] = ()  # which saving must not harm

    @staticmethod
    @abstractmethod
    def _report(result: R) -> str: ...

    @staticmethod
    @abstractmethod
    def _items(result: R) -> str: ...

    @property
    def verdict(self) -> Verdict:
        return self.result.verdict

    def to_json(self) -> dict[str, Any]:
        return self.result.to_json()

    def _repr_html_(self) -> str:
        return notebook.frame(self._report(self.result))

    def save_report(self, path: PathLike, *, replace: bool = True) -> None:
        check_output(Path(path), replace, self.inputs)
        write_text(path, self._report(self.result), replace)

    def save(self, path: PathLike, *, replace: bool = True) -> None:
        """Write the model file and then, beside it, the report and the list of items."""
        model, report, items = outputs(Path(path))
        check_output(model, True, self.inputs)
        self._save_model(model, replace)
        result = self.result
        saved = dataclasses.replace(result, invocation=dataclasses.replace(result.invocation, model=str(model)))
        failures = []
        for output, make in ((report, self._report), (items, self._items)):
            try:
                check_output(output, replace, self.inputs)
                write_text(output, make(saved), replace)
            except (PixlogitError, MemoryError) as error:
                stale = " The file of that name is not from this run." if output.is_file() else ""
                failures.append(f"{str(error) or f'There is not enough memory for {output}.'}{stale}")
        if failures:
            raise PixlogitError(f"The model is saved in {model}. {' '.join(failures)}")

    def save_items(self, path: PathLike, *, replace: bool = True) -> None:
        check_output(Path(path), replace, self.inputs)
        write_text(path, self._items(self.result), replace)

    def _save_model(self, path: Path, replace: bool) -> None:
        """If another run has taken the name meanwhile, neither model is lost."""
        for free in numbered(path, ".pixlogit"):
            with suppress(AlreadyExists):
                self.result.model.save(free, replace=replace)
                break
        if free != path:
            raise AlreadyExists(f"{path} already exists, so this model is saved in {free}, without a report.")


@dataclass(frozen=True, repr=False)
class Run(_Run[RunResult]):
    result: RunResult

    @property
    def model(self) -> Model:
        return self.result.model

    @property
    def test(self) -> dict[str, float | None]:
        """The metrics on held-out items, by name."""
        return self.result.assessment.metrics.values()

    @property
    def findings(self) -> list[Finding]:
        return self.result.findings

    def __repr__(self) -> str:
        return summary_text(self.result)

    @staticmethod
    def _report(result: RunResult) -> str:
        return report_html(result)

    @staticmethod
    def _items(result: RunResult) -> str:
        return items_csv(result)


class MultiTargetRun(_Run[MultiTargetResult]):
    @property
    def model(self) -> Predictor:
        return self.result.model

    @property
    def targets(self) -> dict[str, Run]:
        return {name: Run(result, self.inputs) for name, result in self.result.targets.items()}

    @property
    def left_out(self) -> dict[str, str]:
        """The targets with too few cases, and why."""
        return self.result.left_out

    @property
    def test(self) -> dict[str, dict[str, float | None]]:
        """The metrics on held-out items, by target."""
        return {name: run.test for name, run in self.targets.items()}

    def __repr__(self) -> str:
        return targets_text(self.result)

    @staticmethod
    def _report(result: MultiTargetResult) -> str:
        return targets_html(result)

    @staticmethod
    def _items(result: MultiTargetResult) -> str:
        return targets_csv(result)


def outputs(model_path: Path) -> tuple[Path, Path, Path]:
    stem = model_path.parent / model_path.name.removesuffix(".pixlogit")
    return model_path, Path(f"{stem}.report.html"), Path(f"{stem}.items.csv")


def beside(report: Path) -> Path:
    """The list of items that goes with a report."""
    return report.with_name(f"{report.stem.removesuffix('.report')}.items.csv")


def paths_among(*inputs: Any) -> list[Path]:
    return [Path(one).absolute() for given in inputs for one in several(given) if isinstance(one, str | os.PathLike)]
