"""English as speakers of other languages say it, so that a synthetic voice can have an accent."""
# ruff: noqa: RUF001  (IPA)

import re

import numpy as np

from kwsdev.data.phones import is_one_syllable, phones_of

_ACCENTED_SHARE, _CHANCE_OF_EACH = 0.5, 0.3
# Patterns in espeak-ng's IPA, and what is said in their place.
_HABITS = (
    ("ɾ", "t"), ("ɹ", "r"), ("ɹ", "ɾ"), ("z", "s"), ("θ", "t"), ("ð", "d"), ("w", "v"), ("p", "b"),
    ("æ", "a"), ("æ", "ɛ"), ("(?<![aeɔ])ɪ", "i"), ("iː", "ɪ"), ("eɪ", "e"), ("oʊ|əʊ", "o"),
    ("ə(?!ʊ)", "a"), ("ʌ", "a"), ("ɑː", "a"), ("ɔː", "o"), ("ɚ", "ɛr"),
    # A vowel before or within a cluster of consonants, a last consonant dropped, and a pause between words.
    ("(?<![^ ])s(?=[ptkmnl])", "ɛs"), ("(?<=[pbkɡ])(?=[lɹ])", "ə"), ("[ptkd](?= |$)", ""), (" ", ", "),
)  # fmt: skip


def with_any_accent(ipa: str, speaker: np.random.Generator) -> str:
    """As it is for half of the speakers. Each of the others has a few of the habits, drawn at random.

    A single syllable is left as it is, since one change would make it another word.
    """
    if speaker.random() < _ACCENTED_SHARE and not is_one_syllable(phones_of(ipa)):
        for pattern, said in _HABITS:
            ipa = re.sub(pattern, said, ipa) if speaker.random() < _CHANCE_OF_EACH else ipa
    return ipa
