"""Chooses the split that is most like the use of the model."""

from pixlogit.core.dataset import Dataset
from pixlogit.core.splitting.forward import split_by_time
from pixlogit.core.splitting.relations import Relations
from pixlogit.core.splitting.split import Split, split_as_given, split_by_groups
from pixlogit.support.arrays import Indices


def make_split(dataset: Dataset, relations: Relations, y: Indices, test_fraction: float) -> Split:
    if dataset.in_test is not None and dataset.in_test[relations.rows].any():
        return split_as_given(relations, y, dataset.in_test, dataset.actively_sampled)
    by_time = dataset.times and split_by_time(relations, y, dataset.times.values, test_fraction)
    return (by_time or split_by_groups(relations, y, test_fraction)).weighted(dataset.weights)
