"""The layers that find a keyword's phones in order, as plain convolutions and maxima that any engine can stream.

Each phone has a cost at each step, which is 0 where it is plainly heard. Neighbouring phones are joined in pairs at
their usual distance, then pairs of pairs, and so on up to a word. Before each join, a part may move a step to where it
costs least. So a word's cost is the sum of its phones' costs at their best places.

A phrase's cost is the sum of its words', between which there may be a pause. An accent adds a little to every word, and
a wrong word adds much to one, so what a word costs beyond an allowance counts several times.

The pauses before and after a keyword are matched as more phones, and count for more around a single syllable. People
pause around a wake word, and seldom around the sounds in running speech that resemble it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kwsdev.base import base_layers
from kwsdev.data.phones import PHONES, VOWELS
from kwsdev.training.pronunciation import Pronunciation

# A phone's cost is the sum of those for the phone before it, itself, the phone after it, and one left to learn.
_COST_WEIGHTS = (0.8, 0.9, 0.8, 0.1)
# What is left of the weight of a neighbour in another word, since a pause may come between.
_ACROSS_WORDS = 0.5
# A phone costs nothing until its log odds fall below this.
_FREE_LOGIT = -1.0
# Speech is averaged over the whole keyword, and must still show in int8 beside the costs.
_SPEECH_WEIGHT = 4
_PAUSE_WEIGHTS = np.array([0.19, 0.59, 0.19, 0.03])
# For the first join, the second, and the rest: the steps that a part may choose from, and those on either side of its
# usual place over which it is averaged. The averaging makes a part cost more the further it moves.
_FREEDOM = ((2, 1), (2, 2), (3, 2))
# How many steps sooner and later than usual a word may end after the one before it. People pause between words.
_SOONER, _LATER = 4, 10
# What a window of 4 s leaves for the joins. A board holds a whole clip, so a long phrase allows shorter pauses.
_MOST_STEPS, _LEAST_LATER = 73, 3
# Among several keywords, one that ends in a vowel waits this long. Otherwise "go" is heard in "down" before it ends.
_WAIT_STEPS = 4
_ALLOWANCE_A_PHONE, _EXCESS_WEIGHT = 3.0, 2.0
_LEAST_BUDGET, _BUDGET_A_PHONE = 48.0, 4.0


class _Pauses(NamedTuple):
    """The steps from each place where one is sought to the first phone, and from the last phone to each such place."""

    before: tuple[int, ...]
    after: tuple[int, ...]
    weight: float


# Waiting longer after a keyword would delay its detection.
_BRIEF_PAUSES, _SAID_ALONE = _Pauses((4,), (5,), 0.63), _Pauses((16, 12, 8, 4), (5, 8), 2.0)
# The steps of its first and last phones.
_Part = tuple[int, int]


class Join(NamedTuple):
    """A maximum over `pool` steps, a convolution with this kernel [taps, inputs, outputs], and a ReLU.

    With `bypass`, the inputs are the maxima and then the newest values. The last channel tells of speech.
    """

    pool: int
    kernel: np.ndarray
    bias: np.ndarray
    bypass: bool = False

    @property
    def steps(self) -> int:
        """How many fewer steps come out than go in."""
        return self.pool + len(self.kernel) - 2


def budget(pronunciations: Sequence[Pronunciation]) -> float:
    """A match is this less its cost, and never below 0. That keeps int8's range for the costs that matter."""
    return max(_LEAST_BUDGET, *(_BUDGET_A_PHONE * len(each.phones) for each in pronunciations))


def phone_costs(pronunciations: Sequence[Pronunciation], size: str) -> tuple[np.ndarray, np.ndarray]:
    """A kernel and bias that, with a ReLU, give about -log(probability) for each cost. The last tells of speech."""
    kernel, bias = base_layers(size)[-1]
    columns: list[int] = []
    weights: list[float] = []
    for pronunciation in pronunciations:
        phones, pauses = [0, *pronunciation.numbers, 0], _pauses(pronunciation)
        first, last, pause = len(pauses.before), len(pauses.after), list(pauses.weight * _PAUSE_WEIGHTS)
        triples = zip(phones, phones[1:], phones[2:], strict=False)
        for before, phone, after in [*[(0, 0, 0)] * first, *triples, *[(0, 0, 0)] * last]:
            columns += [before, len(PHONES) + phone, 2 * len(PHONES) + after, len(PHONES) + phone]
        own, last_of_word = np.tile(_COST_WEIGHTS, (len(phones) - 2, 1)), np.flatnonzero(np.diff(pronunciation.words))
        own[last_of_word, 2] *= _ACROSS_WORDS
        own[last_of_word + 1, 0] *= _ACROSS_WORDS
        weights += [*pause * first, *own.flat, *pause * last]
    columns, scale = [*columns, len(PHONES)], np.array([*weights, _SPEECH_WEIGHT], np.float32)
    return -kernel[:, columns] * scale, (_FREE_LOGIT - bias[columns]) * scale


def phone_matches(pronunciations: Sequence[Pronunciation]) -> tuple[np.ndarray, np.ndarray]:
    """From the costs to each phone's match. The last channel is passed on."""
    phones = sum(len(word) for pronunciation in pronunciations for word in _words(pronunciation))
    kernel = np.zeros((len(_COST_WEIGHTS) * phones + 1, phones + 1), np.float32)
    kernel[:-1, :-1], kernel[-1, -1] = -np.eye(phones).repeat(len(_COST_WEIGHTS), axis=0), 1
    return kernel, np.array([budget(pronunciations)] * phones + [0], np.float32)


def joins(pronunciations: Sequence[Pronunciation]) -> list[Join]:
    """From the phones' matches to the keywords'. Each is at the end of what it matches, so that none waits."""
    most, phrases = budget(pronunciations), list(map(_words, pronunciations))
    words = [word for phrase in phrases for word in phrase]
    waits = [wait for wait, phrase in zip(_waits(pronunciations), phrases, strict=True) for _ in phrase]
    found: list[Join] = []
    while len(found) < 2 or max(map(len, words)) > 1:
        groups = list(map(_paired, words))
        delays = [0 if found else wait for wait, word in zip(waits, groups, strict=True) for _ in word]
        found.append(_pairs_joined([group for word in groups for group in word], delays, len(found), most))
        words = [[(group[0][0], group[-1][1]) for group in word] for word in groups]
    if len(words) > len(phrases):
        found += _excess_counted(pronunciations)
    ends = [[word[-1][1] for word in phrase] for phrase in phrases]
    rests = [[own[min(done, len(own) - 1) :] for own in ends] for done in range(max(map(len, ends)) - 1)]
    tightest = [*found, *(_first_words_joined(rest, 0, most) for rest in rests)]
    spare = _MOST_STEPS - unlike_steps(pronunciations) - sum(join.steps for join in tightest)
    later = int(np.clip(spare // max(len(rests), 1), _LEAST_LATER, _LATER))
    return found + [_first_words_joined(rest, later, most) for rest in rests]


def steps_after(pronunciations: Sequence[Pronunciation]) -> np.ndarray:
    """For each keyword, from the middle of its last phone to the last step that the joins need, if no part moves."""
    levels = sum(join.pool > 1 and not join.bypass for join in joins(pronunciations))
    moving = sum((pool - 1) / 2 + spread - 1 for pool, spread in map(_freedom, range(levels)))
    return _pause_and_wait(pronunciations) + moving


def unlike_steps(pronunciations: Sequence[Pronunciation]) -> int:
    """How far apart the keywords' matches end, if their middles are at one step."""
    return int(np.ptp(_pause_and_wait(pronunciations) + [each.steps[-1] / 2 for each in pronunciations]))


def _pause_and_wait(pronunciations: Sequence[Pronunciation]) -> np.ndarray:
    return np.array([_pauses(each).after[-1] for each in pronunciations]) + _waits(pronunciations)


def _waits(pronunciations: Sequence[Pronunciation]) -> list[int]:
    return [_WAIT_STEPS * (len(pronunciations) > 1 and each.phones[-1] in VOWELS) for each in pronunciations]


def _freedom(level: int) -> tuple[int, int]:
    return _FREEDOM[min(level, len(_FREEDOM) - 1)]


def _pauses(pronunciation: Pronunciation) -> _Pauses:
    return _SAID_ALONE if pronunciation.needs_pauses else _BRIEF_PAUSES


def _words(pronunciation: Pronunciation) -> list[list[_Part]]:
    """Each word's phones. The pauses belong to the first word and the last."""
    (before, after, _), steps, words = _pauses(pronunciation), pronunciation.steps, pronunciation.words
    timed = [
        *((-step, words[0]) for step in before),
        *zip(steps, words, strict=True),
        *((steps[-1] + step, words[-1]) for step in after),
    ]
    return [[(step, step) for step, own in timed if own == word] for word in sorted(set(words))]


def _paired(parts: list[_Part]) -> list[list[_Part]]:
    """Neighbours in pairs. Of an odd number, the part that leaves the others closest stays alone."""

    def leaving(alone: int) -> list[list[_Part]]:
        starts = [*range(0, alone, 2), *([alone] if alone < len(parts) else []), *range(alone + 1, len(parts), 2)]
        return [parts[start : start + 1 + (start != alone)] for start in starts]

    choices = map(leaving, range(0, len(parts), 2) if len(parts) % 2 else [len(parts)])
    return min(choices, key=lambda groups: max(group[-1][1] - group[0][0] for group in groups))


def _pairs_joined(groups: list[list[_Part]], delays: list[int], level: int, most: float) -> Join:
    (pool, spread), outputs = _freedom(level), np.repeat(np.arange(len(groups)), list(map(len, groups)))
    ago = np.array([group[-1][1] - end for group in groups for _, end in group]) + np.take(delays, outputs)
    shares = np.maximum(spread - np.abs(np.c_[ago.max() + spread - 1 : -spread : -1] - ago), 0) / spread**2
    kernel = np.zeros((len(shares), len(ago) + 1, len(groups) + 1), np.float32)
    kernel[:, np.arange(len(ago)), outputs], kernel[:, -1, -1] = shares, 1 / len(kernel)
    return Join(pool, kernel, np.array([most * (1 - len(group)) for group in groups] + [0], np.float32))


def _first_words_joined(ends: list[list[int]], later: int, most: float) -> Join:
    """Each phrase's first two words become one. `ends` has the last step of each word."""
    channels = [(own, word) for own in ends for word in range(len(own))]
    agos = [max(own[1] - own[0] - _SOONER, 0) if len(own) > 1 and not word else None for own, word in channels]
    is_first = np.array([ago is not None for ago in [*agos, None]])
    outputs = np.cumsum(~is_first) - ~is_first
    kernel = np.zeros((max(ago or 0 for ago in agos) + 1, 2, len(outputs), outputs[-1] + 1), np.float32)
    for channel, ago in enumerate(agos):
        kernel[-1 - (ago or 0), int(ago is None), channel, outputs[channel]] = 1
    kernel[:, 0, -1, -1] = 1 / len(kernel)
    bias = most * (1 - np.bincount(outputs).astype(np.float32))
    return Join(_SOONER + later + 1, kernel.reshape(len(kernel), -1, len(bias)), bias, bypass=True)


def _excess_counted(pronunciations: Sequence[Pronunciation]) -> tuple[Join, Join]:
    """The first finds what each word of a phrase costs beyond its allowance, and the second takes that off again."""
    counts = [np.bincount(each.words) for each in pronunciations]
    allowances = _ALLOWANCE_A_PHONE * np.concatenate(counts)
    in_phrase = np.concatenate([[len(own) > 1] * len(own) for own in counts])
    passed = np.eye(len(allowances) + 1, dtype=np.float32)
    chosen, excess = passed[np.flatnonzero(in_phrase)], budget(pronunciations) - allowances[in_phrase]
    return (
        Join(1, np.hstack([-chosen.T, passed])[None], np.r_[excess, np.zeros(len(passed))].astype(np.float32)),
        Join(1, np.vstack([-_EXCESS_WEIGHT * chosen, passed])[None], np.zeros(len(passed), np.float32)),
    )
