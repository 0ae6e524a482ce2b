"""The sounds of a text, as the phones that the base model knows. espeak-ng reads the text."""
# ruff: noqa: RUF001  (IPA)

import re
import unicodedata
from collections.abc import Sequence

from kwsdev.data.synthetic import espeak

PAUSE = "_"
# Each phone's IPA letters, and those of other accents and languages that are nearest to it.
_NEAREST = {
    "p": "", "b": "β", "t": "ʈ ʔ", "d": "ɖ", "k": "c q", "ɡ": "g ɟ ɣ ɢ", "ɾ": "r ɽ",
    "f": "ɸ", "v": "ʋ", "θ": "", "ð": "", "s": "", "z": "", "ʃ": "ɕ ʂ ç ɬ", "ʒ": "ʑ ʐ", "h": "x χ ħ ɦ ʁ ʀ ʕ",
    "tʃ": "tɕ", "dʒ": "dʑ", "m": "ɱ", "n": "ɲ ɳ", "ŋ": "ɴ", "l": "ɫ ʎ ɭ", "ɹ": "ɻ", "w": "ɥ ʍ", "j": "ʝ",
    "i": "", "ɪ": "ᵻ ɨ ʏ", "ɛ": "e", "æ": "", "ɑ": "a ɒ", "ʌ": "", "ə": "ɐ ɘ ɯ ɤ ɵ", "ɚ": "ɜ ɝ ø œ",
    "ɔ": "o", "ʊ": "", "u": "y ʉ", "eɪ": "ei", "aɪ": "ai", "ɔɪ": "oi", "aʊ": "au", "oʊ": "əʊ ou",
}  # fmt: skip
PHONES = (PAUSE, *_NEAREST)
VOWELS = PHONES[PHONES.index("i") :]
_PHONE_OF = {spelling: phone for phone, others in _NEAREST.items() for spelling in (phone, *others.split())}
_ANY_PHONE = re.compile("|".join(sorted(_PHONE_OF, key=len, reverse=True)))
_WORD = re.compile(r"[^\s!-&(-/:-@\[-`{-~“”«»…—–¿¡„।。，？！]+")
# espeak-ng names the language that it switches to for a foreign word.
_SWITCH = re.compile(r"\([a-z-]+\)")


def words_of(text: str) -> list[str]:
    """In lower case, without punctuation."""
    tidy = unicodedata.normalize("NFC", text).lower().replace("’", "'")
    return [word for found in _WORD.findall(tidy) if (word := found.strip("'"))]


def ipa_of(texts: Sequence[str], language: str) -> list[str]:
    """With stress marks, and a space between words."""
    lines = "".join(f"{' '.join(words_of(text)) or 'a'}\n" for text in texts)
    read = espeak("-q", "--ipa", "-b", "1", "-v", language, text=lines).decode().splitlines()
    if len(read) != len(texts):  # a long text took several lines
        half = len(texts) // 2
        return ipa_of(texts[:half], language) + ipa_of(texts[half:], language) if half else [" ".join(read)]
    return [_SWITCH.sub("", ipa).strip() if words_of(text) else "" for text, ipa in zip(texts, read, strict=True)]


def phones_of(ipa: str) -> list[int]:
    """Places in `PHONES`. A sound that is written twice is one phone."""
    found = [PHONES.index(_PHONE_OF[spelling]) for spelling in _ANY_PHONE.findall(ipa)]
    return [phone for before, phone in zip([None, *found], found, strict=False) if phone != before]


def is_one_syllable(phones: Sequence[int]) -> bool:
    return sum(PHONES[phone] in VOWELS for phone in phones) < 2
