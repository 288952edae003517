"""What can be wrong with any split, fit or result."""

from collections.abc import Iterator

import numpy as np
from scipy.special import pdtrc

from pixlogit.evaluation.assessment import Assessment, LabelledData
from pixlogit.evaluation.findings import Finding
from pixlogit.evaluation.metrics import Metrics, Predictions
from pixlogit.fitting.fit import FitResult
from pixlogit.splitting.plan import LEAST_IN_A_TEST, Plan, groups_by_class
from pixlogit.support.arrays import Indices, Mask
from pixlogit.support.errors import some_of


def _another(data: LabelledData) -> str:
    return "the opposite" if len(data.classes) == 2 else "another"


def about_the_split(data: LabelledData, plan: Plan, metrics: Metrics, apart: Metrics | None) -> Iterator[Finding]:
    """`apart` holds the figures without the test items that have a similar one in training."""
    noun = data.dataset.noun
    if len(rows := plan.copied_from_test):
        yield Finding(
            "leak",
            "warning" if len(rows) > 0.01 * len(plan.test) else "note",
            f"Left out of training: {data.count(len(rows))} with a copy in the test folder "
            f"({some_of(data.names_of(rows), 3)}).",
            "The score is not affected. Delete the copies from the training folder.",
            tuple(rows),
        )
    if len(rows := plan.similar_to_train):
        accuracy, share = metrics["accuracy"], len(rows) / len(plan.test)
        flattered = apart is not None and apart["accuracy"].value < min(accuracy.low, accuracy.value - 0.02)
        if flattered or share > 0.25:
            rest = f" Without them, the accuracy is {apart['accuracy'].value:.1%}." if apart else ""
            yield Finding(
                "leak",
                "serious" if flattered or share > 0.75 else "warning",
                f"{len(rows):,} of the {data.count(len(plan.test), 'test')} have a similar one in training.{rest}",
                "Merge the two folders and let pixlogit make the split, or test on photos of other subjects.",
            )
    if plan.recut:
        yield Finding(
            "look_alike",
            "note",
            f"Much of one class looks alike, so related {noun}s could not be told from unrelated ones there.",
            "If they show the same few subjects, the score is too good: name the subject with --group-by.",
        )


def about_new_data(data: LabelledData, seen: Mask, resaved: Mask, related: Mask, unfamiliar: Mask) -> Iterator[Finding]:
    """`seen` and `resaved` cover the usable items, and the others those that were scored."""
    if related.any():
        yield Finding(
            "leak",
            "serious" if related.mean() > 0.1 else "warning",
            f"{related.sum():,} of the {data.count(len(related), 'scored')} share their --group-by key with "
            "training data, so the score may be too good for new subjects.",
            "Evaluate on other subjects.",
        )
    unscored = {"that the model was trained on": seen.sum(), "that look like copies of training ones": resaved.sum()}
    if parts := [f"{data.count(count)} {what}" for what, count in unscored.items() if count]:
        yield Finding(
            "trained_on", "note", f"Left unscored: {', and '.join(parts)}.", "The figures are for the others."
        )
    if unfamiliar.mean() > 0.1 and unfamiliar.sum() > 2:
        yield Finding(
            "unfamiliar",
            "warning",
            f"{unfamiliar.mean():.0%} of the scored {data.dataset.noun}s are unlike anything seen in training.",
            "Conditions have changed. Train again with some of these included.",
        )


def about_conflicts(data: LabelledData, conflicted: Mask, copies: Indices, kept_out: bool) -> Iterator[Finding]:
    rows = np.flatnonzero(conflicted)
    rows = rows[np.argsort(copies[rows], kind="stable")]
    if len(rows):
        yield Finding(
            "conflict",
            "serious" if len(rows) > 0.1 * len(conflicted) else "warning",
            f"{data.count(len(rows))} have a copy with {_another(data)} label: {some_of(data.names_of(rows), 4)}."
            + (" They were not scored." if kept_out else ""),
            "Compare them. If they are one photo, decide which label is right, and remove the other.",
            tuple(rows),
        )


def about_the_fit(data: LabelledData, fitted: FitResult) -> Iterator[Finding]:
    if not any(fitted.model.calibration.slopes):
        label = 1 if fitted.model.is_binary else fitted.out_of_fold[0].argmax()
        yield Finding(
            "base_rate",
            "serious",
            f"No pattern held up on unseen {data.dataset.noun}s, so the model gives every one the base rate, "
            f"{fitted.out_of_fold[0, label]:.0%} '{data.classes[label]}'.",
            "Do not use this model. Check the labels, and collect more data.",
        )
    if fitted.shortfall:
        advice = f"Collect more '{data.classes[1]}' examples, or ask for less."
        yield Finding("threshold", "serious", fitted.shortfall, advice)
    if not fitted.converged:
        advice = "The figures are still true of this model. Look for extreme values in the data."
        yield Finding("not_converged", "warning", "The fit stopped short of the best weights.", advice)


def about_the_results(data: LabelledData, assessment: Assessment) -> Iterator[Finding]:
    shortcuts = list(_shortcuts(data, assessment))
    yield from shortcuts
    yield from _no_gain(data, assessment, explained=bool(shortcuts))
    yield from _wrong_labels(data, assessment)
    yield from _fragile(assessment)
    yield from _few_examples(data, assessment)
    if unusable := sorted(data.unusable):
        listed = "; ".join(f"{data.dataset.names[row]}: {data.unusable[row]}" for row in unusable[:3])
        listed += "; ..." if unusable[3:] else ""
        yield Finding(
            "skipped",
            "note",
            f"{len(unusable):,} of {len(data.y):,} inputs could not be used ({listed}).",
            "Repair or remove them. The report lists them with their reasons.",
        )


def _shortcuts(data: LabelledData, assessment: Assessment) -> Iterator[Finding]:
    """Cues that call for the same advice make one finding."""
    alike: dict[tuple[str, str], list[str]] = {}
    for cue, area, marks in assessment.cues:
        if area.value >= cue.suspect_above and area.low > 0.55:
            alike.setdefault((cue.kind, cue.advice), []).append(f"{cue.name} alone (AUC {area.value:.2f})")
        elif marks is not None and not cue.baseline:  # a class may well be the darkest, but not the only PNG
            alike.setdefault((cue.kind, cue.advice), []).append(f"{cue.name} alone, for '{data.classes[marks]}'")
    for (kind, advice), cues in alike.items():
        yield Finding(kind, "serious", f"The label can be told from {', or from '.join(cues)}.", advice)


def _no_gain(data: LabelledData, assessment: Assessment, explained: bool) -> Iterator[Finding]:
    metrics, options = assessment.metrics, assessment.options
    if (area := assessment.auc) is None:
        return
    rates = np.bincount(assessment.scored.y, minlength=len(data.classes)) / len(assessment.scored.y)
    cost, constant_costs = 1 - metrics["accuracy"].value, 1 - rates
    advice = "Collect more of the rarer classes, or ask for one of them with --positive and --min-recall."
    if len(data.classes) == 2:
        rate = options.prevalence or rates[1]
        cost, constant_costs = metrics["cost"].value, np.array([rate * options.cost_fn, (1 - rate) * options.cost_fp])
        advice = "If one mistake is worse than the other, say so with --cost-fn, --cost-fp or --min-recall."
    if not assessment.beats_chance:
        yield Finding(
            "no_gain",
            "serious",
            f"The model cannot be told from chance: its AUC is {area.value:.2f} ({area.low:.2f} to {area.high:.2f}), "
            "and guessing gets 0.50.",
            "Do not rely on it. Check that the labels are right and that the evidence is there, and collect more data.",
        )
    elif metrics.estimates["auc"] is None:
        return
    elif cost >= min(constant_costs) - 1e-12 and not (options.min_recall or options.min_precision):
        yield Finding(
            "no_gain",
            "warning",
            f"The model ranks better than chance, but its decisions are no better than always saying "
            f"'{data.classes[int(np.argmin(constant_costs))]}'.",
            advice,
        )
    elif not explained:
        for baseline in assessment.baselines[1:]:
            if metrics["log_loss"].value >= baseline.metrics["log_loss"].value:
                message = f"The model is no better than {baseline.name}."
                yield Finding("no_gain", "warning", message, "Use that simple rule, or collect more data.")


def _wrong_labels(data: LabelledData, assessment: Assessment) -> Iterator[Finding]:
    """Items that lie deep inside the other class. Where the classes overlap, some do so by chance."""
    scored, out_of_fold = assessment.scored, assessment.out_of_fold
    if not assessment.beats_chance or assessment.auc is None:
        return
    every = Predictions.joined([out_of_fold, scored.where(~np.isin(scored.rows, out_of_fold.rows))])
    y, likeliest, p = every.y, every.proba.argmax(axis=1), every.proba.max(axis=1)
    usual = [
        np.quantile(every.proba[y == label, label], 0.1) if label in y else 1 for label in range(len(data.classes))
    ]
    deep = p >= np.clip(usual, 0.8, 0.95)[likeliest]
    suspect = deep & (likeliest != y)
    found, expected = int(suspect.sum()), float(np.sum(1 - p[deep]))
    too_many = found > 1.5 * expected and pdtrc(found - 1, expected) < 0.01
    if found and (too_many or assessment.auc.value >= 0.95):
        rows = every.rows[suspect][np.argsort(-p[suspect], kind="stable")]
        yield Finding(
            "wrong_labels",
            "warning" if found > 0.01 * len(y) else "note",
            f"{data.count(found)} may have the wrong label, as the model is sure of {_another(data)}: "
            f"{some_of(data.names_of(rows), 3)}.",
            "Look at them, and correct the labels that are wrong. Keep those that are only hard.",
            tuple(rows),
        )


def _fragile(assessment: Assessment) -> Iterator[Finding]:
    shaky = sorted((s for s in assessment.stress if s.flipped.low > 0.1), key=lambda s: -s.flipped.value)
    if shaky and assessment.beats_chance:
        yield Finding(
            "fragile",
            "warning",
            "Small changes flip many decisions: " + ", ".join(f"{s.name} {s.flipped.value:.0%}" for s in shaky) + ".",
            "Keep these steady in use, or add training examples that have them"
            + (" (--augment does so for lighting and noise)." if shaky[0].sample else "."),
        )


def _few_examples(data: LabelledData, assessment: Assessment) -> Iterator[Finding]:
    scored = assessment.scored
    sizes = np.bincount(scored.y, minlength=len(data.classes))
    groups = groups_by_class(scored.y, scored.groups, len(data.classes))
    recalls = [of_class["recall"] for of_class in assessment.metrics.by_class]
    if missing := [name for name, recall in zip(data.classes, recalls, strict=True) if recall is None]:
        message = f"No {some_of(missing)} {data.dataset.noun} was scored, so the figures that need one are undefined."
        yield Finding("few_examples", "warning", message, "Test on every class.")
        return
    label = int(np.argmin(groups))
    name, recall = data.classes[label], recalls[label]
    if recall and (groups[label] < LEAST_IN_A_TEST or recall.high - recall.low > 0.35):
        related = f" in {groups[label]:,} groups" if groups[label] < sizes[label] else ""
        others = [data.classes[at] for at in np.argsort(groups, kind="stable")[1:] if groups[at] < LEAST_IN_A_TEST]
        yield Finding(
            "few_examples",
            "warning",
            f"The score rests on {data.count(sizes[label])} of '{name}'{related}: the share of them that the "
            f"model finds could be anywhere from {recall.low:.0%} to {recall.high:.0%}."
            + (f" There are also few of {some_of(others, 8)}." if others else ""),
            f"Collect more '{name}' examples. About 100 unrelated ones pin that share to within 10 points.",
        )
