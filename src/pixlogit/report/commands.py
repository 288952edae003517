"""The commands that a report shows. Each runs as it stands, in the folder in which the run was made."""

import os
import shlex
import subprocess
import sys
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pixlogit.core.by_target import THE_REST
from pixlogit.core.evaluation.result import RunResult
from pixlogit.core.options import SETTING_THE_THRESHOLD, TableOptions
from pixlogit.photos.read.source import is_url
from pixlogit.support.files import printable


class Commands:
    def __init__(self, result: RunResult) -> None:
        self._result = result
        self._run = result.invocation
        self.hidden: list[str] = []  # the inputs of which only the name is given
        self._data = [self._shown(path) for path in self._run.data]
        self._model = self._run.model and self._shown(self._run.model)

    def _shown(self, path: str) -> str:
        """A report may be passed on, so it gives no password, and no path that leads through the user's home."""
        if is_url(path):
            address = urlsplit(path)
            return address._replace(netloc=address.netloc.rpartition("@")[2], query="").geturl()
        place = Path(os.path.normpath(self._run.folder / path))
        with suppress(ValueError):  # on another drive
            shared = Path(os.path.commonpath([place, self._run.folder]))
            if shared not in Path.home().parents or not Path(path).is_absolute():
                relative = printable(os.path.relpath(place, self._run.folder))
                return f"./{relative}" if relative.startswith("-") else relative
        self.hidden.append(printable(place.name))
        return self.hidden[-1]

    def _line(self, options: dict[str, Any], suffix: str) -> str:
        """A new model gets a name with the `suffix`, since the usual one is taken."""
        is_training = self._run.verb == "train"
        if not self._data or not (is_training or self._model):
            keywords = "".join(f", {name}={value!r}" for name, value in options.items())
            return f"pixlogit.{self._run.verb}({'' if is_training else 'model, '}data{keywords})"
        if is_training:
            options = options | {"output": f"{self._result.title.lstrip('-')}-{suffix}.pixlogit"}
        return _joined([self._run.verb, *([] if is_training else [str(self._model)]), *self._data], options)

    @property
    def again(self) -> str:
        return self._line(self._run.options, "again")

    def at(self, threshold: float) -> str:
        """The run at another threshold. The user's own costs stay, as the metrics are weighed by them."""
        suffix = f"at-{threshold:.3g}"
        if threshold == self._result.model.threshold:
            return self._line(self._run.options, suffix)
        return self._line(self._options_at(threshold), suffix)

    @property
    def threshold_option(self) -> str:
        """Of `predict`, up to its value."""
        return "--threshold "

    def _options_at(self, threshold: float) -> dict[str, Any]:
        options = {name: value for name, value in self._run.options.items() if name not in SETTING_THE_THRESHOLD}
        if self._run.verb == "evaluate" or options.keys() & {"cost_fp", "cost_fn"}:
            return options | {"threshold": threshold}
        # Whole costs give the threshold exactly, which their ratio would not.
        scale = 100 if round(threshold, 2) == threshold else 1000
        costs = {"cost_fp": round(scale * threshold), "cost_fn": round(scale * (1 - threshold))}
        return options | costs

    def explain(self, row: int) -> str | None:
        """For a row of a table, if the model and the table each have a file."""
        table = self._result.data.dataset.items
        if not (self._model and self._data):
            return None
        place = 0 if table.origins is None else list(dict.fromkeys(table.origins)).index(table.origins[row])
        reading = {
            one.name: self._run.options[one.name] for one in fields(TableOptions) if one.name in self._run.options
        }
        return _joined(["explain", self._model, self._data[place]], {"row": table.numbers[row]} | reading)


def _joined(words: list[str], options: dict[str, Any]) -> str:
    words = ["pixlogit", *words]
    for name, value in options.items():
        flag = "-o" if name == "output" else "--" + name.replace("_", "-")
        words += [flag] if value is True else [word for text in _values(name, value) for word in (flag, text)]
    return " ".join(map(quoted, words))


def _values(option: str, value: Any) -> list[str]:
    """An option is repeated for each of several targets."""
    if isinstance(value, dict):
        return [str(own) if target == THE_REST else f"{target}={own}" for target, own in value.items()]
    if isinstance(value, list | tuple):
        return list(value) if option in ("target", "tags") else [",".join(map(str, value))]
    return [str(value)]


def quoted(word: str) -> str:
    return subprocess.list2cmdline([word]) if sys.platform == "win32" else shlex.quote(word)
