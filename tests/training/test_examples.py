"""What is made of the training clips."""

from unittest.mock import Mock

import numpy as np
import pytest

from kwsdev.data import pseudo_words as made_up
from kwsdev.data.audio import speech_span
from kwsdev.data.noise import Ambience
from kwsdev.defaults import NOT_KEYWORDS
from kwsdev.errors import KwsdevError
from kwsdev.features import FrontEnd
from kwsdev.training import negatives
from kwsdev.training.augmentation import warp_features
from kwsdev.training.negatives import Negatives
from kwsdev.training.splicing import Word, grafted, some_respoken

PITCHES = {"low": 300, "high": 2000}


def tones(count):
    """Each word is a pitch, and each speaker says it a little higher and later."""
    labels, time = np.array(list(PITCHES) * (count // 2), object), np.arange(16000)
    clips = [
        8000 * np.sin(2 * np.pi * (PITCHES[label] + number) * time / 16000) * (abs(time - 6000 - 20 * number) < 3000)
        for number, label in enumerate(labels)
    ]
    return np.array(clips, np.int16), labels


def share_at_its_pitch(clip, label):
    power = np.abs(np.fft.rfft(clip)) ** 2
    return power[PITCHES[label] - 100 : PITCHES[label] + 300].sum() / power.sum()


def test_a_respoken_word_is_whole_and_has_no_piece_of_another():
    audio, labels = tones(100)
    changed = some_respoken(audio, labels, np.random.default_rng(0))
    assert 10 < (changed != audio).any(axis=1).sum() < 40
    for clip, label in zip(changed, labels, strict=True):
        assert share_at_its_pitch(clip, label) > 0.99
        assert np.diff(speech_span(clip)).item() == pytest.approx(6000, abs=500)


class HissingWords:
    """Stands in for espeak-ng: a keyword is its own pitch, and every other word is a hiss."""

    def can_say(self, keyword):
        return keyword == "low"

    def draw(self, rng, change="anything", keyword=""):
        assert change == "anything" or self.can_say(keyword)
        return tones(2)[0][0] if change == "nothing" else rng.normal(0, 1000, 16000).astype(np.int16)


def test_only_whole_keywords_keep_their_label(monkeypatch):
    monkeypatch.setattr(negatives, "_CHATTER_CHANCE", 0)
    audio, labels = tones(200)
    changed, answers = Negatives(16000, Ambience(16000), HissingWords()).mixed_in(
        audio, labels, np.random.default_rng(0)
    )
    assert set(answers) == {*PITCHES, *NOT_KEYWORDS}
    for clip, label, answer in zip(changed, labels, answers, strict=True):
        if answer not in NOT_KEYWORDS:
            assert (answer, share_at_its_pitch(clip, label) > 0.99) == (label, True)
            assert np.diff(speech_span(clip)).item() > 5400


def test_voices_in_the_background_are_no_louder_than_the_word(monkeypatch):
    monkeypatch.setattr(negatives, "_CHATTER_CHANCE", 1)
    audio, labels = tones(200)
    changed, answers = Negatives(16000, Ambience(16000), HissingWords()).mixed_in(
        audio, labels, np.random.default_rng(0)
    )
    shares = [
        share_at_its_pitch(clip, answer) for clip, answer in zip(changed, answers, strict=True) if answer in PITCHES
    ]
    assert 0.45 < min(shares) < np.median(shares) < 0.99


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_negatives_are_made_of_clips_that_are_silent_or_a_click(rate):
    audio = np.zeros((60, rate), np.int16)
    audio[20:40, 0], audio[40:, -1] = 30000, -30000
    words = Mock(draw=lambda *_: audio[0])
    labels = np.array(["low", "high", "_silence_"] * 20, object)
    with np.errstate(all="raise", under="ignore"):
        changed, answers = Negatives(rate, Ambience(rate), words).mixed_in(audio, labels, np.random.default_rng(0))
    assert changed.shape == audio.shape
    assert set(answers[2::3]) == {"_silence_"}


@pytest.mark.parametrize("at_start", [True, False])
def test_a_graft_replaces_one_edge_and_keeps_the_words_length_and_loudness(at_start):
    word, donor = Word.of(tones(2)[0][0]), Word.of(np.roll(tones(2)[0][1], 5000) // 4)
    graft = grafted(word, donor, at_start, 0.25, 16000)
    assert graft.end - graft.begin == pytest.approx(6000, abs=400)
    assert graft.wave.max() == pytest.approx(word.wave.max(), rel=0.05)
    assert share_at_its_pitch(graft.wave, "high") == pytest.approx(0.25, abs=0.05)
    edge = np.where((np.arange(16000) < graft.at(0.5)) == at_start, graft.wave, 0)
    assert share_at_its_pitch(edge, "high") == pytest.approx(0.5, abs=0.1)


def test_a_warp_moves_a_pattern_a_little_and_keeps_mfccs_in_their_places():
    ramps = np.tile(100.0 * np.c_[:49] + np.arange(32), (200, 1, 1)).astype(np.float32)
    frames, bands = np.divmod(warp_features(ramps, FrontEnd(), np.random.default_rng(0)) + 0.01, 100)
    assert 0.5 < np.abs(frames - np.c_[:49]).mean() < 1.5
    assert 0.2 < np.abs(bands - np.arange(32)).mean() < 0.7
    assert (warp_features(ramps, FrontEnd(features="mfcc"), np.random.default_rng(0)) % 100 == np.arange(32)).all()
    assert (warp_features(ramps, FrontEnd(), np.random.default_rng(0), formants=False) % 100 == np.arange(32)).all()


def scripts_for(keywords, monkeypatch, rate=16000):
    monkeypatch.setattr(made_up, "_SPEAKERS", 30)
    lines, write = [], made_up._arguments
    monkeypatch.setattr(made_up, "_arguments", lambda script, rng: lines.extend(script) or write(script, rng))
    return made_up.PseudoWords(keywords, FrontEnd(sample_rate=rate)), lines


def test_made_up_words_are_spoken_one_to_a_clip_and_hold_no_keyword(monkeypatch):
    words, lines = scripts_for(["no", "go"], monkeypatch, rate=8000)
    sounds = {change: {line.sounds for line in lines if line.change == change} for change in made_up._WORDS_EACH}
    assert sounds["nothing"] == {"n'oU", "g'oU"}
    assert not any("n'oU" in each or "g'oU" in each for each in sounds["anything"] | sounds["start"] - {"sn'oU"})
    assert {"s'oU", "'oU"} < sounds["start"]
    assert "n'oUt" in sounds["end"]
    assert not sounds["end"] & sounds["nothing"]
    rng = np.random.default_rng(0)
    lengths = [np.diff(speech_span(words.draw(rng))).item() / 8000 for _ in range(1000)]
    assert 0.05 < min(lengths) < 0.3 < np.median(lengths) < 0.7
    for kind in (("nothing", "no"), ("start", "go"), ("end", "no")):
        lengths = [np.diff(speech_span(words.draw(rng, *kind))).item() / 8000 for _ in range(100)]
        assert min(lengths) > 0.05
        assert 0.2 < np.median(lengths) < 0.7


def test_a_keyword_with_no_vowel_gets_only_unrelated_words(monkeypatch):
    words, lines = scripts_for(["-"], monkeypatch)
    assert not words.can_say("-")
    assert {line.change for line in lines} == {"anything"}
    assert any("n'oU" in line.sounds for line in lines), "a word such as note"


def test_a_keyword_that_looks_like_an_option_stays_text(monkeypatch):
    _, lines = scripts_for(["*/ -x"], monkeypatch)
    assert any("n'oU" in line.sounds for line in lines), "a word such as note"


def test_without_espeak_the_message_says_so(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(KwsdevError, match="need espeak-ng"):
        made_up.PseudoWords(["yes"], FrontEnd())
