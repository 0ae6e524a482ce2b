"""Random changes made to the base model's log-Mel features themselves.

Such changes cost a twentieth as much as those of `augmentation.py`, and need no audio.
"""

from typing import NamedTuple

import numpy as np
from scipy import signal

from kwsdev.base import FRONTEND, stream_features
from kwsdev.data.audio import to_pcm

SIGNAL_TO_BABBLE_DB = (8, 28)
SPEECH_DBFS = (-50, -12)
FLOOR_DBFS = (-95, -58)
_BABBLE_CHANCE, _ROOM_CHANCE, _FILTER_CHANCE = 0.15, 0.15, 0.15


class Noisiness(NamedTuple):
    """The share of clips that get noise, and the range of their signal-to-noise ratios."""

    chance: float = 0.8
    decibels: tuple[float, float] = (-2, 18)


def excerpts(frames: np.ndarray, count: int, length: int, rng: np.random.Generator) -> np.ndarray:
    """[count, length, bands] from random places of long features."""
    return frames[(rng.integers(len(frames), size=(count, 1)) + np.arange(length)) % len(frames)].astype(np.float32)


def smooth_curves(count: int, length: int, knots: int, spread: float, rng: np.random.Generator) -> np.ndarray:
    """[count, length]: random values that are linear between the knots."""
    shares = np.maximum(1 - np.abs(np.linspace(0, knots - 1, length) - np.c_[:knots]), 0)
    return (rng.normal(0, spread, (count, knots)) @ shares).astype(np.float32)


def warped_bands(features: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Each band of each clip is taken from the place, between two bands, that `sources` [clips, bands] gives."""
    bands = np.arange(features.shape[2], dtype=np.float32)
    return features @ np.maximum(1 - np.abs(sources.astype(np.float32).clip(0, bands[-1])[:, None] - bands[:, None]), 0)


def masked(features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With uneven gains, and up to 100 ms and five bands hidden, as in SpecAugment (Park et al., 2019)."""
    count, length, bands = features.shape
    gains = smooth_curves(count, bands, 6, 0.3, rng)[:, None] + smooth_curves(count, length, 8, 0.3, rng)[..., None]
    in_time, in_bands = (
        np.abs(np.arange(size) - rng.integers(size, size=(count, 1))) < rng.uniform(-1, 3, (count, 1))
        for size in (length, bands)
    )
    features = features + gains
    return np.where(in_time[..., None] | in_bands[:, None], features.mean(axis=1, keepdims=True), features)


class Acoustics:
    """Puts speech in another throat, room, noise and microphone. `noise` and `babble` are long features."""

    def __init__(self, noise: np.ndarray, babble: np.ndarray, noisiness: Noisiness | None = None) -> None:
        self._noise, self._babble, self._noisiness = noise, babble, noisiness or Noisiness()
        hiss = to_pcm(np.random.default_rng(0).normal(0, 0.1, 10 * FRONTEND.sample_rate))
        # Each band's power in white noise at full scale.
        self._white = 100 * np.exp(2 * stream_features(hiss))
        # A band adds up magnitudes, so its power grows as the square of its width.
        widths = np.sqrt(self._white.mean(axis=0))
        self._to_power = 1 / (widths * widths.sum())

    def __call__(self, features: np.ndarray, warped: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The `warped` clips have their formants moved. That blurs them, so a model must hear sharp speech too."""
        count, length, bands = features.shape
        moved = np.arange(bands) + smooth_curves(count, bands, 4, 0.45, rng) + rng.normal(0, 0.4, (count, 1))
        features = np.where(warped[:, None, None], warped_bands(features, moved), features)
        power = self._at_level(self._power(features), 0)
        if len(rows := np.flatnonzero(rng.random(count) < _ROOM_CHANCE)):
            decay = 10 ** (-6 * FRONTEND.step_ms / rng.uniform(150, 800))
            echo = signal.lfilter(
                np.array([0, 1 - decay], np.float32), np.array([1, -decay], np.float32), power[rows], axis=1
            )
            power[rows] += echo * _each(rng.uniform(0.05, 0.8, len(rows)))
        for source, chance, (least, most) in (
            (self._noise, self._noisiness.chance, self._noisiness.decibels),
            (self._babble, _BABBLE_CHANCE, SIGNAL_TO_BABBLE_DB),
        ):
            rows = np.flatnonzero(rng.random(count) < chance)
            sound = excerpts(source, len(rows), length, rng) + smooth_curves(len(rows), bands, 5, 0.6, rng)[:, None]
            power[rows] += self._at_level(np.exp(2 * sound), -rng.uniform(least, most, len(rows)))
        power *= self._microphones(count, bands, rng) * _each(10 ** (rng.uniform(*SPEECH_DBFS, count) / 10))
        power += excerpts(self._white, count, length, rng) * _each(10 ** (rng.uniform(*FLOOR_DBFS, count) / 10))
        return np.log(np.sqrt(power) + FRONTEND.log_floor)

    def _power(self, features: np.ndarray) -> np.ndarray:
        return np.square(np.exp(features) - FRONTEND.log_floor)

    def _at_level(self, power: np.ndarray, decibels: float | np.ndarray) -> np.ndarray:
        """The level is that of the loudest half second."""
        totals, span = np.cumsum(power @ self._to_power, axis=1), round(500 / FRONTEND.step_ms)
        loudest = (totals[:, span:] - totals[:, :-span]).max(axis=1) / span
        return power * _each(10 ** (decibels / 10) / (loudest + 1e-7))

    @staticmethod
    def _microphones(count: int, bands: int, rng: np.random.Generator) -> np.ndarray:
        """Gains of power that are uneven, and in some fall away at either end."""
        places, (low, high) = np.linspace(0, 1, bands), rng.random((2, count, 1)) < _FILTER_CHANCE
        decibels = smooth_curves(count, bands, 6, 3.5, rng)
        decibels -= low * np.maximum(rng.uniform(0, 0.15, (count, 1)) - places, 0) * 150
        decibels -= high * np.maximum(places - rng.uniform(0.7, 1, (count, 1)), 0) * 300
        return 10 ** (decibels[:, None] / 10)


def _each(values: np.ndarray | float) -> np.ndarray:
    """One value for each clip."""
    return np.reshape(values, (-1, 1, 1)).astype(np.float32)
