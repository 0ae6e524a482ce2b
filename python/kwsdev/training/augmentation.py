"""Random changes to training examples that leave the word the same."""

from functools import cache

import numpy as np
import soxr
from scipy import fft

from kwsdev.data.audio import to_pcm
from kwsdev.data.conditions import room_response
from kwsdev.features import FrontEnd

SHIFT_SECONDS = 0.2
SPEED_RANGE = (0.85, 1.18)
# Loud enough that some clips clip.
GAIN_DB = (-18, 12)
NOISE_CHANCE = 0.7
SIGNAL_TO_NOISE_DB = (3, 35)
CHANNEL_CHANCE = 0.5
WARP_MS = 30
WARP_SHARE_OF_BANDS = 0.02
_CHANNELS = 256


def vary_audio(audio: np.ndarray, rate: int, noise: np.ndarray, rng: np.random.Generator, shift: float) -> np.ndarray:
    """Each int16 clip at another speed and pitch, moment and loudness, perhaps in another room and in noise."""
    varied = np.empty_like(audio)
    length = audio.shape[1]
    size, channels = _channels(rate, length)
    for clip, result in zip(audio, varied, strict=True):
        wave = clip.astype(np.float32)
        wave -= wave.mean()
        wave = soxr.resample(wave, rate * np.exp(rng.uniform(*np.log(SPEED_RANGE))), rate, "QQ")
        wave = window(wave, (len(wave) - length) // 2 + round(rng.uniform(-1, 1) * shift * rate), length)
        if rng.random() < CHANNEL_CHANCE:
            wave = fft.irfft(fft.rfft(wave, size) * channels[rng.integers(_CHANNELS)], size)[:length]
        if rng.random() < NOISE_CHANCE:
            start = rng.integers(len(noise) - length)
            level = np.sqrt(np.einsum("i,i", wave, wave) / length) * 10 ** (-rng.uniform(*SIGNAL_TO_NOISE_DB) / 20)
            wave += float(level) * noise[start : start + length]
        result[:] = to_pcm(wave * (10 ** (rng.uniform(*GAIN_DB) / 20) / 32768))
    return varied


def warp_features(
    features: np.ndarray, frontend: FrontEnd, rng: np.random.Generator, formants: bool = True
) -> np.ndarray:
    """Each clip with some parts slower and others faster, and perhaps its formants moved apart from each other."""
    clips, frames, dimensions = features.shape
    sources = _warped(clips, frames, 7, WARP_MS / frontend.step_ms, rng).round().astype(int)
    features = features[np.arange(clips)[:, None], sources]
    if frontend.features == "mfcc" or not formants:
        return features
    distances = _warped(clips, dimensions, 4, WARP_SHARE_OF_BANDS * dimensions, rng)[:, None] - np.c_[:dimensions]
    return features @ np.maximum(1 - np.abs(distances, dtype=np.float32), 0)


def _warped(clips: int, length: int, knots: int, spread: float, rng: np.random.Generator) -> np.ndarray:
    """[clips, length]: each place, moved by a random amount that is linear between the knots."""
    places = np.arange(length)
    shares = np.maximum(1 - np.abs(np.linspace(0, knots - 1, length) - np.c_[:knots]), 0)
    return (places + rng.normal(0, spread, (clips, knots)) @ shares).clip(0, length - 1)


@cache
def _channels(rate: int, length: int) -> tuple[int, np.ndarray]:
    """An FFT size, and the spectra of made-up microphones: uneven, some with a narrow band and some in a room."""
    rng, size = np.random.default_rng(0), fft.next_fast_len(length + rate // 4, real=True)
    hertz = np.maximum(fft.rfftfreq(size, 1 / rate), 1)
    spectra = []
    for _ in range(_CHANNELS):
        spectrum = 10 ** (np.interp(np.log(hertz), np.linspace(np.log(100), np.log(8000), 7), rng.normal(0, 5, 7)) / 20)
        if rng.random() < 0.3:
            spectrum /= 1 + (hertz / rng.uniform(3000, 7500)) ** 24
        if rng.random() < 0.3:
            spectrum /= 1 + (rng.uniform(80, 400) / hertz) ** 3
        room = room_response(rng.uniform(0.1, 0.6), rng.uniform(0.2, 1.2), rate // 4, rate, rng)
        spectra.append(spectrum * (fft.rfft(room, size) if rng.random() < 0.4 else 1))
    return size, np.array(spectra, np.complex64)


def window(wave: np.ndarray, start: int, length: int) -> np.ndarray:
    window = np.zeros(length, np.float32)
    part = wave[max(start, 0) : max(start + length, 0)][: max(length + min(start, 0), 0)]
    window[max(-start, 0) :][: len(part)] = part
    return window
