"""What `evaluate`, `hil_eval` and `bias` return."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from kwsdev.errors import some_of

if TYPE_CHECKING:
    import pandas as pd

    from kwsdev.device import DeviceResult
    from kwsdev.fairness import Assessment
    from kwsdev.fairness.stream import StreamAssessment
    from kwsdev.listening.evaluation import StreamResult


@dataclass(frozen=True)
class Evaluation:
    """Of clips, a stream or both. What was not judged is None.

    `predictions` has a row for each clip, and `assessment` their metrics and a verdict for each group column.
    `detections` and `stream` are the same for a stream. `device` holds the firmware's cycles and memory, and
    `disagreements` says where its answers differ from the host's, which they never should.
    """

    predictions: pd.DataFrame | None
    assessment: Assessment | None
    detections: pd.DataFrame | None
    stream: StreamAssessment | None
    device: dict[str, Any] | None
    disagreements: list[str]

    def as_json(self) -> dict[str, Any]:
        """What `--json` writes."""
        mismatches = 0 if self.stream and self.stream.mismatches is not None else None
        nothing: dict[str, Any] = {"clips": 0, "accuracy": None, "mcc": None, "mismatches": mismatches, "bias": {}}
        parts = {"stream": self.stream and self.stream.model_dump(), "device": self.device}
        content = self.assessment.model_dump() if self.assessment else nothing
        return content | {key: part for key, part in parts.items() if part}


def judged(
    predictions: pd.DataFrame | None,
    groups: Sequence[str],
    tolerance: float,
    heard: StreamResult | None = None,
    device: DeviceResult | None = None,
) -> Evaluation:
    from kwsdev.fairness import assess

    assessment = None if predictions is None else assess(predictions, groups, tolerance)
    table, stream = (heard.table, heard.assessment) if heard else (None, None)
    disagreements = [f"{stream.mismatches} detections differ"] if stream and stream.mismatches else []
    if device and assessment:
        assessment.mismatches = device.mismatches
        for part, differ in (("scores", device.scores_differ), ("features", device.features_differ)):
            if differ.any():
                paths = some_of(device.predictions["path"][differ], 3)
                disagreements.append(f"{differ.sum()} clips differ in their {part}: {paths}")
    return Evaluation(predictions, assessment, table, stream, device.summary(groups) if device else None, disagreements)
