"""What a model remembers of the run that made it."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from pixlogit.core.kind import LoadedData
from pixlogit.core.model import Model
from pixlogit.core.options import TrainOptions
from pixlogit.core.splitting.split import Split

M = TypeVar("M", bound=Model)


def with_its_history(model: M, loaded: LoadedData, split: Split, options: TrainOptions) -> M:
    dataset = loaded.dataset
    ordered_by = dataset.times.column if dataset.times and split.in_time else None
    return model.with_metadata(
        trained_on=np.sort(loaded.items.fingerprints[split.train]),
        tested_on=np.sort(loaded.items.fingerprints[split.test]),
        keys=np.setdiff1d(dataset.key_hashes(split.train), np.zeros(1, np.uint64)),
        classes=dataset.classes,
        settings=replace(options, **dataset.reading).flat() | {"photo_folder": None},  # a model holds no path
        fit=model.metadata.fit | {"method": split.method, "ordered_by": ordered_by},
    )
