"""A keyword's phones and their timing, from its text or from what the base model hears in its clips."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from kwsdev.base import ENCODERS, STRIDE, phone_logits
from kwsdev.data.phones import PHONES, ipa_of, is_one_syllable, phones_of

# In natural logarithms of a probability: for each step of other sounds around a keyword, and for each phone.
_OTHER_SOUND, _EACH_PHONE = 3.0, 2.5
# A phone that is only faintly heard still gives training a place to learn what is said there.
_EACH_PHONE_TO_LEARN = 1.0
# A text is believed unless, for each of its phones, the clips fit other phones this much better.
_TEXT_MARGIN = 2.0
_MOST_GUESSES = 24
_FIRST_FRAME = ENCODERS["large"].context // 2


class Pronunciation(BaseModel):
    """Each phone, the number of its word, and its usual time after the first, in the base model's steps."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    keyword: str
    phones: tuple[str, ...]
    words: tuple[int, ...]
    steps: tuple[int, ...] = ()

    def __str__(self) -> str:
        gaps = [" " * (word != before) for word, before in zip(self.words, (0, *self.words), strict=False)]
        return f"/{''.join(gap + phone for gap, phone in zip(gaps, self.phones, strict=True))}/"

    @property
    def numbers(self) -> list[int]:
        return [PHONES.index(phone) for phone in self.phones]

    @property
    def needs_pauses(self) -> bool:
        """One syllable is a part of too many other words, so it is a keyword only when it is said alone."""
        return is_one_syllable(self.numbers)


class Alignment(NamedTuple):
    """For each clip: the frames [phones + 1] at which its phones start and the last ends, and how well they fit."""

    bounds: np.ndarray
    fit: np.ndarray


def read_aloud(keyword: str, text: str, language: str) -> Pronunciation:
    words = list(filter(None, map(phones_of, ipa_of([text], "en-us" if language == "en" else language)[0].split())))
    return Pronunciation(
        keyword=keyword,
        phones=tuple(PHONES[phone] for word in words for phone in word),
        words=tuple(number for number, word in enumerate(words) for _ in word),
    )


def log_probabilities(features: np.ndarray) -> np.ndarray:
    """[clips, steps, phones]"""
    batches = np.array_split(features, len(features) // 64 + 1)
    return np.concatenate([-np.logaddexp(0, -phone_logits(batch)[:, :, 1]) for batch in batches])


def align(heard: np.ndarray, pronunciation: Pronunciation) -> Alignment:
    """The Viterbi path through each clip's `log_probabilities`. A word's last phone takes in any pause after it."""
    around = np.maximum(heard[..., :1], heard.max(axis=2, keepdims=True) - _OTHER_SOUND)
    scores = np.concatenate([around, heard[..., pronunciation.numbers], around], axis=2)
    held, ends_word = scores.copy(), 1 + np.flatnonzero(np.diff(pronunciation.words))
    held[..., ends_word] = np.maximum(scores[..., ends_word], heard[..., :1] - 0.5)
    clips, steps, states = scores.shape
    best, entered = np.full((clips, states), -1e9), np.zeros(scores.shape, bool)
    best[:, 0] = 0
    for step in range(steps):
        entering, best = best[:, :-1] + scores[:, step, 1:], best + held[:, step]
        entered[:, step, 1:] = entering > best[:, 1:]
        best[:, 1:] = np.maximum(best[:, 1:], entering)
    state, starts, every = np.full(clips, states - 1), np.zeros((clips, states), int), np.arange(clips)
    for step in reversed(range(steps)):
        starts[every, state] = step
        state = state - entered[every, step, state]
    return Alignment(STRIDE * starts[:, 1:] + _FIRST_FRAME - 1, best[:, -1])


def timed(pronunciation: Pronunciation, heard: np.ndarray) -> Pronunciation:
    """With the usual time of each phone in these clips."""
    bounds = align(heard, pronunciation).bounds
    middles = (bounds[:, :-1] + bounds[:, 1:]) / (2 * STRIDE)
    steps = np.median(middles - middles[:, :1], axis=0).round().astype(int)
    return pronunciation.model_copy(update={"steps": tuple(steps.tolist())})


def best_fitting(written: Pronunciation, heard: np.ndarray) -> Pronunciation:
    """The written one, unless the clips say something else: then what is heard in the most typical of them."""

    def fit(pronunciation: Pronunciation, each_phone: float) -> float:
        return float(align(heard, pronunciation).fit.mean()) - each_phone * len(pronunciation.phones)

    def best_guess(each_phone: float) -> Pronunciation:
        found = dict.fromkeys(tuple(PHONES[n] for n in _recognised(clip, each_phone)) for clip in heard[:_MOST_GUESSES])
        guesses = [
            Pronunciation(keyword=written.keyword, phones=phones, words=(0,) * len(phones))
            for phones in found
            if len(phones) > 1
        ]
        return max(guesses, key=lambda guess: fit(guess, each_phone), default=written)

    if written.phones and fit(written, _EACH_PHONE - _TEXT_MARGIN) >= fit(best_guess(_EACH_PHONE), _EACH_PHONE):
        return written
    return best_guess(_EACH_PHONE_TO_LEARN)


def _recognised(heard: np.ndarray, each_phone: float) -> Sequence[int]:
    """The likeliest phones of one clip, where each costs `each_phone`."""
    best, paths = heard[0], [[phone] for phone in range(heard.shape[1])]
    for scores in heard[1:]:
        leader = paths[int(best.argmax())]
        for phone in np.flatnonzero(best < best.max() - each_phone).tolist():
            paths[phone] = [*leader, phone]
        best = np.maximum(best, best.max() - each_phone) + scores
    return [phone for phone in paths[int(best.argmax())] if phone]
