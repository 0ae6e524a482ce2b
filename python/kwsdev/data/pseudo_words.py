"""Made-up words in synthetic voices, which show an always-on model the sounds that its corpus lacks."""

import io
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import soundfile

from kwsdev.data.audio import fit_clip, resample
from kwsdev.data.cache import Rows, cached_rows
from kwsdev.data.synthetic import espeak
from kwsdev.features import FrontEnd

_SPEAKERS, _WORDS_EACH = 120, 40
# In espeak-ng's notation. A repeated entry is drawn more often, and a dash is no sound.
_ONSETS = "p b t d k g f v T s z S h tS dZ m n l r w j - - - - - " * 2 + "st sp sk sl sn br tr dr gr kl fl pl Tr"
_VOWELS = "a E I 0 V U i: u: O: A: 3: eI aI oU aU OI"
_CODAS = "p b t t d k g f v T s z S tS m n n N l - - - - - " * 2 + "st nt nd ks ft ld ts"
_WEAK_VOWELS = "@ I i oU 3"
_ACCENTS = [*["en-us"] * 4, "en-gb", "en-gb-x-rp", "en-029"]
_VOICES = (
    "m1 m2 m3 m4 m5 m6 m7 klatt klatt2 klatt3 klatt4 max john paul f1 f2 f3 f4 f5 f1 f2 f3 f4 f5 Annie linda steph"
)
_PAUSE_SECONDS = 0.9


def pseudo_words(keywords: Sequence[str], frontend: FrontEnd) -> Rows:
    """int16 [words, samples]. None is a keyword, as English would read it."""
    spoken = [espeak("-q", "-x", "-v", "en-us", "--", word).decode(errors="replace") for word in keywords]
    avoided = sorted({_bare(sounds) for sounds in spoken} - {""})
    rng = np.random.default_rng(0)
    scripts = [_script(avoided, rng) for _ in range(_SPEAKERS)]

    def clips() -> Iterator[np.ndarray]:
        with ThreadPoolExecutor(2) as pool:
            yield from pool.map(lambda script: _spoken(script, frontend), scripts)

    key = [scripts, espeak("--version").decode(errors="replace"), frontend.sample_rate]
    return cached_rows(key, (_SPEAKERS * _WORDS_EACH, frontend.clip_samples), np.int16, clips)


def _bare(sounds: str) -> str:
    """Without stress, spaces and the marks of a sound's variants."""
    return "".join(sound for sound in sounds if sound not in "',2#; \n")


def _word(rng: np.random.Generator) -> str:
    def any_of(sounds: str) -> str:
        return rng.choice(sounds.split()).strip("-")

    stressed, chance = f"{any_of(_ONSETS)}'{any_of(_VOWELS)}{any_of(_CODAS)}", rng.random()
    if chance < 0.2:
        return f"{stressed}{any_of(_WEAK_VOWELS)}{any_of(_CODAS)}"
    return f"{any_of(_ONSETS)}@{stressed}" if chance < 0.25 else stressed


def _script(avoided: Sequence[str], rng: np.random.Generator) -> list[str]:
    """espeak-ng's arguments for one speaker's words."""
    words: list[str] = []
    while len(words) < _WORDS_EACH:
        word = _word(rng)
        # A keyword as short as "oh" or "up" is part of too many words to avoid them all.
        if not any(sounds in _bare(word) if len(sounds) > 2 else sounds == _bare(word) for sounds in avoided):
            words.append(f"[[{word}]]{rng.choice(list('..?!,'))} <break time='{_PAUSE_SECONDS * 1000:.0f}ms'/>")
    voice = f"{rng.choice(_ACCENTS)}+{rng.choice(_VOICES.split())}"
    manner = ["-v", voice, "-s", str(rng.integers(120, 190)), "-p", str(rng.integers(20, 80)), "-a", "60"]
    return [*manner, "-m", "--stdout", " ".join(words)]


def _spoken(script: list[str], frontend: FrontEnd) -> np.ndarray:
    samples, native_rate = soundfile.read(io.BytesIO(espeak(*script)), dtype="float32")
    loud = np.flatnonzero(np.abs(samples) > 1e-3)
    last_of_words = np.sort(np.argsort(np.diff(loud), kind="stable")[1 - _WORDS_EACH :])
    rate, length = frontend.sample_rate, frontend.clip_samples
    words = (resample(samples[part[0] : part[-1] + 1], native_rate, rate) for part in np.split(loud, last_of_words + 1))
    return np.stack([fit_clip(word, rate, length, pad_with_offset=False) for word in words])
