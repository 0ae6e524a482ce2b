"""Made-up words in synthetic voices, which show an always-on model what its keywords differ from."""

import io
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import soundfile

from kwsdev.data.audio import fit_clip, resample
from kwsdev.data.cache import Rows, cached_rows
from kwsdev.data.synthetic import espeak
from kwsdev.features import FrontEnd

_SPEAKERS, _WORDS_EACH = 160, 40
# In espeak-ng's notation. A repeated entry is drawn more often, and a dash is no sound.
_ONSETS = "p b t d k g f v T s z S h tS dZ m n l r w j - - - - - " * 2 + "st sp sk sl sn br tr dr gr kl fl pl Tr"
_VOWELS = "a E I 0 V U i: u: O: A: 3: eI aI oU aU OI"
_CODAS = "p b t t d k g f v T s z S tS m n n N l - - - - - " * 2 + "st nt nd ks ft ld ts"
_WEAK_VOWELS = "@ I i oU 3"
_ACCENTS = [*["en-us"] * 4, "en-gb", "en-gb-x-rp", "en-029"]
_VOICES = (
    "m1 m2 m3 m4 m5 m6 m7 klatt klatt2 klatt3 klatt4 max john paul f1 f2 f3 f4 f5 f1 f2 f3 f4 f5 Annie linda steph"
)
_PAUSE_MS = 900
_NEAR_SHARE = 0.55
_VOWEL_LETTERS = "aeiouAEIOUV03@"
# A sound without its stress and the marks of its variants.
_SOUND = re.compile(r"[A-Za-z03@][A-Za-z@:]*")


def pseudo_words(keywords: Sequence[str], frontend: FrontEnd) -> Rows:
    """int16 [words, samples]. None is a keyword, as English would read it."""
    spoken = [espeak("-q", "-x", "--sep= ", "-v", "en-us", "--", word).decode(errors="replace") for word in keywords]
    sounds = [each for text in spoken if (each := _SOUND.findall(text))]
    rng = np.random.default_rng(0)
    scripts = [_script(sounds, rng) for _ in range(_SPEAKERS)]

    def clips() -> Iterator[np.ndarray]:
        with ThreadPoolExecutor(2) as pool:
            yield from pool.map(lambda script: _spoken(script, frontend), scripts)

    key = [scripts, espeak("--version").decode(errors="replace"), frontend.sample_rate]
    return cached_rows(key, (_SPEAKERS * _WORDS_EACH, frontend.clip_samples), np.int16, clips)


def _any_of(sounds: str, rng: np.random.Generator) -> str:
    return rng.choice(sounds.split()).strip("-")


def _any_word(rng: np.random.Generator) -> str:
    stressed, chance = f"{_any_of(_ONSETS, rng)}'{_any_of(_VOWELS, rng)}{_any_of(_CODAS, rng)}", rng.random()
    if chance < 0.2:
        return f"{stressed}{_any_of(_WEAK_VOWELS, rng)}{_any_of(_CODAS, rng)}"
    return f"{_any_of(_ONSETS, rng)}@{stressed}" if chance < 0.25 else stressed


def _near_word(keyword: Sequence[str], rng: np.random.Generator) -> str:
    """With one or two of its vowels, or of the consonants around them, changed. A long word has more changed."""
    parts = [""]
    for sound in keyword:
        parts = [*parts, sound, ""] if sound[0] in _VOWEL_LETTERS else [*parts[:-1], parts[-1] + sound]
    for at in rng.permutation(len(parts))[: rng.integers(1, 3) + len(parts) // 5]:
        parts[at] = _any_of(_VOWELS if at % 2 else _CODAS if 0 < at == len(parts) - 1 else _ONSETS, rng)
    return f"{parts[0]}'{''.join(parts[1:])}" if parts[1:] else _any_word(rng)


def _script(keywords: Sequence[Sequence[str]], rng: np.random.Generator) -> list[str]:
    """espeak-ng's arguments for one speaker's words."""
    words: list[str] = []
    while len(words) < _WORDS_EACH:
        is_near = keywords and rng.random() < _NEAR_SHARE
        word = _near_word(keywords[int(rng.integers(len(keywords)))], rng) if is_near else _any_word(rng)
        bare = word.replace("'", "")
        # A keyword as short as "oh" or "up" is part of too many words to avoid them all.
        if not any(each in bare if len(each) > 2 else each == bare for each in map("".join, keywords)):
            words.append(f"[[{word}]]{rng.choice(list('..?!,'))} <break time='{_PAUSE_MS}ms'/>")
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
