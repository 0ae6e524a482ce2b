"""What is made of the training clips."""

import numpy as np
import pytest

from kwsdev.data import pseudo_words as made_up
from kwsdev.data.audio import speech_span
from kwsdev.data.noise import Ambience
from kwsdev.defaults import NOT_KEYWORDS
from kwsdev.errors import KwsdevError
from kwsdev.features import FrontEnd
from kwsdev.training.augmentation import warp_features
from kwsdev.training.negatives import with_negatives
from kwsdev.training.splicing import some_respoken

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


def test_only_whole_keywords_keep_their_label():
    audio, labels = tones(200)
    others = np.random.default_rng(0).normal(0, 1000, (3, 16000)).astype(np.int16)
    changed, answers = with_negatives(audio, labels, Ambience(16000), others, np.random.default_rng(0))
    assert set(answers) == {*PITCHES, *NOT_KEYWORDS}
    for clip, label, answer in zip(changed, labels, answers, strict=True):
        if answer not in NOT_KEYWORDS:
            assert (answer, share_at_its_pitch(clip, label) > 0.99) == (label, True)
            assert np.diff(speech_span(clip)).item() > 5400


def test_a_warp_moves_a_pattern_a_little_and_keeps_mfccs_in_their_places():
    ramps = np.tile(100.0 * np.c_[:49] + np.arange(32), (200, 1, 1)).astype(np.float32)
    frames, bands = np.divmod(warp_features(ramps, FrontEnd(), np.random.default_rng(0)) + 0.01, 100)
    assert 0.5 < np.abs(frames - np.c_[:49]).mean() < 1.5
    assert 0.2 < np.abs(bands - np.arange(32)).mean() < 0.7
    assert (warp_features(ramps, FrontEnd(features="mfcc"), np.random.default_rng(0)) % 100 == np.arange(32)).all()


def test_made_up_words_are_spoken_one_to_a_clip_and_hold_no_keyword(monkeypatch):
    monkeypatch.setattr(made_up, "_SPEAKERS", 30)
    asked, speak = [], made_up._script
    monkeypatch.setattr(made_up, "_script", lambda *given: asked.append(speak(*given)) or asked[-1])
    made_up.pseudo_words(["*/ -x"], FrontEnd())
    assert any("n'oU" in script[-1] for script in asked), "a word such as note"
    asked.clear()
    words = made_up.pseudo_words(["no"], FrontEnd(sample_rate=8000))[:]
    assert not any("n'oU" in script[-1] for script in asked)
    lengths = [np.diff(speech_span(word)).item() / 8000 for word in words]
    assert 0.05 < min(lengths) < 0.3 < np.median(lengths) < 0.7


def test_without_espeak_the_message_says_so(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(KwsdevError, match="need espeak-ng"):
        made_up.pseudo_words(["yes"], FrontEnd())
