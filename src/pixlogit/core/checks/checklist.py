"""Which checks a run gets. Findings of the same severity keep this order."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from pixlogit.core.checks import audit, change, copies, fit, labels, new_data, results, split
from pixlogit.core.checks.evidence import EvaluationEvidence, Evidence, TrainingEvidence
from pixlogit.core.evaluation.findings import Diagnosis, Finding, most_serious_first

TRAINING_CHECKS: list[Callable[[TrainingEvidence], Iterable[Finding]]] = [
    split.about_the_split,
    copies.about_conflicts,
    copies.about_copies,
    fit.about_the_fit,
    change.about_other_scores,
    change.about_time,
    audit.about_the_audit,
    results.about_the_results,
    labels.about_the_labels,
]

EVALUATION_CHECKS: list[Callable[[EvaluationEvidence], Iterable[Finding]]] = [
    new_data.about_new_data,
    copies.about_conflicts,
    change.about_drift,
    results.about_the_results,
    labels.about_the_labels,
]

# Where the data change or detail is lacking, mistakes are no sign of wrong labels.
_EXPLAIN_MISTAKES = {"over_time", "repeated_id", "drift", "unfamiliar", "resolution"}
E = TypeVar("E", bound=Evidence)


def run_checks(checks: Iterable[Callable[[E], Iterable[Finding]]], evidence: E, diagnosis: Diagnosis) -> list[Finding]:
    """Their findings and those of the diagnosis, the most serious first."""
    findings = [finding for check in checks for finding in check(evidence)] + diagnosis.findings
    if any(finding.kind in _EXPLAIN_MISTAKES for finding in findings):
        findings = [finding for finding in findings if finding.kind != "wrong_labels"]
    return most_serious_first(findings)
