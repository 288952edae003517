"""What can go wrong in a fit."""

from collections.abc import Iterator

from pixlogit.core.checks.evidence import TrainingEvidence
from pixlogit.core.evaluation.findings import Finding


def about_the_fit(evidence: TrainingEvidence) -> Iterator[Finding]:
    data = evidence.data
    assessment = evidence.assessment
    fitted = evidence.fitted
    if not fitted.found_a_pattern:
        rates = assessment.out_of_fold.proba.mean(axis=0)
        label = data.task.highest(rates)
        yield Finding(
            "base_rate",
            "serious",
            f"No pattern held up on unseen {data.dataset.noun}s, so the model gives every one the base rate, "
            f"{rates[label]:.0%} {data.quoted(label)}.",
            f"Do not use this model. Check the labels{assessment.or_more_data}.",
        )
    if fitted.shortfall:
        advice = f"Ask for less{assessment.or_more_data}."
        yield Finding("threshold", "serious", fitted.shortfall, advice)
    for name in fitted.not_converged:
        advice = "The figures are still true of this model. Look for extreme values in the data."
        yield Finding("not_converged", "warning", f"{name} stopped short of the best weights.", advice)
