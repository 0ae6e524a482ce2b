"""Defaults and names that every part shares. Nothing heavy may be imported here."""

from typing import Literal

Criterion = Literal["mcc", "bias", "tolerance"]
EngineName = Literal["compiled", "tflm"]
ExportFormat = Literal["c", "cmake", "arduino"]
SeenSpeakers = Literal["refuse", "skip", "score"]

# The largest reliability bias that counts as acceptable.
TOLERANCE = 0.02
RESAMPLES = 2000
# The condition of clips that were not changed.
CLEAN = "clean"
UNKNOWN = "_unknown_"
SILENCE = "_silence_"
NOT_KEYWORDS = (SILENCE, UNKNOWN)
# The false detections that a threshold allows, in validation audio with about 500 words an hour.
FALSE_PER_HOUR = 15.0
# The share of the best MCC that selection may give up for a fairer model.
MCC_TOLERANCE = 0.015
