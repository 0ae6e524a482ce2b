"""The phones that accents of English put in each other's place, which the base model is taught never to rule out."""
# ruff: noqa: RUF001  (IPA)

import numpy as np

from kwsdev.data.phones import PHONES

_EITHER_WAY = (
    "i ɪ, ɪ ɛ, ɪ ə, ɛ æ, ɛ eɪ, ɛ ə, æ ɑ, ɑ ʌ, ɑ ɔ, ɑ ə, ʌ ə, ʌ ʊ, ə ɚ, ɔ oʊ, u ʊ, ʊ ə, "
    "s z, ʃ tʃ, ʃ ʒ, ʒ dʒ, tʃ dʒ, θ t, θ s, θ f, ð d, ð z, v w, v b, v f, p b, t d, k ɡ, ɾ ɹ, ɹ l, ɹ ɚ, n ŋ, n m"
)
_USUAL_CHANCE = 0.03
# The phone that is meant, the one that is said, and its chance. Many accents flap no t, or drop the r after a vowel.
_ONE_WAY = (
    ("ɾ", "t", 0.3), ("ɾ", "d", 0.3), ("t", "ɾ", 0.13), ("d", "ɾ", 0.13), ("ɹ", "ɾ", 0.13),
    ("ɹ", "ɑ", 0.08), ("ɹ", "ɔ", 0.08), ("ɹ", "ə", 0.05), ("ɚ", "ə", 0.2), ("ɚ", "ʌ", 0.13), ("ɚ", "ɑ", 0.05),
)  # fmt: skip


def chances_meant() -> np.ndarray:
    """[said, meant]: the probability that each phone is given where another is said."""
    chances = np.eye(len(PHONES), dtype=np.float32)
    for pair in _EITHER_WAY.split(", "):
        both = list(map(PHONES.index, pair.split()))
        chances[both, both[::-1]] = _USUAL_CHANCE
    for meant, said, chance in _ONE_WAY:
        chances[PHONES.index(said), PHONES.index(meant)] = chance
    return chances
