"""Speech in other voices, made from its features, so that a model tuned on men still hears women and children."""

from functools import cache

import numpy as np
from scipy import special

from kwsdev.base import FRONTEND, stream_features
from kwsdev.data.audio import to_pcm
from kwsdev.training.spectra import smooth_curves, warped_bands

_SHARE = 0.4
# Women's formants are about 1.17 times as high as men's, and children's higher still.
_FORMANT_SCALES = (0.88, 1.28)
_PITCHES_HZ = np.geomspace(160, 320, 24)
_RAISED_SHARE = 0.8
_VOICE_BANDS = slice(2, 9)
# The Mel scale is logarithmic in frequency plus this.
_MEL_BREAK_HZ = 700


def in_other_voices(features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Some of these clips [clips, frames, bands] with their formants scaled, and most of those at a high pitch."""
    features, rows = features.copy(), np.flatnonzero(rng.random(len(features)) < _SHARE)
    bands, scales = np.arange(FRONTEND.bands), rng.uniform(*_FORMANT_SCALES, (len(rows), 1))
    low, high = FRONTEND.low_hz + _MEL_BREAK_HZ, FRONTEND.top_hz + _MEL_BREAK_HZ
    centres = np.geomspace(low, high, FRONTEND.bands + 2)[1:-1] - _MEL_BREAK_HZ
    scaled = warped_bands(features[rows], np.interp(centres / scales, centres, bands))
    voice = scaled[..., _VOICE_BANDS].mean(axis=2, keepdims=True)
    voiced = special.expit(3 * (voice - voice.max(axis=1, keepdims=True) + 1.8))
    tune = rng.uniform(0, len(_PITCHES_HZ), scales.shape) + smooth_curves(len(rows), features.shape[1], 10, 4, rng)
    raised = ((scales > 1) & (rng.random(scales.shape) < _RAISED_SHARE))[..., None]
    features[rows] = scaled + raised * voiced * _harmonics().take(tune.astype(int), axis=0, mode="clip")
    return features


@cache
def _harmonics() -> np.ndarray:
    """[pitches, bands]: what each pitch adds to a voice whose harmonics lie too close for the bands to tell apart."""
    times = np.arange(FRONTEND.sample_rate // 4) / FRONTEND.sample_rate

    def buzz(pitch: float) -> np.ndarray:
        overtones = np.c_[pitch : FRONTEND.top_hz : pitch]
        phases = np.random.default_rng(0).uniform(0, 2 * np.pi, overtones.shape)
        bands = stream_features(to_pcm(0.01 * np.sin(2 * np.pi * overtones * times + phases).sum(axis=0))).mean(axis=0)
        return bands - bands[FRONTEND.bands // 2 :].mean()

    return (np.stack(list(map(buzz, _PITCHES_HZ))) - buzz(110)).clip(-2.5).astype(np.float32)
