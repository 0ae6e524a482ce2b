"""What a threshold trades: the scores that held-out keywords reach, and the false accepts in held-out background."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

from kwsdev.base import FRONTEND, speech_shares, stream_features
from kwsdev.common.defaults import is_keyword
from kwsdev.common.errors import some_of
from kwsdev.common.progress import progress_bar, say
from kwsdev.common.tables import spelling_key
from kwsdev.data import Corpus, load_audio
from kwsdev.data.background import Background, Part
from kwsdev.data.streams import GRACE_SECONDS, joined_stream
from kwsdev.listening.host import Detector, Windows, score_stream
from kwsdev.listening.plan import ListeningPlan
from kwsdev.runs import Run

_MOST_CLIPS = 1500
_LEAST_SUSPECT = 0.75
_SAMPLES, _SAMPLE_SECONDS = 200, 5
# Of a sample's time. Running speech has a phone plainly heard in a third of it, and noise or music in hardly any.
_LEAST_SPEECH = 0.04


def keyword_peaks(run: Run, corpus: Corpus) -> dict[str, np.ndarray]:
    """For each keyword, the highest threshold that would detect each of its clips in a stream."""
    keywords = {spelling_key(label): label for label in run.labels if is_keyword(label)}
    rows = np.flatnonzero(corpus.clips["label"].map(spelling_key).isin(keywords))
    peaks: dict[str, list[float]] = {keyword: [] for keyword in keywords.values()}
    if len(rows):
        plan, rate = ListeningPlan(run), run.frontend.sample_rate
        spoken = corpus.with_clips(corpus.clips.iloc[np.random.default_rng(0).permutation(rows)[:_MOST_CLIPS]])
        stream = joined_stream(spoken, load_audio(spoken, run.frontend), rate)
        windows = _joined(score_stream(plan, stream.pieces()))
        for label, start, end in stream.events[["label", "start", "end"]].to_numpy():
            keyword, (first, last) = keywords[spelling_key(label)], np.array([start, end + GRACE_SECONDS]) * rate
            first, last = np.searchsorted(windows.ends, [first, last])
            scores = windows.scores[max(0, first + 1 - plan.smoothing) : last, run.labels.index(keyword)]
            means = np.convolve(_probabilities(scores), np.ones(plan.smoothing), "valid") if len(scores) else [0]
            peaks[keyword].append(max(means) / plan.smoothing)
    return {keyword: np.array(values) for keyword, values in peaks.items()}


class FalseAccepts:
    """A run's scores on a background, and the false accepts that any thresholds would give there.

    A file with no transcript may hold a real keyword. Where one outscores a tenth of the `peaks` of real
    keywords, it is set aside and named, or it would drive the threshold above them.
    """

    def __init__(self, run: Run, background: Background, peaks: Mapping[str, np.ndarray]) -> None:
        self.speech_hours, self._plan = speech_hours(background), ListeningPlan(run)
        rate = run.frontend.sample_rate
        with progress_bar("Choosing the threshold", len(background.parts)) as advance:
            self._windows = _joined(advance(1) or each for each in score_stream(self._plan, background.pieces(rate)))
        ends, places = background.lengths(rate).cumsum(), []
        usual = {
            keyword: max(float(np.quantile(own, 0.1)), _LEAST_SUSPECT) for keyword, own in peaks.items() if len(own)
        }
        for sample in self._detected(usual):
            number = min(int(np.searchsorted(ends, sample - rate // 2)), len(ends) - 1)
            if (part := background.parts[number]).text is None:
                places.append(f"{part.path} at {part.start + part.seconds - (ends[number] - sample) / rate:.0f} s")
                self._windows.scores[np.abs(self._windows.ends - sample) < rate] = -128
        self.set_aside = len(places)
        if places:
            say(
                f"Not counted as false accepts, as they seem to say a keyword: {some_of(places)}. Listen to them. To "
                "have one counted, put what it says in a .txt file of the same name."
            )

    def count(self, thresholds: Mapping[str, float]) -> int:
        return len(self._detected(thresholds))

    def _detected(self, thresholds: Mapping[str, float]) -> list[int]:
        detector = Detector(self._plan, thresholds)
        detector.feed(self._windows)
        return [detection.sample for detection in detector.detections]


@lru_cache(maxsize=2)
def speech_hours(background: Background) -> float:
    """The hours in which someone talks, estimated from what the base model hears in evenly spread samples."""
    ends = np.cumsum([part.seconds for part in background.parts])
    samples = []
    for middle in (np.arange(_SAMPLES) + 0.5) * ends[-1] / _SAMPLES:
        part = background.parts[number := int(np.searchsorted(ends, middle))]
        seconds = min(_SAMPLE_SECONDS, part.seconds)
        start = np.clip(middle - ends[number] + part.seconds - seconds / 2, 0, part.seconds - seconds)
        samples.append(Part(part.path, part.start + start, seconds, None))
    pieces = Background(tuple(samples)).pieces(FRONTEND.sample_rate)
    features = np.stack([stream_features(np.resize(pcm, _SAMPLE_SECONDS * FRONTEND.sample_rate)) for pcm in pieces])
    return background.hours * float(np.mean(speech_shares(features) >= _LEAST_SPEECH))


def _joined(pieces: Iterator[Windows]) -> Windows:
    return Windows(*map(np.concatenate, zip(*pieces, strict=True)))


def _probabilities(scores: np.ndarray) -> np.ndarray:
    return (scores.astype(float) + 128) / 256
