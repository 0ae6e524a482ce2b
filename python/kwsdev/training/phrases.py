"""The sources of examples for a model that starts from the base. All work on features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kwsdev.base import SILENT
from kwsdev.common.defaults import SILENCE, UNKNOWN
from kwsdev.training.pronunciation import Pronunciation
from kwsdev.training.sources import Example, Source
from kwsdev.training.spectra import excerpts

# How often a keyword comes straight after other speech, and how often speech follows it.
_TALK_BEFORE, _TALK_AFTER = 0.12, 0.3
_PACE, _PACED_SHARE = (0.8, 1.25), 0.6
# A near miss lacks at least a word or, in a keyword of one word, this share of its phones.
_LEAST_CHANGE = 0.4


class Spoken(NamedTuple):
    """Features, and the frames at which a keyword's phones start in them and the last ends."""

    features: np.ndarray
    bounds: np.ndarray

    @property
    def last(self) -> float:
        """The middle of the last phone."""
        return float(self.bounds[-2:].mean())

    @property
    def level(self) -> float:
        return _level(self.features[self.bounds[0] : self.bounds[-1]])


@dataclass(frozen=True)
class Keyword:
    """`odds` rise to 1 over its clips, by the chance of drawing each. A window has its last phone at frame `last`."""

    pronunciation: Pronunciation
    clips: Sequence[Spoken]
    odds: np.ndarray
    last: float

    def draw(self, rng: np.random.Generator) -> Spoken:
        return self.clips[int(np.searchsorted(self.odds[:-1], rng.random()))]

    def part(self, at_an_end: bool, rng: np.random.Generator) -> tuple[int, int]:
        """The first phone and the one past the last, of a word or of a good part of the only word."""
        words = np.array(self.pronunciation.words)
        edges = [0, *(np.flatnonzero(np.diff(words)) + 1), len(words)]
        if len(edges) > 2:
            word = int(rng.integers(len(edges) - 1))
            if not at_an_end:
                return edges[word], edges[word + 1]
            cut = edges[max(word, 1)]
            return (0, cut) if rng.random() < 0.4 else (cut, len(words))
        count = int(np.ceil(len(words) * rng.uniform(_LEAST_CHANGE, 0.6)))
        first = rng.choice([0, len(words) - count]) if at_an_end else rng.integers(len(words) - count + 1)
        return int(first), int(first + count)


@dataclass
class Phrases:
    """A window has so many `frames`, and a keyword lies about the frame `middle`, as do the `other_words`.

    `speech` and `noise` are long features. `hard` has windows of other sound, the most like a keyword first.
    """

    frames: int
    middle: float
    keywords: Sequence[Keyword]
    other_words: np.ndarray
    speech: np.ndarray
    noise: np.ndarray
    hard: np.ndarray

    def sources(self) -> list[Source]:
        # A word with half of it changed is seldom said, and much like the same word said unclearly.
        phrases = float(np.mean([keyword.pronunciation.words[-1] > 0 for keyword in self.keywords]))
        return [
            Source(0.35 - 0.08 * phrases, self.whole),
            Source(0.04 + 0.04 * phrases, self.joined),
            Source(0.03 + 0.05 * phrases, self.partial),
            Source(0.05 + 0.15 * phrases, self.changed),
            Source(0.12 * bool(len(self.other_words)), self.other_word),
            Source(0.2 * bool(len(self.hard)), self.hard_negative),
            Source(0.03, self.any_speech),
            Source(0.05, self.no_speech),
        ]

    def whole(self, rng: np.random.Generator) -> Example:
        keyword = self._any_keyword(rng)
        return Example(self._among_talk(keyword, keyword.draw(rng), rng), keyword.pronunciation.keyword)

    def joined(self, rng: np.random.Generator) -> Example:
        """Begun by one speaker and finished by another, so that a joint is no sign of a near miss."""
        keyword = self._any_keyword(rng)
        first, second = keyword.draw(rng), keyword.draw(rng)
        phone = rng.integers(1, len(first.bounds) - 1)
        cut, resume = first.bounds[phone], second.bounds[phone]
        features = np.concatenate([first.features[:cut], second.features[resume:] + (first.level - second.level)])
        bounds = np.concatenate([first.bounds[:phone], second.bounds[phone:] + cut - resume])
        return Example(self._among_talk(keyword, Spoken(features, bounds), rng), keyword.pronunciation.keyword)

    def partial(self, rng: np.random.Generator) -> Example:
        keyword = self._any_keyword(rng)
        spoken, (first, last) = keyword.draw(rng), keyword.part(True, rng)
        features = spoken.features.copy()
        features[slice(spoken.bounds[first], None) if first else slice(spoken.bounds[last])] = SILENT
        return Example(self._among_talk(keyword, spoken._replace(features=features), rng), UNKNOWN)

    def changed(self, rng: np.random.Generator) -> Example:
        """With other speech in place of one word."""
        keyword = self._any_keyword(rng)
        spoken = keyword.draw(rng)
        features, (begin, end) = spoken.features.copy(), spoken.bounds[list(keyword.part(False, rng))]
        other = excerpts(self.speech, 1, end - begin, rng)[0]
        features[begin:end] = other + (_level(features[begin:end]) - _level(other))
        return Example(self._among_talk(keyword, spoken._replace(features=features), rng), UNKNOWN)

    def other_word(self, rng: np.random.Generator) -> Example:
        clip = self.other_words[rng.integers(len(self.other_words))]
        return Example(self._window(clip, self.middle + rng.normal(0, 4), self.middle, rng), UNKNOWN)

    def hard_negative(self, rng: np.random.Generator) -> Example:
        found = self._any_hard(rng).copy()
        middle = round((len(found) - self.frames) / 2 + self.middle)
        if rng.random() < 0.25:
            # Said alone, as a keyword is.
            half = self._any_keyword(rng).pronunciation.steps[-1] + rng.integers(3, 10)
            found[: max(0, middle - half)] = found[middle + half :] = SILENT
        return Example(self._window(found, middle, self.middle, rng), UNKNOWN)

    def as_found(self, rng: np.random.Generator) -> Example:
        """A hard negative that is not to be varied, since most changes leave it less like a keyword."""
        found = self._any_hard(rng)
        return Example(found[(len(found) - self.frames) // 2 :][: self.frames].astype(np.float32), UNKNOWN)

    def any_speech(self, rng: np.random.Generator) -> Example:
        return Example(excerpts(self.speech, 1, self.frames, rng)[0], UNKNOWN)

    def no_speech(self, rng: np.random.Generator) -> Example:
        return Example(excerpts(self.noise, 1, self.frames, rng)[0], SILENCE)

    def _any_keyword(self, rng: np.random.Generator) -> Keyword:
        return self.keywords[int(rng.integers(len(self.keywords)))]

    def _any_hard(self, rng: np.random.Generator) -> np.ndarray:
        """Each tenfold of rank is drawn about as often."""
        return self.hard[min(int(100 * (1 + len(self.hard) / 100) ** rng.random()) - 100, len(self.hard) - 1)]

    def _among_talk(self, keyword: Keyword, spoken: Spoken, rng: np.random.Generator) -> np.ndarray:
        features, level = spoken.features.astype(np.float32), spoken.level
        before = features[: max(0, spoken.bounds[0] - rng.integers(1, 12))]
        after = features[spoken.bounds[-1] + rng.integers(1, 12) :]
        for side, chance in ((before, _TALK_BEFORE), (after, _TALK_AFTER)):
            if len(side) and rng.random() < chance and not keyword.pronunciation.needs_pauses:
                talk = excerpts(self.speech, 1, len(side), rng)[0]
                side[:] = talk + (level - _level(talk) + rng.normal(-0.2, 0.3))
        return self._window(features, spoken.last, keyword.last, rng)

    def _window(self, features: np.ndarray, frame: float, place: float, rng: np.random.Generator) -> np.ndarray:
        """With that frame at that place, often at a pace that wanders. Beyond the features is silence."""
        wander = np.interp(np.arange(self.frames), np.linspace(0, self.frames, 16), rng.normal(0, 0.15, 16))
        places = np.exp((rng.uniform(*np.log(_PACE)) + wander) * (rng.random() < _PACED_SHARE)).cumsum()
        places = (places - places[round(place)] + frame + rng.uniform(-1, 2)).astype(int)
        inside = (places >= 0) & (places < len(features))
        return np.where(inside[:, None], features.take(places, axis=0, mode="clip"), SILENT).astype(np.float32)


def _level(features: np.ndarray) -> float:
    """About the logarithm of the magnitude of its louder frames."""
    return float(np.log(np.exp(2 * features.mean(axis=1, dtype=np.float32)).mean())) / 2
