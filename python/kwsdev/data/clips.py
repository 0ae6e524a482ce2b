"""The audio and features of a whole corpus, decoded once and cached."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from kwsdev.common.errors import KwsdevError, listed
from kwsdev.common.progress import progress_bar
from kwsdev.data.audio import UnreadableAudioError, fit_clip, open_audio, read_audio
from kwsdev.data.cache import BATCH_ROWS, Rows, cached_rows
from kwsdev.data.corpus import Corpus
from kwsdev.data.word_length import window_needed_ms
from kwsdev.features import AnyFrontEnd, FrontEnd, float_features, frontend_sources

# Raise this when decoding or cutting changes, so that cached clips are made again.
_DECODER_VERSION = 2
USUAL_WINDOW_MS = 1000
_MEASURING_RATE = 16000


class UnreadableClipsError(KwsdevError):
    def __init__(self, faults: list[str]) -> None:
        self.faults = sorted(faults)
        advice = "Save them again as WAV, FLAC, Ogg, Opus, MP3 or M4A, or remove them"
        super().__init__(f"These clips cannot be read. {advice}:{listed(self.faults, len(faults))}")


def load_audio(corpus: Corpus, frontend: AnyFrontEnd) -> Rows:
    """int16 [clips, samples]: what the device is sent. One error lists every unreadable clip."""
    key = [
        _DECODER_VERSION,
        frontend.sample_rate,
        frontend.remove_dc,
        frontend.speech_middle,
        corpus.clips["digest"].tolist(),
    ]
    return cached_rows(key, (len(corpus), frontend.clip_samples), np.int16, lambda: _decode(corpus, frontend))


def load_features(audio: Rows, frontend: FrontEnd) -> Rows:
    """float32 [clips, frames, dimensions]."""
    return cached_rows(
        [audio.key, frontend_sources(frontend, 1.0, 0)],
        (len(audio), frontend.frames, frontend.dimensions),
        np.float32,
        lambda: (float_features(frontend, batch) for batch in audio.batches()),
    )


def windows_needed(corpus: Corpus, clip_ms: int = USUAL_WINDOW_MS) -> np.ndarray:
    """The milliseconds that each clip's word needs. 0 where the whole file fits in `clip_ms` and in one second."""

    def measure(path: str, start: str) -> int:
        try:
            if not start and _duration_ms(corpus.root / path) > min(clip_ms, USUAL_WINDOW_MS):
                return _window_needed(read_audio(corpus.root / path, _MEASURING_RATE), clip_ms)
        except UnreadableAudioError as error:
            faults.append(f"{corpus.root / path}: {error}")
        return 0

    def measure_all() -> list[int]:
        sources = corpus.clips.reindex(columns=["path", "excerpt_start"], fill_value="").to_numpy()
        needed = []
        with progress_bar("Measuring words", len(corpus)) as advance:
            for path, start in sources:
                needed.append(measure(path, start))
                advance(1)
        if faults:
            raise UnreadableClipsError(faults)
        return needed

    faults: list[str] = []
    return _cached_windows(corpus, clip_ms, measure_all)


def _duration_ms(path: Path) -> float:
    with open_audio(path, USUAL_WINDOW_MS / 1000) as file:
        return 1000 * file.frames / file.samplerate


def _window_needed(samples: np.ndarray, clip_ms: int) -> int:
    fits = 1000 * len(samples) <= min(clip_ms, USUAL_WINDOW_MS) * _MEASURING_RATE
    return 0 if fits else window_needed_ms(samples, _MEASURING_RATE)


def _cached_windows(corpus: Corpus, clip_ms: int, measure: Callable[[], list[int]]) -> np.ndarray:
    key = [_DECODER_VERSION, "windows needed", min(clip_ms, USUAL_WINDOW_MS), corpus.clips["digest"].tolist()]
    return cached_rows(key, (1, len(corpus)), np.int32, lambda: [np.array(measure())])[0]


def _decode(corpus: Corpus, frontend: AnyFrontEnd) -> Iterator[np.ndarray]:
    faults, needed = [], {}
    # While the audio is at hand, which spares `windows_needed` a second pass over the files.
    measures = frontend.sample_rate == _MEASURING_RATE and not corpus.changes

    def decode(path: str, start: str, condition: str, digest: str) -> np.ndarray:
        excerpt = (float(start), frontend.clip_ms / 1000) if start else ()
        try:
            samples = read_audio(corpus.root / path, frontend.sample_rate, *excerpt)
        except UnreadableAudioError as error:
            faults.append(f"{corpus.root / path}: {error}")
            samples = np.zeros(0)
        if measures:
            needed[digest] = 0 if start else _window_needed(samples, frontend.clip_ms)
        fit = partial(
            fit_clip, rate=frontend.sample_rate, length=frontend.clip_samples, pad_with_offset=frontend.remove_dc
        )
        fitted = fit(samples, centre=frontend.speech_middle)
        if condition not in corpus.changes:
            return fitted
        # After cutting, so that every condition holds the same part of the recording.
        clip, rng = fitted / np.float32(32768), np.random.default_rng(int(digest, 16))
        changed = corpus.changes[condition](clip - clip.mean(), frontend.sample_rate, rng)
        return fit(changed[: len(clip)] + clip.mean())

    sources = corpus.clips.reindex(columns=["path", "excerpt_start", "condition", "digest"], fill_value="").to_numpy()
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool, progress_bar("Reading clips", len(corpus)) as advance:
        for first in range(0, len(corpus), BATCH_ROWS):
            batch = np.stack(list(pool.map(decode, *sources[first : first + BATCH_ROWS].T)))
            advance(len(batch))
            yield batch
    if faults:
        raise UnreadableClipsError(faults)
    if measures:
        _cached_windows(corpus, frontend.clip_ms, lambda: corpus.clips["digest"].map(needed).tolist())
