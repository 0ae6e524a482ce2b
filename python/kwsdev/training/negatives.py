"""What an always-on model hears that is no keyword: noise, silence, words half heard, and words that it never met."""

from typing import NamedTuple

import numpy as np

from kwsdev.data import Rows
from kwsdev.data.audio import speech_span, to_pcm
from kwsdev.data.noise import Ambience
from kwsdev.defaults import SILENCE, UNKNOWN
from kwsdev.training.augmentation import window

# The shares of a batch that become each kind. The first two keep their labels.
_KINDS = {
    "kept": 0.22,
    "respoken": 0.17,
    "ambience": 0.08,
    "partial": 0.05,
    "reversed": 0.035,
    "fragment": 0.02,
    "spliced": 0.16,
    "headless": 0.035,
    "babble": 0.12,
    "synthetic": 0.11,
}


class _Word(NamedTuple):
    """A clip, and the samples between which its speech lies."""

    wave: np.ndarray
    begin: int
    end: int

    @classmethod
    def of(cls, clip: np.ndarray) -> "_Word":
        return cls((clip - clip.mean(dtype=np.float32)) / np.float32(32768), *speech_span(clip))

    def at(self, share: float) -> int:
        return round(self.begin + (self.end - self.begin) * share)

    def reversed(self) -> "_Word":
        return _Word(self.wave[::-1], len(self.wave) - self.end, len(self.wave) - self.begin)


def with_negatives(
    audio: np.ndarray, labels: np.ndarray, ambience: Ambience, synthetic: Rows, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Place each word anywhere that it fits the window whole, and turn most clips into negatives."""
    length, words = audio.shape[1], [_Word.of(clip) for clip in audio]
    alike = {label: np.flatnonzero(labels == label) for label in set(labels)}
    unlike = {label: np.flatnonzero((labels != label) & (labels != SILENCE)) for label in alike}
    changed, new_labels = np.empty_like(audio), labels.copy()
    for row, kind in enumerate(rng.choice(list(_KINDS), len(audio), p=list(_KINDS.values()))):
        if kind == "ambience" or labels[row] == SILENCE:
            sound = ambience.varied(length, rng) if kind == "ambience" else words[row].wave
            changed[row], new_labels[row] = to_pcm(sound), SILENCE
            continue
        if kind == "synthetic":
            word = _Word.of(synthetic[int(rng.integers(len(synthetic)))])
        else:
            partners = (alike if kind == "respoken" else unlike)[labels[row]]
            others = [words[other] for other in partners[rng.integers(len(partners), size=3)]] if len(partners) else []
            # In a corpus of one word, that word backwards stands in for the others.
            word = _as_kind(kind, words[row], others or [words[row].reversed()], rng)
        if kind == "partial":
            heard = word.at(rng.uniform(0, 0.45)) - word.begin
            start = word.begin + heard - length if rng.random() < 0.5 else word.end - heard
        else:
            start = int(rng.integers(min(word.end - length, word.begin), word.begin + 1))
        floor = ambience.steady(length, rng.uniform(-75, -50), rng) if kind == "synthetic" else 0
        changed[row] = to_pcm(window(word.wave, start, length) + floor)
        new_labels[row] = labels[row] if kind in ("kept", "respoken") else UNKNOWN
    return changed, new_labels


def _as_kind(kind: str, word: _Word, others: list[_Word], rng: np.random.Generator) -> _Word:
    length = len(word.wave)
    if kind == "respoken":
        # Keywords have joints too, or the model would learn to hear the joint and not the word.
        spans = [(0.25, 0.65)] if rng.random() < 0.7 else [(0.15, 0.4), (0.5, 0.8)]
        speaking, shift = word, 0
        for other, span in zip(others, spans, strict=False):
            cut = speaking.at(share := rng.uniform(*span)) + shift
            word, speaking, shift = _joined(word, cut, other, share), other, cut - other.at(share)
    elif kind == "reversed":
        return word.reversed()
    elif kind == "fragment":
        share = rng.uniform(0.15, 0.45)
        gate = _gate(length, word.at(share)) if rng.random() < 0.5 else 1 - _gate(length, word.at(1 - share))
        return word._replace(wave=word.wave * gate)
    elif kind == "spliced":
        return _joined(word, word.at(rng.uniform(0.3, 0.6)), others[0], rng.uniform(0.3, 0.6))
    elif kind == "headless":
        # A word that starts with a vowel.
        word = _joined(word, word.at(rng.uniform(0.5, 0.7)), others[0], rng.uniform(0.45, 0.75))
        cut = word.at(rng.uniform(0.15, 0.35))
        return _Word(word.wave * (1 - _gate(length, cut)), cut, word.end)
    elif kind == "babble":
        # A longer word: short pieces of several, some of them backwards.
        cut = word.at(rng.uniform(0.1, 0.5))
        for other in others[: rng.integers(2, 4)]:
            other, resume = other.reversed() if rng.random() < 0.4 else other, rng.uniform(0.25, 0.6)
            word = _joined(word, cut, other, resume)
            cut = min(word.end, cut + other.at(rng.uniform(0.2, 0.45)) - other.begin)
    return word


def _gate(length: int, at: float) -> np.ndarray:
    """1 before `at` and 0 after, over a few hundred samples so that no click gives the cut away."""
    return (0.5 + (at - np.arange(length, dtype=np.float32)) / 400).clip(0, 1)


def _joined(first: _Word, cut: int, second: _Word, resume: float) -> _Word:
    """The first up to `cut`, and then the second from that share of its way through, as loud as each other."""
    length, offset = len(first.wave), second.at(resume) - cut
    ending = window(second.wave, offset, length) * (np.abs(first.wave).max() / max(np.abs(second.wave).max(), 1e-6))
    gate = _gate(length, cut)
    return _Word(first.wave * gate + ending * (1 - gate), first.begin, min(length, second.end - offset))
