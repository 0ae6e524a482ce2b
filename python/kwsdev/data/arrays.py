"""Audio that a program hands over: a file, or an array with its sample rate."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import ArrayLike

from kwsdev.common.errors import KwsdevError
from kwsdev.common.progress import say
from kwsdev.data.audio import SAMPLE_RATES, UnreadableAudioError, fit_clip, read_audio
from kwsdev.data.word_length import window_needed_ms
from kwsdev.features import AnyFrontEnd

# The pair is what `soundfile.read` and `librosa.load` return.
Audio = str | Path | ArrayLike | tuple[ArrayLike, int]
_MOST_CHANNELS = 8


@contextmanager
def as_file(audio: Audio, sample_rate: int | None) -> Iterator[Path]:
    """An array goes through a file, so that it is checked, mixed and resampled exactly as a recording is."""
    if isinstance(audio, str | Path):
        if sample_rate is not None:
            raise KwsdevError(f"{audio} is a file, which gives its own rate. Leave out sample_rate.")
        yield Path(audio)
        return
    if isinstance(audio, tuple) and len(audio) == 2 and sample_rate is None:
        audio, rate = sorted(map(np.asarray, audio), key=lambda each: -each.ndim)
        sample_rate = rate.item() if rate.ndim == 0 else None
    if sample_rate is None or sample_rate not in SAMPLE_RATES:
        raise KwsdevError(
            f"An array needs its sample rate, from {SAMPLE_RATES[0]} to {SAMPLE_RATES[-1]} Hz, such as "
            f"sample_rate=16000. It is {sample_rate}."
        )
    samples = _as_floats(_by_channel(np.asarray(audio)))
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(path := Path(folder, "audio.w64"), samples, int(sample_rate), "FLOAT")
        try:
            yield path
        except KwsdevError as error:
            raise KwsdevError(str(error).replace(str(path), "The array").partition(" Save it")[0]) from None


def one_clip(audio: Audio, sample_rate: int | None, frontend: AnyFrontEnd) -> np.ndarray:
    """int16 samples of the length that the front end takes."""
    rate = frontend.sample_rate
    with as_file(audio, sample_rate) as path:
        try:
            samples = read_audio(path, rate)
        except UnreadableAudioError as error:
            raise error.naming(path) from None
    if len(samples) > frontend.clip_samples and (needed := window_needed_ms(samples, rate)) > frontend.clip_ms:
        say(f"The speech takes {needed} ms, and only {frontend.clip_ms} ms are scored. For longer audio, use `detect`.")
    return fit_clip(samples, rate, frontend.clip_samples, frontend.remove_dc, frontend.speech_middle)


def _by_channel(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind not in "iuf" or not samples.size:
        raise KwsdevError("Audio is one file, or an array of numbers that is not empty. To score many, use `evaluate`.")
    squeezed = np.atleast_1d(samples.squeeze())
    if squeezed.ndim > 1 and (squeezed.ndim > 2 or squeezed.shape[1] > _MOST_CHANNELS):
        raise KwsdevError(
            f"An array of shape {samples.shape} could be several clips, or the channels of one. Give one clip at a "
            "time, as (samples,) or (samples, channels)."
        )
    return squeezed


def _as_floats(samples: np.ndarray) -> np.ndarray:
    """Wider integers hold 16-bit samples, unless their values are too large for that."""
    if samples.dtype.kind == "f":
        if not np.isfinite(samples).all():
            raise KwsdevError("The array holds samples that are not numbers. Remove or replace them.")
        return samples.astype(np.float32)
    if samples.dtype.kind == "u" or samples.dtype.itemsize == 1:
        half = 2 ** (8 * samples.dtype.itemsize - 1)
        return samples.astype(np.float32) / half - (samples.dtype.kind == "u")
    return samples.astype(np.float32) / (2**15 if -(2**15) <= samples.min() <= samples.max() < 2**15 else 2**31)
