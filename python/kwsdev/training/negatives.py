"""What an always-on model hears that is no keyword: noise, silence, words half heard, and words that it never met."""

import numpy as np

from kwsdev.data import Rows
from kwsdev.data.audio import to_pcm
from kwsdev.data.noise import Ambience
from kwsdev.defaults import SILENCE, UNKNOWN
from kwsdev.training.augmentation import window
from kwsdev.training.splicing import Word, gate, joined, respoken

# A product hears far more noise than speech, so where the model is in doubt, it should take a sound for noise.
SILENCE_RARITY = 20
# The shares of a batch that become each kind. The first two keep their labels.
_KINDS = {
    "kept": 0.21,
    "respoken": 0.17,
    "ambience": 0.07,
    "partial": 0.045,
    "reversed": 0.03,
    "fragment": 0.02,
    "spliced": 0.145,
    "headless": 0.03,
    "babble": 0.11,
    "synthetic": 0.17,
}


def with_negatives(
    audio: np.ndarray, labels: np.ndarray, ambience: Ambience, synthetic: Rows, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Place each word anywhere that it fits the window whole, and turn most clips into negatives."""
    # Cut by a span that is too wide, a negative would still hold its whole keyword.
    length, words = audio.shape[1], [Word.of(clip).without_background() for clip in audio]
    alike = {label: np.flatnonzero(labels == label) for label in set(labels)}
    unlike = {label: np.flatnonzero((labels != label) & (labels != SILENCE)) for label in alike}
    margin = length // 25  # for a faint start or end
    changed, new_labels = np.empty_like(audio), labels.copy()
    for row, kind in enumerate(rng.choice(list(_KINDS), len(audio), p=list(_KINDS.values()))):
        if kind == "ambience" or labels[row] == SILENCE:
            sound = ambience.varied(length, rng) if kind == "ambience" else words[row].wave
            changed[row], new_labels[row] = to_pcm(sound), SILENCE
            continue
        if kind == "synthetic":
            word = Word.of(synthetic[int(rng.integers(len(synthetic)))])
        else:
            partners = (alike if kind == "respoken" else unlike)[labels[row]]
            others = [words[other] for other in partners[rng.integers(len(partners), size=3)]] if len(partners) else []
            # In a corpus of one word, that word backwards stands in for the others.
            word = _as_kind(kind, words[row], others or [words[row].reversed()], rng)
        if kind == "partial":
            heard = word.at(rng.uniform(0, 0.45)) - word.begin
            start = word.begin + heard - length if rng.random() < 0.5 else word.end - heard
        else:
            latest = word.begin - margin
            start = int(rng.integers(min(word.end + margin - length, latest), latest + 1))
        floor = ambience.steady(length, rng.uniform(-75, -50), rng) if kind == "synthetic" else 0
        changed[row] = to_pcm(window(word.wave, start, length) + floor)
        new_labels[row] = labels[row] if kind in ("kept", "respoken") else UNKNOWN
    return changed, new_labels


def _as_kind(kind: str, word: Word, others: list[Word], rng: np.random.Generator) -> Word:
    length = len(word.wave)
    if kind == "respoken":
        # Keywords have joints too, or the model would learn to hear the joint and not the word.
        return respoken(word, others, rng)
    if kind == "reversed":
        return word.reversed()
    if kind == "fragment":
        share = rng.uniform(0.15, 0.45)
        heard = gate(length, word.at(share)) if rng.random() < 0.5 else 1 - gate(length, word.at(1 - share))
        return word._replace(wave=word.wave * heard)
    if kind == "spliced":
        return joined(word, word.at(rng.uniform(0.3, 0.6)), others[0], rng.uniform(0.3, 0.6))
    if kind == "headless":
        # A word that starts with a vowel.
        word = joined(word, word.at(rng.uniform(0.5, 0.7)), others[0], rng.uniform(0.45, 0.75))
        cut = word.at(rng.uniform(0.15, 0.35))
        return Word(word.wave * (1 - gate(length, cut)), cut, word.end)
    if kind == "babble":
        # A longer word: short pieces of several, some of them backwards.
        cut = word.at(rng.uniform(0.1, 0.5))
        for other in others[: rng.integers(2, 4)]:
            other, resume = other.reversed() if rng.random() < 0.4 else other, rng.uniform(0.25, 0.6)
            word = joined(word, cut, other, resume)
            cut = min(word.end, cut + other.at(rng.uniform(0.2, 0.45)) - other.begin)
    return word
