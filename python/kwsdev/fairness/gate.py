"""Limits on bias and on each group's MCC, for a release pipeline."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from kwsdev.defaults import CLEAN
from kwsdev.fairness.evidence import MIN_SPEAKERS
from kwsdev.fairness.results import Assessment, GroupMetrics

Outcome = Literal["pass", "fail", "inconclusive"]
_OF_VERDICT: dict[str, Outcome] = {"within-tolerance": "pass", "biased": "fail", "inconclusive": "inconclusive"}


@dataclass(frozen=True)
class Check:
    condition: str
    name: str
    outcome: Outcome
    detail: str


@dataclass(frozen=True)
class Gate:
    checks: list[Check]

    @property
    def outcome(self) -> Outcome:
        outcomes = {check.outcome for check in self.checks}
        return "fail" if "fail" in outcomes else "inconclusive" if "inconclusive" in outcomes else "pass"


def gate(assessment: Assessment, min_group_mcc: float | None = None) -> Gate:
    """Under every condition: each bias against the assessment's tolerance, and each group against `min_group_mcc`."""
    conditions = assessment.conditions or {CLEAN: assessment}
    return Gate([check for name, each in conditions.items() for check in _checks(name, each, min_group_mcc)])


def _checks(condition: str, assessment: Assessment, min_group_mcc: float | None) -> Iterator[Check]:
    compared = {column: bias for column, bias in assessment.bias.items() if len(bias.groups) > 1}
    if not compared:
        yield Check(condition, "bias", "inconclusive", "No group column has two groups to compare.")
    for column, bias in compared.items():
        value = "" if bias.value is None else f"The bias is {bias.value:.4f}. "
        yield Check(condition, f"bias by {column}", _OF_VERDICT[bias.verdict], value + bias.reason)
    for column, bias in assessment.bias.items():
        for name, group in bias.groups.items():
            if min_group_mcc is not None:
                yield Check(condition, f"MCC of {column} {name}", *_against_floor(group, min_group_mcc))


def _against_floor(group: GroupMetrics, floor: float) -> tuple[Outcome, str]:
    if group.mcc_interval is None or (group.speakers or 0) < MIN_SPEAKERS:
        return (
            "inconclusive",
            f"It needs {MIN_SPEAKERS} speakers and two words, and has {group.speakers or 0} speakers.",
        )
    low, high = group.mcc_interval
    detail = f"The MCC is {group.mcc:.3f} (95% interval {low:.3f} to {high:.3f}), and the limit {floor:g}."
    return "pass" if low >= floor else "fail" if high < floor else "inconclusive", detail
