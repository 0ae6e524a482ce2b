"""Chooses the detector's threshold on validation audio, for a stated rate of false detections."""

from pathlib import Path

import numpy as np

from kwsdev.data import Corpus, load_audio, load_corpus
from kwsdev.data.cache import Rows
from kwsdev.data.noise import Ambience, noise_bank
from kwsdev.data.streams import joined_stream
from kwsdev.defaults import FALSE_PER_HOUR, NOT_KEYWORDS
from kwsdev.errors import KwsdevError
from kwsdev.evaluation import require_unchanged
from kwsdev.fairness.stream import operating_point
from kwsdev.listening.evaluation import with_progress
from kwsdev.listening.host import detect
from kwsdev.listening.plan import ListeningPlan
from kwsdev.listening.scoring import detections_table
from kwsdev.runs import DetectorRecord, Run, with_detector
from kwsdev.tables import spelling_key

# Validation audio has a word every 7 s or so, with noise between.
_GAPS = (4, 8)
_MOST_CLIPS = 1500
# Below a half, two words could be above the threshold at once.
_LOWEST = 0.5
# Validation audio with no other words cannot show what those would set off, so it may not go as low.
_LOWEST_UNPROVEN = 0.8
# A model that learnt from made-up words needs no such caution, and tells more words apart over a longer time.
AFTER_NEGATIVES = DetectorRecord(smoothing_ms=400, validation={"lowest_unproven": _LOWEST})
_HIGHEST = 255 / 256


def choose_threshold(run: Run, data: Path | None = None, false_per_hour: float = FALSE_PER_HOUR) -> Run:
    """Store a new threshold in the run, from its own validation split, that of `data`, or all of a `data` with none."""
    if data is not None:
        corpus = load_corpus(data)
        corpus = corpus.split("validation") if corpus.has_splits else corpus
        if run.corpus is not None and corpus.clips["digest"].isin(run.corpus.split("test").clips["digest"]).any():
            raise KwsdevError(f"{data} holds test clips of {run.folder}, which must not tune it. Leave out --data.")
    elif run.corpus is not None:
        require_unchanged(corpus := run.corpus.split("validation"), run)
    if (data is None and run.corpus is None) or not len(corpus):
        raise KwsdevError(
            f"{data or run.folder} has no validation clips. Name some with --data, and do not test on those."
        )
    noise = noise_bank(corpus.noise, run.frontend.sample_rate, "validation")
    audio = load_audio(corpus, run.frontend)
    return with_detector(run, chosen_detector(run, corpus, audio, np.arange(len(corpus)), noise, false_per_hour))


def chosen_detector(
    run: Run, corpus: Corpus, audio: Rows, rows: np.ndarray, noise: np.ndarray, false_per_hour: float
) -> DetectorRecord:
    """The lowest threshold from which all higher ones keep to the rate, on these rows of the corpus and its audio."""
    rate = run.frontend.sample_rate
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_CLIPS])
    stream = joined_stream(corpus, audio, rate, gaps=_GAPS, between=Ambience(rate, noise), rows=rows)
    keywords = {spelling_key(label) for label in run.labels if label not in NOT_KEYWORDS}
    has_other_words = not set(stream.events["label"].map(spelling_key)) <= keywords
    lowest_unproven = run.record.detector.validation.get("lowest_unproven") or _LOWEST_UNPROVEN
    lowest = _LOWEST if has_other_words else lowest_unproven
    candidates = (1 - np.geomspace(1 - lowest, 1 - _HIGHEST, 60)).round(4).tolist()
    found = detect(ListeningPlan(run), with_progress(stream, rate, "Choosing the threshold"), candidates)
    best = None
    for threshold, detections in reversed(list(zip(candidates, found, strict=True))):
        table = detections_table(run, stream, detections)[["label", "prediction", "false_detections", "seconds"]]
        missed, false_rate = operating_point(table, stream.seconds, threshold, None).groups["everyone"]
        if best and (false_rate or 0) > false_per_hour:
            break
        figures = {"hours": stream.seconds / 3600, "missed": missed, "false_per_hour": false_rate}
        best = {"threshold": threshold, "validation": figures | {"lowest_unproven": lowest_unproven}}
    return run.record.detector.model_copy(update={"false_per_hour": false_per_hour, **(best or {})})
