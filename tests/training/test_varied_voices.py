"""The accents given to synthetic voices, and the voices made from features."""
# ruff: noqa: RUF001  (IPA)

import numpy as np

from kwsdev.base import stream_features
from kwsdev.data.accents import with_any_accent
from kwsdev.data.phones import ipa_of
from kwsdev.training.throats import in_other_voices
from support.talking import spoken


def test_about_half_of_the_speakers_have_an_accent_and_each_keeps_theirs():
    ipa = ipa_of(["please stop the light"], "en-us")[0]
    said = [with_any_accent(ipa, np.random.default_rng(speaker)) for speaker in range(200)]
    assert 80 < said.count(ipa) < 130
    assert said == [with_any_accent(ipa, np.random.default_rng(speaker)) for speaker in range(200)]
    assert any(" ɛst" in each for each in said)
    assert all(len(each.split()) == 4 and "aɪ" in each for each in said)


def test_a_single_syllable_gets_no_accent():
    assert {with_any_accent("stˈɑːp", np.random.default_rng(speaker)) for speaker in range(50)} == {"stˈɑːp"}


def test_some_of_a_mans_clips_come_to_resemble_a_womans():
    man, woman = (stream_features(spoken("we are all on our way", f"en-us+{voice}")) for voice in ("m1", "f2"))

    def distance(clip):
        """Between the mean spectra below 1 kHz, whatever their levels."""
        return (clip[:60, :11].mean(axis=0) - woman[:60, :11].mean(axis=0)).std()

    varied = in_other_voices(np.stack([man] * 200), np.random.default_rng(0))
    assert 0.5 < (varied == man).all(axis=(1, 2)).mean() < 0.7
    assert np.quantile(list(map(distance, varied)), 0.1) < 0.75 * distance(man)
