"""What can be wrong with the metrics of any model."""

from collections.abc import Iterator

import numpy as np

from pixlogit.core.checks.evidence import Evidence
from pixlogit.core.evaluation.assessment import Assessment
from pixlogit.core.evaluation.findings import Finding
from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.evaluation.stress import FRAGILE, Stress
from pixlogit.core.splitting.split import MIN_TEST_PER_CLASS, groups_by_class
from pixlogit.support.errors import counted, some_of, typed

_MIN_SUBJECTS = 20


def about_the_results(evidence: Evidence) -> Iterator[Finding]:
    data = evidence.data
    assessment = evidence.assessment
    shortcuts = list(_shortcuts(data, assessment))
    yield from shortcuts
    no_gain = _no_gain(data, assessment) or (None if shortcuts else _one_feature_will_do(data, assessment))
    too_few = _few_subjects(data, assessment) or _few_examples(data, assessment)
    yield from filter(None, [no_gain, _missed_target(assessment), _fragile(assessment), too_few])
    yield from about_unusable(evidence)


def about_unusable(evidence: Evidence) -> Iterator[Finding]:
    data = evidence.data
    if unusable := sorted(data.unusable):
        listed = "; ".join(f"{data.dataset.names[row]}: {data.unusable[row]}" for row in unusable[:3])
        listed += "; ..." if unusable[3:] else ""
        yield Finding(
            "skipped",
            "note",
            f"{len(unusable):,} of {len(data.y):,} inputs could not be used ({listed}).",
            "Repair or label them if you can. The report lists them with their reasons.",
        )


def _shortcuts(data: LabelledData, assessment: Assessment) -> Iterator[Finding]:
    """Features that call for the same advice make one finding. A model that does far better has more to go on."""
    alike: dict[tuple[str, str], list[tuple[str, bool]]] = {}
    left_to_gain = 1 - assessment.auc.value if assessment.auc else 1
    for shortcut, area, marks in assessment.shortcuts:
        if area.value >= shortcut.suspect_above and area.low > 0.55:
            outdone = shortcut.kind == "shortcut" and area.value < 0.98 and left_to_gain < (1 - area.value) / 3
            alike.setdefault((shortcut.kind, shortcut.advice), []).append(
                (f"{shortcut.name} alone (AUC {area.value:.2f})", outdone)
            )
        elif marks is not None and shortcut.kind == "leak":
            message = f"The class {data.quoted(marks)} can be told from {shortcut.name} alone."
            yield Finding("leak", "warning", message, shortcut.advice, column=shortcut.name)
        elif marks is not None and not shortcut.baseline:  # a class may well be the darkest, but not the only PNG
            alike.setdefault((shortcut.kind, shortcut.advice), []).append(
                (f"{shortcut.name} alone, for {data.quoted(marks)}", False)
            )
    for (kind, advice), shortcuts in alike.items():
        listed = ", or from ".join(text for text, _ in shortcuts)
        if all(outdone for _, outdone in shortcuts):
            message = f"The label can partly be told from {listed}, though the model does far better."
            yield Finding(kind, "warning", message, advice)
        else:
            yield Finding(kind, "serious", f"The label can be told from {listed}.", advice)


def _no_gain(data: LabelledData, assessment: Assessment) -> Finding | None:
    if (area := assessment.auc) is None:
        return None
    if not assessment.beats_chance:
        return Finding(
            "no_gain",
            "serious",
            f"The model cannot be told from chance: its AUC is {area.value:.2f} ({area.low:.2f} to {area.high:.2f}), "
            "and guessing gets 0.50.",
            f"Check that the labels are right and that the evidence is there{assessment.or_more_data}.",
        )
    if assessment.metrics.estimates["auc"] is None:
        return None
    constant = _as_good_a_constant(assessment)
    if constant is None:
        return None
    always = data.quoted(constant)
    message = f"The model ranks better than chance, but its decisions are no better than always saying {always}."
    return Finding("no_gain", "serious", message, _how_to_beat(constant, data, assessment))


def _misleads(assessment: Assessment) -> bool:
    """Its probabilities are clearly worse than the shares of the classes would be."""
    return assessment.metrics["log_loss"].low > assessment.constant_log_loss


def _as_good_a_constant(assessment: Assessment) -> int | None:
    """The one answer for all items that does as well as the model's decisions, if there is one."""
    predicted = assessment.scored.predicted
    if assessment.options.target:
        return int(predicted[0]) if predicted.min() == predicted.max() else None
    label, cost = assessment.best_constant
    is_cheaper = assessment.cost.value < cost - 1e-12
    may_be_luck = assessment.cost.high > cost and _misleads(assessment)
    return None if is_cheaper and not may_be_luck else label


def _how_to_beat(constant: int, data: LabelledData, assessment: Assessment) -> str:
    options = assessment.options
    scored = assessment.scored
    if options.target:
        return f"Train again with {options.target.looser}."
    if np.mean(scored.predicted == constant) < np.mean(scored.y == constant) and _misleads(assessment):
        return "Its probabilities do not fit these items. Find out how they differ from those that it learned from."
    if data.task.threshold is None:
        return "Train again for one of the rarer classes, with --positive and --min-recall."
    if not assessment.is_training:
        return "Try another --threshold: the report's slider shows what each gives."
    if options.cost_fp != options.cost_fn:
        return "At these costs, that constant answer is the best there is. The probabilities can still rank."
    option = "--cost-fn or --min-recall" if constant == 0 else "--cost-fp or --min-precision"
    return f"If it is worse to miss {data.quoted(1 - constant)} than to say it wrongly, train again with {option}."


def _one_feature_will_do(data: LabelledData, assessment: Assessment) -> Finding | None:
    if assessment.metrics.estimates["auc"] is None or len(assessment.baselines) < 2:
        return None
    baseline = assessment.baselines[1]
    loss = assessment.metrics["log_loss"]
    rule = baseline.rule
    if rule is None:
        return None
    is_the_model = sum(one.shortcut.baseline for one in assessment.shortcuts) == 1 and rule.feature.is_input
    if (loss.low if is_the_model else loss.value) < baseline.metrics["log_loss"].value:
        return None
    advice = rule.feature.no_gain_advice
    if advice is None:
        ways = [f"say {data.quoted(1)} where {rule.text}"] if rule.text else []
        if rule.is_monotone and not is_the_model and assessment.is_training:
            ways.append(f"train again with --columns {typed(rule.feature.name)}")
        advice = f"For something simpler, {', or '.join(ways)}." if ways else "Look for columns that tell more."
    return Finding("no_gain", "warning", f"The model is no better than {baseline.name}.", advice)


def _missed_target(assessment: Assessment) -> Finding | None:
    """A threshold that was chosen for a target meets it nine times in ten, so a near miss may be chance."""
    target = assessment.options.target
    if not target or assessment.shortfall:
        return None
    measured = assessment.metrics.estimates[target.metric]
    if measured is None or target.shortfall(measured.value) <= 0:
        return None
    is_beyond_chance = min(map(target.shortfall, measured)) > 0
    if target.metric == "false_alarms" and not is_beyond_chance:  # that one is met on average, and so missed as often
        return None
    direction = "lower" if target.metric == "recall" else "higher"
    advice = f"Try a {direction} --threshold, or train again with these included."
    return Finding(
        "threshold",
        "serious" if is_beyond_chance else "warning",
        f"The {target.name} here is {measured.value:.1%} ({measured.low:.0%} to {measured.high:.0%}), "
        f"{'below' if measured.value < target.value else 'above'} the {100 * target.value:g}% that the threshold was "
        "chosen for.",
        "Count on that figure, or train again with a stricter target." if assessment.is_training else advice,
    )


def fragile_tests(assessment: Assessment) -> list[Stress]:
    """The worst first."""
    return sorted((s for s in assessment.stress if s.flipped.low > FRAGILE), key=lambda s: -s.flipped.value)


def _fragile(assessment: Assessment) -> Finding | None:
    shaky = fragile_tests(assessment)
    if not shaky or not assessment.beats_chance:
        return None
    shares = f"{shaky[0].flipped.value:.0%} of them in the test of {shaky[0].name}"
    shares += "".join(f", {s.flipped.value:.0%} in that of {s.name}" for s in shaky[1:])
    can_augment = shaky[0].sample and not assessment.augmented and {"lighting", "noise"} & {s.name for s in shaky}
    return Finding(
        "fragile",
        "warning",
        f"Small changes flip many decisions: {shares}.",
        "Keep these steady in use, or train again with examples that have them"
        + (" (--augment makes some, for lighting and noise)." if can_augment else "."),
    )


def _few_subjects(data: LabelledData, assessment: Assessment) -> Finding | None:
    dataset = data.dataset
    if dataset.keys is None or not assessment.is_training:
        return None
    subjects = len(np.unique(dataset.keys[dataset.labels >= 0]))
    if subjects >= _MIN_SUBJECTS:
        return None
    return Finding(
        "few_subjects",
        "warning",
        f"There are too few subjects: all {data.count(int(np.sum(dataset.labels >= 0)))} come from "
        f"{counted(subjects, 'subject')}, "
        "and the score rests on that many cases.",
        f"Collect {dataset.noun}s from more subjects, at least {_MIN_SUBJECTS} in all.",
    )


def _few_examples(data: LabelledData, assessment: Assessment) -> Finding | None:
    scored = assessment.scored
    label = assessment.scarce_class
    if label is None or (data.dataset.actively_sampled and assessment.is_training):  # see `about_the_audit`
        return None
    sizes = np.bincount(scored.y, minlength=len(data.classes))
    if (recall := assessment.metrics.by_class[label]["recall"]) is None:
        missing = some_of(name for name, size in zip(data.classes, sizes, strict=True) if not size)
        message = (
            f"No {data.dataset.noun} of the class {missing} was scored, so the figures that need one are undefined."
        )
        is_unchecked = assessment.is_training and assessment.metrics.estimates["auc"] is None
        return Finding("few_examples", "serious" if is_unchecked else "warning", message, "Test on every class.")
    groups = groups_by_class(scored.y, scored.groups, len(data.classes))
    related = f" in {counted(groups[label], 'group')}" if groups[label] < sizes[label] else ""
    others = [
        data.classes[index] for index in np.argsort(groups, kind="stable")[1:] if groups[index] < MIN_TEST_PER_CLASS
    ]
    return Finding(
        "few_examples",
        "warning",
        f"The score rests on only {data.members(label, sizes[label])}{related}, so the share of them that the model "
        f"finds could be anywhere from {recall.low:.0%} to {recall.high:.0%}"
        + (f"; there are also few of {some_of(others, 8)}." if others else "."),
        f"{'Collect' if assessment.is_training else 'Evaluate on'} more of them. "
        "Scoring about 100 unrelated ones pins that share to within 10 points.",
    )
