"""The layers that find a keyword, run in NumPy on matches that are made by hand."""

import numpy as np
import pandas as pd
import pytest

from kwsdev.features import FrontEnd
from kwsdev.features.kind import LONGEST_CLIP_MS
from kwsdev.training import make_recipe, matching
from kwsdev.training.architectures import phonetic
from kwsdev.training.pronunciation import Pronunciation

START, PAUSE_BEFORE, PAUSE_AFTER = 80, 4, 5


def keyword(steps, words=None):
    """Of vowels alone, so that it needs only a brief pause on each side."""
    return Pronunciation(keyword="k", phones=("i",) * len(steps), words=words or (0,) * len(steps), steps=steps)


def costs_in_time(keywords, times, costs, held=3):
    """[steps, keywords], where each phone of the first is heard at that cost for `held` steps about its time."""
    most = matching.budget(keywords)
    x = np.zeros((200, sum(len(each.phones) + 2 for each in keywords) + 1))
    times = [min(times) - PAUSE_BEFORE, *times, max(times) + PAUSE_AFTER]
    for channel, (time, cost) in enumerate(zip(times, [0, *costs, 0], strict=True)):
        x[START + time - held // 2 :][:held, channel] = most - cost
    for join in matching.joins(keywords):
        pooled = pd.DataFrame(x).rolling(join.pool).max().to_numpy()
        x = (np.hstack([pooled, x]) if join.bypass else pooled)[join.pool - 1 :]
        windows = np.lib.stride_tricks.sliding_window_view(x, len(join.kernel), axis=0)
        x = np.maximum(np.einsum("tik,kio->to", windows, join.kernel) + join.bias, 0)
    return np.pad(most - x[:, :-1], [(200 - len(x), 0), (0, 0)], constant_values=most)


def cost(keywords, times, costs):
    return costs_in_time(keywords, times, costs)[:, 0].min()


@pytest.mark.parametrize("steps", [(0, 3), (0, 2, 5), (0, 2, 3, 7, 9), (0, 1, 4, 6, 9, 12, 13)])
def test_a_word_costs_what_its_phones_do_at_their_usual_places(steps):
    keywords, costs = [keyword(steps), keyword((0, 4))], range(1, len(steps) + 1)
    assert costs_in_time(keywords, steps, costs).min(axis=0) == pytest.approx([sum(costs), 48], abs=1e-4)
    assert len(steps) < 5 or cost(keywords, steps[::-1], costs) == 48


PHRASE = keyword((0, 2, 4, 7, 9, 11, 14, 16, 18), (0, 0, 0, 1, 1, 1, 2, 2, 2))


@pytest.mark.parametrize("before_word", [1, 2])
def test_a_speaker_may_pause_between_words_but_not_for_a_second(before_word):
    def pausing(steps):
        times = np.array(PHRASE.steps) + steps * (np.array(PHRASE.words) >= before_word)
        return cost([PHRASE, keyword((0, 4))], times, [1] * 9)

    assert [pausing(0), pausing(10), pausing(25)] == pytest.approx([9, 9, 48], abs=1e-4)


def test_words_in_another_order_are_not_the_phrase():
    assert cost([PHRASE], (7, 9, 11, 0, 2, 4, 14, 16, 18), [0] * 9) == 48


def test_one_wrong_word_costs_more_than_the_same_spread_over_all():
    accented, wrong = cost([PHRASE], PHRASE.steps, [2] * 9), cost([PHRASE], PHRASE.steps, [0, 0, 0, 6, 6, 6, 0, 0, 0])
    assert accented == pytest.approx(18, abs=1e-4)
    assert wrong > 1.5 * accented


@pytest.mark.parametrize(("last", "wait"), [("n", 0), ("i", 4)])
def test_a_short_keyword_waits_only_if_it_ends_in_a_vowel_and_not_for_a_long_one(last, wait):
    short = keyword((0, 3, 5)).model_copy(update={"phones": ("i", "i", last)})
    found = costs_in_time([short, PHRASE], short.steps, [0] * 3)[:, 0]
    after_last_phone = np.flatnonzero(found < 1e-4) - START - short.steps[-1]
    assert after_last_phone.mean() == pytest.approx(matching.steps_after([short, PHRASE])[0], abs=1)
    assert PAUSE_AFTER <= after_last_phone[0] - wait <= PAUSE_AFTER + 3


@pytest.mark.parametrize("words", [2, 3, 4, 6])
def test_a_phrase_of_nearly_two_seconds_fits_a_window_even_beside_a_single_syllable(words):
    phrase = keyword(tuple(range(0, 48, 4)), tuple(np.arange(12) * words // 12))
    syllable = Pronunciation(keyword="no", phones=("n", "u"), words=(0, 0), steps=(0, 6))
    recipe = make_recipe({"keywords": "k,no"}).model_copy(update={"pronunciations": (phrase, syllable)})
    assert phonetic.window(recipe).frames <= FrontEnd(clip_ms=LONGEST_CLIP_MS).frames
    assert cost([phrase], phrase.steps, [1] * 12) == pytest.approx(12, abs=1e-4)
