"""What an always-on model hears that is no keyword: noise, silence, words half heard, and words that it never met."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kwsdev.data.audio import to_pcm
from kwsdev.data.noise import Ambience, at_unit_level
from kwsdev.data.pseudo_words import Change, PseudoWords
from kwsdev.defaults import SILENCE, UNKNOWN
from kwsdev.training.augmentation import window
from kwsdev.training.splicing import Word, gate, grafted, joined, respoken

# How many times as often a product hears these as training does. Where the model is in doubt, it should take them.
RARITY = {SILENCE: 30, UNKNOWN: 2}
# The shares of a batch that become each kind.
_KEYWORD_KINDS = {"kept": 0.24, "respoken": 0.17, "synthetic edge": 0.055}
_KINDS = _KEYWORD_KINDS | {
    "ambience": 0.07,
    "partial": 0.03,
    "reversed": 0.02,
    "fragment": 0.015,
    "spliced": 0.1,
    "headless": 0.02,
    "babble": 0.07,
    "reversed edge": 0.04,
    "wrong synthetic edge": 0.085,
    "synthetic": 0.085,
}
_CHATTER_CHANCE = 0.25
_SIGNAL_TO_CHATTER_DB = (0, 20)
_FLOOR_DBFS = (-75, -50)


@dataclass(frozen=True)
class Negatives:
    rate: int
    ambience: Ambience
    synthetic: PseudoWords

    def mixed_in(
        self, audio: np.ndarray, labels: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Turn about half the clips into negatives, and put distant voices behind some clips of every kind."""
        # Cut by a span that is too wide, a negative would still hold its whole keyword.
        length, words = audio.shape[1], [Word.of(clip).without_background() for clip in audio]
        alike = {label: np.flatnonzero(labels == label) for label in set(labels)}
        unlike = {label: np.flatnonzero((labels != label) & (labels != SILENCE)) for label in alike}
        chatter = _chatter(words, rng)
        changed, answers = np.empty_like(audio), labels.copy()
        for row, kind in enumerate(rng.choice(list(_KINDS), len(audio), p=list(_KINDS.values()))):
            if kind == "ambience" or labels[row] == SILENCE:
                sound = self.ambience.varied(length, rng) if kind == "ambience" else words[row].wave
                answers[row] = SILENCE
            else:
                partners = (alike if kind in _KEYWORD_KINDS else unlike)[labels[row]]
                others = [words[other] for other in rng.choice(partners, 3)] if len(partners) else []
                # In a corpus of one word, that word backwards stands in for the others.
                word = self._as_kind(kind, words[row], labels[row], others or [words[row].reversed()], rng)
                sound = window(word.wave, (_part_of if kind == "partial" else _whole_of)(word, rng), length)
                sound += self.ambience.steady(length, rng.uniform(*_FLOOR_DBFS), rng) if kind == "synthetic" else 0
                answers[row] = labels[row] if kind in _KEYWORD_KINDS else UNKNOWN
            changed[row] = to_pcm(_over(chatter, sound, rng) if rng.random() < _CHATTER_CHANCE else sound)
        return changed, answers

    def _as_kind(self, kind: str, word: Word, label: str, others: list[Word], rng: np.random.Generator) -> Word:
        at_start = rng.random() < 0.5
        if kind == "synthetic" or (kind == "wrong synthetic edge" and not self.synthetic.can_say(label)):
            return Word.of(self.synthetic.draw(rng))
        if kind.endswith("synthetic edge") and self.synthetic.can_say(label):
            # Keywords get such edges too, so only the consonants tell the two apart.
            change: Change = "nothing" if kind in _KEYWORD_KINDS else "start" if at_start else "end"
            donor = Word.of(self.synthetic.draw(rng, change, label))
            floor = self.ambience.steady(len(donor.wave), rng.uniform(*_FLOOR_DBFS) - 6, rng)
            return grafted(word, donor._replace(wave=donor.wave + floor), at_start, rng.uniform(0.05, 0.5), self.rate)
        if kind == "reversed edge":
            return grafted(word, others[0].reversed(), at_start, rng.uniform(0, 0.4), self.rate)
        return _from_pieces(kind, word, others, rng)


def _whole_of(word: Word, rng: np.random.Generator) -> int:
    """The start of any window that holds the word, with room for a faint start or end."""
    length = len(word.wave)
    margin = length // 25
    latest = word.begin - margin
    return int(rng.integers(min(word.end + margin - length, latest), latest + 1))


def _part_of(word: Word, rng: np.random.Generator) -> int:
    """The start of a window that holds under half of the word."""
    heard = word.at(rng.uniform(0, 0.45)) - word.begin
    return word.begin + heard - len(word.wave) if rng.random() < 0.5 else word.end - heard


def _chatter(words: Sequence[Word], rng: np.random.Generator) -> np.ndarray:
    """One long run of syllables, each too short to be a word."""
    syllables = []
    for word in words:
        share = rng.uniform(0, 0.6)
        piece = word.wave[word.at(share) : word.at(share + rng.uniform(0.3, 0.4))][:: 1 if rng.random() < 0.5 else -1]
        loudness = rng.lognormal(0, 0.4) * (rng.random() < 0.85)
        syllables.append(at_unit_level(piece) * np.sqrt(np.hanning(len(piece))) * loudness)
    return np.concatenate(syllables, dtype=np.float32)


def _over(chatter: np.ndarray, sound: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    starts = rng.integers(len(chatter), size=(rng.integers(1, 5), 1))
    voices = at_unit_level(chatter.take(starts + np.arange(len(sound)), mode="wrap").sum(axis=0))
    return sound + voices * float(sound.std() * 10 ** (-rng.uniform(*_SIGNAL_TO_CHATTER_DB) / 20))


def _from_pieces(kind: str, word: Word, others: list[Word], rng: np.random.Generator) -> Word:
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
