"""The first steps of `train`, for tests that need no score, no checks and no report. They take `train`'s arguments."""

from types import SimpleNamespace

from pixlogit.core.fitting.problem import Problem
from pixlogit.core.options import TrainOptions
from pixlogit.support.cluster import running
from pixlogit.workflows.history import with_its_history
from pixlogit.workflows.kinds import kind_of
from pixlogit.workflows.one_target import choose_task, good_items, split_data
from pixlogit.workflows.read import read_data


def load_and_split(data, labels=None, **keywords):
    options = TrainOptions.of(keywords)
    named_classes = [options.positive] if options.positive else []
    dataset = read_data(data, labels, options.group_by, options, named_classes, for_training=True)
    dataset, task, _ = choose_task(kind_of(dataset).with_good_class(dataset, options), options)
    with running(options.precision, None) as runtime:
        loaded = kind_of(dataset).load(dataset, options, runtime)
    data, relations, split = split_data(loaded, task, options)
    return SimpleNamespace(options=options, loaded=loaded, data=data, relations=relations, split=split)


def fit_model(data, labels=None, **keywords):
    """The model that `train` saves, without its held-out figures."""
    step = load_and_split(data, labels, **keywords)
    good = good_items(step.data, step.relations, step.split)
    problem = Problem(step.data.y, step.data.task, step.split, step.options.threshold, good)
    trained = kind_of(step.data.dataset).fit(step.loaded.items, problem, step.options)
    return with_its_history(trained.fitted.model, step.loaded, step.split, step.options)
