"""`train`: reads the options and the data, for one target or several."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pixlogit.core.by_target import ByTarget, refuse_by_target, split_by_target
from pixlogit.core.evaluation.invocation import Invocation
from pixlogit.core.options import TrainOptions
from pixlogit.support.cluster import running
from pixlogit.support.progress import log
from pixlogit.workflows.one_target import train_one_target
from pixlogit.workflows.read import data_title, read_data
from pixlogit.workflows.run import Run, paths_among
from pixlogit.workflows.target_columns import TargetColumns


def train(
    data: Any,
    labels: Any = None,
    *,
    target: str | Sequence[str] | None = None,
    tags: str | Sequence[str] | None = None,
    positive: ByTarget[str] | None = None,
    good: str | None = None,
    group_by: Any = None,
    test_fraction: float = 0.2,
    seed: int = 0,
    cost_fp: ByTarget[float] = 1.0,
    cost_fn: ByTarget[float] = 1.0,
    min_recall: ByTarget[float] | None = None,
    min_precision: ByTarget[float] | None = None,
    max_false_alarms: ByTarget[float] | None = None,
    threshold: ByTarget[float] | None = None,
    prevalence: ByTarget[float] | None = None,
    features: str | None = None,
    size: int | None = None,
    tiles: int = 1,
    crop: str | Sequence[float] | None = None,
    augment: bool = False,
    precision: str = "fast",
    cluster: str | None = None,
    photo_column: str | None = None,
    columns: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    order_by: str | None = None,
    weights: str | None = None,
    linear: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    photo_folder: str | None = None,
) -> Run | Any:
    """Train on a folder of class folders, on a table with a `target`, on a list of either, or on photos with `labels`.

    The options are those of the command line, with underscores. Nothing is written until you save.
    It returns a `Run` or, for several targets, a `MultiTargetRun`.
    """
    given = {name: value for name, value in locals().items() if name in TrainOptions().flat()}
    given["group_by"] = group_by if isinstance(group_by, str) else None
    common, named = split_by_target(given)
    options = TrainOptions.of(common | {"target": None})
    columns_asked = TargetColumns.of(target, tags)
    with running(options.precision, cluster) as runtime:
        if labels is None and columns_asked.are_several_in(data, options):
            from pixlogit.workflows.several_targets import train_several_targets  # loads the code for photos

            return train_several_targets(data, columns_asked, options, named, runtime)
        refuse_by_target(named)
        options = replace(options, target=columns_asked.only_one())
        named_classes = [name for name in (options.positive, options.good) if name]
        invocation = Invocation.of("train", data if labels is None else None, options.changed())
        dataset = read_data(data, labels, group_by, options, named_classes, for_training=True)
        if options.photo_column and any(";" in name for name in dataset.classes):
            log.warning("Each mix of labels, such as 'a;b', is one class here. To learn each label, use --tags.")
        return Run(train_one_target(dataset, options, runtime, data_title(data), invocation), paths_among(data))
